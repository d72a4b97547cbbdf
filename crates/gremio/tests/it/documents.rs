//! PDFs and Jupyter notebooks in `read`, `edit`, `grep` and mentions.

use crate::world::*;

/// It has no index of its objects, which readers then rebuild.
const PDF: &str = "%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R 4 0 R] /Count 2
  /Resources <</Font <</F <</Type /Font /Subtype /Type1>> >> >> >> endobj
3 0 obj <</Type /Page /Parent 2 0 R /Contents 5 0 R>> endobj
4 0 obj <</Type /Page /Parent 2 0 R /Contents 6 0 R>> endobj
5 0 obj <</Length 23>> stream
BT /F 9 Tf (uno) Tj ET
endstream endobj
6 0 obj <</Length 23>> stream
BT /F 9 Tf (dos) Tj ET
endstream endobj
trailer <</Root 1 0 R /Size 7>>
%%EOF
";

const NOTEBOOK: &str = r#"{
 "cells": [
  {
   "cell_type": "code",
   "id": "first",
   "outputs": [
    {"output_type": "stream", "text": ["hello\n", "42\n"]},
    {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgo"}}
   ],
   "source": [
    "print(\"hello\")\n",
    "x = 1"
   ]
  },
  {
   "cell_type": "code",
   "id": "second",
   "source": [
    "x = 1"
   ]
  }
 ],
 "metadata": {"kernelspec": {"name": "python3"}},
 "nbformat_minor": 5
}
"#;

#[test]
fn a_pdf_is_read_by_page_and_mentioned() {
    let world = World::with(&[("a.pdf", PDF), ("bad.pdf", "%PDF-1.4\n")]);
    let second = call("Read", json!({"file_path": "a.pdf", "pages": 2}));
    let results =
        world.results(&[], [read("a.pdf"), second, read("bad.pdf"), edit("a.pdf", "uno", "1")]);
    assert_eq!(results[..2], ["[page 1 of 2]\nuno\n[page 2 of 2]\ndos\n", "[page 2 of 2]\ndos\n"]);
    has(&results[2], &["Cannot use bad.pdf: it is damaged"]);
    has(&results[3], &["cannot be edited"]);
    has(&world.run(&["see @a.pdf"], []).succeeded().last(), &["2 pages", "Page 1 starts: uno"]);
    let whole = world.run(&["see @!a.pdf"], []).succeeded().last();
    has(&whole, &["[page 2 of 2]"]);
    lacks(&whole, &["endobj"]);
}

#[test]
fn a_notebook_is_read_searched_and_mentioned_as_its_cells() {
    let world = World::with(&[("a.ipynb", NOTEBOOK), ("merged.ipynb", "<<<<<<< HEAD\n")]);
    let grep = call("grep", json!({"pattern": "print|iVBOR"}));
    let results = world.results(&[], [read("a.ipynb"), grep, read("merged.ipynb")]);
    has(&results[0], &["2\t[code cell first]\n3\tprint(\"hello\")\n", "7\t42\n", "image/png"]);
    assert_eq!(results[1], "a.ipynb:3:print(\"hello\")");
    has(&results[2], &["not a valid notebook", "1\t<<<<<<< HEAD"]);
    has(&world.run(&["see @a.ipynb"], []).succeeded().last(), &["2 cells, 1 with outputs"]);
    let whole = world.run(&["see @!a.ipynb"], []).succeeded().last();
    has(&whole, &["[code cell second]"]);
    lacks(&(whole + &results[0]), &["iVBOR"]);
}

#[test]
fn edit_changes_a_notebooks_sources_and_no_other_byte() {
    let world = World::with(&[("a.ipynb", NOTEBOOK)]);
    let refused = [
        edit("a.ipynb", "x = 1", "x = 2"),
        edit("a.ipynb", "42", "43"),
        edit("a.ipynb", "[code cell second]\nx = 1", "y"),
        edit("a.ipynb", "print(", "[code cell new]\nprint("),
        edit("a.ipynb", "\"python3\"", "\"ir"),
        read("a.ipynb"),
        write("a.ipynb", "[code cell first]\n"),
    ];
    let results = world.results(&[], refused);
    has(&results[0], &["2 times, at lines 4, 10"]);
    has(&results[1], &["only in an output"]);
    has(&results[2], &["within one cell"]);
    has(&results[3], &["within one cell"]);
    has(&results[4], &["no longer be a valid notebook"]);
    has(&results[6], &["not a notebook's JSON"]);
    assert_eq!(world.read("a.ipynb"), NOTEBOOK);

    let made = [
        edit("a.ipynb", "hello", "hola"),
        edit("a.ipynb", "[code cell second]\nx = 1\n", "[code cell second]\nx = 2\ny = 3\n"),
        edit("a.ipynb", "\"python3\"", "\"ir\""),
    ];
    has(&world.results(&[], made)[0], &["at line 3", "outputs were kept"]);
    let expected = NOTEBOOK
        .replacen("\\\"hello", "\\\"hola", 1)
        .replace("[\n    \"x = 1\"", "[\n    \"x = 2\\n\",\n    \"y = 3\"")
        .replace("python3", "ir");
    assert_eq!(world.read("a.ipynb"), expected);
}

#[test]
fn notebook_edit_replaces_inserts_and_deletes_cells() {
    let world = World::with(&[("a.ipynb", NOTEBOOK)]);
    let cell = |mut arguments: Value| {
        arguments["notebook_path"] = world.text_path("a.ipynb").into();
        call("NotebookEdit", arguments)
    };
    let delete = json!({"cell_id": "first", "edit_mode": "delete", "new_source": ""});
    let calls = [
        cell(delete.clone()),
        read("a.ipynb"),
        cell(json!({"cell_id": "none", "new_source": "y"})),
        cell(json!({"cell_id": "second", "new_source": "y = 2"})),
        cell(json!({"cell_id": "second", "edit_mode": "insert", "new_source": "last"})),
        cell(json!({"edit_mode": "insert", "cell_type": "markdown", "new_source": "# Top"})),
        cell(delete),
    ];
    let results = world.results(&[], calls);
    has(&results[0], &["you have not read it"]);
    has(&results[2], &["no cell `none`", "first, second"]);
    assert_eq!(results[3], "Replaced cell second of a.ipynb.");
    let stored: Value = serde_json::from_str(&world.read("a.ipynb")).unwrap();
    let cells = stored["cells"].as_array().unwrap().iter();
    let cells: Value = cells.map(|cell| json!([cell["cell_type"], cell["source"][0]])).collect();
    assert_eq!(cells, json!([["markdown", "# Top"], ["code", "y = 2"], ["code", "last"]]));
}

#[test]
fn a_cell_without_an_id_is_not_named_by_a_number_that_has_changed() {
    let cell = |source| json!({"cell_type": "markdown", "metadata": {}, "source": source});
    let cells = ["zero", "one", "two"].map(cell);
    let notebook = json!({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 2});
    let world = World::with(&[("n.ipynb", &notebook.to_string())]);
    let change = |mode: &str, id: &str| {
        let arguments = json!({
            "notebook_path": "n.ipynb", "edit_mode": mode, "cell_id": id, "new_source": "x",
        });
        ("NotebookEdit", arguments)
    };
    let both = Response::calls(&[change("insert", "cell-0"), change("replace", "cell-2")]);
    has(&world.results(&[], [read("n.ipynb"), both])[2], &["Read the cell again"]);
    has(&world.read("n.ipynb"), &["one", "two"]);
}
