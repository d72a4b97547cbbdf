//! A notebook as the text that a model reads and edits.

use std::ops::Range;

use gremio_sys::text;

use super::{Cell, Notebook, outputs};

/// Shorter data costs less than the words that would stand for it.
const MIN_HIDDEN_BYTES: usize = 200;

/// The cells, each under a heading and followed by its outputs. Lines end in `\n`.
pub struct NotebookView {
    pub text: String,
    /// Where each cell's source is in `text`, without the line end that follows it.
    pub sources: Vec<Range<usize>>,
}

impl Notebook<'_> {
    pub fn view(&self) -> NotebookView {
        let mut text = format!(
            "[{}. `edit` changes a cell's text. For a whole cell, give it path, cell_id, edit_mode \
             (replace, delete, or insert after it), new_source and cell_type]\n",
            self.summary()
        );
        let mut sources = Vec::new();
        for cell in &self.cells {
            let heading = format!("{} cell {}", cell.kind, cell.id);
            text += &format!("[{}]\n", text::one_line(&heading, 100));
            let start = text.len();
            text += &without_base64(&text::with_line_feeds(&cell.source));
            sources.push(start..text.len());
            text.push('\n');
            for output in cell.outputs() {
                text += &outputs::show(output);
            }
        }
        NotebookView { text, sources }
    }
}

impl NotebookView {
    /// Whether a line is written as the heading of a cell is.
    pub fn is_heading(line: &str) -> bool {
        let starts = ["[code cell ", "[markdown cell ", "[raw cell "];
        starts.iter().any(|start| line.starts_with(start)) && line.ends_with(']')
    }
}

impl Cell<'_> {
    /// A source that was written from the view, with what the view left out of this cell's.
    pub(super) fn restored(&self, shown: &str) -> String {
        let mut source = text::with_line_feeds(shown).into_owned();
        if self.source.contains("\r\n") {
            source = source.replace('\n', "\r\n");
        }
        for data in base64_runs(&self.source) {
            source = source.replace(&stand_in(&self.source[data.clone()]), &self.source[data]);
        }
        source
    }
}

/// Pictures that are pasted into Markdown or HTML are stored in `data:` URLs.
pub(super) fn without_base64(text: &str) -> String {
    let mut shown = String::new();
    let mut done = 0;
    for data in base64_runs(text) {
        shown += &text[done..data.start];
        done = data.end;
        shown += &stand_in(&text[data]);
    }
    shown + &text[done..]
}

fn base64_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let runs = text.match_indices(";base64,").map(move |(at, mark)| {
        let start = at + mark.len();
        start..start + text[start..].bytes().take_while(is_base64).count()
    });
    runs.filter(|run| run.len() >= MIN_HIDDEN_BYTES)
}

fn stand_in(data: &str) -> String {
    format!("[{} left out, {}]", text::size(data.len() as u64), text::fingerprint([data], 6))
}
