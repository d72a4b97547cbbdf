//! Drives threads with no one to ask: answers approvals, and passes on signals.

use std::sync::Arc;

use gremio_agent::composer::Message;
use gremio_agent::{Command, Decision, EventKind, Options, Outcome, Thread, ThreadId, Update};
use gremio_host::Machine;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::view::View;
use crate::failure::{Exit, Failure, Result};

pub struct Session {
    pub machine: Arc<Machine>,
    pub view: View,
    pub signals: Signals,
    yes: bool,
}

pub struct Signals([Signal; 3]);

impl Signals {
    pub async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

impl Session {
    pub fn new(machine: Arc<Machine>, view: View, yes: bool) -> Result<Self> {
        let listen = |kind| signal(kind).map_err(Failure::unfinished);
        let signals = [
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ];
        Ok(Self { machine, view, signals: Signals(signals), yes })
    }

    pub async fn turn(
        &mut self,
        id: &ThreadId,
        options: Options,
        message: Message,
    ) -> Result<Outcome> {
        let thread = Thread::open(self.machine.clone(), id.clone(), options).await?;
        let mut updates = thread.subscribe();
        thread.send(Command::Prompt(Box::new(message)));
        let mut interrupted = false;
        loop {
            let update = tokio::select! {
                update = updates.recv() => update.ok_or_else(|| Failure::unfinished("the turn ended without a word; please report this"))?,
                () = self.signals.next() => {
                    if std::mem::replace(&mut interrupted, true) {
                        return Err(Failure { exit: Exit::Interrupted, message: "interrupted twice, so gremio did not wait".into() });
                    }
                    thread.send(Command::Interrupt);
                    continue;
                }
            };
            self.view.show(id, &update);
            let Update::Event(event) = update else { continue };
            match &event.kind {
                EventKind::ApprovalAsked { approval, .. } => thread.send(Command::Answer {
                    approval: approval.clone(),
                    decision: self.decision(),
                }),
                EventKind::TurnEnded(outcome) if event.thread == *id => return Ok(outcome.clone()),
                _ => {}
            }
        }
    }

    fn decision(&self) -> Decision {
        match self.yes {
            true => Decision::Allow,
            false => Decision::Refuse {
                reason: "no one can be asked in this run (the user can pass --yes)".into(),
            },
        }
    }
}
