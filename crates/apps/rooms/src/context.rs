//! What fills each agent's context window.

use std::sync::Arc;

use gremio_agent::SegmentKind;
use gremio_agent::ledger::Ledger;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::state::{AgentState, RoomState};
use crate::store::{self, Store};
use crate::turn::{ThreadAttachments, detached_after};
use crate::workspace::Workspace;
use crate::{AttachmentKind, Person, Result, Role, blocking};

/// The context windows of a room's agents.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Context {
    agents: Vec<Window>,
}

/// An agent's thread, with what the room has attached or detached since its last turn. The token
/// counts are estimates.
#[derive(Serialize, Deserialize, ToSchema)]
struct Window {
    agent: String,
    /// The size of its model's window, which is not known before its first turn.
    #[schema(required)]
    window: Option<u64>,
    total: u64,
    segments: Vec<Segment>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Segment {
    /// The kinds are those of `gremio context --json`.
    #[schema(value_type = String)]
    kind: SegmentKind,
    name: String,
    tokens: u64,
}

/// Works out what fills the windows of a room's agents.
pub struct ContextWindows {
    pub(crate) store: Store,
    pub(crate) workspace: Arc<Workspace>,
}

impl ContextWindows {
    pub async fn of_room(&self, person: &Person, room: &str) -> Result<Context> {
        let state = RoomState::load_for(&self.store, person, room, Role::Viewer).await?;
        let mut agents = Vec::new();
        for (name, agent) in &state.agents {
            let segments = self.segments(room, &state, agent).await?;
            agents.push(Window {
                agent: name.clone(),
                window: agent.window,
                total: segments.iter().map(|segment| segment.tokens).sum(),
                segments,
            });
        }
        Ok(Context { agents })
    }

    /// What the agent's next request would hold.
    async fn segments(
        &self,
        room: &str,
        state: &RoomState,
        agent: &AgentState,
    ) -> Result<Vec<Segment>> {
        let events = store::threads::read(&self.store, room, &agent.thread, 0).await?;
        let ledger = blocking(move || Ok(Ledger::of(&events))).await?;
        let held = ledger.attachments();
        let attachments = ThreadAttachments { workspace: &self.workspace, room, state, held };
        let gone = attachments.gone(&detached_after(&self.store, room, agent.synced).await?);
        let mut segments = Vec::new();
        for row in ledger.report(|_| Vec::new()).segments {
            let is_attachment = matches!(row.kind, SegmentKind::Skill | SegmentKind::Reference);
            let name = row.name.trim_start_matches(gremio_agent::DEVICE);
            let is_gone = is_attachment && gone.iter().any(|(_, gone_name)| gone_name == name);
            if !is_gone {
                segments.push(Segment { kind: row.kind, name: row.name, tokens: row.tokens });
            }
        }
        for attachment in attachments.missing() {
            segments.push(Segment {
                kind: segment_kind(attachment.kind),
                name: attachment.name.clone(),
                tokens: attachment.tokens,
            });
        }
        Ok(segments)
    }
}

fn segment_kind(kind: AttachmentKind) -> SegmentKind {
    match kind {
        AttachmentKind::Skill | AttachmentKind::Doc => SegmentKind::Skill,
        AttachmentKind::File
        | AttachmentKind::Upload
        | AttachmentKind::Device
        | AttachmentKind::Share => SegmentKind::Reference,
        AttachmentKind::App => SegmentKind::Tools,
    }
}
