//! The files in which a project lists what no model may see, as `.gitignore` lists what git may not.

use std::path::Path;
use std::sync::Arc;

use crate::loader::Loader;
use crate::permission::{IgnoreList, Limit, Pattern, Verdict};
use crate::source::Layer;
use crate::{Dialect, Scope};

/// Those that only keep files out of an index, such as `.cursorindexingignore`, restrict nothing.
pub(crate) const NAMES: [&str; 18] = [
    ".cursorignore",
    ".geminiignore",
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

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    if layer.scope == Scope::Project {
        for name in NAMES {
            add(loader, layer, &layer.folder.join(name));
        }
    }
}

/// Denies reading what the file lists.
pub(super) fn add(loader: &mut Loader, layer: &Layer, path: &Path) {
    let owners = [(".cursorignore", Dialect::Cursor), (".geminiignore", Dialect::Gemini)];
    let owner = owners.into_iter().find(|(name, _)| path.ends_with(name));
    let dialect = owner.map_or(Dialect::Standard, |(_, dialect)| dialect);
    let Some((origin, text)) = loader.guarded_text(layer, dialect, path) else { return };
    let places = loader.places;
    // The main checkout's file is about the same folder of a linked worktree.
    let folder = match layer.folder.strip_prefix(places.project()) {
        _ if layer.scope != Scope::Project => places.root.clone(),
        Ok(inside) if !layer.folder.starts_with(&places.root) => places.root.join(inside),
        _ => layer.folder.clone(),
    };
    if let Some(list) = IgnoreList::new(&folder, text) {
        let mut limit = Limit::new(&origin);
        limit.add("read", Pattern::Ignored(Arc::new(list)), Verdict::Deny, "");
        loader.add_limit(limit);
    }
}
