//! Changing a library. The work is done in a temporary copy, so that a failure changes nothing.

use std::sync::Arc;

use gremio_catalog::Catalog;

use super::archive;
use crate::store::libraries::StoredLibrary;
use crate::store::{self, Mode, Store};
use crate::workspace::Workspace;
use crate::{Error, Person, Result, blocking};

const MAX_LIBRARY_BYTES: usize = 25 << 20;

#[derive(Clone)]
pub(crate) struct Drafts {
    pub store: Store,
    pub workspace: Arc<Workspace>,
}

/// What becomes of a draft when the work on it succeeds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Afterwards {
    /// The draft replaces the library.
    Save,
    Discard,
}

impl Drafts {
    /// Runs `work` on a catalog whose user scope is a draft of a person's library.
    pub(super) async fn work_on<T: Send + 'static>(
        &self,
        person: &Person,
        afterwards: Afterwards,
        work: impl FnOnce(&Catalog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        person.require_member()?;
        let StoredLibrary { version: old_version, archive } =
            store::libraries::read(&self.store, &person.name).await?;
        let workspace = self.workspace.clone();
        let name = person.name.clone();
        let (result, new_archive) = blocking(move || {
            let draft = archive::unpack(&archive, &workspace.libraries_folder())?;
            let mut catalog = workspace.catalog(draft.path(), None, Vec::new());
            // What they publish is theirs, though it is pushed with the server's git.
            catalog.places.variables.extend([
                ("GIT_AUTHOR_NAME".into(), name),
                ("GIT_AUTHOR_EMAIL".into(), String::new()),
            ]);
            let result = work(&catalog).map_err(|error| match error {
                Error::Invalid(reason) => Error::invalid(hide_draft(&catalog, &reason.to_string())),
                Error::Conflict(reason) => {
                    Error::conflict(hide_draft(&catalog, &reason.to_string()))
                }
                other => other,
            })?;
            match afterwards {
                Afterwards::Save => Ok((result, Some(archive::pack(draft.path())?))),
                Afterwards::Discard => Ok((result, None)),
            }
        })
        .await?;
        if let Some(archive) = new_archive {
            self.save(&person.name, &old_version, archive).await?;
        }
        Ok(result)
    }

    async fn save(&self, person: &str, old_version: &str, archive: Vec<u8>) -> Result<()> {
        let bytes = archive.len();
        if bytes > MAX_LIBRARY_BYTES {
            return Err(Error::too_large("a library may hold 25 MiB; remove something first"));
        }
        let library = StoredLibrary { version: crate::random_hex::<8>()?, archive };
        let mut transaction = self.store.begin(Mode::Durable).await?;
        if !store::libraries::replace(&mut transaction, person, old_version, library).await? {
            return Err(Error::conflict("your library changed meanwhile; try again"));
        }
        transaction.commit().await?;
        tracing::debug!(person, bytes, "saved a library");
        Ok(())
    }
}

/// Writes `~` for the draft's folder, whose path means nothing to a member.
pub(super) fn hide_draft(catalog: &Catalog, text: &str) -> String {
    text.replace(&catalog.places.show(catalog.places.user_scope()), "~")
}
