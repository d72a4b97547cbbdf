//! Blocking standard streams, as the asynchronous ones that the protocol runs on.

use std::io::{ErrorKind, Read, Write};

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::runtime::Handle;
use tokio::task::{JoinHandle, spawn_blocking};

const BUFFER_BYTES: usize = 64 << 10;

pub fn incoming(mut input: impl Read + Send + 'static) -> DuplexStream {
    let (reader, mut writer) = duplex(BUFFER_BYTES);
    let runtime = Handle::current();
    // A read cannot be interrupted, so it has a thread that nothing waits for.
    std::thread::spawn(move || {
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            match input.read(&mut buffer) {
                Ok(count @ 1..) => {
                    if runtime.block_on(writer.write_all(&buffer[..count])).is_err() {
                        return;
                    }
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    });
    reader
}

/// The task ends once the stream is dropped and all of it is written.
pub fn outgoing(mut output: impl Write + Send + 'static) -> (DuplexStream, JoinHandle<()>) {
    let (mut reader, writer) = duplex(BUFFER_BYTES);
    let runtime = Handle::current();
    let copy = move || {
        let mut buffer = vec![0; BUFFER_BYTES];
        while let Ok(count @ 1..) = runtime.block_on(reader.read(&mut buffer)) {
            if output.write_all(&buffer[..count]).and_then(|()| output.flush()).is_err() {
                return;
            }
        }
    };
    (writer, spawn_blocking(copy))
}
