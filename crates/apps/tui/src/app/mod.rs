//! The loop: wait for a key or an update, change the state, and draw. Idle, it waits on nothing
//! else.

mod beside;
mod dialogs;
mod keys;
mod sending;
mod talking;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use beside::Beside;
use dialogs::{Dialog, Waiting};
use gremio_agent::{Actor, Event, EventKind, Outcome, Status as Ended, Update};
use gremio_session::menu::{Files, Menu};
use gremio_session::{ReloadedCatalog, Session};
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
const QUICK: Duration = Duration::from_secs(5);
/// How long the last hooks may keep a person from their shell.
const CLOSING: Duration = Duration::from_secs(10);

pub struct App {
    terminal: Terminal,
    session: Session,
    feed: Feed,
    prompt: Prompt,
    status: Status,
    dialog: Option<Dialog>,
    pager: Option<Pager>,
    /// The approvals and questions that are not on the screen yet.
    approvals: VecDeque<Waiting>,
    /// Messages that were sent and are not in the thread yet.
    queued: VecDeque<String>,
    /// The chip that Backspace would remove.
    chip: Option<usize>,
    /// A hint that is shown in place of the status until the next key.
    flash: &'static str,
    busy_since: Instant,
    last_key: Instant,
    lookup_sender: UnboundedSender<Lookup>,
    lookups: UnboundedReceiver<Lookup>,
    /// When the project's files were last listed. It is `None` while they are being listed.
    files_listed: Option<Instant>,
    /// The terminal's height at the last frame.
    height: usize,
    /// The devices as they were at `devices_polled`, each with the patterns that it is watched for.
    glances: Vec<(gremio_devices::Overview, Vec<String>)>,
    devices_polled: Instant,
    /// The microphone and the speaker, while `/voice` is on.
    voice: Option<Voice>,
    beside: Beside,
    is_leaving: bool,
}

/// What other threads look up, so that the composer is there at once.
enum Lookup {
    Files(Files),
    History(Vec<String>),
    Catalog(Option<ReloadedCatalog>),
    /// What came of `/copy`.
    Copied(String),
}

impl App {
    pub fn new(terminal: Terminal, theme: Theme, session: Session, events: &[Event]) -> Self {
        let look = Look { theme, width: terminal.width };
        let (lookup_sender, lookups) = unbounded_channel();
        let mut app = Self {
            feed: Feed::new(look, &session, events),
            prompt: Prompt::new(Menu::new(session.catalog().clone(), Files::default())),
            status: Status::of(&session),
            terminal,
            session,
            dialog: None,
            pager: None,
            approvals: VecDeque::new(),
            queued: VecDeque::new(),
            chip: None,
            flash: "",
            busy_since: Instant::now(),
            last_key: Instant::now(),
            lookup_sender,
            lookups,
            files_listed: None,
            height: 0,
            glances: Vec::new(),
            devices_polled: Instant::now(),
            voice: None,
            beside: Beside::default(),
            is_leaving: false,
        };
        app.list_files();
        if let Ok(store) = app.session.sqlite().cloned() {
            let root = app.session.places().root.clone();
            app.look_up(move || Lookup::History(store.typed(&root).unwrap_or_default()));
        }
        app
    }

    fn look_up(&self, work: impl FnOnce() -> Lookup + Send + 'static) {
        let sender = self.lookup_sender.clone();
        std::thread::spawn(move || drop(sender.send(work())));
    }

    fn list_files(&mut self) {
        let places = self.session.places().clone();
        self.files_listed = None;
        self.look_up(move || Lookup::Files(Files::find(&places)));
    }

    pub async fn run(mut self) -> Ending {
        while !self.is_leaving {
            self.show_approval(false);
            self.follow_voice();
            self.follow_beside().await;
            self.draw();
            let is_busy = self.session.is_busy()
                || (!self.approvals.is_empty() && self.dialog.is_none())
                || self.beside.is_working()
                || self.voice.as_ref().is_some_and(Voice::is_working);
            tokio::select! {
                biased;
                input = self.terminal.next() => self.take(input).await,
                update = self.session.next_update() => self.apply_updates(update),
                event = or_never(self.voice.as_mut().map(Voice::next)) => self.hear(event).await,
                answer = self.beside.next() => self.take_side_answer(answer).await,
                Some(found) = self.lookups.recv() => self.apply_lookup(found),
                () = tokio::time::sleep(TICK), if is_busy || self.session.has_devices() => {}
            }
            self.follow_devices().await;
        }
        self.voice = None;
        self.terminal.draw(&self.feed.take_finished(), Vec::new(), None);
        let was_stopped = self.terminal.is_stopped();
        let mut session = self.session;
        drop(self.terminal);
        let _ = tokio::time::timeout(CLOSING, session.close()).await;
        Ending { thread: session.is_stored().then(|| session.id().clone()), was_stopped }
    }

    /// Polls the devices once a tick at most, however fast lines or keys come.
    async fn follow_devices(&mut self) {
        if self.devices_polled.elapsed() < TICK && self.session.has_devices() {
            return;
        }
        let (wake, ended) = self.session.poll_watches();
        self.devices_polled = Instant::now();
        self.glances = self.session.glances();
        for reason in &ended {
            self.feed.say(Tone::Plain, reason);
        }
        if let Some(message) = wake {
            self.deliver(message.into()).await;
        }
    }

    fn apply_lookup(&mut self, found: Lookup) {
        match found {
            Lookup::Files(files) => {
                let old = std::mem::replace(&mut self.prompt.menu.files, files);
                // Freeing 100,000 names takes most of a frame.
                std::thread::spawn(move || drop(old));
                self.files_listed = Some(Instant::now());
                self.prompt.suggest_again();
            }
            Lookup::Copied(words) => self.feed.say(Tone::Plain, &words),
            Lookup::Catalog(None) => {}
            Lookup::Catalog(Some(fresh)) => {
                self.session.adopt(fresh);
                self.follow_session();
                self.prompt.suggest_again();
            }
            Lookup::History(mut earlier) => {
                earlier.dedup();
                let earlier = earlier.into_iter().map(|text| self.prompt.returned(text));
                let earlier: Vec<String> = earlier.collect();
                self.prompt.history.splice(0..0, earlier);
            }
        }
    }

    fn apply_updates(&mut self, first: Option<Update>) {
        let Some(first) = first else {
            self.feed.say(
                Tone::Error,
                &format!("the turn broke down; please report this. {}", last_panic()),
            );
            return self.become_idle();
        };
        let start = Instant::now();
        let mut next = Some(first);
        let mut has_changed = false;
        while let Some(update) = next {
            self.feed.apply(&update);
            if let Update::Event(event) = &update {
                self.apply_event(event);
                has_changed = true;
            }
            next = if start.elapsed() < BATCH { self.session.try_next_update() } else { None };
        }
        if has_changed {
            self.status = Status::of(&self.session);
            self.chip = None;
        }
        if !self.session.is_busy() {
            self.become_idle();
        }
    }

    fn apply_event(&mut self, event: &Event) {
        let is_own = event.thread == *self.session.id();
        if let Some(until) = self.beside.until.as_mut().filter(|_| is_own) {
            until.see(&event.kind);
        }
        match &event.kind {
            EventKind::ApprovalAsked { .. } | EventKind::QuestionAsked { .. } => {
                // A running command's question is in the person's own thread, whoever started it.
                let (own, children) = self.feed.logs.split_at(1);
                let asker = Some(event.actor.name()).filter(|name| *name != own[0].agent);
                let child = children.iter().find(|log| log.thread == event.thread);
                let child = child.or(children.iter().rfind(|log| Some(&*log.agent) == asker));
                if let Some(waiting) = Waiting::of(event, child.map(|log| &*log.task)) {
                    self.notify(waiting.question());
                    self.approvals.push_back(waiting);
                }
            }
            EventKind::ApprovalAnswered { approval, .. } => self.withdraw_approval(approval),
            EventKind::Input { text, typed } if is_own && event.actor == Actor::Person => {
                let at =
                    self.queued.iter().position(|queued| queued == typed.as_ref().unwrap_or(text));
                if let Some(at) = at {
                    self.queued.remove(at);
                }
            }
            EventKind::TurnEnded(outcome) => {
                self.withdraw_approvals(Some(&event.thread));
                if is_own {
                    self.notify_of_end(outcome);
                }
                if is_own
                    && outcome.status == Ended::Done
                    && let Some(voice) = &mut self.voice
                {
                    voice.read(&outcome.answer);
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

    fn notify(&mut self, text: &str) {
        if self.session.catalog().settings.notifications {
            self.terminal.notify(&crate::notification::sequence(text, self.session.places()));
        }
    }

    /// Whoever has just interrupted a turn, or run a quick verb, is there to see it end.
    fn notify_of_end(&mut self, outcome: &Outcome) {
        let is_quick_verb = self.feed.logs[0].said_nothing() && self.busy_since.elapsed() < QUICK;
        match (outcome.status, &outcome.error) {
            _ if is_quick_verb => {}
            (Ended::Interrupted, _) => {}
            (_, Some(error)) => self.notify(&format!("Failed: {error}")),
            _ if outcome.answer.trim().is_empty() => self.notify("Done"),
            _ => self.notify(&outcome.answer),
        }
    }

    /// Forgets what was waiting, now that nothing is running.
    fn become_idle(&mut self) {
        self.queued.clear();
        self.withdraw_approvals(None);
    }

    /// Puts messages that were not delivered back in the composer.
    fn give_back(&mut self, texts: impl IntoIterator<Item = String>) {
        let mut all: Vec<String> =
            texts.into_iter().map(|text| self.prompt.returned(text)).collect();
        if !all.is_empty() {
            let draft = self.prompt.editor.text();
            if !draft.is_empty() {
                all.push(draft.into());
            }
            self.prompt.set(&all.join("\n"));
        }
    }

    fn draw(&mut self) {
        self.terminal.follow_size();
        if self.feed.look.width != self.terminal.width || self.height != self.terminal.height {
            self.height = self.terminal.height;
            self.feed.resize(self.terminal.width);
            if let Some(pager) = &mut self.pager {
                pager.resize(self.feed.look, self.height);
            }
        }
        if let Some(pager) = &mut self.pager {
            let notice = self.approvals.front().map(|waiting| format!("{} · ", waiting.notice()));
            let notice = notice.as_deref().unwrap_or_default();
            return self.terminal.draw_whole(pager.view(&self.feed.logs, notice));
        }
        let look = self.feed.look;
        let theme = self.feed.look.theme;
        let elapsed = self.busy_since.elapsed();
        let spinner = SPINNER[(elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len()];
        let mut lines = self.feed.live(spinner, self.dialog.is_some());
        lines.push(Line::default());
        lines.extend(
            self.queued
                .iter()
                .map(|text| look.folded(&[("↳ ", theme.dim)], text, &[(" (waiting)", theme.dim)])),
        );
        lines.extend(self.voice.iter().flat_map(|voice| voice.lines(look, spinner)));
        lines.extend(self.beside.lines(look, spinner));
        let (below, cursor) = match &self.dialog {
            Some(dialog) => dialog.view(look),
            None => {
                if self.session.is_busy() || !self.approvals.is_empty() {
                    let aside =
                        if self.feed.runs_command() { " · ctrl+b backgrounds" } else { "" };
                    let working = format!(" {} s · esc interrupts{aside}", elapsed.as_secs());
                    lines.push(look.line(&match self.approvals.front() {
                        None => [
                            (spinner, theme.accent),
                            ("Working", theme.text),
                            (&working, theme.dim),
                        ],
                        Some(waiting) => [
                            ("? ", theme.warning),
                            (waiting.notice(), theme.warning),
                            (" · ctrl+t answers it", theme.dim),
                        ],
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

    /// The composer's lines and its cursor. No line is padded to the width: a terminal that narrows
    /// would wrap those, and push the first into its scrollback, where they cannot be erased.
    fn composer(&self) -> (Vec<Line>, Option<(usize, usize)>) {
        let look = self.feed.look;
        let mut lines = crate::devices::lines(&self.glances, look, self.terminal.height / 3);
        lines.extend(self.status.chip_lines(look, self.chip));
        let placeholder = if self.session.is_busy() { "Type to steer" } else { "Ask anything" };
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
