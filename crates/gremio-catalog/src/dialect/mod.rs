//! Where each harness keeps its files, and what its settings say about them.

mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod plugin;
mod standard;

use crate::Dialect;
use crate::loader::Loader;
use crate::source::{Holds, Layer};

/// In one folder, the first of these wins a name clash.
const IN_ORDER: [fn(&mut Loader, &Layer); 8] = [
    standard::find,
    opencode::find,
    claude::find,
    codex::find,
    cursor::find,
    gemini::find,
    copilot::find,
    antigravity::find,
];

/// `layers` go from the widest scope to the most specific, so that later settings override.
pub(crate) fn find_all(loader: &mut Loader, layers: &[Layer]) {
    for layer in layers {
        for find in IN_ORDER {
            find(loader, layer);
        }
    }
    for layer in layers {
        claude::find_across_layers(loader, layer);
    }
}

/// Whether a file with this lower-case name is a definition in such a folder.
pub(crate) fn takes(dialect: Dialect, holds: Holds, name: &str) -> bool {
    match (dialect, holds) {
        (Dialect::Gemini, Holds::Commands) => name.ends_with(".toml") || name.ends_with(".md"),
        (Dialect::Codex, Holds::Agents) => name.ends_with(".toml") || name.ends_with(".md"),
        (Dialect::Gemini, Holds::Agents) => name.ends_with(".md") && !name.starts_with('_'),
        (_, Holds::Commands | Holds::Rules) if name == "readme.md" => false,
        (Dialect::Cursor, Holds::Rules) => name.ends_with(".mdc") || name.ends_with(".md"),
        _ => name.ends_with(".md"),
    }
}

/// The entries through which a folder holds definitions.
pub(crate) fn entries() -> impl Iterator<Item = &'static str> {
    let folders = ".agents .agent .opencode .claude .codex .cursor .gemini .github .cursorrules";
    let files = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md";
    folders.split(' ').chain(files.split(' '))
}
