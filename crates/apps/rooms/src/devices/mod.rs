//! A room's live streams.
//!
//! A device's lines are in one node's memory, so that node holds the room under a lease, and runs its
//! turns. Of what a browser shares, the store holds the latest frame, which any node can read.

mod holder;
mod shares;
mod watches;

use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::Devices;
use gremio_devices::{Mark, Stream};
pub use shares::Shared;

use crate::db::values;
use crate::{AttachmentKind, Result, Rooms};

/// What one of a room's agents can open.
pub(crate) struct Attached {
    pub rooms: Rooms,
    pub room: String,
}

impl Attached {
    async fn find(&self, name: &str) -> Result<std::result::Result<Arc<Stream>, String>> {
        let rooms = &self.rooms;
        let room = &self.room;
        let state = rooms.state(room).await?;
        let sql = "SELECT 1 FROM captures WHERE room = $1 AND node = $2";
        let has = |kind| state.attachments.iter().any(|attachment| attachment.is(kind, name));
        Ok(if has(AttachmentKind::Share) {
            Ok(Arc::new(rooms.shared_stream(room, name).await?))
        } else if !has(AttachmentKind::Device) {
            Err("it is no longer attached to this room".into())
        } else if rooms.db.is_shared()
            && rooms.db.query(sql, values![room, &rooms.hub.node]).await?.is_empty()
        {
            Err("it is being opened, and will be there in the next turn".into())
        } else {
            // Every agent reads the one capture, so no thread's mark says where it starts.
            rooms.workspace.device_registry.open(name, None).await
        })
    }
}

#[async_trait]
impl Devices for Attached {
    async fn open(&self, name: &str, _: Option<&Mark>) -> std::result::Result<Arc<Stream>, String> {
        self.rooms.reported(self.find(name).await).ok_or("the server could not read the room")?
    }

    /// Its holder closes a device when no room has it.
    fn close(&self, _: &str) {}
}
