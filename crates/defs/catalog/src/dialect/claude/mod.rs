//! Claude Code.

mod finder;
mod network;
mod plugins;
mod restrictions;
mod writer;

use std::path::PathBuf;

use crate::Dialect::Claude;
use crate::fields::Fields;
use crate::harness::{
    CommandNaming, Conventions, FallbackInstructions, FileFormat, Harness, Placeholders,
    SettingsEntry,
};
use crate::portability::{Effect, Remark, Sort, StatedKey};
use crate::{Mode, Origin, Places, Scope};

const APPS_FILE: &str = ".mcp.json";

pub(super) static HARNESS: Harness = Harness {
    worktrees_folder: Some(".claude/worktrees"),
    walks_up: true,
    instruction_files: &["CLAUDE.md", "CLAUDE.local.md"],
    fallback_instructions: Some(FallbackInstructions {
        file: "AGENTS.md",
        replaced_by: instructions_in_reach,
    }),
    formats: &[
        FileFormat {
            project_folders: &[".claude/skills"],
            user_folders: &[".claude/skills"],
            keys: &[
                "name",
                "description",
                "paths",
                "when_to_use",
                "disable-model-invocation",
                "user-invocable",
                "allowed-tools",
                "disallowed-tools",
                "context",
                "agent",
                "background",
                "model",
                "effort",
                "argument-hint",
                "arguments",
                "hooks",
                "shell",
            ],
            first_argument: Some(0),
            runs_shell: true,
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: &[".claude/agents"],
            user_folders: &[".claude/agents"],
            depth: 6,
            keys: &[
                "name",
                "description",
                "tools",
                "disallowedTools",
                "model",
                "permissionMode",
                "skills",
                "maxTurns",
                "mcpServers",
                "hooks",
                "memory",
                "background",
                "effort",
                "isolation",
                "color",
                "initialPrompt",
            ],
            required_keys: &["name", "description"],
            ..FileFormat::new(Sort::Agent)
        },
        FileFormat {
            project_folders: &[".claude/commands"],
            user_folders: &[".claude/commands"],
            depth: 6,
            keys: &[
                "description",
                "when_to_use",
                "disable-model-invocation",
                "user-invocable",
                "allowed-tools",
                "disallowed-tools",
                "context",
                "agent",
                "background",
                "model",
                "effort",
                "argument-hint",
                "arguments",
                "hooks",
                "shell",
            ],
            first_argument: Some(0),
            runs_shell: true,
            ..FileFormat::new(Sort::Command)
        },
        FileFormat {
            project_folders: &[".claude/rules"],
            user_folders: &[".claude/rules"],
            depth: 6,
            keys: &["paths"],
            ..FileFormat::new(Sort::Rule)
        },
    ],
    plugin_manifest: Some(".claude-plugin/plugin.json"),
    finder: |_| Box::new(finder::ClaudeFinder::default()),
    guarded: &[APPS_FILE, ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"],
    credentials: &[
        ".claude/.credentials.json",
        "$CLAUDE_CONFIG_DIR/.credentials.json",
        ".claude.json",
    ],
    device_profile: Some("com.anthropic.claudecode"),
    tools: &[("question", "AskUserQuestion"), ("present_plan", "ExitPlanMode")],
    uses_hook_names: true,
    conventions: Conventions {
        agent_mode: Mode::Subagent,
        command_naming: CommandNaming::Colons,
        offers_commands_to_model: true,
        follows_imports: true,
        has_runnable_hooks: true,
        ..Conventions::USUAL
    },
    placeholders: Placeholders { keeps_unfilled: true, has_escapes: true, ..Placeholders::USUAL },
    judge_value,
    writer: &writer::ClaudeWriter,
    exported_settings: &[SettingsEntry { files: &[APPS_FILE], key: &["mcpServers", "*"] }],
    ..Harness::new("Claude Code", ".claude")
};

fn judge_value(key: &StatedKey) -> Option<Remark> {
    let message = match (key.file.sort, key.name) {
        (Sort::Skill, "name") => format!("calls it by its folder, `{}`", key.other_folder_name()?),
        (_, "model") if key.text().contains('/') => "takes no provider in `model`".into(),
        (Sort::Agent, "tools") if key.file.dialect != Claude => {
            return key
                .find_foreign_tool(Effect::Differs, |name| name.starts_with(char::is_uppercase));
        }
        _ => return None,
    };
    Some(Remark::new(Effect::Differs, message))
}

fn user_folder(places: &Places) -> PathBuf {
    places.folder("CLAUDE_CONFIG_DIR", HARNESS.folder)
}

/// The file that keeps Claude Code from falling back on `AGENTS.md`. The user's own does not count.
fn instructions_in_reach(places: &Places) -> Option<PathBuf> {
    let users_own = user_folder(places).join("CLAUDE.md");
    let mut paths = places.cwd.ancestors().flat_map(|folder| {
        let names = HARNESS.instruction_files.iter().chain(&[".claude/CLAUDE.md"]);
        names.map(|name| folder.join(name))
    });
    paths.find(|path| *path != users_own && path.is_file())
}

/// A settings file that was read. Several keys merge across the files of all scopes.
struct SettingsFile {
    origin: Origin,
    settings: Fields,
}

/// The folder that a settings file's own paths start from.
fn base_of(origin: &Origin, places: &Places) -> PathBuf {
    let folder = origin.path.parent().unwrap_or(&places.root);
    let is_nested = origin.scope == Scope::Project || folder.ends_with("managed-settings.d");
    match folder.parent() {
        Some(parent) if is_nested => parent.into(),
        _ => folder.into(),
    }
}
