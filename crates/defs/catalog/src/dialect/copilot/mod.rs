//! GitHub Copilot: the command line, VS Code and the cloud agent.

mod finder;
mod writer;

use crate::Dialect::Copilot;
use crate::harness::{
    CommandNaming, Conventions, FileFormat, Harness, Placeholders, SettingsEntry, Spelling,
};
use crate::portability::{Effect, Remark, Sort, StatedKey};

const EDITOR_APPS: &str = ".vscode/mcp.json";
const COMMAND_LINE_APPS: &str = ".github/mcp.json";

pub(super) static HARNESS: Harness = Harness {
    home_folder: Some(".copilot"),
    walks_up: true,
    instruction_files: &["AGENTS.md", "CLAUDE.md", "GEMINI.md", "copilot-instructions.md"],
    formats: &[
        FileFormat {
            project_folders: &[".github/skills", ".claude/skills", ".agents/skills"],
            user_folders: &[".copilot/skills", ".agents/skills", ".claude/skills"],
            depth: 6,
            keys: &[
                "name",
                "description",
                "disable-model-invocation",
                "user-invocable",
                "allowed-tools",
                "argument-hint",
                "context",
            ],
            required_keys: &["name", "description"],
            ..FileFormat::new(Sort::Skill)
        },
        FileFormat {
            project_folders: &[".github/agents", ".claude/agents"],
            user_folders: &[".copilot/agents"],
            keys: &[
                "name",
                "description",
                "target",
                "tools",
                "model",
                "disable-model-invocation",
                "infer",
                "user-invocable",
                "mcp-servers",
                "skills",
                "reasoning-effort",
                "model-policy",
                "hooks",
                "agents",
                "argument-hint",
                "handoffs",
            ],
            required_keys: &["description"],
            ..FileFormat::new(Sort::Agent)
        },
        FileFormat {
            project_folders: &[".github/prompts", ".claude/commands"],
            keys: &["name", "description", "argument-hint", "agent", "mode", "model", "tools"],
            ..FileFormat::new(Sort::Command)
        },
        FileFormat {
            project_folders: &[".github/instructions"],
            user_folders: &[".copilot/instructions"],
            depth: 6,
            endings: &[".instructions.md"],
            keys: &["name", "description", "applyTo"],
            ..FileFormat::new(Sort::Rule)
        },
    ],
    own_endings: &[
        (".agent.md", Sort::Agent),
        (".chatmode.md", Sort::Agent),
        (".prompt.md", Sort::Command),
    ],
    finder: |_| Box::new(finder::CopilotFinder),
    guarded: &[
        COMMAND_LINE_APPS,
        ".github/hooks",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        EDITOR_APPS,
        ".vscode/settings.json",
        ".vscode/tasks.json",
    ],
    credentials: &["%config/github-copilot", ".copilot/config.json"],
    device_profile: Some("com.github.copilot"),
    tools: &[
        ("read", "read"),
        ("grep", "search"),
        ("glob", "search"),
        ("edit", "edit"),
        ("write", "edit"),
        ("bash", "execute"),
        ("webfetch", "web"),
        ("websearch", "web"),
        ("task", "agent"),
        ("todo", "todo"),
    ],
    conventions: Conventions {
        agents_are_for_people: true,
        agent_name_is_label: true,
        mode_names_agent: true,
        edit_includes_write: true,
        extensions_add_tools: true,
        command_naming: CommandNaming::Stated,
        rules_wait_for_request: true,
        fills_bare_variables: true,
        ..Conventions::USUAL
    },
    placeholders: Placeholders { spelling: Spelling::Inputs, ..Placeholders::USUAL },
    judge_value,
    writer: &writer::CopilotWriter,
    exported_settings: &[
        SettingsEntry { files: &[EDITOR_APPS], key: &["servers", "*"] },
        SettingsEntry { files: &[COMMAND_LINE_APPS], key: &["mcpServers", "*"] },
    ],
    ..Harness::new("Copilot", ".github")
};

fn judge_value(key: &StatedKey) -> Option<Remark> {
    let file = key.file;
    let message = match (file.sort, key.name) {
        (Sort::Skill, "name") => return key.require_folder_name(),
        (Sort::Skill, "context") => "forks only in VS Code, as an experiment",
        (Sort::Agent, "name")
            if file.dialect != Copilot && !file.path.with_extension("").ends_with(key.text()) =>
        {
            "takes `name` as a label, and calls it by its file"
        }
        _ => return None,
    };
    Some(Remark::new(Effect::Differs, message))
}
