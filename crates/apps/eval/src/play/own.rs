//! A conversation in one of gremio's own threads, with no one to ask.

use gremio_agent::composer::{self, Message};
use gremio_agent::ledger::Ledger;
use gremio_agent::{
    Arguments, Command, Decision, Event, EventKind, Options, Outcome, SegmentKind, Status, Thread,
    ThreadId, Update,
};
use gremio_llm::{Content, Reply};

use super::{Script, TrialContext, Work};
use crate::trial::Role;

impl TrialContext {
    pub async fn converse(
        &self,
        options: Options,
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
            ..Message::compose(&self.catalog, text).unwrap_or_else(|_| Message::plain(text))
        };
        let options = Options {
            agent: script.agent.clone(),
            agent_is_chosen: script.agent_is_chosen,
            ..options
        };
        self.thread(options, texts.iter().enumerate().map(compose), work).await
    }

    /// Sends each message when the one before is answered. Fails when no thread can be opened.
    pub async fn thread(
        &self,
        options: Options,
        mut messages: impl Iterator<Item = Message>,
        work: &mut Work,
    ) -> Result<(), String> {
        let id = ThreadId::random();
        let thread = Thread::open(self.machine.clone(), id.clone(), options)
            .await
            .map_err(|error| error.to_string())?;
        let mut updates = thread.subscribe();
        let mut ledger = Ledger::default();
        let mut prompt = |thread: Thread| {
            thread.send(Command::Prompt(Box::new(messages.next()?)));
            Some(thread)
        };
        // The updates end once the handle is dropped and the thread has run its last hooks.
        let mut thread = prompt(thread);
        loop {
            let update = tokio::select! {
                update = updates.recv() => update,
                () = self.cancel.cancelled(), if thread.is_some() => {
                    thread.take().inspect(|it| it.send(Command::Interrupt));
                    continue;
                }
            };
            let event = match update {
                Some(Update::Event(event)) => event,
                Some(_) => continue,
                None => break,
            };
            self.see(&event, event.thread == id, work);
            if event.thread == id {
                ledger.apply(&event);
            }
            match &event.kind {
                EventKind::ApprovalAsked { approval, .. } => {
                    let decision =
                        Decision::Refuse { reason: "no one can be asked in this run".into() };
                    thread.iter().for_each(|it| {
                        it.send(Command::Answer {
                            approval: approval.clone(),
                            decision: decision.clone(),
                        })
                    });
                }
                EventKind::TurnEnded(outcome) if event.thread == id => {
                    let Outcome { status, error, answer, verdict, findings, .. } = outcome.clone();
                    (work.answer, work.verdict, work.findings, work.failure) =
                        (answer, verdict, findings, error);
                    thread = thread.filter(|_| status == Status::Done).and_then(&mut prompt);
                }
                _ => {}
            }
        }
        work.tokens_left = Some(ledger.kinds().iter().map(|(_, tokens)| tokens).sum());
        Ok(())
    }

    fn see(&self, event: &Event, is_own: bool, work: &mut Work) {
        match &event.kind {
            EventKind::Input { text, typed } if is_own => {
                work.note(Role::User, typed.as_ref().unwrap_or(text))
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
