//! The database that several servers can share.

use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::{Manager, Object, Pool, Runtime};
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::database::{Database, Dialect, OpenTransaction};
use super::node::Notification;
use super::rows::Cell;
use super::{DatabaseError, Mode, Result, Rows, Value};

const MAX_CONNECTIONS: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(10);
/// A node that hangs inside a transaction must not hold a room's lock for ever.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'";
const NO_PASSWORD: &str = "PostgreSQL let gremio in with no password, so an agent that is allowed \
    the network can read it; require one";

const DIALECT: Dialect = Dialect {
    name: "PostgreSQL",
    now: "now_ms()",
    for_update: "FOR UPDATE",
    for_update_skip_locked: "FOR UPDATE SKIP LOCKED",
    bytes: "BYTEA",
    // Nodes that start together take turns at the lock.
    before_migrations: "
        SELECT pg_advisory_xact_lock(113742856677743);
        CREATE OR REPLACE FUNCTION now_ms() RETURNS BIGINT LANGUAGE sql STABLE
            AS 'SELECT (extract(epoch FROM statement_timestamp()) * 1000)::BIGINT';",
};

pub(super) struct Postgres {
    pool: Pool,
    config: Config,
    tls: MakeRustlsConnect,
}

impl Postgres {
    /// `password` is used if `url` holds none.
    pub fn new(url: &str, password: Option<&str>) -> Result<Self> {
        // The parser's error is dropped, since it may quote the password.
        let mut config: Config = url.trim().parse().map_err(|_| DatabaseError::InvalidUrl)?;
        if let Some(password) = password
            && config.get_password().is_none()
        {
            config.password(password);
        }
        config
            .application_name("gremio")
            .connect_timeout(TIMEOUT)
            .keepalives_idle(TIMEOUT)
            .tcp_user_timeout(3 * TIMEOUT);
        let mut tls =
            gremio_sys::tls::config().map_err(|error| DatabaseError::Tls(error.into()))?;
        tls.alpn_protocols.clear();
        let tls = MakeRustlsConnect::new(tls);
        let pool = Pool::builder(Manager::new(config.clone(), tls.clone()))
            .max_size(MAX_CONNECTIONS)
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(TIMEOUT))
            .build()?;
        Ok(Self { pool, config, tls })
    }
}

async fn run(client: &Object, sql: &str, values: &[Value]) -> Result<Rows> {
    let (types, values): (Vec<_>, Vec<_>) = values.iter().map(with_type).unzip();
    let statement = client.prepare_typed_cached(sql, &types).await?;
    let columns: Vec<String> =
        statement.columns().iter().map(|column| column.name().into()).collect();
    let mut cells = Vec::new();
    for row in client.query(&statement, &values).await? {
        let row: Result<Vec<Cell>> = (0..columns.len()).map(|index| cell(&row, index)).collect();
        cells.push(row?);
    }
    Ok(Rows { columns, cells })
}

fn with_type(value: &Value) -> (Type, &(dyn ToSql + Sync)) {
    match value {
        Value::Integer(number) => (Type::INT8, number),
        Value::Text(text) => (Type::TEXT, text),
        Value::Bytes(bytes) => (Type::BYTEA, bytes),
    }
}

fn cell(row: &tokio_postgres::Row, index: usize) -> Result<Cell> {
    let value = match *row.columns()[index].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(index)?.map(Value::Integer),
        Type::INT4 => row.try_get::<_, Option<i32>>(index)?.map(i64::from).map(Value::Integer),
        Type::TEXT => row.try_get::<_, Option<String>>(index)?.map(Value::Text),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.map(Value::Bytes),
        _ => return Ok(Cell::Unsupported),
    };
    Ok(value.map_or(Cell::Null, Cell::Value))
}

#[async_trait]
impl Database for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        run(&self.pool.get().await?, sql, &values).await
    }

    async fn long_query(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        self.query(sql, values).await
    }

    async fn write(&self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        self.query(sql, values).await
    }

    async fn begin(&self, mode: Mode) -> Result<Box<dyn OpenTransaction>> {
        let mut transaction = PostgresTransaction { client: Some(self.pool.get().await?) };
        let begin = match mode {
            // Every commit is durable here: what one node was told is stored, another must find.
            Mode::Durable | Mode::Quick => BEGIN,
            Mode::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        };
        transaction.run_script(begin).await?;
        Ok(Box::new(transaction))
    }

    fn warning(&self) -> Option<&'static str> {
        self.config.get_password().is_none().then_some(NO_PASSWORD)
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn listen(&self, notifications: mpsc::UnboundedSender<Notification>) -> Result<()> {
        let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
        let mut messages =
            futures_util::stream::poll_fn(move |context| connection.poll_message(context));
        let receive = async {
            while let Some(message) = messages.next().await {
                if let AsyncMessage::Notification(notification) = message? {
                    let _ = notifications.send(Notification::Text(notification.payload().into()));
                }
            }
            Err::<(), _>(DatabaseError::ConnectionClosed)
        };
        let subscribe = async {
            client.batch_execute("LISTEN gremio").await?;
            let _ = notifications.send(Notification::Connected);
            Ok(())
        };
        tokio::try_join!(receive, subscribe)?;
        Ok(())
    }
}

struct PostgresTransaction {
    /// This is `None` once the transaction has ended.
    client: Option<Object>,
}

impl PostgresTransaction {
    fn client(&self) -> Result<&Object> {
        self.client.as_ref().ok_or(DatabaseError::TransactionEnded)
    }
}

#[async_trait]
impl OpenTransaction for PostgresTransaction {
    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Rows> {
        run(self.client()?, sql, &values).await
    }

    async fn run_script(&mut self, sql: &str) -> Result<()> {
        Ok(self.client()?.batch_execute(sql).await?)
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.run_script("COMMIT").await?;
        self.client = None;
        Ok(())
    }
}

impl Drop for PostgresTransaction {
    fn drop(&mut self) {
        if let Some(client) = self.client.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            // The connection goes back to the pool only after the rollback.
            runtime.spawn(async move { client.batch_execute("ROLLBACK").await });
        }
    }
}
