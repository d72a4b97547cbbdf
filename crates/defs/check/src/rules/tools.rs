//! Names in a list of tools that no harness has.

use std::path::Path;

use gremio_catalog::fields::same_key;
use gremio_catalog::portability::Sort;
use gremio_catalog::{builtin_tools, is_foreign_tool, tools};

use crate::definition::Definition;
use crate::finding::Flag;

pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) {
    let keys = if file.target.sort == Sort::Agent {
        ["tools", "disallowedTools"]
    } else {
        ["allowed-tools", "disallowed-tools"]
    };
    for key in keys {
        let names = match file.fields.get(key).and_then(|value| value.as_object()) {
            Some(map) => map.keys().cloned().collect(),
            None => file.fields.words(key),
        };
        for written in &names {
            let name = written.split('(').next().unwrap_or_default();
            if let Some(fix) = fix_for(file, name) {
                let message =
                    format!("no harness has a tool `{name}`, and this project defines none; {fix}");
                flags.push(Flag::new("unknown-tool", file.part_of(key, name), message));
            }
        }
    }
}

/// What to do about a name, or `None` if it is a tool's or may be one.
fn fix_for(file: &Definition, name: &str) -> Option<String> {
    // An app's tools have a `_`, `/`, `-` or `*` in every harness, and are known only once it runs.
    let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(char::is_alphanumeric);
    if !is_plain
        || !builtin_tools(name).is_empty()
        || is_foreign_tool(name)
        || is_custom(file, name)
    {
        return None;
    }
    let is_near = |usual: &&str| {
        let slips = strsim::damerau_levenshtein(&usual.to_lowercase(), &name.to_lowercase());
        slips <= 1 + usual.len() / 8
    };
    if let Some(near) = usual_names().find(is_near) {
        return Some(format!("did you mean `{near}`?"));
    }
    if file.target.dialect.harness().conventions.extensions_add_tools {
        return None;
    }
    Some("remove it, or name a program as in `Bash(git:*)`".into())
}

/// Whether the project has an app or a custom tool of this name, or a folder near the file has.
fn is_custom(file: &Definition, name: &str) -> bool {
    let catalog = &file.project.catalog;
    let is_named =
        |path: &Path| path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name));
    let above = file.target.path.ancestors().skip(1).take(5);
    let folders = above.flat_map(|folder| [folder.join("tools"), folder.join("tool")]);
    let mut nearby = folders.flat_map(std::fs::read_dir).flatten().flatten();
    catalog.tools.iter().any(|tool| is_named(&tool.origin.path))
        || catalog.apps.iter().any(|app| same_key(&app.name, name))
        || nearby.any(|entry| is_named(&entry.path()))
}

/// The names that people reach for, to which a slip is corrected.
fn usual_names() -> impl Iterator<Item = &'static str> {
    let builtin = tools::ALL.iter().filter_map(|tool| Some(tool.claude.as_ref()?.name));
    // People still write `Task`, which is the older name of `Agent`.
    let others = ["Task", "AskUserQuestion", "NotebookEdit", "MultiEdit"];
    builtin.filter(|name| *name != "Agent").chain(others)
}
