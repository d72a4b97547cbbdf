//! Cursor.

use std::path::Path;

use super::{org_folders, plugin};
use crate::Dialect::Cursor;
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, Verdict, split_entry};
use crate::portability::{Profile, Reading, Sort};
use crate::source::{Holds, Layer};
use crate::{Places, Scope};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("skills-cursor", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("rules", Holds::Rules),
];

pub(super) const PROFILE: Profile = Profile {
    walks_up: true,
    instructions: "AGENTS.md CLAUDE.md .cursorrules",
    sorts: &[
        Reading {
            depth: 6,
            keys: "name description disable-model-invocation user-invocable paths globs",
            ..Reading::of(
                Sort::Skill,
                ".cursor/skills .agents/skills .claude/skills .codex/skills",
                ".cursor/skills .agents/skills .claude/skills .codex/skills",
            )
        },
        Reading {
            keys: "name description model readonly is_background",
            ..Reading::of(
                Sort::Agent,
                ".cursor/agents .claude/agents .codex/agents",
                ".cursor/agents .claude/agents .codex/agents",
            )
        },
        Reading {
            keys: "description",
            ..Reading::of(Sort::Command, ".cursor/commands", ".cursor/commands")
        },
        Reading {
            depth: 6,
            endings: ".mdc",
            keys: "description globs alwaysApply",
            ..Reading::of(Sort::Rule, ".cursor/rules", "")
        },
    ],
};

pub(super) fn find(loader: &mut Loader, layer: &Layer) {
    let folder = layer.folder.join(".cursor");
    match layer.scope {
        Scope::Builtin | Scope::Org => {
            for folder in org_folders(loader.places, "cursor", "Cursor") {
                loader.report_foreign_hook_file(layer, Cursor, &folder.join("hooks.json"));
            }
            return;
        }
        Scope::User => {
            for (name, root) in plugin::folders(&folder.join("plugins/local")) {
                plugin::add(loader, layer, Cursor, &name, &root, None);
            }
        }
        Scope::Project => {
            loader.add(layer, Cursor, Holds::Instructions, layer.folder.join(".cursorrules"));
        }
    }
    loader.add_all(layer, Cursor, &folder, FOLDERS);
    loader.add_app_file(layer, Cursor, &folder.join("mcp.json"), None);
    loader.report_foreign_hook_file(layer, Cursor, &folder.join("hooks.json"));
    add_sandbox(loader, layer, &folder.join("sandbox.json"));
    if layer.scope == Scope::User {
        let folder = loader.places.folder("CURSOR_CONFIG_DIR", ".cursor");
        add_denials(loader, layer, &folder.join("cli-config.json"));
    } else {
        add_denials(loader, layer, &folder.join("cli.json"));
    }
}

fn add_sandbox(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, sandbox)) = loader.guarded_config(layer, Cursor, path) else { return };
    let mut limit = Limit::new(&origin);
    if sandbox.text("type").as_deref() == Some("workspace_readonly") {
        limit.add("edit", Pattern::Any, Verdict::Ask, "type: workspace_readonly");
    }
    loader.deny_sites(
        &mut limit,
        &origin,
        "networkPolicy.deny",
        &sandbox.texts("networkPolicy.deny"),
    );
    loader.add_limit(limit);
    if sandbox.text("readBoundary").as_deref() == Some("workspace") {
        loader.report_unenforced_keys(&origin, &sandbox, ["readBoundary"]);
    }
}

/// The `deny` list of Cursor's command line.
fn add_denials(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, settings)) = loader.guarded_config(layer, Cursor, path) else { return };
    let mut limit = Limit::new(&origin);
    for entry in settings.texts("permissions.deny") {
        let written = format!("deny {entry}");
        match denial(&entry, loader.places) {
            Some((key, pattern)) => limit.add(&key, pattern, Verdict::Deny, &written),
            None => loader.report_unenforced_rule(&origin, &entry),
        }
    }
    loader.add_limit(limit);
}

fn denial(entry: &str, places: &Places) -> Option<(String, Pattern)> {
    let (tool, target) = split_entry(entry);
    Some(match tool {
        // A colon parts the program from its arguments.
        "Shell" => {
            let words = match target.split_once(':') {
                Some((program, rest)) if !program.contains(' ') => format!("{program} {rest}"),
                _ => target.into(),
            };
            ("bash".into(), Pattern::command_starting(&words))
        }
        "Read" => ("read".into(), Pattern::files(target, places)),
        "Write" => ("edit".into(), Pattern::files(target, places)),
        "WebFetch" => ("webfetch".into(), Pattern::site(target)),
        "Mcp" => {
            let (app, tool) = target.split_once(':').unwrap_or((target, "*"));
            (format!("mcp__{app}__{tool}"), Pattern::Any)
        }
        _ => return None,
    })
}
