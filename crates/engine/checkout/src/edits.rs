//! What a turn made of each file, for diffs. Undo itself needs only the old contents.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_bytes::ByteBuf;

use crate::CheckoutError;
use crate::changes::{Before, Change};
use crate::restore::Restore;
use crate::state::{self, Kind, State, as_path};

/// The largest file whose new content is kept.
const MAX_RESULT_BYTES: u64 = 4 << 20;
/// The most that is kept for one turn.
const MAX_TURN_BYTES: usize = 32 << 20;

/// The contents that a turn left, by path.
pub(crate) type Results = BTreeMap<Vec<u8>, ByteBuf>;

/// A file or a symbolic link at one time.
#[derive(Clone, Debug, PartialEq)]
pub struct Version {
    /// The mode that git would give it.
    pub mode: u32,
    /// A file's bytes, or a link's target.
    pub content: Vec<u8>,
}

/// What one turn did to one file. A side is `None` where there was no file.
#[derive(Clone, Debug)]
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// The changes of one turn that have not been undone.
#[derive(Debug, Default)]
pub struct Edits {
    pub known: Vec<Edit>,
    /// The files of which one side has no copy.
    pub unknown: Vec<PathBuf>,
}

impl Version {
    pub const LINK: u32 = 0o120000;

    fn new(kind: Kind, content: Vec<u8>) -> Option<Self> {
        let mode = match kind {
            Kind::File(permissions) if permissions & 0o100 != 0 => 0o100755,
            Kind::File(_) => 0o100644,
            Kind::Link => Self::LINK,
            Kind::Folder(_) | Kind::Special => return None,
        };
        Some(Self { mode, content })
    }
}

/// Reads the files that are still as the turn left them.
pub(crate) fn results<'a>(changes: impl Iterator<Item = &'a Change>) -> Results {
    let mut results = Results::new();
    let mut room = MAX_TURN_BYTES;
    for change in changes {
        if let Some(content) = content_left_by(change)
            && content.len() <= room
        {
            room -= content.len();
            results.insert(change.path.clone(), content.into());
        }
    }
    results
}

fn content_left_by(change: &Change) -> Option<Vec<u8>> {
    let path = as_path(&change.path);
    let stat = state::stat(path).ok()?.filter(|stat| stat.size <= MAX_RESULT_BYTES)?;
    let content = state::read(path, &stat).ok()?;
    (change.after == Some(State::new(path, stat.kind, &content))).then_some(content)
}

impl Edits {
    pub(crate) fn add(
        &mut self,
        change: &Change,
        restore: &Restore,
        results: &mut Results,
    ) -> Result<(), CheckoutError> {
        let path = as_path(&change.path).to_owned();
        let after = match change.after.filter(|after| !after.kind.is_folder()) {
            None => None,
            Some(after) => {
                let kept = results.remove(&change.path).map(ByteBuf::into_vec);
                let Some(content) = kept.or_else(|| content_left_by(change)) else {
                    self.unknown.push(path);
                    return Ok(());
                };
                Version::new(after.kind, content)
            }
        };
        match (restore.original(change)?, &change.before) {
            (Some((kind, content)), _) => {
                self.known.push(Edit { path, before: Version::new(kind, content), after });
            }
            (None, Before::Absent) => self.known.push(Edit { path, before: None, after }),
            (None, _) => self.unknown.push(path),
        }
        Ok(())
    }
}
