//! Records through a program that writes samples to a pipe, so that gremio links no audio library.

use std::process::Stdio;
use std::time::Duration;

use gremio_audio::{MAX_SECONDS, RATE, SpeechDetector, seconds};
use gremio_catalog::Catalog;
use tokio::io::AsyncReadExt;
use tokio::sync::{oneshot, watch};

use super::error::{Result, VoiceError};
use super::program::{Program, ProgramError};
use crate::Cause;

const FFMPEG: &str = if cfg!(target_os = "macos") {
    "ffmpeg -nostdin -loglevel error -f avfoundation -i :default -ac 1 -ar 16000 -f s16le -"
} else {
    "ffmpeg -nostdin -loglevel error -f alsa -i default -ac 1 -ar 16000 -f s16le -"
};
/// The recorders are tried in turn, as one may be installed while its sound server is not running.
const RECORDERS: [&str; 6] = [
    "parec --raw --format=s16le --rate=16000 --channels=1 --latency-msec=50",
    "pw-record --raw --format=s16 --rate=16000 --channels=1 -",
    // Older versions have no `--raw`, and write raw samples anyway.
    "pw-record --format=s16 --rate=16000 --channels=1 -",
    "arecord -q -t raw -f S16_LE -r 16000 -c 1",
    "rec -q --buffer 2048 -t raw -e signed-integer -b 16 -L -r 16000 -c 1 -",
    FFMPEG,
];

/// A recorder that writes nothing for this long has no microphone.
const MAX_SILENCE: Duration = Duration::from_secs(5);
/// How long it goes on when told to stop, for the sound that is still in the recorder's buffer.
const TAIL: Duration = Duration::from_millis(200);

/// This machine's microphone.
#[derive(Clone)]
pub struct Microphone {
    /// The recorders to try, of which there is at least one.
    programs: Vec<Program>,
}

/// A recording so far.
#[derive(Clone, Copy, Default)]
pub struct Heard {
    /// Its length.
    pub seconds: f64,
    /// How loud it is now, from 0 to 1.
    pub level: f32,
    /// The seconds since the last speech, once there has been some.
    pub pause: Option<f64>,
}

/// A recording that is under way. Dropping it stops the recorder, and discards the sound.
pub struct Recording {
    heard: watch::Receiver<Heard>,
    stop: Option<oneshot::Sender<()>>,
    task: tokio::task::JoinHandle<Result<Vec<f32>>>,
}

impl Microphone {
    /// Finds the programs that can record. It does not open the microphone.
    pub fn find(catalog: &Catalog) -> Result<Self> {
        let set = catalog.settings.voice.recorder.as_deref();
        let programs = Program::find("voice_recorder", set, &RECORDERS, &catalog.places)?;
        if programs.is_empty() {
            return Err(VoiceError::NoRecorder);
        }
        Ok(Self { programs })
    }

    /// The name of the first program that is tried.
    pub fn name(&self) -> &str {
        &self.programs[0].name
    }

    /// Starts a recording, which ends by itself at the longest that one may be.
    pub fn record(&self) -> Recording {
        let (tell, heard) = watch::channel(Heard::default());
        let (stop, stopped) = oneshot::channel();
        let programs = self.programs.clone();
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
    /// What has been recorded so far.
    pub fn heard(&self) -> Heard {
        *self.heard.borrow()
    }

    /// Stops recording. [`Self::ended`] returns shortly after.
    pub fn stop(&mut self) {
        self.stop = None;
    }

    /// Waits for the samples. It is safe to cancel, but not to call again once it has returned.
    pub async fn ended(&mut self) -> Result<Vec<f32>> {
        let broke = |source| VoiceError::BrokeDown { work: "recording", source };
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
    let mut failures: Vec<(String, Cause)> = Vec::new();
    for program in programs {
        let outcome = capture(program, samples, tell).await;
        // What was said before a microphone was unplugged is kept.
        if !samples.is_empty() {
            return Ok(());
        }
        failures.retain(|(name, _)| *name != program.name);
        failures
            .push((program.name.clone(), outcome.err().unwrap_or(ProgramError::NoSound).into()));
    }
    Err(VoiceError::NoMicrophone { failures })
}

async fn capture(
    program: &Program,
    samples: &mut Vec<f32>,
    tell: &watch::Sender<Heard>,
) -> std::result::Result<(), ProgramError> {
    let mut running = program.start(Stdio::null(), Stdio::piped(), "")?;
    let mut output = running.child.stdout.take().ok_or(ProgramError::NoOutput)?;
    let mut detector = SpeechDetector::default();
    let mut bytes = [0; 1024];
    let mute = |_| ProgramError::SilentFor(MAX_SILENCE.as_secs());
    while samples.len() < MAX_SECONDS * RATE {
        let read = tokio::time::timeout(MAX_SILENCE, output.read_exact(&mut bytes)).await;
        if read.map_err(mute)?.is_err() {
            return tokio::time::timeout(MAX_SILENCE, running.finish()).await.map_err(mute)?;
        }
        if samples.is_empty() && bytes.starts_with(b"RIFF") {
            return Err(ProgramError::NotRaw);
        }
        let (pairs, _) = bytes.as_chunks();
        let new = pairs.iter().map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32768.0);
        let from = samples.len();
        samples.extend(new);
        detector.hear(&samples[from..]);
        let level = detector.level();
        let pause = detector.pause().map(seconds);
        tell.send_replace(Heard { seconds: seconds(samples.len()), level, pause });
    }
    Ok(())
}
