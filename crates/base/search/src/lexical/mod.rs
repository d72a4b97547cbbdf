//! Matching by words: BM25 over an inverted index, kept in segments that never change.
//!
//! The `bm25` crate does not fit here. It cannot store its index, so each process would read and
//! stem every skill at start-up, and it has no weights for a name, a description and a body.

mod builder;
mod cache;
mod index;
mod query;
mod segment;

pub use cache::IndexCache;
pub use index::Index;
