//! Gemini CLI.

mod finder;
mod policies;
mod restrictions;
mod writer;

use crate::Dialect::Gemini;
use crate::Mode;
use crate::harness::{
    CommandNaming, Conventions, FileFormat, Harness, Placeholders, SettingsEntry, Spelling,
    UnknownKeys,
};
use crate::portability::{Effect, Remark, Sort, StatedKey};

const SETTINGS: &str = ".gemini/settings.json";
const INSTRUCTIONS: &str = "GEMINI.md";

pub(super) static HARNESS: Harness = Harness {
    instruction_files: &[INSTRUCTIONS],
    formats: &[
        FileFormat {
            project_folders: &[".gemini/skills", ".agents/skills"],
            user_folders: &[".gemini/skills", ".agents/skills"],
            keys: &["name", "description"],
            required_keys: &["name", "description"],
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: &[".gemini/agents"],
            user_folders: &[".gemini/agents"],
            skips: |name| name.starts_with('_'),
            keys: &[
                "name",
                "description",
                "kind",
                "display_name",
                "tools",
                "model",
                "temperature",
                "max_turns",
                "timeout_mins",
                "mcp_servers",
            ],
            required_keys: &["name", "description"],
            unknown_keys: UnknownKeys::RejectFile,
            ..FileFormat::new(Sort::Agent)
        },
        FileFormat {
            project_folders: &[".gemini/commands"],
            user_folders: &[".gemini/commands"],
            depth: 6,
            endings: &[".toml"],
            skips: |_| false,
            keys: &["prompt", "description"],
            ..FileFormat::new(Sort::Command)
        },
    ],
    finder: |_| Box::new(finder::GeminiFinder::default()),
    guarded: &[SETTINGS, ".gemini/policies", ".gemini/hooks"],
    credentials: &[".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json", ".gemini/.env"],
    ignore_file: Some(".geminiignore"),
    // Its subagents cannot delegate, so `task` has no counterpart.
    tools: &[
        ("read", "read_file"),
        ("grep", "grep_search"),
        ("glob", "glob"),
        ("edit", "replace"),
        ("write", "write_file"),
        ("bash", "run_shell_command"),
        ("webfetch", "web_fetch"),
        ("websearch", "google_web_search"),
        ("todo", "write_todos"),
        ("skill", "activate_skill"),
    ],
    conventions: Conventions {
        agent_mode: Mode::Subagent,
        command_naming: CommandNaming::Colons,
        follows_imports: true,
        fills_bare_variables: true,
        ..Conventions::USUAL
    },
    placeholders: Placeholders { spelling: Spelling::Braces, ..Placeholders::USUAL },
    judge_value,
    writer: &writer::GeminiWriter,
    exported_settings: &[
        SettingsEntry { files: &[SETTINGS], key: &["mcpServers", "*"] },
        SettingsEntry { files: &[SETTINGS], key: &["skills", "disabled", "*"] },
    ],
    ..Harness::new("Gemini CLI", ".gemini")
};

fn judge_value(key: &StatedKey) -> Option<Remark> {
    match (key.file.sort, key.name) {
        (Sort::Agent, "tools") if key.file.dialect != Gemini => {
            key.find_foreign_tool(Effect::Breaks, |name| !name.starts_with(char::is_uppercase))
        }
        _ => None,
    }
}
