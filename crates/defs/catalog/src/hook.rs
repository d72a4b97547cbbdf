//! Claude Code's command hooks, from settings, plugins and frontmatter.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};

use crate::fields::{self, Fields};
use crate::permission::RuleSet;
use crate::trust::TrustKind;
use crate::trust::{Gate, TrustItem, scripts_named};
use crate::{Origin, Places, Problem, builtin, config};

const DEFAULT_TIMEOUT_SECONDS: f64 = 600.0;
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// When a hook runs. Each variant is named as the event is in Claude Code's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    SubagentStart,
    SubagentStop,
    Stop,
    PreCompact,
    SessionEnd,
}

const EVENTS: [HookEvent; 11] = {
    use HookEvent::*;
    [
        SessionStart,
        UserPromptSubmit,
        PreToolUse,
        PermissionRequest,
        PostToolUse,
        PostToolUseFailure,
        SubagentStart,
        SubagentStop,
        Stop,
        PreCompact,
        SessionEnd,
    ]
};

/// The events whose hooks can keep something from happening, or from the model.
const GUARD_EVENTS: [&str; 5] =
    ["UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest", "PostToolUse"];

/// A command that runs at an event.
#[derive(Clone, Debug, Serialize)]
pub struct Hook {
    pub event: HookEvent,
    pub matcher: String,
    /// A shell line.
    pub command: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub trusted: bool,
    #[serde(skip)]
    pub timeout_seconds: f64,
    /// Whether nothing waits for it, so that it decides nothing.
    #[serde(skip)]
    pub detached: bool,
    /// Whether its `onFailure` is `block`, so that a crash or a timeout counts as exit status 2.
    #[serde(skip)]
    pub blocks_on_failure: bool,
    #[serde(skip)]
    pub once: bool,
    /// Its `if`: it runs only for the calls that these rules are about.
    #[serde(skip)]
    pub condition: Option<RuleSet>,
    #[serde(skip)]
    pub plugin_root: Option<PathBuf>,
    /// A digest of the project's scripts that it runs, as they were when it was read.
    #[serde(skip)]
    scripts: String,
}

impl Hook {
    /// Whether the project's scripts that it runs are still as they were when it was read.
    pub fn is_intact(&self, places: &Places) -> bool {
        self.scripts == scripts_of(&self.command, places)
    }

    /// Whether its matcher covers a tool or an agent. An empty matcher or `*` covers everything,
    /// plain names joined by `|` or `,` are exact, and anything else is a regular expression.
    pub fn matches(&self, name: &str) -> bool {
        match self.matcher.as_str() {
            "" | "*" => true,
            names if is_plain(names) => {
                names.split(['|', ',']).any(|written| stands_for(written.trim(), name))
            }
            pattern => Regex::new(pattern).is_ok_and(|regex| regex.is_match(name).unwrap_or(false)),
        }
    }
}

/// `Task` is Claude Code's former name for its `Agent` tool.
fn stands_for(written: &str, name: &str) -> bool {
    written == name
        || builtin::agent_name(written) == name
        || (written == "Task" && name == "Agent")
}

fn scripts_of(command: &str, places: &Places) -> String {
    let root = places.root.display().to_string();
    let line =
        command.replace("${CLAUDE_PROJECT_DIR}", &root).replace("$CLAUDE_PROJECT_DIR", &root);
    scripts_named(&line, places)
}

/// A value that is misspelt counts as `block`, which is the only reason to write the key.
fn blocks_on_failure(entry: &Fields) -> bool {
    entry.text("onFailure").is_some_and(|value| !value.eq_ignore_ascii_case("continue"))
}

fn is_plain(matcher: &str) -> bool {
    matcher.chars().all(|c| c.is_alphanumeric() || "_-|, ".contains(c))
}

/// Reads the value of a `hooks` key. Whatever gremio cannot run is reported.
pub(crate) fn read(
    origin: &Origin,
    hooks: &Fields,
    plugin_root: Option<&Path>,
    gate: &mut Gate,
    problems: &mut Vec<Problem>,
) -> Vec<Hook> {
    let mut reader = HookReader { origin, plugin_root, gate, problems, hooks: Vec::new() };
    for (name, groups) in &hooks.0 {
        if !groups.as_array().is_some_and(Vec::is_empty) {
            reader.read_event(name, groups);
        }
    }
    reader.hooks
}

struct HookReader<'a, 'gate> {
    origin: &'a Origin,
    plugin_root: Option<&'a Path>,
    gate: &'a mut Gate<'gate>,
    problems: &'a mut Vec<Problem>,
    hooks: Vec<Hook>,
}

impl HookReader<'_, '_> {
    /// `name` is the event as it is written. Each of its groups has a matcher and a list of hooks.
    fn read_event(&mut self, name: &str, groups: &Value) {
        let is_named = |event: &HookEvent| fields::same_key(&format!("{event:?}"), name);
        let Some(event) = EVENTS.into_iter().find(is_named) else {
            self.report(name, format!("gremio has no `{name}` event, so its hooks never run"));
            return;
        };
        for group in tables(groups) {
            let matcher = group.text("matcher").unwrap_or_default();
            if matcher != "*"
                && !is_plain(&matcher)
                && let Err(error) = Regex::new(&matcher)
            {
                let message = format!(
                    "the matcher `{matcher}` is not a valid regex ({error}), so its hooks never run"
                );
                self.report(name, message);
            }
            for entry in group.get("hooks").map_or(vec![group.clone()], tables) {
                self.read_hook(event, name, &matcher, &entry);
            }
        }
    }

    fn read_hook(&mut self, event: HookEvent, name: &str, matcher: &str, entry: &Fields) {
        let kind = entry.text("type").unwrap_or("command".into());
        let Some(command) = command_line(entry).filter(|_| kind == "command") else {
            let message = format!(
                "a `{name}` hook of type `{kind}` never runs: gremio runs those with a `command`"
            );
            self.report(name, message);
            return;
        };
        let origin = self.origin;
        let places = self.gate.places;
        let scripts = scripts_of(&command, places);
        let what = format!("runs `{command}` on {name}");
        let item = TrustItem::to_run_unconfined(TrustKind::Hook, origin, &what, &scripts, places);
        let condition = entry.text("if").map(|rule| {
            let lists = Fields::of(&json!({"ask": [rule]}));
            RuleSet::from_lists(origin, &lists, &places.root, places)
        });
        let timeout = entry.number("timeout").filter(|seconds| *seconds > 0.0);
        self.hooks.push(Hook {
            event,
            scripts,
            matcher: matcher.into(),
            command,
            origin: origin.clone(),
            trusted: item.is_none_or(|item| self.gate.allows(item)),
            timeout_seconds: timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS).min(MAX_TIMEOUT_SECONDS),
            detached: entry.flag("async") == Some(true),
            blocks_on_failure: blocks_on_failure(entry),
            once: entry.flag("once") == Some(true),
            condition,
            plugin_root: self.plugin_root.map(Path::to_path_buf),
        });
    }

    fn report(&mut self, event_name: &str, message: String) {
        let path = &self.origin.path;
        let line = config::line_of(path, event_name);
        let problem = Problem::warning(path, "unsupported-hook", message).at(line);
        let is_guard = GUARD_EVENTS.iter().any(|event| fields::same_key(event, event_name));
        self.problems.push(if is_guard { problem.of_restriction() } else { problem });
    }
}

/// The tables of a list, or the one table that stands in its place.
fn tables(value: &Value) -> Vec<Fields> {
    match value {
        Value::Array(entries) => entries.iter().map(Fields::of).collect(),
        entry => vec![Fields::of(entry)],
    }
}

/// A hook's `command` is a shell line, unless it has `args`: then it is a program.
fn command_line(entry: &Fields) -> Option<String> {
    let command = entry.text("command")?;
    let Some(arguments) = entry.get("args").and_then(Value::as_array) else { return Some(command) };
    let mut words = vec![quote(&command)];
    words.extend(arguments.iter().map(|argument| quote(&fields::text(argument))));
    Some(words.join(" "))
}

/// Makes one shell word of a text, in which only `${NAME}` means anything.
fn quote(word: &str) -> String {
    let escaped =
        word.replace('\\', "\\\\").replace('"', "\\\"").replace('`', "\\`").replace("$(", "\\$(");
    format!("\"{escaped}\"")
}
