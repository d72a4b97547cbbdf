//! Shows a thread's events to the editor, in the same way whether they are new or replayed.

mod calls;
mod card;
mod diff;
mod speech;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use gremio_agent::{Actor, Event, EventKind, Outcome, Status, ThreadId, Update};
use gremio_catalog::Places;
use gremio_session::Session;
use gremio_sys::text::count;

pub use self::calls::plan_question;
use self::speech::Speech;
use crate::editor::{Editor, Question};
use crate::markdown::fenced;

pub struct View {
    pub speech: Speech,
    main: ThreadId,
    places: Places,
    calls: Vec<calls::OpenCall>,
    subagents: HashMap<ThreadId, Subagent>,
    /// Whether the turn has had a reply. A verb's has none, and answers only as it ends.
    has_replied: bool,
}

struct Subagent {
    name: String,
    /// Its working directory, which is its own in a worktree.
    cwd: PathBuf,
    /// Whether the person called it, so that its answer becomes the thread's.
    is_addressed: bool,
}

fn id_of(event: &Event) -> ToolCallId {
    ToolCallId::new(format!("{}.{}", event.thread, event.seq))
}

impl View {
    pub fn new(editor: Editor, main: &ThreadId, places: &Places) -> Self {
        let speech = Speech::new(editor);
        let main = main.clone();
        let places = places.clone();
        Self {
            speech,
            main,
            places,
            calls: Vec::new(),
            subagents: HashMap::new(),
            has_replied: false,
        }
    }

    /// Returns what the person has to be asked, with its approval's id.
    pub fn show(&mut self, update: &Update) -> Option<(String, Question)> {
        match update {
            Update::Event(event) => {
                self.event(event);
                return self.question(event);
            }
            Update::Delta { thread, delta } if *thread == self.main => self.speech.delta(delta),
            Update::Delta { thread, delta } => self.speech.retry(&self.whose(thread), delta),
            Update::Output { thread, text } => self.output(thread, text),
            Update::Idle { .. } => {}
        }
        None
    }

    pub fn replay(&mut self, events: Vec<Event>, session: &Session) {
        self.speech.is_replay = true;
        self.replay_thread(events, session);
        self.settle();
        self.speech.is_replay = false;
    }

    fn replay_thread(&mut self, events: Vec<Event>, session: &Session) {
        for event in events {
            if event.thread == self.main {
                self.recall(&event);
            }
            self.event(&event);
            if let EventKind::SubagentStarted { child, resumed: false, .. } = &event.kind {
                // A fork names subagents that may have been removed with its original.
                self.replay_thread(session.stored_events(child), session);
            }
        }
    }

    /// Replays what the editor showed by itself when it happened.
    fn recall(&mut self, event: &Event) {
        match &event.kind {
            EventKind::Input { text, typed } => {
                self.speech.quote(typed.as_ref().unwrap_or(text).into(), true)
            }
            EventKind::Attached(segment) if event.actor == Actor::Person => {
                if let Some(image) = &segment.image {
                    self.speech.quote(card::block(image), false);
                }
            }
            EventKind::TurnEnded(outcome) => match (outcome.status, &outcome.error) {
                (Status::Interrupted, _) => self.speech.aside("Interrupted"),
                (_, Some(error)) => self.speech.aside(&format!("Failed: {error}")),
                (_, None) => {}
            },
            EventKind::Rewound { .. } => self.speech.aside("Rewound"),
            EventKind::Undone { files, redo, .. } => {
                let done = if *redo { "Redone" } else { "Undone" };
                self.speech.aside(&format!("{done}: {}", count(files.len(), "file")))
            }
            _ => {}
        }
    }

    /// What starts a subagent's titles and notices.
    pub fn whose(&self, thread: &ThreadId) -> String {
        self.subagents
            .get(thread)
            .map(|subagent| format!("[{}] ", subagent.name))
            .unwrap_or_default()
    }

    fn cwd(&self, thread: &ThreadId) -> &Path {
        self.subagents.get(thread).map_or(&self.places.cwd, |subagent| &subagent.cwd)
    }

    fn event(&mut self, event: &Event) {
        let thread = &event.thread;
        let whose = self.whose(&event.thread);
        let is_main = *thread == self.main;
        let done =
            |title: String| ToolCall::new(id_of(event), title).status(ToolCallStatus::Completed);
        match &event.kind {
            EventKind::TurnStarted if is_main => self.has_replied = false,
            EventKind::Started { cwd, .. } => {
                if let Some(subagent) = self.subagents.get_mut(thread) {
                    subagent.cwd.clone_from(cwd);
                }
            }
            EventKind::Reply(reply) if is_main => {
                self.has_replied = true;
                self.speech.reply(reply);
            }
            // A skill that the model loads shows as its call of `skill`.
            EventKind::SkillLoaded { name, .. } if !matches!(event.actor, Actor::Agent(_)) => {
                let by = if event.actor == Actor::Person { "you asked" } else { "the best match" };
                self.card(thread, done(format!("skill {name} ({by})")));
            }
            EventKind::Ran { command, output, is_error } => {
                let call = done(command.clone()).kind(ToolKind::Execute);
                let call = if *is_error { call.status(ToolCallStatus::Failed) } else { call };
                self.card(thread, call.content(vec![fenced(output).into()]));
            }
            EventKind::SubagentStarted { agent, child, .. } => {
                let is_addressed = event.actor == Actor::Person;
                // A model's subagent shows as the call that started it.
                if is_addressed {
                    let call = done(format!("subagent {agent}")).kind(ToolKind::Think);
                    self.open(child, &child.0, call.status(ToolCallStatus::InProgress));
                }
                let name = agent.clone();
                let cwd = self.cwd(thread).into();
                self.subagents.insert(child.clone(), Subagent { name, cwd, is_addressed });
            }
            EventKind::Attached(segment)
                if is_main && segment.name == "contract" && event.actor == Actor::Gremio =>
            {
                self.speech.aside("That answer broke its contract, and was sent back")
            }
            EventKind::Compacted(compaction) => {
                self.speech.inform(&format!("{whose}Gremio {}", compaction.describe()))
            }
            EventKind::Job { message, .. } => self.speech.inform(message),
            EventKind::Notice { message } => self.speech.warn(&format!("{whose}{message}")),
            EventKind::TurnEnded(outcome) => self.ended(event, outcome),
            _ => {}
        }
        self.follow(event);
    }

    fn ended(&mut self, event: &Event, outcome: &Outcome) {
        let thread = &event.thread;
        if self.subagents.get(thread).is_some_and(|subagent| subagent.is_addressed) {
            let is_done = outcome.status == Status::Done;
            return self.close(thread, &thread.0, is_done, ToolCallUpdateFields::new());
        }
        if outcome.verdict.is_some() {
            self.card(thread, card::verdict(id_of(event), outcome, &self.places, self.cwd(thread)));
        }
        if *thread == self.main {
            self.speech.end();
            if !self.has_replied {
                self.speech.say(&outcome.answer);
            }
        }
    }
}
