//! The files that travel with a skill.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gremio_catalog::{Skill, exported, is_env_file, resolve};

use crate::item::{Content, Item, Output};
use crate::job::Job;

const MAX_ENTRIES: usize = 5000;
const MAX_BYTES: u64 = 64 << 20;
const NOT_ITS_OWN: [&str; 6] =
    [".git", ".DS_Store", "node_modules", "site-packages", "__pycache__", "SKILL.md"];

pub(crate) fn copy(job: &Job, skill: &Skill, to: &Path, item: &mut Item) {
    let Some(folder) = skill.folder.as_ref().filter(|folder| folder.starts_with(job.root())) else {
        return;
    };
    if job.root().join(to).starts_with(folder) {
        return item.lose("its folder holds its own copy, so no side files are copied");
    }
    let mut open = vec![PathBuf::new()];
    let mut entries = 0;
    let mut bytes = 0;
    while let Some(inside) = open.pop() {
        let listed = fs::read_dir(folder.join(&inside)).into_iter().flatten().flatten();
        let mut names: Vec<_> = listed.map(|entry| entry.file_name()).collect();
        names.sort();
        // A skill inside this one is exported by itself, and a virtual environment is rebuilt.
        let is_apart =
            names.iter().any(|name| name.eq_ignore_ascii_case("SKILL.md") || name == "pyvenv.cfg");
        if is_apart && !inside.as_os_str().is_empty() {
            continue;
        }
        names.retain(|name| !NOT_ITS_OWN.iter().any(|it| name.eq_ignore_ascii_case(it)));
        for path in names.iter().map(|name| inside.join(name)) {
            let real = resolve(&folder.join(&path));
            let metadata = real.metadata();
            entries += 1;
            bytes += metadata.as_ref().map_or(0, fs::Metadata::len);
            if entries > MAX_ENTRIES || bytes > MAX_BYTES {
                return item.lose("side files past the first 5,000 or 64 MiB are not copied");
            }
            let mut skip =
                |why: &str| item.lose(format!("{} is not copied: {why}", path.display()));
            match metadata {
                _ if !real.starts_with(job.root()) || real.iter().any(|it| it == ".git") => {
                    skip("it leads out of the project's files")
                }
                Ok(it) if it.is_dir() && resolve(&folder.join(&inside)).starts_with(&real) => {
                    skip("it is a symlink loop")
                }
                Ok(it) if it.is_dir() => open.push(path),
                _ if is_env_file(&real) || is_env_file(&path) => skip("it holds secrets"),
                _ if path.to_str().is_none() => skip("its name is not UTF-8"),
                _ if exported::is_marked(&real) => {}
                Ok(it) if it.is_file() => match fs::read(&real) {
                    Ok(bytes) => {
                        let mode = Some(it.permissions().mode() & 0o777);
                        let content = Content::File { bytes, mode };
                        item.outputs.push(Output { path: to.join(path), key: Vec::new(), content });
                    }
                    Err(error) => skip(&error.to_string()),
                },
                Ok(_) => skip("it is not a regular file"),
                Err(error) => skip(&error.to_string()),
            }
        }
    }
}
