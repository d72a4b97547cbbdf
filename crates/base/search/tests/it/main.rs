//! The matcher, through its public interface.

#![allow(clippy::unwrap_used)]

mod cache;
mod meaning;
mod note;
mod ranking;
