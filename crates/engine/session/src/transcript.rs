//! A thread's events as Markdown.

use std::collections::HashSet;

use gremio_agent::{Decision, Event, EventKind, SegmentKind, Status, unrewound};
use gremio_host::ThreadSummary;
use gremio_llm::Content;
use gremio_sys::text::count;

const SHORT_LINES: usize = 8;
const SHORT_LINE_BYTES: usize = 300;

/// Writes a thread as Markdown. Unless `whole`, tool calls and results are cut to their first
/// lines, and attachments to their names.
pub fn markdown(thread: &ThreadSummary, events: &[Event], whole: bool) -> String {
    let parent = thread
        .parent
        .as_ref()
        .map(|parent| format!(", a subagent of {parent}"))
        .unwrap_or_default();
    let id = &thread.id;
    let agent = &thread.agent;
    let model = &thread.model;
    let usage = thread.usage;
    let mut blocks = vec![
        format!("# {}", thread.title),
        format!("Thread {id}{parent}: {agent} on {model}; {usage}"),
    ];
    let standing: HashSet<u64> = unrewound(events).iter().map(|event| event.seq).collect();
    for event in events {
        blocks.extend(block(event, whole, !standing.contains(&event.seq)));
    }
    blocks.join("\n\n") + "\n"
}

fn block(event: &Event, whole: bool, is_rewound: bool) -> Option<String> {
    let who = format!("{}{}", event.actor.name(), if is_rewound { " (rewound)" } else { "" });
    Some(match &event.kind {
        EventKind::Input { text, typed } => {
            format!("## {who}\n\n{}", typed.as_ref().filter(|_| !whole).unwrap_or(text))
        }
        EventKind::Reply(reply) => {
            let calls = reply
                .calls()
                .map(|call| format!("Calls `{}`:\n{}", call.name, fenced(&call.arguments, whole)));
            let parts: Vec<String> = [format!("## {who}"), reply.text()]
                .into_iter()
                .filter(|part| !part.is_empty())
                .chain(calls)
                .collect();
            parts.join("\n\n")
        }
        EventKind::ToolFinished { tool, content, is_error, .. } => {
            let text: String = content.iter().filter_map(Content::as_text).collect();
            format!(
                "`{tool}` {}:\n{}",
                if *is_error { "failed" } else { "returned" },
                fenced(&text, whole)
            )
        }
        EventKind::Attached(segment) if whole || segment.kind == SegmentKind::Message => {
            format!("> Attached {}:\n{}", segment.name, fenced(&segment.text, whole))
        }
        EventKind::Attached(segment) if segment.kind != SegmentKind::Skill => {
            format!("> Attached {}", segment.name)
        }
        EventKind::SkillLoaded { name, .. } => format!("> Skill `{name}` loaded by {who}"),
        EventKind::ApprovalAsked { reason, .. } => format!("> Asked: {reason}"),
        EventKind::ApprovalAnswered { decision, .. }
            if !matches!(decision, Decision::Refuse { .. }) =>
        {
            "> Allowed".into()
        }
        EventKind::SubagentStarted { agent, child, resumed, .. } => {
            let verb = if *resumed { "resumed" } else { "started" };
            format!("> Subagent `{agent}` {verb} in thread {child}")
        }
        EventKind::Spent { tool, usage } => format!("> `{tool}` used {usage}"),
        EventKind::SubagentFinished { agent, child, usage } => {
            format!("> Subagent `{agent}` (thread {child}) used {}", usage)
        }
        EventKind::Notice { message } | EventKind::Job { message, .. } => format!("> {message}"),
        EventKind::Compacted(compaction) => {
            let mut text = format!("> Gremio {}", compaction.describe());
            if let Some(summary) = &compaction.summary {
                text += &format!("\n{}", fenced(&summary.text, whole));
            }
            text
        }
        EventKind::Ran { command, output, .. } => {
            format!("## {who}\n\n{}", fenced(&format!("$ {command}\n{output}"), whole))
        }
        EventKind::Detached { name, .. } => format!("> Detached {name}"),
        EventKind::Forked { from } => format!("> Forked from thread {from}"),
        EventKind::Undone { files, redo, .. } => {
            let done = if *redo { "Redone" } else { "Undone" };
            format!("> {done}: {}", count(files.len(), "file"))
        }
        EventKind::Rewound { .. } => "> Rewound".into(),
        EventKind::TurnEnded(outcome) if outcome.status == Status::Interrupted => {
            "> Interrupted".into()
        }
        EventKind::TurnEnded(outcome) => format!("> Failed: {}", outcome.error.as_ref()?),
        _ => return None,
    })
}

/// Puts text in a code block. Unless `whole`, it is cut to a few short lines.
fn fenced(text: &str, whole: bool) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    if !whole {
        let more = lines.len().saturating_sub(SHORT_LINES);
        lines.truncate(SHORT_LINES);
        for line in &mut lines {
            if line.len() > SHORT_LINE_BYTES {
                line.replace_range(line.floor_char_boundary(SHORT_LINE_BYTES).., "…");
            }
        }
        if more > 0 {
            lines.push(format!("… {} more", count(more, "line")));
        }
    }
    let fence = fence_for(text);
    format!("{fence}\n{}\n{fence}", lines.join("\n"))
}

/// A Markdown fence that is longer than any run of backticks in `text`.
pub fn fence_for(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(longest.max(2) + 1)
}
