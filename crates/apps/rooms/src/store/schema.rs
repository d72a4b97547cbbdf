//! The tables. A change to them is one more migration, with a fixture of the format before it.

use super::value::values;
use super::{DatabaseError, Dialect, Mode, Result, Store};

/// Each migration makes the format whose version is its position, counted from 1.
const MIGRATIONS: [fn(&Dialect) -> String; 1] = [first_format];

fn first_format(Dialect { bytes, .. }: &Dialect) -> String {
    format!(
        "
    CREATE TABLE people (
        name TEXT PRIMARY KEY, role TEXT NOT NULL, subject TEXT NOT NULL, created BIGINT NOT NULL);
    CREATE UNIQUE INDEX people_by_subject ON people (subject) WHERE subject <> '';
    CREATE TABLE tokens (
        hash TEXT PRIMARY KEY, id TEXT NOT NULL, person TEXT NOT NULL, kind TEXT NOT NULL,
        label TEXT NOT NULL, created BIGINT NOT NULL, expires BIGINT NOT NULL);
    CREATE INDEX tokens_by_person ON tokens (person);
    CREATE TABLE invitations (
        hash TEXT PRIMARY KEY, id TEXT NOT NULL, role TEXT NOT NULL, room TEXT NOT NULL,
        person TEXT NOT NULL, author TEXT NOT NULL, expires BIGINT NOT NULL);
    CREATE TABLE libraries (
        person TEXT PRIMARY KEY, version TEXT NOT NULL, archive {bytes} NOT NULL);
    CREATE TABLE rooms (
        id TEXT PRIMARY KEY, title TEXT NOT NULL, updated BIGINT NOT NULL, state TEXT NOT NULL);
    CREATE TABLE members (
        person TEXT NOT NULL, room TEXT NOT NULL, role TEXT NOT NULL, seen BIGINT NOT NULL,
        PRIMARY KEY (person, room));
    CREATE INDEX members_by_room ON members (room);
    CREATE TABLE events (
        room TEXT NOT NULL, seq BIGINT NOT NULL, at BIGINT NOT NULL, topic TEXT NOT NULL,
        words TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (room, seq));
    CREATE TABLE receipts (
        room TEXT NOT NULL, person TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (room, person, id));
    CREATE TABLE inbox (
        person TEXT NOT NULL, room TEXT NOT NULL, seq BIGINT NOT NULL, at BIGINT NOT NULL,
        PRIMARY KEY (person, room, seq));
    CREATE TABLE uploads (
        room TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, bytes {bytes} NOT NULL,
        PRIMARY KEY (room, name));
    CREATE TABLE threads (
        room TEXT NOT NULL, thread TEXT NOT NULL, seq BIGINT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (room, thread, seq));
    CREATE TABLE turns (
        room TEXT NOT NULL, agent TEXT NOT NULL, seq BIGINT NOT NULL, job TEXT NOT NULL,
        created BIGINT NOT NULL, epoch BIGINT NOT NULL, until BIGINT NOT NULL,
        is_stopped BIGINT NOT NULL, cuts BIGINT NOT NULL, PRIMARY KEY (room, agent, seq));
    CREATE TABLE presence (
        id TEXT PRIMARY KEY, room TEXT NOT NULL, person TEXT NOT NULL, node TEXT NOT NULL,
        until BIGINT NOT NULL);
    CREATE INDEX presence_by_room ON presence (room);
    CREATE TABLE captures (room TEXT PRIMARY KEY, node TEXT NOT NULL, until BIGINT NOT NULL);
    CREATE TABLE frames (
        room TEXT NOT NULL, name TEXT NOT NULL, at BIGINT NOT NULL, bytes {bytes} NOT NULL,
        PRIMARY KEY (room, name));
"
    )
}

/// Runs the migrations that the database has not had yet.
pub(super) async fn migrate(store: &Store) -> Result<()> {
    let dialect = store.dialect();
    let mut transaction = store.begin(Mode::Durable).await?;
    transaction.open.run_script(dialect.before_migrations).await?;
    let create = "CREATE TABLE IF NOT EXISTS formats (version BIGINT PRIMARY KEY)";
    transaction.open.run_script(create).await?;
    let sql = "SELECT count(*) AS count FROM formats";
    let mut version = transaction.run(sql, values![]).await?.count()?;
    let Some(pending) = MIGRATIONS.get(version as usize..) else {
        return Err(DatabaseError::NewerFormat { version });
    };
    for migration in pending {
        version += 1;
        transaction.open.run_script(&migration(dialect)).await?;
        transaction.execute("INSERT INTO formats VALUES ($1)", values![version]).await?;
        tracing::debug!(version, "migrated the rooms' store");
    }
    transaction.commit().await
}
