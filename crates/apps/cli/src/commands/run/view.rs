//! Shows a run: its progress on standard error, and its answer alone on standard output.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::time::Duration;

use gremio_agent::composer::Message;
use gremio_agent::{Actor, Event, EventKind, Outcome, Status, ThreadId, Update};
use gremio_catalog::contract::Output;
use gremio_catalog::{Agent, Places};
use gremio_llm::{Content, Delta};
use gremio_sys::text;
use serde_json::json;

use super::progress::{ProgressEvent, ProgressLine};
use super::{Arguments, Format, findings};
use crate::screen;

/// A wait this long is a warning, which `--quiet` shows too.
const LONG_SILENCE: Duration = Duration::from_secs(60);

pub struct View {
    format: Format,
    quiet: bool,
    /// On a terminal the text appears as it comes, unless a contract may yet send it back.
    streams: bool,
    /// What has been streamed of the current reply, and of the last whole one.
    streamed: String,
    last_streamed: String,
    subagents: HashMap<ThreadId, String>,
    agent: String,
    progress_line: ProgressLine,
}

impl View {
    pub fn new(format: Format, arguments: &Arguments, agent: &Agent, message: &Message) -> Self {
        let is_plain = format == Format::Text
            && agent.contract.output == Output::Text
            && arguments.until.is_none();
        let named = message.agents.first().map_or(&agent.name, |agent| &agent.name);
        Self {
            format,
            quiet: arguments.quiet || format == Format::Json,
            streams: is_plain && !arguments.quiet && io::stdout().is_terminal(),
            streamed: String::new(),
            last_streamed: String::new(),
            subagents: HashMap::new(),
            progress_line: ProgressLine::new(),
            agent: arguments.until.clone().unwrap_or(named.clone()),
        }
    }

    pub fn show(&mut self, main: &ThreadId, update: &Update) {
        let as_json = self.format == Format::Json;
        if !matches!(update, Update::Delta { delta: Delta::Progress(_) | Delta::Reasoning(_), .. })
        {
            self.progress_line.clear();
        }
        match update {
            Update::Delta { thread, delta: Delta::Progress(progress) } if as_json => {
                screen::json(&ProgressEvent { thread, progress })
            }
            // Text that is being streamed shows its own progress.
            Update::Delta { delta: Delta::Progress(progress), .. }
                if !self.quiet && self.streamed.is_empty() =>
            {
                self.progress_line.show(*progress)
            }
            Update::Event(event) => {
                if as_json {
                    screen::json(event);
                }
                self.describe(main, event);
            }
            Update::Delta { thread, delta: Delta::Retry { attempt, attempts, wait, reason } } => {
                self.end_line();
                let seconds = wait.as_secs_f64();
                screen::note(&format!(
                    "warning: {reason}; retrying in {seconds:.1} s (attempt {} of {attempts})",
                    attempt + 1
                ));
                if as_json {
                    screen::json(&json!({
                        "type": "retry",
                        "thread": thread,
                        "attempt": attempt,
                        "wait": seconds,
                        "reason": reason,
                    }));
                }
            }
            Update::Delta { thread, delta: Delta::Waiting { what, waited, is_silent } } => {
                let seconds = waited.as_secs();
                if as_json {
                    screen::json(&json!({
                        "type": "waiting",
                        "thread": thread,
                        "for": what,
                        "seconds": seconds,
                    }));
                }
                let line = format!("waiting for {what} ({seconds} s so far)");
                if *is_silent && *waited >= LONG_SILENCE {
                    self.interrupt_stream(&format!("warning: {line}"));
                } else if !self.quiet && (*is_silent || self.streamed.is_empty()) {
                    self.interrupt_stream(&format!("· {line}"));
                }
            }
            Update::Delta { thread, delta: Delta::Text(text) } if as_json => {
                screen::json(&json!({"type": "delta", "thread": thread, "text": text}))
            }
            Update::Delta { thread, delta: Delta::Text(text) }
                if self.streams && thread == main =>
            {
                self.streamed += text;
                screen::print(text);
            }
            Update::Delta { .. } | Update::Output { .. } | Update::Idle { .. } => {}
        }
    }

    /// Shows a note on a line of its own, in the middle of a reply that goes on.
    fn interrupt_stream(&self, note: &str) {
        if !self.streamed.is_empty() && !self.streamed.ends_with('\n') {
            screen::line("");
        }
        screen::note(note);
    }

    fn end_line(&mut self) {
        if !self.streamed.is_empty() && !self.streamed.ends_with('\n') {
            screen::line("");
        }
        self.last_streamed = std::mem::take(&mut self.streamed);
    }

    fn describe(&mut self, main: &ThreadId, event: &Event) {
        let whose = self
            .subagents
            .get(&event.thread)
            .map(|name| format!("  [{name}] "))
            .unwrap_or_default();
        let line = match &event.kind {
            EventKind::Reply(reply) if event.thread == *main => {
                self.end_line();
                let is_aside = !self.streams && reply.calls().next().is_some();
                Some(reply.text().trim().to_string()).filter(|text| is_aside && !text.is_empty())
            }
            EventKind::ToolStarted { tool, summary, .. } if tool != "skill" => {
                Some(format!("· {tool} {}", text::one_line(summary, 160)))
            }
            EventKind::ToolFinished { tool, content, is_error: true, .. } => {
                let said = content.iter().find_map(Content::as_text).unwrap_or_default();
                // A command's last line says how it ended; any other failure starts with its cause.
                let cause = if said.ends_with(']') {
                    said.lines().next_back()
                } else {
                    said.lines().next()
                };
                Some(format!("  {tool}: {}", text::one_line(cause.unwrap_or_default(), 400)))
            }
            EventKind::SkillLoaded { name, .. } => {
                let by = match event.actor {
                    Actor::Person => "you asked",
                    Actor::Agent(_) => "the model asked",
                    Actor::Gremio => "the best match",
                };
                Some(format!("· skill {name} ({by})"))
            }
            EventKind::FileOpened { name, .. } if event.actor == Actor::Gremio => {
                Some(format!("· file {name} (brought for the model)"))
            }
            EventKind::Attached(segment) if segment.name == "contract" => {
                Some("· the answer broke its contract and was sent back".into())
            }
            EventKind::Compacted(compaction) => Some(format!("· {}", compaction.describe())),
            EventKind::SubagentStarted { agent, child, .. } => {
                self.subagents.insert(child.clone(), agent.clone());
                None
            }
            EventKind::SubagentFinished { agent, child, usage } => {
                Some(format!("· {agent} finished (thread {child}: {})", usage))
            }
            EventKind::Job { message, .. } => Some(format!("· {message}")),
            EventKind::Notice { message } => return screen::note(&format!("warning: {message}")),
            _ => None,
        };
        if let Some(line) = line {
            self.progress(&format!("{whose}{line}"));
        }
    }

    pub fn progress(&self, line: &str) {
        if !self.quiet {
            screen::note(line);
        }
    }

    pub fn finish(&mut self, thread: &ThreadId, outcome: &Outcome, places: &Places) {
        // The last reply may be only the end of the answer, or have reasoning before it.
        let last = self.last_streamed.trim();
        let shown =
            last.ends_with(&outcome.answer) || !last.is_empty() && outcome.answer.ends_with(last);
        self.end_line();
        match self.format {
            Format::Json => {
                let mut done = json!({"type": "done", "thread": thread});
                for (key, value) in json!(outcome).as_object().into_iter().flatten() {
                    done[key] = value.clone();
                }
                screen::json(&done);
            }
            Format::Sarif => screen::json(&findings::sarif(outcome, &self.agent, places)),
            Format::Github if outcome.verdict.is_some() => {
                screen::line(&findings::annotations(outcome, &self.agent, places))
            }
            // The runner would obey an answer's line that starts with `::`.
            Format::Github => screen::line(&outcome.answer.replace("::", ":\u{200b}:")),
            Format::Text if shown || outcome.status != Status::Done => {}
            Format::Text => screen::line(&outcome.answer),
        }
        match outcome.status {
            Status::Done => {}
            Status::Failed => {
                screen::note(&format!("error: {}", outcome.error.as_deref().unwrap_or_default()))
            }
            Status::Interrupted => {
                screen::note("Interrupted; `gremio run --continue` goes on from here.")
            }
        }
        let changed = match outcome.changed.len() {
            0 => String::new(),
            count => format!("; {} changed", screen::count(count, "file")),
        };
        self.progress(&format!("thread {thread}: {}{changed}", outcome.usage));
    }
}
