//! Codex.

mod finder;
mod restrictions;
mod starlark;
mod writer;

use crate::Mode;
use crate::harness::{
    CommandNaming, Conventions, FileFormat, Harness, ManualSwitch, Placeholders, SettingsEntry,
};
use crate::portability::{Effect, Remark, Sort, StatedKey};

const SETTINGS: &str = ".codex/config.toml";
/// The file in a skill's folder that holds what only Codex reads of the skill.
const SKILL_SETTINGS: &str = "agents/openai.yaml";

pub(super) static HARNESS: Harness = Harness {
    walks_up: true,
    instruction_files: &["AGENTS.md", "AGENTS.override.md"],
    formats: &[
        FileFormat {
            project_folders: &[".agents/skills", ".codex/skills"],
            user_folders: &[".agents/skills", ".codex/skills"],
            depth: 6,
            keys: &["name", "description"],
            required_keys: &["description"],
            refuses_bom: true,
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: &[".codex/agents"],
            user_folders: &[".codex/agents"],
            depth: 6,
            endings: &[".toml"],
            body_key: "developer_instructions",
            keys: &[
                "name",
                "description",
                "developer_instructions",
                "nickname_candidates",
                "model",
                "model_reasoning_effort",
                "sandbox_mode",
                "mcp_servers",
            ],
            required_keys: &["name", "description"],
            ..FileFormat::new(Sort::Agent)
        },
        // It has had no prompts since 0.117, so only gremio reads their folder.
        FileFormat {
            keys: &["description", "argument-hint"],
            first_argument: Some(1),
            ..FileFormat::new(Sort::Command)
        },
    ],
    settings_with_definitions: &["config.toml"],
    plugin_manifest: Some(".codex-plugin/plugin.json"),
    finder: |_| Box::new(finder::CodexFinder),
    guarded: &[SETTINGS, ".codex/hooks.json", ".codex/rules"],
    credentials: &[".codex/auth.json", "$CODEX_HOME/auth.json", ".codex/.credentials.json"],
    device_profile: Some("com.openai.codex"),
    conventions: Conventions {
        agent_mode: Mode::Subagent,
        // An agent's `skills` is a table of settings, as in `config.toml`.
        agents_preload_skills: false,
        command_naming: CommandNaming::Prefixed("prompts"),
        ..Conventions::USUAL
    },
    placeholders: Placeholders { has_keyed_arguments: true, ..Placeholders::USUAL },
    manual_switch: Some(ManualSwitch {
        file: SKILL_SETTINGS,
        is_on: |fields| fields.table("policy").closes("allow_implicit_invocation", false),
    }),
    judge_value,
    read_only_advice: |_| "set `sandbox_mode = \"read-only\"`",
    writer: &writer::CodexWriter,
    exported_settings: &[
        SettingsEntry { files: &[SETTINGS], key: &["mcp_servers", "*"] },
        SettingsEntry { files: &[SETTINGS], key: &["developer_instructions"] },
    ],
    ..Harness::new("Codex", ".codex")
};

fn judge_value(key: &StatedKey) -> Option<Remark> {
    match (key.file.sort, key.name) {
        (Sort::Skill, "name") if key.text().chars().count() > 64 => {
            Some(Remark::new(Effect::Breaks, "takes no `name` over 64 characters"))
        }
        _ => None,
    }
}
