//! Decides whether a reply with no calls is the answer: it says something, it is whole, and it
//! keeps the agent's contract.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::atomic::Ordering;

use gremio_catalog::contract::{self, Output};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Agent, markdown};
use gremio_llm::{AnswerFormat, Part, Reply, Stop, shown_call};
use gremio_sys::json_schema::Schema;
use gremio_sys::text;
use serde_json::Value;

use crate::turn::Halt;
use crate::{Outcome, Turn};

const MAX_CORRECTIONS: u32 = 3;
const MAX_EMPTY_REPLIES: u32 = 3;
const MAX_CONTINUATIONS: u32 = 4;
const GO_ON: &str = "Your output limit cut that reply short. Go on from the very character where \
    it stopped, and repeat nothing.";
const SAY_SOMETHING: &str = "Your reply had no answer and no tool call. Call a tool if work remains, or else give your answer.";
const THINK_LESS: &str = "Your output limit came before any answer. Think briefly, then call a tool or give your answer.";
const PASS_FAIL: &str = "Your final answer is read by a program. It is either the one word PASS, or a first line \
    FAIL and then one line for each finding, as file:start-end:description, with real line numbers. Write nothing else.";

pub(crate) struct Checker<'a> {
    turn: &'a Turn,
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
    /// The parts of the answer that the output limit cut short, joined.
    start: String,
}

/// What to send the model, when its reply is not yet the answer.
pub(crate) struct FollowUp {
    /// For the ledger, and for front ends.
    pub name: &'static str,
    pub text: String,
}

impl<'a> Checker<'a> {
    pub fn new(turn: &'a Turn) -> Result<Self, Halt> {
        let schema = match &turn.agent.contract.output {
            Output::Json(schema) => Some(Schema::new(schema).map_err(|error| {
                let file = turn.places.show(&turn.agent.origin.path);
                Halt::Failed(format!("the output schema in {file} is not valid: {error}"))
            })?),
            Output::Text | Output::PassFail => None,
        };
        Ok(Self { turn, schema, corrections: 0, streak: Streak::default() })
    }

    pub fn format(agent: &Agent) -> Option<AnswerFormat> {
        match &agent.contract.output {
            Output::Text => None,
            Output::PassFail => Some(AnswerFormat::Pattern(contract::PATTERN.into())),
            Output::Json(schema) => Some(AnswerFormat::JsonSchema(schema.clone())),
        }
    }

    /// The format, as the agent is told it.
    pub fn instruction(agent: &Agent) -> Option<String> {
        match &agent.contract.output {
            Output::Text => None,
            Output::PassFail => Some(PASS_FAIL.into()),
            Output::Json(schema) => Some(format!(
                "Your final answer is read by a program. It is one JSON value and nothing else, valid under this schema: {schema}"
            )),
        }
    }

    /// The outcome, or what to send back to the model. Fails once that has been tried enough.
    pub async fn check(&mut self, reply: &Reply) -> Result<Result<Outcome, FollowUp>, Halt> {
        let step = self.turn.step.load(Ordering::Relaxed);
        if step != self.streak.step + 1 {
            self.streak = Streak::default();
        }
        self.streak.step = step;
        let text = reply.text();
        let is_cut = reply.stop == Stop::Length;
        // A model that has nothing to add to a cut answer has finished it.
        if text.trim().is_empty() && (is_cut || self.streak.start.is_empty()) {
            return self.ask_again(reply).await.map(Err);
        }
        // Some models start over when they are told to go on.
        if text.starts_with(&self.streak.start) {
            self.streak.start.clear();
        }
        self.streak.start += &text;
        if is_cut {
            return self.ask_to_go_on().map(Err);
        }
        let answer = std::mem::take(&mut self.streak).start;
        match self.outcome(answer.trim()) {
            Ok(outcome) => {
                self.mention_shown_call(&outcome.answer).await;
                Ok(Ok(outcome))
            }
            Err(reason) => self.ask_to_correct(&reason).map(Err),
        }
    }

    async fn ask_again(&mut self, reply: &Reply) -> Result<FollowUp, Halt> {
        let model = &self.turn.model.id;
        let has_reasoned = reply.parts.iter().any(|part| matches!(part, Part::Reasoning { .. }));
        let what = if has_reasoned { "only reasoning" } else { "an empty reply" };
        self.streak.empty_replies += 1;
        if self.streak.empty_replies >= MAX_EMPTY_REPLIES {
            return Err(Halt::Failed(format!(
                "{model} gave {what} and no answer, though it was asked {MAX_EMPTY_REPLIES} times; \
                 try again with `gremio run --continue`, or try another model"
            )));
        }
        self.turn.notice(&format!("{model} gave {what}, so it is asked again")).await;
        let text = if reply.stop == Stop::Length { THINK_LESS } else { SAY_SOMETHING };
        Ok(FollowUp { name: "empty", text: text.into() })
    }

    fn ask_to_go_on(&mut self) -> Result<FollowUp, Halt> {
        self.streak.continuations += 1;
        if self.streak.continuations > MAX_CONTINUATIONS {
            return Err(Halt::OutOfSteps(format!(
                "the answer of {} was still cut short after {MAX_CONTINUATIONS} continuations; ask \
                 for less at once, or raise the server's output limit. `gremio thread show` has \
                 what it wrote",
                self.turn.model.id
            )));
        }
        Ok(FollowUp { name: "cut", text: GO_ON.into() })
    }

    /// A call amid prose is taken for an example. If the model meant it, work is left undone.
    async fn mention_shown_call(&self, answer: &str) {
        let tool = shown_call(answer, &self.turn.journal.history().tools);
        if let Some(tool) = tool {
            let notice = format!(
                "the answer shows a call to `{tool}`, which was taken for an example and not run"
            );
            self.turn.notice(&notice).await;
        }
    }

    fn ask_to_correct(&mut self, reason: &str) -> Result<FollowUp, Halt> {
        let agent = &self.turn.agent;
        self.corrections += 1;
        if self.corrections > MAX_CORRECTIONS {
            return Err(Halt::Failed(format!(
                "`{}` broke its output contract after {MAX_CORRECTIONS} corrections: {reason}",
                agent.name
            )));
        }
        let instruction = Self::instruction(agent).unwrap_or_default();
        let text = format!("That answer was rejected: {reason}. {instruction}");
        Ok(FollowUp { name: "contract", text })
    }

    fn outcome(&self, answer: &str) -> Result<Outcome, String> {
        let mut outcome = Outcome { answer: answer.into(), ..Outcome::default() };
        if self.turn.agent.contract.output == Output::PassFail {
            let lines_of = |file: &str| self.lines_of(file).map_err(contract::Correction);
            let report = contract::check_verdict(answer, &lines_of).map_err(|wrong| wrong.0)?;
            (outcome.verdict, outcome.findings) = (Some(report.verdict), report.findings);
        }
        if let Some(schema) = &self.schema {
            // A fence around the whole answer hides nothing, so it is not worth another request.
            let fenced =
                markdown::code(answer).into_iter().find(|code| code.range == (0..answer.len()));
            outcome.answer = fenced.map_or(answer, |code| code.content.trim()).into();
            let value: Value = serde_json::from_str(&outcome.answer)
                .map_err(|error| format!("it is not JSON ({error})"))?;
            let errors = schema.violations(&value).into_iter().take(5);
            let errors: Vec<String> = errors
                .map(|error| {
                    text::one_line(&format!("at `{}`, {}", error.pointer, error.message), 300)
                })
                .collect();
            if !errors.is_empty() {
                return Err(errors.join("; "));
            }
        }
        Ok(outcome)
    }

    fn lines_of(&self, file: &str) -> Result<u64, String> {
        let places = &self.turn.places;
        let mut paths =
            [&places.cwd, &places.root].into_iter().map(|base| places.absolute(file, base));
        let visible = |path: &std::path::PathBuf| {
            path.starts_with(&places.root)
                && gremio_catalog::resolve(path).starts_with(&places.root)
                || self.turn.policy().judge(&Action::path("read", path)).verdict == Verdict::Allow
        };
        let opened = paths
            .find(|path| path.is_file() && visible(path))
            .and_then(|path| File::open(path).ok());
        let mut reader = BufReader::new(
            opened.ok_or(format!("the file `{file}` does not exist in the project"))?,
        );
        Ok(std::iter::from_fn(|| reader.skip_until(b'\n').ok().filter(|bytes| *bytes > 0)).count()
            as u64)
    }
}
