//! A followed file, by its name: through renames, truncation and its absence.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::{CHUNK_BYTES, Connection};
use crate::buffer::Buffer;
use crate::{Disconnection, Mark, Stream};

const POLL: Duration = Duration::from_millis(50);
/// After this much silence, a line with no end is taken as whole. It is longer than for a port,
/// since a writer that buffers may leave half a line for long.
const LINE_TIMEOUT: Duration = Duration::from_secs(2);
/// This much of the end of an existing file is read at the start.
const TAIL_BYTES: u64 = 32 << 10;
/// A thread that is further behind than this starts again with the last lines.
const MAX_BACKLOG_BYTES: u64 = 256 << 20;

/// Reads the file until it fails. `resume` is taken once the file has been found.
pub(super) async fn follow(path: &Path, stream: &Stream, resume: &mut Option<Mark>) -> Connection {
    read(path, stream, resume).await.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Disconnection::MissingFile(path.into()),
        _ => Disconnection::Unreadable { path: path.into(), source: error },
    })
}

struct OpenFile {
    file: File,
    /// See [`identity`].
    id: u64,
    /// Its size when it was opened.
    size: u64,
}

fn open(path: &Path) -> io::Result<OpenFile> {
    // Opening a pipe would block.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other(
            "it is not a regular file; name a port with `serial`, or read a pipe with `command`",
        ));
    }
    let file = File::open(path)?;
    let found = file.metadata()?;
    Ok(OpenFile { file, id: identity(&found), size: found.len() })
}

/// A number that tells one file from the next under the same name. The inode is not enough, since
/// a new file often gets that of one that was just deleted.
fn identity(file: &Metadata) -> u64 {
    let born = file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let born = born.unwrap_or_default();
    file.ino() ^ (u64::from(born.subsec_nanos()) << 20)
}

async fn read(
    path: &Path,
    stream: &Stream,
    resume: &mut Option<Mark>,
) -> io::Result<std::convert::Infallible> {
    let opened = open(path)?;
    let is_first = stream.inner().state.is_none();
    let mut offset = start(&opened, stream, resume.take(), is_first)?;
    let OpenFile { mut file, mut id, size } = opened;
    let mut chunk = vec![0; CHUNK_BYTES];
    let mut is_caught_up = false;
    let mut grew = Instant::now();
    loop {
        let count = file.read_at(&mut chunk, offset)?;
        offset += count as u64;
        if count > 0 || !is_caught_up {
            grew = Instant::now();
            stream.change(|inner| {
                inner.buffer.push(&chunk[..count]);
                inner.file = Some((id, offset));
            });
        }
        if !is_caught_up && (offset >= size || count == 0) {
            is_caught_up = true;
            // A file that has long been still has no more to add to its last line.
            if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LINE_TIMEOUT) {
                stream.change(|inner| inner.buffer.flush());
            }
            stream.set_connected();
        }
        if count > 0 {
            tokio::task::yield_now().await;
            continue;
        }
        let now = path.metadata();
        // All of the old file is read first, and its writer may go on with it until the new one has
        // something.
        if file.metadata()?.len() > offset {
            continue;
        }
        let now = now?;
        let must_start_again = if identity(&now) == id {
            now.len() < offset
        } else {
            now.len() > 0 || grew.elapsed() > LINE_TIMEOUT
        };
        if (must_start_again || grew.elapsed() > LINE_TIMEOUT)
            && !stream.inner().buffer.partial.is_empty()
        {
            stream.change(|inner| inner.buffer.flush());
        }
        if must_start_again {
            tracing::debug!("the file was replaced or cut, and is read from its start");
            let reopened = open(path)?;
            file = reopened.file;
            id = reopened.id;
            offset = 0;
            stream.change(|inner| inner.file = Some((id, 0)));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Loads what a thread has seen already, or else the last lines, and returns where to read on from.
fn start(
    opened: &OpenFile,
    stream: &Stream,
    resume: Option<Mark>,
    is_first: bool,
) -> io::Result<u64> {
    let &OpenFile { ref file, id, size } = opened;
    let known = resume.as_ref().and_then(|resume| resume.file).or(stream.inner().file);
    let from = match known {
        Some((same, offset)) if same == id && offset <= size => Some(offset),
        // It was rotated or has just appeared, so all of it is new.
        _ if known.is_some() || resume.is_some() || !is_first => Some(0),
        _ => None,
    };
    let from = from.filter(|offset| size - offset <= MAX_BACKLOG_BYTES);
    if let Some(offset) = from.filter(|offset| *offset == 0 || !is_first) {
        return Ok(offset);
    }
    let end = from.unwrap_or(size);
    let begin = end.saturating_sub(TAIL_BYTES);
    let mut head = vec![0; begin.min(TAIL_BYTES) as usize];
    let mut tail = vec![0; (end - begin) as usize];
    file.read_exact_at(&mut head, 0)?;
    file.read_exact_at(&mut tail, begin)?;
    let mut first = Buffer::default();
    first.push(&head);
    let whole = if begin == 0 { 0 } else { memchr::memchr(b'\n', &tail).unwrap_or(0) };
    stream.change(|inner| {
        inner.buffer.head = first.head;
        inner.buffer.push(&tail[whole..]);
        if let Some(mark) = resume.filter(|_| from.is_some()) {
            inner.buffer.flush();
            inner.buffer.renumber(mark.lines);
        }
    });
    Ok(end)
}
