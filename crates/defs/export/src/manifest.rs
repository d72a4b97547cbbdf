//! Writes the manifest. The catalog reads it.

use std::io;
use std::path::Path;

use gremio_catalog::exported::{MANIFEST, Manifest, Record, VERSION, digest};

use crate::{Action, disk};

/// Writes the manifest if it differs, or removes one that has nothing to say. It returns what
/// it did, or with `dry_run` what it would do.
pub(crate) fn save(
    root: &Path,
    mut outputs: Vec<Record>,
    dry_run: bool,
) -> io::Result<Option<Action>> {
    let path = Path::new(MANIFEST);
    outputs.sort_by_cached_key(|record| {
        (record.path.clone(), record.key.clone(), record.sha256.clone())
    });
    outputs.dedup();
    let is_empty = outputs.is_empty();
    let text = serde_json::to_string_pretty(&Manifest { version: VERSION, outputs })? + "\n";
    let action = match disk::read(root, path)? {
        None if is_empty => return Ok(None),
        None => Action::Create,
        Some(_) if is_empty => Action::Remove,
        Some(old) if digest(&old.bytes) == digest(text.as_bytes()) => return Ok(None),
        Some(_) => Action::Update,
    };
    if dry_run {
        return Ok(Some(action));
    }
    if action == Action::Remove {
        disk::remove(root, path)?;
    } else {
        disk::write(root, path, text.as_bytes(), None)?;
    }
    Ok(Some(action))
}
