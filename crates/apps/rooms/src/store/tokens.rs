//! Sessions and API tokens, each under the hash of its secret.

use std::time::Duration;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};
use crate::{Person, Token, TokenKind};

/// A token that is about to be stored.
pub(crate) struct TokenDraft<'a> {
    pub hash: &'a str,
    pub id: &'a str,
    pub person: &'a str,
    pub kind: TokenKind,
    pub label: &'a str,
    pub lifetime: Duration,
}

impl FromRow for Token {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take("id")?,
            label: row.take("label")?,
            kind: row.take("kind")?,
            created: row.take("created")?,
            expires: row.take("expires")?,
        })
    }
}

/// Stores a token, and deletes those of its person that have expired.
pub(crate) async fn add(transaction: &mut Transaction, token: TokenDraft<'_>) -> Result<()> {
    let TokenDraft { hash, id, person, kind, label, lifetime } = token;
    let now = transaction.dialect.now;
    let sql = format!("DELETE FROM tokens WHERE person = $1 AND expires < {now}");
    transaction.execute(&sql, values![person]).await?;
    let sql = format!(
        "INSERT INTO tokens (hash, id, person, kind, label, created, expires)
        VALUES ($1, $2, $3, $4, $5, {now}, {now} + $6)"
    );
    transaction.execute(&sql, values![hash, id, person, kind, label, lifetime]).await
}

/// The person whose token has this hash, unless it has expired.
pub(crate) async fn holder(store: &Store, hash: &str) -> Result<Option<Person>> {
    let now = store.dialect().now;
    let sql = format!(
        "SELECT name, role FROM tokens JOIN people ON name = person
        WHERE hash = $1 AND expires > {now}"
    );
    store.query(&sql, values![hash]).await?.optional()
}

/// A person's tokens that have not expired, the oldest first.
pub(crate) async fn of_person(store: &Store, person: &str) -> Result<Vec<Token>> {
    let now = store.dialect().now;
    let sql = format!(
        "SELECT id, label, kind, created, expires FROM tokens
        WHERE person = $1 AND expires > {now} ORDER BY created"
    );
    store.query(&sql, values![person]).await?.all()
}

pub(crate) async fn count_api_tokens(transaction: &mut Transaction, person: &str) -> Result<u64> {
    let sql = "SELECT count(*) AS count FROM tokens WHERE person = $1 AND kind = 'api'";
    transaction.run(sql, values![person]).await?.count()
}

/// How one of a person's tokens is named.
pub(crate) enum TokenKey<'a> {
    Id(&'a str),
    Hash(&'a str),
}

/// Returns whether the person had that token.
pub(crate) async fn delete(
    transaction: &mut Transaction,
    person: &str,
    key: TokenKey<'_>,
) -> Result<bool> {
    let (sql, key) = match key {
        TokenKey::Id(id) => ("DELETE FROM tokens WHERE person = $1 AND id = $2 RETURNING id", id),
        TokenKey::Hash(hash) => {
            ("DELETE FROM tokens WHERE person = $1 AND hash = $2 RETURNING id", hash)
        }
    };
    Ok(!transaction.run(sql, values![person, key]).await?.is_empty())
}
