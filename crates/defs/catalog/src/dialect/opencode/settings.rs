//! What an `opencode.json` defines: rules, apps, checkers, more places to read, agents and
//! commands.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::policies;
use crate::Dialect::OpenCode;
use crate::agent::Draft;
use crate::fields::Fields;
use crate::frontmatter::Document;
use crate::globs::{self, Globs};
use crate::loader::Loader;
use crate::permission::RuleSet;
use crate::source::{Holds, Layer};
use crate::walk::Walk;
use crate::{Kind, Origin, Problem, Scope, Skill, resolve, skill, text_file};

pub(super) fn apply(loader: &mut Loader, layer: &Layer, origin: &Origin, settings: &Fields) {
    let places = loader.places;
    let rules = RuleSet::from_map(origin, settings, places, &mut loader.problems);
    loader.add_rules(rules);
    policies::read(loader, origin, settings);
    if let Some(name) = settings.text("default_agent")
        && loader.may_set(origin, "default_agent", &name.as_str().into())
    {
        loader.default_agent = Some(name);
    }
    loader.add_apps(origin, &servers(settings));
    loader.add_checker_settings(origin, settings);
    for name in settings.list("plugin") {
        let message = format!(
            "the plugin `{name}` is not installed by gremio; for its tools, re-export it from a \
             file in `plugins/`"
        );
        loader.problems.push(Problem::warning(&origin.path, "remote-source", message));
    }
    let base = if layer.scope == Scope::Project { &layer.folder } else { &places.cwd };
    for entry in skill_folders(settings) {
        if !report_if_remote(loader, origin, &entry) {
            loader.add(layer, OpenCode, Holds::Skills, places.absolute(&entry, base));
        }
    }
    for entry in settings.list("instructions") {
        if report_if_remote(loader, origin, &entry) {
            continue;
        }
        let mut paths = files_matching(&places.absolute(&entry, base));
        if paths.is_empty() {
            paths = files_matching(&places.absolute(&entry, origin.path.parent().unwrap_or(base)));
        }
        for path in paths {
            loader.add(layer, OpenCode, Holds::Instructions, path);
        }
    }
    add_agents(loader, origin, settings);
    add_commands(loader, origin, settings);
}

/// Version 1 has the servers under `mcp`, and version 2 under `mcp.servers`.
fn servers(settings: &Fields) -> Fields {
    let outer = settings.table("mcp");
    let inner = outer.table("servers");
    // In version 1, a server may itself be called `servers`.
    let is_second_version = inner.0.values().any(Value::is_object) && inner.get("type").is_none();
    if is_second_version { inner } else { outer }
}

/// `skills` is a list, or a table of `paths` and `urls`.
fn skill_folders(settings: &Fields) -> Vec<String> {
    if settings.get("skills").is_some_and(Value::is_array) {
        return settings.list("skills");
    }
    let skills = settings.table("skills");
    [skills.list("paths"), skills.list("urls")].concat()
}

fn add_agents(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    for key in ["agent", "agents", "mode"] {
        for (name, entry) in &settings.table(key).0 {
            let mut entry = fill_in(loader, origin, entry);
            if key == "mode" {
                entry.0.insert("mode".into(), "primary".into());
            }
            loader.agents.insert(0, Draft::from_config(name, origin.clone(), entry));
        }
    }
}

fn add_commands(loader: &mut Loader, origin: &Origin, settings: &Fields) {
    for (name, entry) in ["command", "commands"].iter().flat_map(|key| settings.table(key).0) {
        let entry = fill_in(loader, origin, &entry);
        let template = entry.text("template");
        let document = Document { fields: Some(entry), body: "", repaired: None };
        match skill::read_skill_metadata(
            Kind::Command,
            name,
            origin,
            &document,
            &mut loader.problems,
        ) {
            Ok(metadata) => {
                let root = &loader.places.root;
                let mut command = Skill::new(Kind::Command, metadata, origin.clone(), root);
                command.inline_body = template;
                loader.commands.insert(0, command);
            }
            Err(problem) => loader.problems.push(problem),
        }
    }
}

/// Reports an entry that is an address, and returns whether it was one.
fn report_if_remote(loader: &mut Loader, origin: &Origin, entry: &str) -> bool {
    let is_remote = entry.starts_with("https://") || entry.starts_with("http://");
    if is_remote {
        let message = format!(
            "`{entry}` is not fetched, as gremio starts offline; save a copy and name that"
        );
        loader.problems.push(Problem::warning(&origin.path, "remote-source", message));
    }
    is_remote
}

/// The files that a path names, which may have wildcards.
fn files_matching(pattern: &Path) -> Vec<PathBuf> {
    let folder = globs::literal_prefix(pattern);
    let wildcards = match pattern.strip_prefix(folder) {
        Ok(rest) if folder != pattern => rest,
        _ if pattern.is_file() => return vec![pattern.into()],
        _ => return Vec::new(),
    };
    let mut globs = Globs::default();
    globs.add(folder, &format!("./{}", wildcards.display()));
    let walk = Walk { marker: None, nested: false, takes: &|_, _| true };
    let found = walk.run(folder, &mut Vec::new()).found;
    found.into_iter().map(|file| file.path).filter(|path| globs.matches(path)).collect()
}

/// Replaces `{file:PATH}` in an entry's texts, and `{env:NAME}` in its model.
fn fill_in(loader: &mut Loader, origin: &Origin, entry: &Value) -> Fields {
    let mut entry = Fields::of(entry);
    for (key, value) in &mut entry.0 {
        let Value::String(written) = value else { continue };
        if key == "model"
            && let Some(name) =
                written.strip_prefix("{env:").and_then(|rest| rest.strip_suffix('}'))
        {
            *written = loader.places.variable(name).unwrap_or_default().to_string();
        }
        *written = include_files(loader, origin, written);
    }
    entry
}

fn include_files(loader: &mut Loader, origin: &Origin, written: &str) -> String {
    let folder = origin.path.parent().unwrap_or(Path::new("/"));
    let mut pieces = written.split("{file:");
    let mut filled = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        let path = loader.places.absolute(name, folder);
        if loader.admits(origin, &resolve(&path)) {
            match text_file::read(&path) {
                Ok(text) => filled += text.trim(),
                Err(problem) => loader.problems.push(problem),
            }
        }
        filled += rest;
    }
    filled
}
