//! Reading threads.

use std::path::{Path, PathBuf};

use gremio_agent::{Event, MissingThread, StoreError, ThreadId};
use gremio_llm::Usage;
use jiff::Timestamp;
use rusqlite::{Params, Row};
use serde::Serialize;

use super::Sqlite;

#[derive(Clone, Debug, Serialize)]
pub struct ThreadSummary {
    pub id: ThreadId,
    /// The start of its first message.
    pub title: String,
    pub root: PathBuf,
    pub parent: Option<ThreadId>,
    pub agent: String,
    pub model: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// Of its finished turns, with their subagents.
    pub usage: Usage,
}

fn summary(row: &Row) -> rusqlite::Result<ThreadSummary> {
    let text = |column: &str| row.get::<_, Option<String>>(column).map(Option::unwrap_or_default);
    let time = |column: &str| {
        row.get(column).map(|micros| Timestamp::from_microsecond(micros).unwrap_or_default())
    };
    let count = |column: &str| row.get::<_, i64>(column).map(|count| count as u64);
    Ok(ThreadSummary {
        id: ThreadId(text("id")?),
        title: text("title")?,
        root: text("root")?.into(),
        parent: row.get::<_, Option<String>>("parent")?.map(ThreadId),
        agent: text("agent")?,
        model: text("model")?,
        created: time("created")?,
        updated: time("updated")?,
        usage: Usage {
            input: count("input")?,
            output: count("output")?,
            cached: count("cached")?,
            cost: row.get("cost")?,
            ..Usage::default()
        },
    })
}

impl Sqlite {
    fn summaries(
        &self,
        sql: &str,
        parameters: impl Params,
    ) -> Result<Vec<ThreadSummary>, StoreError> {
        self.with(|connection| {
            Ok(connection
                .prepare(sql)?
                .query_map(parameters, summary)?
                .collect::<Result<_, _>>()?)
        })
    }

    /// The threads that people started in a project, or in all, the latest first.
    pub fn list(&self, root: Option<&Path>) -> Result<Vec<ThreadSummary>, StoreError> {
        let sql = "SELECT * FROM threads WHERE parent IS NULL AND (?1 IS NULL OR root = ?1) ORDER \
            BY updated DESC";
        self.summaries(sql, [root.map(|root| root.display().to_string())])
    }

    /// A thread's subagents, and theirs, in the order in which they started.
    pub fn descendants(&self, thread: &ThreadId) -> Result<Vec<ThreadSummary>, StoreError> {
        let sql = "WITH RECURSIVE family(id) AS (SELECT ?1 UNION SELECT threads.id FROM threads, \
            family WHERE parent = family.id)
            SELECT * FROM threads WHERE parent IN family ORDER BY created";
        self.summaries(sql, [&thread.0])
    }

    /// By its id or the start of it; with none, the latest in the project at `root`.
    pub fn find(&self, id: Option<&str>, root: &Path) -> Result<ThreadSummary, StoreError> {
        let Some(id) = id else {
            let latest = self.list(Some(root))?.into_iter().next();
            return Ok(latest.ok_or(MissingThread::NoneInProject)?);
        };
        let mut found = self.summaries(
            "SELECT * FROM threads WHERE ?1 <> '' AND substr(id, 1, length(?1)) = ?1 LIMIT 2",
            [id],
        )?;
        match (found.pop(), found.is_empty()) {
            (Some(thread), true) => Ok(thread),
            (Some(_), false) => Err(MissingThread::Ambiguous { id: id.into() }.into()),
            (None, _) => Err(MissingThread::Unknown { id: id.into() }.into()),
        }
    }

    /// What a person typed in this project's latest threads, the oldest first.
    pub fn typed(&self, root: &Path) -> Result<Vec<String>, StoreError> {
        let sql = r#"
            SELECT coalesce(json ->> 'typed', json ->> 'text', '!' || (json ->> 'command'))
            FROM events
            WHERE thread IN (
                SELECT id FROM threads WHERE parent IS NULL AND root = ?
                ORDER BY updated DESC LIMIT 50
            )
            AND substr(json, 1, 14) IN ('{"type":"input', '{"type":"ran",')
            ORDER BY json ->> 'at' DESC LIMIT 1000"#;
        let mut typed: Vec<String> = self.with(|connection| {
            let mut query = connection.prepare(sql)?;
            Ok(query
                .query_map([root.display().to_string()], |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })?;
        typed.reverse();
        Ok(typed)
    }

    pub fn events(&self, thread: &ThreadId) -> Result<Vec<Event>, StoreError> {
        self.with(|connection| {
            let mut query =
                connection.prepare("SELECT json FROM events WHERE thread = ? ORDER BY seq")?;
            let rows = query.query_map([&thread.0], |row| row.get::<_, String>(0))?;
            rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
        })
    }
}
