//! The fold from one thread's events to its cells, and to what it is doing now.

use std::collections::HashMap;

use gremio_agent::{
    Actor, Decision, Event, EventKind, Outcome, Question, SegmentKind, Status, ThreadId,
};
use gremio_catalog::tokens::estimate;
use gremio_llm::{Content, Part};
use gremio_sys::text::count;

use super::cell::{Call, Cell, Tone};
use crate::look::brief;

/// A turn that takes this long says how long it took. A shorter one was watched from start to end.
const LONG_TURN_SECONDS: i64 = 30;

pub struct Log {
    pub thread: ThreadId,
    pub agent: String,
    pub cells: Vec<Cell>,
    /// The calls of the last reply that have no result yet.
    pub open: Vec<OpenCall>,
    pub is_running: bool,
    /// The thread's first message.
    pub task: String,
    pub calls: usize,
    /// The latest checklist.
    pub todo: String,
    /// An answer that may be a verdict, which is drawn in its place.
    held: Option<String>,
    /// Who loaded the skill that the next event holds.
    loading: Option<(String, Actor)>,
    /// Whether the last reply was a subagent's answer, passed on.
    is_passed_on: bool,
    cells_before_turn: usize,
    /// When the latest turn began, in seconds.
    started: i64,
    verdict: Option<Cell>,
    /// The question of each approval that has no answer yet, and whether a yes to it lasts.
    questions: HashMap<String, (String, bool)>,
    /// What the model asked last. It asks one call at a time.
    asked: Vec<Question>,
    /// Whether the person has answered the call that is running.
    is_answered: bool,
}

pub struct OpenCall {
    id: String,
    pub has_started: bool,
    pub call: Call,
}

/// Whether a text that starts like this may turn out to be PASS or FAIL.
pub fn may_be_verdict(text: &str) -> bool {
    let first = text.trim_start().lines().next().unwrap_or_default().trim_end();
    ["PASS", "FAIL"].iter().any(|word| word.starts_with(first))
}

impl Log {
    pub fn new(thread: ThreadId, agent: &str) -> Self {
        Self {
            thread,
            agent: agent.into(),
            cells: Vec::new(),
            open: Vec::new(),
            is_running: false,
            task: String::new(),
            calls: 0,
            todo: String::new(),
            held: None,
            loading: None,
            is_passed_on: false,
            cells_before_turn: 0,
            started: 0,
            verdict: None,
            questions: HashMap::new(),
            asked: Vec::new(),
            is_answered: false,
        }
    }

    pub fn push(&mut self, cell: Cell) {
        self.cells.extend(self.held.take().map(Cell::Text));
        self.cells.push(cell);
    }

    /// Applies the events of a thread that no process is running. A call that had started may have
    /// partly run.
    pub fn replay(&mut self, events: &[Event]) {
        for event in events {
            self.apply(event, None);
        }
        for open in self.open.iter_mut().filter(|open| open.has_started) {
            open.has_started = false;
            if open.call.asks() {
                let note = format!("gremio stopped before you answered: {}", open.call.summary);
                self.cells.push(Cell::Note(Tone::Warning, note));
                continue;
            }
            let call = gremio_sys::text::one_line(
                &format!("{} {}", open.call.tool, open.call.summary),
                200,
            );
            self.cells.push(Cell::Note(
                Tone::Warning,
                format!("gremio stopped during `{call}`, which may have partly run"),
            ));
        }
        self.is_running = false;
    }

    fn note(&mut self, tone: Tone, text: impl Into<String>) {
        self.push(Cell::Note(tone, text.into()));
    }

    /// `child` is the log of the subagent that the event is about, if that is at hand.
    pub fn apply(&mut self, event: &Event, child: Option<&Self>) {
        let loading = self.loading.take();
        match &event.kind {
            EventKind::Configured { agent, .. } => self.agent.clone_from(agent),
            EventKind::TurnStarted => {
                self.is_running = true;
                self.cells_before_turn = self.cells.len();
                self.started = event.at.as_second();
            }
            EventKind::Input { text, typed } => {
                let said = typed.as_ref().unwrap_or(text);
                if self.task.is_empty() {
                    self.task = gremio_sys::text::one_line(said, 200);
                }
                self.push(Cell::Said(said.clone()));
            }
            EventKind::SkillLoaded { name, .. } => {
                self.loading = Some((name.clone(), event.actor.clone()))
            }
            EventKind::Attached(segment) => match (segment.kind, loading) {
                (_, Some(skill)) => self.loaded(skill, &segment.text),
                // A device is on the screen already, live.
                (SegmentKind::Reference, _) if segment.name.starts_with(gremio_agent::DEVICE) => {}
                (SegmentKind::Reference, _) => {
                    let kind = if segment.image.is_some() { "image" } else { "file" };
                    let by =
                        if event.actor == Actor::Gremio { "changed" } else { asker(&event.actor) };
                    let tokens = segment.image.is_none().then(|| estimate(&segment.text));
                    self.push(Cell::Joined {
                        kind,
                        name: segment.name.clone(),
                        by: by.into(),
                        tokens,
                    });
                }
                _ if segment.name == "contract" => {
                    self.note(Tone::Aside, "the answer broke its contract and was sent back")
                }
                _ => {}
            },
            EventKind::AppAttached { name, found } if found.is_empty() => self.push(Cell::Joined {
                kind: "app",
                name: name.clone(),
                by: asker(&event.actor).into(),
                tokens: None,
            }),
            EventKind::Reply(reply) => self.replied(reply),
            EventKind::ApprovalAsked {
                approval,
                reason,
                call_id,
                summary,
                change,
                yes_lasts,
                tool,
                ..
            } => {
                self.questions.insert(approval.clone(), (reason.clone(), *yes_lasts));
                for open in self.open.iter_mut().filter(|open| Some(&open.id) == call_id.as_ref()) {
                    // A running command keeps its own line when git's files are asked about.
                    if open.has_started && open.call.tool != *tool {
                        continue;
                    }
                    open.call.summary.clone_from(summary);
                    open.call.was_shown = change.is_some();
                }
            }
            EventKind::ApprovalAnswered { approval, decision } => {
                let (reason, yes_lasts) = self.questions.remove(approval).unwrap_or_default();
                let answer = match decision {
                    _ if event.actor == Actor::Gremio => "The command ended first.",
                    Decision::Allow if yes_lasts => "Yes, for now.",
                    Decision::Allow => "Yes, once.",
                    Decision::Always => "Yes, always in this thread.",
                    Decision::AlwaysInProject => "Yes, always in this project.",
                    Decision::Refuse { .. } => "No.",
                };
                let question = reason.split_inclusive("? ").next().unwrap_or_default().trim_end();
                self.note(Tone::Aside, format!("{question} {answer}"))
            }
            EventKind::QuestionAsked { questions, plan, .. } => {
                self.asked.clone_from(questions);
                if let Some(plan) = plan {
                    self.push(Cell::Text(plan.clone()));
                }
            }
            EventKind::QuestionAnswered { answers, .. } => {
                self.is_answered = true;
                for (question, answer) in std::mem::take(&mut self.asked).iter().zip(answers) {
                    let answer = question.describe(answer).unwrap_or("(no answer)".into());
                    self.note(Tone::Aside, format!("{} {answer}", question.text));
                }
            }
            EventKind::Job { message, .. } => self.note(Tone::Aside, message),
            EventKind::ToolStarted { call_id, tool, summary } => {
                for open in self.open.iter_mut().filter(|open| open.id == *call_id) {
                    open.has_started = true;
                    open.call.tool.clone_from(tool);
                    open.call.summary.clone_from(summary);
                }
            }
            EventKind::ToolFinished { call_id, content, is_error, change, .. } => {
                let at = self.open.iter().position(|open| open.id == *call_id);
                let call = at.map(|at| self.open.remove(at).call).unwrap_or_default();
                let output: String = content.iter().filter_map(Content::as_text).collect();
                self.calls += 1;
                let is_answered = std::mem::take(&mut self.is_answered);
                match (call.tool.as_str(), loading) {
                    // The question and its answer have cells of their own.
                    _ if is_answered => {}
                    (_, Some(skill)) => self.loaded(skill, &output),
                    ("todo", _) if !is_error => {
                        self.todo.clone_from(&output);
                        self.push(Cell::Todo(output));
                    }
                    // The subagent has a cell of its own.
                    ("task", _) if !is_error => {}
                    _ => self.push(Cell::Call(Call {
                        output,
                        is_error: *is_error,
                        change: change.clone(),
                        ..call
                    })),
                }
            }
            EventKind::SubagentFinished { agent, usage, .. } => {
                let calls = child
                    .map(|child| format!("{} · ", count(child.calls, "call")))
                    .unwrap_or_default();
                let outcome = format!("{calls}{} tokens", brief(usage.input + usage.output));
                let task = child.map(|child| child.task.clone()).unwrap_or_default();
                self.push(Cell::Subagent { agent: agent.clone(), task, outcome });
                self.cells.extend(child.and_then(|child| child.verdict.clone()));
                self.is_passed_on = child.is_some_and(|child| child.verdict.is_some());
            }
            EventKind::Ran { command, output, is_error } => self.push(Cell::Ran {
                command: command.clone(),
                output: output.clone(),
                is_error: *is_error,
            }),
            EventKind::Compacted(compaction) => self.note(Tone::Aside, compaction.describe()),
            EventKind::Detached { name, .. } => self.note(Tone::Aside, format!("detached {name}")),
            EventKind::Undone { files, redo, .. } => {
                let verb = if *redo { "redid" } else { "undid" };
                self.note(
                    Tone::Aside,
                    format!("{verb} the changes to {}", count(files.len(), "file")),
                )
            }
            EventKind::Rewound { .. } => self.note(Tone::Aside, "later turns were rewound"),
            EventKind::Notice { message } => self.note(Tone::Warning, message),
            EventKind::TurnEnded(outcome) => {
                self.ended(outcome, event.at.as_second() - self.started)
            }
            _ => {}
        }
    }

    /// Whether the latest turn ended before its message got in.
    pub fn said_nothing(&self) -> bool {
        !self.cells[self.cells_before_turn..].iter().any(|cell| matches!(cell, Cell::Said(_)))
    }

    fn loaded(&mut self, (name, by): (String, Actor), text: &str) {
        self.push(Cell::Joined {
            kind: "skill",
            name,
            by: asker(&by).into(),
            tokens: Some(estimate(text)),
        });
    }

    fn replied(&mut self, reply: &gremio_llm::Reply) {
        for part in &reply.parts {
            if let Part::Reasoning { text, .. } = part
                && !text.trim().is_empty()
            {
                self.push(Cell::Thought(text.clone()));
            }
        }
        let open = |call: &gremio_llm::ToolCall| OpenCall {
            id: call.id.clone(),
            has_started: false,
            call: Call {
                tool: call.name.clone(),
                summary: call.arguments.clone(),
                ..Call::default()
            },
        };
        self.open = reply.calls().map(open).collect();
        self.is_passed_on &= reply.model.is_empty();
        match reply.text() {
            text if text.trim().is_empty() => {}
            text if self.is_passed_on || may_be_verdict(&text) => {
                self.cells.extend(self.held.replace(text).map(Cell::Text))
            }
            text => self.push(Cell::Text(text)),
        }
    }

    fn ended(&mut self, outcome: &Outcome, seconds: i64) {
        self.is_running = false;
        self.open.clear();
        match (outcome.verdict, self.held.take()) {
            (Some(_), _) if self.is_passed_on => {}
            (Some(verdict), _) => {
                let cell = Cell::Verdict {
                    agent: self.agent.clone(),
                    verdict,
                    findings: outcome.findings.clone(),
                };
                self.cells.push(self.verdict.insert(cell).clone());
            }
            (None, held) => self.cells.extend(held.map(Cell::Text)),
        }
        match outcome.status {
            Status::Failed => self.note(Tone::Error, outcome.error.clone().unwrap_or_default()),
            Status::Interrupted => self.note(Tone::Aside, "interrupted"),
            // A verb that did nothing says so.
            Status::Done
                if self.cells.len() == self.cells_before_turn && !outcome.answer.is_empty() =>
            {
                self.note(Tone::Plain, &outcome.answer)
            }
            Status::Done => {}
        }
        let mut remarks = Vec::new();
        if !outcome.changed.is_empty() {
            let files = count(outcome.changed.len(), "file");
            remarks.push(format!("{files} changed, which /undo takes back"));
        }
        if seconds >= LONG_TURN_SECONDS {
            remarks.push(
                format!("took {} min {} s", seconds / 60, seconds % 60).replace(" 0 min", ""),
            );
        }
        if !remarks.is_empty() {
            self.note(Tone::Aside, remarks.join(" · "));
        }
    }
}

fn asker(actor: &Actor) -> &'static str {
    match actor {
        Actor::Person => "you asked",
        Actor::Agent(_) => "the model asked",
        Actor::Gremio => "gremio matched it",
    }
}
