//! All that the rooms store, on SQLite or PostgreSQL. No SQL is written outside this module.
//!
//! Each subject has a file of functions. A function takes a [`Store`] if it stands alone, and a
//! [`Transaction`] if it is one step of a larger change. Both databases run the same statement,
//! except for the few fragments in [`Dialect`]. No column holds `NULL`: an empty text or a zero
//! stands for "none".

mod backup;
pub(crate) mod captures;
mod database;
mod error;
pub(crate) mod events;
pub(crate) mod frames;
pub(crate) mod invitations;
pub(crate) mod libraries;
pub(crate) mod members;
pub(crate) mod node;
pub(crate) mod people;
mod postgres;
pub(crate) mod presence;
pub(crate) mod receipts;
pub(crate) mod rooms;
mod rows;
mod schema;
mod sqlite;
pub(crate) mod threads;
pub(crate) mod tokens;
pub(crate) mod turns;
pub(crate) mod uploads;
mod value;

use std::path::Path;
use std::sync::Arc;

pub use backup::{backup, restore};
use database::{Database, Dialect, OpenTransaction};
pub use error::DatabaseError;
use gremio_catalog::Places;
use rows::Rows;
use value::Value;

type Result<T> = std::result::Result<T, DatabaseError>;

/// A handle to the database. Its clones share their connections.
#[derive(Clone)]
pub(crate) struct Store {
    database: Arc<dyn Database>,
}

/// Changes that are stored together or not at all. Dropping it rolls them back.
pub(crate) struct Transaction {
    open: Box<dyn OpenTransaction>,
    dialect: &'static Dialect,
}

/// What a transaction promises.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Its changes are on disk when the commit returns.
    Durable,
    /// Its changes survive a crash of gremio, but perhaps not one of the database's machine.
    Quick,
    /// It reads one moment's state, and holds up no writer.
    Snapshot,
}

/// Why a store is opened.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// The caller will change it. A SQLite file allows one such process at a time.
    Serve,
    /// The caller copies it, or fills a copy, while a server may be running.
    Copy,
}

impl Store {
    /// Opens the database that `GREMIO_DATABASE_URL` names, or else the project's SQLite file, and
    /// brings its tables up to date.
    pub async fn open(places: &Places, purpose: Purpose) -> Result<Self> {
        let store = match places.variable("GREMIO_DATABASE_URL") {
            Some(url) => {
                let postgres = postgres::Postgres::new(url, places.variable("PGPASSWORD"))?;
                Self { database: Arc::new(postgres) }
            }
            None => {
                let folder = gremio_host::Sqlite::folder(places).join("rooms");
                gremio_sys::files::create_private_folder(&folder)?;
                let file = folder.join(crate::workspace::project_key(places) + ".db");
                Self::open_file(&file, purpose)?
            }
        };
        schema::migrate(&store).await?;
        tracing::debug!(database = store.name(), "opened the rooms' store");
        Ok(store)
    }

    fn open_file(file: &Path, purpose: Purpose) -> Result<Self> {
        Ok(Self { database: Arc::new(sqlite::Sqlite::open(file, purpose)?) })
    }

    /// Starts a transaction. SQLite has one writer at a time, so do nothing slow before the commit.
    /// Do not use the store itself until then either: its connections could run out.
    pub async fn begin(&self, mode: Mode) -> Result<Transaction> {
        Ok(Transaction { open: self.database.begin(mode).await?, dialect: self.dialect() })
    }

    /// The name of the database's kind.
    pub fn name(&self) -> &'static str {
        self.dialect().name
    }

    /// Whether other nodes may be using the same database.
    pub fn is_shared(&self) -> bool {
        self.database.is_shared()
    }

    /// What the operator should know about how the database is set up.
    pub fn warning(&self) -> Option<&'static str> {
        self.database.warning()
    }

    fn dialect(&self) -> &'static Dialect {
        self.database.dialect()
    }

    /// Runs a statement that only reads.
    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        self.database.query(sql, values).await
    }

    /// Runs a statement that only reads, and that may take long.
    async fn long_query(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        self.database.long_query(sql, values).await
    }

    /// Runs a statement that writes, as a [`Mode::Quick`] transaction of its own.
    async fn write(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        self.database.write(sql, values).await
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<()> {
        self.open.commit().await
    }

    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        self.open.run(sql, values).await
    }

    /// Runs a statement whose rows are not needed.
    async fn execute(&mut self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.run(sql, values).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests;
