//! One message a line, over blocking pipes.

use std::io::{self, BufRead, BufReader, Read, Write};

use futures_util::{Sink, Stream, StreamExt, sink, stream};

/// The editor's lines. They end with `input` or at `stop`, but only once `closing` has run.
pub fn incoming(
    input: impl Read + Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
    closing: impl Future<Output = ()> + Send + 'static,
) -> impl Stream<Item = io::Result<String>> + Send + 'static {
    let (sender, mut lines) = tokio::sync::mpsc::channel(16);
    // A read cannot be interrupted, so it has a thread that nothing waits for.
    std::thread::spawn(move || {
        let lines = BufReader::new(input).split(b'\n').map_while(Result::ok);
        // An error for bytes that are not UTF-8 would end the connection.
        let lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        for line in lines.filter(|line| !line.trim().is_empty()) {
            if sender.blocking_send(Ok(line)).is_err() {
                break;
            }
        }
    });
    let end = stream::once(closing).filter_map(|()| std::future::ready(None));
    stream::poll_fn(move |context| lines.poll_recv(context)).take_until(stop).chain(end)
}

pub fn outgoing(
    output: impl Write + Send + 'static,
) -> impl Sink<String, Error = io::Error> + Send + 'static {
    sink::unfold(output, |mut output, line: String| async move {
        let write = move || {
            output.write_all((line + "\n").as_bytes())?;
            output.flush().map(|()| output)
        };
        tokio::task::spawn_blocking(write).await?
    })
}
