//! Piped input.

use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::mpsc;
use std::time::Duration;

use gremio_sys::text;

use crate::failure::{Failure, Result};
use crate::screen;

const MAX_BYTES: u64 = 2 << 20;

/// All of standard input, if something is piped there.
pub fn piped() -> Result<String> {
    let kind = io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .and_then(|descriptor| std::fs::File::from(descriptor).metadata());
    let is_piped = !io::stdin().is_terminal()
        && kind.is_ok_and(|metadata| !metadata.file_type().is_char_device());
    let bytes = if is_piped {
        read().map_err(|error| Failure::usage(format!("cannot read the piped input: {error}")))?
    } else {
        Vec::new()
    };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Failure::usage(format!(
            "the piped input is over the limit of {}; save it to a file and name that in \
             the prompt",
            text::size(MAX_BYTES)
        )));
    }
    let text = text::decode(&bytes).ok_or_else(|| {
        Failure::usage("the piped input is binary; pipe text, or name the file in the prompt")
    })?;
    Ok(text.trim_end().into())
}

/// Reads standard input, and says so if that takes long: a caller that leaves the pipe open would
/// otherwise look like a hang.
fn read() -> io::Result<Vec<u8>> {
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        if waiting.recv_timeout(Duration::from_secs(3)) == Err(mpsc::RecvTimeoutError::Timeout) {
            screen::note("Waiting for the piped input to end; add </dev/null if there is none.");
        }
    });
    let mut bytes = Vec::new();
    io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    drop(done);
    Ok(bytes)
}
