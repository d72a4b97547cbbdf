//! A backup is a SQLite file with the same tables, whichever store it came from.

use std::path::Path;

use gremio_catalog::Places;

use super::schema::{self, TABLES};
use super::sqlite::Sqlite;
use super::{Db, Mode, Use, Value, values};
use crate::{Error, Result};

/// Writes one moment's state to `file`, while servers go on. Returns how many rooms it holds.
pub async fn backup(places: &Places, file: &Path) -> Result<u64> {
    let shown = places.show(file);
    let unwritable = |error| Error::Failed(format!("cannot write {shown}: {error}"));
    if file.exists() {
        return Err(Error::Invalid(format!("{shown} exists; name another file")));
    }
    if gremio_catalog::resolve(file).starts_with(&places.root) {
        return Err(Error::Invalid(format!(
            "{shown} is in the project, where every room's agents could read it; name a file outside it"
        )));
    }
    let from = super::open(places, Use::Copy).await?;
    if from.query("SELECT 1 FROM people LIMIT 1", values![]).await?.is_empty() {
        return Err(Error::invalid(
            "this store is empty; run this in the server's project, with its HOME and GREMIO_DATABASE_URL",
        ));
    }
    let draft =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).map_err(unwritable)?;
    let to = Sqlite::open(draft.path(), Use::Copy)?;
    schema::migrate(&to).await?;
    let rooms = copy(&*from, &to).await?;
    // Closing it folds its write-ahead log into the one file.
    drop(to);
    draft.persist_noclobber(file).map_err(|error| unwritable(error.error))?;
    Ok(rooms)
}

/// Fills a store that holds no one yet. Returns how many rooms it then has.
pub async fn restore(places: &Places, file: &Path) -> Result<u64> {
    let shown = places.show(file);
    // An old format is migrated in a copy, so that the backup stays as it is.
    let folder = tempfile::tempdir()?;
    let working = folder.path().join("backup.db");
    std::io::copy(
        &mut std::fs::File::open(file)
            .map_err(|error| Error::Invalid(format!("cannot read {shown}: {error}")))?,
        &mut std::fs::File::create(&working)?,
    )?;
    let not_one =
        |_| Error::Invalid(format!("{shown} is not a file that `gremio serve backup` wrote"));
    let from = Sqlite::open(&working, Use::Copy).map_err(not_one)?;
    from.query("SELECT version FROM formats", values![]).await.map_err(not_one)?;
    schema::migrate(&from).await?;
    copy(&from, &*super::open(places, Use::Serve).await?).await
}

async fn copy(from: &dyn Db, to: &dyn Db) -> Result<u64> {
    let mut from = from.begin(Mode::Snapshot).await?;
    let mut to = to.begin(Mode::Durable).await?;
    if !to.run("SELECT 1 FROM people LIMIT 1", values![]).await?.is_empty() {
        return Err(Error::invalid(
            "this store already has people, and a restore never overwrites; restore into an empty database, or with another XDG_DATA_HOME",
        ));
    }
    let holes =
        |count: usize| (1..=count).map(|at| format!("${at}")).collect::<Vec<_>>().join(", ");
    for (table, key, page) in TABLES {
        // Every table starts with its key.
        let width = key.split(',').count();
        let mut last = Vec::<Value>::new();
        loop {
            let after = if last.is_empty() {
                String::new()
            } else {
                format!("WHERE ({key}) > ({})", holes(width))
            };
            let rows = from
                .run(&format!("SELECT * FROM {table} {after} ORDER BY {key} LIMIT {page}"), last)
                .await?;
            let Some(end) = rows.last() else { break };
            last = end.0[..width].to_vec();
            for row in rows {
                to.run(&format!("INSERT INTO {table} VALUES ({})", holes(row.0.len())), row.0)
                    .await?;
            }
        }
    }
    let rooms = to.run("SELECT count(*) FROM rooms", values![]).await?[0].int(0);
    to.commit().await.map(|()| rooms)
}
