//! The store that several servers share.

use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::{Manager, Object, Pool, Runtime};
use futures_util::StreamExt;
use tokio::sync::mpsc;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Db, Mode, Row, Tx, Value};
use crate::{Error, Result};

const CONNECTIONS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);
/// A node that hangs inside a transaction must not hold a room's lock for ever.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'";

pub(super) struct Postgres {
    pool: Pool,
    config: Config,
    tls: MakeRustlsConnect,
}

/// With every cause, since the outermost says little more than "db error".
fn failed(error: impl std::error::Error) -> Error {
    let causes = gremio_sys::text::with_causes(error);
    Error::Failed(format!("PostgreSQL, at GREMIO_DATABASE_URL, failed: {causes}"))
}

impl Postgres {
    pub fn new(url: &str, password: Option<&str>) -> Result<Self> {
        let mut config: Config = url.trim().parse().map_err(|_| {
            Error::invalid("GREMIO_DATABASE_URL is not valid; write postgres://USER:PASSWORD@HOST/DATABASE, or unset it for SQLite")
        })?;
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        config
            .application_name("gremio")
            .connect_timeout(PATIENCE)
            .keepalives_idle(PATIENCE)
            .tcp_user_timeout(3 * PATIENCE);
        let mut tls = gremio_sys::tls::config().map_err(Error::failed)?;
        tls.alpn_protocols.clear();
        let tls = MakeRustlsConnect::new(tls);
        let pool = Pool::builder(Manager::new(config.clone(), tls.clone())).max_size(CONNECTIONS);
        let pool = pool.runtime(Runtime::Tokio1).wait_timeout(Some(PATIENCE)).build();
        Ok(Self { pool: pool.map_err(failed)?, config, tls })
    }
}

async fn run(client: &Object, sql: &str, values: &[Value]) -> Result<Vec<Row>> {
    fn typed(value: &Value) -> (Type, &(dyn ToSql + Sync)) {
        match value {
            Value::Int(number) => (Type::INT8, number),
            Value::Text(text) => (Type::TEXT, text),
            Value::Bytes(bytes) => (Type::BYTEA, bytes),
        }
    }
    let (types, values): (Vec<_>, Vec<_>) = values.iter().map(typed).unzip();
    let statement = client.prepare_typed_cached(sql, &types).await.map_err(failed)?;
    let row = |row: &tokio_postgres::Row| {
        let value = |(at, column): (usize, &tokio_postgres::Column)| match *column.type_() {
            Type::INT8 => row.try_get(at).map(Value::Int),
            Type::INT4 => row.try_get::<_, i32>(at).map(|it| Value::Int(it.into())),
            Type::BYTEA => row.try_get(at).map(Value::Bytes),
            Type::VOID => Ok(Value::Int(0)),
            _ => row.try_get(at).map(Value::Text),
        };
        row.columns()
            .iter()
            .enumerate()
            .map(value)
            .collect::<std::result::Result<_, _>>()
            .map(Row)
            .map_err(failed)
    };
    client.query(&statement, &values).await.map_err(failed)?.iter().map(row).collect()
}

#[async_trait]
impl Db for Postgres {
    async fn query(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        run(&self.pool.get().await.map_err(failed)?, sql, &values).await
    }

    async fn begin(&self, mode: Mode) -> Result<Box<dyn Tx>> {
        let mut tx = Transaction(Some(self.pool.get().await.map_err(failed)?));
        let begin = match mode {
            // What one node was told is stored, another must never be told is not.
            Mode::Durable | Mode::Quick => BEGIN,
            Mode::Snapshot => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        };
        tx.run_script(begin).await?;
        Ok(Box::new(tx))
    }

    async fn write(&self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        self.query(sql, values).await
    }

    fn caveat(&self) -> Option<&'static str> {
        let caveat = "PostgreSQL let gremio in with no password, so an agent that is allowed the network can read it; require one";
        self.config.get_password().is_none().then_some(caveat)
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn listen(&self, heard: mpsc::UnboundedSender<Option<String>>) -> Result<()> {
        let (client, mut connection) =
            self.config.connect(self.tls.clone()).await.map_err(failed)?;
        let mut messages =
            futures_util::stream::poll_fn(move |context| connection.poll_message(context));
        let hear = async {
            while let Some(message) = messages.next().await {
                if let AsyncMessage::Notification(note) = message.map_err(failed)? {
                    drop(heard.send(Some(note.payload().into())));
                }
            }
            Err::<(), _>(Error::failed("PostgreSQL closed the connection"))
        };
        let ask = async {
            client.batch_execute("LISTEN gremio").await.map_err(failed)?;
            heard.send(None).map_err(Error::failed)
        };
        tokio::try_join!(hear, ask).map(drop)
    }
}

/// `None` once it has ended.
struct Transaction(Option<Object>);

impl Transaction {
    fn client(&self) -> Result<&Object> {
        self.0.as_ref().ok_or_else(|| Error::failed("the transaction has ended"))
    }
}

#[async_trait]
impl Tx for Transaction {
    async fn run(&mut self, sql: &str, values: Vec<Value>) -> Result<Vec<Row>> {
        run(self.client()?, sql, &values).await
    }

    async fn run_script(&mut self, sql: &str) -> Result<()> {
        self.client()?.batch_execute(sql).await.map_err(failed)
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        self.run_script("COMMIT").await?;
        self.0 = None;
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let (Some(client), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            // The connection goes back to the pool only afterwards.
            runtime.spawn(async move { client.batch_execute("ROLLBACK").await });
        }
    }
}
