//! Takes a person through the model's questions, one at a time.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_agent::{Answer, Question};
use gremio_widgets::Line;

use crate::look::Look;
use crate::picker::{Picked, Picker, PickerKind};
use crate::terminal::Input;

pub struct Form {
    /// There is at least one.
    questions: Vec<Question>,
    is_plan: bool,
    /// The name and the task of the subagent that asks, if one does.
    agent: Option<String>,
    /// The answers to the questions before the one that is shown.
    answers: Vec<Answer>,
    /// The choices of the question that is shown.
    choices: Picker,
    /// The field for the person's own words, while it is shown in place of the choices.
    words: Option<Picker>,
}

pub enum Filled {
    Answers(Vec<Answer>),
    Dismissed,
}

impl Form {
    pub fn new(questions: Vec<Question>, is_plan: bool, agent: Option<String>) -> Self {
        let choices = Picker::numbered("", &[]);
        let mut form =
            Self { questions, is_plan, agent, answers: Vec::new(), choices, words: None };
        form.show_next();
        form
    }

    fn question(&self) -> &Question {
        &self.questions[self.answers.len()]
    }

    fn picker(&self, kind: PickerKind, options: Vec<(String, String)>) -> Picker {
        let mut title = self.question().text.clone();
        if self.questions.len() > 1 {
            title += &format!(" ({} of {})", self.answers.len() + 1, self.questions.len());
        }
        let mut picker = Picker::new(kind, &title, options);
        if let Some(agent) = &self.agent {
            picker.note = format!("It is the subagent {agent} that asks.");
        }
        picker
    }

    fn show_next(&mut self) {
        let Question { choices, takes_several, .. } = self.question().clone();
        let count = choices.len();
        let mut options: Vec<_> =
            choices.into_iter().map(|choice| (choice.label, choice.description)).collect();
        let other = if self.is_plan { "Change it" } else { "Something else" };
        options.push((other.into(), "just type".into()));
        self.choices = self.picker(PickerKind::Numbered, options);
        if takes_several {
            self.choices.tick_boxes(count);
        }
        self.words = None;
        if count == 0 {
            self.show_words();
        }
    }

    fn show_words(&mut self) {
        let mut words = self.picker(PickerKind::Text, Vec::new());
        if self.is_plan {
            words.note = "Say what should change.".into();
        }
        self.words = Some(words);
    }

    pub fn take(&mut self, input: &Input, look: Look) -> Option<Filled> {
        if self.words.is_none() && starts_words(input) {
            self.show_words();
        }
        let count = self.question().choices.len();
        let picked = self.words.as_mut().unwrap_or(&mut self.choices).take(input, look)?;
        let ticked = self.choices.ticked();
        let answer = match picked {
            Picked::Option(at) if at == count => {
                self.show_words();
                return None;
            }
            Picked::Option(at) if ticked.is_empty() => Answer::choice(at),
            Picked::Option(_) => Answer { chosen: ticked, text: String::new() },
            Picked::Text(text) => Answer { chosen: ticked, text },
            Picked::Nothing if self.words.is_some() && count > 0 => {
                self.words = None;
                return None;
            }
            Picked::Nothing => return Some(Filled::Dismissed),
        };
        self.answers.push(answer);
        if self.answers.len() == self.questions.len() {
            return Some(Filled::Answers(std::mem::take(&mut self.answers)));
        }
        self.show_next();
        None
    }

    pub fn view(&self, look: Look) -> (Vec<Line>, Option<(usize, usize)>) {
        self.words.as_ref().unwrap_or(&self.choices).view(look)
    }
}

/// Digits and the space bar are for the choices. Any other text is the start of an answer.
fn starts_words(input: &Input) -> bool {
    match input {
        Input::Key(KeyEvent { code: KeyCode::Char(letter), modifiers, .. }) => {
            !letter.is_ascii_digit() && *letter != ' ' && !modifiers.contains(KeyModifiers::CONTROL)
        }
        other => matches!(other, Input::Paste(_)),
    }
}
