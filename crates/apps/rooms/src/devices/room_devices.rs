//! The devices and shares that a room's agents can open.

use std::sync::Arc;

use async_trait::async_trait;
use gremio_devices::{Mark, Stream};
use gremio_host::Devices;

use super::shares;
use crate::report::Reporter;
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{AttachmentKind, Result};

/// A stream, or what the model is told about why it has none.
type Opened = std::result::Result<Arc<Stream>, gremio_agent::HostError>;

pub(crate) struct RoomDevices {
    pub store: Store,
    pub workspace: Arc<Workspace>,
    pub reporter: Reporter,
    pub node_id: String,
    pub room: String,
}

impl RoomDevices {
    async fn try_open(&self, name: &str) -> Result<Opened> {
        let Self { store, room, .. } = self;
        let state = RoomState::load(store, room).await?;
        if state.is_attached(AttachmentKind::Share, name) {
            return Ok(Ok(Arc::new(shares::still_stream(store, room, name).await?)));
        }
        if !state.is_attached(AttachmentKind::Device, name) {
            return Ok(Err("it is no longer attached to this room".into()));
        }
        if store.is_shared() && !store::captures::is_held_by(store, room, &self.node_id).await? {
            return Ok(Err("it is being opened, and will be there in the next turn".into()));
        }
        // Every agent reads the one capture, so no thread's mark says where it starts.
        Ok(self.workspace.device_registry.open(name, None).await)
    }
}

#[async_trait]
impl Devices for RoomDevices {
    async fn open(&self, name: &str, _: Option<&Mark>) -> Opened {
        match self.reporter.ok_or_warn(self.try_open(name).await) {
            Some(opened) => opened,
            None => Err("the server could not read the room".into()),
        }
    }

    /// The node that captures a device closes it when no room has it.
    fn close(&self, _: &str) {}
}
