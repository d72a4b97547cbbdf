//! Live streams: serial ports, followed files, commands, MQTT topics, and frames from a browser.
//!
//! A [`Capture`] feeds a [`Stream`], which holds the latest lines in bounded memory. Models get its
//! shape and windows of it, people get a [`Overview`], and a [`Watch`] looks out for a pattern.

mod buffer;
mod error;
mod fields;
mod shape;
mod source;
mod stream;
mod watch;

pub use error::{Disconnection, PatternError, WriteError};
pub use shape::{Overview, Series};
pub use source::Capture;
pub use stream::{Excerpt, Mark, Stream, pattern};
pub use watch::{Watch, WatchRequest};
