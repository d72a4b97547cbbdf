//! The loop: wait for a key or an update, change the state, and draw. Idle, it waits on nothing else.

mod dialogs;
mod keys;
mod sending;
mod talking;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use dialogs::{Approval, Dialog};
use gremio_agent::{Actor, Event, EventKind, Status as Ended, Update};
use gremio_session::menu::{Files, Menu};
use gremio_session::{Conversation, Fresh};
use gremio_widgets::{Line, Theme};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::Ending;
use crate::look::Look;
use crate::pager::Pager;
use crate::prompt::Prompt;
use crate::status::Status;
use crate::terminal::{Terminal, last_panic};
use crate::thread::{Feed, Tone};
use crate::voice::{Voice, or_never};

const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
const TICK: Duration = Duration::from_millis(100);
/// A flood of updates is taken in for this long before the screen and the keys get their turn.
const BATCH: Duration = Duration::from_millis(6);
/// How long the last hooks may keep a person from their shell.
const CLOSING: Duration = Duration::from_secs(10);

pub struct App {
    terminal: Terminal,
    conversation: Conversation,
    feed: Feed,
    prompt: Prompt,
    status: Status,
    dialog: Option<Dialog>,
    pager: Option<Pager>,
    /// Those that are not on the screen yet.
    approvals: VecDeque<Approval>,
    /// Messages that were sent and are not in the thread yet.
    queued: VecDeque<String>,
    /// The chip that Backspace would remove.
    chip: Option<usize>,
    /// Said in place of the status until the next key.
    flash: &'static str,
    busy_since: Instant,
    last_key: Instant,
    found: (UnboundedSender<Found>, UnboundedReceiver<Found>),
    /// When the project's files were last listed; `None` while they are being.
    files_listed: Option<Instant>,
    /// Of the terminal at the last frame.
    height: usize,
    /// The devices as they were at that moment, each with the patterns that it is watched for.
    glances: (Instant, Vec<(gremio_devices::Glance, Vec<String>)>),
    /// Set while `/voice` is on.
    voice: Option<Voice>,
    is_leaving: bool,
}

/// What other threads look up, so that the composer is there at once.
enum Found {
    Files(Files),
    History(Vec<String>),
    Catalog(Option<Fresh>),
}

impl App {
    pub fn new(
        terminal: Terminal,
        theme: Theme,
        conversation: Conversation,
        events: &[Event],
    ) -> Self {
        let look = Look { theme, width: terminal.width };
        let mut app = Self {
            feed: Feed::new(look, &conversation, events),
            prompt: Prompt::new(Menu::new(conversation.catalog().clone(), Files::default())),
            status: Status::of(&conversation),
            terminal,
            conversation,
            dialog: None,
            pager: None,
            approvals: VecDeque::new(),
            queued: VecDeque::new(),
            chip: None,
            flash: "",
            busy_since: Instant::now(),
            last_key: Instant::now(),
            found: unbounded_channel(),
            files_listed: None,
            height: 0,
            glances: (Instant::now(), Vec::new()),
            voice: None,
            is_leaving: false,
        };
        app.list_files();
        let store = app.conversation.store().clone();
        let root = app.conversation.places().root.clone();
        app.look_up(move || Found::History(store.typed(&root).unwrap_or_default()));
        app
    }

    fn look_up(&self, work: impl FnOnce() -> Found + Send + 'static) {
        let sender = self.found.0.clone();
        std::thread::spawn(move || drop(sender.send(work())));
    }

    fn list_files(&mut self) {
        let places = self.conversation.places().clone();
        self.files_listed = None;
        self.look_up(move || Found::Files(Files::find(&places)));
    }

    pub async fn run(mut self) -> Ending {
        while !self.is_leaving {
            self.show_approval(false);
            self.follow_voice();
            self.draw();
            let is_busy =
                self.conversation.is_busy() || self.voice.as_ref().is_some_and(Voice::is_working);
            tokio::select! {
                biased;
                input = self.terminal.next() => self.take(input).await,
                update = self.conversation.next() => self.see_all(update),
                news = or_never(self.voice.as_mut().map(Voice::next)) => self.hear(news).await,
                Some(found) = self.found.1.recv() => self.keep(found),
                () = tokio::time::sleep(TICK), if is_busy || self.conversation.has_devices() => {}
            }
            self.follow_devices().await;
        }
        self.voice = None;
        self.terminal.draw(&self.feed.take_finished(), Vec::new(), None);
        let was_stopped = self.terminal.is_stopped();
        let mut conversation = self.conversation;
        drop(self.terminal);
        let _ = tokio::time::timeout(CLOSING, conversation.close()).await;
        Ending { thread: conversation.is_stored().then(|| conversation.id().clone()), was_stopped }
    }

    /// Once a tick at most, however fast lines or keys come.
    async fn follow_devices(&mut self) {
        if self.glances.0.elapsed() < TICK && self.conversation.has_devices() {
            return;
        }
        let (wake, ended) = self.conversation.poll_watches();
        self.glances = (Instant::now(), self.conversation.glances());
        ended.iter().for_each(|it| self.feed.say(Tone::Plain, it));
        if let Some(message) = wake {
            self.deliver(message).await;
        }
    }

    fn keep(&mut self, found: Found) {
        match found {
            Found::Files(files) => {
                let old = std::mem::replace(&mut self.prompt.menu.files, files);
                // Freeing 100,000 names takes most of a frame.
                std::thread::spawn(move || drop(old));
                self.files_listed = Some(Instant::now());
                self.prompt.suggest_again();
            }
            Found::Catalog(None) => {}
            Found::Catalog(Some(fresh)) => {
                self.conversation.adopt(fresh);
                self.follow_conversation();
                self.prompt.suggest_again();
            }
            Found::History(mut earlier) => {
                earlier.dedup();
                self.prompt.history.splice(0..0, earlier);
            }
        }
    }

    fn see_all(&mut self, first: Option<Update>) {
        let Some(first) = first else {
            self.feed.say(
                Tone::Error,
                &format!("the turn broke down; please report this. {}", last_panic()),
            );
            return self.settle();
        };
        let start = Instant::now();
        let mut next = Some(first);
        let mut has_changed = false;
        while let Some(update) = next {
            self.feed.apply(&update);
            if let Update::Event(event) = &update {
                self.see(event);
                has_changed = true;
            }
            next = (start.elapsed() < BATCH).then(|| self.conversation.waiting()).flatten();
        }
        if has_changed {
            (self.status, self.chip) = (Status::of(&self.conversation), None);
        }
        if !self.conversation.is_busy() {
            self.settle();
        }
    }

    fn see(&mut self, event: &Event) {
        let is_own = event.thread == *self.conversation.id();
        match &event.kind {
            EventKind::ApprovalAsked { .. } => {
                let child = self.feed.logs[1..].iter().find(|log| log.thread == event.thread);
                self.approvals.extend(Approval::of(event, child.map(|log| &*log.task)))
            }
            EventKind::Input { text, typed } if is_own && event.actor == Actor::Person => {
                let at = self.queued.iter().position(|it| it == typed.as_ref().unwrap_or(text));
                at.and_then(|at| self.queued.remove(at));
            }
            EventKind::TurnEnded(outcome) => {
                self.withdraw_approvals(Some(&event.thread));
                if is_own && outcome.status == Ended::Done {
                    self.voice.iter_mut().for_each(|voice| voice.read(&outcome.answer));
                }
                // A message that never got in is not lost.
                if is_own && outcome.status == Ended::Failed && self.feed.logs[0].said_nothing() {
                    let text = self.queued.pop_front();
                    self.give_back(text);
                }
            }
            _ => {}
        }
    }

    /// Nothing is running or waiting any more.
    fn settle(&mut self) {
        self.queued.clear();
        self.withdraw_approvals(None);
    }

    /// Puts messages that were not delivered back in the composer.
    fn give_back(&mut self, texts: impl IntoIterator<Item = String>) {
        let mut all: Vec<String> = texts.into_iter().collect();
        if !all.is_empty() {
            all.extend(
                Some(self.prompt.editor.text().to_string()).filter(|draft| !draft.is_empty()),
            );
            self.prompt.set(&all.join("\n"));
        }
    }

    fn draw(&mut self) {
        self.terminal.follow_size();
        if (self.feed.look.width, self.height) != (self.terminal.width, self.terminal.height) {
            self.height = self.terminal.height;
            self.feed.resize(self.terminal.width);
            self.pager.iter_mut().for_each(|pager| pager.resize(self.feed.look, self.height));
        }
        if let Some(pager) = &mut self.pager {
            let notice = if self.approvals.is_empty() { "" } else { "An approval is waiting · " };
            return self.terminal.draw_whole(pager.view(&self.feed.logs, notice));
        }
        let look = self.feed.look;
        let theme = self.feed.look.theme;
        let elapsed = self.busy_since.elapsed();
        let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
        let mut lines = self.feed.live(spinner);
        lines.push(Line::default());
        lines.extend(
            self.queued
                .iter()
                .map(|text| look.folded(&[("↳ ", theme.dim)], text, &[(" (waiting)", theme.dim)])),
        );
        lines.extend(self.voice.iter().flat_map(|voice| voice.lines(look, spinner)));
        let (below, cursor) = match &self.dialog {
            Some(dialog) => dialog.picker.view(look),
            None => {
                if self.conversation.is_busy() {
                    let working = format!(" {} s · esc interrupts", elapsed.as_secs());
                    lines.push(look.line(&if self.approvals.is_empty() {
                        [(spinner, theme.accent), ("Working", theme.text), (&working, theme.dim)]
                    } else {
                        [
                            ("? ", theme.warning),
                            ("An approval is waiting", theme.warning),
                            (" · ctrl+t answers it", theme.dim),
                        ]
                    }));
                    lines.push(Line::default());
                }
                self.composer()
            }
        };
        let cursor = cursor.map(|(row, column)| (lines.len() + row, column));
        lines.extend(below);
        self.terminal.draw(&self.feed.take_finished(), lines, cursor);
    }

    /// No line of it is padded to the width. A terminal that narrows would wrap those, and push the
    /// first into its scrollback, where they cannot be erased.
    fn composer(&self) -> (Vec<Line>, Option<(usize, usize)>) {
        let look = self.feed.look;
        let mut lines = crate::devices::lines(&self.glances.1, look, self.terminal.height / 3);
        lines.extend(self.status.chip_lines(look, self.chip));
        let placeholder =
            if self.conversation.is_busy() { "Type to steer" } else { "Ask anything" };
        let (rows, (row, column)) =
            self.prompt.view(look, (self.terminal.height / 3).max(1), placeholder);
        let cursor = (lines.len() + row, column);
        lines.extend(rows.into_iter().chain([Line::default()]));
        lines.extend(self.prompt.menu_lines(look).unwrap_or_else(|| {
            let running =
                Some(&self.feed.logs[0]).filter(|log| log.is_running).map(|log| &*log.agent);
            let mut status = self.status.lines(look, running);
            if !self.flash.is_empty() {
                status[1] = look.line(&[(self.flash, look.theme.warning)]);
            }
            status
        }));
        (lines, Some(cursor))
    }
}
