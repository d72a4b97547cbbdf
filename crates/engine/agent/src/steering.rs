//! Messages that a person sends while a turn runs. They join it before its next request.

use crate::composer::Message;
use crate::journal::lock;
use crate::turn::Halt;
use crate::{Actor, Turn};

impl Message {
    /// Any other needs a turn of its own, and waits for it.
    pub fn can_steer(&self) -> bool {
        let chooses = |(skill, _): &(gremio_catalog::Skill, _)| {
            skill.fork == Some(true) || skill.agent.is_some() || skill.model.is_some()
        };
        self.verb.is_none()
            && self.agents.is_empty()
            && !self.invocation.as_ref().is_some_and(chooses)
    }
}

impl Turn {
    /// Returns whether any joined. Subagents are not steered: their caller is, when they return.
    pub(crate) async fn take_steering(&self) -> Result<bool, Halt> {
        let mut joined = false;
        let next = || (self.family.depth == 0).then(|| lock(&self.shared.steering).pop_front())?;
        while let Some(message) = next() {
            for notice in &message.notices {
                self.notice(notice).await;
            }
            let opened =
                async { self.open(&message, Actor::Person, self.screened(&message).await?).await };
            match opened.await {
                Ok(_) => joined = true,
                Err(Halt::Failed(reason) | Halt::OutOfSteps(reason)) => self.notice(&reason).await,
                Err(Halt::Interrupted) => return Err(Halt::Interrupted),
            }
        }
        Ok(joined)
    }
}
