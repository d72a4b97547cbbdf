//! What a node asks of the store as a whole: whether it answers, what it holds, and what other
//! nodes have to say.

use tokio::sync::mpsc;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};

const NOTIFY: &str = "SELECT pg_notify('gremio', $1)";

/// What a node that listens to the others receives.
pub(crate) enum Notification {
    /// Listening has started, or started again, so anything before may have been missed.
    Connected,
    Text(String),
}

/// How much the store holds.
pub(crate) struct Totals {
    pub people: u64,
    pub rooms: u64,
    pub waiting_turns: u64,
}

impl FromRow for Totals {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            people: row.take("people")?,
            rooms: row.take("rooms")?,
            waiting_turns: row.take("waiting_turns")?,
        })
    }
}

pub(crate) async fn ping(store: &Store) -> Result<()> {
    store.query("SELECT 1", values![]).await?;
    Ok(())
}

pub(crate) async fn totals(store: &Store) -> Result<Totals> {
    let now = store.dialect().now;
    let sql = format!(
        "SELECT (SELECT count(*) FROM people) AS people, (SELECT count(*) FROM rooms) AS rooms,
            (SELECT count(*) FROM turns WHERE until < {now}) AS waiting_turns"
    );
    store.query(&sql, values![]).await?.one()
}

/// Ends the leases of the server that ran before, and the owner's link that it printed. This is
/// only for a store that is not shared, where no other node can hold them.
pub(crate) async fn forget_previous_server(store: &Store) -> Result<()> {
    let statements = [
        "UPDATE turns SET until = 1 WHERE until > 0",
        "DELETE FROM invitations WHERE author = ''",
        "UPDATE captures SET until = 0",
        "DELETE FROM presence",
    ];
    for sql in statements {
        store.write(sql, values![]).await?;
    }
    Ok(())
}

/// Sends a text to every node of a shared store.
pub(crate) async fn notify(store: &Store, text: String) -> Result<()> {
    store.write(NOTIFY, values![text]).await?;
    Ok(())
}

/// Sends several texts, each of one line, with one statement.
pub(crate) async fn notify_all(store: &Store, texts: &[String]) -> Result<()> {
    let sql = "SELECT pg_notify('gremio', line) FROM unnest(string_to_array($1, chr(10))) AS line";
    store.write(sql, values![texts.join("\n")]).await?;
    Ok(())
}

/// Sends a text to every node of a shared store when the transaction commits.
pub(crate) async fn notify_on_commit(transaction: &mut Transaction, text: String) -> Result<()> {
    transaction.execute(NOTIFY, values![text]).await
}

/// Passes on what the nodes send, until the connection breaks.
pub(crate) async fn listen(
    store: &Store,
    notifications: mpsc::UnboundedSender<Notification>,
) -> Result<()> {
    store.database.listen(notifications).await
}
