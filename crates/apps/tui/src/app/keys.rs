//! What each key does, by what is on the screen.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use gremio_agent::composer::{Message, Operation};
use gremio_session::verbs::OWN;

use super::App;
use crate::pager::Pager;
use crate::prompt::Handled;
use crate::status::Status;
use crate::terminal::Input;
use crate::thread::Tone;

const LEAVE: &str = "Press ctrl+c again to leave";
const REWIND: &str = "Press esc again to rewind";
const REMOVE: &str = "backspace removes it · ← → choose another · esc";
/// A list of the project's files that is older than this is made again when a menu opens.
const FILES_FRESH: Duration = Duration::from_secs(5);
const BRANCH_FRESH: Duration = Duration::from_millis(500);

impl App {
    pub(super) async fn take(&mut self, input: Input) {
        // Nothing runs while gremio is idle, so this waits until the person is back.
        if matches!(input, Input::Redraw) || self.last_key.elapsed() > BRANCH_FRESH {
            self.status.follow_branch(&self.session);
        }
        if self.pager.is_none() {
            if matches!(input, Input::Key(key) if self.voice_key(key)) {
                return;
            }
            self.put_approval_aside(&input);
        }
        match (&input, &mut self.pager) {
            (Input::Stop, _) => self.is_leaving = true,
            (Input::Redraw, _) => return,
            (Input::Key(key), Some(pager)) => {
                if pager.key(*key, &self.feed.logs) {
                    self.load_log()
                } else {
                    self.pager = None
                }
            }
            (Input::Paste(_), Some(_)) => {}
            (
                Input::Key(KeyEvent {
                    code: KeyCode::Char('o'),
                    modifiers: KeyModifiers::CONTROL,
                    ..
                }),
                None,
            ) => {
                let working = self.feed.logs.iter().rposition(|log| log.is_running).unwrap_or(0);
                self.pager = Some(Pager::new(working, self.feed.look, self.terminal.height));
            }
            _ if self.dialog.is_some() => self.take_in_dialog(&input).await,
            (Input::Key(key), None) => self.key(*key).await,
            (Input::Paste(text), None) => self.prompt.paste(text, self.session.places()),
        }
        self.last_key = Instant::now();
    }

    /// The subagents of a thread that was taken up again are read when they are looked at.
    fn load_log(&mut self) {
        let log = self.pager.as_ref().map(|pager| &mut self.feed.logs[pager.log]);
        if let Some(log) = log.filter(|log| log.cells.is_empty() && !log.is_running) {
            log.replay(&self.session.stored_events(&log.thread));
        }
    }

    async fn key(&mut self, key: KeyEvent) {
        let flash = std::mem::take(&mut self.flash);
        let chip = self.chip.take();
        let is_empty = self.prompt.editor.is_empty();
        let is_asking = !self.beside.questions.is_empty();
        let is_busy = self.session.is_busy() || self.beside.until.is_some();
        let last_chip = self.status.chips.len().checked_sub(1).filter(|_| is_empty);
        let select = |app: &mut Self, chip| {
            app.chip = Some(chip);
            app.flash = REMOVE;
        };
        match (key.code, chip, last_chip) {
            // A held Backspace that has just emptied the composer takes nothing with it.
            (KeyCode::Backspace, ..)
                if is_empty
                    && self.last_key.elapsed() < Duration::from_millis(120)
                    && chip.is_none() =>
            {
                return;
            }
            (KeyCode::Backspace | KeyCode::Delete, Some(at), _) => {
                let (_, name) = self.status.chips[at].clone();
                return self
                    .deliver(
                        Message {
                            operation: Some(Operation::Detach { name }),
                            ..Message::default()
                        }
                        .into(),
                    )
                    .await;
            }
            (KeyCode::Backspace, None, Some(last)) => return select(self, last),
            (KeyCode::Left, Some(at), _) => return select(self, at.saturating_sub(1)),
            (KeyCode::Right, Some(at), Some(last)) => return select(self, last.min(at + 1)),
            (KeyCode::Esc, Some(_), _) => return,
            _ => {}
        }
        // While a command runs, the key is not the editor's.
        if (key.code, key.modifiers) == (KeyCode::Char('b'), KeyModifiers::CONTROL)
            && self.feed.runs_command()
        {
            return self.session.machine().send_to_background();
        }
        let handled = self.prompt.key(key, self.feed.look);
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        match (handled, key.code, is_control) {
            (Handled::Send, ..) => self.send_draft().await,
            (Handled::Yes, KeyCode::Char('@' | '/'), _) if self.prompt.is_at_mark() => {
                self.refresh_menu()
            }
            (Handled::Yes, ..) => {}
            (_, KeyCode::Tab | KeyCode::BackTab, _) => self.cycle_agents(key.code == KeyCode::Tab),
            (_, KeyCode::Char('c'), true) if !is_empty => self.prompt.clear(),
            (_, KeyCode::Esc, _) | (_, KeyCode::Char('c'), true) if is_asking => {
                self.withdraw_side_questions()
            }
            (_, KeyCode::Esc, _) | (_, KeyCode::Char('c'), true) if is_busy => self.interrupt(),
            (_, KeyCode::Esc, _) if is_empty && self.session.is_stored() => {
                if flash == REWIND {
                    self.send_text(&format!("/{OWN}rewind")).await
                } else {
                    self.flash = REWIND
                }
            }
            (_, KeyCode::Char('c'), true) if flash != LEAVE => self.flash = LEAVE,
            (_, KeyCode::Char('c' | 'd'), true) if is_empty => self.is_leaving = true,
            (_, KeyCode::Char('t'), true) => self.show_approval(true),
            (_, KeyCode::Char('r'), true) => self.search_history(),
            (_, KeyCode::Char('g'), true) => self.edit_outside(),
            (_, KeyCode::Char('v'), true) => self.paste_image().await,
            (_, KeyCode::Char('l'), true) => self.terminal.clear_screen(),
            (_, KeyCode::Char('z'), true) => self.terminal.suspend(),
            _ => {}
        }
    }

    pub(super) fn interrupt(&mut self) {
        self.end_loop();
        self.session.turn().interrupt();
        let waiting = std::mem::take(&mut self.queued);
        self.give_back(waiting);
    }

    /// The menu is drawn first as it was, and again if anything has changed on disk.
    fn refresh_menu(&mut self) {
        if self.files_listed.is_some_and(|at| at.elapsed() > FILES_FRESH) {
            self.list_files();
        }
        let reload = self.session.reloader();
        self.look_up(move || super::Lookup::Catalog(reload()));
    }

    fn cycle_agents(&mut self, forwards: bool) {
        let names: Vec<String> = self
            .session
            .primary_agents()
            .iter()
            .map(|primary_agent| primary_agent.name.clone())
            .collect();
        let at = names.iter().position(|name| *name == self.session.agent().name);
        let next =
            at.map_or(0, |at| (at + if forwards { 1 } else { names.len() - 1 }) % names.len());
        if names.get(next).is_some_and(|name| self.session.set_agent(name).is_ok()) {
            self.status = Status::of(&self.session);
        }
    }

    async fn paste_image(&mut self) {
        match crate::clipboard::image(self.session.places()).await {
            Ok(image) => self.prompt.paste_image(image),
            Err(error) => self.feed.say(Tone::Error, &error.to_string()),
        }
    }

    fn edit_outside(&mut self) {
        let places = self.session.places();
        let editor =
            places.variable("VISUAL").or(places.variable("EDITOR")).unwrap_or("vi").to_string();
        let draft = self.prompt.editor.expanded();
        let pause = self.terminal.pause();
        let edit = || {
            let file = tempfile::Builder::new().prefix("gremio-").suffix(".md").tempfile()?;
            std::fs::write(&file, draft)?;
            // A shell runs the editor, as it does for git, so that the variable may hold arguments.
            let mut shell = std::process::Command::new("/bin/sh");
            match shell.args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file.path()).status()? {
                status if status.success() => std::fs::read(&file),
                status => Err(std::io::Error::other(status.to_string())),
            }
        };
        let edited = edit();
        drop(pause);
        match edited {
            Ok(bytes) => {
                self.prompt.set(gremio_sys::text::decode(&bytes).unwrap_or_default().trim_end())
            }
            Err(error) => self.feed.say(
                Tone::Error,
                &format!("`{editor}` failed ({error}), so the draft is as it was; set EDITOR"),
            ),
        }
    }
}
