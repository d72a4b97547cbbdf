//! A camera or a screen that someone shares from their browser, as still frames.

use gremio_devices::Stream;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::db::{Mode, values};
use crate::event::Author;
use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Error, Person, Result, Role, Rooms};

const MAX_FRAME_BYTES: usize = 500 << 10;
/// A frame that is older is not shown, and after longer the share ends.
const FRESH_MS: u64 = 10_000;
const ABANDONED_MS: u64 = 90_000;
/// Its shape, and the tools that come with it.
const DEVICE_TOKENS: u64 = 300;

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shared {
    Camera,
    Screen,
}

impl Attachment {
    pub(crate) fn of_device(workspace: &Workspace, name: &str, by: &Person) -> Result<Self> {
        let device = workspace.device_registry.device(name).map_err(Error::Invalid)?;
        Ok(Self {
            kind: AttachmentKind::Device,
            name: device.name.clone(),
            by: by.name.clone(),
            shape: Some(device.kind().into()),
            tokens: DEVICE_TOKENS,
        })
    }
}

fn not_shared() -> Error {
    Error::NotFound("that is not being shared here".into())
}

impl Rooms {
    pub async fn share(&self, person: &Person, room: &str, what: Shared) -> Result<Attachment> {
        let kind = ["camera", "screen"][what as usize];
        let name = format!("{}-{kind}", person.name);
        let attachment = Attachment {
            kind: AttachmentKind::Share,
            name,
            by: person.name.clone(),
            shape: Some(kind.into()),
            tokens: DEVICE_TOKENS,
        };
        let mut edit = self.edit_as(person, room, Role::Member).await?;
        let sql = "INSERT INTO frames VALUES ($1, $2, now_ms(), $3) ON CONFLICT (room, name) DO UPDATE SET at = excluded.at, bytes = excluded.bytes";
        edit.run(sql, values![&attachment.name, Vec::new()]).await?;
        if !edit.state.attachments.contains(&attachment) {
            edit.attach(attachment.clone())?;
        }
        edit.commit().await.map(|_| attachment)
    }

    /// Fails once it has been detached, which tells the browser to stop.
    pub async fn put_frame(
        &self,
        person: &Person,
        room: &str,
        name: &str,
        jpeg: Vec<u8>,
    ) -> Result<()> {
        let state = self.state_for(person, room, Role::Member).await?;
        if !state.attachments.iter().any(|attachment| {
            attachment.is(AttachmentKind::Share, name) && attachment.by == person.name
        }) {
            return Err(not_shared());
        }
        if !jpeg.starts_with(b"\xff\xd8\xff") || jpeg.len() > MAX_FRAME_BYTES {
            return Err(Error::invalid("a frame is a JPEG of up to 500 KiB"));
        }
        let sql = "UPDATE frames SET at = now_ms(), bytes = $3 WHERE room = $1 AND name = $2 RETURNING at";
        self.db
            .write(sql, values![room, name, jpeg])
            .await?
            .first()
            .map(drop)
            .ok_or_else(not_shared)
    }

    pub async fn frame(&self, person: &Person, room: &str, name: &str) -> Result<Vec<u8>> {
        self.state_for(person, room, Role::Viewer).await?;
        self.fresh_frame(room, name).await?.ok_or_else(not_shared)
    }

    async fn fresh_frame(&self, room: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM frames WHERE room = $1 AND name = $2 AND at > now_ms() - $3";
        Ok(self
            .db
            .query(sql, values![room, name, FRESH_MS])
            .await?
            .pop()
            .map(|row| row.into_bytes(0))
            .filter(|it| !it.is_empty()))
    }

    pub(super) async fn shared_stream(&self, room: &str, name: &str) -> Result<Stream> {
        let frame = self
            .fresh_frame(room, name)
            .await?
            .and_then(|bytes| gremio_host::image_of(&bytes).ok()?);
        let kind = if name.ends_with("screen") { "screen" } else { "camera" };
        Ok(Stream::still(name, kind, frame.ok_or("its browser is sending no frames".into())))
    }

    pub(crate) async fn end_abandoned_shares(&self) -> Result<()> {
        for row in self
            .db
            .query("SELECT room, name FROM frames WHERE at < now_ms() - $1", values![ABANDONED_MS])
            .await?
        {
            let mut edit = self.edit(row.text(0), Mode::Quick).await?;
            if edit
                .state
                .attachments
                .iter()
                .any(|attachment| attachment.is(AttachmentKind::Share, row.text(1)))
            {
                edit.detach(Author::gremio(), AttachmentKind::Share, row.text(1)).await?;
            }
            edit.commit().await?;
        }
        Ok(())
    }
}
