//! Antigravity. Its skills and agents in `.agents` are found with the standard ones.

use std::path::Path;

use gremio_sys::yaml;
use serde_json::json;

use crate::Dialect::Antigravity;
use crate::harness::finder::Finder;
use crate::harness::{FileFormat, Harness, SettingsEntry, UnexportableApp, Writer};
use crate::loader::Loader;
use crate::permission::{ArgumentsRegex, Limit, Pattern, UNSANDBOXED, Verdict, split_entry};
use crate::portability::Sort;
use crate::source::{Holds, Layer};
use crate::writing::app::{self, Shape};
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, Item, VariableStyle};
use crate::{Agent, App, Mode, Places, Scope};

const APPS_FILE: &str = ".agents/mcp_config.json";
const PROJECT_SETTINGS: &str = ".antigravity/settings.json";

pub(super) static HARNESS: Harness = Harness {
    instruction_files: &["AGENTS.md", "GEMINI.md"],
    formats: &[
        FileFormat {
            project_folders: &[".agents/skills", ".agent/skills"],
            user_folders: &[
                ".gemini/config/skills",
                ".gemini/antigravity-cli/skills",
                ".gemini/antigravity/skills",
            ],
            // Its documentation omits the last key, which its command line honours.
            keys: &["name", "description", "disable-model-invocation"],
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: &[".agents/agents"],
            user_folders: &[".gemini/config/agents"],
            depth: 1,
            keys: &[
                "name",
                "description",
                "tools",
                "mainAgent",
                "subagent",
                "model",
                "commandExecutionPolicy",
                "mcpServers",
                "skills",
                "plugins",
            ],
            ..FileFormat::new(Sort::Agent)
        },
        // It has retired workflows for skills, so only gremio reads their folders.
        FileFormat { keys: &["description"], ..FileFormat::new(Sort::Command) },
        FileFormat {
            project_folders: &[".agents/rules", ".agent/rules"],
            keys: &["trigger", "globs", "description"],
            ..FileFormat::new(Sort::Rule)
        },
    ],
    finder: |_| Box::new(AntigravityFinder),
    guarded: &[APPS_FILE, ".agents/hooks.json", ".agent/mcp_config.json", PROJECT_SETTINGS],
    tools: &[
        ("read", "view_file"),
        ("grep", "grep_search"),
        ("glob", "find_by_name"),
        ("edit", "replace_file_content"),
        ("write", "write_to_file"),
        ("bash", "run_command"),
        ("webfetch", "read_url_content"),
        ("websearch", "search_web"),
        ("task", "invoke_subagent"),
    ],
    writer: &AntigravityWriter,
    exported_settings: &[SettingsEntry { files: &[APPS_FILE], key: &["mcpServers", "*"] }],
    ..Harness::new("Antigravity", ".agent")
};

const FOLDERS: &[(&str, Holds)] = &[
    ("skills", Holds::Skills),
    ("agents", Holds::Agents),
    ("workflows", Holds::Commands),
    ("global_workflows", Holds::Commands),
    ("rules", Holds::Rules),
];

struct AntigravityFinder;

impl Finder for AntigravityFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let (folders, settings): (&[&str], &str) = match layer.scope {
            Scope::Builtin | Scope::Org => return,
            Scope::User => (
                &[".gemini/config", ".gemini/antigravity-cli", ".gemini/antigravity"],
                ".gemini/antigravity-cli/settings.json",
            ),
            Scope::Project => (&[".agents", ".agent"], PROJECT_SETTINGS),
        };
        for folder in folders.iter().map(|folder| layer.folder.join(folder)) {
            loader.add_all(layer, Antigravity, &folder, FOLDERS);
            loader.add_app_file(layer, Antigravity, &folder.join("mcp_config.json"), None);
            loader.report_foreign_hook_file(layer, Antigravity, &folder.join("hooks.json"));
        }
        add_restrictions(loader, layer, &layer.folder.join(settings));
    }
}

fn add_restrictions(loader: &mut Loader, layer: &Layer, path: &Path) {
    let Some((origin, settings)) = loader.guarded_config(layer, Antigravity, path) else { return };
    let mut limit = Limit::new(&origin);
    for (list, verdict) in [("ask", Verdict::Ask), ("deny", Verdict::Deny)] {
        for entry in settings.texts(&format!("permissions.{list}")) {
            let Some((key, patterns)) = parse_rule(&entry, loader.places) else {
                loader.report_unenforced_rule(&origin, &entry);
                continue;
            };
            for pattern in patterns {
                limit.add(&key, pattern, verdict, &format!("{list} {entry}"));
            }
        }
    }
    if settings.text("toolPermission").as_deref() == Some("strict") {
        limit.add("edit", Pattern::Any, Verdict::Ask, "toolPermission: strict");
    }
    loader.add_limit(limit);
}

/// The permission key and the patterns of `action(target)`, or `None` for an unknown action.
fn parse_rule(entry: &str, places: &Places) -> Option<(String, Vec<Pattern>)> {
    let (action, target) = split_entry(entry);
    Some(match action {
        "command" => {
            let mut patterns = vec![Pattern::command_starting(target)];
            // The words of a command may be regular expressions.
            if target != "*" && target.contains(['*', '+', '|', '[', '(', '\\']) {
                let source = format!("\"command\":\"(?:{target})[ \"]");
                patterns.extend(ArgumentsRegex::new(&source, true).ok().map(Pattern::Arguments));
            }
            ("bash".into(), patterns)
        }
        "read_file" => ("read".into(), vec![Pattern::files(target, places)]),
        "write_file" => ("edit".into(), vec![Pattern::files(target, places)]),
        "read_url" => {
            let subdomains = Pattern::site(&format!("*.{target}"));
            ("webfetch".into(), vec![Pattern::site(target), subdomains])
        }
        "mcp" => {
            let (app, tool) = target.split_once('/').unwrap_or((target, "*"));
            (format!("mcp__{app}__{tool}"), vec![Pattern::Any])
        }
        // Leaving the sandbox is one permission here, whatever the command.
        "unsandboxed" => (UNSANDBOXED.into(), vec![Pattern::Any]),
        // This action drives a browser, which gremio lacks, so there is nothing to restrict.
        "execute_url" => (action.into(), Vec::new()),
        _ => return None,
    })
}

struct AntigravityWriter;

impl Writer for AntigravityWriter {
    fn agent(&self, context: &Context, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        // An agent that lists no tools has none.
        let every_tool = || HARNESS.tools.iter().map(|(_, name)| name.to_string()).collect();
        markup::keys(json!({
            "tools": access.list_if_needed(context, item).unwrap_or_else(every_tool),
            "mainAgent": (agent.mode == Mode::Subagent).then_some(false),
            "subagent": (agent.mode == Mode::Primary).then_some(false),
        }))
    }

    fn app(&self, _: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let transport = app::respell(app, &VariableStyle::SHELL_WITHOUT_DEFAULTS, item)?;
        let mut entry = app::entry(&transport, Shape { url_key: "serverUrl", has_cwd: true }, item);
        if entry.values().any(|value| value.to_string().contains("${")) {
            item.lose("Antigravity is not known to fill in variables");
        }
        entry.extend(markup::keys(json!({"disabledTools": markup::unless_empty(&app.except)})));
        if !app.only.is_empty() {
            app::report_lost_filters(app, item);
        }
        app::report_lost_timeouts(app, item);
        item.set_entry(APPS_FILE, &["mcpServers", &app.name], entry.into());
        Ok(())
    }

    fn rule_header(&self, globs: &[String]) -> String {
        yaml::mapping(&markup::keys(match globs {
            [] => json!({"trigger": "always_on"}),
            globs => json!({"trigger": "glob", "globs": globs.join(",")}),
        }))
    }
}
