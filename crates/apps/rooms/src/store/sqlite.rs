//! The default database: one file, for one server.
//!
//! Statements take microseconds, less than handing them to another thread would, so only long
//! queries and commits that wait for the disk are handed over.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use gremio_sys::lock;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Statement};
use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard, mpsc};
use tokio::task::spawn_blocking;

use super::database::{Database, Dialect, OpenTransaction};
use super::node::Notification;
use super::rows::Cell;
use super::{DatabaseError, Mode, Purpose, Result, Rows, Value};

const MAX_IDLE_READERS: usize = 4;
const CHECKPOINT_PAUSE: Duration = Duration::from_millis(100);

const DIALECT: Dialect = Dialect {
    name: "SQLite",
    now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
    // A transaction that writes holds the whole file, so rows need no locks.
    for_update: "",
    for_update_skip_locked: "",
    bytes: "BLOB",
    before_migrations: "",
};

pub(super) struct Sqlite {
    file: PathBuf,
    writer: Arc<AsyncMutex<Connection>>,
    idle_readers: Mutex<Vec<Connection>>,
    /// This tells the thread that makes checkpoints about each write.
    checkpoints: Option<SyncSender<()>>,
    _server_lock: Option<File>,
}

impl Sqlite {
    pub fn open(file: &Path, purpose: Purpose) -> Result<Self> {
        let is_served = purpose == Purpose::Serve;
        let server_lock = if is_served { Some(lock_out_other_servers(file)?) } else { None };
        let writer = connect(file)?;
        writer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON")?;
        let checkpoints = if is_served { Some(start_checkpoints(file)?) } else { None };
        Ok(Self {
            file: file.into(),
            writer: Arc::new(AsyncMutex::new(writer)),
            idle_readers: Mutex::default(),
            checkpoints,
            _server_lock: server_lock,
        })
    }

    fn take_reader(&self) -> Result<Connection> {
        let idle = lock(&self.idle_readers).pop();
        match idle {
            Some(reader) => Ok(reader),
            None => connect(&self.file),
        }
    }

    fn return_reader(&self, reader: Connection) {
        let mut readers = lock(&self.idle_readers);
        if readers.len() < MAX_IDLE_READERS {
            readers.push(reader);
        }
    }
}

fn lock_out_other_servers(file: &Path) -> Result<File> {
    let lock_file = File::create(file.with_extension("lock"))?;
    match lock_file.try_lock() {
        Ok(()) => Ok(lock_file),
        Err(TryLockError::Error(error)) => Err(error.into()),
        Err(TryLockError::WouldBlock) => Err(DatabaseError::AlreadyServed),
    }
}

/// Starts a thread that copies the write-ahead log into the file soon after each write. Left to
/// the writer, that work holds up every room for tens of milliseconds.
fn start_checkpoints(file: &Path) -> Result<SyncSender<()>> {
    let connection = connect(file)?;
    let (sender, writes) = sync_channel(1);
    std::thread::Builder::new().name("checkpoint".into()).spawn(move || {
        for () in writes {
            std::thread::sleep(CHECKPOINT_PAUSE);
            // What this fails to do, the writer does.
            let _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
    })?;
    Ok(sender)
}

fn connect(file: &Path) -> Result<Connection> {
    let connection = Connection::open(file)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    // The cache is small because the system caches the file too, once for all connections.
    connection.execute_batch("PRAGMA cache_size = -500")?;
    connection.set_prepared_statement_cache_capacity(64);
    Ok(connection)
}

fn run(connection: &Connection, sql: &str, values: &[Value]) -> Result<Rows> {
    let mut statement = connection.prepare_cached(sql)?;
    bind(&mut statement, values)?;
    let columns: Vec<String> = statement.column_names().map(String::from).collect();
    let mut cells = Vec::new();
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        let row: Result<Vec<Cell>> = (0..columns.len()).map(|index| cell(row, index)).collect();
        cells.push(row?);
    }
    Ok(Rows { columns, cells })
}

/// SQLite takes `$2` for a name, and numbers the names in the order in which they first appear. So
/// each value is bound by the number in the name, and not by its position.
fn bind(statement: &mut Statement, values: &[Value]) -> Result<()> {
    for index in 1..=statement.parameter_count() {
        let placeholder = statement.parameter_name(index).unwrap_or("?");
        let Some(value) = value_for(placeholder, values) else {
            return Err(DatabaseError::MissingValue { placeholder: placeholder.into() });
        };
        match value {
            Value::Integer(number) => statement.raw_bind_parameter(index, *number)?,
            Value::Text(text) => statement.raw_bind_parameter(index, text.as_str())?,
            Value::Bytes(bytes) => statement.raw_bind_parameter(index, bytes.as_slice())?,
        }
    }
    Ok(())
}

fn value_for<'a>(placeholder: &str, values: &'a [Value]) -> Option<&'a Value> {
    let number: usize = placeholder.strip_prefix('$')?.parse().ok()?;
    values.get(number.checked_sub(1)?)
}

fn cell(row: &rusqlite::Row, index: usize) -> Result<Cell> {
    Ok(match row.get_ref(index)? {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Value(Value::Integer(number)),
        ValueRef::Text(_) => Cell::Value(Value::Text(row.get(index)?)),
        ValueRef::Blob(bytes) => Cell::Value(Value::Bytes(bytes.into())),
        ValueRef::Real(_) => Cell::Unsupported,
    })
}

#[async_trait]
impl Database for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        let reader = self.take_reader()?;
        let rows = run(&reader, sql, &values);
        self.return_reader(reader);
        rows
    }

    async fn long_query(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        let reader = self.take_reader()?;
        let sql = sql.to_string();
        let (rows, reader) = spawn_blocking(move || (run(&reader, &sql, &values), reader)).await?;
        self.return_reader(reader);
        rows
    }

    async fn write(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        let mut transaction = self.begin(Mode::Quick).await?;
        let rows = transaction.run(sql, values).await?;
        transaction.commit().await?;
        Ok(rows)
    }

    async fn begin(&self, mode: Mode) -> Result<Box<dyn OpenTransaction>> {
        let (connection, begin) = match mode {
            Mode::Snapshot => (Arc::new(AsyncMutex::new(self.take_reader()?)), "BEGIN"),
            Mode::Durable => (self.writer.clone(), "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"),
            Mode::Quick => (self.writer.clone(), "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE"),
        };
        let connection = connection.lock_owned().await;
        connection.execute_batch(begin)?;
        if let Some(checkpoints) = &self.checkpoints {
            // If the channel is full, a checkpoint is already due.
            let _ = checkpoints.try_send(());
        }
        Ok(Box::new(SqliteTransaction { connection, mode }))
    }

    fn warning(&self) -> Option<&'static str> {
        None
    }

    fn is_shared(&self) -> bool {
        false
    }

    async fn listen(&self, _: mpsc::UnboundedSender<Notification>) -> Result<()> {
        std::future::pending().await
    }
}

struct SqliteTransaction {
    connection: OwnedMutexGuard<Connection>,
    mode: Mode,
}

#[async_trait]
impl OpenTransaction for SqliteTransaction {
    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        run(&self.connection, sql, &values)
    }

    async fn run_script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    async fn commit(self: Box<Self>) -> Result<()> {
        let waits_for_disk = self.mode == Mode::Durable;
        let commit = move || Ok(self.connection.execute_batch("COMMIT")?);
        if waits_for_disk { spawn_blocking(commit).await? } else { commit() }
    }
}

impl Drop for SqliteTransaction {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            // If this fails, so does the next `BEGIN`, which someone sees.
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }
}
