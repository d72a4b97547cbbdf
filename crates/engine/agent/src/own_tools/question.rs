//! `question`: the model asks a person, with choices or without.

use std::sync::Arc;

use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_sys::text;
use serde_json::Value;

use crate::asking::{Asker, Ending};
use crate::{
    Arguments, Choice, Plan, Question, Questions, Tool, ToolContext, ToolError, ToolOutput, spec,
};

const MAX_QUESTIONS: usize = 8;
/// With one more for a person's own words, each choice has a digit.
const MAX_CHOICES: usize = 8;
/// A question and its choices must fit on a screen.
const MAX_BYTES: usize = 4000;

const NOBODY: &str = "Nobody can answer here. Choose what seems best, go on, and say in your \
    answer what you assumed.";
const POSTED: &str = "It is posted, and the next message answers it.";
const NO_ANSWER: &str = "(no answer; choose what seems best, and say what you assumed)";

pub(crate) struct AskQuestion {
    pub asker: Arc<Asker>,
    /// Whether the agent is in a room, where a message must name it to reach it.
    pub is_in_room: bool,
}

impl Tool for AskQuestion {
    fn name(&self) -> &str {
        "question"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Ask the user, if only they can decide. They pick from the options, or \
            type an answer.";
        let parameters =
            [("question", "string"), ("options?", "strings"), ("multiple?", "boolean")];
        spec(self.name(), description, &parameters)
    }

    /// A subagent works unwatched, so it asks only if its own file lists the tool.
    fn is_useful(&self, _: &ToolContext) -> bool {
        let Asker { scope, questions, .. } = &*self.asker;
        if scope.is_subagent() {
            let is_listed = scope.agent.tools.iter().flatten().any(|tool| tool == self.name());
            return is_listed && *questions == Questions::Awaited;
        }
        *questions != Questions::Unanswered
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let questions = read_questions(arguments)?;
        let texts: Vec<&str> = questions.iter().map(|question| question.text.as_str()).collect();
        let summary = text::one_line(&texts.join(" "), 200);
        let run = async move {
            if !self.is_useful(context) {
                return Err(NOBODY.into());
            }
            if self.asker.questions != Questions::Awaited {
                self.asker.end_with(Ending::Question(self.post(&questions)));
                return Ok(ToolOutput::text(POSTED));
            }
            let answers = self.asker.ask(&questions, None).await?;
            let line = |(question, answer): (&Question, _)| {
                let answer = question.describe(answer).unwrap_or(NO_ANSWER.into());
                format!("{}\nThe user: {answer}", question.text)
            };
            let lines: Vec<String> = questions.iter().zip(&answers).map(line).collect();
            Ok(ToolOutput::text(lines.join("\n\n")))
        };
        let plan = Plan::new(summary, vec![Action::whole(self.name())], run);
        Ok(Plan { stops_itself: true, changes_nothing: true, ..plan })
    }
}

impl AskQuestion {
    fn post(&self, questions: &[Question]) -> String {
        let mut parts: Vec<String> = questions.iter().map(Question::markdown).collect();
        let has_choices = questions.iter().any(|question| !question.choices.is_empty());
        let how = if has_choices { "by number or in your own words" } else { "in your own words" };
        if self.is_in_room {
            parts.push(format!("Reply to @{} {how}.", self.asker.scope.agent.name));
        } else if has_choices {
            parts.push(format!("Reply {how}."));
        }
        parts.join("\n\n")
    }
}

/// The arguments are one question or, as other harnesses write them, a list of `questions`.
fn read_questions(arguments: &Arguments) -> Result<Vec<Question>, ToolError> {
    let Some(list) = arguments.list(&["questions"])? else {
        return Ok(vec![read_question(arguments)?]);
    };
    if !(1..=MAX_QUESTIONS).contains(&list.len()) {
        return Err(format!("`questions` must hold from 1 to {MAX_QUESTIONS} questions").into());
    }
    list.into_iter().map(|item| read_question(&fields(item, "question")?)).collect()
}

fn read_question(arguments: &Arguments) -> Result<Question, ToolError> {
    let text = arguments.text(&["question", "text", "prompt"])?.trim().to_string();
    if text.is_empty() {
        return Err("the `question` is empty".into());
    }
    let options = arguments.list(&["options", "choices"])?.unwrap_or_default();
    if options.len() > MAX_CHOICES {
        return Err(format!("a question takes at most {MAX_CHOICES} `options`").into());
    }
    let choices = options.into_iter().map(read_choice).collect::<Result<Vec<_>, _>>()?;
    let takes_several = arguments.flag(&["multiple", "multiSelect"])? && choices.len() > 1;
    let question = Question { text, choices, takes_several };
    if question.markdown().len() > MAX_BYTES {
        let limit = text::size(MAX_BYTES as u64);
        return Err(format!("a question with its options is over {limit}; shorten it").into());
    }
    Ok(question)
}

fn read_choice(option: Value) -> Result<Choice, ToolError> {
    let fields = fields(option, "label")?;
    let label = text::one_line(&fields.text(&["label", "text", "value"])?, MAX_BYTES);
    if label.is_empty() {
        return Err("an option is empty".into());
    }
    let details = [fields.optional_text(&["description"])?, fields.optional_text(&["preview"])?];
    let details: Vec<String> = details.into_iter().flatten().collect();
    Ok(Choice { label, description: details.join("\n").trim().into() })
}

/// An item of a list is an object, or else the text of its one `main` field.
fn fields(item: Value, main: &str) -> Result<Arguments, ToolError> {
    let text = match item {
        Value::Object(_) => return Arguments::try_from(item),
        Value::String(text) => text,
        Value::Number(_) | Value::Bool(_) => item.to_string(),
        Value::Null | Value::Array(_) => {
            return Err(format!("each {main} must be a string").into());
        }
    };
    Arguments::try_from(serde_json::json!({ main: text }))
}
