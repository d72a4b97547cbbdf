//! Claude Code's command hooks, from settings, plugins and frontmatter.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::fields::{self, Fields};
use crate::permission::RuleSet;
use crate::trust::{Gate, TrustItem, scripts_named};
use crate::{Origin, Places, Problem, config};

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
    /// Its `onFailure` is `block`: a crash or a timeout counts as exit status 2.
    #[serde(skip)]
    pub blocks_on_failure: bool,
    #[serde(skip)]
    pub once: bool,
    /// Its `if`: it runs only for the calls that these rules are about.
    #[serde(skip)]
    pub condition: Option<RuleSet>,
    #[serde(skip)]
    pub plugin_root: Option<PathBuf>,
    #[serde(skip)]
    scripts: String,
}

impl Hook {
    /// Whether the project's scripts that it runs are still as they were when it was read.
    pub fn is_intact(&self, places: &Places) -> bool {
        self.scripts == scripts_of(&self.command, places)
    }

    /// Empty or `*` is everything, plain names joined by `|` or `,` are exact, and the rest is a regex.
    pub fn matches(&self, name: &str) -> bool {
        match self.matcher.as_str() {
            "" | "*" => true,
            names if is_plain(names) => names.split(['|', ',']).any(|it| {
                [it.trim(), crate::builtin::meant(it.trim())].contains(&name)
                    || (it.trim(), name) == ("Task", "Agent")
            }),
            pattern => {
                fancy_regex::Regex::new(pattern).is_ok_and(|it| it.is_match(name).unwrap_or(false))
            }
        }
    }
}

fn scripts_of(command: &str, places: &Places) -> String {
    let root = places.root.display().to_string();
    scripts_named(
        &command.replace("${CLAUDE_PROJECT_DIR}", &root).replace("$CLAUDE_PROJECT_DIR", &root),
        places,
    )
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
    let mut found = Vec::new();
    let places = gate.places;
    let list = |value: &Value| -> Vec<Fields> {
        value.as_array().map_or(vec![Fields::of(value)], |all| all.iter().map(Fields::of).collect())
    };
    for (name, groups) in
        hooks.0.iter().filter(|(_, groups)| groups.as_array().is_none_or(|it| !it.is_empty()))
    {
        let mut report = |message: String| {
            let problem = Problem::warning(&origin.path, "unsupported-hook", message)
                .at(config::line_of(&origin.path, name));
            let guards = GUARD_EVENTS.iter().any(|event| fields::same_key(event, name));
            problems.push(if guards { problem.of_restriction() } else { problem });
        };
        let Some(event) =
            EVENTS.into_iter().find(|event| fields::same_key(&format!("{event:?}"), name))
        else {
            report(format!("gremio has no `{name}` event, so its hooks never run"));
            continue;
        };
        for group in list(groups) {
            let matcher = group.text("matcher").unwrap_or_default();
            if matcher != "*"
                && !is_plain(&matcher)
                && let Err(error) = fancy_regex::Regex::new(&matcher)
            {
                report(format!(
                    "the matcher `{matcher}` is not a valid regex ({error}), so its hooks never run"
                ));
            }
            for entry in group.get("hooks").map_or(vec![group.clone()], list) {
                let kind = entry.text("type").unwrap_or("command".into());
                let Some(mut command) = entry.text("command").filter(|_| kind == "command") else {
                    report(format!(
                        "a `{name}` hook of type `{kind}` never runs: gremio runs those with a `command`"
                    ));
                    continue;
                };
                if let Some(arguments) = entry.get("args").and_then(Value::as_array) {
                    // Each is one word, in which only `${NAME}` means anything.
                    let quote = |word: String| {
                        format!(
                            "\"{}\"",
                            word.replace('\\', "\\\\")
                                .replace('"', "\\\"")
                                .replace('`', "\\`")
                                .replace("$(", "\\$(")
                        )
                    };
                    command = [command]
                        .into_iter()
                        .chain(arguments.iter().map(fields::text))
                        .map(quote)
                        .collect::<Vec<_>>()
                        .join(" ");
                }

                let scripts = scripts_of(&command, places);
                let power = TrustItem::to_run_unconfined(
                    origin,
                    &format!("runs `{command}` on {name}"),
                    &scripts,
                    places,
                );
                let condition =
                    entry.text("if").map(|rule| Fields::of(&serde_json::json!({"ask": [rule]})));
                found.push(Hook {
                    event,
                    scripts,
                    matcher: matcher.clone(),
                    command,
                    origin: origin.clone(),
                    trusted: power.is_none_or(|power| gate.allows(power)),
                    timeout_seconds: entry
                        .number("timeout")
                        .filter(|it| *it > 0.0)
                        .unwrap_or(600.0)
                        .min(3600.0),
                    detached: entry.flag("async") == Some(true),
                    blocks_on_failure: blocks_on_failure(&entry),
                    once: entry.flag("once") == Some(true),
                    condition: condition
                        .map(|lists| RuleSet::from_lists(origin, &lists, &places.root, places)),
                    plugin_root: plugin_root.map(Path::to_path_buf),
                });
            }
        }
    }
    found
}
