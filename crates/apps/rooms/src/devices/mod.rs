//! A room's live streams.
//!
//! A device's lines are in one node's memory, so that node holds the room under a lease, and runs
//! its turns. Of what a browser shares, the store holds the latest frame, which any node can read.

mod holder;
mod room_devices;
mod shares;
mod watches;

pub(crate) use holder::DeviceHolder;
pub(crate) use room_devices::RoomDevices;
pub use shares::{ShareKind, Shares};
pub(crate) use watches::set_watch;

use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Error, Person, Result};

/// What a device or a share adds to a window: its shape, and the tools that come with it.
const ATTACHMENT_TOKENS: u64 = 300;

/// Describes the device that the settings call `name` as an attachment.
pub(crate) fn attachment(workspace: &Workspace, name: &str, by: &Person) -> Result<Attachment> {
    let device = workspace.device_registry.device(name).map_err(Error::invalid)?;
    Ok(Attachment {
        kind: AttachmentKind::Device,
        name: device.name.clone(),
        by: by.name.clone(),
        shape: Some(device.kind().into()),
        tokens: ATTACHMENT_TOKENS,
    })
}
