//! What the model has been shown of each file, so that it replaces only text that it has read.

use std::collections::BTreeMap;
use std::path::Path;

use gremio_catalog::{file_names, resolve};
use gremio_sys::text;
use serde::{Deserialize, Serialize};

use crate::Turn;

/// One version of a file, and how much of it the model was shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// The file's real path.
    path: String,
    /// Names the file's whole text, whatever its encoding and line ends.
    digest: String,
    /// The ranges of lines that the model was not shown, each with its first and last line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unread: Vec<(u64, u64)>,
}

/// How a file's present text stands to what the model knows of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Familiarity {
    Unread,
    /// The model read another version.
    Changed,
    /// The model read some of this version, but not this line.
    UnreadFrom(u64),
    Read,
}

impl Seen {
    /// The model has all of `text`, which is the file's.
    pub fn whole(path: &Path, text: &str) -> Self {
        let digest = text::fingerprint([text::with_line_feeds(text).as_bytes()], 32);
        Self { path: file_names::spelled(&resolve(path)).into(), digest, unread: Vec::new() }
    }

    /// The model has only these lines of `text`, counted from 1.
    pub fn lines(path: &Path, text: &str, first: u64, last: u64) -> Self {
        let count = text.lines().count() as u64;
        let mut unread = vec![(1, first.saturating_sub(1)), (last + 1, count)];
        unread.retain(|(first, last)| first <= last);
        Self { unread, ..Self::whole(path, text) }
    }
}

/// The latest version of each file that the model was shown.
#[derive(Clone, Default)]
pub(crate) struct SeenFiles(BTreeMap<String, Seen>);

impl SeenFiles {
    /// Pages of one version add up.
    pub fn add(&mut self, seen: &Seen) {
        let mut latest = seen.clone();
        if let Some(known) = self.0.get(&seen.path).filter(|known| known.digest == seen.digest) {
            latest.unread.clear();
            for old in &known.unread {
                let overlaps = seen.unread.iter().map(|new| (old.0.max(new.0), old.1.min(new.1)));
                latest.unread.extend(overlaps.filter(|(first, last)| first <= last));
            }
        }
        self.0.insert(seen.path.clone(), latest);
    }
}

impl Turn {
    /// What the model knows of the version of a file that `now` names.
    pub fn familiarity(&self, now: &Seen) -> Familiarity {
        match self.journal.history().seen_files.0.get(&now.path) {
            None => Familiarity::Unread,
            Some(known) if known.digest != now.digest => Familiarity::Changed,
            Some(known) => match known.unread.first() {
                Some((line, _)) => Familiarity::UnreadFrom(*line),
                None => Familiarity::Read,
            },
        }
    }
}
