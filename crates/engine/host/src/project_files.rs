//! The files of a project, as a person thinks of them.

use std::path::Path;

use gremio_catalog::Places;

/// Every file and folder under `folder` that git does not ignore, hidden ones included.
pub fn walk_project(folder: &Path, places: &Places) -> ignore::WalkBuilder {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    // Outside a repository this may be a whole home directory.
    walk.max_depth(Some(if places.root.join(".git").exists() { 32 } else { 4 }));
    walk
}

/// The paths from the working directory of up to `limit` files under it that are not hidden,
/// sorted.
pub(crate) fn visible_files(places: &Places, limit: usize) -> Vec<String> {
    // Java's packages are deep, so the usual depth holds only in the home folder and above it.
    let depth = if places.home.starts_with(&places.cwd) { 4 } else { 16 };
    let entries = walk_project(&places.cwd, places).hidden(true).max_depth(Some(depth)).build();
    let files = entries
        .flatten()
        .take(limit)
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let relative = |entry: ignore::DirEntry| {
        Some(entry.path().strip_prefix(&places.cwd).ok()?.to_str()?.to_string())
    };
    let mut paths: Vec<String> = files.filter_map(relative).collect();
    paths.sort_unstable();
    paths
}
