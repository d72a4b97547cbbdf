//! Holds an agent's final answer to its contract.

use std::fs::File;
use std::io::{BufRead, BufReader};

use gremio_catalog::contract::{self, Output};
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Agent, markdown, text};
use gremio_llm::{AnswerFormat, Reply};
use serde_json::Value;

use crate::turn::Halt;
use crate::{Outcome, Turn};

const MAX_CORRECTIONS: u32 = 3;
const PASS_FAIL: &str = "Your final answer is read by a program. It is either the one word PASS, or a first line \
    FAIL and then one line for each finding, as file:start-end:description, with real line numbers. Write nothing else.";

pub(crate) struct Checker<'a> {
    turn: &'a Turn,
    schema: Option<jsonschema::Validator>,
    corrections: u32,
}

impl<'a> Checker<'a> {
    pub fn new(turn: &'a Turn) -> Result<Self, Halt> {
        let schema = match &turn.agent.contract.output {
            Output::Json(schema) => Some(jsonschema::validator_for(schema).map_err(|error| {
                let file = turn.places.show(&turn.agent.origin.path);
                Halt::Failed(format!("the output schema in {file} is not valid: {error}"))
            })?),
            Output::Text | Output::PassFail => None,
        };
        Ok(Self { turn, schema, corrections: 0 })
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
    pub fn check(&mut self, reply: &Reply) -> Result<Result<Outcome, String>, Halt> {
        let agent = &self.turn.agent;
        let reason = match self.outcome(reply.text().trim()) {
            Ok(outcome) => return Ok(Ok(outcome)),
            Err(reason) => reason,
        };
        self.corrections += 1;
        if self.corrections > MAX_CORRECTIONS {
            return Err(Halt::Failed(format!(
                "`{}` broke its output contract after {MAX_CORRECTIONS} corrections: {reason}",
                agent.name
            )));
        }
        Ok(Err(format!(
            "That answer was rejected: {reason}. {}",
            Self::instruction(agent).unwrap_or_default()
        )))
    }

    fn outcome(&self, answer: &str) -> Result<Outcome, String> {
        let mut outcome = Outcome { answer: answer.into(), ..Outcome::default() };
        if self.turn.agent.contract.output == Output::PassFail {
            let report = contract::check_verdict(answer, &|file| self.lines_of(file))?;
            (outcome.verdict, outcome.findings) = (Some(report.verdict), report.findings);
        }
        if let Some(schema) = &self.schema {
            // A fence around the whole answer hides nothing, so it is not worth another request.
            let fenced =
                markdown::code(answer).into_iter().find(|code| code.range == (0..answer.len()));
            outcome.answer = fenced.map_or(answer, |code| code.content.trim()).into();
            let value: Value = serde_json::from_str(&outcome.answer)
                .map_err(|error| format!("it is not JSON ({error})"))?;
            let errors = schema.iter_errors(&value).take(5);
            let errors: Vec<String> = errors
                .map(|error| {
                    text::one_line(&format!("at `{}`, {error}", error.instance_path()), 300)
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
