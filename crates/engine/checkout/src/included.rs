//! Single files that are saved apart from the snapshot: just before a tool writes one, wherever it
//! is and whatever ignores it, or after someone else has changed one.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use gremio_sys::text::hex;

use crate::state::{self, Kind, as_name};
use crate::{CheckoutError, MAX_FILE_BYTES, storage};

const MAX_LINKS: usize = 40;
const PREFIX: &str = "included-";

#[derive(Serialize, Deserialize)]
pub(crate) struct Included {
    pub path: Vec<u8>,
    /// `None` if nothing was there.
    pub kind: Option<Kind>,
    #[serde(with = "serde_bytes")]
    pub content: Vec<u8>,
}

/// What a write to `file` may change: the file, what it leads to if it is a link, and the folders
/// above it that do not exist yet.
pub(crate) fn reached_by(file: &Path) -> Vec<PathBuf> {
    let mut file = resolve_folders(file);
    let mut paths = Vec::new();
    for _ in 0..MAX_LINKS {
        paths.push(file.clone());
        let Ok(target) = file.read_link() else { break };
        file = resolve_folders(&file.with_file_name(target));
    }
    let missing = file.ancestors().skip(1).take_while(|parent| !parent.exists());
    paths.extend(missing.map(Path::to_path_buf));
    paths
}

/// Saves what is at `file` now, in place of any earlier version.
pub(crate) fn save(folder: &Path, file: &Path, sync: bool) -> Result<(), CheckoutError> {
    let stat = state::stat(file).map_err(CheckoutError::io("examine", file))?;
    let content = match stat {
        Some(stat) if stat.size > MAX_FILE_BYTES => {
            return Err(CheckoutError::TooLarge(file.into()));
        }
        Some(stat) => state::read(file, &stat).map_err(CheckoutError::io("read", file))?,
        None => Vec::new(),
    };
    let included = Included { path: as_name(file), kind: stat.map(|stat| stat.kind), content };
    storage::write(&record(folder, file), &included, sync)
}

pub(crate) fn record(folder: &Path, file: &Path) -> PathBuf {
    folder.join(PREFIX.to_owned() + &hex(&Sha256::digest(as_name(file))))
}

/// The records that [`save`] wrote to `folder`.
pub(crate) fn records(folder: &Path) -> Result<Vec<PathBuf>, CheckoutError> {
    let entries = fs::read_dir(folder).map_err(CheckoutError::io("list", folder))?.flatten();
    let records = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    Ok(records.map(|entry| entry.path()).collect())
}

/// Follows links in all but the last component of an absolute path, as far as it exists.
fn resolve_folders(file: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in file.components() {
        resolved = resolved.canonicalize().unwrap_or(resolved);
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}
