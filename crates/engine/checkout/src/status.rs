//! A quick look at whether a checkout has uncommitted changes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::worktree::without_programs;

/// An index of this size lists about 40,000 files. Git takes too long over a larger tree.
const MAX_INDEX_BYTES: u64 = 4 << 20;

/// Whether a file at `root` is changed, staged or untracked. It gives `None` for a large tree, for
/// one that tracks nothing yet, and when git cannot tell without running a repository's programs.
pub fn has_uncommitted_changes(root: &Path, variables: &BTreeMap<String, String>) -> Option<bool> {
    if fs::metadata(gremio_sys::git::folder(root)?.join("index")).ok()?.len() > MAX_INDEX_BYTES {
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
