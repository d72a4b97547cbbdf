//! Drives threads with no one to ask: answers approvals, and passes on signals.

use std::sync::Arc;

use gremio_agent::composer::Message;
use gremio_agent::{
    Command, Decision, EventKind, Options, Outcome, Status, Thread, ThreadId, Update,
};
use gremio_host::Machine;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::view::View;
use crate::failure::{Exit, Failure, Result};

pub struct Driver {
    pub machine: Arc<Machine>,
    pub view: View,
    pub signals: Signals,
    yes: bool,
}

pub struct Signals([Signal; 3]);

impl Signals {
    pub fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).map_err(Failure::unfinished);
        Ok(Self([
            listen(SignalKind::interrupt())?,
            listen(SignalKind::terminate())?,
            listen(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    }
}

impl Driver {
    pub fn new(machine: Arc<Machine>, view: View, yes: bool) -> Result<Self> {
        Ok(Self { machine, view, signals: Signals::listen()?, yes })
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
        let mut thread = Some(thread);
        let mut outcome = None;
        let mut interrupted = false;
        loop {
            let update = tokio::select! {
                update = updates.recv() => update,
                () = self.signals.next() => {
                    match (&thread, std::mem::replace(&mut interrupted, true)) {
                        (Some(thread), false) => thread.send(Command::Interrupt),
                        _ => return Err(Failure { exit: Exit::Interrupted, message: "interrupted, and gremio did not wait".into() }),
                    }
                    continue;
                }
            };
            // Updates end once the thread has closed, which runs its last hooks.
            let Some(update) = update else {
                return outcome.ok_or_else(|| {
                    Failure::unfinished("the turn ended without a word; please report this")
                });
            };
            self.view.show(id, &update);
            // An interruption that comes before the turn has begun drops it.
            if let (Update::Idle { .. }, None) = (&update, &outcome) {
                return Ok(Outcome { status: Status::Interrupted, ..Outcome::default() });
            }
            let (Update::Event(event), Some(open)) = (update, &thread) else { continue };
            match &event.kind {
                EventKind::ApprovalAsked { approval, .. } => open.send(Command::Answer {
                    approval: approval.clone(),
                    decision: self.decision(),
                }),
                EventKind::TurnEnded(ended) if event.thread == *id => {
                    (thread, outcome) = (None, Some(ended.clone()))
                }
                _ => {}
            }
        }
    }

    fn decision(&self) -> Decision {
        if self.yes {
            Decision::Allow
        } else {
            Decision::Refuse {
                reason: "no one can be asked in this run (the user can pass --yes)".into(),
            }
        }
    }
}
