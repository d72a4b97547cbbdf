//! The verbs that act on a conversation and not inside a turn.

use std::io::Write;

use gremio_agent::composer::{Control, Message, OWN};
use gremio_agent::ledger::{Ledger, Report};
use gremio_agent::{Attachment, Event, ThreadId};
use gremio_catalog::Mode;
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_host::Direction;
use gremio_llm::SERVICES;
use gremio_sys::text;

use crate::{Conversation, Error, Overrides, Result, Start, transcript};

const MAX_THREADS: usize = 500;

pub enum Done {
    /// Plain text.
    Said(String),
    /// The conversation is now another thread, which holds these events.
    Switched(String, Vec<Event>),
    Context(Box<Report>),
    /// A title, and what there is to choose from.
    Choose(String, Vec<Choice>),
    /// To be shown, and passed to [`Conversation::trust`] if the person agrees.
    Trust(Vec<TrustItem>),
    /// The words after `/voice`, for a front end that has a microphone.
    Voice(String),
    Help,
    Quit,
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub label: String,
    pub about: String,
    /// To choose it is to send this.
    pub message: String,
    pub is_current: bool,
}

impl Choice {
    pub(crate) fn new(label: &str, about: &str, verb: &str, argument: &str) -> Self {
        let message = format!("/{OWN}{verb} {argument}");
        Self { label: label.into(), about: about.into(), message, is_current: false }
    }
}

impl Conversation {
    pub async fn perform(&mut self, control: Control) -> Result<Done> {
        let leaves = matches!(
            control,
            Control::New
                | Control::Fork
                | Control::Undo { .. }
                | Control::Redo { .. }
                | Control::Trust
        ) || matches!(&control, Control::Threads(id) if !id.is_empty());
        if leaves && self.is_busy() {
            return Err(Error::usage("a turn is running; interrupt it first"));
        }
        if matches!(
            control,
            Control::Fork | Control::Undo { .. } | Control::Redo { .. } | Control::Export(_)
        ) && !self.is_stored
        {
            return Err(Error::usage("nothing has been said in this thread yet"));
        }
        let later = if self.is_busy() { ", from the next turn" } else { "" };
        Ok(match control {
            Control::New => Done::Switched("New thread.".into(), self.go_to(None, true).await?),
            Control::Threads(id) if id.is_empty() => self.thread_choices()?,
            Control::Threads(id) => {
                let thread = self.store.find(Some(&id), &self.places().root)?;
                let events = self.go_to(Some(&thread.id), false).await?;
                Done::Switched(format!("Thread {}: {}", thread.id, thread.title), events)
            }
            Control::Fork => {
                let from = self.id.clone();
                let copy = self.store.fork(&self.id, None)?;
                let events = self.go_to(Some(&copy), true).await?;
                Done::Switched(
                    format!(
                        "This is thread {copy}, a copy of {from}. The two share the project's files, and earlier turns are undone from {from}."
                    ),
                    events,
                )
            }
            Control::Undo { force } => Done::Said(self.undo(Direction::Undo, force).await?),
            Control::Redo { force } => Done::Said(self.undo(Direction::Redo, force).await?),
            Control::Model(id) if id.is_empty() => {
                Done::Choose("Model".into(), self.model_choices())
            }
            Control::Model(id) => {
                self.set_model(&id)?;
                Done::Said(format!("The model is {}{later}.", self.options.model.id))
            }
            Control::Agent(name) if name.is_empty() => {
                Done::Choose("Agent".into(), self.agent_choices())
            }
            Control::Agent(name) => {
                self.set_agent(&name)?;
                Done::Said(format!("The agent is {}{later}.", self.agent().name))
            }
            Control::Skills(None) => self.skill_choices(),
            Control::Skills(Some((change, name))) => self.change_skill(change, &name)?,
            Control::Detach => self.attachment_choices(),
            Control::Context => Done::Context(Box::new(self.report().await)),
            Control::Export(file) => Done::Said(self.export(&file)?),
            Control::Watch(words) => Done::Said(self.watch(&words).await?),
            Control::Trust => match self.waiting_for_trust() {
                none if none.is_empty() => Done::Said("Nothing here waits for trust.".into()),
                powers => Done::Trust(powers),
            },
            Control::Voice(words) => Done::Voice(words),
            Control::Help => Done::Help,
            Control::Quit => Done::Quit,
        })
    }

    pub async fn trust(&mut self, powers: &[TrustItem]) -> Result<()> {
        Trust::grant(self.places(), powers).map_err(Error::writing(&Trust::file(self.places())))?;
        // Settings, hooks and apps are fixed when a thread is opened.
        let thread = self.is_stored.then(|| self.id.clone());
        let id = self.id.clone();
        self.go_to(thread.as_ref(), true).await?;
        // An editor knows a thread by its id before anything is stored under it.
        self.id = id;
        Ok(())
    }

    /// Reads the settings again, and ends the background jobs. If it fails, the conversation stays.
    async fn go_to(
        &mut self,
        thread: Option<&ThreadId>,
        keeps_choices: bool,
    ) -> Result<Vec<Event>> {
        self.close().await;
        let agent =
            (keeps_choices && self.options.agent_is_chosen).then(|| self.agent().name.clone());
        let overrides = Overrides {
            agent,
            continues: false,
            thread: thread.map(|id| id.0.clone()),
            ..self.overrides.clone()
        };
        let start = Start::new(self.places().clone(), overrides, "")?;
        let models = start.models()?;
        let keeps_model = self.options.model_is_chosen
            || !models.is_chosen()
            || models.main.id() == self.models.main.id();
        let model = match &models.main {
            // No download starts unasked, and a thread's old model may have lost its key.
            gremio_host::Choice::Remote { service, name } if !keeps_model => {
                models.connect(service, name).ok()
            }
            _ => None,
        };
        let model = model.unwrap_or(self.options.model.clone());
        let (mut next, events) =
            Self::with_model(start, models, model, self.embedded.clone()).await?;
        next.options.model_is_chosen = self.options.model_is_chosen;
        *self = next;
        Ok(events)
    }

    async fn undo(&mut self, direction: Direction, force: bool) -> Result<String> {
        self.close().await;
        let undone =
            gremio_host::undo(&self.store, self.places(), &self.id, direction, force).await;
        let undone = undone.map_err(|error| Error::Failed(error.to_string()))?.unwrap_or_default();
        self.ledger = Ledger::of(&self.store.events(&self.id)?);
        let name = direction.name();
        let edited = format!(" (edited since; `/{name} force` overwrites)");
        let groups = [
            ("Restored", &undone.restored, ""),
            ("Removed", &undone.removed, ""),
            ("Kept", &undone.kept, &edited),
            ("Not restored", &undone.unsaved, " (no copy was kept)"),
        ];
        let line = |(verb, files, why): &(&str, &Vec<_>, &str)| {
            let names: Vec<String> =
                files.iter().map(|file: &std::path::PathBuf| self.places().show(file)).collect();
            (!names.is_empty())
                .then(|| format!("{verb} {}{why}.", text::one_line(&names.join(", "), 1000)))
        };
        let lines: Vec<String> = groups.iter().filter_map(line).collect();
        Ok(if lines.is_empty() {
            format!("There are no changes to {name}.")
        } else {
            lines.join("\n")
        })
    }

    /// Before the first message, of what that will start with.
    pub async fn report(&self) -> Report {
        let events_of = |child: &ThreadId| self.store.events(child).unwrap_or_default();
        if self.ledger.window() > 0 {
            return self.ledger.report(events_of);
        }
        let rehearsal = gremio_agent::dry_run(
            self.machine.clone(),
            &self.options,
            Vec::new(),
            Message::default(),
        );
        Ledger::of(&rehearsal.await.events).report(events_of)
    }

    fn export(&self, file: &str) -> Result<String> {
        let places = self.places();
        let name = format!("gremio-{}.md", self.id);
        let path = places.absolute(if file.is_empty() { &name } else { file }, &places.cwd);
        let thread = self.store.find(Some(&self.id.0), &places.root)?;
        let text = transcript::markdown(&thread, &self.store.events(&self.id)?, true);
        if path.exists() && !file.is_empty() {
            return Err(Error::Usage(format!("{} exists; name another file", places.show(&path))));
        }
        std::fs::File::create(&path)
            .and_then(|mut it| it.write_all(text.as_bytes()))
            .map_err(Error::writing(&path))?;
        Ok(format!("Wrote {}.", places.show(&path)))
    }

    fn thread_choices(&self) -> Result<Done> {
        let zone = jiff::tz::TimeZone::system();
        let choice = |thread: &gremio_host::ThreadSummary| {
            let when = thread.updated.to_zoned_datetime(zone.clone()).strftime("%F %R").to_string();
            let title = if thread.title.is_empty() { "(no title)" } else { &thread.title };
            let choice =
                Choice::new(title, &format!("{when}  {}", thread.id), "threads", &thread.id.0);
            Choice { is_current: thread.id == self.id, ..choice }
        };
        let threads = self.store.list(Some(&self.places().root))?;
        Ok(choose(
            "Thread",
            threads.iter().take(MAX_THREADS).map(choice).collect(),
            "This project has no threads yet.",
        ))
    }

    /// Those that can be reached with the keys at hand, the current one first.
    pub fn model_choices(&self) -> Vec<Choice> {
        let mut all =
            vec![(self.model().id, String::new()), (self.models.main.id(), String::new())];
        all.extend(
            self.catalog().settings.models.iter().map(|(name, id)| (name.clone(), id.clone())),
        );
        for service in SERVICES.iter().filter(|service| self.models.is_ready(service)) {
            all.extend(service.known_models().map(|info| {
                let price = info
                    .price
                    .map(|it| format!(", ${} in and ${} out a million", it.input, it.output));
                (
                    format!("{}/{}", service.id, info.id),
                    format!("{}k window{}", info.window / 1000, price.unwrap_or_default()),
                )
            }));
        }
        all.extend(self.embedded.listed(self.places()).into_iter().map(|model| {
            let state = if model.downloaded { "downloaded" } else { "to download" };
            (model.id, format!("embedded, {} {state}", text::size(model.download_bytes)))
        }));
        let mut choices: Vec<Choice> = Vec::new();
        for (id, about) in all.into_iter().filter(|(id, _)| id != "local/default") {
            match choices.iter_mut().find(|known| known.label == id) {
                Some(known) => known.about = about,
                None => choices.push(Choice {
                    is_current: choices.is_empty(),
                    ..Choice::new(&id, &about, "model", &id)
                }),
            }
        }
        choices
    }

    fn agent_choices(&self) -> Vec<Choice> {
        let subagents = self
            .catalog()
            .agents
            .iter()
            .filter(|agent| agent.mode == Mode::Subagent && !agent.hidden);
        let choice = |agent: &gremio_catalog::Agent| Choice {
            is_current: agent.name == self.agent().name,
            ..Choice::new(&agent.name, &agent.description, "agent", &agent.name)
        };
        self.primary_agents().into_iter().chain(subagents).map(choice).collect()
    }

    fn attachment_choices(&self) -> Done {
        let choice = |(what, name): &(Attachment, String)| {
            Choice::new(name, &format!("{what:?}").to_lowercase(), "detach", name)
        };
        choose(
            "Detach",
            self.ledger.attachments().iter().map(choice).collect(),
            "Nothing is attached to this thread.",
        )
    }
}

pub(crate) fn choose(title: &str, choices: Vec<Choice>, none: &str) -> Done {
    if choices.is_empty() { Done::Said(none.into()) } else { Done::Choose(title.into(), choices) }
}
