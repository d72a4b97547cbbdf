//! Why the terminal interface could not start, or could not carry out a verb.

use gremio_session::voice::VoiceError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use the terminal: {0}; `gremio run` needs none")]
    Terminal(#[source] std::io::Error),
    #[error("write it as `/voice`, or with any of: off, hands-free, aloud, en, es, auto")]
    VoiceOption,
    #[error(transparent)]
    Voice(#[from] VoiceError),
    #[error(transparent)]
    Session(#[from] gremio_session::Error),
}

impl Error {
    /// Whether the request or the settings are at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Terminal(_) => false,
            Self::VoiceOption => true,
            Self::Voice(error) => error.is_usage(),
            Self::Session(error) => error.is_usage(),
        }
    }
}
