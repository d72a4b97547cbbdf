//! What people do to a running turn. Each is an event, so it reaches the turn on any node.

use std::sync::Arc;

use gremio_sys::text::one_line;

use crate::edit::{Edit, Editor};
use crate::event::EventBody;
use crate::{Answer, Error, Person, Result, Role, store};

/// Answers agents' approvals, and stops their turns.
pub struct TurnControls {
    pub(crate) editor: Arc<Editor>,
}

impl TurnControls {
    /// Answers an approval. The person whose message led to it may, and so may the room's owners.
    pub async fn answer(
        &self,
        person: &Person,
        room: &str,
        id: &str,
        answer: Answer,
        reason: Option<&str>,
    ) -> Result<()> {
        let mut edit = self.editor.edit_as(person, room, Role::Member).await?;
        let asked = edit.state.approvals.iter().find(|event| event.asks_for_approval(id));
        let Some(EventBody::ApprovalAsked { r#for: addressee, grants, .. }) =
            asked.map(|event| &event.body)
        else {
            return Err(Error::conflict("that approval has been answered, or has lapsed"));
        };
        if *addressee != person.name && edit.state.require_role(person, Role::Owner).is_err() {
            return Err(Error::forbidden(format!(
                "only {addressee}, or an owner of this room, can answer that"
            )));
        }
        if answer == Answer::Always && grants.is_empty() {
            return Err(Error::invalid("this can be allowed only once"));
        }
        let reason = reason.map(|reason| one_line(reason, 1000)).filter(|line| !line.is_empty());
        let answered = EventBody::ApprovalAnswered { approval: id.into(), answer, reason };
        edit.log(person.author(), answered);
        edit.commit().await?;
        Ok(())
    }

    /// Interrupts an agent's turn, and drops those that wait.
    pub async fn stop_agent(&self, person: &Person, room: &str, agent: &str) -> Result<()> {
        let mut edit = self.editor.edit_as(person, room, Role::Member).await?;
        let agent = edit.state.require_agent(agent)?;
        stop_turns_of_agent(&mut edit, person, &agent).await?;
        edit.commit().await?;
        Ok(())
    }
}

/// Interrupts an agent's turn, and drops those that wait.
pub(crate) async fn stop_turns_of_agent(
    edit: &mut Edit<'_>,
    by: &Person,
    agent: &str,
) -> Result<()> {
    if store::turns::stop_all(&mut edit.transaction, &edit.room, agent).await? {
        edit.log(by.author(), EventBody::Stopped { agent: agent.into() });
    }
    Ok(())
}

/// Interrupts or drops the turns that a person's messages led to.
pub(crate) async fn stop_turns_of_person(
    edit: &mut Edit<'_>,
    by: &Person,
    person: &str,
) -> Result<()> {
    for turn in store::turns::lock_all(&mut edit.transaction, &edit.room).await? {
        if turn.job.person != person {
            continue;
        }
        store::turns::stop(&mut edit.transaction, &edit.room, &turn).await?;
        if turn.has_started {
            edit.log(by.author(), EventBody::Stopped { agent: turn.agent });
        }
    }
    Ok(())
}
