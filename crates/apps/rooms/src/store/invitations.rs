//! The links that have not been used, each under the hash of its secret.

use std::time::Duration;

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};
use crate::{Invitation, Person, Role};

const COLUMNS: &str = "id, role, room, person, expires";
/// A person manages the links that they made, and an owner manages all. `$1` and `$2` are the
/// person's name and role.
const IS_MANAGED: &str = "(author = $1 OR $2 = 'owner')";

/// An invitation that is about to be stored.
pub(crate) struct InvitationDraft<'a> {
    pub hash: &'a str,
    pub id: &'a str,
    pub role: Role,
    pub room: Option<&'a str>,
    pub person: Option<&'a str>,
    /// The link that the server prints when it starts has no author.
    pub author: Option<&'a str>,
    pub lifetime: Duration,
}

impl FromRow for Invitation {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            id: row.take("id")?,
            role: row.take("role")?,
            room: row.take_unless_empty("room")?,
            person: row.take_unless_empty("person")?,
            expires: row.take("expires")?,
        })
    }
}

/// Stores an invitation, and deletes those that have expired.
pub(crate) async fn add(
    transaction: &mut Transaction,
    draft: InvitationDraft<'_>,
) -> Result<Invitation> {
    let now = transaction.dialect.now;
    let sql = format!("DELETE FROM invitations WHERE expires < {now}");
    transaction.execute(&sql, values![]).await?;
    let sql = format!(
        "INSERT INTO invitations (hash, id, role, room, person, author, expires)
        VALUES ($1, $2, $3, $4, $5, $6, {now} + $7) RETURNING {COLUMNS}"
    );
    let values = values![
        draft.hash,
        draft.id,
        draft.role,
        draft.room.unwrap_or_default(),
        draft.person.unwrap_or_default(),
        draft.author.unwrap_or_default(),
        draft.lifetime,
    ];
    transaction.run(&sql, values).await?.one()
}

pub(crate) async fn managed_by(store: &Store, person: &Person) -> Result<Vec<Invitation>> {
    let now = store.dialect().now;
    let sql = format!(
        "SELECT {COLUMNS} FROM invitations WHERE expires > {now} AND {IS_MANAGED} ORDER BY expires"
    );
    store.query(&sql, values![&person.name, person.role]).await?.all()
}

/// Returns whether the person managed such an invitation.
pub(crate) async fn revoke(store: &Store, by: &Person, id: &str) -> Result<bool> {
    let sql = format!("DELETE FROM invitations WHERE id = $3 AND {IS_MANAGED} RETURNING id");
    Ok(!store.write(&sql, values![&by.name, by.role, id]).await?.is_empty())
}

/// Deletes and returns the invitation with this hash, unless it has expired.
pub(crate) async fn take(transaction: &mut Transaction, hash: &str) -> Result<Option<Invitation>> {
    let now = transaction.dialect.now;
    let sql =
        format!("DELETE FROM invitations WHERE hash = $1 AND expires > {now} RETURNING {COLUMNS}");
    transaction.run(&sql, values![hash]).await?.optional()
}

pub(crate) async fn delete_made_by(transaction: &mut Transaction, author: &str) -> Result<()> {
    transaction.execute("DELETE FROM invitations WHERE author = $1", values![author]).await
}
