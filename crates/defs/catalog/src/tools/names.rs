//! Finds the built-in tools behind any harness's name for a tool.

use super::ALL;
use crate::fields::same_key;
use crate::harness::Harness;

/// Other harnesses' tools that do the work of several of gremio's.
const COMBINED: &[(&str, &[&str])] = &[
    ("apply_patch", &["edit", "write"]),
    ("patch", &["edit", "write"]),
    ("editFiles", &["edit", "write"]),
    ("search", &["read", "grep", "glob"]),
    ("web", &["webfetch", "websearch"]),
    ("codebase", &["read", "grep", "glob"]),
];

/// Other harnesses' tools and permissions that gremio lacks, separated by spaces.
const FOREIGN: &str = "all none BashOutput KillShell KillBash \
    SlashCommand EnterPlanMode EnterWorktree ExitWorktree TaskOutput TaskStop LSP \
    Monitor ToolSearch SendMessage TeamCreate TeamDelete CronCreate CronDelete CronList Workflow \
    Artifact ListMcpResourcesTool ReadMcpResourceTool PushNotification ScheduleWakeup codesearch \
    Delete sql batch";

/// VS Code's groups, which qualify a tool as in `search/codebase`.
const GROUPS: &[&str] = &["search", "edit", "execute", "read", "web", "agent", "runCommands"];

/// The built-in tools that do what `name` does in some harness; none for a tool that gremio lacks.
pub fn builtin_tools(name: &str) -> &'static [&'static str] {
    let name = match name.split_once('/') {
        Some((group, "*")) if GROUPS.contains(&group) => group,
        Some((group, tool)) if GROUPS.contains(&group) => tool,
        _ => name,
    };
    for tool in ALL {
        if same_key(tool.name, name) || tool.aliases.iter().any(|alias| same_key(alias, name)) {
            return std::slice::from_ref(&tool.name);
        }
    }
    if let Some((_, tools)) = COMBINED.iter().find(|(known, _)| same_key(known, name)) {
        return tools;
    }
    let mut spellings = Harness::all().flat_map(|harness| harness.tools);
    let spelling = spellings.find(|(_, theirs)| same_key(theirs, name));
    match spelling.and_then(|(ours, _)| super::named(ours)) {
        Some(tool) => std::slice::from_ref(&tool.name),
        None => &[],
    }
}

/// Whether some harness has a tool of this name, and gremio has none like it.
pub fn is_foreign_tool(name: &str) -> bool {
    FOREIGN.split(' ').any(|known| same_key(known, name)) && builtin_tools(name).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_a_row_leads_back_to_that_row() {
        for tool in ALL {
            let claude = tool.claude.iter().map(|claude| &claude.name);
            for name in tool.aliases.iter().chain([&tool.name]).chain(claude) {
                assert_eq!(builtin_tools(name), [tool.name], "{name}");
            }
            assert!(crate::tools::of_key(tool.key()).is_some(), "{}", tool.name);
        }
        for (ours, theirs) in Harness::all().flat_map(|harness| harness.tools) {
            // To some harnesses, editing includes writing.
            let is_exception = (*ours, *theirs) == ("write", "edit");
            assert!(is_exception || builtin_tools(theirs).contains(ours), "{theirs}");
        }
        for (name, tools) in COMBINED {
            assert_eq!(builtin_tools(name), *tools, "{name}");
        }
    }
}
