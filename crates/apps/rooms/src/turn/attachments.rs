//! How what an agent's thread holds differs from what its room has attached.

use gremio_agent::Attachment as HeldKind;
use gremio_catalog::{Skill, find};

use crate::event::EventBody;
use crate::library::Catalogs;
use crate::state::RoomState;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Result};

/// Something that a thread holds, by the kind and the name that the thread gives it.
pub(crate) type Held = (HeldKind, String);

/// Something that was taken out of a room.
pub(crate) struct Detached {
    pub kind: AttachmentKind,
    pub name: String,
}

/// What a thread holds, beside what its room has attached.
pub(crate) struct ThreadAttachments<'a> {
    pub workspace: &'a Workspace,
    pub room: &'a str,
    pub state: &'a RoomState,
    pub held: Vec<Held>,
}

impl ThreadAttachments<'_> {
    /// The room's attachments that the thread does not hold.
    pub fn missing(&self) -> impl Iterator<Item = &Attachment> {
        self.state.attachments.iter().filter(|attachment| {
            !self.held.iter().any(|held| self.is_same(held, attachment.kind, &attachment.name))
        })
    }

    /// What the thread should drop. What the model loaded by itself stays, unless it is among what
    /// people have `detached` since.
    pub fn gone(&self, detached: &[Detached]) -> Vec<Held> {
        self.held.iter().filter(|held| self.is_gone(held, detached)).cloned().collect()
    }

    fn is_gone(&self, held: &Held, detached: &[Detached]) -> bool {
        if detached.iter().any(|detached| self.is_same(held, detached.kind, &detached.name)) {
            return true;
        }
        let (kind, name) = held;
        // An upload is known by its path, which is another in a fork and on another node.
        let is_upload = *kind == HeldKind::File
            && name.contains("/gremio/rooms/")
            && name.contains("/uploads/");
        let comes_only_from_room = is_upload || *kind == HeldKind::Device;
        let mut attachments = self.state.attachments.iter();
        comes_only_from_room
            && !attachments.any(|attachment| self.is_same(held, attachment.kind, &attachment.name))
    }

    /// Whether `held` is what the room calls `kind` and `name`.
    fn is_same(&self, held: &Held, kind: AttachmentKind, name: &str) -> bool {
        let (_, held_name) = held;
        // A long doc is held as one of its sections.
        let is_section = kind == AttachmentKind::Doc && held_name.split('#').next() == Some(name);
        is_section || *held == self.as_held(kind, name)
    }

    fn as_held(&self, kind: AttachmentKind, name: &str) -> Held {
        match kind {
            AttachmentKind::Skill | AttachmentKind::Doc => (HeldKind::Skill, name.into()),
            AttachmentKind::File => (HeldKind::File, name.into()),
            AttachmentKind::Upload => {
                let path = self.workspace.uploads_folder(self.room).join(name);
                (HeldKind::File, self.workspace.base.places.show(&path))
            }
            AttachmentKind::App => (HeldKind::App, name.into()),
            AttachmentKind::Device | AttachmentKind::Share => (HeldKind::Device, name.into()),
        }
    }
}

/// What has been taken out of a room after the event `seq`.
pub(crate) async fn detached_after(store: &Store, room: &str, seq: u64) -> Result<Vec<Detached>> {
    let mut detached = Vec::new();
    for event in store::events::detachments(store, room, seq).await? {
        if let EventBody::Detached { kind, name } = event.body {
            detached.push(Detached { kind, name });
        }
    }
    Ok(detached)
}

/// The skill or doc that an attachment names in the catalog of whoever attached it, with the
/// `#section` that the name may end in.
pub(super) async fn attached_skill(
    catalogs: &Catalogs,
    attachment: &Attachment,
) -> Result<Option<(Skill, String)>> {
    let catalog = catalogs.of(&attachment.by).await?;
    let name = &attachment.name;
    if attachment.kind == AttachmentKind::Doc {
        let (page, section) = name.split_at(name.find('#').unwrap_or(name.len()));
        return Ok(catalog.doc(page).map(|doc| (doc.clone(), section.into())));
    }
    Ok(find(&catalog.skills, name).map(|skill| (skill.clone(), String::new())))
}
