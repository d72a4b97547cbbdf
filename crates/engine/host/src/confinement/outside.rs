//! Finds what other harnesses' sandbox settings close outside the project, or all around it.

use std::path::{Path, PathBuf};

use gremio_catalog::permission::{Action, Policy, Verdict};

use super::denied::any_entry_of;

/// The paths to hide in a denied folder that holds the project, as `denyRead: ["~/"]` with
/// `allowRead: ["."]` asks.
pub(super) fn unreadable_around(rules: &Policy, root: &Path) -> Vec<PathBuf> {
    let is_denied = |path: &Path| rules.is_denied_by_a_limit(&Action::path("read", path));
    let mut folders = rules.denied_anchors("read");
    folders.retain(|folder| {
        folder != root && root.starts_with(folder) && is_denied(&any_entry_of(folder))
    });
    folders.sort();
    folders.dedup();
    let mut hidden = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            let inside = any_entry_of(&path);
            match entry.file_type() {
                // Hiding a link would hide the place that it leads to.
                Ok(kind) if kind.is_symlink() || path == root => {}
                Ok(kind) if kind.is_dir() => {
                    if !is_denied(&inside) {
                        continue;
                    }
                    if root.starts_with(&path) || rules.may_except_beside(&inside) {
                        folders.push(path);
                    } else {
                        hidden.push(path);
                    }
                }
                _ if is_denied(&path) => hidden.push(path),
                _ => {}
            }
        }
    }
    hidden
}

/// The places outside the project that must stay read-only, even inside a build cache or a folder
/// of `sandbox_writable`.
pub(super) fn unwritable(rules: &Policy, root: &Path) -> Vec<PathBuf> {
    let mut places = rules.denied_anchors("edit");
    places.retain(|place| {
        // The sandbox shows a read-only path even when it lies inside a hidden one.
        let is_hidden = || {
            rules.credential_at(place).is_some()
                || rules.judge_real_path("read", place).verdict == Verdict::Deny
        };
        !place.starts_with(root)
            && rules.is_denied_by_a_limit(&Action::path("edit", &any_entry_of(place)))
            && !is_hidden()
    });
    places
}
