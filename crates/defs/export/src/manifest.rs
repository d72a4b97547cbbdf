//! Writes the manifest. The catalog reads it.

use std::io;
use std::path::Path;

use gremio_catalog::exported::{MANIFEST, Manifest, Record, VERSION, digest};

use crate::{Action, disk};

/// Writes the manifest if it differs, or removes one that has nothing to say.
pub(crate) fn save(
    root: &Path,
    mut outputs: Vec<Record>,
    dry_run: bool,
) -> io::Result<Option<Action>> {
    let path = Path::new(MANIFEST);
    outputs.sort_by(|a, b| (&a.path, &a.key, &a.sha256).cmp(&(&b.path, &b.key, &b.sha256)));
    outputs.dedup();
    let is_empty = outputs.is_empty();
    let text = serde_json::to_string_pretty(&Manifest { version: VERSION, outputs })? + "\n";
    let action = match disk::read(root, path)? {
        None if is_empty => return Ok(None),
        None => Action::Create,
        Some(_) if is_empty => Action::Remove,
        Some((found, _)) if digest(&found) == digest(text.as_bytes()) => return Ok(None),
        Some(_) => Action::Update,
    };
    match action {
        _ if dry_run => {}
        Action::Remove => disk::remove(root, path)?,
        _ => disk::write(root, path, text.as_bytes(), None)?,
    }
    Ok(Some(action))
}
