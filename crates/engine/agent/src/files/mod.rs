//! Files that a message or a skill's body names with `@`.

mod open;

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use gremio_catalog::text_file;
use gremio_sys::encoding;
pub(crate) use open::{FileStamps, OpenFiles};

use crate::composer::Part;
use crate::scope::TurnScope;
use crate::{Host, HostError, Seen, Segment, ToolError};

const CUT_NOTE: &str = "\n[cut here; read the file for the rest]";

/// Why a file cannot be shown. Each message follows "`@file` was left out: ".
#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("it is refused by {rule}")]
    Denied { rule: String },
    #[error(transparent)]
    Refused(ToolError),
    #[error("it waits for `gremio trust`")]
    Untrusted,
    #[error("it {problem}")]
    Unreadable { problem: String },
    #[error("it is a binary file")]
    Binary,
    #[error("it has no line {0}")]
    NoLine(usize),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Host(#[from] HostError),
}

/// Turns a file into a part of a request. Its callers check that the file may be read.
#[derive(Clone)]
pub(crate) struct FileViewer {
    pub host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
}

impl FileViewer {
    pub async fn show(&self, path: &Path, part: Part) -> Result<Segment, FileError> {
        if let Some(image) = self.image(path)? {
            return Ok(image);
        }
        match part {
            Part::Whole if !path.is_dir() => {
                let limit = self.scope.model.inline_limit();
                let host = self.host.clone();
                let redact = Box::new(move |text: &mut String| host.redact(text));
                if let Some(document) = self.host.document(path, limit, redact).await? {
                    let name = self.scope.places.show(path);
                    let segment = Segment::file(&name, "", document.text.trim_end());
                    return Ok(Segment { seen: document.seen, ..segment });
                }
                let text = text_file::read(path)
                    .map_err(|problem| FileError::Unreadable { problem: problem.message })?;
                Ok(self.whole(path, &text))
            }
            Part::Lines(first, last) => self.lines(path, first, last),
            Part::Shape | Part::Whole => {
                let shape = self.host.shape(path, self.scope.policy()).await?;
                Ok(Segment::file(&self.scope.places.show(path), " shape", &shape))
            }
        }
    }

    /// Shows the whole of a file whose `text` the caller has read already.
    fn show_text(&self, path: &Path, text: &str) -> Result<Segment, FileError> {
        Ok(self.image(path)?.unwrap_or_else(|| self.whole(path, text)))
    }

    fn image(&self, path: &Path) -> Result<Option<Segment>, FileError> {
        if !path.is_file() {
            return Ok(None);
        }
        let image = self.host.image(path)?;
        Ok(image.map(|image| Segment::image(&self.scope.places.show(path), image)))
    }

    fn whole(&self, path: &Path, text: &str) -> Segment {
        let fitted = self.fit(text);
        let seen = if fitted.is_cut {
            Seen::lines(path, text, 1, fitted.whole_lines)
        } else {
            Seen::whole(path, text)
        };
        let segment = Segment::file(&self.scope.places.show(path), "", &fitted.text);
        Segment { seen: Some(seen), ..segment }
    }

    fn lines(&self, path: &Path, first: usize, last: usize) -> Result<Segment, FileError> {
        let fitted = self.fit(&read_lines(path, first, last, self.scope.model.inline_limit())?);
        let first_seen = first.max(1) as u64;
        let last_seen = first_seen + fitted.whole_lines - 1;
        let whole = text_file::read(path).ok();
        let seen = whole.map(|whole| Seen::lines(path, &whole, first_seen, last_seen));
        let attributes = format!(" lines=\"{first}-{last}\"");
        let segment = Segment::file(&self.scope.places.show(path), &attributes, &fitted.text);
        Ok(Segment { seen, ..segment })
    }

    /// Cuts a text to what one message may hold.
    fn fit(&self, text: &str) -> Fitted {
        let kept = &text[..text.floor_char_boundary(self.scope.model.inline_limit())];
        let is_cut = kept.len() < text.len();
        let line_ends = kept.matches('\n').count() as u64;
        Fitted {
            text: format!("{}{}", kept.trim_end(), if is_cut { CUT_NOTE } else { "" }),
            whole_lines: if is_cut { line_ends } else { line_ends + 1 },
            is_cut,
        }
    }
}

struct Fitted {
    text: String,
    whole_lines: u64,
    is_cut: bool,
}

/// Reads the lines from `first` to `last`, stopping a little past `limit` bytes.
fn read_lines(path: &Path, first: usize, last: usize, limit: usize) -> Result<String, FileError> {
    if !path.is_file() {
        return Err(FileError::NoLine(first));
    }
    let (decoded, _) = encoding::open(path)?.ok_or(FileError::Binary)?;
    let mut reader = BufReader::new(decoded);
    for _ in 1..first {
        if reader.skip_until(b'\n')? == 0 {
            break;
        }
    }
    let mut bytes = Vec::new();
    reader.take(limit as u64 + 4).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let count = last.saturating_sub(first.max(1)) + 1;
    let wanted: Vec<&str> = text.lines().take(count).collect();
    if wanted.is_empty() { Err(FileError::NoLine(first)) } else { Ok(wanted.join("\n")) }
}
