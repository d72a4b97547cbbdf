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

use crate::stream::Write;
use crate::{Mark, Stream};

/// After this much silence, a line with no end is taken as whole.
const LULL: Duration = Duration::from_millis(300);
const CHUNK_BYTES: usize = 64 << 10;
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

/// It ends only with the reason.
type Connection = Result<Infallible, String>;
type Writes = mpsc::Receiver<Write>;

/// Dropping it closes the device.
pub struct Capture {
    pub stream: Arc<Stream>,
    _running: DropGuard,
}

impl Capture {
    /// It goes on from `mark`. A command gets the variables of `places`.
    pub fn start(device: &Device, places: &Places, mark: Option<&Mark>) -> io::Result<Self> {
        let mut stream = Stream::new(&device.name, device.kind(), mark);
        let (writer, mut writes) = mpsc::channel(1);
        let is_writable = match &device.source {
            DeviceSource::File(_) => false,
            DeviceSource::Mqtt(broker) => mqtt::write_topic(broker).is_some(),
            _ => true,
        };
        stream.writer = is_writable.then_some(writer);
        let stream = Arc::new(stream);
        let stop = CancellationToken::new();
        let capture = Self { stream: stream.clone(), _running: stop.clone().drop_guard() };
        let device = device.clone();
        let places = places.clone();
        let mut resume = mark.cloned();
        let keep_connected = async move {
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
                stream.set_state(Err(reason));
                // Looking for a file or a port costs nothing, but running a command or calling a broker does.
                let is_cheap =
                    matches!(device.source, DeviceSource::Serial { .. } | DeviceSource::File(_));
                pause = if is_cheap || began.elapsed() > LAST_RETRY {
                    FIRST_RETRY
                } else {
                    (2 * pause).min(LAST_RETRY)
                };
                tokio::time::sleep(pause).await;
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("device".into()).spawn(move || {
            let _: Option<Infallible> = runtime.block_on(stop.run_until_cancelled(keep_connected));
        })?;
        Ok(capture)
    }
}

/// Until its input ends. It counts as connected once it has said what it says at once.
async fn pump(
    mut input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    stream: &Stream,
    writes: &mut Writes,
) -> io::Result<()> {
    let read = async {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let count = match tokio::time::timeout(LULL, input.read(&mut chunk)).await {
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
        tokio::time::sleep(LULL).await;
        stream.set_state(Ok(()));
        while let Some((text, done)) = writes.recv().await {
            // One that its sender has given up on must not arrive late.
            if !done.is_closed() {
                let line = if text.ends_with(['\n', '\r']) { text } else { text + "\n" };
                let _ = done.send(
                    output.write_all(line.as_bytes()).await.map_err(|error| error.to_string()),
                );
            }
        }
        std::future::pending().await
    };
    tokio::select! {
        ended = read => ended,
        ended = write => ended,
    }
}
