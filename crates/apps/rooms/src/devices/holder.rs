//! A node's work for the rooms whose devices it holds: capturing, showing and watching.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use gremio_devices::Overview;
use gremio_host::Devices;
use tokio_util::sync::CancellationToken;

use super::watches::RoomWatches;
use crate::edit::Editor;
use crate::feed::{NodeMessage, Relay};
use crate::report::Reporter;
use crate::signal::Series;
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::turn::TurnQueue;
use crate::workspace::Workspace;
use crate::{AttachmentKind, Result, Signal};

const TICK: Duration = Duration::from_millis(250);
/// A device that has not changed is shown again this often, for those who have just come.
const REPEAT_PERIOD: Duration = Duration::from_secs(2);
/// Lines are cut to this, so that a signal fits in one of PostgreSQL's notifications.
const MAX_LINE_BYTES: usize = 240;

pub(crate) struct DeviceHolder {
    pub store: Store,
    pub editor: Arc<Editor>,
    pub relay: Arc<Relay>,
    pub queue: Arc<TurnQueue>,
    pub workspace: Arc<Workspace>,
    pub reporter: Reporter,
    pub lease: Duration,
}

/// The rooms that this node holds.
struct HeldRooms {
    rooms: HashMap<String, HeldRoom>,
    renewed_at: Instant,
}

#[derive(Default)]
struct HeldRoom {
    watches: RoomWatches,
    /// What the room was last shown of each device.
    shown: HashMap<String, Shown>,
}

struct Shown {
    at: Instant,
    overview: Overview,
}

impl DeviceHolder {
    /// Works until `closing` is cancelled.
    pub async fn run(self, closing: CancellationToken) {
        let mut held = HeldRooms { rooms: HashMap::new(), renewed_at: Instant::now() };
        let mut was_failing = false;
        while closing.run_until_cancelled(tokio::time::sleep(TICK)).await.is_some() {
            let result = self.tick(&mut held).await;
            let is_failing = result.is_err();
            // A store that is down is reported once, and not at each tick.
            if !was_failing {
                self.reporter.ok_or_warn(result);
            }
            was_failing = is_failing;
        }
    }

    async fn tick(&self, held: &mut HeldRooms) -> Result<()> {
        let rooms = self.hold_rooms(&mut held.renewed_at).await?;
        held.rooms.retain(|room, _| rooms.contains(room));
        let registry = &self.workspace.device_registry;
        let mut in_use = HashSet::new();
        for room in rooms {
            let Some(state) = store::rooms::state(&self.store, &room).await? else { continue };
            let held_room = held.rooms.entry(room.clone()).or_default();
            held_room.watches.poll(&self.editor, registry, &room, &state).await?;
            in_use.extend(self.show_devices(&room, &state, held_room).await);
        }
        for stream in registry.streams() {
            if !in_use.contains(&stream.name) {
                tracing::debug!(device = stream.name, "closing a device that no room has");
                registry.close(&stream.name);
            }
        }
        Ok(())
    }

    /// Takes the rooms that no node holds, and renews this node's leases when they are due.
    /// Returns the rooms that it then holds.
    async fn hold_rooms(&self, renewed_at: &mut Instant) -> Result<Vec<String>> {
        let node = self.relay.node_id();
        let mut captures = store::captures::available_to(&self.store, node).await?;
        let is_renewal_due = renewed_at.elapsed() > self.lease / 4;
        if captures.iter().any(|capture| capture.node != node || is_renewal_due) {
            captures = store::captures::claim(&self.store, node, self.lease).await?;
            *renewed_at = Instant::now();
            // The turns of a room that it has just taken can now run here.
            self.queue.wake();
        }
        Ok(captures.into_iter().map(|capture| capture.room).collect())
    }

    /// Starts a room's devices, and shows the room those that have changed. Returns their names.
    async fn show_devices(
        &self,
        room: &str,
        state: &RoomState,
        held: &mut HeldRoom,
    ) -> Vec<String> {
        let mut started = Vec::new();
        for attachment in state.attachments_of(AttachmentKind::Device) {
            let name = &attachment.name;
            // A device that the settings have lost is reported by the turn that looks for it.
            let Ok(stream) = self.workspace.device_registry.start(name, None) else { continue };
            started.push(name.clone());
            let overview = stream.overview();
            if let Some(shown) = held.shown.get(name)
                && shown.overview == overview
                && shown.at.elapsed() <= REPEAT_PERIOD
            {
                continue;
            }
            held.shown
                .insert(name.clone(), Shown { at: Instant::now(), overview: overview.clone() });
            let signal = device_signal(overview);
            self.relay.announce(NodeMessage::Signal { room: room.into(), signal }).await;
        }
        started
    }
}

fn device_signal(overview: Overview) -> Signal {
    let Overview { name, kind, problem, lines, dropped, rate, tail, series } = overview;
    let cut = |text: String| text[..text.floor_char_boundary(MAX_LINE_BYTES)].to_string();
    let series = series.into_iter().map(|field| Series { name: field.name, values: field.values });
    Signal::Device {
        name,
        kind: kind.into(),
        problem: problem.map(cut),
        lines,
        dropped,
        rate,
        tail: tail.into_iter().map(cut).collect(),
        series: series.collect(),
    }
}
