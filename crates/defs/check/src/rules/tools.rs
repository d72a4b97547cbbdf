//! Names in a list of tools that no harness has.

use gremio_catalog::fields::same_key;
use gremio_catalog::portability::Sort;
use gremio_catalog::{Dialect, builtin_tools, is_foreign_tool, tools};

use crate::definition::Definition;
use crate::finding::Flag;

/// The names that people reach for, to which a slip is corrected.
fn usual_names() -> impl Iterator<Item = &'static str> {
    let builtin = tools::ALL.iter().filter_map(|tool| Some(tool.claude.as_ref()?.name));
    // People still write `Task`, which Claude Code has renamed to `Agent`.
    let others = ["WebSearch", "Task", "AskUserQuestion", "NotebookEdit", "MultiEdit"];
    builtin.filter(|name| *name != "Agent").chain(others)
}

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

/// `None` for a name that is a tool, or may be one.
fn fix_for(file: &Definition, name: &str) -> Option<String> {
    let catalog = &file.project.catalog;
    let is_plain = name.starts_with(char::is_alphabetic) && name.chars().all(char::is_alphanumeric);
    // An app's tools have a `_`, `/`, `-` or `*` in every harness, and are known only once it runs.
    if !is_plain || !builtin_tools(name).is_empty() || is_foreign_tool(name) {
        return None;
    }
    let is_file = |path: &std::path::Path| {
        path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name))
    };
    let beside = file
        .target
        .path
        .ancestors()
        .skip(1)
        .take(5)
        .flat_map(|folder| [folder.join("tools"), folder.join("tool")]);
    let mut beside = beside.flat_map(std::fs::read_dir).flatten().flatten();
    if catalog.tools.iter().any(|tool| is_file(&tool.origin.path))
        || catalog.apps.iter().any(|app| same_key(&app.name, name))
        || beside.any(|entry| is_file(&entry.path()))
    {
        return None;
    }
    let distance =
        |it: &&str| strsim::damerau_levenshtein(&it.to_lowercase(), &name.to_lowercase());
    match usual_names().find(|word| distance(word) <= 1 + word.len() / 8) {
        Some(near) => Some(format!("did you mean `{near}`?")),
        // Any extension of VS Code may add tools.
        None if file.target.dialect == Dialect::Copilot => None,
        None => Some("remove it, or name a program as in `Bash(git:*)`".into()),
    }
}
