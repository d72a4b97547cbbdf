//! The files in which a project lists what no model may see, as `.gitignore` lists what git may
//! not.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::harness::Harness;
use crate::loader::Loader;
use crate::permission::{IgnoreList, Limit, Pattern, Verdict};
use crate::source::Layer;
use crate::{Dialect, Origin, Places, Scope, text_file};

/// The files that no dialect's harness reads, and that gremio honours all the same. Those that only
/// keep files out of an index, such as `.cursorindexingignore`, restrict nothing.
const OTHER_NAMES: &[&str] = &[
    ".aiexclude",
    ".aiignore",
    ".aiderignore",
    ".augmentignore",
    ".claudeignore",
    ".clineignore",
    ".codeiumignore",
    ".codexignore",
    ".continueignore",
    ".copilotignore",
    ".devinignore",
    ".kilocodeignore",
    ".kiroignore",
    ".qwenignore",
    ".rooignore",
    ".windsurfignore",
];

/// The names of all such files.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    Harness::all().filter_map(|harness| harness.ignore_file).chain(OTHER_NAMES.iter().copied())
}

pub(crate) fn find(loader: &mut Loader, layer: &Layer) {
    if layer.scope == Scope::Project {
        for name in names() {
            add(loader, layer, &layer.folder.join(name));
        }
    }
}

/// Denies reading what the file lists.
pub(super) fn add(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, text)) = loader.guarded_text(layer, dialect_of(path), path) else { return };
    if let Some(limit) = limit(&origin, &base_of(layer, loader.places), text) {
        loader.add_limit(limit);
    }
}

/// The limit of an ignore file that lies anywhere in the project, or `None` for any other file.
/// One that cannot be read closes its whole folder.
pub(crate) fn limit_of(path: &Path) -> Option<Limit> {
    if !crate::guarded::is_ignore_file(path) || !path.is_file() {
        return None;
    }
    let origin =
        Origin { path: path.into(), scope: Scope::Project, dialect: dialect_of(path), layer: 0 };
    limit(&origin, path.parent()?, text_file::read(path).unwrap_or_else(|_| "*".into()))
}

fn limit(origin: &Origin, base: &Path, text: String) -> Option<Limit> {
    let list = IgnoreList::new(base, text)?;
    let mut limit = Limit::new(origin);
    limit.add("read", Pattern::Ignored(Arc::new(list)), Verdict::Deny, "");
    Some(limit)
}

fn dialect_of(path: &Path) -> Dialect {
    let is_owner =
        |dialect: &Dialect| dialect.harness().ignore_file.is_some_and(|name| path.ends_with(name));
    Dialect::all().find(is_owner).unwrap_or_default()
}

/// The folder that the patterns of a layer's file start from.
fn base_of(layer: &Layer, places: &Places) -> PathBuf {
    if layer.scope != Scope::Project {
        return places.root.clone();
    }
    match layer.folder.strip_prefix(places.project()) {
        // The main checkout's file is about the same folder of a linked worktree.
        Ok(inside) if !layer.folder.starts_with(&places.root) => places.root.join(inside),
        _ => layer.folder.clone(),
    }
}
