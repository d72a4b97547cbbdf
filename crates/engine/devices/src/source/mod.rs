//! Keeps a device connected, on a thread of its own so that a flood holds up no one.

mod command;
mod file;
mod mqtt;
mod serial;

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gremio_catalog::{Device, DeviceSource, Places};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use crate::stream::Write;
use crate::{Disconnection, Mark, Stream, WriteError};

/// After this much silence, a line with no end is taken as whole.
const LINE_TIMEOUT: Duration = Duration::from_millis(300);
const CHUNK_BYTES: usize = 64 << 10;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// How a connection ends. It never ends well, since a device is read for ever.
type Connection = Result<Infallible, Disconnection>;
type Writes = mpsc::Receiver<Write>;

/// A device that is being read into its stream. Dropping it closes the device.
pub struct Capture {
    pub stream: Arc<Stream>,
    _running: DropGuard,
}

impl Capture {
    /// Connects to `device`, and goes on from `mark`. A command gets the variables of `places`.
    pub fn start(device: &Device, places: &Places, mark: Option<&Mark>) -> io::Result<Self> {
        let mut stream = Stream::new(&device.name, device.kind(), mark);
        let (writer, writes) = mpsc::channel(1);
        let is_writable = match &device.source {
            DeviceSource::File(_) => false,
            DeviceSource::Mqtt(broker) => mqtt::write_topic(broker).is_some(),
            _ => true,
        };
        stream.writer = is_writable.then_some(writer);
        let stream = Arc::new(stream);
        let stop = CancellationToken::new();
        let capture = Self { stream: stream.clone(), _running: stop.clone().drop_guard() };
        let span = tracing::debug_span!("device", name = device.name, kind = device.kind());
        let work = keep_connected(device.clone(), places.clone(), stream, writes, mark.cloned());
        let work = work.instrument(span);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("device".into()).spawn(move || {
            let _: Option<Infallible> = runtime.block_on(stop.run_until_cancelled(work));
        })?;
        Ok(capture)
    }
}

/// Reads the device, and connects again whenever that ends.
async fn keep_connected(
    device: Device,
    places: Places,
    stream: Arc<Stream>,
    mut writes: Writes,
    mut resume: Option<Mark>,
) -> Infallible {
    let mut pause = FIRST_RETRY;
    loop {
        let began = Instant::now();
        let Err(reason) = match &device.source {
            DeviceSource::Serial { path, baud } => {
                serial::read(path, *baud, &stream, &mut writes).await
            }
            DeviceSource::File(path) => file::follow(path, &stream, &mut resume).await,
            DeviceSource::Command(line) => {
                command::run(line, &device, &places, &stream, &mut writes).await
            }
            DeviceSource::Mqtt(broker) => {
                mqtt::subscribe(broker, &places, &stream, &mut writes).await
            }
        };
        stream.set_disconnected(reason);
        // Looking for a file or a port costs nothing, but running a command or calling a broker
        // does.
        let is_cheap = matches!(device.source, DeviceSource::Serial { .. } | DeviceSource::File(_));
        pause = if is_cheap || began.elapsed() > LAST_RETRY {
            FIRST_RETRY
        } else {
            (2 * pause).min(LAST_RETRY)
        };
        tokio::time::sleep(pause).await;
    }
}

/// Copies `input` to the stream and `writes` to `output`, until the input ends. The device counts
/// as connected after a moment in which it can send its greeting.
async fn pump(
    mut input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    stream: &Stream,
    writes: &mut Writes,
) -> io::Result<()> {
    let read = async {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let count = match tokio::time::timeout(LINE_TIMEOUT, input.read(&mut chunk)).await {
                Ok(count) => count?,
                Err(_) => {
                    stream.change(|inner| inner.buffer.flush());
                    input.read(&mut chunk).await?
                }
            };
            if count == 0 {
                return Ok(());
            }
            stream.receive(&chunk[..count]);
        }
    };
    let write = async {
        tokio::time::sleep(LINE_TIMEOUT).await;
        stream.set_connected();
        while let Some(Write { text, done }) = writes.recv().await {
            // A text that its sender has given up on must not arrive late.
            if !done.is_closed() {
                let line = if text.ends_with(['\n', '\r']) { text } else { text + "\n" };
                let written = output.write_all(line.as_bytes()).await;
                let _ = done.send(written.map_err(|error| WriteError::Failed(error.into())));
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        ended = read => ended,
        ended = write => ended,
    }
}
