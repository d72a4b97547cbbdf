//! OpenCode 1 and 2.

mod finder;
mod permission_table;
mod policies;
mod settings;
mod writer;

use crate::Mode;
use crate::harness::{
    Conventions, FileFormat, Harness, Placeholders, SettingsEntry, UnknownKeys,
    advice_for_permission_table,
};
use crate::portability::{Effect, Remark, Sort, StatedKey};

const SETTINGS_FILES: &[&str] = &["opencode.json", "opencode.jsonc"];
const THEME_COLORS: &[&str] =
    &["primary", "secondary", "accent", "success", "warning", "error", "info"];

pub(super) static HARNESS: Harness = Harness {
    config_folder: Some("opencode"),
    walks_up: true,
    instruction_files: &["AGENTS.md", "CLAUDE.md"],
    formats: &[
        FileFormat {
            project_folders: &[
                ".opencode/skills",
                ".opencode/skill",
                ".claude/skills",
                ".agents/skills",
            ],
            user_folders: &[
                ".config/opencode/skills",
                ".config/opencode/skill",
                ".opencode/skills",
                ".opencode/skill",
                ".claude/skills",
                ".agents/skills",
            ],
            depth: 6,
            keys: &["name", "description"],
            required_keys: &["name"],
            first_argument: Some(1),
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: &[
                ".opencode/agents",
                ".opencode/agent",
                ".opencode/modes",
                ".opencode/mode",
            ],
            user_folders: &[
                ".config/opencode/agents",
                ".config/opencode/agent",
                ".config/opencode/modes",
                ".config/opencode/mode",
                ".opencode/agents",
                ".opencode/agent",
                ".opencode/modes",
                ".opencode/mode",
            ],
            depth: 6,
            keys: &[
                "name",
                "description",
                "mode",
                "model",
                "variant",
                "temperature",
                "top_p",
                "steps",
                "maxSteps",
                "hidden",
                "disable",
                "color",
                "permission",
                "options",
                "tools",
                "prompt",
                "permissions",
                "system",
                "disabled",
                "request",
            ],
            unknown_keys: UnknownKeys::SentToProvider,
            ..FileFormat::new(Sort::Agent)
        },
        FileFormat {
            project_folders: &[".opencode/commands", ".opencode/command"],
            user_folders: &[
                ".config/opencode/commands",
                ".config/opencode/command",
                ".opencode/commands",
                ".opencode/command",
            ],
            depth: 6,
            keys: &["description", "agent", "model", "subtask", "subagent"],
            first_argument: Some(1),
            runs_shell: true,
            ..FileFormat::new(Sort::Command)
        },
    ],
    settings_with_definitions: SETTINGS_FILES,
    finder: |_| Box::new(finder::OpenCodeFinder),
    guarded: &[
        "opencode.json",
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
        ".opencode/plugin",
        ".opencode/plugins",
    ],
    credentials: &["%data/opencode/auth.json", "%data/opencode/mcp-auth.json"],
    device_profile: Some("ai.opencode.managed"),
    conventions: Conventions {
        second_version_mode: Some(Mode::Primary),
        every_file_is_an_agent: true,
        settings_merge_with_agents: true,
        tools_are_a_map: true,
        rules_name_known_tools: true,
        commands_win_over_skills: true,
        ..Conventions::USUAL
    },
    placeholders: Placeholders {
        last_takes_rest: true,
        runs_shell_mid_word: true,
        passes_arguments_unquoted: true,
        runs_shell_unasked: true,
        ..Placeholders::USUAL
    },
    judge_value,
    read_only_advice: advice_for_permission_table,
    writer: &writer::OpenCodeWriter,
    exported_settings: &[
        SettingsEntry { files: SETTINGS_FILES, key: &["mcp", "*"] },
        SettingsEntry { files: SETTINGS_FILES, key: &["permission", "skill", "*"] },
        SettingsEntry { files: SETTINGS_FILES, key: &["instructions", "*"] },
    ],
    ..Harness::new("OpenCode", ".opencode")
};

fn judge_value(key: &StatedKey) -> Option<Remark> {
    let is_color = |text: &str| text.starts_with('#') || THEME_COLORS.contains(&text);
    match (key.file.sort, key.name) {
        (Sort::Agent, "tools") if !key.value.is_object() => {
            let message = "fails on a `tools` that is not a map of names to true or false";
            Some(Remark::new(Effect::Breaks, message))
        }
        (Sort::Agent, "color") if !is_color(&key.text()) => {
            let message = "fails on a `color` that is not #RRGGBB or one of its theme's";
            Some(Remark::new(Effect::Breaks, message))
        }
        (_, "model") if !key.text().contains('/') => {
            Some(Remark::new(Effect::Differs, "needs `model` as provider/id"))
        }
        _ => None,
    }
}
