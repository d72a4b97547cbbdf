//! The tables. A change to them is one more migration, with a fixture of the format before it.

use super::{Db, Mode, values};
use crate::{Error, Result};

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE people (name TEXT PRIMARY KEY, role TEXT NOT NULL, subject TEXT NOT NULL, created BIGINT NOT NULL);
    CREATE UNIQUE INDEX people_by_subject ON people (subject) WHERE subject <> '';
    CREATE TABLE tokens (
        hash TEXT PRIMARY KEY, id TEXT NOT NULL, person TEXT NOT NULL, kind TEXT NOT NULL,
        label TEXT NOT NULL, created BIGINT NOT NULL, expires BIGINT NOT NULL);
    CREATE INDEX tokens_by_person ON tokens (person);
    CREATE TABLE invitations (
        hash TEXT PRIMARY KEY, id TEXT NOT NULL, role TEXT NOT NULL, room TEXT NOT NULL,
        person TEXT NOT NULL, author TEXT NOT NULL, expires BIGINT NOT NULL);
    CREATE TABLE libraries (person TEXT PRIMARY KEY, version TEXT NOT NULL, archive BYTEA NOT NULL);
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
        room TEXT NOT NULL, name TEXT NOT NULL, digest TEXT NOT NULL, bytes BYTEA NOT NULL,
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
        room TEXT NOT NULL, name TEXT NOT NULL, at BIGINT NOT NULL, bytes BYTEA NOT NULL,
        PRIMARY KEY (room, name));
"];

/// What a backup holds: each table, its key, and how many of its rows to hold in memory at once.
pub(super) const TABLES: [(&str, &str, u64); 14] = [
    ("people", "name", 500),
    ("tokens", "hash", 500),
    ("invitations", "hash", 500),
    ("libraries", "person", 1),
    ("rooms", "id", 100),
    ("members", "person, room", 500),
    ("events", "room, seq", 500),
    ("receipts", "room, person, id", 500),
    ("inbox", "person, room, seq", 500),
    ("uploads", "room, name", 1),
    ("threads", "room, thread, seq", 100),
    ("turns", "room, agent, seq", 500),
    ("captures", "room", 500),
    ("frames", "room, name", 10),
];

/// Nodes that start together take turns at the lock.
const FOR_POSTGRES: &str = "
    SELECT pg_advisory_xact_lock(113742856677743);
    CREATE OR REPLACE FUNCTION now_ms() RETURNS BIGINT LANGUAGE sql STABLE
        AS 'SELECT (extract(epoch FROM statement_timestamp()) * 1000)::BIGINT';";

pub(super) async fn migrate(db: &dyn Db) -> Result<()> {
    let mut tx = db.begin(Mode::Durable).await?;
    if db.is_shared() {
        tx.run_script(FOR_POSTGRES).await?;
    }
    tx.run_script("CREATE TABLE IF NOT EXISTS formats (version BIGINT PRIMARY KEY)").await?;
    let version = tx.run("SELECT count(*) FROM formats", values![]).await?[0].int(0);
    let pending = MIGRATIONS.get(version as usize..).ok_or_else(|| {
        Error::Invalid(format!(
            "the rooms have format {version}, which a newer gremio wrote; upgrade gremio"
        ))
    })?;
    for (version, migration) in (version + 1..).zip(pending) {
        tx.run_script(migration).await?;
        tx.run("INSERT INTO formats VALUES ($1)", values![version]).await?;
    }
    tx.commit().await
}
