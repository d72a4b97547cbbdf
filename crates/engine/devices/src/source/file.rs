//! A followed file, by its name: through renames, truncation and its absence.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::{CHUNK_BYTES, Connection};
use crate::buffer::Buffer;
use crate::{Mark, Stream};

const POLL: Duration = Duration::from_millis(50);
/// A writer that buffers may leave half a line for long, so this is more patient than with a port.
const LULL: Duration = Duration::from_secs(2);
/// How much of what is already there it starts with.
const TAIL_BYTES: u64 = 32 << 10;
/// A thread that is further behind than this starts again with the last lines.
const MAX_BACKLOG_BYTES: u64 = 256 << 20;

/// `resume` is spent once the file has been found.
pub(super) async fn follow(path: &Path, stream: &Stream, resume: &mut Option<Mark>) -> Connection {
    read(path, stream, resume).await.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => format!("{} does not exist", path.display()),
        _ => format!("{}: {error}", path.display()),
    })
}

fn open(path: &Path) -> io::Result<(File, u64, u64)> {
    // Opening a pipe would block.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other(
            "it is not a regular file; name a port with `serial`, or read a pipe with `command`",
        ));
    }
    let file = File::open(path)?;
    let found = file.metadata()?;
    Ok((file, identity(&found), found.len()))
}

/// A new file often gets the inode of one that was just deleted.
fn identity(file: &Metadata) -> u64 {
    let born =
        file.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    file.ino() ^ (u64::from(born.subsec_nanos()) << 20)
}

async fn read(
    path: &Path,
    stream: &Stream,
    resume: &mut Option<Mark>,
) -> io::Result<std::convert::Infallible> {
    let (mut file, mut id, size) = open(path)?;
    let is_first = stream.inner().state.is_none();
    let mut offset = start(&file, (id, size), stream, resume.take(), is_first)?;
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
            if file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LULL) {
                stream.change(|inner| inner.buffer.flush());
            }
            stream.set_state(Ok(()));
        }
        if count > 0 {
            tokio::task::yield_now().await;
            continue;
        }
        let now = path.metadata();
        // All of the old file is read first, and its writer may go on with it until the new one has something.
        if file.metadata()?.len() > offset {
            continue;
        }
        let now = now?;
        let is_anew = if identity(&now) == id {
            now.len() < offset
        } else {
            now.len() > 0 || grew.elapsed() > LULL
        };
        if (is_anew || grew.elapsed() > LULL) && !stream.inner().buffer.partial.is_empty() {
            stream.change(|inner| inner.buffer.flush());
        }
        if is_anew {
            ((file, id, _), offset) = (open(path)?, 0);
            stream.change(|inner| inner.file = Some((id, 0)));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Loads what a thread has seen already, or else the last lines, and returns where to read on from.
fn start(
    file: &File,
    (id, size): (u64, u64),
    stream: &Stream,
    resume: Option<Mark>,
    is_first: bool,
) -> io::Result<u64> {
    let known = resume.as_ref().and_then(|resume| resume.file).or(stream.inner().file);
    let from = match known {
        Some((same, offset)) if same == id && offset <= size => Some(offset),
        // It was rotated or has just appeared, so all of it is new.
        _ if known.is_some() || resume.is_some() || !is_first => Some(0),
        _ => None,
    };
    let from = from.filter(|offset| size - offset <= MAX_BACKLOG_BYTES);
    if let Some(offset) = from.filter(|it| *it == 0 || !is_first) {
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
