//! What a file is like, in a few hundred tokens.
//!
//! [`shape`] reads a bounded part of a file and describes it for a model. [`Rows`] gives the rows
//! of the binary table formats, for a model that wants more, and [`Pages`] the text of a PDF. A
//! [`Notebook`] shows its cells as text, and changes them.

mod budget;
mod columnar;
mod error;
mod folder;
mod head;
mod kind;
mod markdown;
mod notebook;
mod pdf;
mod rows;
mod schema;
mod source;
mod sqlite;
mod structured;
mod table;
mod workbook;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;
use std::{fs, io};

use gremio_sys::text;

pub use crate::error::{ContentError, InvalidLine, ShapeError};
use crate::head::Head;
use crate::kind::{Binary, Textual};
pub use crate::notebook::{Notebook, NotebookView};
pub use crate::pdf::Pages;
pub use crate::rows::Rows;

/// Describes a file or a folder. The same content always gives the same text.
///
/// The first line has the type and the size. Damaged content is no error: the second line then
/// names the cause. A folder's tree names only the entries that `may_show` accepts.
pub fn shape(path: &Path, may_show: &dyn Fn(&Path) -> bool) -> Result<String, ShapeError> {
    let started = Instant::now();
    let metadata = fs::metadata(path)?;
    let shape = if metadata.is_dir() {
        folder::describe(path, may_show)?
    } else if metadata.is_file() {
        of_file(path, metadata.len())?
    } else {
        // Opening a pipe would block, and reading it would take another program's data.
        "A device, a pipe or a socket; it was not read.".into()
    };
    tracing::debug!(bytes = metadata.len(), elapsed = ?started.elapsed(), "described a file");
    Ok(budget::enforce(shape.trim_end()))
}

fn of_file(path: &Path, bytes: u64) -> io::Result<String> {
    let size = text::size(bytes);
    let extension = kind::extension(path);
    let start = head::start(path)?;
    let expected = Binary::named(&extension);
    if start.is_empty() {
        return Ok(format!("Empty file, {size}"));
    }
    if let Some(binary) = Binary::of(&start, &extension) {
        let body = guarded(|| match binary {
            Binary::Sqlite => sqlite::describe(path),
            Binary::Parquet => columnar::describe(path),
            Binary::Pdf => pdf::describe(path),
            Binary::Workbook(format) => workbook::describe(path, format),
        });
        return Ok(format!("{}, {size}\n{}", binary.name(), or_cause(body, binary.name())));
    }
    if Notebook::is_named(path) {
        let name = "Jupyter notebook";
        return Ok(format!("{name}, {size}\n{}", or_cause(notebook::describe(path), name)));
    }
    let textual = Textual::of(path, &extension);
    let media = infer::get(&start);
    let Some(head) = Head::read(path, bytes)? else {
        let media = media.map(|media| format!(" ({})", media.mime_type())).unwrap_or_default();
        let cause = match (expected, textual) {
            (Some(binary), _) => misnamed(binary),
            (None, Textual::Plain) => String::new(),
            (None, _) => {
                format!("Not readable as {}: it has NUL bytes; save it as UTF-8.", textual.name())
            }
        };
        return Ok(format!("Binary file{media}, {size}\n{cause}"));
    };
    let body = guarded(|| match textual {
        Textual::Csv | Textual::Tsv => table::delimited::describe(&head, textual == Textual::Tsv),
        Textual::Json => structured::json(&head),
        Textual::JsonLines => structured::json_lines(&head),
        Textual::Yaml => structured::yaml(&head),
        Textual::Markdown => Ok(markdown::describe(&head)),
        Textual::Source(language) => Ok(source::describe(&head, language)),
        Textual::Plain => Ok(expected.map(misnamed).unwrap_or_default()),
    });
    // A script that opens the file has to name its encoding.
    let encoding =
        if head.charset.is_utf8() { String::new() } else { format!(", {}", head.charset.name()) };
    let name = textual.name();
    let lines = head.count(head.lines, "line");
    Ok(format!("{name}, {size}, {lines}{encoding}\n{}", or_cause(body, name)))
}

fn misnamed(expected: Binary) -> String {
    let name = expected.name();
    format!("Not readable as {name}: it does not start as one; it is misnamed or encrypted.")
}

/// The description of a file in the format `name`, or a line that says why there is none.
fn or_cause(body: Result<String, ContentError>, name: &str) -> String {
    body.unwrap_or_else(|cause| {
        tracing::debug!(format = name, "a file is not readable in its format");
        format!("Not readable as {name}: {}", budget::clip(&cause.to_string(), 70))
    })
}

/// Turns a panic into an error. The readers of the binary formats panic on some damaged files, and
/// on types that they lack.
fn guarded<T>(read: impl FnOnce() -> Result<T, ContentError>) -> Result<T, ContentError> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or(Err(ContentError::Panicked))
}
