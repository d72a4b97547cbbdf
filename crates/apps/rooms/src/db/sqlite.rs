//! The default store: one file, for one server.
//!
//! Statements take microseconds, less than handing them to another thread would, so only long
//! queries and commits that wait for the disk are handed over.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use gremio_agent::lock;
use rusqlite::types::{Value as Stored, ValueRef};
use rusqlite::{Connection, params_from_iter};
use tokio::sync::{Mutex as Turns, OwnedMutexGuard, mpsc};

use super::{Db, Mode, Row, Tx, Use, Value};
use crate::{Error, Result, blocking};

const IDLE_READERS: usize = 4;
const CHECKPOINT_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Sqlite {
    file: PathBuf,
    writer: Arc<Turns<Connection>>,
    readers: Mutex<Vec<Connection>>,
    checkpoints: Option<SyncSender<()>>,
    _claim: Option<File>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(format!("the rooms' SQLite file failed: {error}"))
    }
}

impl Sqlite {
    pub fn open(file: &Path, purpose: Use) -> Result<Self> {
        let claim = (purpose == Use::Serve).then(|| claim(file)).transpose()?;
        let writer = connect(file)?;
        writer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")?;
        let writer = Arc::new(writer.into());
        let checkpoints = (purpose == Use::Serve).then(|| checkpointer(file)).transpose()?;
        Ok(Self {
            file: file.into(),
            writer,
            readers: Mutex::default(),
            checkpoints,
            _claim: claim,
        })
    }

    fn reader(&self) -> Result<Connection> {
        let idle = lock(&self.readers).pop();
        idle.map_or_else(|| connect(&self.file), Ok)
    }

    fn keep(&self, reader: Connection) {
        let mut readers = lock(&self.readers);
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
    }
}

fn claim(file: &Path) -> Result<File> {
    let claim = File::create(file.with_extension("lock"))?;
    match claim.try_lock() {
        Ok(()) => Ok(claim),
        Err(TryLockError::Error(error)) => Err(error.into()),
        Err(TryLockError::WouldBlock) => Err(Error::Conflict(
            "this project's rooms are already being served; stop that server, or set GREMIO_DATABASE_URL to run several".into(),
        )),
    }
}

/// Left to the writer, copying the write-ahead log into the file holds up every room for tens of
/// milliseconds. This does it beside the writer, soon after each write, and leaves that little to do.
fn checkpointer(file: &Path) -> Result<SyncSender<()>> {
    let connection = connect(file)?;
    let (sender, writes) = sync_channel(1);
    std::thread::Builder::new().name("checkpoint".into()).spawn(move || {
        for () in writes {
            std::thread::sleep(CHECKPOINT_PAUSE);
            // What it fails to do, the writer does.
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    })?;
    Ok(sender)
}

fn connect(file: &Path) -> Result<Connection> {
    let connection = Connection::open(file)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    // The system caches the file too, once for all connections.
    connection.execute_batch("PRAGMA cache_size = -500")?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

/// A transaction that writes holds the whole file, so rows need no locks.
fn translated(sql: &str) -> String {
    let sql = sql.replace(" SKIP LOCKED", "").replace(" FOR UPDATE", "").replace("BYTEA", "BLOB");
    sql.replace('$', "?").replace("now_ms()", "CAST(unixepoch('subsec') * 1000 AS INTEGER)")
}

impl From<Value> for Stored {
    fn from(value: Value) -> Self {
        match value {
            Value::Int(number) => number.into(),
            Value::Text(text) => text.into(),
            Value::Bytes(bytes) => bytes.into(),
        }
    }
}

fn run(connection: &Connection, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
    let mut statement = connection.prepare_cached(&translated(sql))?;
    let columns = statement.column_count();
    let rows =
        statement.query_map(params_from_iter(values.into_iter().map(Stored::from)), |row| {
            let value = |column| match row.get_ref(column)? {
                ValueRef::Text(_) => row.get(column).map(Value::Text),
                ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes.into())),
                _ => row.get(column).map(Value::Int),
            };
            (0..columns).map(value).collect::<rusqlite::Result<_>>().map(Row)
        })?;
    Ok(rows.collect::<rusqlite::Result<_>>()?)
}

#[async_trait]
impl Db for Sqlite {
    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        let reader = self.reader()?;
        let rows = run(&reader, sql, values);
        self.keep(reader);
        rows
    }

    async fn long_query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        let reader = self.reader()?;
        let sql = sql.to_string();
        let (rows, reader) = blocking(move || Ok((run(&reader, &sql, values), reader))).await?;
        self.keep(reader);
        rows
    }

    async fn begin(&self, mode: Mode) -> Result<Box<dyn Tx>> {
        let (connection, begin) = match mode {
            Mode::Snapshot => (Arc::new(self.reader()?.into()), "BEGIN"),
            Mode::Durable => (self.writer.clone(), "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"),
            Mode::Quick => (self.writer.clone(), "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"),
        };
        let connection = Turns::lock_owned(connection).await;
        connection.execute_batch(begin)?;
        let _ = self.checkpoints.as_ref().map(|checkpoints| checkpoints.try_send(()));
        Ok(Box::new(Transaction { connection, mode }))
    }

    fn is_shared(&self) -> bool {
        false
    }

    async fn listen(&self, _: mpsc::UnboundedSender<Option<String>>) -> Result<()> {
        std::future::pending().await
    }
}

struct Transaction {
    connection: OwnedMutexGuard<Connection>,
    mode: Mode,
}

#[async_trait]
impl Tx for Transaction {
    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        run(&self.connection, sql, values)
    }

    async fn run_script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(&translated(sql))?)
    }

    async fn commit(self: Box<Self>) -> Result<()> {
        let is_durable = self.mode == Mode::Durable;
        let commit = move || Ok(self.connection.execute_batch("COMMIT")?);
        if is_durable { blocking(commit).await } else { commit() }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            // If this fails, so does the next `BEGIN`, which someone sees.
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }
}
