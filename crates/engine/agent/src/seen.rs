//! What the model has been shown of each file, so that it replaces only text that it has read.

use std::collections::BTreeMap;
use std::path::Path;

use gremio_catalog::{file_names, resolve};
use gremio_sys::text;
use serde::{Deserialize, Serialize};

/// One version of a file, and how much of it the model was shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// The file's real path.
    path: String,
    /// A hash of the file's whole text, whatever its encoding and line ends.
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
        Self::through(path, text, text, first, last)
    }

    /// The model has these lines of `view`, which is how the file's `text` is shown to it.
    pub fn through(path: &Path, text: &str, view: &str, first: u64, last: u64) -> Self {
        let count = view.lines().count() as u64;
        let mut unread = vec![(1, first.saturating_sub(1)), (last + 1, count)];
        unread.retain(|(first, last)| first <= last);
        Self { unread, ..Self::whole(path, text) }
    }
}

/// The latest version of each file that the model was shown, by its path.
#[derive(Clone, Default)]
pub(crate) struct SeenFiles {
    latest: BTreeMap<String, Seen>,
}

impl SeenFiles {
    /// Pages of one version add up: a line stays unread only if every page left it out.
    pub fn add(&mut self, seen: &Seen) {
        let mut sum = seen.clone();
        if let Some(known) = self.latest.get(&seen.path)
            && known.digest == seen.digest
        {
            sum.unread.clear();
            for &(known_first, known_last) in &known.unread {
                for &(new_first, new_last) in &seen.unread {
                    let first = known_first.max(new_first);
                    let last = known_last.min(new_last);
                    if first <= last {
                        sum.unread.push((first, last));
                    }
                }
            }
        }
        self.latest.insert(seen.path.clone(), sum);
    }

    /// What the model knows of the version of a file that `now` names.
    pub fn familiarity(&self, now: &Seen) -> Familiarity {
        let Some(known) = self.latest.get(&now.path) else { return Familiarity::Unread };
        if known.digest != now.digest {
            return Familiarity::Changed;
        }
        match known.unread.first() {
            Some(&(line, _)) => Familiarity::UnreadFrom(line),
            None => Familiarity::Read,
        }
    }
}
