//! Zip and tar archives, unpacked in memory and within limits.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use gremio_sys::text;

use crate::error::RefusedError;
use crate::fetch::tree::{Node, Tree};
use crate::files::name_of;
use crate::files::{File, Files, MAX_BYTES, below, checked_path, is_tool_leftover, leaving_link};
use crate::{Error, Result};

pub(crate) const MAX_UNPACKED: u64 = 2 * MAX_BYTES;
pub(crate) const MAX_ENTRIES: usize = 50_000;

pub(crate) fn is_named_as_one(path: &str) -> bool {
    [".zip", ".skill", ".tar", ".tar.gz", ".tgz"]
        .iter()
        .any(|ending| path.to_lowercase().ends_with(ending))
}

/// Unpacks an archive, whose content tells its format. A folder that wraps everything is taken off,
/// and its name is returned.
pub(crate) fn unpack(name: &str, bytes: &[u8]) -> Result<(Tree, Option<String>)> {
    let mut found = Unpacking::default();
    let outcome = match bytes {
        [b'P', b'K', ..] => found.zip(bytes),
        // Headers take room too, and the reader holds a long name in memory whole.
        [0x1f, 0x8b, ..] => found.tar(MultiGzDecoder::new(bytes).take(MAX_UNPACKED + MAX_BYTES)),
        _ => found.tar(bytes),
    };
    outcome.map_err(|error| match error.downcast::<Error>() {
        Ok(refusal) => Error::Refused(RefusedError::InArchive {
            source: refusal.into(),
            name: name.to_string(),
        }),
        Err(cause) => Error::Refused(RefusedError::NotAnArchive {
            reason: text::one_line(&cause.to_string(), 100),
            source: cause,
            name: name.to_string(),
        }),
    })?;
    let mut nodes = found.nodes;
    let first_path = nodes.keys().next().and_then(|path| path.split_once('/'));
    let top = first_path.map(|(folder, _)| folder.to_string());
    let is_wrapper = |top: &String| {
        let means_something = top.starts_with('.') || ["skills", "agents"].contains(&top.as_str());
        !means_something
            && nodes.keys().all(|path| below(path, top).is_some_and(|rest| !rest.is_empty()))
    };
    let wrapper = top.filter(is_wrapper);
    if let Some(top) = &wrapper {
        nodes =
            nodes.into_iter().map(|(path, node)| (path[top.len() + 1..].into(), node)).collect();
    }
    let tree = Tree::of(nodes);
    match tree.leaving_link() {
        Some((path, target)) => Err(RefusedError::InArchive {
            name: name.into(),
            source: leaving_link(path, target).into(),
        }
        .into()),
        None => Ok((tree, wrapper)),
    }
}

#[derive(Default)]
struct Unpacking {
    nodes: BTreeMap<String, Node>,
    bytes: u64,
    entries: usize,
}

impl Unpacking {
    fn zip(&mut self, bytes: &[u8]) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let path = self.admit(&entry.name()?, entry.size())?;
            if entry.is_dir() {
                continue;
            }
            let size = entry.size();
            let mode = entry.unix_mode().unwrap_or(0);
            let file = read(&mut entry, size, mode)?;
            if entry.is_symlink() {
                self.put(path, Node::Link(String::from_utf8_lossy(&file.bytes).into()))
            } else {
                self.put(path, Node::InMemory(file))
            }
        }
        Ok(())
    }

    fn tar(&mut self, reader: impl Read) -> io::Result<()> {
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            let size = entry.size();
            let kind = entry.header().entry_type();
            let path = self.admit(&String::from_utf8_lossy(&entry.path_bytes()), size)?;
            let target = entry.link_name_bytes().unwrap_or_default();
            let target = String::from_utf8_lossy(&target).into_owned();
            if kind.is_symlink() {
                self.put(path, Node::Link(target));
            } else if kind.is_hard_link() {
                let twin =
                    checked_path(&target).ok().and_then(|path| self.nodes.get(&path).cloned());
                let twin = twin.ok_or_else(|| io::Error::other(leaving_link(&path, &target)))?;
                self.put(path, twin);
            } else if kind.is_file() || kind.is_gnu_sparse() {
                let mode = entry.header().mode().unwrap_or(0);
                self.put(path, Node::InMemory(read(&mut entry, size, mode)?));
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                return Err(refusal(RefusedError::SpecialFile { path }));
            }
        }
        Ok(())
    }

    /// Judges an entry by what it declares, before any of it is unpacked.
    fn admit(&mut self, path: &str, size: u64) -> io::Result<String> {
        self.bytes = self.bytes.saturating_add(size);
        self.entries += 1;
        if self.bytes > MAX_UNPACKED || self.entries > MAX_ENTRIES {
            return Err(refusal(RefusedError::ArchiveTooLarge));
        }
        checked_path(path).map_err(io::Error::other)
    }

    fn put(&mut self, path: String, node: Node) {
        // The tar of macOS adds a `._` file beside each real one.
        if !path.is_empty() && !is_tool_leftover(&path) && !name_of(&path).starts_with("._") {
            self.nodes.insert(path, node);
        }
    }
}

/// Carries a refusal through the archive readers, whose errors are all of I/O.
fn refusal(error: RefusedError) -> io::Error {
    io::Error::other(Error::Refused(error))
}

fn read(entry: impl Read, size: u64, mode: u32) -> io::Result<File> {
    let mut bytes = Vec::new();
    entry.take(size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size {
        Ok(File { bytes: bytes.into(), executable: mode & 0o100 != 0 })
    } else {
        Err(io::Error::other("an entry is not of the size that it declares"))
    }
}

/// The same files always give the same bytes.
pub(crate) fn tar(files: &Files) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, file) in files.iter() {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(file.bytes.len() as u64);
        header.set_mode(if file.executable { 0o755 } else { 0o644 });
        header.set_mtime(0);
        archive.append_data(&mut header, path, &*file.bytes)?;
    }
    archive.into_inner()
}

pub(crate) fn tar_gz(files: &Files) -> io::Result<Vec<u8>> {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::default());
    io::Write::write_all(&mut packed, &tar(files)?)?;
    packed.finish()
}
