//! The vocabulary in which a harness's [`Writer`](crate::harness::Writer) describes its output.
//!
//! Nothing here writes to the disk: `gremio-export` turns the [`Item`]s into files.

mod access;
pub(crate) mod app;
mod item;
pub mod markup;
mod variables;

use std::path::{Path, PathBuf};

pub use access::Access;
pub(crate) use access::{COMMON_TOOLS, EMPTY_LIST, SANDBOX_KEYS};
use gremio_sys::text;
pub use item::{Content, Item, ItemKind, Output, State};
pub(crate) use variables::VariableStyle;

use crate::harness::Harness;
use crate::{Catalog, Dialect, Instruction, Origin, exported, search};

/// One project on its way to one harness.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// What people wrote in the project.
    pub catalog: &'a Catalog,
    pub to: Dialect,
}

impl<'a> Context<'a> {
    pub fn harness(&self) -> &'static Harness {
        self.to.harness()
    }

    pub fn root(&self) -> &'a Path {
        &self.catalog.places.root
    }

    /// `path` from the project's root, or as it is if it lies outside.
    pub fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root()).unwrap_or(path)
    }

    /// Starts the item for one definition.
    pub fn item(&self, kind: ItemKind, name: &str, origin: &Origin) -> Item {
        Item::new(kind, name, self.relative(&origin.path))
    }

    /// Starts the item for an instruction file. `.cursor/rules/front/tests.mdc` is `front-tests`.
    pub fn instruction_item(&self, file: &Instruction) -> Item {
        let path = self.relative(&file.origin.path).with_extension("");
        let holder = path.iter().nth(1).unwrap_or_default();
        let skipped = if holder == "rules" || holder == "instructions" { 2 } else { 0 };
        let inside: PathBuf = path.iter().skip(skipped).collect();
        let name = portable_name(inside.to_string_lossy().trim_end_matches(".instructions"));
        self.item(ItemKind::Rule, &name, &file.origin)
    }

    /// Several instruction files as one item and one text, or `None` if there are none.
    pub(crate) fn join_instructions(&self, files: &[&Instruction]) -> Option<(Item, String)> {
        let (first, others) = files.split_first()?;
        let mut item = self.instruction_item(first);
        let mut text = first.text.clone();
        for file in others {
            let other = self.instruction_item(file);
            item.name.extend([", ", &other.name]);
            item.joined.push(other.source);
            text.extend(["\n\n", &file.text]);
        }
        Some((item, text))
    }

    /// Whether a person wrote a file of this name in the project's root.
    pub(crate) fn is_hand_written(&self, name: &str) -> bool {
        let path = self.root().join(name);
        path.symlink_metadata().is_ok() && !exported::is_marked(&path)
    }

    /// The harness's names for instruction files, less those that a person keeps to themselves.
    pub(crate) fn shared_instruction_files(&self) -> Vec<&'static str> {
        let names = self.harness().instruction_files.iter().copied();
        names.filter(|name| !name.ends_with(".local.md")).collect()
    }

    /// The app and the tool, or `*`, that a name stands for in any harness's spelling.
    pub(crate) fn split_app_tool<'n>(&self, name: &'n str) -> Option<(&'n str, &'n str)> {
        if let Some(rest) = name.strip_prefix("mcp__") {
            return Some(rest.split_once("__").unwrap_or((rest, "*")));
        }
        let bare = name.strip_prefix("mcp_").unwrap_or(name);
        let of_known_app = self.catalog.apps.iter().find_map(|app| {
            let tool = bare.strip_prefix(&app.name)?.strip_prefix(['_', '/'])?;
            Some((&bare[..app.name.len()], tool))
        });
        of_known_app.or(name.split_once('/').filter(|(group, _)| *group != "vscode"))
    }
}

/// A name that every harness takes, and that cannot lead out of a folder.
pub fn portable_name(name: &str) -> String {
    let slug = text::slug(&search::fold(name), "", 64);
    if slug.is_empty() { "unnamed".into() } else { slug.trim_end_matches('-').into() }
}
