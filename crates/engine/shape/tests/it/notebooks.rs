//! Jupyter notebooks: their text, and changes that keep every other byte.

use gremio_shape::Notebook;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::{has, shape};

fn code(id: &str, source: &[&str], outputs: Value) -> Value {
    json!({
        "cell_type": "code", "execution_count": null, "id": id, "metadata": {},
        "outputs": outputs, "source": source,
    })
}

fn markdown(id: &str, source: &[&str]) -> Value {
    json!({"cell_type": "markdown", "id": id, "metadata": {}, "source": source})
}

/// As Jupyter writes it with an `indent` of one space, or on one line without any.
fn written(cells: &[Value], indent: &str, line_end: &str) -> String {
    let metadata = json!({"language_info": {"name": "python"}});
    let all = json!({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5});
    if indent.is_empty() {
        return all.to_string();
    }
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(indent.as_bytes());
    all.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)).unwrap();
    (String::from_utf8(bytes).unwrap() + "\n").replace('\n', line_end)
}

#[test]
fn cells_are_shown_with_their_outputs_and_without_base64() {
    let data = "QUJD".repeat(300);
    let outputs = json!([
        {"output_type": "stream", "name": "stderr", "text": ["10%\r100%\n"]},
        {"output_type": "display_data", "data": {"image/png": data, "text/plain": ["<Figure>"]}},
        {"output_type": "error", "ename": "E", "traceback": ["\u{1b}[31mNameError\u{1b}[0m: x"]},
        {"output_type": "stream", "name": "stdout", "text": "row\n".repeat(500)},
    ]);
    let picture = format!("![](data:image/png;base64,{data})");
    let cells = [markdown("a", &["# Sales\n", &picture]), code("b", &["plot()"], outputs)];
    let json = written(&cells, " ", "\n");
    let notebook = Notebook::parse(&json).unwrap();
    let view = notebook.view();
    let outputs = "[code cell b]\nplot()\n[stderr]\n100%\n[output, without its image/png]\n\
        <Figure>\n[error]\nNameError: x\n[output]\nrow\n";
    has(&view.text, &["[markdown cell a]\n# Sales\n", outputs, "[450 lines left out"]);
    assert!(!view.text.contains("QUJD"));
    let listed = "2 cells in python, 1 with outputs. By line:\n2 markdown: # Sales\n5 code: plot()";
    has(&shape("a.ipynb", &json), &["Jupyter notebook, ", listed]);
    has(&shape("a.ipynb", "<<<<<<< HEAD"), &["Not readable as Jupyter notebook"]);

    let edited = view.text[view.sources[0].clone()].replace("Sales", "Costs");
    assert_eq!(notebook.with_sources(&[(0, edited)]).unwrap(), json.replace("Sales", "Costs"));
}

#[test]
fn every_change_is_laid_out_as_the_file_is() {
    let first = code("a", &["x = 1\n", "y = 2"], json!([]));
    let second = markdown("b", &["ñ"]);
    for (indent, line_end) in [(" ", "\n"), ("  ", "\r\n"), ("\t", "\n"), ("", "")] {
        let file = |cells: &[&Value]| {
            written(&cells.iter().copied().cloned().collect::<Vec<_>>(), indent, line_end)
        };
        let json = file(&[&first, &second]);
        let notebook = Notebook::parse(&json).unwrap();
        let longer = code("a", &["x = 1\n", "y = 2\n", "\"z\""], json!([]));
        let replaced = notebook.with_cell_replaced(0, None, "x = 1\ny = 2\n\"z\"").unwrap();
        assert_eq!(replaced, file(&[&longer, &second]));
        let retyped = notebook.with_cell_replaced(0, Some("markdown"), "").unwrap();
        assert_eq!(retyped, file(&[&markdown("a", &[]), &second]));
        assert_eq!(notebook.with_cell_deleted(0), file(&[&second]));
        assert_eq!(notebook.with_cell_deleted(1), file(&[&first]));
        assert_eq!(Notebook::parse(&file(&[&first])).unwrap().with_cell_deleted(0), file(&[]));

        for (mut cells, index) in [(vec![&first], 0), (vec![&first], 1), (vec![], 0)] {
            let before = file(&cells);
            let after = Notebook::parse(&before).unwrap().with_cell_inserted(index, "code", "new");
            let after = after.unwrap();
            let new = code(Notebook::parse(&after).unwrap().id(index), &["new"], json!([]));
            cells.insert(index, &new);
            assert_eq!(after, file(&cells));
        }
    }
}

#[test]
fn an_older_notebook_keeps_its_escapes_and_gets_no_ids() {
    let json = r#"{"cells": [{"source": ["a\u00f1o \u003c 1.50\n","old"], "cell_type": "raw"},
        {"source": "one\r\ntwo", "cell_type": "raw"}], "nbformat_minor": 2}"#
        .replace('\n', "");
    let notebook = Notebook::parse(&json).unwrap();
    let sources = [(0, "año < 1.50\nnew".into()), (1, "one\nthree".into())];
    let expected = json.replace("old", "new").replace("two", "three");
    assert_eq!(notebook.with_sources(&sources).unwrap(), expected);
    assert!(!notebook.with_cell_inserted(0, "code", "").unwrap().contains("\"id\""));
    assert_eq!(notebook.find("cell-1").unwrap(), 1);
    has(&notebook.find("cell-2").unwrap_err().to_string(), &["cell-0, cell-1"]);
}
