//! Threads in SQLite: one row for each event, and one for each thread to list them by.

pub(crate) mod drafts;
pub(crate) mod prune;
mod queries;
mod schema;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use gremio_agent::{Event, EventKind, Log, Outcome, Store, StoreError, ThreadId};
use gremio_catalog::Places;
use gremio_sys::text;
pub use prune::Pruned;
pub use queries::ThreadSummary;
use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};

use crate::machine::blocking;

/// Cloneable; clones share one connection, which opens when it is first needed.
#[derive(Clone)]
pub struct Sqlite {
    places: Arc<Places>,
    connection: Arc<Mutex<Option<Connection>>>,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Sqlite {
    pub fn new(places: &Places) -> Self {
        Self { places: Arc::new(places.clone()), connection: Arc::default() }
    }

    /// No agent can read it.
    pub fn folder(places: &Places) -> PathBuf {
        places.data.join("threads")
    }

    /// Holds a thread's lock and its undo records.
    pub(crate) fn thread_folder(places: &Places, thread: &ThreadId) -> PathBuf {
        Self::folder(places).join(&thread.0)
    }

    /// Opens the database on another thread, while the caller reads the catalog. The first write to
    /// a write-ahead log waits for the disk, so it makes one that changes nothing.
    pub fn warm_up(&self) {
        let store = self.clone();
        // A failure shows again at the first real use.
        std::thread::spawn(move || {
            store.with(|connection| Ok(connection.pragma_update(None, "application_id", 0)?))
        });
    }

    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        let folder = Self::folder(&self.places);
        let mut slot = gremio_sys::lock(&self.connection);
        let result = match &mut *slot {
            Some(connection) => work(connection),
            None => schema::open(&folder).and_then(|connection| work(slot.insert(connection))),
        };
        result.map_err(|failure| explain(&folder, failure))
    }

    /// The kernel releases the lock when its holder dies, however that happens.
    fn claim(&self, thread: &ThreadId) -> Result<File, StoreError> {
        let folder = Self::thread_folder(&self.places, thread);
        let failed = |error: std::io::Error| explain(&Self::folder(&self.places), error.into());
        gremio_sys::files::create_private_folder(&folder).map_err(failed)?;
        let lock = File::open(&folder).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => Err(StoreError::Busy(thread.clone())),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// Removes a thread with its subagents' threads, saved output and undo records.
    pub fn remove(&self, thread: &ThreadId) -> Result<(), StoreError> {
        let family = self.family(thread)?;
        let _locks = family.iter().map(|id| self.claim(id)).collect::<Result<Vec<_>, _>>()?;
        self.delete(&family)
    }

    /// A thread and its subagents' threads.
    fn family(&self, thread: &ThreadId) -> Result<Vec<ThreadId>, StoreError> {
        let children = self.descendants(thread)?.into_iter().map(|child| child.id);
        Ok([thread.clone()].into_iter().chain(children).collect())
    }

    /// The caller has claimed all of `family`.
    fn delete(&self, family: &[ThreadId]) -> Result<(), StoreError> {
        self.with(|connection| {
            connection.pragma_update(None, "secure_delete", true)?;
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for id in family {
                transaction.execute("DELETE FROM events WHERE thread = ?", [&id.0])?;
                transaction.execute("DELETE FROM threads WHERE id = ?", [&id.0])?;
            }
            transaction.commit()?;
            for id in family {
                let folders = [
                    Self::thread_folder(&self.places, id),
                    crate::capture::folder(&self.places, id),
                ];
                folders.iter().filter(|folder| folder.exists()).try_for_each(fs::remove_dir_all)?;
            }
            Ok(connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
        })
    }

    /// Copies a thread up to and including the event `until`, or whole, and returns the copy's id.
    pub fn fork(&self, thread: &ThreadId, until: Option<u64>) -> Result<ThreadId, StoreError> {
        let copy = ThreadId::random();
        let mut events = self.events(thread)?;
        events.retain(|event| until.is_none_or(|last| event.seq <= last.max(1)));
        let seq = events.len() as u64 + 1;
        let at = jiff::Timestamp::now();
        let kind = EventKind::Forked { from: thread.clone() };
        events.push(Event {
            kind,
            thread: copy.clone(),
            seq,
            at,
            actor: gremio_agent::Actor::Person,
        });
        for event in &mut events {
            event.thread = copy.clone();
            if let EventKind::Started { parent, .. } = &mut event.kind {
                *parent = None;
            }
        }
        self.with(|connection| append(connection, &rows(&events)?, true))?;
        Ok(copy)
    }
}

fn is_nearly_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder)
        .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < (1 << 20))
}

fn explain(folder: &Path, failure: Failure) -> StoreError {
    let code =
        failure.downcast_ref::<rusqlite::Error>().and_then(rusqlite::Error::sqlite_error_code);
    let is_full = failure
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::StorageFull);
    let fix = match code {
        Some(ErrorCode::DiskFull) => {
            "free some disk space, then go on with `gremio run --continue`"
        }
        None if is_full => "free some disk space",
        // SQLite says no more than that when it cannot make or grow the files beside the database.
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) if is_nearly_full(folder) => {
            "the disk is full, so free some disk space"
        }
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "restore threads.db from a backup, or move it away to start afresh"
        }
        Some(ErrorCode::DatabaseBusy) => "another program has held it for a long time; try again",
        None if !failure.is::<std::io::Error>() => "upgrade gremio",
        _ => "check that the disk is not full and the folder is writable, or set XDG_DATA_HOME",
    };
    StoreError::failed(format!(
        "cannot use the thread store in {}: {failure}; {fix}",
        folder.display()
    ))
}

#[async_trait]
impl Store for Sqlite {
    async fn open(&self, thread: &ThreadId) -> Result<(Box<dyn Log>, Vec<Event>), StoreError> {
        let store = self.clone();
        let thread = thread.clone();
        blocking(move || {
            drafts::sweep(&store.places);
            let _lock = store.claim(&thread)?;
            let events = store.events(&thread)?;
            Ok((Box::new(Claimed { store, _lock }) as Box<dyn Log>, events))
        })
        .await
    }
}

struct Claimed {
    store: Sqlite,
    _lock: File,
}

#[async_trait]
impl Log for Claimed {
    async fn append(&self, events: &[Event], sync: bool) -> Result<(), StoreError> {
        let store = self.store.clone();
        let rows = rows(events);
        blocking(move || store.with(|connection| append(connection, &rows?, sync))).await
    }
}

/// An event as it is stored, with what it changes in its thread's row.
struct Row {
    thread: String,
    seq: i64,
    json: String,
    update: Option<(&'static str, Vec<rusqlite::types::Value>)>,
}

fn rows(events: &[Event]) -> Result<Vec<Row>, Failure> {
    let row = |event: &Event| {
        let at = event.at.as_microsecond();
        let update = match &event.kind {
            EventKind::Started { root, parent, .. } => Some((
                "INSERT INTO threads (id, root, parent, created, updated) VALUES (?1, ?2, ?3, ?4, \
                 ?4)",
                vec![
                    root.display().to_string().into(),
                    parent.clone().map(|id| id.0).into(),
                    at.into(),
                ],
            )),
            EventKind::Configured { agent, model, .. } => Some((
                "UPDATE threads SET agent = ?2, model = ?3 WHERE id = ?1",
                vec![agent.clone().into(), model.clone().into()],
            )),
            EventKind::Input { text, typed } => Some((
                "UPDATE threads SET title = coalesce(title, ?2), updated = ?3 WHERE id = ?1",
                vec![text::one_line(typed.as_ref().unwrap_or(text), 100).into(), at.into()],
            )),
            EventKind::Renamed { title } => {
                Some(("UPDATE threads SET title = ?2 WHERE id = ?1", vec![title.clone().into()]))
            }
            EventKind::Forked { .. } => {
                Some(("UPDATE threads SET updated = ?2 WHERE id = ?1", vec![at.into()]))
            }
            EventKind::TurnEnded(Outcome { usage, .. }) | EventKind::SideQuestion { usage } => {
                let [input, output, cached] =
                    [usage.input, usage.output, usage.cached].map(|count| (count as i64).into());
                Some((
                    "UPDATE threads SET input = input + ?2, output = output + ?3, cached = cached \
                     + ?4,
                         cost = coalesce(cost + ?5, cost, ?5), updated = ?6 WHERE id = ?1",
                    vec![input, output, cached, usage.cost.into(), at.into()],
                ))
            }
            _ => None,
        };
        Ok(Row {
            thread: event.thread.0.clone(),
            seq: event.seq as i64,
            json: serde_json::to_string(event)?,
            update,
        })
    };
    events.iter().map(row).collect()
}

fn append(connection: &mut Connection, rows: &[Row], sync: bool) -> Result<(), Failure> {
    if sync {
        connection.pragma_update(None, "synchronous", "FULL")?;
    }
    let stored = insert(connection, rows);
    if sync {
        connection.pragma_update(None, "synchronous", "NORMAL")?;
    }
    Ok(stored?)
}

fn insert(connection: &mut Connection, rows: &[Row]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for Row { thread, seq, json, update } in rows {
        transaction
            .prepare_cached("INSERT INTO events (thread, seq, json) VALUES (?, ?, ?)")?
            .execute(params![thread, seq, json])?;
        if let Some((sql, values)) = update {
            let values = [thread.clone().into()].into_iter().chain(values.iter().cloned());
            transaction.prepare_cached(sql)?.execute(rusqlite::params_from_iter(values))?;
        }
    }
    transaction.commit()
}
