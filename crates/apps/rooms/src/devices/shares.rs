//! A camera or a screen that someone shares from their browser, as still frames.

use std::sync::Arc;
use std::time::Duration;

use gremio_devices::Stream;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::edit::Editor;
use crate::event::Author;
use crate::state::RoomState;
use crate::store::frames::Share;
use crate::store::{self, Mode, Store};
use crate::{Attachment, AttachmentKind, Error, Person, Result, Role, attachments};

const MAX_FRAME_BYTES: usize = 500 << 10;
const JPEG_START: &[u8] = b"\xff\xd8\xff";
/// A frame that is older than this is not shown.
const MAX_FRAME_AGE: Duration = Duration::from_secs(10);
/// A share ends when it has sent no frame for this long.
const MAX_SILENCE: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Shared)]
pub enum ShareKind {
    Camera,
    Screen,
}

impl ShareKind {
    fn word(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Screen => "screen",
        }
    }
}

/// Starts shares, and keeps the latest frame of each.
pub struct Shares {
    pub(crate) store: Store,
    pub(crate) editor: Arc<Editor>,
}

impl Shares {
    /// Attaches a person's camera or screen, which has no frame until they send one.
    pub async fn start(&self, person: &Person, room: &str, kind: ShareKind) -> Result<Attachment> {
        let attachment = Attachment {
            kind: AttachmentKind::Share,
            name: format!("{}-{}", person.name, kind.word()),
            by: person.name.clone(),
            shape: Some(kind.word().into()),
            tokens: super::ATTACHMENT_TOKENS,
        };
        let mut edit = self.editor.edit_as(person, room, Role::Member).await?;
        store::frames::start(&mut edit.transaction, room, &attachment.name).await?;
        if !edit.state.attachments.contains(&attachment) {
            attachments::attach(&mut edit, attachment.clone())?;
        }
        edit.commit().await?;
        Ok(attachment)
    }

    /// Replaces a share's frame. This fails once it is detached, which tells the browser to stop.
    pub async fn put_frame(
        &self,
        person: &Person,
        room: &str,
        name: &str,
        jpeg: Vec<u8>,
    ) -> Result<()> {
        let state = RoomState::load_for(&self.store, person, room, Role::Member).await?;
        let share = state.attachment(AttachmentKind::Share, name);
        if share.is_none_or(|share| share.by != person.name) {
            return Err(not_shared());
        }
        if !jpeg.starts_with(JPEG_START) || jpeg.len() > MAX_FRAME_BYTES {
            return Err(Error::invalid("a frame is a JPEG of up to 500 KiB"));
        }
        if !store::frames::replace(&self.store, room, name, jpeg).await? {
            return Err(not_shared());
        }
        Ok(())
    }

    /// A share's latest frame, if it is recent.
    pub async fn frame(&self, person: &Person, room: &str, name: &str) -> Result<Vec<u8>> {
        RoomState::load_for(&self.store, person, room, Role::Viewer).await?;
        store::frames::latest(&self.store, room, name, MAX_FRAME_AGE).await?.ok_or_else(not_shared)
    }

    /// Detaches the shares whose browsers have stopped sending.
    pub(crate) async fn end_abandoned(&self) -> Result<()> {
        for Share { room, name } in store::frames::silent_for(&self.store, MAX_SILENCE).await? {
            tracing::debug!(room, share = name, "ending a share that sends no frames");
            let mut edit = self.editor.edit(&room, Mode::Quick).await?;
            let kind = AttachmentKind::Share;
            if edit.state.is_attached(kind, &name) {
                attachments::detach(&mut edit, Author::gremio(), kind, &name).await?;
            }
            edit.commit().await?;
        }
        Ok(())
    }
}

/// A share as a device for an agent, which shows the frame that it has now.
pub(super) async fn still_stream(store: &Store, room: &str, name: &str) -> Result<Stream> {
    let jpeg = store::frames::latest(store, room, name, MAX_FRAME_AGE).await?;
    let image = jpeg.and_then(|jpeg| gremio_host::image_of(&jpeg).ok().flatten());
    let kind = if name.ends_with("screen") { ShareKind::Screen } else { ShareKind::Camera };
    Ok(Stream::with_frame(name, kind.word(), image))
}

fn not_shared() -> Error {
    Error::not_found("that is not being shared here")
}
