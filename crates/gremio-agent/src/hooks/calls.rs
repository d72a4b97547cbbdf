//! A tool call under the names that Claude Code's hooks expect.

use serde_json::{Value, json};

use crate::{Arguments, Tool, ToolOutput, Turn};

type Renamed = &'static [(&'static str, &'static str)];

/// Each built-in tool's name there, and the arguments whose names differ.
const SPELLINGS: &[(&str, &str, Renamed)] = &[
    ("read", "Read", &[("path", "file_path")]),
    ("write", "Write", &[("path", "file_path")]),
    (
        "edit",
        "Edit",
        &[
            ("path", "file_path"),
            ("old", "old_string"),
            ("new", "new_string"),
            ("all", "replace_all"),
        ],
    ),
    ("bash", "Bash", &[("background", "run_in_background")]),
    ("grep", "Grep", &[]),
    ("glob", "Glob", &[]),
    ("webfetch", "WebFetch", &[]),
    ("todo", "TodoWrite", &[("items", "todos")]),
    ("task", "Agent", &[("agent", "subagent_type")]),
    ("skill", "Skill", &[("name", "skill"), ("arguments", "args")]),
];

impl Turn {
    pub(crate) fn hook_name(tool: &dyn Tool) -> &str {
        let builtin =
            SPELLINGS.iter().find(|(name, ..)| *name == tool.name()).map(|(_, name, _)| *name);
        let from_app = tool
            .key()
            .split('|')
            .filter(|name| name.starts_with("mcp__"))
            .max_by_key(|name| name.len());
        builtin.or(from_app).unwrap_or(tool.name())
    }

    /// The arguments are the ones that the tool took, so no other spelling gets past a guard.
    pub(crate) fn hook_fields(
        &self,
        tool: &dyn Tool,
        id: &str,
        arguments: &Arguments,
        output: Option<&ToolOutput>,
    ) -> Value {
        let mut input = arguments.to_json();
        if let Some((.., renamed)) = SPELLINGS.iter().find(|(name, ..)| *name == tool.name()) {
            for (name, value) in arguments.taken() {
                let spelled = renamed
                    .iter()
                    .find(|(ours, _)| *ours == name)
                    .map_or(&*name, |(_, theirs)| theirs);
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
