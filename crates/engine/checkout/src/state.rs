//! What is at a path now.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::MAX_FILE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// A file, with its permission bits.
    File(u32),
    Folder(u32),
    Link,
    /// A socket, pipe or device.
    Special,
}

impl Kind {
    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder(_))
    }
}

/// Enough of an `lstat` to notice a change. Times are in nanoseconds.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stat {
    pub kind: Kind,
    pub size: u64,
    pub inode: u64,
    pub modified: i64,
    pub changed: i64,
}

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        let permissions = metadata.mode() & 0o7777;
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File(permissions),
            kind if kind.is_dir() => Kind::Folder(permissions),
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        let time =
            |seconds: i64, nanos| seconds.saturating_mul(1_000_000_000).saturating_add(nanos);
        Self {
            kind,
            size: metadata.len(),
            inode: metadata.ino(),
            modified: time(metadata.mtime(), metadata.mtime_nsec()),
            changed: time(metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

/// A file by its content, so that one written back byte for byte counts as the same.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct State {
    pub kind: Kind,
    digest: [u8; 32],
}

impl State {
    pub fn new(path: &Path, kind: Kind, content: &[u8]) -> Self {
        // Every `git status` rewrites the index, so it is known by what is staged in it.
        let is_in_git_folder = |folder: &Path| folder.as_os_str().as_bytes().ends_with(b".git");
        let is_index = path.ends_with("index") && path.ancestors().any(is_in_git_folder);
        let staged = if is_index { crate::index::staged(content) } else { None };
        Self { kind, digest: Sha256::digest(staged.as_deref().unwrap_or(content)).into() }
    }

    /// A file that is too large or cannot be read is known by its size and time instead.
    pub fn of(path: &Path, stat: &Stat) -> Self {
        match read(path, stat) {
            Ok(content) => Self::new(path, stat.kind, &content),
            Err(_) => {
                Self::new(path, stat.kind, format!("\0{} {}", stat.size, stat.modified).as_bytes())
            }
        }
    }
}

/// Nothing counts as being beneath a link or a file, so nothing is ever read or written there.
/// `path` is absolute and has no `..`.
pub(crate) fn stat(path: &Path) -> io::Result<Option<Stat>> {
    if is_obstructed(path) {
        return Ok(None);
    }
    match path.symlink_metadata() {
        Ok(metadata) => Ok(Some(Stat::from(&metadata))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Whether something other than a folder stands on the way to `path`.
pub(crate) fn is_obstructed(path: &Path) -> bool {
    path.ancestors()
        .skip(1)
        .any(|folder| folder.symlink_metadata().is_ok_and(|metadata| !metadata.is_dir()))
}

/// A file's bytes or a link's target. Anything else has none.
pub(crate) fn read(path: &Path, stat: &Stat) -> io::Result<Vec<u8>> {
    match stat.kind {
        Kind::File(_) if stat.size > MAX_FILE_BYTES => Err(ErrorKind::FileTooLarge.into()),
        Kind::File(_) => {
            // It may have become a link or a pipe since it was examined.
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let mut file = File::from(rustix::fs::open(path, flags, rustix::fs::Mode::empty())?);
            let mut content = Vec::new();
            file.read_to_end(&mut content)?;
            Ok(content)
        }
        Kind::Link => Ok(fs::read_link(path)?.into_os_string().into_vec()),
        Kind::Folder(_) | Kind::Special => Ok(Vec::new()),
    }
}

/// Whether git would give `content` this id.
pub(crate) fn is_blob(content: &[u8], id: &[u8]) -> bool {
    let header = format!("blob {}\0", content.len());
    match id.len() {
        20 => Sha1::new().chain_update(header).chain_update(content).finalize()[..] == *id,
        _ => Sha256::new().chain_update(header).chain_update(content).finalize()[..] == *id,
    }
}

/// Names are kept as bytes, since they need not be UTF-8.
pub(crate) fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

pub(crate) fn as_name(path: &Path) -> Vec<u8> {
    path.as_os_str().as_bytes().to_vec()
}
