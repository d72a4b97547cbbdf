//! Where each agent's window goes.

use gremio_agent::SegmentKind;
use gremio_agent::ledger::Ledger;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::turn::Holdings;
use crate::{AttachmentKind, Person, Result, Role, Rooms, blocking};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Context {
    agents: Vec<Window>,
}

/// An agent's thread, with what the room has attached or detached since its last turn. Estimates.
#[derive(Serialize, Deserialize, ToSchema)]
struct Window {
    agent: String,
    /// None before its first turn.
    window: Option<u64>,
    total: u64,
    segments: Vec<Segment>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct Segment {
    /// As in `gremio context --json`.
    #[schema(value_type = String)]
    kind: SegmentKind,
    name: String,
    tokens: u64,
}

impl Rooms {
    pub async fn context(&self, person: &Person, room: &str) -> Result<Context> {
        let state = self.state_for(person, room, Role::Viewer).await?;
        let mut agents = Vec::new();
        for (agent, seat) in &state.agents {
            let events = self.thread_events(room, &seat.thread, 0).await?;
            let ledger = blocking(move || Ok(Ledger::of(&events))).await?;
            let holdings =
                Holdings { rooms: self, room, state: &state, held: ledger.attachments() };
            let gone = holdings.gone(&self.detached_after(room, seat.synced).await?);
            let rows = ledger.report(|_| Vec::new()).segments.into_iter();
            let is_attachment = |kind| matches!(kind, SegmentKind::Skill | SegmentKind::Reference);
            let kept = rows.filter(|row| {
                !is_attachment(row.kind)
                    || gone
                        .iter()
                        .all(|it| it.1 != row.name.trim_start_matches(gremio_agent::DEVICE))
            });
            let mut segments: Vec<_> = kept
                .map(|row| Segment { kind: row.kind, name: row.name, tokens: row.tokens })
                .collect();
            segments.extend(holdings.missing().map(|it| {
                let kind = match it.kind {
                    AttachmentKind::Skill | AttachmentKind::Doc => SegmentKind::Skill,
                    AttachmentKind::File
                    | AttachmentKind::Upload
                    | AttachmentKind::Device
                    | AttachmentKind::Share => SegmentKind::Reference,
                    AttachmentKind::App => SegmentKind::Tools,
                };
                Segment { kind, name: it.name.clone(), tokens: it.tokens }
            }));
            agents.push(Window {
                agent: agent.clone(),
                window: seat.window,
                total: segments.iter().map(|segment| segment.tokens).sum(),
                segments,
            });
        }
        Ok(Context { agents })
    }
}
