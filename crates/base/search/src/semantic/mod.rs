//! Matching by meaning: a vector for each item, compared with the request's.

mod meanings;
mod vectors;

use std::io;
use std::path::PathBuf;

pub use meanings::Meanings;
pub use vectors::Vectors;

/// A sentence encoder, whose cosines are near 0 for unrelated texts.
pub trait Embedder: Send + Sync {
    /// Differs between any two models whose vectors do.
    fn id(&self) -> &str;

    fn dimensions(&self) -> usize;

    /// One vector for each text, of any norm.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, String>;
}

#[derive(Debug, thiserror::Error)]
pub enum VectorError {
    #[error("{0}")]
    Model(String),
    #[error("cannot write {}: {source}; make room there, or set XDG_CACHE_HOME", .path.display())]
    Unwritable { path: PathBuf, source: io::Error },
}
