//! A tool call under the names that Claude Code's hooks and rules expect.

use gremio_catalog::permission::Action;
use gremio_catalog::tools::{self, ClaudeTool};
use gremio_catalog::{Dialect, Places, fields};
use serde_json::{Value, json};

use crate::{Arguments, Tool, ToolOutput};

/// A call that hooks are told of.
pub(crate) struct HookedCall<'a> {
    pub tool: &'a dyn Tool,
    pub id: &'a str,
    pub arguments: &'a Arguments,
    pub actions: &'a [Action],
}

impl HookedCall<'_> {
    /// The name that a hook's matcher is tested against.
    pub(super) fn tool_name(&self) -> &str {
        if let Some(name) = Dialect::Claude.harness().tool(self.tool.name()) {
            return name;
        }
        let from_app = self.tool.key().split('|').filter(|name| name.starts_with("mcp__"));
        from_app.max_by_key(|name| name.len()).unwrap_or(self.tool.name())
    }

    /// What a hook reads about the call, and about its `output` once it has run.
    pub(super) fn fields(&self, places: &Places, output: Option<&ToolOutput>) -> Value {
        let input = tool_input(self.tool, self.arguments, places);
        let mut fields = json!({"tool_name": self.tool_name(), "tool_use_id": self.id});
        match output {
            Some(output) if output.is_error => fields["error"] = json!(output.text),
            Some(output) if self.tool.name() == "bash" => {
                fields["tool_response"] =
                    json!({"stdout": output.text, "stderr": "", "interrupted": false});
            }
            Some(output) => {
                fields["tool_response"] =
                    json!({"output": output.text, "filePath": input["file_path"], "success": true});
            }
            None => {}
        }
        fields["tool_input"] = input;
        fields
    }
}

/// A call's arguments as hooks and rules see them. They are the ones that the tool took, so no
/// other spelling gets past a guard.
pub(crate) fn tool_input(tool: &dyn Tool, arguments: &Arguments, places: &Places) -> Value {
    let mut input = arguments.to_json();
    if let Some(claude) = claude_tool(tool) {
        for (name, value) in arguments.taken() {
            let spelled = claude.argument(&name);
            input[spelled] = match value {
                Value::String(path) if spelled == "file_path" => {
                    json!(places.absolute(&path, &places.cwd))
                }
                value => value,
            };
            if spelled != name
                && let Some(input) = input.as_object_mut()
            {
                input.shift_remove(&name);
            }
        }
    }
    // Claude Code has other words for these two.
    if tool.name() == "task" && fields::flag(&input["worktree"]) == Some(true) {
        input["isolation"] = json!("worktree");
    }
    if tool.name() == "bash" && leaves_sandbox(&fields::text(&input["access"])) {
        input["dangerouslyDisableSandbox"] = json!(true);
    }
    input
}

fn leaves_sandbox(access: &str) -> bool {
    access.split([' ', ',', '+', '[', ']']).any(|word| matches!(word, "full" | "require_escalated"))
}

/// The built-in tool of this name, as Claude Code has it.
fn claude_tool(tool: &dyn Tool) -> Option<&'static ClaudeTool> {
    tools::named(tool.name())?.claude.as_ref()
}
