//! Puts together what a claimed turn runs with: the agent, its catalog and what it has yet to hear.

use std::sync::{Arc, Mutex};

use gremio_agent::composer::{Message, Operation};
use gremio_agent::{Questions, Segment, SegmentKind, spoken};
use gremio_catalog::{Scope, Skill, tokens};
use gremio_session::{Approvals, Session};
use tokio::sync::mpsc;

use super::Claim;
use super::attachments::attached_skill;
use super::room_context::{self, Progress, TurnRoom};
use super::snapshots::SnapshotCache;
use super::thread_store::{Append, ThreadStore};
use crate::devices::RoomDevices;
use crate::edit::Editor;
use crate::event::Author;
use crate::library::Catalogs;
use crate::post::MessageReader;
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::{self, Mode, Store};
use crate::workspace::Workspace;
use crate::{
    Attachment, AttachmentKind, Error, Event, Fault, Person, Result, Role, attachments, blocking,
    members, uploads,
};

/// A turn is shown at most this many of the messages that came before the one that woke it.
const MAX_OVERHEARD: u64 = 200;
const RESUME: &str = "<gremio>The server restarted during your turn. Go on from where you were; \
    the room has not seen your answer yet.</gremio>";
const LEFT_OUT: &str = "<gremio>Earlier messages of this room are left out.</gremio>";

pub(crate) struct TurnOpener {
    pub store: Store,
    pub editor: Arc<Editor>,
    pub catalogs: Arc<Catalogs>,
    pub reader: Arc<MessageReader>,
    pub workspace: Arc<Workspace>,
    pub snapshots: Arc<SnapshotCache>,
    pub reporter: Reporter,
    pub node_id: String,
}

impl TurnOpener {
    /// Opens the agent's session, which sends what it logs to `appends`. Returns it with the
    /// message that it should answer.
    pub(super) async fn open(
        &self,
        claim: &Claim,
        state: &RoomState,
        appends: mpsc::UnboundedSender<Append>,
    ) -> Result<(Session, Message)> {
        let agent_state = &state.agents[&claim.agent];
        let library = self.catalogs.library_copy(&agent_state.brought_by).await?.folder;
        let borrowed = self.borrowed_skills(&claim.room, state).await?;
        uploads::sync_copies(&self.store, &self.workspace, &claim.room).await?;
        let workspace = self.workspace.clone();
        let room = claim.room.clone();
        let folders = borrowed.iter().filter_map(|skill| skill.folder.clone()).collect();
        let (catalog, mut model) = blocking(move || {
            Ok((workspace.catalog(&library, Some(&room), folders), workspace.model()?))
        })
        .await?;
        // What is overheard has to fit the real window. The turn itself loads the model.
        model.prepare(gremio_llm::Preparation::Look, &|_| {}).await;
        let mut agent = members::find_agent(&catalog, &claim.agent)?.clone();
        // As the agent's own skills, the borrowed ones bring their tools. They are not listed for
        // the model, so that nothing is left of them when they are detached.
        for mut skill in borrowed {
            if catalog.skills.iter().all(|own| own.origin.path != skill.origin.path) {
                skill.model_invocable = false;
                agent.own_skills.push(skill);
            }
        }
        let message = if let Some(focus) = &claim.job.compact {
            Message {
                operation: Some(Operation::Compact { focus: focus.clone() }),
                ..Message::default()
            }
        } else if agent_state.heard >= claim.seq {
            Message::plain(RESUME)
        } else {
            self.message_for(claim, state, model.window).await?
        };
        let builder = Session::builder()
            .short_lived()
            .approvals(Approvals::Ask)
            .questions(Questions::Posted)
            .store(self.thread_store(claim, appends))
            .thread(&agent_state.thread)
            .room(Arc::new(self.room_context(claim, state)), Arc::new(self.devices(claim)))
            .with_catalog(Arc::new(catalog))
            .with_agent(agent, true)
            .with_models(self.workspace.models.clone())
            .with_model(model, false)
            .with_finder(self.workspace.finder.clone());
        Ok((builder.build().await.map_err(Error::unavailable)?, message))
    }

    fn thread_store(&self, claim: &Claim, appends: mpsc::UnboundedSender<Append>) -> ThreadStore {
        ThreadStore {
            store: self.store.clone(),
            snapshots: self.snapshots.clone(),
            reporter: self.reporter.clone(),
            room: claim.room.clone(),
            appends,
        }
    }

    fn room_context(&self, claim: &Claim, state: &RoomState) -> TurnRoom {
        let synced = state.agents[&claim.agent].synced;
        TurnRoom {
            store: self.store.clone(),
            catalogs: self.catalogs.clone(),
            workspace: self.workspace.clone(),
            reporter: self.reporter.clone(),
            room: claim.room.clone(),
            briefing: room_context::briefing(state, &claim.agent),
            progress: Mutex::new(Progress { synced, given: Vec::new() }),
        }
    }

    fn devices(&self, claim: &Claim) -> RoomDevices {
        RoomDevices {
            store: self.store.clone(),
            workspace: self.workspace.clone(),
            reporter: self.reporter.clone(),
            node_id: self.node_id.clone(),
            room: claim.room.clone(),
        }
    }

    /// The attached skills and docs that come from members' libraries. One that no longer exists
    /// is detached.
    async fn borrowed_skills(&self, room: &str, state: &RoomState) -> Result<Vec<Skill>> {
        let mut borrowed = Vec::new();
        for attachment in &state.attachments {
            if !matches!(attachment.kind, AttachmentKind::Skill | AttachmentKind::Doc) {
                continue;
            }
            match attached_skill(&self.catalogs, attachment).await? {
                Some((skill, _)) if skill.origin.scope == Scope::User => borrowed.push(skill),
                Some(_) => {}
                None => self.detach_vanished(room, attachment).await?,
            }
        }
        Ok(borrowed)
    }

    async fn detach_vanished(&self, room: &str, attachment: &Attachment) -> Result<()> {
        let Attachment { kind, name, by, .. } = attachment;
        let mut edit = self.editor.edit(room, Mode::Quick).await?;
        if edit.state.is_attached(*kind, name) {
            edit.notice(format!("`{name}` is no longer among what {by} has, so it was detached."));
            attachments::detach(&mut edit, Author::gremio(), *kind, name).await?;
        }
        edit.commit().await?;
        Ok(())
    }

    /// The message that woke the agent, with the talk that it has not heard before that.
    async fn message_for(&self, claim: &Claim, state: &RoomState, window: u64) -> Result<Message> {
        let heard = state.agents[&claim.agent].heard;
        let limit = MAX_OVERHEARD + 1;
        let events =
            store::events::latest_speech(&self.store, &claim.room, heard, claim.seq, limit).await?;
        let (waking, earlier) = events.split_first().ok_or(Fault::MissingMessage)?;
        let mut message = if waking.by.is_person() {
            let sender = Person { name: waking.by.name.clone(), role: Role::Member };
            let mut message = self.reader.read(&sender, state, spoken_text(waking)).await?.message;
            // The sender was told these when they sent it.
            message.notices.clear();
            message
        } else {
            Message::plain(spoken_text(waking))
        };
        if let Some(fired) = &claim.job.fired {
            message.attachments.push(Segment::device(&fired.device, fired.lines.clone()));
        }
        message.speaker = Some(waking.by.name.clone());
        // The agent's own words are in its thread, unless it has left the room and come back.
        let has_own_words = heard > 0;
        let skipped_author = has_own_words.then(|| Author::agent(&claim.agent));
        message.overheard = overheard(earlier, skipped_author.as_ref(), window / 4);
        Ok(message)
    }
}

/// As many of the messages as fit in `budget` tokens, in the order in which they were said.
/// `events` has the latest first.
fn overheard(events: &[Event], skipped_author: Option<&Author>, budget: u64) -> Option<Segment> {
    let mut blocks = Vec::new();
    let mut used_tokens = 0;
    let mut is_cut = events.len() as u64 == MAX_OVERHEARD;
    for event in events.iter().filter(|event| Some(&event.by) != skipped_author) {
        let block = spoken(&event.by.name, spoken_text(event));
        used_tokens += tokens::estimate(&block);
        if used_tokens > budget {
            is_cut = true;
            break;
        }
        blocks.push(block);
    }
    if is_cut {
        blocks.push(LEFT_OUT.into());
    }
    if blocks.is_empty() {
        return None;
    }
    blocks.reverse();
    Some(Segment::new(SegmentKind::Message, "the room", blocks.join("\n")))
}

fn spoken_text(event: &Event) -> &str {
    event.speech().map_or("", |message| &message.text)
}
