//! Matching by words: BM25 over an inverted index, kept in segments that never change.

mod bodies;
mod draft;
mod index;
mod query;
mod segment;

pub use bodies::Bodies;
pub use index::Index;
