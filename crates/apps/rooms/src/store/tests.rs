//! How values are bound and rows are read. These tests need no table, and run on SQLite, and also
//! on PostgreSQL if `GREMIO_TEST_POSTGRES` names a server, as `scripts/with-postgres` does.

use std::sync::Arc;

use tempfile::TempDir;

use super::value::values;
use super::*;
use crate::{Person, Role};

fn stores() -> (TempDir, Vec<Store>) {
    let folder = tempfile::tempdir().unwrap();
    let mut stores = vec![Store::open_file(&folder.path().join("test.db"), Purpose::Copy).unwrap()];
    if let Ok(server) = std::env::var("GREMIO_TEST_POSTGRES") {
        let postgres = postgres::Postgres::new(&format!("{server}/postgres"), None).unwrap();
        stores.push(Store { database: Arc::new(postgres) });
    }
    (folder, stores)
}

#[tokio::test]
async fn placeholders_are_bound_by_their_number_wherever_they_stand() {
    let (_folder, stores) = stores();
    for store in stores {
        let sql = "SELECT $2 AS role, $1 AS name WHERE $3 = 7 AND $2 <> $1";
        let rows = store.query(sql, values!["ana", Role::Owner, 7]).await.unwrap();
        let person: Person = rows.one().unwrap();
        assert_eq!(person.name, "ana", "{}", store.name());
        assert_eq!(person.role, Role::Owner, "{}", store.name());
    }
}

#[tokio::test]
async fn a_placeholder_with_no_value_is_an_error() {
    let (_folder, stores) = stores();
    for store in stores {
        let result = store.query("SELECT $1 AS name, $2 AS role", values!["ana"]).await;
        assert!(result.is_err(), "{}", store.name());
    }
}

#[tokio::test]
async fn a_column_that_cannot_be_read_is_an_error_that_names_it() {
    let cases = [
        ("SELECT 'ana' AS name", "a row has no column `role`"),
        ("SELECT CAST(NULL AS TEXT) AS name, 'owner' AS role", "the column `name` is NULL"),
        ("SELECT 7 AS name, 'owner' AS role", "the column `name` holds a number, and not text"),
        (
            "SELECT 0.5 AS name, 'owner' AS role",
            "the column `name` holds another type of value, and not text",
        ),
        (
            "SELECT 'ana' AS name, 'queen' AS role",
            "the column `role` holds text, and not the name of a role",
        ),
    ];
    let (_folder, stores) = stores();
    for store in stores {
        for (sql, expected) in cases {
            let rows = store.query(sql, values![]).await.unwrap();
            let message = rows.one::<Person>().unwrap_err().to_string();
            assert!(message.ends_with(expected), "{}: {message}", store.name());
        }
    }
}

#[tokio::test]
async fn a_mistyped_number_is_not_read_as_zero() {
    let cases = [
        ("SELECT 'seven' AS count", "the column `count` holds text, and not a whole number"),
        ("SELECT -1 AS count", "holds a negative number, and not a whole number"),
    ];
    let (_folder, stores) = stores();
    for store in stores {
        for (sql, expected) in cases {
            let rows = store.query(sql, values![]).await.unwrap();
            let message = rows.count().unwrap_err().to_string();
            assert!(message.ends_with(expected), "{}: {message}", store.name());
        }
    }
}

#[tokio::test]
async fn broken_json_is_an_error_that_names_its_column() {
    let (_folder, stores) = stores();
    for store in stores {
        let rows = store.query("SELECT '{' AS body", values![]).await.unwrap();
        let error = rows.json_column::<serde_json::Value>("body").unwrap_err();
        assert!(
            matches!(&error, DatabaseError::Json { column, .. } if column == "body"),
            "{error}"
        );
    }
}
