//! A conversation in one of gremio's own threads, with no one to ask.

use gremio_agent::composer::{self, Message};
use gremio_agent::ledger::Ledger;
use gremio_agent::{Arguments, Event, EventKind, Outcome, SegmentKind, Status, Update};
use gremio_llm::{Content, Reply};
use gremio_session::{Builder, Turn};

use super::{Script, TrialContext, Work};
use crate::trial::Role;

impl TrialContext {
    pub async fn converse(
        &self,
        builder: Builder,
        script: &Script<'_>,
        work: &mut Work,
    ) -> Result<(), String> {
        let mut texts = script.messages.to_vec();
        if let (Some(file), Some(first)) = (&script.reference, texts.first_mut()) {
            let path = file.to_string_lossy();
            let word = self
                .catalog
                .doc(&path)
                .map_or(format!("!{path}"), |doc| format!("doc:{}", doc.name));
            *first = format!("{first}\n\n{}", composer::written(&word));
        }
        // A variant may have taken away the skill that a message names.
        let compose = |(at, text): (usize, &String)| Message {
            appended: if at == 0 { script.appended.clone() } else { String::new() },
            ..gremio_session::verbs::compose(&self.catalog, text)
                .map_or_else(|_| Message::plain(text), |composed| composed.message)
        };
        let builder = builder.with_agent(script.agent.clone(), script.agent_is_chosen);
        self.thread(builder, texts.iter().enumerate().map(compose), work).await
    }

    /// Sends each message when the one before is answered. Fails when no thread can be opened.
    pub async fn thread(
        &self,
        builder: Builder,
        messages: impl Iterator<Item = Message>,
        work: &mut Work,
    ) -> Result<(), String> {
        let mut session = builder.build().await.map_err(|error| error.to_string())?;
        let mut ledger = Ledger::default();
        for message in messages {
            let turn = session.send(message).await.map_err(|error| error.to_string())?;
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
    async fn record(&self, mut turn: Turn<'_>, ledger: &mut Ledger, work: &mut Work) {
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
                let is_own = event.thread == *turn.session().id();
                self.see(&event, is_own, work);
                if is_own {
                    ledger.apply(&event);
                }
            }
        }
    }

    fn see(&self, event: &Event, is_own: bool, work: &mut Work) {
        match &event.kind {
            EventKind::Input { text, typed } if is_own => {
                work.note(Role::User, typed.as_ref().unwrap_or(text))
            }
            EventKind::TurnEnded(outcome) if is_own => {
                let Outcome { error, answer, verdict, findings, .. } = outcome.clone();
                work.answer = answer;
                work.verdict = verdict;
                work.findings = findings;
                work.failure = error;
            }
            EventKind::Reply(reply) => self.see_reply(reply, work),
            EventKind::ToolFinished { content, .. } => work.note(
                Role::Result,
                &content.iter().filter_map(Content::as_text).collect::<String>(),
            ),
            EventKind::SkillLoaded { name, .. } => {
                work.note(Role::Note, &format!("Loaded the skill {name}"));
                work.take(name.split('#').next().map(String::from));
            }
            EventKind::Configured { system, .. } => {
                let equipped = system.iter().filter(|it| it.kind == SegmentKind::Skill);
                equipped.for_each(|it| work.take(Some(it.name.clone())));
            }
            EventKind::SubagentStarted { agent, .. } => {
                work.note(Role::Note, &format!("The subagent {agent} starts"));
                work.take(Some(agent.clone()));
            }
            EventKind::SubagentFinished { agent, .. } => {
                work.note(Role::Note, &format!("The subagent {agent} ends"))
            }
            EventKind::Compacted(_) => work.note(Role::Note, "The thread was compacted"),
            EventKind::Notice { message } => work.note(Role::Note, message),
            _ => {}
        }
    }

    pub fn see_reply(&self, reply: &Reply, work: &mut Work) {
        work.note(Role::Assistant, &reply.text());
        for call in reply.calls() {
            let input = Arguments::parse(&call.arguments)
                .map_or(call.arguments.clone().into(), |it| it.to_json());
            work.call(&self.catalog, &call.name, input);
        }
    }
}
