//! Why speech could not be recorded, transcribed or read aloud.

use gremio_audio::wav::WavError;
use tokio::task::JoinError;

use crate::{Cause, EmbeddedError};

const FORMAT: &str = "raw 16-bit mono samples at 16 kHz";

pub(super) type Result<T> = std::result::Result<T, VoiceError>;

/// Why speech could not be recorded, transcribed or read aloud.
#[derive(Debug, thiserror::Error)]
pub enum VoiceError {
    /// A setting names a program that is not installed.
    #[error("{setting} is `{line}`, which is not a program here; correct or remove it")]
    NotAProgram {
        /// The setting's name.
        setting: &'static str,
        /// Its value.
        line: String,
    },
    /// No program that records is installed.
    #[error(
        "there is no program to record with; install one of sox, alsa-utils, pulseaudio-utils or \
         ffmpeg, or set voice_recorder to a command that writes {FORMAT}"
    )]
    NoRecorder,
    /// No program that speaks is installed.
    #[error(
        "there is no program to speak with; install espeak-ng, or set voice_speaker to a command \
         that reads text from its input"
    )]
    NoSpeaker,
    /// Every recorder failed.
    #[error(
        "no microphone could be opened ({}). Connect one and let this terminal use it, or set \
         voice_recorder to a command that writes {FORMAT}",
        list(.failures)
    )]
    NoMicrophone {
        /// Each recorder's name, with why it failed.
        failures: Vec<(String, Cause)>,
    },
    /// The program that speaks failed.
    #[error("{program} could not speak ({source}); check the sound, or set voice_speaker")]
    Speech {
        /// The program's name.
        program: String,
        /// Why it failed.
        source: Cause,
    },
    /// The recording cannot be used.
    #[error(transparent)]
    Wav(#[from] WavError),
    /// The language cannot be used.
    #[error("`{written}` is no language; use {source}")]
    Language {
        /// What was given.
        written: String,
        /// What is taken.
        source: Cause,
    },
    /// The endpoint's address cannot be used.
    #[error("voice_url cannot be used: {0}; write it as https://HOST/v1")]
    Url(#[source] Cause),
    /// The endpoint gave no text. Its cause is kept as text, from which keys have been removed.
    #[error("{host} {what}; {fix}")]
    Endpoint {
        /// The endpoint's origin.
        host: String,
        /// What happened.
        what: String,
        /// What to try.
        fix: &'static str,
    },
    /// Whisper could not be fetched, loaded or run.
    #[error(transparent)]
    Embedded(#[from] EmbeddedError),
    /// A task panicked.
    #[error("{work} broke down ({source}); please report it")]
    BrokeDown {
        /// What the task was doing.
        work: &'static str,
        /// The panic.
        source: JoinError,
    },
}

impl VoiceError {
    /// Whether the request or the settings are at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::NotAProgram { .. }
            | Self::NoRecorder
            | Self::NoSpeaker
            | Self::Wav(_)
            | Self::Language { .. } => true,
            Self::Embedded(error) => error.is_usage(),
            _ => false,
        }
    }
}

fn list(failures: &[(String, Cause)]) -> String {
    let lines: Vec<_> = failures.iter().map(|(name, why)| format!("{name}: {why}")).collect();
    lines.join("; ")
}
