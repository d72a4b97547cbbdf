//! What an editor is told of a tool call, a checklist or a verdict.

use std::path::Path;

use agent_client_protocol::v1::schema::*;
use gremio_agent::{Arguments, Outcome};
use gremio_catalog::contract::Finding;
use gremio_catalog::tools::{self, Activity};
use gremio_catalog::{Places, builtin_tools};
use gremio_llm::Content;
use gremio_sys::text::{count, one_line};
use serde_json::Value;

use crate::markdown::fenced;

const PATH: &[&str] = &[
    "path",
    "file_path",
    "absolute_path",
    "file",
    "filename",
    "target_file",
    "notebook_path",
    "dir_path",
];
const SUBJECT: &[&str] =
    &["command", "cmd", "pattern", "url", "query", "agent", "name", "question"];

/// Gremio's name for a tool that a model called by another harness's.
pub fn tool_name(called: &str) -> &str {
    match builtin_tools(called) {
        [first, ..] => first,
        [] => called,
    }
}

pub fn kind(tool: &str) -> ToolKind {
    match tools::named(tool_name(tool)).map_or(Activity::Other, |row| row.activity) {
        Activity::Read => ToolKind::Read,
        Activity::Edit => ToolKind::Edit,
        Activity::Execute => ToolKind::Execute,
        Activity::Search => ToolKind::Search,
        Activity::Fetch => ToolKind::Fetch,
        Activity::Think => ToolKind::Think,
        Activity::Other => ToolKind::Other,
    }
}

/// A command is its own title, since editors show that as code.
pub fn title(tool: &str, summary: &str) -> String {
    match tool_name(tool) {
        "bash" if !summary.is_empty() => summary.into(),
        _ => one_line(&format!("{tool} {summary}"), 200),
    }
}

/// A call as the model made it, which is all that is known of one that is then refused.
pub fn pending(
    id: ToolCallId,
    call: &gremio_llm::ToolCall,
    places: &Places,
    cwd: &Path,
) -> ToolCall {
    let parsed = Arguments::parse(&call.arguments);
    let input = parsed.as_ref().map_or_else(|_| call.arguments.clone().into(), Arguments::to_json);
    let arguments = parsed.unwrap_or_default();
    let kind = kind(&call.name);
    let text = |names| arguments.get(names).and_then(Value::as_str);
    let has_path = matches!(kind, ToolKind::Read | ToolKind::Edit | ToolKind::Search);
    let path = text(PATH).filter(|_| has_path).map(|path| places.absolute(path, cwd));
    let line =
        arguments.number(&["offset"]).ok().flatten().and_then(|offset| offset.try_into().ok());
    let subject = text(SUBJECT).map(String::from).or(path.as_ref().map(|path| places.show(path)));
    let location = |path| ToolCallLocation::new(path).line(line.filter(|line: &u32| *line > 0));
    ToolCall::new(id, title(&call.name, &subject.unwrap_or_default()))
        .name(call.name.clone())
        .kind(kind)
        .locations(path.map(location).into_iter().collect())
        .raw_input(input)
}

pub fn block(content: &Content) -> ContentBlock {
    match content {
        Content::Text { text } => text.into(),
        Content::Image { media_type, data } => {
            ContentBlock::Image(ImageContent::new(data, media_type))
        }
    }
}

/// Editors read text as Markdown, which only a subagent's answer is.
pub fn result(tool: &str, content: &[Content]) -> Vec<ToolCallContent> {
    let shown = |content: &Content| match content {
        Content::Text { text } if tool_name(tool) != "task" => fenced(text).into(),
        content => block(content).into(),
    };
    content.iter().map(shown).collect()
}

/// The checklist in the result of `todo`, which has the items in one form however the model wrote
/// them.
pub fn plan(result: &[Content]) -> Plan {
    let entry = |line: &str| {
        let status = match line.get(..3)? {
            "[x]" => PlanEntryStatus::Completed,
            "[>]" => PlanEntryStatus::InProgress,
            "[ ]" => PlanEntryStatus::Pending,
            _ => return None,
        };
        Some(PlanEntry::new(line[3..].trim(), PlanEntryPriority::Medium, status))
    };
    Plan::new(
        result.iter().filter_map(Content::as_text).flat_map(str::lines).filter_map(entry).collect(),
    )
}

/// Each finding is a place that the editor can go to.
pub fn verdict(id: ToolCallId, outcome: &Outcome, places: &Places, cwd: &Path) -> ToolCall {
    if outcome.findings.is_empty()
        && outcome.verdict == Some(gremio_catalog::contract::PassFail::Pass)
    {
        return ToolCall::new(id, "PASS").status(ToolCallStatus::Completed);
    }
    let path = |finding: &Finding| {
        let near = places.absolute(&finding.file, cwd);
        if near.exists() { near } else { places.absolute(&finding.file, &places.root) }
    };
    let line = |finding: &Finding| {
        let label = format!("`{}:{}-{}`", finding.file, finding.start, finding.end);
        let url = url::Url::from_file_path(path(finding));
        let link =
            url.map_or(label.clone(), |url| format!("[{label}](<{url}#L{}>)", finding.start));
        format!("- {link} {}", finding.description)
    };
    let location =
        |finding| ToolCallLocation::new(path(finding)).line(u32::try_from(finding.start).ok());
    ToolCall::new(id, format!("FAIL: {}", count(outcome.findings.len(), "finding")))
        .status(ToolCallStatus::Failed)
        .locations(outcome.findings.iter().map(location).collect())
        .content(vec![outcome.findings.iter().map(line).collect::<Vec<_>>().join("\n").into()])
}
