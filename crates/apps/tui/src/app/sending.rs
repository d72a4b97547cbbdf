//! Turns a draft into a message for the thread, or into a verb that is carried out here.

use std::time::Instant;

use gremio_agent::Event;
use gremio_agent::composer::Message;
use gremio_session::VerbResult;
use gremio_session::verbs::{self, Composed, Control};

use super::{App, Lookup};
use crate::status::Status;
use crate::thread::{Feed, Spacing, Tone};
use crate::{changes, copy, help, ledger};

impl App {
    /// Sends what is in the composer. A draft that cannot be read stays there.
    pub(super) async fn send_draft(&mut self) {
        let (text, pastes) = self.prompt.editor.parts();
        if text.trim().is_empty() {
            return;
        }
        let composed = match verbs::shell(&text) {
            Some(message) => Ok(message.into()),
            None => self.session.compose(&text),
        };
        let Composed { mut message, control } = match composed {
            Ok(composed) => composed,
            Err(error) => return self.feed.say(Tone::Error, &error.to_string()),
        };
        if let Some(ambiguity) = message.ambiguities.first() {
            return self.ask_which(ambiguity.clone(), text.len() - text.trim_start().len());
        }
        for (placeholder, content) in &pastes {
            message.fill(placeholder, content);
        }
        message.attachments.extend(self.prompt.images_in(&text));
        self.prompt.clear();
        self.deliver(Composed { message, control }).await;
    }

    pub(super) async fn send_text(&mut self, text: &str) {
        match self.session.compose(text) {
            Ok(composed) => self.deliver(composed).await,
            Err(error) => self.feed.say(Tone::Error, &error.to_string()),
        }
    }

    pub(super) async fn deliver(&mut self, composed: Composed) {
        let Composed { message, control } = composed;
        let result = match control {
            Some(control) => self.perform(control, message).await,
            None => self.send(message).await,
        };
        if let Err(error) = result {
            self.feed.say(Tone::Error, &error.to_string());
        }
        self.follow_session();
    }

    pub(super) fn follow_session(&mut self) {
        self.status = Status::of(&self.session);
        self.prompt.menu.follow(self.session.catalog());
    }

    async fn send(&mut self, message: Message) -> crate::Result<()> {
        if !self.session.is_busy() {
            self.busy_since = Instant::now();
        }
        let text = message.operation.is_none().then(|| message.text.clone());
        let sent = self.session.send(message).await.map(drop).map_err(crate::Error::from);
        if sent.is_ok() {
            self.queued.extend(text)
        } else {
            self.give_back(text)
        }
        sent
    }

    /// Prints a rule and a notice, and shows the thread afresh below them.
    fn show_anew(&mut self, notice: &str, events: &[Event]) {
        let look = self.feed.look;
        self.withdraw_side_questions();
        self.end_loop();
        self.feed.print(vec![look.rule()], Spacing::Apart);
        self.feed.say(Tone::Plain, notice);
        self.terminal.draw(&self.feed.take_finished(), Vec::new(), None);
        self.feed = Feed::new(look, &self.session, events);
    }

    async fn perform(&mut self, control: Control, message: Message) -> crate::Result<()> {
        // An embedded model shows its own progress.
        let may_download =
            matches!(&control, Control::Model(id) if id.to_lowercase().starts_with("local"));
        let is_model = matches!(control, Control::Model(_));
        let is_fork = control == Control::Fork;
        let pause = may_download.then(|| self.terminal.pause());
        let done = self.session.perform(control, message).await;
        drop(pause);
        let look = self.feed.look;
        match done? {
            VerbResult::Said(text) => self.feed.say(Tone::Plain, &text),
            VerbResult::Switched { notice, events } => {
                self.show_anew(&notice, &events);
                if is_fork {
                    // A fork's history is already on the screen, just above.
                    self.feed.take_finished();
                }
            }
            VerbResult::Rewound { notice, events, message } => {
                self.show_anew("The thread as the model now has it:", &events);
                self.feed.say(Tone::Plain, &notice);
                self.give_back([message]);
            }
            VerbResult::Diff(diff) => {
                self.feed.print(changes::lines(&diff, self.session.places(), look), Spacing::Apart)
            }
            VerbResult::Send(message) => self.send(*message).await?,
            VerbResult::SideQuestion(question) => self.beside.questions.push(question),
            VerbResult::Until(until) => {
                self.end_loop();
                self.beside.until = Some(until);
                if self.session.is_busy() {
                    self.feed.say(Tone::Aside, "the loop starts when this turn ends");
                }
            }
            VerbResult::Copy(text) => {
                copy::through_terminal(&text).map_err(crate::Error::Terminal)?;
                let places = self.session.places().clone();
                self.look_up(move || Lookup::Copied(copy::through_program(&text, &places)));
            }
            VerbResult::Context(report) => {
                self.feed.print(ledger::lines(&report, look), Spacing::Apart)
            }
            VerbResult::Choose { title, choices } => self.ask_to_choose(&title, choices, is_model),
            VerbResult::Trust(items) => self.ask_for_trust(items),
            VerbResult::Voice(words) => self.set_voice(&words)?,
            VerbResult::Help => self.feed.print(help::lines(look), Spacing::Apart),
            VerbResult::Quit => self.is_leaving = true,
        }
        Ok(())
    }
}
