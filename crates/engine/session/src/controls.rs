//! Carries out the verbs that act on a session, and not inside a turn.

use gremio_agent::composer::Message;
use gremio_agent::ledger::{Ledger, Report};
use gremio_agent::{Event, EventKind, ThreadId, unrewound};
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::{Agent, Mode};
use gremio_host::{Diff, Direction};
use gremio_llm::SERVICES;
use gremio_sys::text;

use crate::builder::{Prepared, Start};
use crate::until::Loop;
use crate::verbs::{Control, OWN};
use crate::{Cause, Error, Result, Session, SideQuestion, transcript};

const MAX_THREADS: usize = 500;

/// What a verb asks the front end to show or do.
pub enum VerbResult {
    /// Show this plain text.
    Said(String),
    /// The session is now in another thread.
    Switched {
        /// What to tell the person.
        notice: String,
        /// What that thread holds.
        events: Vec<Event>,
    },
    /// The conversation has gone back to an earlier turn.
    Rewound {
        /// What to tell the person.
        notice: String,
        /// What is left of the thread.
        events: Vec<Event>,
        /// The message that began that turn, for the person to send again or to change.
        message: String,
    },
    /// Show these changes.
    Diff(Diff),
    /// Pass this to [`Session::send`].
    Send(Box<Message>),
    /// Await this beside whatever else goes on, and show the answer.
    SideQuestion(SideQuestion),
    /// Drive this loop.
    Until(Box<Loop>),
    /// Put this text on the clipboard.
    Copy(String),
    /// Show where the window goes.
    Context(Box<Report>),
    /// Let the person choose.
    Choose {
        /// What is being chosen.
        title: String,
        /// What there is to choose from.
        choices: Vec<Choice>,
    },
    /// Show these items, and pass them to [`Session::trust`] if the person agrees.
    Trust(Vec<TrustItem>),
    /// Carry out the words after `/voice`, if there is a microphone.
    Voice(String),
    /// Show the help.
    Help,
    /// Leave.
    Quit,
}

/// Why a verb cannot be carried out now, or as it was written.
#[derive(Debug, thiserror::Error)]
pub enum VerbError {
    /// A verb that acts on the session was sent as a message.
    #[error("that is a verb, and no message for a model")]
    NotAMessage,
    /// The verb would leave a turn that is running.
    #[error("a turn is running; interrupt it first")]
    TurnIsRunning,
    /// The verb needs a thread that has events.
    #[error("nothing has been said in this thread yet")]
    EmptyThread,
    /// There is nothing for `/copy` to copy.
    #[error("there is no answer to copy yet")]
    NoAnswer,
    /// The request of `/btw` failed.
    #[error("the side question failed: {0}")]
    SideQuestion(#[source] Cause),
    /// The model had no words for `/btw`.
    #[error("the model gave no answer without tools; ask it in the thread instead")]
    NoSideAnswer,
    /// `/export` would overwrite this file.
    #[error("{0} exists; name another file")]
    FileExists(String),
    /// No skill has that name, but one has a name like it.
    #[error("there is no skill `{name}`; did you mean `{near}`?")]
    MisspeltSkill {
        /// The name that was asked for.
        name: String,
        /// The name that is nearest to it.
        near: String,
    },
    /// No skill has that name, or one like it.
    #[error("there is no skill `{0}`")]
    UnknownSkill(String),
    /// A skill that is switched off cannot be equipped.
    #[error("`{0}` is off; switch it on first")]
    SkillIsOff(String),
    /// The thread has this many watches already.
    #[error("a thread may have {0} watches; end some with `/watch DEVICE off`")]
    TooManyWatches(usize),
    /// The device or the pattern of a watch cannot be used.
    #[error(transparent)]
    Watch(Cause),
}

/// One of the things that a verb lets the person choose.
#[derive(Clone, Debug)]
pub struct Choice {
    /// Its name.
    pub label: String,
    /// What is shown beside the name.
    pub about: String,
    /// The message that chooses it.
    pub message: String,
    /// Whether it is the one in use.
    pub is_current: bool,
}

impl Choice {
    pub(crate) fn new(label: &str, about: &str, verb: &str, argument: &str) -> Self {
        let message = format!("/{OWN}{verb} {argument}");
        Self { label: label.into(), about: about.into(), message, is_current: false }
    }
}

impl VerbResult {
    /// Offers the choices, or says `none` if there are none.
    pub(crate) fn choose(title: &str, choices: Vec<Choice>, none: &str) -> Self {
        if choices.is_empty() {
            return Self::Said(none.into());
        }
        Self::Choose { title: title.into(), choices }
    }
}

/// What gremio's own front ends need beyond an embedder. It may change in any release.
#[doc(hidden)]
impl Session {
    /// Carries out a verb that [`Self::compose`] found, with the message that came with it.
    pub async fn perform(&mut self, control: Control, message: Message) -> Result<VerbResult> {
        self.check_verb(&control)?;
        Ok(match control {
            Control::New => {
                let mut notice = "New thread.".to_owned();
                for job in self.machine.jobs().iter().filter(|job| job.is_running) {
                    notice += &format!(" Job %{} ({}) was stopped.", job.number, job.command);
                }
                let events = self.reopen(Start::New, self.chosen_agent()).await?;
                VerbResult::Switched { notice, events }
            }
            Control::Threads(id) if id.is_empty() => self.thread_choices()?,
            Control::Threads(id) => {
                let thread = self.sqlite()?.find(Some(&id), &self.places().root)?;
                let notice = format!("Thread {}: {}", thread.id, thread.title);
                let events = self.reopen(Start::Thread(thread.id.0), None).await?;
                VerbResult::Switched { notice, events }
            }
            Control::Fork => self.fork().await?,
            Control::Undo { force } => VerbResult::Said(self.undo(Direction::Undo, force).await?),
            Control::Redo { force } => VerbResult::Said(self.undo(Direction::Redo, force).await?),
            Control::ChooseTurn => self.turn_choices()?,
            Control::ChooseRewind { turns } => self.rewind_choices(turns)?,
            Control::Rewind(rewind) => self.rewind(rewind).await?,
            Control::Diff { back } => self.diff(back)?,
            Control::Plan => self.plan(message)?,
            Control::SideQuestion => VerbResult::SideQuestion(self.side_question(message)),
            Control::Until(check) => VerbResult::Until(Box::new(Loop::new(self, &check, message)?)),
            Control::Cost => VerbResult::Said(self.describe_cost()),
            Control::Copy => VerbResult::Copy(self.last_answer()?),
            Control::Apps => VerbResult::Said(self.describe_apps()),
            Control::Model(id) if id.is_empty() => {
                VerbResult::Choose { title: "Model".into(), choices: self.model_choices() }
            }
            Control::Model(id) => {
                self.set_model(&id)?;
                VerbResult::Said(format!("The model is {}{}.", self.options.model.id, self.when()))
            }
            Control::Agent(name) if name.is_empty() => {
                VerbResult::Choose { title: "Agent".into(), choices: self.agent_choices() }
            }
            Control::Agent(name) => {
                self.set_agent(&name)?;
                self.agent_notice()
            }
            Control::Skills(None) => self.skill_choices(),
            Control::Skills(Some((change, name))) => self.change_skill(change, &name)?,
            Control::Detach => self.attachment_choices(),
            Control::Context => VerbResult::Context(Box::new(self.context_report().await)),
            Control::Export(file) => VerbResult::Said(self.export(&file)?),
            Control::Watch(words) => VerbResult::Said(self.watch(&words).await?),
            Control::Trust => {
                let items = self.waiting_for_trust();
                if items.is_empty() {
                    // The project's own formatters and language servers wait only for this word.
                    let file = Trust::file(self.places());
                    Trust::grant(self.places(), &[]).map_err(Error::writing(&file))?;
                    self.set_catalog(self.reloaded_catalog());
                    VerbResult::Said("The project is trusted. No file in it waits.".into())
                } else {
                    VerbResult::Trust(items)
                }
            }
            Control::Jobs(words) => self.jobs(&words).await,
            Control::Permissions(revoked) => {
                // An undo closes the thread, which holds its own grants.
                if self.is_stored {
                    self.open_thread().await?;
                }
                match revoked {
                    Some(what) => self.revoke(&what)?,
                    None => self.permission_choices(),
                }
            }
            Control::Voice(words) => VerbResult::Voice(words),
            Control::Help => VerbResult::Help,
            Control::Quit => VerbResult::Quit,
        })
    }

    /// Stores the person's trust in these items, and opens the session again with it.
    pub async fn trust(&mut self, items: &[TrustItem]) -> Result<()> {
        Trust::grant(self.places(), items).map_err(Error::writing(&Trust::file(self.places())))?;
        // Settings, hooks and apps are fixed when a thread is opened.
        let id = self.id.clone();
        let start = if self.is_stored { Start::Thread(id.0.clone()) } else { Start::New };
        self.reopen(start, self.chosen_agent()).await?;
        // An editor knows a thread by its id before anything is stored under it.
        self.id = id;
        Ok(())
    }

    /// The models that can be reached with the keys at hand, the current one first.
    pub fn model_choices(&self) -> Vec<Choice> {
        let mut all =
            vec![(self.model().id, String::new()), (self.models.main.id(), String::new())];
        for (name, id) in &self.catalog().settings.models {
            all.push((name.clone(), id.clone()));
        }
        for service in SERVICES.iter().filter(|service| self.models.is_ready(service)) {
            for model in service.known_models() {
                let mut about = format!("{}k window", model.window / 1000);
                if let Some(price) = model.price {
                    about += &format!(", ${} in and ${} out a million", price.input, price.output);
                }
                all.push((format!("{}/{}", service.id, model.id), about));
            }
        }
        for model in self.builder.resolve_embedded().listed(self.places()) {
            let state = if model.downloaded { "downloaded" } else { "to download" };
            all.push((model.id, format!("embedded, {} {state}", text::size(model.download_bytes))));
        }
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
}

impl Session {
    fn check_verb(&self, control: &Control) -> std::result::Result<(), VerbError> {
        let changes_history = matches!(control.name(), "fork" | "undo" | "redo" | "rewind");
        let leaves_thread = match control {
            Control::New | Control::Trust => true,
            Control::Threads(id) => !id.is_empty(),
            _ => changes_history,
        };
        if leaves_thread && self.is_busy() {
            return Err(VerbError::TurnIsRunning);
        }
        let needs_history =
            changes_history || matches!(control.name(), "export" | "diff" | "btw" | "copy");
        if needs_history && !self.is_stored {
            return Err(VerbError::EmptyThread);
        }
        Ok(())
    }

    /// The agent's name, if the person chose it.
    fn chosen_agent(&self) -> Option<String> {
        self.options.agent_is_chosen.then(|| self.agent().name.clone())
    }

    /// Moves to another thread, and returns its events. That reads the settings again, and ends the
    /// background jobs. If it fails, the session stays as it was.
    async fn reopen(&mut self, start: Start, agent: Option<String>) -> Result<Vec<Event>> {
        self.close().await;
        let mut builder = self.builder.clone().places(self.places().clone());
        builder.prepared = Prepared::default();
        builder.thread = start;
        builder.agent = agent;
        let mut loaded = builder.load_thread().await?;
        let models = loaded.models()?;
        let keeps_model = self.options.model_is_chosen
            || !models.is_chosen()
            || models.main.id() == self.models.main.id();
        // No download starts unasked, and a thread's old model may have lost its key.
        let other = if keeps_model { None } else { models.connect_to(&models.main).ok() };
        loaded.set_model(other.unwrap_or_else(|| self.options.model.clone()));
        let mut next = loaded.open().await?;
        next.options.model_is_chosen = self.options.model_is_chosen;
        *self = next;
        Ok(self.take_history())
    }

    async fn fork(&mut self) -> Result<VerbResult> {
        let from = self.id.clone();
        let copy = self.sqlite()?.fork(&from, None)?;
        let notice = format!(
            "This is thread {copy}, a copy of {from}. The two share the project's files, and \
             earlier turns are undone from {from}."
        );
        let events = self.reopen(Start::Thread(copy.0), self.chosen_agent()).await?;
        Ok(VerbResult::Switched { notice, events })
    }

    fn plan(&mut self, message: Message) -> Result<VerbResult> {
        // The message would join the running turn, whose agent may edit.
        if self.is_busy() && !message.text.is_empty() {
            return Err(VerbError::TurnIsRunning.into());
        }
        self.set_agent("plan")?;
        if message.text.is_empty() {
            return Ok(self.agent_notice());
        }
        Ok(VerbResult::Send(Box::new(message)))
    }

    fn agent_notice(&self) -> VerbResult {
        VerbResult::Said(format!("The agent is {}{}.", self.agent().name, self.when()))
    }

    /// When a change of agent or model takes effect, as the end of a sentence.
    fn when(&self) -> &'static str {
        if self.is_busy() { ", from the next turn" } else { "" }
    }

    fn describe_cost(&self) -> String {
        let usage = self.usage();
        if usage.input + usage.output == 0 && usage.cost.is_none() {
            return "This thread has used no tokens yet.".into();
        }
        let price = if usage.cost.is_none() { " The model's price is not known." } else { "" };
        format!("This thread has used {usage}.{price} `/context` shows on what.")
    }

    fn last_answer(&self) -> Result<String> {
        let events = self.events()?;
        let answer = unrewound(&events).into_iter().rev().find_map(|event| match &event.kind {
            EventKind::Reply(reply) => Some(reply.text()).filter(|text| !text.trim().is_empty()),
            _ => None,
        });
        Ok(answer.ok_or(VerbError::NoAnswer)?)
    }

    /// Where the window goes. Before the first message, it is what that message will start with.
    async fn context_report(&self) -> Report {
        let events_of = |child: &ThreadId| self.stored_events(child);
        if self.ledger.window() > 0 {
            return self.ledger.report(events_of);
        }
        let dry_run = self.dry_run(Vec::new(), Message::default()).await;
        Ledger::of(&dry_run.events).report(events_of)
    }

    fn export(&self, file: &str) -> Result<String> {
        let places = self.places();
        let store = self.sqlite()?;
        let name = format!("gremio-{}.md", self.id);
        let path = places.absolute(if file.is_empty() { &name } else { file }, &places.cwd);
        let thread = store.find(Some(&self.id.0), &places.root)?;
        let text = transcript::markdown(&thread, &store.events(&self.id)?, true);
        if path.exists() && !file.is_empty() {
            return Err(VerbError::FileExists(places.show(&path)).into());
        }
        std::fs::write(&path, text).map_err(Error::writing(&path))?;
        Ok(format!("Wrote {}.", places.show(&path)))
    }

    fn thread_choices(&self) -> Result<VerbResult> {
        let zone = jiff::tz::TimeZone::system();
        let mut choices = Vec::new();
        for thread in self.sqlite()?.list(Some(&self.places().root))?.iter().take(MAX_THREADS) {
            let when = thread.updated.to_zoned_datetime(zone.clone()).strftime("%F %R").to_string();
            let title = if thread.title.is_empty() { "(no title)" } else { &thread.title };
            let about = format!("{when}  {}", thread.id);
            let choice = Choice::new(title, &about, "threads", &thread.id.0);
            choices.push(Choice { is_current: thread.id == self.id, ..choice });
        }
        Ok(VerbResult::choose("Thread", choices, "This project has no threads yet."))
    }

    fn agent_choices(&self) -> Vec<Choice> {
        let agents = &self.catalog().agents;
        let subagents = agents.iter().filter(|agent| agent.mode == Mode::Subagent && !agent.hidden);
        let choice = |agent: &Agent| Choice {
            is_current: agent.name == self.agent().name,
            ..Choice::new(&agent.name, &agent.description, "agent", &agent.name)
        };
        self.primary_agents().into_iter().chain(subagents).map(choice).collect()
    }

    fn attachment_choices(&self) -> VerbResult {
        let mut choices = Vec::new();
        for (kind, name) in self.ledger.attachments() {
            choices.push(Choice::new(&name, &format!("{kind:?}").to_lowercase(), "detach", &name));
        }
        VerbResult::choose("Detach", choices, "Nothing is attached to this thread.")
    }
}
