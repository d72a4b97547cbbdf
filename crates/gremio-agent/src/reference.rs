//! Files that a message or a body names with `@`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use gremio_catalog::text;

use crate::composer::Part;
use crate::{Segment, SegmentKind, Turn};

const MAX_FOLDER_ENTRIES: usize = 100;

impl Turn {
    /// The caller has checked that `path` may be read. Fails with why it cannot be shown.
    pub(crate) fn reference(&self, path: &Path, part: Part) -> Result<Segment, String> {
        let name = self.places.show(path);
        let segment = |attributes: &str, text: &str| {
            Segment::new(
                SegmentKind::Reference,
                &name,
                format!("<file path={name:?}{attributes}>\n{text}\n</file>"),
            )
        };
        if path.is_dir() {
            let entries = fs::read_dir(path).map_err(|error| error.to_string())?.flatten();
            let entry = |it: fs::DirEntry| {
                format!("{}{}", it.file_name().display(), if it.path().is_dir() { "/" } else { "" })
            };
            let mut names: Vec<String> = entries.map(entry).collect();
            names.sort();
            let count = format!(" entries=\"{}\"", names.len());
            names.truncate(MAX_FOLDER_ENTRIES);
            return Ok(segment(&count, &names.join("\n")));
        }
        if let Some(image) = self.shared.host.image(path)? {
            return Ok(Segment { image: Some(image), ..segment("", "(the image follows)") });
        }
        // A whole file may take as much as four tool results.
        let limit = 4 * self.output_limit();
        let (attributes, text) = match part {
            Part::Whole => (
                String::new(),
                text::read(path).map_err(|problem| format!("it {}", problem.message))?,
            ),
            Part::Lines(first, last) => {
                (format!(" lines=\"{first}-{last}\""), lines(path, first, last, limit)?)
            }
            Part::Shape => {
                let size = text::size(path.metadata().map_err(|error| error.to_string())?.len());
                let count =
                    text::read(path).map(|text| format!(", {} lines", text.lines().count()));
                (
                    String::new(),
                    format!("{size}{}. Read it if it matters.", count.unwrap_or_default()),
                )
            }
        };
        let end = text.floor_char_boundary(limit);
        let cut = if end < text.len() { "\n[cut here; read the file for the rest]" } else { "" };
        Ok(segment(&attributes, &format!("{}{cut}", text[..end].trim_end())))
    }
}

fn lines(path: &Path, first: usize, last: usize, limit: usize) -> Result<String, String> {
    use std::io::Read;
    let read = || {
        let mut reader = BufReader::new(File::open(path)?);
        for _ in 1..first {
            if reader.skip_until(b'\n')? == 0 {
                break;
            }
        }
        let mut bytes = Vec::new();
        reader.take(limit as u64 + 4).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes =
        if path.is_file() { read().map_err(|error| error.to_string())? } else { Vec::new() };
    let text = String::from_utf8_lossy(&bytes);
    let wanted: Vec<&str> = text.lines().take(last.saturating_sub(first.max(1)) + 1).collect();
    if wanted.is_empty() { Err(format!("it has no line {first}")) } else { Ok(wanted.join("\n")) }
}
