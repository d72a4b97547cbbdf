//! OpenCode 1 and 2.

mod policies;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::org_folders;
use super::standard::instructions_in;
use crate::Dialect::OpenCode;
use crate::agent::Draft;
use crate::fields::Fields;
use crate::frontmatter::Document;
use crate::globs::Globs;
use crate::loader::Loader;
use crate::permission::RuleSet;
use crate::portability::{Profile, Reading, Sort, Unknown};
use crate::source::{Holds, Layer};
use crate::text_file;
use crate::walk::Walk;
use crate::{Kind, Origin, Problem, Scope, Skill, config, resolve, skill};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::FlatSkills),
    ("skill", Holds::FlatSkills),
    ("agents", Holds::Agents),
    ("agent", Holds::Agents),
    ("modes", Holds::Modes),
    ("mode", Holds::Modes),
    ("commands", Holds::Commands),
    ("command", Holds::Commands),
    ("tools", Holds::Tools),
    ("tool", Holds::Tools),
    ("plugins", Holds::Plugins),
    ("plugin", Holds::Plugins),
    ("AGENTS.md", Holds::Instructions),
];

pub(super) const PROFILE: Profile = Profile {
    walks_up: true,
    instructions: "AGENTS.md CLAUDE.md",
    sorts: &[
        Reading {
            depth: 6,
            keys: "name description",
            required: "name",
            first_argument: Some(1),
            ..Reading::of(
                Sort::Skill,
                ".opencode/skills .opencode/skill .claude/skills .agents/skills",
                ".config/opencode/skills .config/opencode/skill .opencode/skills .opencode/skill \
                .claude/skills .agents/skills",
            )
        },
        Reading {
            depth: 6,
            keys: "name description mode model variant temperature top_p steps maxSteps \
                hidden disable color permission options tools prompt permissions system \
                disabled request",
            unknown: Unknown::SentToProvider,
            ..Reading::of(
                Sort::Agent,
                ".opencode/agents .opencode/agent .opencode/modes .opencode/mode",
                ".config/opencode/agents .config/opencode/agent .config/opencode/modes \
                .config/opencode/mode .opencode/agents .opencode/agent .opencode/modes \
                .opencode/mode",
            )
        },
        Reading {
            depth: 6,
            keys: "description agent model subtask subagent",
            first_argument: Some(1),
            runs_shell: true,
            ..Reading::of(
                Sort::Command,
                ".opencode/commands .opencode/command",
                ".config/opencode/commands .config/opencode/command .opencode/commands \
                .opencode/command",
            )
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    let named = |variable| places.variable(variable).map(|path| places.cwd.join(path));
    let mut folders = vec![layer.folder.join(".opencode")];
    let mut configs: Vec<PathBuf> = Vec::new();
    match layer.scope {
        Scope::Builtin | Scope::Org => folders = org_folders(places, "opencode", "opencode"),
        Scope::User => {
            folders.insert(0, places.config_home.join("opencode"));
            folders.extend(named("OPENCODE_CONFIG_DIR"));
        }
        Scope::Project => {
            configs.extend(config_files(&layer.folder));
            let has = |name| instructions_in(&layer.folder, name);
            if let Some(path) =
                has("CONTEXT.md").filter(|_| has("AGENTS.md").or(has("CLAUDE.md")).is_none())
            {
                loader.add(layer, OpenCode, Holds::Instructions, path);
            }
        }
    }
    for folder in folders.iter().filter(|folder| folder.exists()) {
        loader.add_all(layer, OpenCode, folder, FOLDERS);
        configs.extend(config_files(folder));
    }
    configs.extend(named("OPENCODE_CONFIG").filter(|_| layer.scope == Scope::User));
    for path in configs {
        if let Some((origin, fields)) = loader.guarded_config(layer, OpenCode, &path) {
            apply(loader, layer, &origin, &fields);
        }
    }
    if let Some(json) =
        places.variable("OPENCODE_CONFIG_CONTENT").filter(|_| layer.scope == Scope::User)
    {
        let origin = layer.origin(OpenCode, Path::new("$OPENCODE_CONFIG_CONTENT"));
        match config::parse(&origin.path, json) {
            Ok(fields) => apply(loader, layer, &origin, &fields),
            Err(problem) => loader.fail_closed(&origin, Some(json), problem),
        }
    }
}

/// `OPENCODE_PERMISSION` is the user's word, and overrides every file but the org's.
pub(super) fn find_across_layers(loader: &mut Loader, layer: &Layer) {
    let places = loader.places;
    let json = places.variable("OPENCODE_PERMISSION");
    let Some(json) = json.filter(|_| layer.scope == Scope::User) else { return };
    let origin = layer.origin(OpenCode, Path::new("$OPENCODE_PERMISSION"));
    match config::parse(&origin.path, &format!("{{\"permission\": {json}\n}}")) {
        Ok(fields) => {
            let rules = RuleSet::from_map(&origin, &fields, places, &mut loader.problems);
            loader.add_rules(rules);
        }
        Err(problem) => loader.fail_closed(&origin, Some(json), problem),
    }
}

fn config_files(folder: &Path) -> [PathBuf; 2] {
    ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name))
}

fn apply(loader: &mut Loader, layer: &Layer, origin: &Origin, fields: &Fields) {
    let places = loader.places;
    let rules = RuleSet::from_map(origin, fields, places, &mut loader.problems);
    loader.add_rules(rules);
    policies::read(loader, origin, fields);
    if let Some(name) = fields.text("default_agent")
        && loader.may_set(origin, "default_agent", &name.as_str().into())
    {
        loader.default_agent = Some(name);
    }

    let servers = fields.table("mcp");
    let second_version = Some(servers.table("servers"))
        .filter(|it| it.0.values().any(Value::is_object) && it.get("type").is_none());
    loader.add_apps(origin, &second_version.unwrap_or(servers));
    for name in fields.list("plugin") {
        let message = format!(
            "the plugin `{name}` is not installed by gremio; for its tools, re-export it from a file in `plugins/`"
        );
        loader.problems.push(Problem::warning(&origin.path, "remote-source", message));
    }

    let skills = fields.table("skills");
    let listed = if fields.get("skills").is_some_and(Value::is_array) {
        fields.list("skills")
    } else {
        Vec::new()
    };
    let base = if layer.scope == Scope::Project { &layer.folder } else { &places.cwd };
    for entry in [listed, skills.list("paths"), skills.list("urls")].concat() {
        if is_local(loader, origin, &entry) {
            loader.add(layer, OpenCode, Holds::Skills, places.absolute(&entry, base));
        }
    }
    for entry in fields.list("instructions") {
        if is_local(loader, origin, &entry) {
            let bases = [base, origin.path.parent().unwrap_or(base)];
            let mut found = bases.map(|base| matching(&places.absolute(&entry, base))).into_iter();
            for path in found.find(|paths| !paths.is_empty()).unwrap_or_default() {
                loader.add(layer, OpenCode, Holds::Instructions, path);
            }
        }
    }
    for key in ["agent", "agents", "mode"] {
        for (name, entry) in &fields.table(key).0 {
            let mut entry = with_files(loader, origin, entry);
            if key == "mode" {
                entry.0.insert("mode".into(), "primary".into());
            }
            loader.agents.insert(0, Draft::from_config(name, origin.clone(), entry));
        }
    }
    for (name, entry) in ["command", "commands"].iter().flat_map(|key| fields.table(key).0) {
        let entry = with_files(loader, origin, &entry);
        let template = entry.text("template");
        let document = Document { fields: Some(entry), body: "", repaired: None };
        match skill::read_skill_metadata(
            Kind::Command,
            name,
            origin,
            &document,
            &mut loader.problems,
        ) {
            Ok(stated) => {
                let mut command =
                    Skill::new(Kind::Command, stated, origin.clone(), &loader.places.root);
                command.inline_body = template;
                loader.commands.insert(0, command);
            }
            Err(problem) => loader.problems.push(problem),
        }
    }
}

fn is_local(loader: &mut Loader, origin: &Origin, entry: &str) -> bool {
    let remote = entry.starts_with("https://") || entry.starts_with("http://");
    if remote {
        let message = format!(
            "`{entry}` is not fetched, as gremio starts offline; save a copy and name that"
        );
        loader.problems.push(Problem::warning(&origin.path, "remote-source", message));
    }
    !remote
}

/// The files that a path with wildcards names.
fn matching(pattern: &Path) -> Vec<PathBuf> {
    let folder = crate::globs::literal_prefix(pattern);
    let Some(rest) = pattern.strip_prefix(folder).ok().filter(|_| folder != pattern) else {
        return pattern.is_file().then(|| pattern.to_path_buf()).into_iter().collect();
    };
    let mut globs = Globs::default();
    globs.add(folder, &format!("./{}", rest.display()));
    let found = Walk { marker: None, nested: false, takes: &|_, _| true }
        .run(folder, &mut Vec::new())
        .found;
    found.into_iter().map(|file| file.path).filter(|path| globs.matches(path)).collect()
}

/// Replaces `{file:PATH}` in an entry's texts, and `{env:NAME}` in its model.
fn with_files(loader: &mut Loader, origin: &Origin, entry: &Value) -> Fields {
    let mut entry = Fields::of(entry);
    for (key, value) in &mut entry.0 {
        let Value::String(written) = value else { continue };
        if let Some(name) = written
            .strip_prefix("{env:")
            .and_then(|rest| rest.strip_suffix('}'))
            .filter(|_| key == "model")
        {
            *written = loader.places.variable(name).unwrap_or_default().to_string();
        }
        let mut pieces = written.split("{file:");
        let mut filled = pieces.next().unwrap_or_default().to_string();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
            let path = loader.places.absolute(name, origin.path.parent().unwrap_or(Path::new("/")));
            if loader.admits(origin, &resolve(&path)) {
                match text_file::read(&path) {
                    Ok(text) => filled += text.trim(),
                    Err(problem) => loader.problems.push(problem),
                }
            }
            filled += rest;
        }
        *written = filled;
    }
    entry
}
