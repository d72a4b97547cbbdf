//! What a member dictates. The sound is held in memory, and the text goes back to them alone.

use std::time::Duration;

use crate::{Error, Person, Result, Rooms};

/// Five minutes at 16 kHz, with room to spare.
pub const MAX_SPEECH_BYTES: usize = 12 << 20;
/// Whisper takes one at a time, so most of these are waiting.
pub(crate) const AT_ONCE: usize = 8;
const SENDING_TAKES: Duration = Duration::from_secs(60);

impl Rooms {
    /// Empty if it holds no speech. `wav` is awaited only if it will be heard.
    pub async fn transcribe(
        &self,
        person: &Person,
        wav: impl Future<Output = Result<Vec<u8>>>,
        language: Option<&str>,
    ) -> Result<String> {
        person.must_write()?;
        let _slot = self.transcribing.try_acquire().map_err(|_| {
            Error::TooMany("too many people are dictating; try again in a moment".into())
        })?;
        let wav = tokio::time::timeout(SENDING_TAKES, wav)
            .await
            .map_err(|_| Error::invalid("the recording did not arrive within a minute"))??;
        self.workspace.transcriber.transcribe(wav, language).await.map_err(|error| match error {
            gremio_session::Error::Usage(reason) => Error::Invalid(reason),
            gremio_session::Error::Failed(reason) => Error::Unavailable(reason),
        })
    }
}
