//! What people do to a running turn. Each is an event, so it reaches the turn on any node.

use gremio_sys::text::one_line;

use super::Job;
use crate::db::values;
use crate::edit::Edit;
use crate::event::Body;
use crate::{Answer, Error, Person, Result, Role, Rooms};

impl Rooms {
    /// For the person whose message led to it, or an owner of the room.
    pub async fn answer(
        &self,
        person: &Person,
        room: &str,
        id: &str,
        answer: Answer,
        reason: Option<&str>,
    ) -> Result<()> {
        let mut edit = self.edit_as(person, room, Role::Member).await?;
        let waiting = edit.state.approvals.iter().find_map(|event| match &event.body {
            Body::ApprovalAsked { approval, r#for, grants, .. } if approval == id => {
                Some((r#for, grants))
            }
            _ => None,
        });
        let (asked, grants) = waiting.ok_or_else(|| {
            Error::Conflict("that approval has been answered, or has lapsed".into())
        })?;
        if *asked != person.name && edit.state.admit(person, Role::Owner).is_err() {
            return Err(Error::Forbidden(format!(
                "only {asked}, or an owner of this room, can answer that"
            )));
        }
        if answer == Answer::Always && grants.is_empty() {
            return Err(Error::invalid("this can be allowed only once"));
        }
        let reason = reason.map(|it| one_line(it, 1000)).filter(|it| !it.is_empty());
        edit.log(person.author(), Body::ApprovalAnswered { approval: id.into(), answer, reason });
        edit.commit().await.map(drop)
    }

    pub async fn stop_agent(&self, person: &Person, room: &str, agent: &str) -> Result<()> {
        let mut edit = self.edit_as(person, room, Role::Member).await?;
        edit.stop(person, &edit.agent(agent)?).await?;
        edit.commit().await.map(drop)
    }
}

impl Edit<'_> {
    /// Ends the turns that a person's messages led to.
    pub async fn stop_work_of(&mut self, by: &Person, person: &str) -> Result<()> {
        for row in self
            .run("SELECT agent, seq, epoch, job FROM turns WHERE room = $1 FOR UPDATE", values![])
            .await?
        {
            if row.json::<Job>(3)?.person != person {
                continue;
            }
            let change = if row.int(2) == 0 {
                "DELETE FROM turns"
            } else {
                "UPDATE turns SET is_stopped = 1"
            };
            self.run(
                &format!("{change} WHERE room = $1 AND agent = $2 AND seq = $3"),
                values![row.text(0), row.int(1)],
            )
            .await?;
            if row.int(2) > 0 {
                self.log(by.author(), Body::Stopped { agent: row.text(0).into() });
            }
        }
        Ok(())
    }

    /// Interrupts its turn, and drops those that wait.
    pub async fn stop(&mut self, by: &Person, agent: &str) -> Result<()> {
        let marked = self
            .run(
                "UPDATE turns SET is_stopped = 1 WHERE room = $1 AND agent = $2 RETURNING seq",
                values![agent],
            )
            .await?;
        self.run("DELETE FROM turns WHERE room = $1 AND agent = $2 AND epoch = 0", values![agent])
            .await?;
        if !marked.is_empty() {
            self.log(by.author(), Body::Stopped { agent: agent.into() });
        }
        Ok(())
    }
}
