//! Tools and their results, worded for a model that has no catalog and none of gremio's prompt.

use gremio_agent::{ClientOffer, Outcome, spec};
use gremio_catalog::Catalog;
use gremio_catalog::contract::Output;
use gremio_llm::{Content, ToolSpec};
use serde_json::{Value, json};

use crate::relay::CallRecord;

const SEARCH: &str = "Find this project's skills and docs by keywords. They are listed \
    nowhere else, so search before you start a task.";
const LOAD: &str = "Load a skill or doc that skill_search found, then follow it.";
const TASK: &str = "Give work to an agent, which sees only your prompt: name its inputs there.";

pub fn describe(ClientOffer { spec: given, is_custom }: &ClientOffer) -> Value {
    let builtin = if *is_custom { "" } else { given.name.as_str() };
    let ToolSpec { name, description, parameters } = match builtin {
        "skill_search" => ToolSpec { description: SEARCH.into(), ..given.clone() },
        "skill" => ToolSpec { description: LOAD.into(), ..given.clone() },
        "task" => {
            let description = format!("{TASK} {}", given.description);
            spec("task", &description, &[("agent", "string"), ("prompt", "string")])
        }
        _ => given.clone(),
    };
    let mut tool = json!({"name": name, "description": description, "inputSchema": parameters});
    // Loading is not marked so, as a skill may run commands.
    if builtin == "skill_search" {
        tool["annotations"] = json!({"readOnlyHint": true});
    }
    tool
}

pub fn result(tool: &str, outcome: &Outcome, mut record: CallRecord, catalog: &Catalog) -> Value {
    let (mut content, is_error) = record.result.take().unwrap_or_else(|| {
        (vec![Content::text(outcome.error.as_deref().unwrap_or("It was interrupted."))], true)
    });
    if let Some(Content::Text { text }) = content.first_mut() {
        if tool == "skill" {
            point_to_side_files(text);
        }
        if let Some(thread) = record.thread.as_ref().filter(|_| !outcome.changed.is_empty()) {
            *text += &format!("\n\n[files changed; `gremio thread undo {thread}` puts them back]");
        }
    }
    let block = |content: &Content| match content {
        Content::Text { text } => json!({"type": "text", "text": text}),
        Content::Image { media_type, data } => {
            json!({"type": "image", "mimeType": media_type, "data": data})
        }
    };
    let mut result =
        json!({"content": content.iter().map(block).collect::<Vec<_>>(), "isError": is_error});
    if let Some(mut checked) = checked(&record, catalog).filter(|_| !is_error) {
        // Some clients show the model this in place of the content.
        checked["text"] = json!(content.first().and_then(Content::as_text));
        result["structuredContent"] = checked;
    }
    result
}

/// A skill's folder may be outside what the client lets its model read.
pub fn point_to_side_files(text: &mut String) {
    let name = text.strip_prefix("<skill name=\"").and_then(|rest| rest.split('"').next());
    if let Some(name) = name.filter(|_| text.contains("\nIts other files, ")) {
        *text += &format!(
            "\nIf you cannot read its files there, load `{name}/FILE` as a skill, with a line \
             to start from as `arguments`."
        );
    }
}

/// An answer that has met its agent's contract.
fn checked(record: &CallRecord, catalog: &Catalog) -> Option<Value> {
    let ((agent, _), answer) = record.agent.as_ref().zip(record.answer.as_ref())?;
    match catalog.agent(agent)?.contract.output {
        Output::Text => None,
        Output::PassFail => Some(json!({"verdict": answer.verdict, "findings": answer.findings})),
        Output::Json(_) => {
            Some(json!({"output": serde_json::from_str::<Value>(&answer.answer).ok()?}))
        }
    }
}
