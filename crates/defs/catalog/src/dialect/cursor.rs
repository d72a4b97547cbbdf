//! Cursor.

use std::path::Path;

use serde_json::json;

use super::plugin::{self, Plugin};
use crate::Dialect::Cursor;
use crate::harness::finder::{Finder, org_folders};
use crate::harness::{Conventions, FileFormat, Harness, SettingsEntry, UnexportableApp, Writer};
use crate::loader::Loader;
use crate::permission::{Limit, Pattern, Verdict, split_entry};
use crate::portability::{Remark, Sort, StatedKey};
use crate::source::{Holds, Layer};
use crate::writing::app::{self, Shape};
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, Item, VariableStyle};
use crate::{Agent, App, Mode, Places, Scope};

const APPS_FILE: &str = ".cursor/mcp.json";
const SKILL_FOLDERS: &[&str] =
    &[".cursor/skills", ".agents/skills", ".claude/skills", ".codex/skills"];
const AGENT_FOLDERS: &[&str] = &[".cursor/agents", ".claude/agents", ".codex/agents"];

pub(super) static HARNESS: Harness = Harness {
    walks_up: true,
    instruction_files: &["AGENTS.md", "CLAUDE.md", ".cursorrules"],
    formats: &[
        FileFormat {
            project_folders: SKILL_FOLDERS,
            user_folders: SKILL_FOLDERS,
            depth: 6,
            keys: &[
                "name",
                "description",
                "disable-model-invocation",
                "user-invocable",
                "paths",
                "globs",
            ],
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: AGENT_FOLDERS,
            user_folders: AGENT_FOLDERS,
            keys: &["name", "description", "model", "readonly", "is_background"],
            ..FileFormat::new(Sort::Agent)
        },
        FileFormat {
            project_folders: &[".cursor/commands"],
            user_folders: &[".cursor/commands"],
            keys: &["description"],
            ..FileFormat::new(Sort::Command)
        },
        FileFormat {
            project_folders: &[".cursor/rules"],
            depth: 6,
            endings: &[".mdc"],
            keys: &["description", "globs", "alwaysApply"],
            // It writes `globs: *.ts`, with no quotes.
            has_loose_yaml: true,
            ..FileFormat::new(Sort::Rule)
        },
    ],
    plugin_manifest: Some(".cursor-plugin/plugin.json"),
    finder: |_| Box::new(CursorFinder),
    guarded: &[
        ".cursor/cli.json",
        ".cursor/hooks.json",
        ".cursor/hooks",
        APPS_FILE,
        ".cursor/permissions.json",
        ".cursor/sandbox.json",
    ],
    credentials: &["%config/cursor/auth.json", "%config/Cursor/User/globalStorage"],
    ignore_file: Some(".cursorignore"),
    conventions: Conventions {
        agent_mode: Mode::Subagent,
        rules_wait_for_request: true,
        ..Conventions::USUAL
    },
    judge_value,
    read_only_advice: |_| "add `readonly: true`",
    writer: &CursorWriter,
    exported_settings: &[SettingsEntry { files: &[APPS_FILE], key: &["mcpServers", "*"] }],
    ..Harness::new("Cursor", ".cursor")
};

fn judge_value(key: &StatedKey) -> Option<Remark> {
    match (key.file.sort, key.name) {
        (Sort::Skill, "name") => key.require_folder_name(),
        _ => None,
    }
}

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("skills-cursor", Holds::Skills),
    ("agents", Holds::Agents),
    ("commands", Holds::Commands),
    ("rules", Holds::Rules),
];

struct CursorFinder;

impl Finder for CursorFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let folder = layer.folder.join(HARNESS.folder);
        let command_line_settings = match layer.scope {
            Scope::Builtin | Scope::Org => {
                for folder in org_folders(loader.places, "cursor", "Cursor") {
                    loader.report_foreign_hook_file(layer, Cursor, &folder.join("hooks.json"));
                }
                return;
            }
            Scope::User => {
                for (name, root) in plugin::folders(&folder.join("plugins/local")) {
                    Plugin::new(Cursor, &name, &root).add(loader, layer);
                }
                loader.places.folder("CURSOR_CONFIG_DIR", HARNESS.folder).join("cli-config.json")
            }
            Scope::Project => {
                loader.add(layer, Cursor, Holds::Instructions, layer.folder.join(".cursorrules"));
                folder.join("cli.json")
            }
        };
        loader.add_all(layer, Cursor, &folder, FOLDERS);
        loader.add_app_file(layer, Cursor, &folder.join("mcp.json"), None);
        loader.report_foreign_hook_file(layer, Cursor, &folder.join("hooks.json"));
        add_sandbox(loader, layer, &folder.join("sandbox.json"));
        add_denials(loader, layer, &command_line_settings);
    }
}

fn add_sandbox(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, sandbox)) = loader.guarded_config(layer, Cursor, path) else { return };
    let mut limit = Limit::new(&origin);
    if sandbox.text("type").as_deref() == Some("workspace_readonly") {
        limit.add("edit", Pattern::Any, Verdict::Ask, "type: workspace_readonly");
    }
    let key = "networkPolicy.deny";
    limit.deny_sites(key, &sandbox.texts(key));
    loader.add_limit(limit);
    if sandbox.text("readBoundary").as_deref() == Some("workspace") {
        loader.report_unenforced_keys(&origin, &sandbox, ["readBoundary"]);
    }
}

/// Applies the `deny` list of Cursor's command line.
fn add_denials(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, settings)) = loader.guarded_config(layer, Cursor, path) else { return };
    let mut limit = Limit::new(&origin);
    for entry in settings.texts("permissions.deny") {
        let written = format!("deny {entry}");
        match parse_denial(&entry, loader.places) {
            Some((key, pattern)) => limit.add(&key, pattern, Verdict::Deny, &written),
            None => loader.report_unenforced_rule(&origin, &entry),
        }
    }
    loader.add_limit(limit);
}

/// The permission key and the pattern of `Tool(target)`, or `None` for an unknown tool.
fn parse_denial(entry: &str, places: &Places) -> Option<(String, Pattern)> {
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

struct CursorWriter;

impl Writer for CursorWriter {
    fn agent(&self, _: &Context, _: &Agent, access: &Access, item: &mut Item) -> Keys {
        let is_read_only = access.is_read_only();
        access.report_fine_rules(item);
        access.report_closed(if is_read_only { &["edit", "write"] } else { &[] }, item);
        markup::keys(json!({"readonly": is_read_only.then_some(true)}))
    }

    fn app(&self, _: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let transport = app::respell(app, &VariableStyle::EDITOR, item)?;
        let entry = app::entry(&transport, Shape { url_key: "url", has_cwd: false }, item);
        app::report_lost_filters(app, item);
        app::report_lost_timeouts(app, item);
        item.set_entry(APPS_FILE, &["mcpServers", &app.name], entry.into());
        Ok(())
    }

    /// Gremio takes a `.md` among its rules, and Cursor does not.
    fn reads_own_instructions(&self, path: &Path) -> bool {
        path.extension().is_none_or(|extension| extension != "md")
    }

    /// Cursor writes globs without quotes, though that is not YAML.
    fn rule_header(&self, globs: &[String]) -> String {
        let globs = globs.join(",").replace(char::is_control, "?");
        if globs.is_empty() {
            "alwaysApply: true\n".into()
        } else {
            format!("globs: {globs}\nalwaysApply: false\n")
        }
    }
}
