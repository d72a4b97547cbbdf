//! Speech, for any front end: a [`Transcriber`] turns a recording into text, and [`spoken`] a reply
//! into what should be read aloud. A [`Microphone`] and a [`Speaker`] are this machine's own.
//!
//! Sound is only ever in memory.

mod endpoint;
mod error;
mod microphone;
mod program;
mod speaker;
mod spoken;
mod transcriber;

pub use error::VoiceError;
pub use gremio_audio::MAX_SECONDS;
pub use gremio_audio::wav::MAX_BYTES;
pub use microphone::{Heard, Microphone, Recording};
pub use speaker::Speaker;
pub use spoken::{language_of, spoken};
pub use transcriber::{Downloaded, Recogniser, Transcriber};
