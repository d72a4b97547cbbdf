//! Holds output of any length in bounded memory: its head, its tail, and a file with all of it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;

use gremio_agent::{Redactor, ThreadId, ToolContext};
use gremio_catalog::Places;
use gremio_sys::encoding;
use gremio_sys::text;

use crate::redraws::{self, Piece};

/// Past this, only the tail is kept.
const MAX_FILE_BYTES: u64 = 32 << 20;

const LATEST_BYTES: usize = 1000;
pub(crate) const REDRAWN: &str = "[redrawn lines show only their last state]";

pub(crate) fn folder(places: &Places, thread: &ThreadId) -> PathBuf {
    places.output().join(&thread.0)
}

/// A file that is there stays: it holds the whole of a result that has since been cut.
pub(crate) fn save(folder: &std::path::Path, files: &[(String, String)]) -> io::Result<()> {
    gremio_sys::files::create_private_folder(folder)?;
    let new = files.iter().map(|(name, text)| (folder.join(name), text));
    new.filter(|(path, _)| !path.exists()).try_for_each(|(path, text)| std::fs::write(path, text))
}

pub(crate) struct Capture {
    folder: PathBuf,
    /// The most that `head` and `tail` each hold.
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    lines: u64,
    /// Opened when the first byte would be lost.
    spill: Option<io::Result<(PathBuf, File)>>,
    /// Masks the secrets in a whole text, before it is saved or cut.
    redact: Option<Redactor>,
    /// The lines that the cursor has gone up since the last text, if it has gone back at all.
    lines_back: Option<usize>,
    was_redrawn: bool,
}

impl Capture {
    pub fn new(folder: PathBuf, limit: usize) -> Self {
        Self {
            folder,
            half: limit / 2,
            head: Vec::new(),
            tail: VecDeque::new(),
            total: 0,
            lines: 0,
            spill: None,
            redact: None,
            lines_back: None,
            was_redrawn: false,
        }
    }

    pub fn for_turn(context: &ToolContext) -> Self {
        Self { redact: Some(context.redactor()), ..Self::for_job(context) }
    }

    /// A command's output is masked as it comes. A job must not hold the redactor, which would keep
    /// the machine that owns the job, and so the job itself, alive.
    pub fn for_job(context: &ToolContext) -> Self {
        Self::new(folder(context.places(), context.thread()), context.output_limit())
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.spill.is_none() && self.total as usize + bytes.len() > 2 * self.half {
            self.spill = Some(self.open_spill());
        }
        let room = MAX_FILE_BYTES.saturating_sub(self.total).min(bytes.len() as u64) as usize;
        if let Some(Ok((path, file))) = &mut self.spill
            && let Err(error) = file.write_all(&bytes[..room])
        {
            // On a full disk, the thread's log needs the space more.
            let _ = std::fs::remove_file(path);
            self.spill = Some(Err(error));
        }
        self.total += bytes.len() as u64;
        self.lines += bytes.iter().filter(|byte| **byte == b'\n').count() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(&rest[rest.len().saturating_sub(self.half)..]);
        self.tail.drain(..self.tail.len().saturating_sub(self.half));
    }

    /// Adds a program's output as a terminal would leave it. Secrets are masked once the colours
    /// are gone, which could stand in the middle of one.
    pub fn draw(&mut self, bytes: &[u8], mut mask: impl FnMut(&[u8]) -> Vec<u8>) {
        for piece in redraws::split(bytes) {
            let text = match piece {
                Piece::Back(lines) => {
                    *self.lines_back.get_or_insert(0) += lines;
                    continue;
                }
                Piece::Text(text) => text,
            };
            match self.lines_back.take() {
                Some(0) if text.starts_with(b"\n") => self.push(b"\r"),
                Some(0) if text.starts_with(b"\r\n") => {}
                Some(lines) => self.erase(lines),
                None => {}
            }
            self.push(&mask(&text));
        }
    }

    /// Takes back the unfinished line and this many before it, as far as they are in memory.
    fn erase(&mut self, mut lines: usize) {
        let is_whole = self.total == (self.head.len() + self.tail.len()) as u64;
        while let Some(&last) = self.tail.back().or(self.head.last().filter(|_| is_whole)) {
            if last == b'\n' {
                let Some(fewer) = lines.checked_sub(1) else { break };
                lines = fewer;
                self.lines -= 1;
            }
            self.tail.pop_back().or_else(|| self.head.pop());
            self.total -= 1;
            self.was_redrawn = true;
        }
        if let Some(Ok((_, file))) = &mut self.spill
            && self.total < MAX_FILE_BYTES
        {
            // At worst the file keeps a frame.
            let _ = file.set_len(self.total).and_then(|()| file.seek(io::SeekFrom::End(0)));
        }
    }

    fn open_spill(&mut self) -> io::Result<(PathBuf, File)> {
        if let Some(all) = self.folder.parent() {
            crate::store::prune::trim_output(all, MAX_FILE_BYTES);
        }
        gremio_sys::files::create_private_folder(&self.folder)?;
        let path = self.folder.join(format!("{}.txt", ThreadId::random()));
        let mut file = File::create_new(&path)?;
        file.write_all(&self.head)?;
        file.write_all(self.tail.make_contiguous())?;
        Ok((path, file))
    }

    /// What has come since the last call, with a note in place of its middle if it is long.
    pub fn take(&mut self) -> String {
        let was_redrawn = self.was_redrawn;
        let text = self.take_text();
        if was_redrawn { format!("{}\n{REDRAWN}", text.trim_end()) } else { text }
    }

    fn take_text(&mut self) -> String {
        let Self { mut head, tail, total, lines, spill, .. } =
            std::mem::replace(self, Self::new(self.folder.clone(), 2 * self.half));
        let Some(spill) = spill.filter(|_| total > (head.len() + tail.len()) as u64) else {
            head.extend(tail);
            return decode(&head);
        };
        let rest = match spill {
            Ok((path, _)) if total <= MAX_FILE_BYTES => {
                format!("all of it is in {}", path.display())
            }
            Ok((path, _)) => {
                format!("the first {} are in {}", text::size(MAX_FILE_BYTES), path.display())
            }
            Err(error) => format!("it could not be saved: {error}"),
        };
        let head = decode(whole_characters(&head));
        let tail = decode(whole_characters(&Vec::from(tail)));
        // Whole lines read better, unless one line is most of what there is.
        let head = head
            .rsplit_once('\n')
            .filter(|(kept, _)| kept.len() > head.len() / 2)
            .map_or(&*head, |(kept, _)| kept);
        let tail = tail
            .split_once('\n')
            .filter(|(_, kept)| kept.len() > tail.len() / 2)
            .map_or(&*tail, |(_, kept)| kept);
        format!(
            "{head}\n[output truncated: {} in {lines} lines; {rest}]\n{tail}",
            text::size(total)
        )
    }

    /// The last of what has come.
    pub fn latest(&self) -> String {
        let mut bytes: Vec<u8> =
            self.head.iter().chain(&self.tail).rev().take(LATEST_BYTES).copied().collect();
        bytes.reverse();
        decode(whole_characters(&bytes))
    }

    /// `text` as a tool result.
    pub fn of(mut self, text: &str) -> String {
        let mut text = text.to_owned();
        if let Some(redact) = &self.redact {
            redact(&mut text);
        }
        self.push(text.as_bytes());
        self.take()
    }
}

fn decode(bytes: &[u8]) -> String {
    if bytes.contains(&0) {
        // It is not text, and providers and databases refuse NUL.
        String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
    } else {
        encoding::decode_lines(bytes).into_owned()
    }
}

/// A cut through a UTF-8 character would make its line pass for another encoding.
fn whole_characters(bytes: &[u8]) -> &[u8] {
    let start = bytes.iter().take(3).take_while(|byte| encoding::is_continuation(**byte)).count();
    let bytes = &bytes[start..];
    match str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => bytes,
    }
}
