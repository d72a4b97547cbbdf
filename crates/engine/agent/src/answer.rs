//! Decides whether a reply with no calls is the answer: it says something, it is whole, and it
//! keeps the agent's contract.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use gremio_catalog::contract::{self, Correction, Output};
use gremio_catalog::permission::Verdict;
use gremio_catalog::{Agent, markdown, resolve};
use gremio_llm::{AnswerFormat, Part, Reply, Stop, shown_call};
use gremio_sys::json_schema::Schema;
use gremio_sys::text;
use serde_json::Value;

use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{Outcome, TurnError};

const MAX_CORRECTIONS: u32 = 3;
const MAX_EMPTY_REPLIES: u32 = 3;
const MAX_CONTINUATIONS: u32 = 4;
const MAX_VIOLATIONS: usize = 5;

const GO_ON: &str = "Your output limit cut that reply short. Go on from the very character where \
    it stopped, and repeat nothing.";
const SAY_SOMETHING: &str = "Your reply had no answer and no tool call. Call a tool if work \
    remains, or else give your answer.";
const THINK_LESS: &str = "Your output limit came before any answer. Think briefly, then call a \
    tool or give your answer.";
const PASS_FAIL: &str = "Your final answer is read by a program. It is either the one word PASS, \
    or a first line FAIL and then one line for each finding, as file:start-end:description, with \
    real line numbers. Write nothing else.";

/// The format that the provider is asked to hold an agent's answer to.
pub(crate) fn format(agent: &Agent) -> Option<AnswerFormat> {
    match &agent.contract.output {
        Output::Text => None,
        Output::PassFail => Some(AnswerFormat::Pattern(contract::PATTERN.into())),
        Output::Json(schema) => Some(AnswerFormat::JsonSchema(schema.clone())),
    }
}

/// The same format, as the agent is told it.
pub(crate) fn instruction(agent: &Agent) -> Option<String> {
    match &agent.contract.output {
        Output::Text => None,
        Output::PassFail => Some(PASS_FAIL.into()),
        Output::Json(schema) => Some(format!(
            "Your final answer is read by a program. It is one JSON value and nothing else, valid \
             under this schema: {schema}"
        )),
    }
}

/// What a reply with no calls turns out to be.
pub(crate) enum Judgement {
    Answer(Outcome),
    /// It is not yet the answer, and the model is to be sent `text`. The ledger and the front ends
    /// know that note by its `name`.
    FollowUp {
        name: &'static str,
        text: String,
    },
}

pub(crate) struct AnswerChecker {
    scope: Arc<TurnScope>,
    journal: Arc<Journal>,
    schema: Option<Schema>,
    corrections: u32,
    streak: Streak,
}

/// What has happened since the model last called a tool or finished an answer.
#[derive(Default)]
struct Streak {
    /// The step of its latest reply.
    step: u64,
    empty_replies: u32,
    continuations: u32,
    /// The parts of the answer so far, joined. The output limit cut each but the last short.
    answer: String,
}

impl AnswerChecker {
    pub fn new(scope: Arc<TurnScope>, journal: Arc<Journal>) -> Result<Self, TurnError> {
        let mut schema = None;
        if let Output::Json(written) = &scope.agent.contract.output {
            let invalid = |source| {
                let file = scope.places.show(&scope.agent.origin.path);
                TurnError::InvalidSchema { file, source }
            };
            schema = Some(Schema::new(written).map_err(invalid)?);
        }
        Ok(Self { scope, journal, schema, corrections: 0, streak: Streak::default() })
    }

    /// Judges the reply of this `step`. Fails once the model has been sent back often enough.
    pub async fn check(&mut self, reply: &Reply, step: u64) -> Result<Judgement, TurnError> {
        if step != self.streak.step + 1 {
            self.streak = Streak::default();
        }
        self.streak.step = step;
        let text = reply.text();
        let is_cut = reply.stop == Stop::Length;
        // A model that has nothing to add to a cut answer has finished it.
        if text.trim().is_empty() && (is_cut || self.streak.answer.is_empty()) {
            return self.ask_again(reply).await;
        }
        // Some models start over when they are told to go on.
        if text.starts_with(&self.streak.answer) {
            self.streak.answer.clear();
        }
        self.streak.answer += &text;
        if is_cut {
            return self.ask_to_go_on();
        }
        let answer = std::mem::take(&mut self.streak).answer;
        match self.outcome(answer.trim()) {
            Ok(outcome) => {
                self.mention_shown_call(&outcome.answer).await;
                Ok(Judgement::Answer(outcome))
            }
            Err(correction) => self.ask_to_correct(correction),
        }
    }

    async fn ask_again(&mut self, reply: &Reply) -> Result<Judgement, TurnError> {
        let model = self.scope.model.id.clone();
        let has_reasoned = reply.parts.iter().any(|part| matches!(part, Part::Reasoning { .. }));
        let gave = if has_reasoned { "only reasoning" } else { "an empty reply" };
        self.streak.empty_replies += 1;
        if self.streak.empty_replies >= MAX_EMPTY_REPLIES {
            return Err(TurnError::NoAnswer { model, gave, attempts: MAX_EMPTY_REPLIES });
        }
        self.journal.notice(&format!("{model} gave {gave}, so it is asked again")).await;
        let text = if reply.stop == Stop::Length { THINK_LESS } else { SAY_SOMETHING };
        Ok(Judgement::FollowUp { name: "empty", text: text.into() })
    }

    fn ask_to_go_on(&mut self) -> Result<Judgement, TurnError> {
        self.streak.continuations += 1;
        if self.streak.continuations > MAX_CONTINUATIONS {
            let model = self.scope.model.id.clone();
            return Err(TurnError::AnswerTooLong { model, continuations: MAX_CONTINUATIONS });
        }
        Ok(Judgement::FollowUp { name: "cut", text: GO_ON.into() })
    }

    fn ask_to_correct(&mut self, Correction(reason): Correction) -> Result<Judgement, TurnError> {
        let agent = &self.scope.agent;
        self.corrections += 1;
        if self.corrections > MAX_CORRECTIONS {
            let agent = agent.name.clone();
            return Err(TurnError::BrokenContract { agent, corrections: MAX_CORRECTIONS, reason });
        }
        let instruction = instruction(agent).unwrap_or_default();
        let text = format!("That answer was rejected: {reason}. {instruction}");
        Ok(Judgement::FollowUp { name: "contract", text })
    }

    /// A call amid prose is taken for an example. If the model meant it, work is left undone, so
    /// people are told.
    async fn mention_shown_call(&self, answer: &str) {
        let tool = shown_call(answer, &self.journal.history().tools);
        if let Some(tool) = tool {
            let notice = format!(
                "the answer shows a call to `{tool}`, which was taken for an example and not run"
            );
            self.journal.notice(&notice).await;
        }
    }

    fn outcome(&self, answer: &str) -> Result<Outcome, Correction> {
        let mut outcome = Outcome { answer: answer.into(), ..Outcome::default() };
        if self.scope.agent.contract.output == Output::PassFail {
            let count_lines = |file: &str| {
                let missing = || format!("the file `{file}` does not exist in the project");
                self.count_lines(file).ok_or_else(|| Correction(missing()))
            };
            let report = contract::check_verdict(answer, &count_lines)?;
            outcome.verdict = Some(report.verdict);
            outcome.findings = report.findings;
        }
        if let Some(schema) = &self.schema {
            outcome.answer = without_fence(answer).into();
            check_json(&outcome.answer, schema)?;
        }
        Ok(outcome)
    }

    /// The length of a file that a finding names, if it exists and the agent may know that.
    fn count_lines(&self, file: &str) -> Option<u64> {
        let places = &self.scope.places;
        let paths = [&places.cwd, &places.root].map(|base| places.absolute(file, base));
        let path = paths.iter().find(|path| path.is_file() && self.is_visible(path))?;
        let mut reader = BufReader::new(File::open(path).ok()?);
        let mut lines = 0;
        while reader.skip_until(b'\n').is_ok_and(|bytes| bytes > 0) {
            lines += 1;
        }
        Some(lines)
    }

    fn is_visible(&self, path: &Path) -> bool {
        let root = &self.scope.places.root;
        let is_in_project = path.starts_with(root) && resolve(path).starts_with(root);
        is_in_project || self.scope.judge_reading(path).verdict == Verdict::Allow
    }
}

/// A fence around the whole answer hides nothing, so it is not worth another request.
fn without_fence(answer: &str) -> &str {
    let fenced = markdown::code(answer).into_iter().find(|code| code.range == (0..answer.len()));
    fenced.map_or(answer, |code| code.content.trim())
}

fn check_json(answer: &str, schema: &Schema) -> Result<(), Correction> {
    let value: Value = serde_json::from_str(answer)
        .map_err(|error| Correction(format!("it is not JSON ({error})")))?;
    let mut reasons = Vec::new();
    for violation in schema.violations(&value).into_iter().take(MAX_VIOLATIONS) {
        let reason = format!("at `{}`, {}", violation.pointer, violation.message);
        reasons.push(text::one_line(&reason, 300));
    }
    if reasons.is_empty() { Ok(()) } else { Err(Correction(reasons.join("; "))) }
}
