//! The files that travel with a skill.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gremio_catalog::writing::{Content, Item, Output};
use gremio_catalog::{Skill, exported, is_env_file, resolve};

use crate::job::Job;

const MAX_ENTRIES: usize = 5000;
const MAX_BYTES: u64 = 64 << 20;
/// These names in a skill's folder are no side files of the skill.
const NEVER_COPIED: [&str; 6] =
    [".git", ".DS_Store", "node_modules", "site-packages", "__pycache__", "SKILL.md"];

/// Why a side file is not copied.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it leads out of the project's files")]
    Outside,
    #[error("it is a symlink loop")]
    Loop,
    #[error("it holds secrets")]
    Secrets,
    #[error("its name is not UTF-8")]
    NameNotUtf8,
    #[error("it is not a regular file")]
    NotAFile,
    #[error(transparent)]
    Unreadable(#[from] io::Error),
}

/// What a name in a skill's folder turns out to be.
enum Found {
    Folder,
    File(Content),
    /// A file that export itself generated.
    Generated,
}

/// Adds a copy of each of the skill's side files to `item`, below the folder `to`.
pub(crate) fn copy(job: &Job, skill: &Skill, to: &Path, item: &mut Item) {
    let root = job.context.root();
    let Some(folder) = skill.folder.as_ref().filter(|folder| folder.starts_with(root)) else {
        return;
    };
    if root.join(to).starts_with(folder) {
        return item.lose("its folder holds its own copy, so no side files are copied");
    }
    let mut to_visit = vec![PathBuf::new()];
    let mut entries = 0;
    let mut bytes = 0;
    while let Some(inside) = to_visit.pop() {
        for name in names_to_copy(folder, &inside) {
            let path = inside.join(name);
            let real = resolve(&folder.join(&path));
            entries += 1;
            bytes += real.metadata().map_or(0, |metadata| metadata.len());
            if entries > MAX_ENTRIES || bytes > MAX_BYTES {
                return item.lose("side files past the first 5,000 or 64 MiB are not copied");
            }
            match examine(root, &folder.join(&inside), &path, &real) {
                Ok(Found::Folder) => to_visit.push(path),
                Ok(Found::File(content)) => {
                    item.outputs.push(Output { path: to.join(path), key: Vec::new(), content });
                }
                Ok(Found::Generated) => {}
                Err(refusal) => item.lose(format!("{} is not copied: {refusal}", path.display())),
            }
        }
    }
}

/// The names in the folder `inside` a skill's `folder`, in order.
fn names_to_copy(folder: &Path, inside: &Path) -> Vec<OsString> {
    let listed = fs::read_dir(folder.join(inside)).into_iter().flatten().flatten();
    let mut names: Vec<OsString> = listed.map(|entry| entry.file_name()).collect();
    // A skill inside this one is exported by itself, and a virtual environment is rebuilt.
    let stands_apart =
        names.iter().any(|name| name.eq_ignore_ascii_case("SKILL.md") || name == "pyvenv.cfg");
    if stands_apart && !inside.as_os_str().is_empty() {
        return Vec::new();
    }
    names.retain(|name| !NEVER_COPIED.iter().any(|skipped| name.eq_ignore_ascii_case(skipped)));
    names.sort();
    names
}

/// Looks at one entry of `parent`. `path` starts from the skill's folder, and leads to `real`.
fn examine(root: &Path, parent: &Path, path: &Path, real: &Path) -> Result<Found, Refusal> {
    if !real.starts_with(root) || real.iter().any(|part| part == ".git") {
        return Err(Refusal::Outside);
    }
    let metadata = real.metadata();
    if metadata.as_ref().is_ok_and(fs::Metadata::is_dir) {
        let is_loop = resolve(parent).starts_with(real);
        return if is_loop { Err(Refusal::Loop) } else { Ok(Found::Folder) };
    }
    if is_env_file(real) || is_env_file(path) {
        return Err(Refusal::Secrets);
    }
    if path.to_str().is_none() {
        return Err(Refusal::NameNotUtf8);
    }
    if exported::is_marked(real) {
        return Ok(Found::Generated);
    }
    let metadata = metadata?;
    if !metadata.is_file() {
        return Err(Refusal::NotAFile);
    }
    let mode = Some(metadata.permissions().mode() & 0o777);
    Ok(Found::File(Content::File { bytes: fs::read(real)?, mode }))
}
