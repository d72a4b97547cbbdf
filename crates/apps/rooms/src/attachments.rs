//! What a room has attached, and its uploads. The store holds those; each node keeps copies for its agents.

use std::fs;
use std::io::Write;
use std::path::Path;

use gremio_catalog::tokens;
use gremio_host::create_private;

use crate::db::values;
use crate::edit::Edit;
use crate::event::Body;
use crate::{Attachment, AttachmentKind, Error, Person, Result, Role, Rooms, blocking};

pub const MAX_UPLOAD_BYTES: usize = 25 << 20;
/// Each is held in memory.
pub(crate) const UPLOADS_AT_ONCE: usize = 4;
const UPLOAD_TAKES: std::time::Duration = std::time::Duration::from_secs(120);
const MAX_ATTACHMENTS: usize = 50;

impl Attachment {
    /// It blocks.
    pub(crate) fn of_file(
        kind: AttachmentKind,
        name: String,
        by: &Person,
        path: &Path,
        may_show: &dyn Fn(&Path) -> bool,
    ) -> Self {
        let shape = gremio_shape::shape(path, may_show).ok();
        Self {
            kind,
            name,
            by: by.name.clone(),
            tokens: shape.as_deref().map_or(0, tokens::estimate),
            shape,
        }
    }
}

/// It becomes a file's name, and follows an `@`.
fn check_name(name: &str) -> Result<()> {
    let is_odd = name.contains(|c: char| c.is_control() || "/\\\"".contains(c));
    if name.trim().is_empty() || name.len() > 200 || name.starts_with('.') || is_odd {
        return Err(Error::invalid(
            "a file's name has up to 200 bytes, with no slash or quotation mark, and does not start with a dot; rename it",
        ));
    }
    Ok(())
}

impl Rooms {
    /// Attaches it at once, in place of an upload of the same name.
    /// `bytes` is awaited only if it may be stored.
    pub async fn upload(
        &self,
        person: &Person,
        room: &str,
        name: &str,
        bytes: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<Attachment> {
        self.state_for(person, room, Role::Member).await?;
        check_name(name)?;
        let _slot = self.uploading.acquire().await;
        let bytes = tokio::time::timeout(UPLOAD_TAKES, bytes).await;
        let bytes = bytes.map_err(|_| {
            Error::invalid("an upload may take two minutes; try again, or with a smaller file")
        })??;
        let by = person.clone();
        let name = name.to_string();
        let folder = self.workspace.uploads(room);
        let (attachment, digest, bytes) = blocking(move || {
            create_private(&folder)?;
            let draft = tempfile::tempdir_in(folder.with_file_name(""))?;
            let path = draft.path().join(&name);
            fs::write(&path, &bytes)?;
            Ok((
                Attachment::of_file(AttachmentKind::Upload, name, &by, &path, &|_| true),
                gremio_sys::text::sha256(&bytes),
                bytes,
            ))
        })
        .await?;
        let mut edit = self.edit_as(person, room, Role::Member).await?;
        let sql = "INSERT INTO uploads VALUES ($1, $2, $3, $4) ON CONFLICT (room, name) DO UPDATE SET digest = excluded.digest, bytes = excluded.bytes";
        edit.run(sql, values![&attachment.name, digest, bytes]).await?;
        edit.attach(attachment.clone())?;
        edit.commit().await.map(|_| attachment)
    }

    pub async fn download(&self, person: &Person, room: &str, name: &str) -> Result<Vec<u8>> {
        self.state_for(person, room, Role::Viewer).await?;
        self.uploaded(room, name)
            .await?
            .ok_or_else(|| Error::NotFound("this room has no such upload".into()))
    }

    pub async fn detach(
        &self,
        person: &Person,
        room: &str,
        kind: AttachmentKind,
        name: &str,
    ) -> Result<()> {
        let mut edit = self.edit_as(person, room, Role::Member).await?;
        if !edit.state.attachments.iter().any(|attachment| attachment.is(kind, name)) {
            return Err(Error::NotFound(format!("`{name}` is not attached to this room")));
        }
        edit.detach(person.author(), kind, name).await?;
        edit.commit().await.map(drop)
    }

    async fn uploaded(&self, room: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM uploads WHERE room = $1 AND name = $2";
        Ok(self.db.long_query(sql, values![room, name]).await?.pop().map(|row| row.into_bytes(0)))
    }

    /// Makes this node's copies what the store holds. A copy's digest is kept beside the folder.
    pub(crate) async fn copy_uploads(&self, room: &str) -> Result<()> {
        let rows = self
            .db
            .query("SELECT name, digest FROM uploads WHERE room = $1", values![room])
            .await?;
        let folder = self.workspace.uploads(room);
        let digests = folder.with_file_name("digests");
        create_private(&folder)?;
        for entry in fs::read_dir(&folder)?.flatten() {
            if rows.iter().all(|row| entry.file_name() != row.text(0)) {
                // Another agent's turn may be doing the same.
                let _ = fs::remove_file(entry.path());
            }
        }
        for row in &rows {
            let path = folder.join(row.text(0));
            let mark = digests.join(row.text(0));
            let digest = row.text(1).to_string();
            if path.exists() && fs::read_to_string(&mark).is_ok_and(|it| it == digest) {
                continue;
            }
            let (Some(bytes), digests) = (self.uploaded(room, row.text(0)).await?, digests.clone())
            else {
                continue;
            };
            blocking(move || {
                create_private(&digests)?;
                let mut draft = tempfile::NamedTempFile::new_in(&digests)?;
                draft.write_all(&bytes)?;
                draft.persist(path).map_err(|error| error.error)?;
                Ok(fs::write(mark, gremio_sys::text::sha256(&bytes))?)
            })
            .await?;
        }
        Ok(())
    }
}

impl Edit<'_> {
    pub fn attach(&mut self, attachment: Attachment) -> Result<()> {
        self.log(crate::event::Author::person(&attachment.by), Body::Attached(attachment));
        if self.state.attachments.len() > MAX_ATTACHMENTS {
            Err(Error::Conflict(format!(
                "a room may have {MAX_ATTACHMENTS} attachments; detach one first"
            )))
        } else {
            Ok(())
        }
    }

    /// An upload is deleted, and so is a share's frame.
    pub async fn detach(
        &mut self,
        by: crate::event::Author,
        kind: AttachmentKind,
        name: &str,
    ) -> Result<()> {
        for (_, table) in [(AttachmentKind::Upload, "uploads"), (AttachmentKind::Share, "frames")]
            .iter()
            .filter(|it| it.0 == kind)
        {
            self.run(&format!("DELETE FROM {table} WHERE room = $1 AND name = $2"), values![name])
                .await?;
        }
        self.log(by, Body::Detached { kind, name: name.into() });
        Ok(())
    }
}
