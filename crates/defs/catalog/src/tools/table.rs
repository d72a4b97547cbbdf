//! The table of built-in tools.

use super::{Activity, BuiltinTool, ByDefault, ClaudeTool, OfferedTo, Target};
use crate::permission::DEVICE_WRITE;

/// What a row leaves unsaid. These are the cautious choices, and those of a tool with no row.
const CAUTIOUS: BuiltinTool = BuiltinTool {
    name: "",
    aliases: &[],
    shared_key: None,
    by_default: ByDefault::Ask("the default"),
    activity: Activity::Other,
    target: Target::Other,
    claude: None,
    rule_parameters: None,
    keeps_secrets_masked: false,
    offered_to: OfferedTo::EveryModel,
};

const SEARCH_PARAMETERS: &[&str] = &["pattern", "path", "glob", "type", "output_mode"];

/// Every built-in tool, in the order in which an exported agent lists them.
pub static ALL: &[BuiltinTool] = &[
    BuiltinTool {
        name: "read",
        aliases: &["view", "view_image", "read_many_files", "NotebookRead"],
        by_default: ByDefault::Allow,
        activity: Activity::Read,
        target: Target::File,
        claude: Some(ClaudeTool { name: "Read", renamed_arguments: &[("path", "file_path")] }),
        rule_parameters: Some(&["offset", "limit", "pages"]),
        keeps_secrets_masked: true,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "grep",
        aliases: &["search_file_content", "textSearch", "usages"],
        by_default: ByDefault::Allow,
        activity: Activity::Search,
        target: Target::SearchPattern,
        claude: Some(ClaudeTool { name: "Grep", renamed_arguments: &[] }),
        rule_parameters: Some(SEARCH_PARAMETERS),
        keeps_secrets_masked: true,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "glob",
        aliases: &["list", "ls", "list_directory", "list_dir", "fileSearch"],
        by_default: ByDefault::Allow,
        activity: Activity::Search,
        target: Target::SearchPattern,
        claude: Some(ClaudeTool { name: "Glob", renamed_arguments: &[] }),
        rule_parameters: Some(SEARCH_PARAMETERS),
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "edit",
        aliases: &[
            "NotebookEdit",
            "MultiEdit",
            "multi_replace_file_content",
            "str_replace",
            "replace_string_in_file",
        ],
        by_default: ByDefault::Allow,
        activity: Activity::Edit,
        target: Target::File,
        claude: Some(ClaudeTool {
            name: "Edit",
            renamed_arguments: &[
                ("path", "file_path"),
                ("old", "old_string"),
                ("new", "new_string"),
                ("all", "replace_all"),
            ],
        }),
        rule_parameters: Some(&["content", "old_string", "new_string", "replace_all"]),
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "write",
        aliases: &["createFile"],
        shared_key: Some("edit"),
        by_default: ByDefault::Allow,
        activity: Activity::Edit,
        target: Target::File,
        claude: Some(ClaudeTool { name: "Write", renamed_arguments: &[("path", "file_path")] }),
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "bash",
        aliases: &[
            "shell",
            "powershell",
            "exec_command",
            "write_stdin",
            "shell_command",
            "runCommands",
            "runInTerminal",
            "terminalCommand",
            "runTests",
            "runTasks",
            "run_terminal_cmd",
        ],
        by_default: ByDefault::Allow,
        activity: Activity::Execute,
        target: Target::Command,
        claude: Some(ClaudeTool {
            name: "Bash",
            renamed_arguments: &[("background", "run_in_background")],
        }),
        rule_parameters: Some(&[
            "timeout",
            "description",
            "run_in_background",
            "dangerouslyDisableSandbox",
            "access",
        ]),
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "webfetch",
        aliases: &["fetch"],
        by_default: ByDefault::Ask("the default for the network"),
        activity: Activity::Fetch,
        target: Target::Url,
        claude: Some(ClaudeTool { name: "WebFetch", renamed_arguments: &[] }),
        rule_parameters: Some(&["prompt"]),
        offered_to: OfferedTo::SmallModelsGivenUrl,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "websearch",
        aliases: &["web_search_preview"],
        by_default: ByDefault::Ask("the default for the network"),
        activity: Activity::Fetch,
        claude: Some(ClaudeTool { name: "WebSearch", renamed_arguments: &[] }),
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "task",
        aliases: &[
            "agent",
            "subagent",
            "spawn_agent",
            "invoke_agent",
            "custom-agent",
            "runSubagent",
        ],
        by_default: ByDefault::Allow,
        activity: Activity::Think,
        target: Target::Agent,
        claude: Some(ClaudeTool {
            name: "Agent",
            renamed_arguments: &[("agent", "subagent_type"), ("background", "run_in_background")],
        }),
        rule_parameters: Some(&[
            "model",
            "isolation",
            "worktree",
            "prompt",
            "description",
            "run_in_background",
            "resume",
        ]),
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "todo",
        aliases: &[
            "todos",
            "TodoWrite",
            "TodoRead",
            "TaskCreate",
            "TaskGet",
            "TaskList",
            "TaskUpdate",
            "update_plan",
        ],
        by_default: ByDefault::Allow,
        activity: Activity::Think,
        claude: Some(ClaudeTool { name: "TodoWrite", renamed_arguments: &[("items", "todos")] }),
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "skill",
        by_default: ByDefault::Allow,
        target: Target::Skill,
        claude: Some(ClaudeTool {
            name: "Skill",
            renamed_arguments: &[("name", "skill"), ("arguments", "args")],
        }),
        rule_parameters: Some(&["args"]),
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "skill_search",
        by_default: ByDefault::Allow,
        activity: Activity::Search,
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "question",
        aliases: &["AskUserQuestion", "ask_user", "askQuestions", "request_user_input"],
        by_default: ByDefault::Allow,
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool {
        name: "present_plan",
        aliases: &["ExitPlanMode", "plan_exit"],
        by_default: ByDefault::Allow,
        activity: Activity::Think,
        keeps_secrets_masked: true,
        offered_to: OfferedTo::LargeModels,
        ..CAUTIOUS
    },
    BuiltinTool { name: "device", by_default: ByDefault::Allow, ..CAUTIOUS },
    BuiltinTool {
        name: DEVICE_WRITE,
        by_default: ByDefault::Ask("the default for writing to a device"),
        offered_to: OfferedTo::SmallModels,
        ..CAUTIOUS
    },
];
