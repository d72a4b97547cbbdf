//! One set of SQL statements for two databases. They are written for PostgreSQL, hold no `NULL`, and
//! take the time from `now_ms()`, so that nodes' clocks need not agree.

mod backup;
mod postgres;
mod schema;
mod sqlite;

use async_trait::async_trait;
pub use backup::{backup, restore};
use gremio_catalog::Places;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

use crate::{Error, Result};

#[async_trait]
pub(crate) trait Db: Send + Sync {
    /// Only reads. Never call it while holding a [`Tx`]: the pool could run dry.
    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>>;

    /// The same for a statement that may take long.
    async fn long_query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        self.query(sql, values).await
    }

    /// On SQLite there is one writer at a time, so do nothing slow before the commit.
    async fn begin(&self, mode: Mode) -> Result<Box<dyn Tx>>;

    async fn write(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        let mut tx = self.begin(Mode::Quick).await?;
        let rows = tx.run(sql, values).await?;
        tx.commit().await.map(|()| rows)
    }

    /// What the operator should know of how it is set up.
    fn caveat(&self) -> Option<&'static str> {
        None
    }

    /// Whether other nodes may be using it.
    fn is_shared(&self) -> bool;

    /// Passes on what nodes `NOTIFY`, until the connection breaks. It first sends `None`, since
    /// anything may have been missed before.
    async fn listen(&self, heard: mpsc::UnboundedSender<Option<String>>) -> Result<()>;
}

/// Dropping it rolls back.
#[async_trait]
pub(crate) trait Tx: Send {
    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>>;

    async fn run_script(&mut self, sql: &str) -> Result<()>;

    async fn commit(self: Box<Self>) -> Result<()>;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// On disk when the commit returns.
    Durable,
    /// Survives a crash of gremio, but perhaps not one of the database's machine.
    Quick,
    /// Reads one moment's state, and holds up no writer.
    Snapshot,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// A SQLite file takes one server at a time.
    Serve,
    Copy,
}

pub(crate) async fn open(places: &Places, purpose: Use) -> Result<Box<dyn Db>> {
    let db: Box<dyn Db> = match places.variable("GREMIO_DATABASE_URL") {
        Some(url) => Box::new(postgres::Postgres::new(url, places.variable("PGPASSWORD"))?),
        None => {
            let folder = gremio_host::Sqlite::folder(places).join("rooms");
            gremio_host::create_private(&folder)?;
            let file = folder.join(crate::workspace::key(places) + ".db");
            Box::new(sqlite::Sqlite::open(&file, purpose)?)
        }
    };
    schema::migrate(&*db).await?;
    Ok(db)
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

macro_rules! values {
    ($($value:expr),*) => { vec![$($crate::db::Value::from($value)),*] };
}
pub(crate) use values;

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<String> for Value {
    /// PostgreSQL's text cannot hold a NUL. JSON has none, so what people wrote is kept whole.
    fn from(text: String) -> Self {
        Self::Text(if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text })
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        text.to_string().into()
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

pub(crate) struct Row(Vec<Value>);

impl Row {
    pub fn int(&self, column: usize) -> u64 {
        if let Value::Int(number) = self.0[column] { number.max(0) as u64 } else { 0 }
    }

    pub fn text(&self, column: usize) -> &str {
        if let Value::Text(text) = &self.0[column] { text } else { "" }
    }

    /// `None` for an empty text.
    pub fn some_text(&self, column: usize) -> Option<String> {
        Some(self.text(column)).filter(|it| !it.is_empty()).map(String::from)
    }

    pub fn time(&self, column: usize) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.int(column) as i64).unwrap_or(jiff::Timestamp::MAX)
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.text(column)).map_err(Error::from)
    }

    pub fn into_bytes(mut self, column: usize) -> Vec<u8> {
        if let Value::Bytes(bytes) = self.0.swap_remove(column) { bytes } else { Vec::new() }
    }
}
