//! A request as the `messages` and `tools` that chat templates take. All its text is escaped, so
//! that none of it becomes a control token.

use gremio_llm::{Content, Message, Reply, Request, ToolResult, ToolSpec};
use serde_json::{Value, json};

use super::template::spaced_json;
use super::{CALL_CLOSE, CALL_OPEN, Vocabulary};

pub(super) struct Conversation {
    pub turns: Vec<Turn>,
    /// The tools' definitions, which are left out unless the template describes tools itself.
    pub tools: Vec<Value>,
}

#[derive(serde::Serialize)]
pub(super) struct Turn {
    role: &'static str,
    content: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
}

impl Conversation {
    /// Converts `request`. If the template does not know tools, then the tools, their calls and
    /// their results all become text.
    pub fn new(request: &Request, knows_tools: bool, vocabulary: &Vocabulary) -> Self {
        let mut conversation = Self { turns: Vec::new(), tools: Vec::new() };
        let mut system = vocabulary.escape(&request.system);
        if knows_tools {
            let declare = |tool| json!({"type": "function", "function": tool});
            conversation
                .tools
                .extend(request.tools.iter().map(|tool| vocabulary.escape_json(&declare(tool))));
        } else if !request.tools.is_empty() {
            append(&mut system, &describe_tools(&request.tools, vocabulary), "\n\n");
        }
        if !system.is_empty() {
            conversation.push("system", system, Vec::new());
        }
        for message in &request.messages {
            match message {
                Message::User(content) => {
                    conversation.push("user", vocabulary.escape(&flatten(content)), Vec::new());
                }
                Message::Assistant(reply) => {
                    conversation.push_reply(reply, knows_tools, vocabulary)
                }
                Message::Tool(result) => conversation.push_result(result, knows_tools, vocabulary),
            }
        }
        conversation
    }

    /// Makes the system text part of the first user turn. Returns false if there is no system text.
    pub fn fold_system(&mut self) -> bool {
        if self.turns.first().is_none_or(|turn| turn.role != "system") {
            return false;
        }
        self.turns[0].role = "user";
        for turn in std::mem::take(&mut self.turns) {
            self.push(turn.role, turn.content, turn.tool_calls);
        }
        true
    }

    fn push_reply(&mut self, reply: &Reply, knows_tools: bool, vocabulary: &Vocabulary) {
        let mut text = vocabulary.escape(&reply.text());
        let mut calls = Vec::new();
        for call in reply.calls() {
            let arguments = serde_json::from_str(&call.arguments);
            let arguments: Value = arguments.unwrap_or_else(|_| call.arguments.as_str().into());
            let call = vocabulary.escape_json(&json!({"name": call.name, "arguments": arguments}));
            if knows_tools {
                calls.push(json!({"type": "function", "function": call}));
            } else {
                append(&mut text, &format!("{CALL_OPEN}{}{CALL_CLOSE}", spaced_json(&call)), "\n");
            }
        }
        self.push("assistant", text, calls);
    }

    fn push_result(&mut self, result: &ToolResult, knows_tools: bool, vocabulary: &Vocabulary) {
        let flag = if result.is_error { "Error: " } else { "" };
        let text = vocabulary.escape(&format!("{flag}{}", flatten(&result.content)));
        if knows_tools {
            self.push("tool", text, Vec::new());
        } else {
            // Given tags here, a small model writes those where it means to open a call.
            let name = vocabulary.escape(&result.name);
            self.push("user", format!("Result of {name}:\n{text}"), Vec::new());
        }
    }

    /// Adds a turn. Turns of one role are joined, since many templates insist that roles alternate.
    fn push(&mut self, role: &'static str, content: String, tool_calls: Vec<Value>) {
        match self.turns.last_mut() {
            Some(last) if last.role == role && role != "tool" => {
                append(&mut last.content, &content, "\n\n");
                last.tool_calls.extend(tool_calls);
            }
            _ => self.turns.push(Turn { role, content, tool_calls }),
        }
    }
}

fn append(text: &mut String, more: &str, separator: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str(separator);
    }
    text.push_str(more);
}

fn flatten(content: &[Content]) -> String {
    let pieces =
        content.iter().map(|piece| piece.as_text().unwrap_or("[an image, which is not shown]"));
    pieces.collect::<Vec<_>>().join("\n\n")
}

/// Describes each tool in one line. The grammar enforces the schema, and each prompt token is slow
/// on a CPU.
fn describe_tools(tools: &[ToolSpec], vocabulary: &Vocabulary) -> String {
    let lines: String = tools.iter().map(signature).collect();
    format!(
        "You have these tools:\n{}To use one, write {CALL_OPEN}{{\"name\": NAME, \"arguments\": \
         {{...}}}}{CALL_CLOSE}. Otherwise answer in plain text.",
        vocabulary.escape(&lines)
    )
}

/// A line such as `- read(path, offset?): Reads a file.`
fn signature(tool: &ToolSpec) -> String {
    let required = tool.parameters["required"].as_array();
    let names = tool.parameters["properties"]
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys());
    let names = names.map(|name| match required {
        Some(required) if required.iter().any(|needed| needed == name) => name.clone(),
        _ => format!("{name}?"),
    });
    let line = tool.description.trim().lines().next().unwrap_or_default();
    let sentence = line.find(". ").map_or(line, |end| &line[..=end]);
    format!("- {}({}): {sentence}\n", tool.name, names.collect::<Vec<_>>().join(", "))
}
