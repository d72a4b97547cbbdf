//! Language models that run inside the process, on the CPU.
//!
//! A [`Hub`] finds or downloads a model's files, and [`ModelFiles::into_provider`] turns them into
//! a [`gremio_llm::Provider`]. No thread starts and no weight is read before the first request.
//! An [`Encoder`] turns texts into vectors, for matching requests by meaning, and [`Whisper`]
//! speech into text.

mod chat;
mod embedding;
mod engine;
mod error;
mod files;
mod hub;
mod network;
mod provider;
mod whisper;

pub use embedding::Encoder;
pub use error::LocalError;
pub use files::ModelFiles;
pub use hub::{Hub, Listed, Progress, SHORT_LIST};
pub use whisper::Whisper;
