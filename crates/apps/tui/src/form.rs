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
    /// The digit that has just been pressed, which more typing makes the start of an answer.
    digit: Option<Input>,
}

pub enum Filled {
    Answers(Vec<Answer>),
    Dismissed,
}

impl Form {
    pub fn new(questions: Vec<Question>, is_plan: bool, agent: Option<String>) -> Self {
        let choices = Picker::numbered("", &[]);
        let mut form = Self {
            questions,
            is_plan,
            agent,
            answers: Vec::new(),
            choices,
            words: None,
            digit: None,
        };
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
        self.choices.wait_for_enter();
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
        let count = self.question().choices.len();
        if self.words.is_none() {
            self.follow_typing(input, look);
        }
        let picked = self.words.as_mut().unwrap_or(&mut self.choices).take(input, look)?;
        let ticked = self.choices.ticked();
        let answer = match picked {
            Picked::Option(at) if at == count => {
                self.show_words();
                return None;
            }
            Picked::Option(at) if ticked.is_empty() => Answer::choice(at),
            Picked::Option(_) => Answer { chosen: ticked, text: String::new() },
            Picked::Text(text) if self.is_plan && is_assent(&text) => Answer::approval(),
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

    /// Opens the field for words if `input` starts them, or shows that the last digit did.
    fn follow_typing(&mut self, input: &Input, look: Look) {
        if matches!(input, Input::Redraw) {
            return;
        }
        let letter = letter_of(input);
        let earlier = self.digit.take();
        if starts_words(input) || (letter.is_some() && earlier.is_some()) {
            self.show_words();
            if let Some((words, digit)) = self.words.as_mut().zip(earlier) {
                words.take(&digit, look);
            }
        } else if let Some(digit) = letter.filter(char::is_ascii_digit)
            && !self.question().takes_several
        {
            let key = Input::Key(KeyCode::Char(digit).into());
            let is_choice = (1..=self.question().choices.len() + 1)
                .any(|at| at.to_string() == digit.to_string());
            if is_choice {
                self.digit = Some(key);
            } else {
                self.show_words();
            }
        }
    }

    pub fn view(&self, look: Look) -> (Vec<Line>, Option<(usize, usize)>) {
        self.words.as_ref().unwrap_or(&self.choices).view(look)
    }
}

fn letter_of(input: &Input) -> Option<char> {
    match input {
        Input::Key(KeyEvent { code: KeyCode::Char(letter), modifiers, .. }) => {
            (!modifiers.contains(KeyModifiers::CONTROL)).then_some(*letter)
        }
        _ => None,
    }
}

/// Digits and the space bar are for the choices. Any other text is the start of an answer.
fn starts_words(input: &Input) -> bool {
    matches!(input, Input::Paste(_))
        || letter_of(input).is_some_and(|letter| !letter.is_ascii_digit() && letter != ' ')
}

/// Whether a text says yes, and nothing more.
fn is_assent(text: &str) -> bool {
    const WORDS: &str =
        "y|yes|ok|okay|go|go ahead|do it|build|build it|proceed|si|vale|dale|adelante|hazlo";
    let text = gremio_catalog::search::fold(text);
    let mut parts =
        text.split([',', '.', '!', '¡']).map(str::trim).filter(|part| !part.is_empty()).peekable();
    parts.peek().is_some() && parts.all(|part| WORDS.split('|').any(|word| word == part))
}
