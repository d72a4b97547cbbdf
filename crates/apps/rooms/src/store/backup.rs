//! A backup is a SQLite file with the same tables, whichever database it came from.

use std::fs::File;
use std::path::Path;

use gremio_catalog::Places;

use super::value::values;
use super::{Mode, Purpose, Store, Transaction, Value, schema};
use crate::{Error, Fault, Result};

/// A table that a backup holds.
struct Table {
    name: &'static str,
    /// The columns of its primary key, which are its first columns.
    key: &'static [&'static str],
    /// How many of its rows are held in memory at once.
    page_rows: u64,
}

const TABLES: [Table; 14] = [
    Table { name: "people", key: &["name"], page_rows: 500 },
    Table { name: "tokens", key: &["hash"], page_rows: 500 },
    Table { name: "invitations", key: &["hash"], page_rows: 500 },
    Table { name: "libraries", key: &["person"], page_rows: 1 },
    Table { name: "rooms", key: &["id"], page_rows: 100 },
    Table { name: "members", key: &["person", "room"], page_rows: 500 },
    Table { name: "events", key: &["room", "seq"], page_rows: 500 },
    Table { name: "receipts", key: &["room", "person", "id"], page_rows: 500 },
    Table { name: "inbox", key: &["person", "room", "seq"], page_rows: 500 },
    Table { name: "uploads", key: &["room", "name"], page_rows: 1 },
    Table { name: "threads", key: &["room", "thread", "seq"], page_rows: 100 },
    Table { name: "turns", key: &["room", "agent", "seq"], page_rows: 500 },
    Table { name: "captures", key: &["room"], page_rows: 500 },
    Table { name: "frames", key: &["room", "name"], page_rows: 10 },
];

const ANY_PERSON: &str = "SELECT 1 FROM people LIMIT 1";

/// Writes one moment's state to `file`, while servers go on. Returns how many rooms it holds.
pub async fn backup(places: &Places, file: &Path) -> Result<u64> {
    let shown = places.show(file);
    let unwritable = |source| Fault::Unwritable { path: shown.clone(), source };
    if file.exists() {
        return Err(Error::invalid(format!("{shown} exists; name another file")));
    }
    if gremio_catalog::resolve(file).starts_with(&places.root) {
        return Err(Error::invalid(format!(
            "{shown} is in the project, where every room's agents could read it; name a file \
             outside it"
        )));
    }
    let from = Store::open(places, Purpose::Copy).await?;
    if from.query(ANY_PERSON, values![]).await?.is_empty() {
        return Err(Error::invalid(
            "this store is empty; run this in the server's project, with its HOME and \
             GREMIO_DATABASE_URL",
        ));
    }
    // SQLite needs the draft's path, and the draft must never replace a file.
    let folder = file.parent().unwrap_or(file);
    let draft = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?;
    let to = Store::open_file(draft.path(), Purpose::Copy)?;
    schema::migrate(&to).await?;
    let rooms = copy(&from, &to).await?;
    // Closing the database folds its write-ahead log into the one file.
    drop(to);
    draft.persist_noclobber(file).map_err(|failure| unwritable(failure.error))?;
    Ok(rooms)
}

/// Fills a store that holds no one yet. Returns how many rooms it then has.
pub async fn restore(places: &Places, file: &Path) -> Result<u64> {
    let shown = places.show(file);
    // An old format is migrated in a copy, so that the backup stays as it is.
    let folder = tempfile::tempdir()?;
    let working_copy = folder.path().join("backup.db");
    let mut original = File::open(file)
        .map_err(|error| Error::invalid(format!("cannot read {shown}: {error}")))?;
    std::io::copy(&mut original, &mut File::create(&working_copy)?)?;
    let not_a_backup =
        |_| Error::invalid(format!("{shown} is not a file that `gremio serve backup` wrote"));
    let from = Store::open_file(&working_copy, Purpose::Copy).map_err(not_a_backup)?;
    from.query("SELECT version FROM formats", values![]).await.map_err(not_a_backup)?;
    schema::migrate(&from).await?;
    copy(&from, &Store::open(places, Purpose::Serve).await?).await
}

async fn copy(from: &Store, to: &Store) -> Result<u64> {
    let mut from = from.begin(Mode::Snapshot).await?;
    let mut to = to.begin(Mode::Durable).await?;
    if !to.run(ANY_PERSON, values![]).await?.is_empty() {
        return Err(Error::invalid(
            "this store already has people, and a restore never overwrites; restore into an empty \
             database, or with another XDG_DATA_HOME",
        ));
    }
    for table in &TABLES {
        copy_table(table, &mut from, &mut to).await?;
    }
    let rooms = to.run("SELECT count(*) AS count FROM rooms", values![]).await?.count()?;
    to.commit().await?;
    Ok(rooms)
}

async fn copy_table(table: &Table, from: &mut Transaction, to: &mut Transaction) -> Result<()> {
    let Table { name, page_rows, .. } = table;
    let key = table.key.join(", ");
    let mut last_key = Vec::<Value>::new();
    let mut copied = 0;
    loop {
        let condition = if last_key.is_empty() {
            String::new()
        } else {
            format!("WHERE ({key}) > ({})", placeholders(last_key.len()))
        };
        let select = format!("SELECT * FROM {name} {condition} ORDER BY {key} LIMIT {page_rows}");
        let rows = from.run(&select, last_key).await?.into_values()?;
        let Some(last_row) = rows.last() else { break };
        last_key = last_row[..table.key.len()].to_vec();
        copied += rows.len();
        for row in rows {
            let insert = format!("INSERT INTO {name} VALUES ({})", placeholders(row.len()));
            to.execute(&insert, row).await?;
        }
    }
    tracing::debug!(table = name, rows = copied, "copied a table");
    Ok(())
}

/// `$1, $2, $3`, for a count of three.
fn placeholders(count: usize) -> String {
    let placeholders: Vec<String> = (1..=count).map(|number| format!("${number}")).collect();
    placeholders.join(", ")
}
