//! `read`: part of a text file, a spreadsheet, a PDF or a notebook; an image; a folder's names.

use std::fs;
use std::io::{self, BufRead, BufReader, Read as _};
use std::path::Path;
use std::sync::Arc;

use gremio_agent::{
    Arguments, Plan, Redactor, Seen, Tool, ToolContext, ToolError, ToolOutput, spec,
};
use gremio_catalog::file_names;
use gremio_llm::ToolSpec;
use gremio_shape::{Notebook, Pages, Rows};
use gremio_sys::encoding::{self, Charset};
use gremio_sys::text;

use crate::files;
use crate::machine::blocking;
use crate::runner::Runner;

const PARAMETERS: [(&str, &str); 4] =
    [("path", "string"), ("offset?", "integer"), ("limit?", "integer"), ("sheet?", "string")];
const DEFAULT_LINES: u64 = 2000;
const MAX_LINE_BYTES: usize = 4000;
/// How far into a line `column` reaches. All of the line up to there is held in memory.
const MAX_COLUMN: u64 = 32 << 20;
/// How much of a long line is read past its shown part, so that a secret across the cut is masked.
const SECRET_MARGIN_BYTES: usize = 64 << 10;
/// No model reads all of a larger file, so what it saw of one is not recorded.
const MAX_SEEN_BYTES: u64 = 4 << 20;

pub(super) struct Read(pub Arc<Runner>);

impl Tool for Read {
    fn name(&self) -> &str {
        "read"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Read a text file, PDF, notebook, spreadsheet, image or folder. offset \
            and limit are in lines, from 1.";
        let more = [("pages?", "string"), ("column?", "integer")];
        spec("read", description, &[&PARAMETERS[..], &more].concat())
    }

    fn simple_spec(&self) -> ToolSpec {
        let description = "Read a text file, a spreadsheet, an image or a folder. offset and \
            limit are in lines, from 1.";
        spec("read", description, &PARAMETERS)
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let (path, actions) =
            super::locate(&self.0, &arguments.text(super::PATH)?, &["read"], context);
        let first = arguments.number(&["offset", "start_line"])?.unwrap_or(1).max(1);
        let limit = arguments.number(&["limit"])?.filter(|limit| *limit > 0);
        let last = if limit.is_none() { arguments.number(&["end_line"])? } else { None };
        let up_to_last =
            last.and_then(|last| last.checked_sub(first - 1)).filter(|lines| *lines > 0);
        let column = arguments.number(&["column"])?.unwrap_or(1).max(1);
        if column > MAX_COLUMN {
            return Err(format!("`column` is over {MAX_COLUMN}; use a command, such as cut").into());
        }
        let page = Page {
            first,
            lines: limit.or(up_to_last).unwrap_or(DEFAULT_LINES),
            column: column as usize,
            bytes: context.output_limit(),
            sheet: arguments.written(&["sheet", "sheet_name"]),
            pages: arguments.written(&["pages", "page"]),
            redact: context.redactor(),
        };
        let shown = self.0.name_inside(&path).unwrap_or_else(|| context.places().show(&path));
        Ok(Plan::new(shown.clone(), actions, async move {
            blocking(move || {
                page.of(&path).map_err(|error| files::explain(&path, &shown, &error).into())
            })
            .await
        }))
    }
}

/// As much of a PDF or a notebook as fits in `bytes`, as `read` gives it. Any other file has none.
pub(crate) fn document(
    path: &Path,
    bytes: usize,
    redact: Redactor,
) -> io::Result<Option<ToolOutput>> {
    let page =
        Page { first: 1, lines: u64::MAX, column: 1, bytes, sheet: None, pages: None, redact };
    if let Some(text) = page.of_pdf(path)? {
        return Ok(Some(ToolOutput::text(text)));
    }
    page.of_notebook(path)
}

struct Page {
    first: u64,
    lines: u64,
    /// Where to start in the first line, in bytes from 1. Past 1, only that line is given.
    column: usize,
    bytes: usize,
    sheet: Option<String>,
    pages: Option<String>,
    redact: Redactor,
}

impl Page {
    fn of(&self, path: &Path) -> io::Result<ToolOutput> {
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return Ok(self.using(&[], ToolOutput::text(self.of_folder(path)?)));
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is a device, a pipe or a socket, not a file"));
        }
        let size = text::size(metadata.len());
        let mut output = if let Some(image) = files::image(path).map_err(io::Error::other)? {
            self.using(&[], ToolOutput::text(format!("An image of {size}.")).showing(image))
        } else if let Some(rows) = self.of_table(path)? {
            self.using(&["sheet"], ToolOutput::text(rows))
        } else if let Some(pages) = self.of_pdf(path)? {
            self.using(&["pages"], ToolOutput::text(pages))
        } else if let Some(cells) = self.of_notebook(path)? {
            self.using(&["column"], cells)
        } else {
            self.using(&["column"], self.of_text(path, metadata.len())?)
        };
        output.touched.push(gremio_catalog::resolve(path));
        Ok(output)
    }

    /// Of the arguments that suit only some kinds of file, this kind has used those in `used`.
    fn using(&self, used: &[&str], mut output: ToolOutput) -> ToolOutput {
        let given = [
            ("sheet", self.sheet.is_some()),
            ("pages", self.pages.is_some()),
            ("column", self.column > 1),
        ];
        let unused = given.into_iter().filter(|(name, is_given)| *is_given && !used.contains(name));
        output.ignored.extend(unused.map(|(name, _)| name.to_string()));
        output
    }

    fn of_pdf(&self, path: &Path) -> io::Result<Option<String>> {
        let range = self.pages.clone();
        let pages = Pages { range, first: self.first, count: self.lines, bytes: self.bytes };
        pages.of(path).map_err(io::Error::other)
    }

    /// A notebook that does not parse, as after a merge, is left to be read and mended as text.
    fn of_notebook(&self, path: &Path) -> io::Result<Option<ToolOutput>> {
        if !Notebook::is_named(path) || !path.is_file() {
            return Ok(None);
        }
        let json = Notebook::load(path).map_err(io::Error::other)?;
        let Ok(notebook) = Notebook::parse(&json) else { return Ok(None) };
        let view = notebook.view().text;
        let (page, last) = self.of_lines(view.as_bytes(), &text::size(json.len() as u64))?;
        let mut output = ToolOutput::text(page);
        output.seen = Some(Seen::through(path, &json, &view, self.first, last));
        Ok(Some(output))
    }

    fn of_table(&self, path: &Path) -> io::Result<Option<String>> {
        let sheet = self.sheet.as_deref();
        let first = self.first;
        Rows { sheet, first, count: self.lines, bytes: self.bytes }
            .of(path)
            .map_err(io::Error::other)
    }

    fn of_text(&self, path: &Path, bytes: u64) -> io::Result<ToolOutput> {
        let size = text::size(bytes);
        let Some((mut reader, charset)) = encoding::open(path)? else {
            return Err(io::Error::other(format!("it is a binary file of {size}")));
        };
        let mut output = ToolOutput::default();
        if bytes > MAX_SEEN_BYTES {
            output.text = self.of_lines(BufReader::new(reader), &size)?.0;
        } else {
            let whole = io::read_to_string(&mut reader)?;
            let (page, last) = self.of_lines(whole.as_bytes(), &size)?;
            output.text = page;
            output.seen = Some(Seen::lines(path, &whole, self.first, last));
        }
        if Notebook::is_named(path) {
            output.text.insert_str(
                0,
                "[this is not a valid notebook in format 4, so it is shown as text]\n",
            );
        }
        output.text += &encoding_note(charset, &output.text);
        Ok(output)
    }

    /// Returns the page and the number of its last line.
    fn of_lines(&self, mut reader: impl BufRead, size: &str) -> io::Result<(String, u64)> {
        let mut page = String::new();
        let mut line = Vec::new();
        let mut number = 1;
        while number < self.first && reader.skip_until(b'\n')? > 0 {
            number += 1;
        }
        let width = if self.column > 1 { self.bytes } else { MAX_LINE_BYTES };
        let held = (self.column + width + SECRET_MARGIN_BYTES) as u64;
        loop {
            line.clear();
            if (&mut reader).take(held).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let unheld = if line.ends_with(b"\n") { 0 } else { skip_line(&mut reader)? };
            let text = self.part_of_line(&line, unheld, width, number)?;
            if number - self.first >= self.lines
                || (page.len() + text.len() >= self.bytes && !page.is_empty())
            {
                page += &format!("[the file has {size}; go on with offset {number}]");
                return Ok((page, number - 1));
            }
            page += &format!("{number}\t{text}\n");
            if self.column > 1 {
                return Ok((page, number - 1));
            }
            number += 1;
        }
        match (page.is_empty(), number - 1) {
            (true, 0) => Ok(("[the file is empty]".into(), 0)),
            (true, lines) => Err(io::Error::other(format!(
                "offset {} is past its end; it has {lines} lines",
                self.first
            ))),
            (false, last) => Ok((page, last)),
        }
    }

    /// Up to `width` bytes of a line from the column on. `unheld` more bytes follow `line`.
    fn part_of_line(
        &self,
        line: &[u8],
        unheld: usize,
        width: usize,
        number: u64,
    ) -> io::Result<String> {
        let mut text = String::from_utf8_lossy(line).trim_end_matches(['\n', '\r']).to_string();
        if self.column == 1 && text.len() <= width {
            return Ok(text);
        }
        // A part of a secret would not be recognised later.
        (self.redact)(&mut text);
        let length = text.len() + unheld;
        if self.column > length {
            let cause =
                format!("column {} is past the {length} bytes of line {number}", self.column);
            return Err(io::Error::other(cause));
        }
        let start = text.floor_char_boundary(self.column - 1);
        let end = text.floor_char_boundary(start + width);
        let mut part = text[start..end].to_string();
        if end < length {
            part += &format!(
                " [line cut: {} more bytes; go on with offset {number} and column {}]",
                length - end,
                end + 1
            );
        }
        Ok(part)
    }

    fn of_folder(&self, path: &Path) -> io::Result<String> {
        let name = |entry: fs::DirEntry| {
            format!(
                "{}{}\n",
                file_names::spelled(entry.file_name().as_ref()),
                if entry.path().is_dir() { "/" } else { "" }
            )
        };
        let mut names: Vec<String> = fs::read_dir(path)?.flatten().map(name).collect();
        names.sort();
        let mut page = String::new();
        let mut next = self.first as usize;
        for name in names.iter().skip(next - 1).take(self.lines as usize) {
            if page.len() + name.len() > self.bytes {
                break;
            }
            (page, next) = (page + name, next + 1);
        }
        Ok(match names.len() {
            0 => "[the folder is empty]".into(),
            count if next <= count => format!("{page}[{count} entries; go on with offset {next}]"),
            _ => page,
        })
    }
}

/// Code that opens the file has to name its encoding, so the model is told of an unusual one.
fn encoding_note(charset: Charset, page: &str) -> String {
    if charset.is_utf8() {
        return String::new();
    }
    let line_end = if page.ends_with('\n') { "" } else { "\n" };
    format!("{line_end}[the file is saved as {}, which `edit` and `write` keep]", charset.name())
}

/// Skips the rest of a line, and returns how many bytes that was without the line's end.
fn skip_line(reader: &mut impl BufRead) -> io::Result<usize> {
    let mut count = 0;
    let mut ends_in_return = false;
    loop {
        let buffer = reader.fill_buf()?;
        let end = memchr::memchr(b'\n', buffer);
        let length = end.unwrap_or(buffer.len());
        if length > 0 {
            ends_in_return = buffer[length - 1] == b'\r';
        }
        count += length;
        reader.consume(length + usize::from(end.is_some()));
        if end.is_some() || length == 0 {
            return Ok(count - usize::from(ends_in_return));
        }
    }
}
