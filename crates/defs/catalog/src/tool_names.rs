//! Every harness's names for the built-in tools.

use crate::fields::same_key;

const NAMES: &[(&[&str], &str)] = &[
    (
        &["bash"],
        "bash shell powershell exec_command write_stdin shell_command run_shell_command execute \
         run_command runCommands runInTerminal terminalCommand runTests runTasks run_terminal_cmd",
    ),
    (&["read"], "read view view_image read_file read_many_files view_file NotebookRead"),
    (&["write"], "write write_file write_to_file createFile"),
    (
        &["edit"],
        "edit NotebookEdit MultiEdit replace replace_file_content multi_replace_file_content \
         str_replace replace_string_in_file",
    ),
    (&["edit", "write"], "apply_patch patch editFiles"),
    (&["glob"], "glob list ls list_directory find_by_name list_dir fileSearch"),
    (&["grep"], "grep grep_search search_file_content textSearch usages"),
    (&["read", "grep", "glob"], "search codebase"),
    (&["webfetch"], "webfetch web fetch read_url_content"),
    (
        &["task"],
        "task agent subagent spawn_agent invoke_agent custom-agent invoke_subagent runSubagent",
    ),
    (
        &["todo"],
        "todo todos TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate update_plan write_todos",
    ),
    (&["skill"], "skill activate_skill"),
    (&["skill_search"], "skill_search"),
    (&["device"], "device"),
    (&["device_write"], "device_write"),
];

/// Other harnesses' tools and permissions that gremio lacks.
const FOREIGN: &str = "all none WebSearch AskUserQuestion question BashOutput KillShell KillBash \
    SlashCommand EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree TaskOutput TaskStop LSP Monitor \
    ToolSearch SendMessage TeamCreate TeamDelete CronCreate CronDelete CronList Workflow Artifact \
    ListMcpResourcesTool ReadMcpResourceTool PushNotification ScheduleWakeup codesearch Delete sql \
    batch";

/// VS Code's groups, which qualify a tool as in `search/codebase`.
const GROUPS: &[&str] = &["search", "edit", "execute", "read", "web", "agent", "runCommands"];

/// The built-in tools that do what `name` does in some harness; none for a tool that gremio lacks.
pub fn builtin_tools(name: &str) -> &'static [&'static str] {
    let name = match name.split_once('/') {
        Some((group, "*")) if GROUPS.contains(&group) => group,
        Some((group, tool)) if GROUPS.contains(&group) => tool,
        _ => name,
    };
    let known = NAMES.iter().find(|(_, names)| names.split(' ').any(|known| same_key(known, name)));
    known.map_or(&[], |(tools, _)| tools)
}

/// Whether some harness has a tool of this name, and gremio has none like it.
pub fn is_foreign_tool(name: &str) -> bool {
    FOREIGN.split(' ').any(|known| same_key(known, name))
}
