//! Records through a program that writes samples to a pipe, so that gremio links no audio library.

use std::process::Stdio;
use std::time::Duration;

use gremio_audio::{MAX_SECONDS, RATE, SpeechDetector, seconds};
use gremio_catalog::Catalog;
use tokio::io::AsyncReadExt;
use tokio::sync::{oneshot, watch};

use super::program::Program;
use crate::{Error, Result};

const FFMPEG: &str = if cfg!(target_os = "macos") {
    "ffmpeg -nostdin -loglevel error -f avfoundation -i :default -ac 1 -ar 16000 -f s16le -"
} else {
    "ffmpeg -nostdin -loglevel error -f alsa -i default -ac 1 -ar 16000 -f s16le -"
};
/// Tried in turn, as one may be installed while its sound server is not running.
const RECORDERS: [&str; 6] = [
    "parec --raw --format=s16le --rate=16000 --channels=1 --latency-msec=50",
    "pw-record --raw --format=s16 --rate=16000 --channels=1 -",
    // Before it had `--raw`, that is what it wrote.
    "pw-record --format=s16 --rate=16000 --channels=1 -",
    "arecord -q -t raw -f S16_LE -r 16000 -c 1",
    "rec -q --buffer 2048 -t raw -e signed-integer -b 16 -L -r 16000 -c 1 -",
    FFMPEG,
];
const FORMAT: &str = "raw 16-bit mono samples at 16 kHz";
/// A recorder that writes nothing for this long has no microphone.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long it goes on when told to stop, for the sound that is still in the recorder's buffer.
const TAIL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Microphone(Vec<Program>);

/// A recording so far.
#[derive(Clone, Copy, Default)]
pub struct Heard {
    pub seconds: f64,
    /// From 0 to 1.
    pub level: f32,
    /// The seconds since the last speech, once there has been some.
    pub pause: Option<f64>,
}

/// Dropping it stops the recorder, and discards the sound.
pub struct Recording {
    heard: watch::Receiver<Heard>,
    stop: Option<oneshot::Sender<()>>,
    task: tokio::task::JoinHandle<Result<Vec<f32>>>,
}

impl Microphone {
    pub fn find(catalog: &Catalog) -> Result<Self> {
        let set = catalog.settings.voice.recorder.as_deref();
        match Program::find("voice_recorder", set, &RECORDERS, &catalog.places)? {
            none if none.is_empty() => Err(Error::Usage(format!(
                "there is no program to record with; install one of sox, alsa-utils, \
                 pulseaudio-utils or ffmpeg, or set voice_recorder to a command that writes {FORMAT}"
            ))),
            programs => Ok(Self(programs)),
        }
    }

    /// Of the first program that is tried.
    pub fn name(&self) -> &str {
        &self.0[0].name
    }

    /// It ends by itself at the longest that a recording may be.
    pub fn record(&self) -> Recording {
        let (tell, heard) = watch::channel(Heard::default());
        let (stop, stopped) = oneshot::channel();
        let programs = self.0.clone();
        let task = tokio::spawn(async move {
            let mut samples = Vec::new();
            let told = async {
                let _ = stopped.await;
                tokio::time::sleep(TAIL).await
            };
            tokio::select! {
                outcome = capture_with_any(&programs, &mut samples, &tell) => outcome?,
                () = told => {}
            }
            Ok(samples)
        });
        Recording { heard, stop: Some(stop), task }
    }
}

impl Recording {
    pub fn heard(&self) -> Heard {
        *self.heard.borrow()
    }

    /// [`Self::ended`] follows shortly.
    pub fn stop(&mut self) {
        self.stop = None;
    }

    /// Its samples. Safe to cancel, but not to call again once it has returned.
    pub async fn ended(&mut self) -> Result<Vec<f32>> {
        let broke =
            |error| Error::Failed(format!("recording broke down ({error}); please report it"));
        (&mut self.task).await.map_err(broke)?
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn capture_with_any(
    programs: &[Program],
    samples: &mut Vec<f32>,
    tell: &watch::Sender<Heard>,
) -> Result<()> {
    let mut causes: Vec<(&str, String)> = Vec::new();
    for program in programs {
        let outcome = capture(program, samples, tell).await;
        // What was said before a microphone was unplugged is kept.
        if !samples.is_empty() {
            return Ok(());
        }
        causes.retain(|(name, _)| *name != program.name);
        causes.push((&program.name, outcome.err().unwrap_or("it wrote no sound".into())));
    }
    let causes: Vec<String> = causes.iter().map(|(name, why)| format!("{name}: {why}")).collect();
    Err(Error::Failed(format!(
        "no microphone could be opened ({}). Connect one and let this terminal use it, or set \
         voice_recorder to a command that writes {FORMAT}",
        causes.join("; ")
    )))
}

async fn capture(
    program: &Program,
    samples: &mut Vec<f32>,
    tell: &watch::Sender<Heard>,
) -> std::result::Result<(), String> {
    let started = program.start(Stdio::null(), Stdio::piped(), "");
    let mut running = started.map_err(|error| error.to_string())?;
    let mut output = running.child.stdout.take().ok_or("it has no output")?;
    let mut ear = SpeechDetector::default();
    let mut bytes = [0; 1024];
    let mute = |_| format!("it wrote no sound for {} s", PATIENCE.as_secs());
    while samples.len() < MAX_SECONDS * RATE {
        if tokio::time::timeout(PATIENCE, output.read_exact(&mut bytes))
            .await
            .map_err(mute)?
            .is_err()
        {
            return tokio::time::timeout(PATIENCE, running.finish()).await.map_err(mute)?;
        }
        if samples.is_empty() && bytes.starts_with(b"RIFF") {
            return Err("it writes a WAV file, and not raw samples".into());
        }
        let new = bytes.as_chunks().0.iter().map(|&it| f32::from(i16::from_le_bytes(it)) / 32768.0);
        let from = samples.len();
        samples.extend(new);
        ear.hear(&samples[from..]);
        let level = ear.level();
        let pause = ear.pause().map(seconds);
        tell.send_replace(Heard { seconds: seconds(samples.len()), level, pause });
    }
    Ok(())
}
