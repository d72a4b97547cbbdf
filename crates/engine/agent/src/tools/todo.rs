//! `todo`: the model's own checklist. The latest call in the log is the list.

use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use serde_json::Value;

use crate::{Arguments, Plan, Tool, ToolOutput, Turn, spec};

const MAX_ITEMS: usize = 100;

pub(super) struct Todo;

impl Tool for Todo {
    fn name(&self) -> &str {
        "todo"
    }

    fn spec(&self) -> ToolSpec {
        let description =
            "Set your checklist for a long task. Start items with [ ], [>] (doing) or [x].";
        spec("todo", description, &[("items", "strings")])
    }

    fn plan<'a>(&'a self, arguments: &Arguments, _: &'a Turn) -> Result<Plan<'a>, String> {
        let items = arguments.list(&["items", "todos", "plan"])?;
        let items = items
            .filter(|items| items.len() <= MAX_ITEMS)
            .ok_or("`items` must be a list of at most 100 strings")?;
        let lines = items.iter().map(line).collect::<Result<Vec<String>, _>>()?;
        let done = lines.iter().filter(|line| line.starts_with("[x]")).count();
        let summary = format!("{done} of {} done", lines.len());
        let text = format!("{summary}\n{}", lines.join("\n"));
        Ok(Plan::new(summary, vec![Action::whole("todo")], async { Ok(ToolOutput::text(text)) }))
    }
}

/// Other harnesses' items are objects with a status.
fn line(item: &Value) -> Result<String, String> {
    let (text, status) = match item.as_str() {
        Some(text) => (text.to_string(), None),
        None => {
            let item =
                Arguments::try_from(item.clone()).map_err(|_| "each item must be a string")?;
            let status =
                item.optional_text(&["status"])?.or(item.flag(&["done"])?.then(|| "done".into()));
            (item.text(&["content", "text", "step", "description", "title", "task"])?, status)
        }
    };
    let mark = match status.as_deref() {
        _ if ["[ ]", "[>]", "[x]"].iter().any(|mark| text.starts_with(mark)) => "",
        Some("completed" | "done" | "cancelled") => "[x] ",
        Some("in_progress" | "doing") => "[>] ",
        _ => "[ ] ",
    };
    Ok(format!("{mark}{}", gremio_sys::text::one_line(&text, 200)))
}
