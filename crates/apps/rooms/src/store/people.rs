//! The server's people. A person's `subject` is what an identity provider calls them.

use super::rows::{FromRow, Row};
use super::value::values;
use super::{Result, Store, Transaction};
use crate::{Person, Role};

const BY_NAME: &str = "SELECT name, role FROM people WHERE name = $1";

impl FromRow for Person {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self { name: row.take("name")?, role: row.take("role")? })
    }
}

pub(crate) async fn all(store: &Store) -> Result<Vec<Person>> {
    store.query("SELECT name, role FROM people ORDER BY name", values![]).await?.all()
}

pub(crate) async fn find(store: &Store, name: &str) -> Result<Option<Person>> {
    store.query(BY_NAME, values![name]).await?.optional()
}

pub(crate) async fn find_in(transaction: &mut Transaction, name: &str) -> Result<Option<Person>> {
    transaction.run(BY_NAME, values![name]).await?.optional()
}

pub(crate) async fn with_subject(
    transaction: &mut Transaction,
    subject: &str,
) -> Result<Option<Person>> {
    let sql = "SELECT name, role FROM people WHERE subject = $1";
    transaction.run(sql, values![subject]).await?.optional()
}

pub(crate) async fn earliest_owner(store: &Store) -> Result<Option<String>> {
    let sql = "SELECT name FROM people WHERE role = 'owner' ORDER BY created LIMIT 1";
    store.query(sql, values![]).await?.value("name")
}

/// Locks and returns the server's owners, and the person called `name`.
pub(crate) async fn lock_with_owners(
    transaction: &mut Transaction,
    name: &str,
) -> Result<Vec<Person>> {
    let for_update = transaction.dialect.for_update;
    let sql = format!(
        "SELECT name, role FROM people WHERE role = 'owner' OR name = $1 ORDER BY name {for_update}"
    );
    transaction.run(&sql, values![name]).await?.all()
}

/// Returns `false`, and adds no one, if the name is taken.
pub(crate) async fn add(transaction: &mut Transaction, name: &str, role: Role) -> Result<bool> {
    let now = transaction.dialect.now;
    let sql = format!(
        "INSERT INTO people (name, role, subject, created) VALUES ($1, $2, '', {now})
        ON CONFLICT DO NOTHING RETURNING name"
    );
    Ok(!transaction.run(&sql, values![name, role]).await?.is_empty())
}

pub(crate) async fn set_role(transaction: &mut Transaction, name: &str, role: Role) -> Result<()> {
    transaction.execute("UPDATE people SET role = $2 WHERE name = $1", values![name, role]).await
}

pub(crate) async fn set_subject(
    transaction: &mut Transaction,
    name: &str,
    subject: &str,
) -> Result<()> {
    let sql = "UPDATE people SET subject = $2 WHERE name = $1";
    transaction.execute(sql, values![name, subject]).await
}

/// Leaves a person a viewer with no way to sign in, and deletes their library.
pub(crate) async fn shut_out(transaction: &mut Transaction, name: &str) -> Result<()> {
    let statements = [
        "UPDATE people SET role = 'viewer', subject = '' WHERE name = $1",
        "DELETE FROM tokens WHERE person = $1",
        "DELETE FROM invitations WHERE person = $1",
        "DELETE FROM libraries WHERE person = $1",
    ];
    for sql in statements {
        transaction.execute(sql, values![name]).await?;
    }
    Ok(())
}

pub(crate) async fn delete(store: &Store, name: &str) -> Result<()> {
    store.write("DELETE FROM people WHERE name = $1", values![name]).await?;
    Ok(())
}
