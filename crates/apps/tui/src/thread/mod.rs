//! The thread as it is shown: the lines that are ready to print, and those that still change.

mod cell;
mod log;

use std::collections::VecDeque;

pub use cell::{Cell, Tone, asked};
use gremio_agent::{Event, EventKind, ThreadId, Update};
use gremio_llm::{Delta, Progress};
use gremio_session::Session;
use gremio_sys::text::{count, one_line};
use gremio_widgets::{Line, Markdown, wrap};
pub use log::Log;

use crate::look::Look;

/// How many cells of a resumed thread are printed. The pager has the rest.
const CELLS_REPLAYED: usize = 60;
const OUTPUT_ROWS: usize = 4;
const MAX_THOUGHT_BYTES: usize = 2000;

pub struct Feed {
    pub look: Look,
    /// The thread's own log, then its subagents' in the order in which they started.
    pub logs: Vec<Log>,
    /// How many of the first log's cells are in `finished` or past it.
    printed: usize,
    finished: VecDeque<Line>,
    follows_brief: bool,
    stream: Stream,
    thought: String,
    /// How far an embedded model has got with the reply that is awaited.
    progress: Option<Progress>,
    /// The last lines of the running command.
    output: String,
}

/// Whether an empty line comes before what is printed.
#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    /// An empty line always comes first.
    Apart,
    /// An empty line comes first, unless what was printed last was brief too.
    Brief,
    /// No empty line is added.
    Joined,
}

impl Spacing {
    fn of(cell: &Cell) -> Self {
        if cell.is_brief() { Self::Brief } else { Self::Apart }
    }
}

enum Stream {
    /// Nothing is printed yet, since the text so far may be a verdict.
    Waiting(String),
    Printing(Box<Markdown>),
}

impl Feed {
    pub fn new(look: Look, session: &Session, events: &[Event]) -> Self {
        let mut feed = Self {
            look,
            logs: vec![Log::new(session.id().clone(), "")],
            printed: 0,
            finished: VecDeque::new(),
            follows_brief: false,
            stream: Stream::Waiting(String::new()),
            thought: String::new(),
            progress: None,
            output: String::new(),
        };
        for (at, event) in events.iter().enumerate() {
            feed.fold(event);
            // The subagents that may be printed are read now, and the others when they are looked
            // at.
            if let EventKind::SubagentStarted { child, .. } = &event.kind
                && let Some(log) = feed.logs.last_mut()
                && events.len() - at < 5 * CELLS_REPLAYED
            {
                log.replay(&session.stored_events(child));
            }
        }
        feed.logs[0].replay(&[]);
        feed.printed = feed.logs[0].cells.len().saturating_sub(CELLS_REPLAYED);
        if feed.printed > 0 {
            feed.say(Tone::Aside, "ctrl+o shows what came before");
        }
        feed.print_new();
        feed
    }

    fn fold(&mut self, event: &Event) {
        let place =
            |logs: &[Log], thread: &ThreadId| logs.iter().rposition(|log| log.thread == *thread);
        let Some(at) = place(&self.logs, &event.thread) else { return };
        match &event.kind {
            EventKind::SubagentStarted { agent, child, .. } => {
                self.logs.push(Log::new(child.clone(), agent))
            }
            EventKind::SubagentFinished { child, .. } => {
                let split = place(&self.logs, child).unwrap_or(self.logs.len());
                let (earlier, later) = self.logs.split_at_mut(split.max(at + 1));
                earlier[at].apply(event, later.first().filter(|log| !log.cells.is_empty()));
            }
            // A subagent's warnings are the person's business too.
            EventKind::Notice { message } if at > 0 => {
                let warning = format!("{}: {message}", self.logs[at].agent);
                self.logs[0].push(Cell::Note(Tone::Warning, warning));
            }
            // What a person answered stays on their screen, whoever asked.
            EventKind::ApprovalAnswered { .. } | EventKind::QuestionAnswered { .. } if at > 0 => {
                let known = self.logs[at].cells.len();
                self.logs[at].apply(event, None);
                let answers = self.logs[at].cells[known..].to_vec();
                self.logs[0].cells.extend(answers);
            }
            _ => self.logs[at].apply(event, None),
        }
    }

    pub fn apply(&mut self, update: &Update) {
        let own = self.logs[0].thread.clone();
        match update {
            Update::Event(event) => {
                let is_own = event.thread == own;
                self.progress = None;
                let ends_stream =
                    is_own && matches!(event.kind, EventKind::Reply(_) | EventKind::TurnEnded(_));
                let was_printed = ends_stream && self.end_stream();
                self.fold(event);
                if was_printed && matches!(event.kind, EventKind::Reply(_)) {
                    self.printed = self.logs[0].cells.len();
                }
                if is_own
                    && matches!(
                        event.kind,
                        EventKind::ToolFinished { .. } | EventKind::TurnEnded(_)
                    )
                {
                    self.output.clear();
                }
                self.print_new();
            }
            Update::Delta { delta: Delta::Retry { attempt, attempts, wait, reason }, thread } => {
                let void = if *thread == own && self.end_stream() {
                    "; the text above is void"
                } else {
                    ""
                };
                let seconds = wait.as_secs_f64();
                let next = attempt + 1;
                self.say(
                    Tone::Warning,
                    &format!(
                        "{reason}; trying again in {seconds:.1} s ({next} of {attempts}){void}"
                    ),
                );
            }
            Update::Delta { thread, delta: Delta::Text(text) } if *thread == own => {
                self.stream(text)
            }
            Update::Delta { thread, delta: Delta::Reasoning(text) } if *thread == own => {
                self.thought += text;
                let excess = self.thought.len().saturating_sub(MAX_THOUGHT_BYTES);
                self.thought.drain(..self.thought.floor_char_boundary(excess));
            }
            Update::Delta { delta: Delta::Progress(progress), .. } => {
                self.progress = Some(*progress)
            }
            Update::Output { thread, text } if *thread == own => self.output.clone_from(text),
            Update::Delta { .. } | Update::Output { .. } | Update::Idle { .. } => {}
        }
    }

    fn stream(&mut self, text: &str) {
        self.thought.clear();
        match &mut self.stream {
            Stream::Printing(markdown) => self.finished.extend(markdown.push(text)),
            Stream::Waiting(start) => {
                *start += text;
                if !log::may_be_verdict(start) {
                    let start = std::mem::take(start);
                    self.stream =
                        Stream::Printing(Box::new(Markdown::new(self.look.theme, self.look.width)));
                    self.print(vec![Line::default()], Spacing::Joined);
                    self.stream(&start);
                }
            }
        }
    }

    /// Returns whether any of the reply was printed.
    fn end_stream(&mut self) -> bool {
        self.thought.clear();
        let Stream::Printing(markdown) =
            std::mem::replace(&mut self.stream, Stream::Waiting(String::new()))
        else {
            return false;
        };
        self.finished.extend(markdown.finish());
        true
    }

    fn print_new(&mut self) {
        while let Some(cell) = self.logs[0].cells.get(self.printed) {
            // While the agent works, its checklist is among the live lines.
            let is_live = matches!(cell, Cell::Todo(_));
            let lines = if is_live { Vec::new() } else { cell.lines(self.look, false) };
            let spacing = Spacing::of(cell);
            self.printed += 1;
            self.print(lines, spacing);
        }
    }

    /// Queues lines for the scrollback.
    pub fn print(&mut self, lines: Vec<Line>, spacing: Spacing) {
        if lines.is_empty() {
            return;
        }
        if spacing == Spacing::Apart || (spacing == Spacing::Brief && !self.follows_brief) {
            self.finished.push_back(Line::default());
        }
        self.finished.extend(lines);
        self.follows_brief = spacing == Spacing::Brief;
    }

    /// Prints something that is no part of the thread.
    pub fn say(&mut self, tone: Tone, text: &str) {
        let cell = Cell::Note(tone, text.into());
        self.print(cell.lines(self.look, true), Spacing::of(&cell));
    }

    pub fn resize(&mut self, width: usize) {
        self.look.width = width;
        if let Stream::Printing(markdown) = &mut self.stream {
            markdown.set_width(width);
        }
    }

    /// Whether part of a reply has been printed, and more is to come.
    pub fn is_printing_reply(&self) -> bool {
        matches!(self.stream, Stream::Printing(_))
    }

    /// Whether an agent is waiting for a command.
    pub fn runs_command(&self) -> bool {
        let mut open = self.logs.iter().flat_map(|log| &log.open);
        open.any(|open| open.has_started && open.call.tool == "bash")
    }

    pub fn take_finished(&mut self) -> Vec<Line> {
        self.finished.drain(..).collect()
    }

    /// What is being written and what is running. While a question `is_open`, the checklist is left
    /// out, so that it does not part the question from what that is about.
    pub fn live(&self, spinner: &str, is_open: bool) -> Vec<Line> {
        let look = self.look;
        let theme = self.look.theme;
        let own = &self.logs[0];
        let mut lines: Vec<Line> = match &self.stream {
            Stream::Printing(markdown) => markdown
                .pending()
                .into_iter()
                .flat_map(|line| wrap(line, look.width, &Line::default()))
                .collect(),
            Stream::Waiting(_) => Vec::new(),
        };
        if let Some(progress) = self.progress
            && matches!(self.stream, Stream::Waiting(_))
        {
            lines.extend(look.plain(&progress.to_string(), theme.dim));
        }
        if let Some(thought) = self.thought.lines().rfind(|line| !line.trim().is_empty()) {
            lines.push(Line::default());
            lines.extend(look.plain(thought, theme.dim.italic()).pop());
        }
        let doing = |log: &Log| {
            log.open
                .iter()
                .filter(|open| open.has_started)
                .map(|open| open.call.clone())
                .collect::<Vec<_>>()
        };
        let written = lines.len();
        for call in doing(own).iter().filter(|call| call.tool != "task" && !call.asks()) {
            lines.push(look.folded(
                &[(spinner, theme.accent), (&call.tool, theme.bold), (" ", theme.text)],
                &call.summary,
                &[],
            ));
        }
        let output: Vec<&str> =
            self.output.trim_end().split(['\n', '\r']).filter(|line| !line.is_empty()).collect();
        let last = &output[output.len().saturating_sub(OUTPUT_ROWS)..];
        lines.extend(last.iter().map(|line| look.line(&[("  ", theme.dim), (line, theme.dim)])));
        for child in self.logs[1..].iter().filter(|log| log.is_running) {
            let head =
                [(spinner, theme.accent), (child.agent.as_str(), theme.bold), (" ", theme.text)];
            lines.push(look.folded(
                &head,
                &child.task,
                &[(&format!(" · {} (ctrl+o)", count(child.calls, "call")), theme.dim)],
            ));
            let now = doing(child)
                .pop()
                .map(|call| format!("  {} {}", call.tool, one_line(&call.summary, 200)));
            lines.extend(now.map(|now| look.line(&[(&now, theme.dim)])));
        }
        if lines.len() > written && (written > 0 || !self.follows_brief) {
            lines.insert(written, Line::default());
        }
        let has_work_left = own.todo.contains("\n[ ]") || own.todo.contains("\n[>]");
        if has_work_left && !is_open {
            lines.push(Line::default());
            lines.extend(cell::checklist(&nearby(&own.todo), look));
        }
        lines
    }
}

/// The checklist's heading, and a few items from just before the first that is not done.
fn nearby(list: &str) -> String {
    let lines: Vec<&str> = list.lines().collect();
    let next =
        lines.iter().skip(1).position(|line| !line.starts_with("[x]")).unwrap_or(lines.len());
    let from = next.min(lines.len().saturating_sub(6)).max(1);
    lines
        .iter()
        .take(1)
        .chain(lines.iter().skip(from).take(6))
        .copied()
        .collect::<Vec<_>>()
        .join("\n")
}
