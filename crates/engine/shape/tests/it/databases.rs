//! SQLite and Parquet.

use std::fs;
use std::path::Path;

use gremio_shape::Rows;
use rusqlite::Connection;

use crate::{body, fixture, has, shape, shape_at};

const SCHEMA: &str = "CREATE TABLE \"a\"\"b\" (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE c (owner INT REFERENCES d); CREATE VIEW v AS SELECT 1;
    INSERT INTO \"a\"\"b\" VALUES (1, 'x');";
const TABLES: &str = "3 tables\na\"b (1 row): id integer primary key, name text\n\
    c (0 rows): owner int -> d\nv (view)";

fn files(folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn a_database_is_read_as_it_is_and_never_changed() {
    let wal = "PRAGMA journal_mode = WAL;";
    for (before, after, stays_open) in
        [("", "BEGIN EXCLUSIVE", true), (wal, "", true), (wal, "", false)]
    {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a b?#.db");
        let writer = Connection::open(&path).unwrap();
        writer.execute_batch(&[before, SCHEMA, after].concat()).unwrap();
        let _writer = stays_open.then_some(writer);
        // The index is shared memory, which this process's writer has mapped already.
        let stored =
            || files(folder.path()).into_iter().filter(|(path, _)| !path.ends_with("a b?#.db-shm"));
        let count = files(folder.path()).len();
        let old: Vec<_> = stored().collect();
        assert_eq!(body(&shape_at(&path)), TABLES);
        assert!(stored().eq(old) && files(folder.path()).len() == count);
    }
}

#[test]
fn a_thousand_tables_are_counted() {
    let folder = tempfile::tempdir().unwrap();
    let tables: String = (0..1000).map(|n| format!("CREATE TABLE t{n} (a INT);")).collect();
    let path = folder.path().join("a.db");
    Connection::open(&path).unwrap().execute_batch(&format!("BEGIN;{tables}COMMIT")).unwrap();
    has(&shape_at(&path), &["1000 tables", "more tables"]);
}

#[test]
fn parquet_gives_columns_and_pages_across_row_groups() {
    let path = fixture("sales.parquet");
    has(
        &shape_at(&path),
        &[
            "5 rows, 5 columns: id integer, name text, price number, at datetime, tags list",
            "1 | Ana | -1.5 | 2024-01-31 10:30:00 | [\"a\"]",
        ],
    );
    let page = |first| Rows { sheet: None, first, count: 2, bytes: 999 }.of(&path);
    has(&page(2).unwrap().unwrap(), &["\tid\tname", "\n2\t2\tBo", "\n3\t3\t\t", "offset 4]"]);
    has(&page(6).unwrap_err().to_string(), &["it has 5 rows"]);
    has(&shape("a.parquet", &fs::read(path).unwrap()[..200]), &["Parquet, 200 bytes", "cut short"]);
}
