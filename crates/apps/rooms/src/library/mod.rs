//! Each member's library: their user scope on this server. The store holds it as one archive, and each
//! node unpacks a copy. A change is made in a draft, which replaces the archive whole or not at all.

mod market;
mod shelf;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use gremio_catalog::Catalog;
use gremio_host::create_private;
pub use market::{Listing, Order, Preview, Stock};
pub use shelf::{Definition, LibraryView, Sort};

use crate::db::{Mode, values};
use crate::{Error, Person, Result, Rooms, blocking};

const MAX_BYTES: usize = 25 << 20;
/// No one can have this name, so all who have no library share its catalog.
const EMPTY: &str = "-";

impl Rooms {
    /// This node's copy, and its version.
    pub(crate) async fn library_of(&self, person: &str) -> Result<(PathBuf, String)> {
        let all = self.workspace.libraries();
        let rows = self
            .db
            .query("SELECT version FROM libraries WHERE person = $1", values![person])
            .await?;
        let Some(version) = rows.first().map(|row| row.text(0).to_string()) else {
            return Ok((all.join(EMPTY), String::new()));
        };
        let folder = all.join(person);
        let mark = all.join(format!("{person}.version"));
        if fs::read_to_string(&mark).is_ok_and(|it| it == version) {
            return Ok((folder, version));
        }
        let (version, archive) = self.archive(person).await?;
        blocking(move || {
            let draft = unpacked(&all, &archive)?;
            let lock = File::open(&all)?;
            lock.lock()?;
            if !fs::read_to_string(&mark).is_ok_and(|it| it == version) {
                fs::write(&mark, "")?;
                let old = tempfile::tempdir_in(&all)?;
                if folder.exists() {
                    fs::rename(&folder, old.path())?;
                }
                fs::rename(draft.path(), &folder)?;
                fs::write(&mark, &version)?;
            }
            Ok((folder, version))
        })
        .await
    }

    async fn archive(&self, person: &str) -> Result<(String, Vec<u8>)> {
        let row = self
            .db
            .long_query("SELECT version, archive FROM libraries WHERE person = $1", values![person])
            .await?
            .pop();
        Ok(row.map(|row| (row.text(0).to_string(), row.into_bytes(1))).unwrap_or_default())
    }

    /// Runs `work` on a draft of a person's library. With `keeps`, the draft then becomes the library.
    async fn with_draft<T: Send + 'static>(
        &self,
        person: &Person,
        keeps: bool,
        work: impl FnOnce(&Catalog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        person.must_write()?;
        let (old, archive) = self.archive(&person.name).await?;
        let workspace = self.workspace.clone();
        let name = person.name.clone();
        let (result, archive) = blocking(move || {
            let draft = unpacked(&workspace.libraries(), &archive)?;
            let mut catalog = workspace.catalog(draft.path(), None, Vec::new());
            // What they publish is theirs, though it is pushed with the server's git.
            let author =
                [("GIT_AUTHOR_NAME".into(), name), ("GIT_AUTHOR_EMAIL".into(), String::new())];
            catalog.places.variables.extend(author);
            let shown = catalog.places.show(draft.path());
            let result = work(&catalog).map_err(|error| match error {
                Error::Invalid(it) => Error::Invalid(it.replace(&shown, "~")),
                Error::Conflict(it) => Error::Conflict(it.replace(&shown, "~")),
                other => other,
            })?;
            Ok((result, keeps.then(|| packed(draft.path())).transpose()?))
        })
        .await?;
        let Some(archive) = archive else { return Ok(result) };
        if archive.len() > MAX_BYTES {
            return Err(Error::TooLarge(
                "a library may hold 25 MiB; remove something first".into(),
            ));
        }
        let sql = "INSERT INTO libraries VALUES ($1, $2, $3) ON CONFLICT (person) DO UPDATE \
            SET version = excluded.version, archive = excluded.archive WHERE libraries.version = $4 RETURNING version";
        let mut tx = self.db.begin(Mode::Durable).await?;
        if tx.run(sql, values![&person.name, crate::random::<8>()?, archive, old]).await?.is_empty()
        {
            return Err(Error::Conflict("your library changed meanwhile; try again".into()));
        }
        tx.commit().await.map(|()| result)
    }
}

fn unpacked(beside: &Path, archive: &[u8]) -> Result<tempfile::TempDir> {
    create_private(beside)?;
    let draft = tempfile::tempdir_in(beside)?;
    let mut archive = tar::Archive::new(archive);
    // Caches know a changed file by its time.
    archive.set_preserve_mtime(false);
    archive.unpack(draft.path())?;
    Ok(draft)
}

fn packed(folder: &Path) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.append_dir_all(".", folder)?;
    Ok(archive.into_inner()?)
}
