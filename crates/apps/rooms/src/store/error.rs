//! How the store fails.

use std::error::Error;

const UNREADABLE: &str = "the rooms' store holds something unreadable";

/// A failure of the rooms' database, or something in it that cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error(
        "GREMIO_DATABASE_URL is not valid; write postgres://USER:PASSWORD@HOST/DATABASE, or unset \
         it for SQLite"
    )]
    InvalidUrl,
    #[error(
        "this project's rooms are already being served; stop that server, or set \
         GREMIO_DATABASE_URL to run several"
    )]
    AlreadyServed,
    #[error("the rooms have format {version}, which a newer gremio wrote; upgrade gremio")]
    NewerFormat { version: u64 },

    #[error("the rooms' folder failed: {0}")]
    Folder(#[from] std::io::Error),
    #[error("the rooms' SQLite file failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("{}", postgres_failed(.0))]
    Postgres(#[from] tokio_postgres::Error),
    #[error("{}", postgres_failed(.0))]
    Pool(#[from] deadpool_postgres::PoolError),
    #[error("{}", postgres_failed(.0))]
    PoolSetUp(#[from] deadpool_postgres::BuildError),
    #[error(transparent)]
    Tls(Box<dyn Error + Send + Sync>),
    #[error("PostgreSQL closed the connection")]
    ConnectionClosed,
    #[error("the transaction has ended")]
    TransactionEnded,
    #[error(transparent)]
    Task(#[from] tokio::task::JoinError),

    #[error("a statement was given no value for `{placeholder}`")]
    MissingValue { placeholder: String },
    #[error("a value cannot be stored as JSON: {0}")]
    Unwritable(#[source] serde_json::Error),
    #[error("{UNREADABLE}: a statement returned no row")]
    NoRow,
    #[error("{UNREADABLE}: a row has no column `{column}`")]
    MissingColumn { column: String },
    #[error("{UNREADABLE}: the column `{column}` is NULL")]
    Null { column: String },
    #[error("{UNREADABLE}: the column `{column}` holds {found}, and not {expected}")]
    WrongType { column: String, expected: &'static str, found: &'static str },
    #[error("{UNREADABLE}: the column `{column}`: {source}")]
    Json { column: String, source: serde_json::Error },
}

/// The message has every cause, since the outermost says little more than "db error".
fn postgres_failed(error: &dyn Error) -> String {
    let causes = gremio_sys::text::with_causes(error);
    format!("PostgreSQL, at GREMIO_DATABASE_URL, failed: {causes}")
}
