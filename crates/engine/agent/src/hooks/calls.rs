//! A tool call under the names that Claude Code's hooks and rules expect.

use gremio_catalog::HookEvent;
use gremio_catalog::permission::{Action, Subject};
use gremio_catalog::tools::{self, ClaudeTool};
use serde_json::{Value, json};

use super::Said;
use crate::{Arguments, Plan, Tool, ToolOutput, Turn};

/// The built-in tool of this name, as Claude Code has it.
fn claude_tool(tool: &dyn Tool) -> Option<&'static ClaudeTool> {
    tools::named(tool.name())?.claude.as_ref()
}

impl Turn {
    pub(crate) fn hook_name(tool: &dyn Tool) -> &str {
        let builtin = claude_tool(tool).map(|claude| claude.name);
        let from_app = tool
            .key()
            .split('|')
            .filter(|name| name.starts_with("mcp__"))
            .max_by_key(|name| name.len());
        builtin.or(from_app).unwrap_or(tool.name())
    }

    /// The tool's plan, with one more action for the rules that are about arguments.
    pub(crate) fn plan_call<'a>(
        &'a self,
        tool: &'a dyn Tool,
        arguments: &Arguments,
    ) -> Result<Plan<'a>, String> {
        let mut plan = tool.plan(arguments, self)?;
        let input = Subject::Input(self.hook_input(tool, arguments));
        plan.actions.push(Action::new(tool.key(), input));
        Ok(plan)
    }

    /// Puts a call's result to the hooks, which may replace it or have it withheld.
    pub(crate) async fn fire_after_call(
        &self,
        tool: &dyn Tool,
        id: &str,
        arguments: &Arguments,
        actions: &[Action],
        output: &mut ToolOutput,
    ) -> Said {
        let event =
            if output.is_error { HookEvent::PostToolUseFailure } else { HookEvent::PostToolUse };
        let fields = || self.hook_fields(tool, id, arguments, Some(output));
        let mut said = self.fire(event, Some(Self::hook_name(tool)), actions, fields).await;
        // Each hook saw the original, so the second would put back what the first took out. Every
        // hook after the first is therefore asked again, about the result as it then stands.
        for (index, (hook, text)) in std::mem::take(&mut said.replacements).into_iter().enumerate()
        {
            let text = if index == 0 {
                Some(text)
            } else {
                let fields = self.hook_fields(tool, id, arguments, Some(output));
                let mut again = self.run_hooks(event, &[hook], fields).await;
                said.withheld = said.withheld.or(again.withheld);
                again.replacements.pop().map(|(_, text)| text)
            };
            if let Some(text) = text {
                output.text = text;
                output.image = None;
            }
        }
        if let Some(reason) = said.withheld.take() {
            output.text = format!("The call ran, but its result is withheld, as {reason}");
            output.image = None;
        }
        said
    }

    /// The arguments are the ones that the tool took, so no other spelling gets past a guard.
    fn hook_input(&self, tool: &dyn Tool, arguments: &Arguments) -> Value {
        let mut input = arguments.to_json();
        if let Some(claude) = claude_tool(tool) {
            for (name, value) in arguments.taken() {
                let spelled = claude.argument(&name);
                input[spelled] = match (spelled, value) {
                    ("file_path", Value::String(path)) => {
                        json!(self.places.absolute(&path, &self.places.cwd))
                    }
                    (_, value) => value,
                };
                input
                    .as_object_mut()
                    .filter(|_| spelled != name)
                    .map(|input| input.shift_remove(&name));
            }
        }
        // Claude Code has other words for these two.
        let is_on = |value: &Value| gremio_catalog::fields::flag(value) == Some(true);
        if tool.name() == "task" && is_on(&input["worktree"]) {
            input["isolation"] = json!("worktree");
        }
        let access = gremio_catalog::fields::text(&input["access"]);
        let mut words = access.split([' ', ',', '+', '[', ']']);
        if tool.name() == "bash" && words.any(|word| ["full", "require_escalated"].contains(&word))
        {
            input["dangerouslyDisableSandbox"] = json!(true);
        }
        input
    }

    pub(crate) fn hook_fields(
        &self,
        tool: &dyn Tool,
        id: &str,
        arguments: &Arguments,
        output: Option<&ToolOutput>,
    ) -> Value {
        let input = self.hook_input(tool, arguments);
        let mut fields = json!({"tool_name": Self::hook_name(tool), "tool_use_id": id});
        match output {
            Some(output) if output.is_error => fields["error"] = json!(output.text),
            Some(output) if tool.name() == "bash" => {
                fields["tool_response"] =
                    json!({"stdout": output.text, "stderr": "", "interrupted": false})
            }
            Some(output) => {
                fields["tool_response"] =
                    json!({"output": output.text, "filePath": input["file_path"], "success": true})
            }
            None => {}
        }
        fields["tool_input"] = input;
        fields
    }
}
