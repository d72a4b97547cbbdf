//! What any program needs, written once: files, programs, git, HTTP and text.

mod attributes;
pub mod diff;
pub mod encoding;
pub mod files;
pub mod git;
pub mod http;
pub mod json_schema;
pub mod markdown;
pub mod programs;
pub mod text;
pub mod tls;
pub mod yaml;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex, even if a thread panicked while it held it.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
