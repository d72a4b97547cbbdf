//! Files that a message or a body names with `@`, and the open set of those that are shown as shapes.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::text_file;
use gremio_catalog::{file_names, stamp};
use gremio_sys::encoding;

use crate::composer::{FileMention, Part};
use crate::journal::lock;
use crate::{EventKind, Model, Seen, Segment, SegmentKind, Turn};

/// A file that keeps changing, as a log does, is shown again at the next message.
const MAX_RESHAPES_PER_TURN: usize = 3;

impl Turn {
    /// The events that bring a file into the thread. A person's mention answers an `ask`, but lifts
    /// no `deny`. Fails with why it cannot be shown.
    pub(crate) async fn open_file(&self, file: &FileMention) -> Result<[EventKind; 2], String> {
        let segment = self.allowed_reference(&file.path, file.part).await?;
        let is_watched = file.part == Part::Shape && segment.image.is_none();
        let path = file.path.clone();
        let name = self.places.show(&file.path);
        let opened = EventKind::FileOpened { path, name, is_watched, seen: None };
        Ok([opened, EventKind::Attached(segment)])
    }

    async fn allowed_reference(&self, path: &Path, part: Part) -> Result<Segment, String> {
        let ruling = self.policy().judge(&Action::path("read", path));
        if ruling.verdict == Verdict::Deny {
            return Err(format!("it is refused by {}", ruling.reason));
        }
        lock(&self.journal.stamps).insert(path.into(), stamp(path));
        self.reference(path, part).await
    }

    /// The shapes of the open set that are no longer what the model last saw.
    pub(crate) async fn changed_shapes(&self) -> Vec<Segment> {
        let is_due = |path: &PathBuf| {
            lock(&self.journal.stamps).get(path) != Some(&stamp(path))
                && lock(&self.reshaped).iter().filter(|reshaped| *reshaped == path).count()
                    < MAX_RESHAPES_PER_TURN
        };
        let open = self.journal.history().open_files.clone();
        let mut changed = Vec::new();
        for (path, (name, seen)) in &open {
            let path = &file_names::on_disk(path);
            if !is_due(path) {
                continue;
            }
            let text = match self.allowed_reference(path, Part::Shape).await {
                Ok(segment) => segment.text,
                Err(_) if !path.exists() => Segment::file(name, "", "It no longer exists.").text,
                Err(_) => continue,
            };
            if text != *seen {
                lock(&self.reshaped).push(path.clone());
                changed
                    .push(Segment::message("changed", &format!("{name} has changed, and is now:")));
                changed.push(Segment::new(SegmentKind::Reference, name, text));
            }
        }
        changed
    }

    /// The caller has checked that `path` may be read. Fails with why it cannot be shown.
    pub(crate) async fn reference(&self, path: &Path, part: Part) -> Result<Segment, String> {
        let name = self.places.show(path);
        let segment = |attributes: &str, text: &str| Segment::file(&name, attributes, text);
        if path.is_file()
            && let Some(image) = self.shared.host.image(path)?
        {
            return Ok(Segment::image(&name, image));
        }
        let limit = self.model.inline_limit();
        let (attributes, text) = match part {
            Part::Whole if !path.is_dir() => (
                String::new(),
                text_file::read(path).map_err(|problem| format!("it {}", problem.message))?,
            ),
            Part::Lines(first, last) => {
                (format!(" lines=\"{first}-{last}\""), lines(path, first, last, limit)?)
            }
            Part::Shape | Part::Whole => {
                return Ok(segment(" shape", &self.shared.host.shape(path, self.policy()).await?));
            }
        };
        let end = text.floor_char_boundary(limit);
        let cut = if end < text.len() { "\n[cut here; read the file for the rest]" } else { "" };
        let seen = match part {
            Part::Whole if cut.is_empty() => Some(Seen::whole(path, &text)),
            _ => {
                let first = if let Part::Lines(first, _) = part { first.max(1) } else { 1 };
                let count = text[..end].matches('\n').count() + usize::from(cut.is_empty());
                let last = first + count - 1;
                let whole = text_file::read(path).ok();
                whole.map(|whole| Seen::lines(path, &whole, first as u64, last as u64))
            }
        };
        Ok(Segment { seen, ..segment(&attributes, &format!("{}{cut}", text[..end].trim_end())) })
    }
}

impl Segment {
    /// `attributes` start with a space.
    pub fn file(name: &str, attributes: &str, text: &str) -> Self {
        // Or a file could end its own block, and go on as the user.
        let text = text.replace("</file>", "<\\/file>");
        Self::new(
            SegmentKind::Reference,
            name,
            format!("<file path={name:?}{attributes}>\n{text}\n</file>"),
        )
    }

    pub fn image(name: &str, image: gremio_llm::Content) -> Self {
        Self { image: Some(image), ..Self::file(name, "", "(the image follows)") }
    }
}

impl Model {
    /// The most bytes of one file that a message may hold: about a third of a small window.
    pub fn inline_limit(&self) -> usize {
        (self.window * 4 / 3).clamp(2_000, 120_000) as usize
    }
}

fn lines(path: &Path, first: usize, last: usize, limit: usize) -> Result<String, String> {
    let read = || {
        let (text, _) = encoding::open(path)?.ok_or(io::Error::other("it is a binary file"))?;
        let mut reader = BufReader::new(text);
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
