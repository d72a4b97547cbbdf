//! Reads text aloud with the system's voice. The text goes to the program's standard input.

use std::process::Stdio;

use gremio_catalog::Catalog;
use tokio::io::AsyncWriteExt;

use super::error::{Result, VoiceError};
use super::program::Program;
use crate::Cause;

const SPEAKERS: [&str; 4] = [
    "say -f -",
    "espeak-ng -b 1 -v {language} --stdin",
    "espeak -b 1 -v {language} --stdin",
    "spd-say --wait --pipe-mode --language {language}",
];

/// This machine's voice.
#[derive(Clone)]
pub struct Speaker {
    program: Program,
}

/// `spd-say` leaves the speaking to a server, which goes on unless it is told to stop.
struct StopOnDrop<'a> {
    program: Option<&'a Program>,
}

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(program) = self.program {
            program.tell(&["--stop"]);
        }
    }
}

impl Speaker {
    /// Finds a program that can speak.
    pub fn find(catalog: &Catalog) -> Result<Self> {
        // Elsewhere, `say` is GNUstep's, which reads no input.
        let usual = if cfg!(target_os = "macos") { &SPEAKERS[..] } else { &SPEAKERS[1..] };
        let set = catalog.settings.voice.speaker.as_deref();
        let found = Program::find("voice_speaker", set, usual, &catalog.places)?;
        let program = found.into_iter().next().ok_or(VoiceError::NoSpeaker)?;
        Ok(Self { program })
    }

    /// The program's name.
    pub fn name(&self) -> &str {
        &self.program.name
    }

    /// Returns when it has all been said. Dropping the future stops the voice.
    pub async fn say(&self, text: &str, language: &str) -> Result<()> {
        let failed = |source: Cause| VoiceError::Speech { program: self.name().into(), source };
        // `[[` starts a command to `say` and eSpeak, and `!-!` one to Speech Dispatcher.
        let text = text.replace(['[', ']'], " ").replace("!-!", " ") + "\n";
        let has_server = self.name().ends_with("spd-say");
        let mut stopper = StopOnDrop { program: has_server.then_some(&self.program) };
        let started = self.program.start(Stdio::piped(), Stdio::null(), language);
        let mut running = started.map_err(|error| failed(error.into()))?;
        if let Some(mut input) = running.child.stdin.take() {
            // If it left without reading, its status says why.
            let _ = input.write_all(text.as_bytes()).await;
        }
        let outcome = running.finish().await.map_err(|error| failed(error.into()));
        stopper.program = None;
        outcome
    }
}
