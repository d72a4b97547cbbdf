//! `todo`: the model's own checklist. The latest call in the log is the list.

use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_sys::text;
use serde_json::Value;

use crate::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};

const MAX_ITEMS: usize = 100;

pub(crate) struct Todo;

impl Tool for Todo {
    fn name(&self) -> &str {
        "todo"
    }

    fn spec(&self) -> ToolSpec {
        let description =
            "Set your checklist for a long task. Start items with [ ], [>] (doing) or [x].";
        spec(self.name(), description, &[("items", "strings")])
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        _: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let items = match arguments.list(&["items", "todos", "plan"])? {
            Some(items) if items.len() <= MAX_ITEMS => items,
            _ => {
                return Err(format!("`items` must be a list of at most {MAX_ITEMS} strings").into());
            }
        };
        let lines = items.iter().map(line).collect::<Result<Vec<String>, _>>()?;
        let done = lines.iter().filter(|line| line.starts_with("[x]")).count();
        let summary = format!("{done} of {} done", lines.len());
        let text = format!("{summary}\n{}", lines.join("\n"));
        Ok(Plan::new(summary, vec![Action::whole("todo")], async { Ok(ToolOutput::text(text)) }))
    }
}

/// An item is a string or, as other harnesses write it, an object with a status.
fn line(item: &Value) -> Result<String, ToolError> {
    if let Some(text) = item.as_str() {
        return Ok(marked(text, None));
    }
    let fields = Arguments::try_from(item.clone()).map_err(|_| "each item must be a string")?;
    let status = fields.optional_text(&["status"])?;
    let is_done = fields.flag(&["done"])?;
    let text = fields.text(&["content", "text", "step", "description", "title", "task"])?;
    Ok(marked(&text, status.as_deref().or(is_done.then_some("done"))))
}

fn marked(text: &str, status: Option<&str>) -> String {
    let has_mark = ["[ ]", "[>]", "[x]"].iter().any(|mark| text.starts_with(mark));
    let mark = match status {
        _ if has_mark => "",
        Some("completed" | "done" | "cancelled") => "[x] ",
        Some("in_progress" | "doing") => "[>] ",
        _ => "[ ] ",
    };
    format!("{mark}{}", text::one_line(text, 200))
}
