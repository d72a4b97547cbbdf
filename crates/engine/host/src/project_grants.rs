//! What a person has allowed for always in one project. It is kept with gremio's own data, where
//! neither an agent nor a clone can write it.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::{fs, io};

use gremio_agent::Grant;
use gremio_catalog::Places;
use gremio_sys::{files, text};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error("cannot update {}: {source}", file.display())]
pub struct GrantsError {
    file: PathBuf,
    source: io::Error,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// This is for a person who opens the file.
    project: String,
    grants: Vec<Grant>,
}

pub(crate) fn folder(places: &Places) -> PathBuf {
    places.data.join("grants")
}

fn file(places: &Places) -> PathBuf {
    let name = text::fingerprint([places.project().as_os_str().as_bytes()], 24);
    folder(places).join(format!("{name}.json"))
}

/// A file that cannot be read grants nothing.
pub(crate) fn read(places: &Places) -> Vec<Grant> {
    load(places).unwrap_or_default()
}

fn load(places: &Places) -> io::Result<Vec<Grant>> {
    let bytes = match fs::read(file(places)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read?,
    };
    let stored: Stored = serde_json::from_slice(&bytes)?;
    if stored.version > VERSION {
        return Err(io::Error::other("a newer gremio wrote it"));
    }
    Ok(stored.grants)
}

pub(crate) fn update(
    places: &Places,
    change: impl FnOnce(&mut Vec<Grant>),
) -> Result<(), GrantsError> {
    let file = file(places);
    let write = || {
        files::create_private_folder(&folder(places))?;
        let _held = crate::files::lock(places, &file);
        let mut grants = load(places)?;
        change(&mut grants);
        let project = places.project().display().to_string();
        let bytes = serde_json::to_vec_pretty(&Stored { version: VERSION, project, grants })?;
        files::replace(&file, bytes, files::Mode::Private)
    };
    write().map_err(|source| GrantsError { file: file.clone(), source })
}
