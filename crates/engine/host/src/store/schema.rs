//! Opens the database and brings its tables up to date.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::Failure;

/// The database's `user_version` counts how many of these have run. Add to the end; change none.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE threads (
        id TEXT PRIMARY KEY, root TEXT NOT NULL, parent TEXT, title TEXT, agent TEXT, model TEXT,
        created INTEGER NOT NULL, updated INTEGER NOT NULL, cost REAL,
        input INTEGER NOT NULL DEFAULT 0, output INTEGER NOT NULL DEFAULT 0,
        cached INTEGER NOT NULL DEFAULT 0
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE events (
        thread TEXT NOT NULL, seq INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (thread, seq)
    ) STRICT;
"];

pub(super) fn open(folder: &Path) -> Result<Connection, Failure> {
    gremio_sys::files::create_private_folder(folder)?;
    // SQLite does not wait while another process switches to write-ahead logging.
    let lock = File::open(folder)?;
    lock.lock()?;
    let connection = Connection::open(folder.join("threads.db"))?;
    connection.busy_timeout(Duration::from_secs(30))?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(pending) = MIGRATIONS.get(version as usize..) else {
        return Err(format!("it has format {version}, which a newer gremio wrote").into());
    };
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    for (version, migration) in (version + 1..).zip(pending) {
        connection.execute_batch(&format!(
            "BEGIN IMMEDIATE; {migration} PRAGMA user_version = {version}; COMMIT"
        ))?;
    }
    Ok(connection)
}
