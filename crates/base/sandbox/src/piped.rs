//! A command whose three streams are pipes to gremio.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::{Launch, Policy, Process, Sandbox};

/// A running command, and the near ends of its standard input, output and error.
pub struct Piped {
    pub process: Process,
    pub input: pipe::Sender,
    pub output: pipe::Receiver,
    pub errors: pipe::Receiver,
}

impl Sandbox {
    /// Works as [`spawn`](Self::spawn) does, with a pipe for each stream of the [`Launch`].
    pub fn spawn_piped(
        &self,
        program: PathBuf,
        arguments: Vec<String>,
        directory: PathBuf,
        variables: BTreeMap<String, String>,
        policy: Option<&Policy>,
    ) -> io::Result<Piped> {
        let (stdin, input) = io::pipe()?;
        let (output, stdout) = io::pipe()?;
        let (errors, stderr) = io::pipe()?;
        let launch = Launch {
            program,
            arguments,
            directory,
            variables,
            stdin: stdin.into(),
            stdout: stdout.into(),
            stderr: stderr.into(),
            keeps_strays: false,
        };
        Ok(Piped {
            process: self.spawn(launch, policy).map_err(io::Error::other)?,
            input: pipe::Sender::from_owned_fd(input.into())?,
            output: pipe::Receiver::from_owned_fd(output.into())?,
            errors: pipe::Receiver::from_owned_fd(errors.into())?,
        })
    }
}

/// Hands over each chunk, until every writer has gone.
pub async fn drain(mut pipe: pipe::Receiver, mut take: impl FnMut(&[u8])) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        take(&buffer[..count]);
    }
}

/// Drains `pipe` into `tail`, which holds only the last `limit` bytes.
pub async fn keep_tail(pipe: pipe::Receiver, tail: Arc<Mutex<Vec<u8>>>, limit: usize) {
    let keep = move |chunk: &[u8]| {
        let mut tail = gremio_sys::lock(&tail);
        tail.extend_from_slice(chunk);
        let excess = tail.len().saturating_sub(limit);
        tail.drain(..excess);
    };
    drain(pipe, keep).await;
}
