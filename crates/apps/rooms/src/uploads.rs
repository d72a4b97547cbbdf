//! This node's copies of a room's uploads, which its agents read as files.

use std::fs;
use std::io::Write;

use gremio_sys::files::create_private_folder;
use gremio_sys::text::sha256;

use crate::store::{self, Store};
use crate::workspace::Workspace;
use crate::{Result, blocking};

/// Makes this node's copies what the store holds. Each copy's digest is kept in a folder beside
/// them, so that only what changed is fetched.
pub(crate) async fn sync_copies(store: &Store, workspace: &Workspace, room: &str) -> Result<()> {
    let uploads = store::uploads::list(store, room).await?;
    let folder = workspace.uploads_folder(room);
    let digests_folder = workspace.room_folder(room).join("digests");
    create_private_folder(&folder)?;
    for copy in fs::read_dir(&folder)?.flatten() {
        if uploads.iter().all(|upload| copy.file_name() != upload.name.as_str()) {
            // Another agent's turn may have just removed it.
            let _ = fs::remove_file(copy.path());
        }
    }
    for upload in uploads {
        let path = folder.join(&upload.name);
        let digest_path = digests_folder.join(&upload.name);
        let is_current = path.exists()
            && fs::read_to_string(&digest_path).is_ok_and(|digest| digest == upload.digest);
        if is_current {
            continue;
        }
        let Some(bytes) = store::uploads::bytes(store, room, &upload.name).await? else { continue };
        tracing::debug!(room, bytes = bytes.len(), "copying an upload from the store");
        let digests_folder = digests_folder.clone();
        blocking(move || {
            create_private_folder(&digests_folder)?;
            // The draft is not written among the copies, where the loop above would remove it.
            let mut draft = tempfile::NamedTempFile::new_in(&digests_folder)?;
            draft.write_all(&bytes)?;
            draft.persist(path).map_err(|failure| failure.error)?;
            Ok(fs::write(digest_path, sha256(&bytes))?)
        })
        .await?;
    }
    Ok(())
}
