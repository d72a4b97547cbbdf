//! Steers a small model through one turn. It does nothing for a large hosted one.

use std::collections::VecDeque;

use gremio_llm::{Part, Reply, Request, RuledOut, ToolCall};
use serde_json::{Value, json};

use super::Assignment;
use super::intent::Purpose;
use super::whole_file::{Target, Written};
use crate::Turn;
use crate::turn::Halt;

/// How often the model may try to write one file.
const ATTEMPTS: u32 = 2;

const NEXT_STEP: &str = "name the file and the change more exactly, or use a larger model";

pub(crate) struct Guide<'a> {
    turn: &'a Turn,
    purpose: Purpose,
    /// The files that are still to be written.
    targets: VecDeque<Target>,
    attempts: u32,
    /// Calls whose results the model has, until something changes.
    answered: Vec<RuledOut>,
    /// Calls that cannot help for the rest of the turn.
    useless: Vec<RuledOut>,
    owes_a_change: bool,
    /// Whether it has tried to make a change, or has been told to.
    has_had_its_chance: bool,
}

impl<'a> Guide<'a> {
    pub fn new(turn: &'a Turn, assignment: Assignment) -> Result<Self, Halt> {
        let Assignment { purpose, mut targets, shown, is_about_the_project } = assignment;
        let write = turn.tool("write");
        if !targets.is_empty() && write.is_some_and(|write| turn.is_too_small_for(&*write)) {
            return Err(Halt::Failed(format!(
                "{} is too small to change files; use a larger model, or set `all_tools` to let it try",
                turn.model.id
            )));
        }
        // An agent with a contract, such as a reviewer, is there for its answer.
        let may_write = turn.offers_named("write") && turn.request(false).answer_format.is_none();
        targets.retain(|_| may_write);
        let is_an_order = matches!(purpose, Purpose::Add | Purpose::Change | Purpose::Restructure);
        let changes = ["write", "edit"].iter().filter(|_| purpose == Purpose::Question);
        Ok(Self {
            turn,
            purpose,
            owes_a_change: !targets.is_empty()
                || (may_write && is_an_order && is_about_the_project),
            targets: targets.into(),
            attempts: 0,
            answered: shown.iter().map(|path| any_call("read", json!({"path": path}))).collect(),
            useless: changes.map(|tool| any_call(tool, json!({}))).collect(),
            has_had_its_chance: false,
        })
    }

    pub fn ruled_out(&self) -> Vec<RuledOut> {
        [&self.answered[..], &self.useless].concat()
    }

    /// Spends a step on the next file that is to be written, and returns whether there was one. The
    /// text becomes a `write` call, which is judged and stored like any other.
    pub async fn write_next_file(&mut self) -> Result<bool, Halt> {
        let turn = self.turn;
        let Some(target) = self.targets.pop_front() else { return Ok(false) };
        if self.attempts == 0 {
            turn.tell("file", &target.instruction()).await?;
        }
        self.attempts += 1;
        let request = || Request { answer_format: Some(target.format()), ..turn.request(true) };
        let mut reply = turn.complete(&request).await?;
        // A server may let the model make a call all the same.
        if reply.calls().next().is_none() {
            match target.read(&reply, self.purpose) {
                Ok(written)
                    if target.old.is_none() && turn.places.cwd.join(&written.path).exists() =>
                {
                    turn.record_reply(&reply).await?;
                    return self.ask_again(target, "that file exists already").await.map(|()| true);
                }
                Ok(written) => reply.parts = vec![self.write_call(written)],
                Err(fault) => {
                    turn.record_reply(&reply).await?;
                    return self.ask_again(target, fault).await.map(|()| true);
                }
            }
        }
        self.attempts = 0;
        turn.record_reply(&reply).await?;
        let has_failed = turn.run_calls(&reply).await?.all_failed;
        self.observe(&reply, has_failed);
        if !has_failed && reply.calls().all(|call| call.name == "write") {
            let rewrite = target.path.map(|path| any_call("write", json!({"path": path})));
            self.useless.extend(rewrite);
            if self.targets.is_empty() {
                let note = "The file is saved. If the request needs nothing more, say so in one short sentence.";
                turn.tell("file", note).await?;
            }
        }
        Ok(true)
    }

    fn write_call(&self, written: Written) -> Part {
        Part::ToolCall(ToolCall {
            id: format!("file_{}", self.turn.journal.history().last_seq),
            name: "write".into(),
            arguments: json!({"path": written.path, "content": written.content}).to_string(),
            replay: None,
        })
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
        self.turn.tell("file", &note).await?;
        self.targets.push_front(target);
        Ok(())
    }

    /// Takes note of a step's calls, once they have run.
    pub fn observe(&mut self, reply: &Reply, all_failed: bool) {
        if !self.turn.is_small() && !self.turn.model.is_embedded() {
            return;
        }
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
                self.answered.push(RuledOut { tool, arguments, with_any_others: false });
            }
        }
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
        if std::mem::replace(&mut self.has_had_its_chance, true) {
            let model = &self.turn.model.id;
            return Err(Halt::Failed(format!(
                "{model} answered, but changed no file; {NEXT_STEP}"
            )));
        }
        if self.purpose == Purpose::Add {
            self.targets.push_back(Target::default());
        } else {
            self.turn.tell("file", "No file has changed yet. Make the change with a tool.").await?;
        }
        Ok(false)
    }
}

fn any_call(tool: &str, arguments: Value) -> RuledOut {
    RuledOut { tool: tool.into(), arguments, with_any_others: true }
}
