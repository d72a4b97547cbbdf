//! `read`: a page of a text file or a spreadsheet, an image, or the names in a folder.

use std::fs;
use std::io::{self, BufRead, BufReader, Read as _};
use std::path::Path;
use std::sync::Arc;

use gremio_agent::{Arguments, Plan, Seen, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::file_names;
use gremio_llm::ToolSpec;
use gremio_shape::Rows;
use gremio_sys::encoding::{self, Charset};
use gremio_sys::text;

use crate::files;
use crate::machine::blocking;
use crate::runner::Runner;

const DEFAULT_LINES: u64 = 2000;
const MAX_LINE_BYTES: usize = 4000;
/// No model reads all of a larger file, so what it saw of one is not recorded.
const MAX_SEEN_BYTES: u64 = 4 << 20;

pub(super) struct Read(pub Arc<Runner>);

impl Tool for Read {
    fn name(&self) -> &str {
        "read"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Read a text file, a spreadsheet, an image or a folder. offset and \
            limit are in lines, from 1.";
        spec(
            "read",
            description,
            &[
                ("path", "string"),
                ("offset?", "integer"),
                ("limit?", "integer"),
                ("sheet?", "string"),
            ],
        )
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
        let page = Page {
            first: arguments.number(&["offset", "start_line"])?.unwrap_or(1).max(1),
            lines: arguments
                .number(&["limit"])?
                .filter(|limit| *limit > 0)
                .unwrap_or(DEFAULT_LINES),
            bytes: context.output_limit(),
            // Models give a sheet's position as a number.
            sheet: arguments
                .get(&["sheet", "sheet_name"])
                .filter(|sheet| !sheet.is_null())
                .map(|sheet| sheet.as_str().map_or_else(|| sheet.to_string(), Into::into)),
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

struct Page {
    first: u64,
    lines: u64,
    bytes: usize,
    sheet: Option<String>,
}

impl Page {
    fn of(&self, path: &Path) -> io::Result<ToolOutput> {
        let metadata = fs::metadata(path)?;
        if metadata.is_dir() {
            return self.of_folder(path).map(ToolOutput::text);
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is a device, a pipe or a socket, not a file"));
        }
        let size = text::size(metadata.len());
        let mut output = match files::image(path).map_err(io::Error::other)? {
            Some(image) => ToolOutput::text(format!("An image of {size}.")).showing(image),
            None => match self.of_table(path)? {
                Some(rows) => ToolOutput::text(rows),
                None => self.of_text(path, metadata.len())?,
            },
        };
        output.touched.push(gremio_catalog::resolve(path));
        Ok(output)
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
        loop {
            line.clear();
            if (&mut reader).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            let more = if line.ends_with(b"\n") { 0 } else { skip_line(&mut reader)? };
            if number - self.first >= self.lines
                || (page.len() + line.len() > self.bytes && !page.is_empty())
            {
                page += &format!("[the file has {size}; go on with offset {number}]");
                return Ok((page, number - 1));
            }
            let text = String::from_utf8_lossy(&line);
            let cut =
                if more > 0 { format!(" [line cut: {more} more bytes]") } else { String::new() };
            page += &format!("{number}\t{}{cut}\n", text.trim_end_matches(['\n', '\r']));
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
