//! What one hook said, by its exit status and its output.

use gremio_sys::text;
use serde_json::Value;

use crate::{HookOutput, HostError};

const MAX_TEXT_BYTES: usize = 10_000;

/// A later variant is stricter, and wins when one hook gives several.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Decision {
    Allow,
    Ask,
    Block(String),
}

#[derive(Debug, Default)]
pub(super) struct Answer {
    pub decision: Option<Decision>,
    /// Why the turn must end, if the hook asks for that.
    pub stop_reason: Option<String>,
    /// What went wrong, if the hook crashed, timed out or said something that makes no sense.
    pub failure: Option<String>,
    /// What the model is to be told.
    pub context: Option<String>,
    /// What it printed, when that is not JSON.
    pub plain_output: Option<String>,
    /// What people are to be told.
    pub system_message: Option<String>,
    pub updated_input: Option<Value>,
    /// What it puts in place of a call's result.
    pub replacement: Option<String>,
}

impl Answer {
    /// JSON counts on every exit status. Status 2 blocks whatever the JSON says, and any other but
    /// 0 is a failure unless the JSON decides something.
    pub fn read(output: Result<HookOutput, HostError>) -> Self {
        let HookOutput { code, stdout, stderr } = match output {
            Ok(output) => output,
            Err(cause) => return Self { failure: Some(cause.to_string()), ..Self::default() },
        };
        let mut answer = match serde_json::from_str(&stdout) {
            Ok(json @ Value::Object(_)) => Self::from_json(&json),
            Err(error) if stdout.trim_start().starts_with("{\"") => {
                let failure = Some(format!("its output is not valid JSON ({error})"));
                Self { failure, ..Self::from_text(&stdout, code) }
            }
            _ => Self::from_text(&stdout, code),
        };
        match code {
            Some(0) => {}
            Some(2) => {
                answer.failure = None;
                if !matches!(answer.decision, Some(Decision::Block(_))) {
                    answer.decision = Some(Decision::Block(cut(&stderr)));
                }
            }
            _ if answer.decides() => {}
            _ if !stderr.trim().is_empty() => answer.failure = Some(text::one_line(&stderr, 300)),
            Some(code) => answer.failure = Some(format!("it exited with status {code}")),
            None => answer.failure = Some("a signal ended it".into()),
        }
        answer
    }

    fn decides(&self) -> bool {
        self.decision.is_some()
            || self.stop_reason.is_some()
            || self.updated_input.is_some()
            || self.replacement.is_some()
    }

    /// Output that is no JSON object counts only from a hook that succeeded.
    fn from_text(stdout: &str, code: Option<i32>) -> Self {
        let text = cut(stdout);
        let counts = code == Some(0) && !text.is_empty();
        Self { plain_output: counts.then_some(text), ..Self::default() }
    }

    fn from_json(json: &Value) -> Self {
        let specific = &json["hookSpecificOutput"];
        let reasons = [
            &specific["permissionDecisionReason"],
            &specific["decision"]["message"],
            &json["reason"],
            &json["stopReason"],
        ];
        let reason = cut(reasons.into_iter().find_map(Value::as_str).unwrap_or("no"));
        let outputs = [&specific["updatedToolOutput"], &specific["updatedMCPToolOutput"]];
        let mut answer = Self {
            context: specific["additionalContext"].as_str().map(cut),
            system_message: json["systemMessage"].as_str().map(cut),
            updated_input: specific.get("updatedInput").filter(|input| !input.is_null()).cloned(),
            replacement: outputs.into_iter().find(|output| !output.is_null()).map(as_text),
            ..Self::default()
        };
        if json["continue"] == false {
            answer.stop_reason = Some(json["stopReason"].as_str().map_or(reason.clone(), cut));
        }
        let decisions = [
            &specific["permissionDecision"],
            &specific["decision"]["behavior"],
            &json["decision"],
            &json["permissionDecision"],
        ];
        for word in decisions.into_iter().filter_map(Value::as_str) {
            let decision = match word.to_lowercase().as_str() {
                "deny" | "block" => Decision::Block(reason.clone()),
                "ask" | "defer" => Decision::Ask,
                "allow" | "approve" => Decision::Allow,
                _ => {
                    let word = text::one_line(word, 40);
                    answer.failure =
                        Some(format!("`{word}` is no decision; use allow, ask or deny"));
                    continue;
                }
            };
            answer.decision = answer.decision.take().max(Some(decision));
        }
        answer
    }
}

fn cut(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim().to_string()
}

/// The text of a result, in the shape of any of Claude Code's tools, gremio's or an app's. A shape
/// that is none of these is given as JSON, so the original never stands.
fn as_text(output: &Value) -> String {
    let joined = |parts: Vec<String>| {
        let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        parts.join("\n")
    };
    match output {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => joined(blocks.iter().map(as_text).collect()),
        Value::Object(fields) => {
            let keys = ["stdout", "stderr", "output", "file", "content", "text", "result", "error"];
            let parts: Vec<String> =
                keys.iter().filter_map(|key| fields.get(*key)).map(as_text).collect();
            if parts.is_empty() { output.to_string() } else { joined(parts) }
        }
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
