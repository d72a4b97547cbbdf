//! What the store asks of a database. `sqlite` and `postgres` each provide it.

use async_trait::async_trait;
use tokio::sync::mpsc;

use super::node::Notification;
use super::{Mode, Result, Rows, Value};

/// The fragments of SQL that differ between the databases. A statement names the ones it needs.
pub(super) struct Dialect {
    pub name: &'static str,
    /// The time in milliseconds. It is the database's, so that the nodes' clocks need not agree.
    pub now: &'static str,
    /// The clause that locks the selected rows until the transaction ends.
    pub for_update: &'static str,
    /// The clause that locks the selected rows, and passes over those that another node has locked.
    pub for_update_skip_locked: &'static str,
    /// The type of a column of bytes.
    pub bytes: &'static str,
    /// The statements that run before the tables are migrated.
    pub before_migrations: &'static str,
}

/// In every statement, `$1` stands for the first of its values, `$2` for the second, and so on.
#[async_trait]
pub(super) trait Database: Send + Sync {
    fn dialect(&self) -> &'static Dialect;

    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Rows>;

    async fn long_query(&self, sql: &str, values: Vec<Value>) -> Result<Rows>;

    async fn write(&self, sql: &str, values: Vec<Value>) -> Result<Rows>;

    async fn begin(&self, mode: Mode) -> Result<Box<dyn OpenTransaction>>;

    fn warning(&self) -> Option<&'static str>;

    fn is_shared(&self) -> bool;

    /// Passes on what the nodes send each other, until the connection breaks.
    async fn listen(&self, notifications: mpsc::UnboundedSender<Notification>) -> Result<()>;
}

/// A transaction on one connection. Dropping it rolls it back.
#[async_trait]
pub(super) trait OpenTransaction: Send {
    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Rows>;

    /// Runs any number of statements that take no values.
    async fn run_script(&mut self, sql: &str) -> Result<()>;

    async fn commit(self: Box<Self>) -> Result<()>;
}
