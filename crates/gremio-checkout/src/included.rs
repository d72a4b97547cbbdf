//! Single files saved just before a tool writes them, wherever they are and whatever ignores them.

use std::fs;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::git::hex;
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

/// Saves `file`, what it leads to if it is a link, and the absence of any folders above it.
pub(crate) fn save(folder: &Path, file: &Path) -> Result<(), CheckoutError> {
    let mut file = resolve_folders(file);
    for _ in 0..MAX_LINKS {
        save_one(folder, &file)?;
        let Ok(target) = file.read_link() else { break };
        file = resolve_folders(&file.with_file_name(target));
    }
    let mut missing = file.ancestors().skip(1).take_while(|parent| !parent.exists());
    missing.try_for_each(|parent| save_one(folder, parent))
}

fn save_one(folder: &Path, file: &Path) -> Result<(), CheckoutError> {
    let path = as_name(file);
    let record = folder.join(PREFIX.to_owned() + &hex(&Sha256::digest(&path)));
    if record.exists() {
        return Ok(());
    }
    let stat = state::stat(file).map_err(CheckoutError::io("examine", file))?;
    let content = match stat {
        Some(stat) if stat.kind == Kind::Special => return Ok(()),
        Some(stat) if stat.size > MAX_FILE_BYTES => {
            return Err(CheckoutError::TooLarge(file.into()));
        }
        Some(stat) => state::read(file, &stat).map_err(CheckoutError::io("read", file))?,
        None => Vec::new(),
    };
    storage::save(&record, &Included { path, kind: stat.map(|stat| stat.kind), content })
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
