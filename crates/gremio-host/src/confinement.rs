//! Turns an agent's permissions into what the kernel should enforce on its commands.

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::permission::{self, Verdict};
use gremio_catalog::{Places, Settings};
use gremio_sandbox::Policy;

use crate::machine::sealed;

/// Each protected path is a mount, and a launch slows with their number.
const MAX_PROTECTED: usize = 256;
const MAX_VISITED: usize = 200_000;
/// Large, and rebuilt at will. They are protected whole or not at all.
const UNSEARCHED: [&str; 4] = [".git", "node_modules", "target", ".venv"];

pub(crate) struct Confinement {
    writable: Vec<PathBuf>,
}

/// The existing paths that rules single out.
#[derive(Default)]
pub(crate) struct Denied {
    pub unreadable: Vec<PathBuf>,
    pub unwritable: Vec<PathBuf>,
}

impl Confinement {
    pub fn new(settings: &Settings) -> Self {
        Self { writable: settings.sandbox_writable.clone() }
    }

    /// What holds for every command: the project is writable, and gremio's own files are not.
    pub fn base(&self, places: &Places) -> Policy {
        let folders = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
        let mut read_only: Vec<PathBuf> =
            folders.map(|folder| folder.join("gremio.toml")).collect();
        read_only.extend([places.config.clone(), places.org.clone(), places.data.join("output")]);
        let (project, writable, hidden) =
            (places.root.clone(), self.writable.clone(), sealed(places).into());
        Policy { project, edits: true, network: false, writable, read_only, hidden }
    }

    pub fn policy(&self, places: &Places, denied: Denied, edits: bool, network: bool) -> Policy {
        let mut policy = self.base(places);
        // Past the limit, closing the whole project is the only way to keep every denial.
        policy.edits = edits && denied.unwritable.len() <= MAX_PROTECTED;
        policy.read_only.extend(denied.unwritable.into_iter().filter(|_| policy.edits));
        policy.hidden.extend(denied.unreadable);
        Policy { network, ..policy }
    }
}

impl Denied {
    /// Costs nothing unless some rule is about particular paths.
    pub fn find(policy: &permission::Policy, root: &Path, edits: bool) -> Self {
        let search = |key: &str| {
            let mut starts = policy.denied_anchors(key);
            starts.retain(|start| {
                !start.starts_with(root) && !root.starts_with(start) && key == "read"
            });
            starts.extend(policy.denies_some(key).then(|| root.to_path_buf()));
            denied_below(policy, key, starts)
        };
        Self {
            unreadable: search("read"),
            unwritable: if edits { search("edit") } else { Vec::new() },
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = (&'static str, &PathBuf)> {
        let unreadable = self.unreadable.iter().map(|path| ("read", path));
        unreadable.chain(self.unwritable.iter().map(|path| ("edit", path)))
    }
}

fn denied_below(policy: &permission::Policy, key: &str, starts: Vec<PathBuf>) -> Vec<PathBuf> {
    let denies = |path: &Path| policy.judge_real_path(key, path).verdict == Verdict::Deny;
    let mut pending: Vec<(PathBuf, bool)> =
        starts.into_iter().filter(|it| it.exists()).map(|it| (it.clone(), it.is_dir())).collect();
    let (mut denied, mut visited) = (Vec::new(), 0);
    let tops: Vec<PathBuf> = pending.iter().map(|(path, _)| path.clone()).collect();
    while let Some((path, is_folder)) = pending.pop().filter(|_| visited < MAX_VISITED) {
        visited += 1;
        // A folder is closed when a name that no rule could mean is denied in it. Where reading has
        // exceptions, its files are taken one by one, so that those stay readable.
        let closed = if is_folder {
            denies(&path.join("\u{1}")) && !(key == "read" && policy.excepts_some(key))
        } else {
            denies(&path)
        };
        if closed {
            denied.push(path);
        } else if is_folder
            && (tops.contains(&path) || !UNSEARCHED.iter().any(|name| path.ends_with(name)))
        {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            let kinds = entries.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)));
            pending.extend(
                kinds
                    .filter(|(_, kind)| !kind.is_symlink())
                    .map(|(path, kind)| (path, kind.is_dir())),
            );
        }
    }
    denied
}
