//! Steers a small model through one turn. It does nothing for a large hosted one.

use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::contract::Output;
use gremio_llm::{Part, Reply, RuledOut, ToolCall};
use gremio_sys::text;
use serde_json::{Value, json};

use super::intent::Purpose;
use super::whole_file::{Target, Written};
use super::{Assignment, annotations, is_too_small_for};
use crate::active::ActiveSet;
use crate::calls::{CallRunner, CallsReport};
use crate::error::Halt;
use crate::journal::Journal;
use crate::requests::{Constraints, Requester};
use crate::scope::TurnScope;
use crate::tool_set::ToolSet;
use crate::{Actor, EventKind, Segment, SegmentKind, StoreError, TurnError};

/// How often the model may try to write one file.
const ATTEMPTS: u32 = 2;

const MOST_FAILED_STEPS: u32 = 3;

const GO_ON: &str = "That is saved. Use a tool for what is left of the request. If nothing is \
    left, say in one sentence what you did.";
const ANSWER_FROM_FILES: &str = "Answer in plain text, from the files above if they are enough.";
const MAKE_THE_CHANGE: &str = "No file has changed yet. Make the change with a tool.";

pub(crate) struct Guide {
    scope: Arc<TurnScope>,
    journal: Arc<Journal>,
    active: Arc<ActiveSet>,
    /// Its targets are taken out as they are written.
    assignment: Assignment,
    /// How often the model has tried to write the current target.
    attempts: u32,
    /// One sentence for each target that has been written.
    report: Vec<String>,
    /// Calls whose results the model has, until something changes.
    answered: Vec<RuledOut>,
    /// Calls that cannot help for the rest of the turn.
    useless: Vec<RuledOut>,
    /// In how many steps in a row every call has failed.
    failed_steps: u32,
    owes_a_change: bool,
    /// Whether the model has tried to make a change, or has been told to.
    has_had_its_chance: bool,
}

impl Guide {
    pub fn new(
        scope: Arc<TurnScope>,
        journal: Arc<Journal>,
        active: Arc<ActiveSet>,
        tools: &ToolSet,
        mut assignment: Assignment,
    ) -> Result<Self, TurnError> {
        let is_too_small =
            tools.get("write").is_some_and(|write| is_too_small_for(&scope, &**write));
        if is_too_small && assignment.targets.iter().any(|target| target.path.is_some()) {
            return Err(TurnError::TooSmallToWrite { model: scope.model.id.clone() });
        }
        // An agent with a contract, such as a reviewer, is there for its answer.
        let may_write = tools.offers("write") && scope.agent.contract.output == Output::Text;
        if !may_write {
            assignment.targets.clear();
        }
        let purpose = assignment.purpose;
        let is_an_order = matches!(purpose, Purpose::Add | Purpose::Change | Purpose::Restructure);
        let owes_a_change = !assignment.targets.is_empty()
            || (may_write && is_an_order && assignment.is_about_the_project);
        let mut answered = Vec::new();
        let mut useless = Vec::new();
        for path in &assignment.shown {
            answered.push(any_call("read", json!({"path": path})));
            // Left to itself, a small model replaces a file with a fragment. It still has `edit`.
            useless.push(any_call("write", json!({"path": path})));
        }
        if purpose == Purpose::Question {
            useless.extend(["write", "edit"].map(|tool| any_call(tool, json!({}))));
        }
        Ok(Self {
            scope,
            journal,
            active,
            assignment,
            attempts: 0,
            report: Vec::new(),
            answered,
            useless,
            failed_steps: 0,
            owes_a_change,
            has_had_its_chance: false,
        })
    }

    /// Asks the model for its next step. If the files that were written are all that was wanted, it
    /// only lists them: a small model would add a claim or a call that nobody asked for.
    pub async fn next_reply(
        &mut self,
        requester: &Requester,
        text_only: bool,
    ) -> Result<Reply, Halt> {
        let report = take(&mut self.report);
        if !report.is_empty() {
            if self.assignment.ends_with_targets && self.assignment.targets.is_empty() {
                let parts = vec![Part::Text { text: report.join("\n"), replay: None }];
                return Ok(Reply { model: self.scope.model.id.clone(), parts, ..Reply::default() });
            }
            self.note(GO_ON).await?;
            if self.assignment.has_one_change {
                // What is left is something like running the tests, which needs no new file.
                self.useless.push(any_call("write", json!({})));
            }
        }
        if self.assignment.purpose == Purpose::Question && !self.assignment.shown.is_empty() {
            // The note is given once.
            self.assignment.shown.clear();
            self.note(ANSWER_FROM_FILES).await?;
        }
        let ruled_out = [&self.answered[..], &self.useless].concat();
        requester.ask(&Constraints { text_only, ruled_out, format: None }).await
    }

    pub fn has_file_to_write(&self) -> bool {
        !self.assignment.targets.is_empty()
    }

    /// Spends a step on the [next file](Self::has_file_to_write), and returns the files that were
    /// written. The model's text becomes a `write` call, which is judged and stored like any other.
    pub async fn write_next_file(
        &mut self,
        requester: &Requester,
        calls: &CallRunner,
        tools: &ToolSet,
    ) -> Result<Vec<PathBuf>, Halt> {
        let target = self.assignment.targets.remove(0);
        if self.attempts == 0 {
            self.note(&target.instruction()).await?;
        }
        self.attempts += 1;
        let format = Some(target.format());
        let constraints = Constraints { text_only: true, format, ..Constraints::default() };
        let mut reply = requester.ask(&constraints).await?;
        if reply.calls().next().is_some() {
            // A server let the model make a call all the same, so the model goes on by itself.
            self.assignment.targets.clear();
            return Ok(self.run(&reply, requester, calls, tools).await?.written);
        }
        let written = match target.read(&reply, self.assignment.purpose, &self.scope.places.cwd) {
            Ok(written) => written,
            Err(fault) => {
                tracing::debug!(fault, attempt = self.attempts, "the reply holds no usable file");
                requester.record(&reply).await?;
                self.ask_again(target, fault).await?;
                return Ok(Vec::new());
            }
        };
        self.attempts = 0;
        let path = written.path.clone();
        reply.parts = vec![Part::ToolCall(self.write_call(written, &target).await)];
        let report = self.run(&reply, requester, calls, tools).await?;
        if report.all_failed {
            // The model reads why, which may be a person's word. The change is still owed.
            self.assignment.targets.clear();
            self.report.clear();
            self.owes_a_change = true;
        } else {
            self.note_saved(&path, &target);
        }
        Ok(report.written)
    }

    /// The call that saves a file, with gremio's repairs, of which people are told.
    async fn write_call(&self, written: Written, target: &Target) -> ToolCall {
        let Written { path, content, restored_lines } = written;
        let content = self.without_forbidden_annotations(content, target).await;
        if restored_lines > 0 {
            let lines = text::count(restored_lines, "line");
            let notice = format!("gremio put back {lines} that the model left out of {path}");
            self.journal.notice(&notice).await;
        }
        ToolCall {
            id: format!("file_{}", self.journal.history().last_seq),
            name: "write".into(),
            arguments: json!({"path": path, "content": content}).to_string(),
            replay: None,
        }
    }

    fn note_saved(&mut self, path: &str, target: &Target) {
        let rewrite = any_call("write", json!({"path": path}));
        self.useless.insert(0, RuledOut { is_repeat: true, ..rewrite });
        let (created, changed) = if self.assignment.is_spanish {
            ("He creado", "He cambiado")
        } else {
            ("Created", "Changed")
        };
        let verb = if target.old.is_some() { changed } else { created };
        self.report.push(format!("{verb} {path}."));
    }

    /// An annotation that the file had already is left alone.
    async fn without_forbidden_annotations(&self, mut content: String, target: &Target) -> String {
        for skill in self.active.skills() {
            for annotation in annotations::forbidden_by(&skill.body().unwrap_or_default()) {
                let is_new = target.old.as_ref().is_none_or(|old| !old.contains(&annotation));
                let cleaned = annotations::remove(&content, &annotation);
                if is_new && cleaned != content {
                    content = cleaned;
                    let notice =
                        format!("gremio took out `{annotation}`, which `{}` forbids", skill.name);
                    self.journal.notice(&notice).await;
                }
            }
        }
        content
    }

    /// Tells the model something, without the tags of gremio's other notes: a small model would
    /// copy those into its answer.
    async fn note(&self, text: &str) -> Result<(), StoreError> {
        let note = Segment::new(SegmentKind::Message, "guide", text.into());
        self.journal.record(Actor::Gremio, EventKind::Attached(note)).await
    }

    /// Stores a reply and runs its calls.
    async fn run(
        &mut self,
        reply: &Reply,
        requester: &Requester,
        calls: &CallRunner,
        tools: &ToolSet,
    ) -> Result<CallsReport, Halt> {
        requester.record(reply).await?;
        let report = calls.run(tools, reply).await?;
        self.observe(reply, report.all_failed, tools);
        Ok(report)
    }

    async fn ask_again(&mut self, target: Target, fault: &'static str) -> Result<(), TurnError> {
        if self.attempts >= ATTEMPTS {
            let file = target.path.unwrap_or_else(|| "the file".into());
            let model = self.scope.model.id.clone();
            return Err(TurnError::FileNotWritten { file, model, fault });
        }
        self.note(&format!("That was not saved: {fault}. {}", target.instruction())).await?;
        self.assignment.targets.insert(0, target);
        Ok(())
    }

    /// Takes note of a step's calls, once they have run.
    pub fn observe(&mut self, reply: &Reply, all_failed: bool, tools: &ToolSet) {
        if !self.scope.model.is_small() && !self.scope.model.is_embedded() {
            return;
        }
        self.failed_steps = if all_failed { self.failed_steps + 1 } else { 0 };
        // Subagents aside, only tools that change nothing run in parallel.
        let may_change = |call: &ToolCall| {
            tools.get(&call.name).is_some_and(|tool| !tool.is_parallel() || tool.name() == "task")
        };
        if reply.calls().any(may_change) {
            self.has_had_its_chance = true;
            if !all_failed {
                self.owes_a_change = false;
                self.answered.clear();
            }
        }
        for call in reply.calls() {
            if let Ok(arguments @ Value::Object(_)) = serde_json::from_str(&call.arguments) {
                self.answered.push(RuledOut {
                    tool: call.name.clone(),
                    arguments,
                    with_any_others: false,
                    is_repeat: true,
                });
            }
        }
    }

    /// Whether the model must now answer, as more calls would only fail again.
    pub fn is_stuck(&self) -> bool {
        let model = &self.scope.model;
        let limit = if model.is_tiny() { 1 } else { MOST_FAILED_STEPS };
        model.is_small() && self.failed_steps >= limit
    }

    /// Whether an answer may end the turn. A small model often describes a change in place of
    /// making it. It is sent back once, and then the turn fails.
    pub async fn accepts_answer(&mut self) -> Result<bool, TurnError> {
        if !self.owes_a_change {
            return Ok(true);
        }
        if self.has_had_its_chance {
            return Err(TurnError::NothingChanged { model: self.scope.model.id.clone() });
        }
        self.has_had_its_chance = true;
        if self.assignment.purpose == Purpose::Add {
            self.assignment.targets.push(Target::default());
        } else {
            self.note(MAKE_THE_CHANGE).await?;
        }
        Ok(false)
    }
}

/// Rules out every call to `tool` that has these arguments, whatever others it has.
fn any_call(tool: &str, arguments: Value) -> RuledOut {
    RuledOut { tool: tool.into(), arguments, with_any_others: true, is_repeat: false }
}
