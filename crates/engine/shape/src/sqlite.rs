//! A SQLite database's tables, read without changing or creating a file.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use crate::ContentError;
use crate::budget::{self, BODY, clip, counted};

const MAX_TABLES: usize = 12;
const MAX_COLUMNS: usize = 60;
/// Rows are counted up to this many. SQLite keeps no count, so counting reads them.
const MAX_COUNT: i64 = 100_000;

struct Table {
    title: String,
    columns: Vec<String>,
    width: usize,
}

pub(crate) fn describe(path: &Path) -> Result<String, ContentError> {
    let real = path.canonicalize()?;
    let beside = |suffix: &str| {
        let mut name = real.clone().into_os_string();
        name.push(suffix);
        std::fs::metadata(name).is_ok_and(|file| file.len() > 0)
    };
    // A plain read-only connection creates the log and its index, and waits for a writer's lock.
    let (mode, caveat) = match (beside("-wal"), beside("-shm")) {
        (true, true) => ("mode=ro&readonly_shm=1", ""),
        (true, false) => ("immutable=1", "\nChanges still in its -wal file are not included."),
        (false, _) => ("immutable=1", ""),
    };
    let escaped: String =
        real.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let schema =
        Connection::open_with_flags(format!("file:{escaped}?{mode}"), flags).and_then(schema);
    Ok(schema? + caveat)
}

fn schema(database: Connection) -> rusqlite::Result<String> {
    database.busy_timeout(Duration::from_millis(200))?;
    database.pragma_update(None, "trusted_schema", false)?;
    let mut query = database.prepare(
        "SELECT name, type, rootpage > 0 FROM sqlite_schema
         WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY type, name",
    )?;
    let found = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let found: Vec<(String, String, Option<bool>)> = found.collect::<Result<_, _>>()?;
    let mut tables = Vec::new();
    for (name, kind, is_stored) in found.iter().take(MAX_TABLES) {
        // Reading a view or a virtual table would run what the file's author wrote.
        tables.push(if *is_stored == Some(true) {
            table(&database, name)?
        } else {
            let kind = if kind == "view" { "view" } else { "virtual table" };
            Table { title: format!("{} ({kind})", clip(name, 14)), columns: Vec::new(), width: 0 }
        });
    }
    let names: Vec<String> = found.iter().take(80).map(|(name, ..)| clip(name, 14)).collect();
    let render = |detailed: usize, columns: usize, named: usize| {
        let mut text = counted(found.len(), "table");
        for table in &tables[..detailed] {
            let list = budget::list(&table.columns, columns, table.width, "column", ", ");
            text += &format!("\n{}{}{list}", table.title, if list.is_empty() { "" } else { ": " });
        }
        if detailed < found.len() {
            let rest =
                budget::list(&names[detailed..], named, found.len() - detailed, "table", ", ");
            text += &format!("\nAlso: {rest}");
        }
        text
    };
    let room = BODY - 15;
    let detailed = budget::room(room, tables.len(), |n| render(n, 5, 6)).max(1).min(tables.len());
    let columns = budget::room(room, MAX_COLUMNS, |n| render(detailed, n, 6));
    Ok(budget::fit(room, names.len(), |n| render(detailed, columns, n)))
}

fn table(database: &Connection, name: &str) -> rusqlite::Result<Table> {
    let quoted = name.replace('"', "\"\"");
    let count = format!("SELECT count(*) FROM (SELECT 1 FROM \"{quoted}\" LIMIT {MAX_COUNT} + 1)");
    let rows = match database.query_row(&count, [], |row| row.get::<_, i64>(0))? {
        rows @ ..=MAX_COUNT => counted(rows, "row"),
        _ => format!("over {MAX_COUNT} rows"),
    };
    let mut query = database.prepare(
        "SELECT name, type, pk > 0,
           (SELECT \"table\" FROM pragma_foreign_key_list(?1) WHERE \"from\" = info.name)
         FROM pragma_table_xinfo(?1) AS info",
    )?;
    let columns = query.query_map([name], |row| {
        let name: String = row.get(0)?;
        let kind: String = row.get(1)?;
        let key = if row.get(2)? { " primary key" } else { "" };
        let parent = row.get::<_, Option<String>>(3)?.map(|parent| format!(" -> {parent}"));
        Ok(format!("{name} {}{key}{}", kind.to_lowercase(), parent.unwrap_or_default()))
    })?;
    let all: Vec<String> = columns.collect::<Result<_, _>>()?;
    let columns = all.iter().take(MAX_COLUMNS).map(|column| clip(column, 24)).collect();
    Ok(Table { title: format!("{} ({rows})", clip(name, 14)), columns, width: all.len() })
}
