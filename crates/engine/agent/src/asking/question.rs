//! A model's question to a person, and that person's answer.

use serde::{Deserialize, Serialize};

/// Whether the model may put questions to a person, and how the answers come back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Questions {
    /// Nobody can answer. The model is not offered the tools, and a plan is the turn's answer.
    #[default]
    Unanswered,
    /// The turn waits until each `QuestionAsked` event is answered.
    Awaited,
    /// A question ends the turn as its answer, in Markdown, and the next message replies to it.
    /// So does a plan.
    Posted,
    /// Questions are posted, and a plan waits for its approval.
    PostedExceptPlans,
}

/// One thing that the model wants to know. A person may always answer in their own words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub text: String,
    /// With none, the answer is free text.
    pub choices: Vec<Choice>,
    /// Whether more than one may be chosen.
    pub takes_several: bool,
}

/// An answer that the model suggests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub label: String,
    pub description: String,
}

/// A person's answer to one question. The default is no answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The indexes of the choices that they took, from 0.
    pub chosen: Vec<usize>,
    /// What they said in their own words.
    pub text: String,
}

impl Answer {
    /// The answer that takes one choice.
    pub fn choice(index: usize) -> Self {
        Self { chosen: vec![index], ..Self::default() }
    }

    /// An answer in the person's own words.
    pub fn words(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The answer to a plan that has it built.
    pub fn approval() -> Self {
        Self::choice(0)
    }
}

impl Question {
    /// An answer on one line, or `None` if it says nothing.
    pub fn describe(&self, answer: &Answer) -> Option<String> {
        let choices = self.choices.iter().enumerate();
        let chosen = choices.filter(|(index, _)| answer.chosen.contains(index));
        let mut parts: Vec<&str> = chosen.map(|(_, choice)| choice.label.as_str()).collect();
        parts.push(answer.text.trim());
        parts.retain(|part| !part.is_empty());
        (!parts.is_empty()).then(|| parts.join("; "))
    }

    /// The question with its numbered choices, in Markdown.
    pub fn markdown(&self) -> String {
        let mut text = self.text.clone();
        if self.takes_several {
            text += " (any number of these)";
        }
        if !self.choices.is_empty() {
            text.push('\n');
        }
        for (number, Choice { label, description }) in (1..).zip(&self.choices) {
            text += &format!("\n{number}. {label}");
            if !description.is_empty() {
                text += &format!(": {}", description.replace('\n', "\n   "));
            }
        }
        text
    }
}
