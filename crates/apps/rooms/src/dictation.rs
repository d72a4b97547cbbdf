//! What a member dictates. The sound is held in memory, and the text goes back to them alone.

use std::time::{Duration, Instant};

use gremio_session::voice::Transcriber;
use tokio::sync::Semaphore;

use crate::{Error, Person, Result};

/// This holds five minutes at 16 kHz, with room to spare.
pub const MAX_SPEECH_BYTES: usize = 12 << 20;
/// Whisper takes one recording at a time, so most of these are waiting.
const MAX_RECORDINGS_AT_ONCE: usize = 8;
const SENDING_TIMEOUT: Duration = Duration::from_secs(60);

/// Turns members' recordings into text.
pub struct Dictation {
    transcriber: Transcriber,
    slots: Semaphore,
}

impl Dictation {
    pub(crate) fn new(transcriber: Transcriber) -> Self {
        Self { transcriber, slots: Semaphore::new(MAX_RECORDINGS_AT_ONCE) }
    }

    /// The text is empty if the recording holds no speech. `wav` is awaited only if the recording
    /// will be transcribed.
    pub async fn transcribe(
        &self,
        person: &Person,
        wav: impl Future<Output = Result<Vec<u8>>>,
        language: Option<&str>,
    ) -> Result<String> {
        person.require_member()?;
        let Ok(_slot) = self.slots.try_acquire() else {
            return Err(Error::too_many("too many people are dictating; try again in a moment"));
        };
        let Ok(wav) = tokio::time::timeout(SENDING_TIMEOUT, wav).await else {
            return Err(Error::invalid("the recording did not arrive within a minute"));
        };
        let wav = wav?;
        let bytes = wav.len();
        let started = Instant::now();
        let text = self.transcriber.transcribe(wav, language).await;
        let elapsed = started.elapsed();
        tracing::debug!(bytes, ?elapsed, is_ok = text.is_ok(), "transcribed a recording");
        text.map_err(|error| {
            if error.is_usage() { Error::invalid(error) } else { Error::unavailable(error) }
        })
    }
}
