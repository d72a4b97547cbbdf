//! What `@file` gives a model, and `read` on the tables that are not text.

use crate::world::*;

const WORKBOOK: &[u8] = include_bytes!("../../../engine/shape/tests/fixtures/sales.xlsx");
const PARQUET: &[u8] = include_bytes!("../../../engine/shape/tests/fixtures/sales.parquet");

#[test]
fn a_mentioned_file_arrives_as_its_shape() {
    let csv = format!("Ventas\n\nid;price\n{}9;unseen\n", "1;2,50\n".repeat(99));
    let run = World::with(&[("a.csv", &csv)]).run(&["sum @a.csv"], []).succeeded();
    has(
        &run.last(),
        &["100 rows, 2 columns: id integer, price number", "1 | 2.5", "decimal comma"],
    );
    lacks(&run.last(), &["unseen"]);
}

#[test]
fn a_mentioned_folder_names_nothing_that_is_denied() {
    let rules = r#"{"permissions": {"deny": ["Read(./data/salaries.csv)"]}}"#;
    let files =
        [("data/open.csv", ""), ("data/salaries.csv", ""), (".claude/settings.json", rules)];
    let run = World::with(&files).run(&["see @data/"], []).succeeded();
    has(&run.last(), &["Folder, 1 file", "open.csv"]);
    lacks(&run.last(), &["salaries"]);
}

#[test]
fn read_pages_workbooks_and_parquet() {
    let world = World::new();
    world.write("a.xlsx", WORKBOOK);
    world.write("a.parquet", PARQUET);
    world.write("cut.xlsx", &WORKBOOK[..500]);
    let results = world.results(
        &[],
        [
            call("read", json!({"path": "a.xlsx", "offset": 4, "limit": 1})),
            call("read", json!({"path": "a.xlsx", "sheet": 2})),
            call("read", json!({"path": "a.parquet", "offset": 5})),
            read("cut.xlsx"),
        ],
    );
    has(&results[0], &["4\t1\tAna\t1.234\t2024-01-31\n[go on with offset 6]"]);
    has(&results[1], &["[sheet \"Notes\"", "1\tnote"]);
    has(&results[2], &["[5 rows]", "5\t5\tEd"]);
    has(&results[3], &["cut.xlsx", "cut short"]);
}
