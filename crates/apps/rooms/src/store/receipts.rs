//! What each message was answered, under the id that its sender gave it. A message that is sent
//! again gets the same answer, and is not stored twice.

use super::value::values;
use super::{Result, Store, Transaction, Value};
use crate::Receipt;

const FIND: &str = "SELECT body FROM receipts WHERE room = $1 AND person = $2 AND id = $3";

#[derive(Clone, Copy)]
pub(crate) struct ReceiptKey<'a> {
    pub room: &'a str,
    pub person: &'a str,
    pub id: &'a str,
}

pub(crate) async fn find(store: &Store, key: ReceiptKey<'_>) -> Result<Option<Receipt>> {
    let rows = store.query(FIND, values![key.room, key.person, key.id]).await?;
    Ok(rows.json_column("body")?.pop())
}

pub(crate) async fn find_in(
    transaction: &mut Transaction,
    key: ReceiptKey<'_>,
) -> Result<Option<Receipt>> {
    let rows = transaction.run(FIND, values![key.room, key.person, key.id]).await?;
    Ok(rows.json_column("body")?.pop())
}

pub(crate) async fn add(
    transaction: &mut Transaction,
    key: ReceiptKey<'_>,
    receipt: &Receipt,
) -> Result<()> {
    let sql = "INSERT INTO receipts (room, person, id, body) VALUES ($1, $2, $3, $4)";
    transaction.execute(sql, values![key.room, key.person, key.id, Value::json(receipt)?]).await
}
