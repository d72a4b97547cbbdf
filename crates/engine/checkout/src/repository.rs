//! A repository's git folder: what its files are for, and whether a turn has lost any of its
//! history.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::state::{as_name, as_path};

/// What a file in a git folder is to undo.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// It is named for its content, as git's objects and packs and those of Git LFS are.
    Object,
    /// It is a lock, a draft or a cache, which undo leaves alone.
    Transient,
    /// It says what is committed or staged, so a later change to it is someone's work.
    Work,
    /// It is part of how the repository is set up.
    Setup,
    /// It is a log or a note, which follows the rest.
    Other,
}

impl Role {
    /// `name` counts from the git folder.
    pub fn of(name: &[u8]) -> Self {
        let parts: Vec<&[u8]> = name.split(|byte| *byte == b'/').collect();
        // Below `refs` and `logs` come the names of branches, which may be anything.
        let start = parts.iter().position(|part| matches!(*part, b"objects" | b"refs" | b"logs"));
        match start.map_or(&parts[..], |start| &parts[start..]) {
            _ if name.ends_with(b".lock") => Self::Transient,
            [b"objects", b"info", b"alternates"] => Self::Setup,
            [b"objects", b"info", _, ..] => Self::Transient,
            [b"objects", .., file] => {
                let prefixes = [&b"tmp_"[..], b".tmp", b"multi-pack-index", b"maintenance"];
                if prefixes.iter().any(|prefix| file.starts_with(prefix)) {
                    Self::Transient
                } else {
                    Self::Object
                }
            }
            [b"refs", b"remotes", ..] | [b"logs", ..] => Self::Other,
            [b"refs" | b"reftable", ..] | [b"packed-refs"] => Self::Work,
            [.., b"HEAD" | b"index"] => Self::Work,
            [b"config"] | [b"hooks" | b"info", _] => Self::Setup,
            _ => Self::Other,
        }
    }
}

/// Each branch, tag and stash, with the object that it points to.
type Refs = BTreeMap<Vec<u8>, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Repository {
    folder: Vec<u8>,
    /// The refs as they would be without the turn.
    expected: Refs,
    /// The refs when they were last listed.
    latest: Refs,
}

impl Repository {
    pub fn open(git: &Git, folder: &Path) -> Self {
        let refs = list_refs(git, folder);
        Self { folder: as_name(folder), expected: refs.clone(), latest: refs }
    }

    pub fn folder(&self) -> &Path {
        as_path(&self.folder)
    }

    /// Lists the refs again. What someone else did to them is no loss.
    pub fn refresh(&mut self, git: &Git, is_turns_work: bool) {
        let now = list_refs(git, self.folder());
        if !is_turns_work {
            self.expected
                .retain(|name, _| now.contains_key(name) || !self.latest.contains_key(name));
            let moved = now.iter().filter(|(name, id)| self.latest.get(*name) != Some(id));
            self.expected.extend(moved.map(|(name, id)| (name.clone(), id.clone())));
        }
        self.latest = now;
    }

    /// Whether the turn has made, moved or removed any ref.
    pub fn has_moved(&self) -> bool {
        self.expected != self.latest
    }

    /// Whether a ref is gone, or no longer leads to the commit that it pointed to. A branch that
    /// has only been renamed is not gone.
    pub fn has_lost_a_ref(&self, git: &Git) -> bool {
        let leads_to = |new: &str, old: &str| {
            let is_ancestor = ["--git-dir=.", "merge-base", "--is-ancestor", old, new];
            new == old || git.run(self.folder(), &is_ancestor, b"").is_ok()
        };
        self.expected.iter().any(|(name, old)| {
            let now = self.latest.get(name).or_else(|| self.renamed(git, name));
            !now.is_some_and(|new| leads_to(new, old))
        })
    }

    /// What a branch points to under its new name. Git notes a renaming in the branch's log.
    fn renamed(&self, git: &Git, old_name: &[u8]) -> Option<&String> {
        let note = [b"Branch: renamed ", old_name, b" to "].concat();
        let mut new_refs =
            self.latest.iter().filter(|(name, _)| !self.expected.contains_key(*name));
        let found = new_refs.find(|(name, _)| {
            let name = String::from_utf8_lossy(name);
            let arguments = ["--git-dir=.", "reflog", "show", "--format=%gs", &name, "--"];
            let log = git.run(self.folder(), &arguments, b"").unwrap_or_default();
            log.split(|byte| *byte == b'\n').any(|line| line.starts_with(&note))
        });
        found.map(|(_, id)| id)
    }
}

/// The folder that holds the history of a checkout whose own git folder is `private`.
pub(crate) fn common_folder(private: &Path) -> Option<PathBuf> {
    let pointer = fs::read(private.join("commondir")).unwrap_or_default();
    let folder = private.join(as_path(pointer.trim_ascii_end())).canonicalize().ok()?;
    folder.join("HEAD").is_file().then_some(folder)
}

/// A repository that git cannot read has none.
fn list_refs(git: &Git, folder: &Path) -> Refs {
    let lines = |arguments: &[&str]| {
        let output = git.run(folder, arguments, b"").unwrap_or_default();
        output.split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect::<Vec<_>>()
    };
    let mut refs = Refs::new();
    for line in lines(&["--git-dir=.", "for-each-ref", "--format=%(objectname) %(refname)"]) {
        let Some(space) = line.iter().position(|byte| *byte == b' ') else { continue };
        let name = &line[space + 1..];
        // A fetch moves these as it likes, and brings them back.
        if !name.starts_with(b"refs/remotes/") && !name.starts_with(b"refs/prefetch/") {
            refs.insert(name.to_vec(), String::from_utf8_lossy(&line[..space]).into());
        }
    }
    // The stashes are the entries of one ref's log, and each counts as a ref of its own.
    if refs.remove(&b"refs/stash"[..]).is_some() {
        let stashes = lines(&["--git-dir=.", "rev-list", "--walk-reflogs", "refs/stash", "--"]);
        refs.extend(stashes.into_iter().map(|id| (id, String::new())));
    }
    refs
}
