//! What a room has attached, and the files that people upload to it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use gremio_catalog::tokens;
use gremio_sys::files::create_private_folder;
use gremio_sys::text::sha256;
use tokio::sync::Semaphore;

use crate::edit::{Edit, Editor};
use crate::event::{Author, EventBody};
use crate::state::RoomState;
use crate::store::uploads::Upload;
use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{Attachment, AttachmentKind, Error, Person, Result, Role, blocking};

pub const MAX_UPLOAD_BYTES: usize = 25 << 20;
/// Each upload is held in memory until it is stored.
const MAX_UPLOADS_AT_ONCE: usize = 4;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ATTACHMENTS: usize = 50;

/// Uploads, downloads and detaches. Everything else is attached by a message that mentions it.
pub struct Attachments {
    store: Store,
    editor: Arc<Editor>,
    workspace: Arc<Workspace>,
    upload_slots: Semaphore,
}

impl Attachments {
    pub(crate) fn new(store: Store, editor: Arc<Editor>, workspace: Arc<Workspace>) -> Self {
        Self { store, editor, workspace, upload_slots: Semaphore::new(MAX_UPLOADS_AT_ONCE) }
    }

    /// Stores a file and attaches it, in place of an upload of the same name. `bytes` is awaited
    /// only if the file may be stored.
    pub async fn upload(
        &self,
        person: &Person,
        room: &str,
        name: &str,
        bytes: impl Future<Output = Result<Vec<u8>>>,
    ) -> Result<Attachment> {
        RoomState::load_for(&self.store, person, room, Role::Member).await?;
        check_upload_name(name)?;
        let _slot = self.upload_slots.acquire().await;
        let Ok(bytes) = tokio::time::timeout(UPLOAD_TIMEOUT, bytes).await else {
            return Err(Error::invalid(
                "an upload may take two minutes; try again, or with a smaller file",
            ));
        };
        let bytes = bytes?;
        tracing::debug!(room, bytes = bytes.len(), "received an upload");
        let by = person.clone();
        let name = name.to_string();
        let room_folder = self.workspace.room_folder(room);
        let (attachment, digest, bytes) = blocking(move || {
            // A shape is read from a file, whose name tells its format.
            create_private_folder(&room_folder)?;
            let scratch = tempfile::tempdir_in(room_folder)?;
            let path = scratch.path().join(&name);
            std::fs::write(&path, &bytes)?;
            let attachment = of_file(AttachmentKind::Upload, name, &by, &path, &|_| true);
            Ok((attachment, sha256(&bytes), bytes))
        })
        .await?;
        let mut edit = self.editor.edit_as(person, room, Role::Member).await?;
        let upload = Upload { name: attachment.name.clone(), digest };
        store::uploads::put(&mut edit.transaction, room, upload, bytes).await?;
        attach(&mut edit, attachment.clone())?;
        edit.commit().await?;
        Ok(attachment)
    }

    pub async fn download(&self, person: &Person, room: &str, name: &str) -> Result<Vec<u8>> {
        RoomState::load_for(&self.store, person, room, Role::Viewer).await?;
        let bytes = store::uploads::bytes(&self.store, room, name).await?;
        bytes.ok_or_else(|| Error::not_found("this room has no such upload"))
    }

    /// Takes something out of a room, for every agent. An upload is deleted.
    pub async fn detach(
        &self,
        person: &Person,
        room: &str,
        kind: AttachmentKind,
        name: &str,
    ) -> Result<()> {
        let mut edit = self.editor.edit_as(person, room, Role::Member).await?;
        if !edit.state.is_attached(kind, name) {
            return Err(Error::not_found(format!("`{name}` is not attached to this room")));
        }
        detach(&mut edit, person.author(), kind, name).await?;
        edit.commit().await?;
        Ok(())
    }
}

/// An upload's name becomes a file's name, and follows an `@` in messages.
fn check_upload_name(name: &str) -> Result<()> {
    let has_bad_character = name.contains(|c: char| c.is_control() || "/\\\"".contains(c));
    if name.trim().is_empty() || name.len() > 200 || name.starts_with('.') || has_bad_character {
        return Err(Error::invalid(
            "a file's name has up to 200 bytes, with no slash or quotation mark, and does not \
             start with a dot; rename it",
        ));
    }
    Ok(())
}

/// Describes a file or a folder as an attachment. This reads it, and so blocks.
pub(crate) fn of_file(
    kind: AttachmentKind,
    name: String,
    by: &Person,
    path: &Path,
    may_show: &dyn Fn(&Path) -> bool,
) -> Attachment {
    let shape = gremio_shape::shape(path, may_show).ok();
    let tokens = shape.as_deref().map_or(0, tokens::estimate);
    Attachment { kind, name, by: by.name.clone(), shape, tokens }
}

/// Attaches something, in place of what has its kind and name. After an error, drop the edit.
pub(crate) fn attach(edit: &mut Edit, attachment: Attachment) -> Result<()> {
    edit.log(Author::person(&attachment.by), EventBody::Attached(attachment));
    if edit.state.attachments.len() > MAX_ATTACHMENTS {
        return Err(Error::conflict(format!(
            "a room may have {MAX_ATTACHMENTS} attachments; detach one first"
        )));
    }
    Ok(())
}

/// Detaches something. An upload's bytes are deleted, and so is a share's frame.
pub(crate) async fn detach(
    edit: &mut Edit<'_>,
    by: Author,
    kind: AttachmentKind,
    name: &str,
) -> Result<()> {
    let Edit { transaction, room, .. } = edit;
    match kind {
        AttachmentKind::Upload => store::uploads::delete(transaction, room, name).await?,
        AttachmentKind::Share => store::frames::delete(transaction, room, name).await?,
        _ => {}
    }
    edit.log(by, EventBody::Detached { kind, name: name.into() });
    Ok(())
}
