//! Matching by meaning: a vector for each item, compared with the request's.

mod item_vectors;
mod vectors;

use std::io;
use std::path::PathBuf;

pub use item_vectors::ItemVectors;
pub use vectors::VectorCache;

/// Why an [`Embedder`] failed, in its own error type.
pub type EmbedError = Box<dyn std::error::Error + Send + Sync>;

/// A sentence encoder, whose cosines are near 0 for unrelated texts.
pub trait Embedder: Send + Sync {
    /// A name that differs between any two models whose vectors do.
    fn id(&self) -> &str;

    /// The length of each vector.
    fn dimensions(&self) -> usize;

    /// Returns one vector for each text, of any norm.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, EmbedError>;
}

#[derive(Debug, thiserror::Error)]
pub enum VectorError {
    #[error(transparent)]
    Model(EmbedError),
    #[error("{model} gave malformed vectors; choose another model")]
    Malformed { model: String },
    #[error("cannot write {}: {source}; make room there, or set XDG_CACHE_HOME", .path.display())]
    Unwritable { path: PathBuf, source: io::Error },
}
