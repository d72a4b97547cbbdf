//! Reads text aloud with the system's voice. The text goes to the program's standard input.

use std::process::Stdio;

use gremio_catalog::Catalog;
use tokio::io::AsyncWriteExt;

use super::program::Program;
use crate::{Error, Result};

const SPEAKERS: [&str; 4] = [
    "say -f -",
    "espeak-ng -b 1 -v {language} --stdin",
    "espeak -b 1 -v {language} --stdin",
    "spd-say --wait --pipe-mode --language {language}",
];

#[derive(Clone)]
pub struct Speaker(Program);

/// `spd-say` leaves the speaking to a server, which goes on unless it is told to stop.
struct Hush<'a>(Option<&'a Program>);

impl Drop for Hush<'_> {
    fn drop(&mut self) {
        self.0.inspect(|program| program.tell(&["--stop"]));
    }
}

impl Speaker {
    pub fn find(catalog: &Catalog) -> Result<Self> {
        // Elsewhere, `say` is GNUstep's, which reads no input.
        let usual = &SPEAKERS[usize::from(!cfg!(target_os = "macos"))..];
        let set = catalog.settings.voice.speaker.as_deref();
        let found = Program::find("voice_speaker", set, usual, &catalog.places)?;
        found.into_iter().next().map(Self).ok_or(Error::usage(
            "there is no program to speak with; install espeak-ng, or set voice_speaker to a \
             command that reads text from its input",
        ))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Returns when it has all been said. Dropping the future stops the voice.
    pub async fn say(&self, text: &str, language: &str) -> Result<()> {
        let failed = |cause: String| {
            let name = self.name();
            Error::Failed(format!(
                "{name} could not speak ({cause}); check the sound, or set voice_speaker"
            ))
        };
        // `[[` starts a command to `say` and eSpeak, and `!-!` one to Speech Dispatcher.
        let text = text.replace(['[', ']'], " ").replace("!-!", " ") + "\n";
        let mut hush = Hush(Some(&self.0).filter(|it| it.name.ends_with("spd-say")));
        let started = self.0.start(Stdio::piped(), Stdio::null(), language);
        let mut running = started.map_err(|error| failed(error.to_string()))?;
        if let Some(mut input) = running.child.stdin.take() {
            // If it left without reading, its status says why.
            let _ = input.write_all(text.as_bytes()).await;
        }
        let outcome = running.finish().await.map_err(failed);
        hush.0 = None;
        outcome
    }
}
