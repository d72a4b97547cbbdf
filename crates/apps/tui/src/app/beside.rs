//! What goes on beside the thread's turns: side questions, and the loop of `/until`.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gremio_session::until::{Loop, Progress};
use gremio_session::{SideAnswer, SideQuestion};
use gremio_widgets::{Line, Markdown};

use super::App;
use crate::look::Look;
use crate::thread::{Spacing, Tone};
use crate::voice::or_never;

#[derive(Default)]
pub(super) struct Beside {
    pub questions: FuturesUnordered<SideQuestion>,
    pub until: Option<Box<Loop>>,
    /// Answers that wait for a reply to be printed to its end.
    answers: Vec<Vec<Line>>,
}

impl Beside {
    /// Waits until a side question has its answer, or a check has ended. It is safe to cancel.
    pub async fn next(&mut self) -> Option<SideAnswer> {
        tokio::select! {
            Some(answer) = self.questions.next() => Some(answer),
            () = or_never(self.until.as_deref_mut().map(Loop::wait)) => None,
        }
    }

    pub fn is_working(&self) -> bool {
        !self.questions.is_empty() || self.until.is_some()
    }

    pub fn lines(&self, look: Look, spinner: &str) -> Vec<Line> {
        let theme = look.theme;
        let working = |what: &str| {
            look.line(&[
                (spinner, theme.accent),
                (what, theme.text),
                (" · esc stops it", theme.dim),
            ])
        };
        let mut lines = Vec::new();
        if !self.questions.is_empty() {
            lines.push(working("Asking on the side"));
        }
        if self.until.as_deref().is_some_and(Loop::is_checking) {
            lines.push(working("Checking"));
        }
        lines
    }
}

impl App {
    pub(super) async fn take_side_answer(&mut self, answer: Option<SideAnswer>) {
        let Some(answer) = answer else { return };
        let look = self.feed.look;
        let mut lines = look.beside(("btw ", look.theme.accent), &answer.question, look.theme.bold);
        match self.session.take_side_answer(answer).await {
            Ok(text) => {
                lines.extend(Markdown::render(look.theme, look.width, &text));
                self.beside.answers.push(lines);
            }
            Err(error) => self.feed.say(Tone::Error, &error.to_string()),
        }
    }

    /// Prints the answers that are due, and takes the loop's next step if no turn is running.
    pub(super) async fn follow_beside(&mut self) {
        if !self.feed.is_printing_reply() {
            for lines in std::mem::take(&mut self.beside.answers) {
                self.feed.print(lines, Spacing::Apart);
            }
        }
        let Some(until) = self.beside.until.as_mut().filter(|_| !self.session.is_busy()) else {
            return;
        };
        match until.advance(&self.session) {
            Ok(None) => {}
            Ok(Some(Progress::Say(words))) => self.feed.say(Tone::Aside, &words),
            Ok(Some(Progress::Send(words, message))) => {
                self.feed.say(Tone::Aside, &words);
                self.deliver((*message).into()).await;
                if !self.session.is_busy() {
                    self.end_loop();
                }
            }
            Ok(Some(Progress::End(words))) => {
                self.beside.until = None;
                self.feed.say(Tone::Plain, &words);
            }
            Err(error) => {
                self.beside.until = None;
                self.feed.say(Tone::Error, &error.to_string());
            }
        }
    }

    pub(super) fn withdraw_side_questions(&mut self) {
        if !std::mem::take(&mut self.beside.questions).is_empty() {
            self.feed.say(Tone::Aside, "the side question was withdrawn");
        }
    }

    pub(super) fn end_loop(&mut self) {
        if self.beside.until.take().is_some() {
            self.feed.say(Tone::Aside, "the loop was stopped");
        }
    }
}
