//! Steers a small model through one turn. It does nothing for a large hosted one.

use std::mem::{replace, take};

use gremio_catalog::contract::Output;
use gremio_llm::{Part, Reply, Request, RuledOut, ToolCall};
use gremio_sys::text;
use serde_json::{Value, json};

use super::intent::Purpose;
use super::whole_file::{Target, Written};
use super::{Assignment, annotations};
use crate::turn::Halt;
use crate::{Actor, EventKind, Segment, SegmentKind, StoreError, Turn};

/// How often the model may try to write one file.
const ATTEMPTS: u32 = 2;

const MOST_FAILED_STEPS: u32 = 3;

const GO_ON: &str = "That is saved. Use a tool for what is left of the request. If nothing is left, \
    say in one sentence what you did.";

const NEXT_STEP: &str = "name the file and the change more exactly, or use a larger model";

pub(crate) struct Guide<'a> {
    turn: &'a Turn,
    /// Its targets are taken out as they are written.
    assignment: Assignment,
    attempts: u32,
    /// One sentence for each target that has been written.
    report: Vec<String>,
    /// Calls whose results the model has, until something changes.
    answered: Vec<RuledOut>,
    /// Calls that cannot help for the rest of the turn.
    useless: Vec<RuledOut>,
    /// In a row.
    failed_steps: u32,
    owes_a_change: bool,
    /// Whether it has tried to make a change, or has been told to.
    has_had_its_chance: bool,
}

impl<'a> Guide<'a> {
    pub fn new(turn: &'a Turn, mut assignment: Assignment) -> Result<Self, Halt> {
        let is_too_small = turn.tool("write").is_some_and(|write| turn.is_too_small_for(&*write));
        if is_too_small && assignment.targets.iter().any(|target| target.path.is_some()) {
            return Err(Halt::Failed(format!(
                "{} is too small to change files; use a larger model, or set `all_tools` to let it try",
                turn.model.id
            )));
        }
        // An agent with a contract, such as a reviewer, is there for its answer.
        let may_write = turn.offers_named("write") && turn.agent.contract.output == Output::Text;
        assignment.targets.retain(|_| may_write);
        let purpose = assignment.purpose;
        let is_an_order = matches!(purpose, Purpose::Add | Purpose::Change | Purpose::Restructure);
        let owes_a_change = !assignment.targets.is_empty()
            || (may_write && is_an_order && assignment.is_about_the_project);
        let on_shown_files =
            |tool| assignment.shown.iter().map(move |path| any_call(tool, json!({"path": path})));
        // Left to itself, a small model replaces a file with a fragment of it. It still has `edit`.
        let mut useless: Vec<RuledOut> = on_shown_files("write").collect();
        if purpose == Purpose::Question {
            useless.extend(["write", "edit"].map(|tool| any_call(tool, json!({}))));
        }
        Ok(Self {
            turn,
            attempts: 0,
            report: Vec::new(),
            answered: on_shown_files("read").collect(),
            useless,
            failed_steps: 0,
            owes_a_change,
            has_had_its_chance: false,
            assignment,
        })
    }

    /// Asks the model for its next step. If the files that were written are all that was wanted, it
    /// only lists them: a small model would add a claim or a call that nobody asked for.
    pub async fn next_reply(&mut self, text_only: bool) -> Result<Reply, Halt> {
        let turn = self.turn;
        let report = take(&mut self.report);
        let is_done = self.assignment.ends_with_targets && self.assignment.targets.is_empty();
        if is_done && !report.is_empty() {
            let text = Part::Text { text: report.join("\n"), replay: None };
            return Ok(Reply {
                model: turn.model.id.clone(),
                parts: vec![text],
                ..Reply::default()
            });
        }
        if !report.is_empty() {
            self.note(GO_ON).await?;
            if self.assignment.has_one_change {
                // What is left is something like running the tests, and a new file is no part of that.
                self.useless.push(any_call("write", json!({})));
            }
        }
        if self.assignment.purpose == Purpose::Question
            && !take(&mut self.assignment.shown).is_empty()
        {
            self.note("Answer in plain text, from the files above if they are enough.").await?;
        }
        let ruled_out = [&self.answered[..], &self.useless].concat();
        turn.complete(&|| Request { ruled_out: ruled_out.clone(), ..turn.request(text_only) }).await
    }

    /// Spends a step on the next file that is to be written, and returns whether there was one. The
    /// text becomes a `write` call, which is judged and stored like any other.
    pub async fn write_next_file(&mut self) -> Result<bool, Halt> {
        if self.assignment.targets.is_empty() {
            return Ok(false);
        }
        let turn = self.turn;
        let target = self.assignment.targets.remove(0);
        if self.attempts == 0 {
            self.note(&target.instruction()).await?;
        }
        self.attempts += 1;
        let request = || Request { answer_format: Some(target.format()), ..turn.request(true) };
        let mut reply = turn.complete(&request).await?;
        if reply.calls().next().is_some() {
            // A server let the model make a call all the same, so the model goes on by itself.
            self.assignment.targets.clear();
            self.run(&reply).await?;
            return Ok(true);
        }
        let written = match target.read(&reply, self.assignment.purpose, &turn.places.cwd) {
            Ok(written) => written,
            Err(fault) => {
                turn.record_reply(&reply).await?;
                self.ask_again(target, fault).await?;
                return Ok(true);
            }
        };
        self.attempts = 0;
        let Written { path, content, restored_lines } = written;
        let content = self.without_forbidden_annotations(content, &target).await;
        if restored_lines > 0 {
            let lines = text::count(restored_lines, "line");
            turn.notice(&format!("gremio put back {lines} that the model left out of {path}"))
                .await;
        }
        reply.parts = vec![Part::ToolCall(ToolCall {
            id: format!("file_{}", turn.journal.history().last_seq),
            name: "write".into(),
            arguments: json!({"path": path, "content": content}).to_string(),
            replay: None,
        })];
        if self.run(&reply).await? {
            let rewrite = any_call("write", json!({"path": path}));
            self.useless.insert(0, RuledOut { is_repeat: true, ..rewrite });
            self.report.push(match (self.assignment.is_spanish, target.old.is_some()) {
                (false, false) => format!("Created {path}."),
                (false, true) => format!("Changed {path}."),
                (true, false) => format!("He creado {path}."),
                (true, true) => format!("He cambiado {path}."),
            });
        } else {
            // The model reads why, which may be a person's word. The change is still owed.
            self.assignment.targets.clear();
            self.report.clear();
            self.owes_a_change = true;
        }
        Ok(true)
    }

    /// An annotation that the file had already is left alone.
    async fn without_forbidden_annotations(&self, mut content: String, target: &Target) -> String {
        for skill in self.turn.active_skills() {
            for annotation in annotations::forbidden_by(&skill.body().unwrap_or_default()) {
                let is_new = target.old.as_ref().is_none_or(|old| !old.contains(&annotation));
                let cleaned = annotations::remove(&content, &annotation);
                if is_new && cleaned != content {
                    content = cleaned;
                    let notice =
                        format!("gremio took out `{annotation}`, which `{}` forbids", skill.name);
                    self.turn.notice(&notice).await;
                }
            }
        }
        content
    }

    /// Without the tags of gremio's other notes, which a small model would copy into its answer.
    async fn note(&self, text: &str) -> Result<(), StoreError> {
        let note = Segment::new(SegmentKind::Message, "guide", text.into());
        self.turn.journal.record(Actor::Gremio, EventKind::Attached(note)).await
    }

    /// Stores a reply and runs its calls. Returns whether any of them worked.
    async fn run(&mut self, reply: &Reply) -> Result<bool, Halt> {
        self.turn.record_reply(reply).await?;
        let all_failed = self.turn.run_calls(reply).await?.all_failed;
        self.observe(reply, all_failed);
        Ok(!all_failed)
    }

    async fn ask_again(&mut self, target: Target, fault: &str) -> Result<(), Halt> {
        if self.attempts >= ATTEMPTS {
            return Err(Halt::Failed(format!(
                "{} was not written, since {} gave no usable reply ({fault}); {NEXT_STEP}",
                target.path.as_deref().unwrap_or("the file"),
                self.turn.model.id
            )));
        }
        let note = format!("That was not saved: {fault}. {}", target.instruction());
        self.note(&note).await?;
        self.assignment.targets.insert(0, target);
        Ok(())
    }

    /// Takes note of a step's calls, once they have run.
    pub fn observe(&mut self, reply: &Reply, all_failed: bool) {
        if !self.turn.is_small() && !self.turn.model.is_embedded() {
            return;
        }
        self.failed_steps = if all_failed { self.failed_steps + 1 } else { 0 };
        // Subagents aside, only tools that change nothing run in parallel.
        let may_change = |call: &ToolCall| {
            let tool = self.turn.tool(&call.name);
            tool.is_some_and(|tool| !tool.is_parallel() || tool.name() == "task")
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
                let tool = call.name.clone();
                self.answered.push(RuledOut {
                    tool,
                    arguments,
                    with_any_others: false,
                    is_repeat: true,
                });
            }
        }
    }

    /// Whether the model must now answer, as more calls would only fail again.
    pub fn is_stuck(&self) -> bool {
        let limit = if self.turn.is_tiny() { 1 } else { MOST_FAILED_STEPS };
        self.turn.is_small() && self.failed_steps >= limit
    }

    /// Takes in what the person has said meanwhile, and returns whether there was any. Their word
    /// replaces whatever was read into the first message.
    pub async fn take_steering(&mut self) -> Result<bool, Halt> {
        let has_spoken = self.turn.take_steering().await?;
        if has_spoken {
            *self = Self::new(self.turn, Assignment::default())?;
        }
        Ok(has_spoken)
    }

    /// Whether an answer may end the turn. A small model often describes a change in place of making
    /// it. It is sent back once, and then the turn fails.
    pub async fn accepts_answer(&mut self) -> Result<bool, Halt> {
        if !self.owes_a_change {
            return Ok(true);
        }
        if replace(&mut self.has_had_its_chance, true) {
            let model = &self.turn.model.id;
            return Err(Halt::Failed(format!(
                "{model} answered, but changed no file; {NEXT_STEP}"
            )));
        }
        if self.assignment.purpose == Purpose::Add {
            self.assignment.targets.push(Target::default());
        } else {
            self.note("No file has changed yet. Make the change with a tool.").await?;
        }
        Ok(false)
    }
}

fn any_call(tool: &str, arguments: Value) -> RuledOut {
    RuledOut { tool: tool.into(), arguments, with_any_others: true, is_repeat: false }
}
