//! Puts together what a claimed turn runs with: the agent, its catalog and what it has yet to hear.

use std::sync::Arc;

use gremio_agent::composer::{Message, Verb};
use gremio_agent::{Options, Segment, SegmentKind, Thread, ThreadId, spoken};
use gremio_catalog::{Scope, Skill, tokens};
use gremio_host::Machine;

use super::queue::Claim;
use super::room_context::{self, Fellows, Progress};
use super::store::Threads;
use crate::db::{Mode, values};
use crate::devices::Attached;
use crate::event::{Author, AuthorKind};
use crate::state::State;
use crate::{AttachmentKind, Error, Event, Person, Result, Role, Rooms, blocking, history};

const MOST_OVERHEARD: u64 = 200;
const RESUME: &str = "<gremio>The server restarted during your turn. Go on from where you were; the room has not seen your answer yet.</gremio>";

impl Rooms {
    pub(super) async fn open_turn(
        &self,
        claim: &Claim,
        state: &State,
        store: Threads,
    ) -> Result<(Thread, Message)> {
        let seat = &state.agents[&claim.agent];
        let library = self.library_of(&seat.brought_by).await?.0;
        let lent = self.lent_skills(claim, state).await?;
        self.copy_uploads(&claim.room).await?;
        let workspace = self.workspace.clone();
        let room = claim.room.clone();
        let folders = lent.iter().filter_map(|skill| skill.folder.clone()).collect();
        let (catalog, mut model) = blocking(move || {
            Ok((workspace.catalog(&library, Some(&room), folders), workspace.model()?))
        })
        .await?;
        // What is overheard has to fit the real window. The turn itself loads the model.
        model.prepare(gremio_llm::Preparation::Look, &|_| {}).await;
        let mut agent =
            gremio_session::agent_named(&catalog, &claim.agent).map_err(Error::for_member)?.clone();
        // As its own, they bring their tools. They are not listed, so that nothing is left when they go.
        let lent = lent
            .into_iter()
            .filter(|it| catalog.skills.iter().all(|own| own.origin.path != it.origin.path));
        agent.own_skills.extend(lent.map(|mut skill| {
            skill.model_invocable = false;
            skill
        }));
        let message = match &claim.job.compact {
            Some(focus) => {
                Message { verb: Some(Verb::Compact { focus: focus.clone() }), ..Message::default() }
            }
            None if seat.heard >= claim.seq => Message::plain(RESUME),
            None => self.message_for(claim, state, model.window).await?,
        };
        let room_context = Fellows {
            rooms: self.clone(),
            room: claim.room.clone(),
            briefing: room_context::briefing(state, &claim.agent),
            progress: Progress { synced: seat.synced, offered: Vec::new() }.into(),
        };
        let machine = Machine::new(&catalog, store, self.workspace.models.clone());
        let machine = machine.with_finder(self.workspace.finder.clone()).with_company(
            Arc::new(room_context),
            Arc::new(Attached { rooms: self.clone(), room: claim.room.clone() }),
        );
        let options = Options {
            catalog: Arc::new(catalog),
            agent,
            model,
            agent_is_chosen: true,
            model_is_chosen: false,
            parent: None,
        };
        let thread = Thread::open(Arc::new(machine), ThreadId(seat.thread.clone()), options).await;
        Ok((thread.map_err(|error| Error::Unavailable(error.to_string()))?, message))
    }

    /// The attached skills that come from members' libraries. One that no longer exists is detached.
    async fn lent_skills(&self, claim: &Claim, state: &State) -> Result<Vec<Skill>> {
        let mut lent = Vec::new();
        for attachment in state.attachments.iter().filter(|attachment| {
            matches!(attachment.kind, AttachmentKind::Skill | AttachmentKind::Doc)
        }) {
            let Some((skill, _)) = self.attached_skill(attachment).await? else {
                let mut edit = self.edit(&claim.room, Mode::Quick).await?;
                if edit.state.attachments.iter().any(|it| it.is(attachment.kind, &attachment.name))
                {
                    edit.notice(format!(
                        "`{}` is no longer among what {} has, so it was detached.",
                        attachment.name, attachment.by
                    ));
                    edit.detach(Author::gremio(), attachment.kind, &attachment.name).await?;
                }
                edit.commit().await?;
                continue;
            };
            lent.extend((skill.origin.scope == Scope::User).then_some(skill));
        }
        Ok(lent)
    }

    /// The message that woke it, after as much of the talk since its last turn as fits a quarter of its window.
    async fn message_for(&self, claim: &Claim, state: &State, window: u64) -> Result<Message> {
        let sql = "SELECT body FROM events WHERE room = $1 AND seq > $2 AND seq <= $3 AND topic = 'speech' ORDER BY seq DESC LIMIT $4";
        let rows = self
            .db
            .query(
                sql,
                values![
                    &claim.room,
                    state.agents[&claim.agent].heard,
                    claim.seq,
                    MOST_OVERHEARD + 1
                ],
            )
            .await?;
        let events = history::events(&rows)?;
        let text = |event: &Event| event.speech().map(|it| it.text.clone()).unwrap_or_default();
        let (latest, earlier) =
            events.split_first().ok_or_else(|| Error::failed("a turn's message is missing"))?;
        let mut message = match latest.by.kind {
            AuthorKind::Person => {
                let sender = Person { name: latest.by.name.clone(), role: Role::Member };
                // The sender was told these.
                Message {
                    notices: Vec::new(),
                    ..self.read(&sender, state, &text(latest)).await?.message
                }
            }
            _ => Message::plain(&text(latest)),
        };
        message
            .attachments
            .extend(claim.job.fired.iter().map(|it| Segment::device(&it.device, it.lines.clone())));
        message.speaker = Some(latest.by.name.clone());
        // Its own words are in its thread, unless it has left the room and come back.
        let is_new = state.agents[&claim.agent].heard == 0;
        let others: Vec<_> =
            earlier.iter().filter(|it| is_new || it.by != Author::agent(&claim.agent)).collect();
        let mut blocks = Vec::new();
        let mut left = window / 4;
        for event in &others {
            let block = spoken(&event.by.name, &text(event));
            let Some(rest) = left.checked_sub(tokens::estimate(&block)) else { break };
            left = rest;
            blocks.push(block);
        }
        if blocks.len() < others.len() || earlier.len() as u64 == MOST_OVERHEARD {
            blocks.push("<gremio>Earlier messages of this room are left out.</gremio>".into());
        }
        blocks.reverse();
        message.overheard = (!blocks.is_empty())
            .then(|| Segment::new(SegmentKind::Message, "the room", blocks.join("\n")));
        Ok(message)
    }
}
