//! A conversation in one of gremio's own threads, with no one to ask.

use gremio_agent::composer::{self, Message};
use gremio_agent::ledger::Ledger;
use gremio_agent::{Arguments, Event, EventKind, Outcome, SegmentKind, Status, Update};
use gremio_llm::{Content, Reply};
use gremio_session::{Builder, Turn};

use super::{AgentWork, Script, TrialContext};
use crate::error::TrialError;
use crate::trial::Role;

impl TrialContext {
    /// Sends a script's messages in a fresh thread, and records what comes of them in `work`.
    pub async fn converse(
        &self,
        builder: Builder,
        script: &Script<'_>,
        work: &mut AgentWork,
    ) -> Result<(), TrialError> {
        let mut texts = script.messages.to_vec();
        if let (Some(file), Some(first)) = (&script.reference, texts.first_mut()) {
            let path = file.to_string_lossy();
            let mention = match self.catalog.doc(&path) {
                Some(doc) => format!("doc:{}", doc.name),
                None => format!("!{path}"),
            };
            *first = format!("{first}\n\n{}", composer::written(&mention));
        }
        // A variant may have taken away the skill that a message names.
        let compose = |(position, text): (usize, &String)| {
            let mut message = match gremio_session::verbs::compose(&self.catalog, text) {
                Ok(composed) => composed.message,
                Err(_) => Message::plain(text),
            };
            message.appended = if position == 0 { script.appended.clone() } else { String::new() };
            message
        };
        let builder = builder.with_agent(script.agent.clone(), script.agent_is_chosen);
        self.run_thread(builder, texts.iter().enumerate().map(compose), work).await
    }

    /// Sends each message when the one before is answered. Fails when no thread can be opened.
    pub async fn run_thread(
        &self,
        builder: Builder,
        messages: impl Iterator<Item = Message>,
        work: &mut AgentWork,
    ) -> Result<(), TrialError> {
        let mut session = builder.build().await?;
        let mut ledger = Ledger::default();
        for message in messages {
            let turn = session.send(message).await?;
            self.record(turn, &mut ledger, work).await;
            let outcome = session.turn().outcome().await;
            let is_done = outcome.is_ok_and(|outcome| outcome.status == Status::Done);
            if !is_done || self.cancel.is_cancelled() {
                break;
            }
        }
        // The thread's last hooks belong to the trial too.
        self.record(session.turn().then_close(), &mut ledger, work).await;
        work.tokens_left = Some(ledger.kinds().iter().map(|(_, tokens)| tokens).sum());
        Ok(())
    }

    /// Writes down what a turn does, and interrupts it if the trial is cancelled.
    async fn record(&self, mut turn: Turn<'_>, ledger: &mut Ledger, work: &mut AgentWork) {
        let mut was_interrupted = false;
        loop {
            let update = tokio::select! {
                update = turn.next() => update,
                () = self.cancel.cancelled(), if !was_interrupted => {
                    was_interrupted = true;
                    turn.interrupt();
                    continue;
                }
            };
            let Some(update) = update else { return };
            if let Update::Event(event) = update {
                let is_main_thread = event.thread == *turn.session().id();
                self.record_event(&event, is_main_thread, work);
                if is_main_thread {
                    ledger.apply(&event);
                }
            }
        }
    }

    fn record_event(&self, event: &Event, is_main_thread: bool, work: &mut AgentWork) {
        match &event.kind {
            EventKind::Input { text, typed } if is_main_thread => {
                work.transcript.add(Role::User, typed.as_ref().unwrap_or(text))
            }
            EventKind::TurnEnded(outcome) if is_main_thread => {
                let Outcome { error, answer, verdict, findings, .. } = outcome.clone();
                work.answer = answer;
                work.verdict = verdict;
                work.findings = findings;
                work.failure = error;
            }
            EventKind::Reply(reply) => self.record_reply(reply, work),
            EventKind::ToolFinished { content, .. } => work.transcript.add(
                Role::Result,
                &content.iter().filter_map(Content::as_text).collect::<String>(),
            ),
            EventKind::SkillLoaded { name, .. } => {
                work.transcript.add(Role::Note, &format!("Loaded the skill {name}"));
                let without_section = name.split('#').next().unwrap_or_default();
                work.record_taken(without_section);
            }
            EventKind::Configured { system, .. } => {
                for segment in system.iter().filter(|segment| segment.kind == SegmentKind::Skill) {
                    work.record_taken(&segment.name);
                }
            }
            EventKind::SubagentStarted { agent, .. } => {
                work.transcript.add(Role::Note, &format!("The subagent {agent} starts"));
                work.record_taken(agent);
            }
            EventKind::SubagentFinished { agent, .. } => {
                work.transcript.add(Role::Note, &format!("The subagent {agent} ends"))
            }
            EventKind::Compacted(_) => work.transcript.add(Role::Note, "The thread was compacted"),
            EventKind::Notice { message } => work.transcript.add(Role::Note, message),
            _ => {}
        }
    }

    pub fn record_reply(&self, reply: &Reply, work: &mut AgentWork) {
        work.transcript.add(Role::Assistant, &reply.text());
        for call in reply.calls() {
            let input = match Arguments::parse(&call.arguments) {
                Ok(arguments) => arguments.to_json(),
                Err(_) => call.arguments.clone().into(),
            };
            work.record_call(&self.catalog, &call.name, input);
        }
    }
}
