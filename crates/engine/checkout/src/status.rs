//! A quick look at a checkout: its branch, and whether it has uncommitted changes.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::worktree::without_programs;

/// An index of this size lists about 1,200 files. Git takes too long over a larger tree.
const MAX_INDEX_BYTES: u64 = 128 << 10;
const MAX_POINTER_BYTES: u64 = 4096;
const MAX_BRANCH_BYTES: usize = 200;

/// The branch that is checked out at `root`, or `HEAD (detached)`. It starts no program.
pub fn branch(root: &Path) -> Option<String> {
    let head = read_pointer(&git_folder(root)?.join("HEAD"))?;
    let Some(name) = head.strip_prefix("ref: refs/heads/") else {
        let is_commit = !head.is_empty() && head.bytes().all(|byte| byte.is_ascii_hexdigit());
        return is_commit.then(|| "HEAD (detached)".into());
    };
    // A repository with a reftable keeps `.invalid` here. A name is a stranger's text, so one that
    // could pass for markup or for a sentence is left out.
    let is_odd = |letter: char| letter.is_whitespace() || letter.is_control() || letter == '<';
    if name == ".invalid" || name.len() > MAX_BRANCH_BYTES || name.contains(is_odd) {
        return None;
    }
    Some(name.into())
}

/// Whether a file at `root` is changed, staged or untracked. It gives `None` for a large tree, for
/// one that tracks nothing yet, and when git cannot tell without running a repository's programs.
pub fn has_uncommitted_changes(root: &Path, variables: &BTreeMap<String, String>) -> Option<bool> {
    if fs::metadata(git_folder(root)?.join("index")).ok()?.len() > MAX_INDEX_BYTES {
        return None;
    }
    let git = without_programs(root, variables).ok()?;
    // To look inside a submodule, git would run the filters that the submodule's settings name.
    let status = [
        "--work-tree=.",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=normal",
        "--ignore-submodules=dirty",
    ];
    let listing = git.run(root, &status, b"").ok()?;
    let mut edited = Vec::new();
    for entry in listing.split(|byte| *byte == 0).filter(|entry| !entry.is_empty()) {
        let Some(name) = entry.strip_prefix(b" M ") else { return Some(true) };
        edited.push(name);
    }
    if edited.is_empty() {
        return Some(false);
    }
    // Without its filter, a file that was only touched looks edited.
    git.filtered(root, &edited).ok()?.contains(&false).then_some(true)
}

/// In a linked worktree or a submodule, `.git` is a file that names the folder.
fn git_folder(root: &Path) -> Option<PathBuf> {
    let folder = root.join(".git");
    if folder.is_dir() {
        return Some(folder);
    }
    Some(root.join(read_pointer(&folder)?.strip_prefix("gitdir: ")?))
}

/// The one line of a small, regular file.
fn read_pointer(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_POINTER_BYTES {
        return None;
    }
    Some(fs::read_to_string(path).ok()?.trim_end().into())
}
