//! A folder's files in memory, with no links and no path that leaves it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use gremio_sys::text;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::error::{RefusedError, UsageError};
use crate::{Error, Result};

pub(crate) const MAX_BYTES: u64 = 64 << 20;
pub(crate) const MAX_FILES: usize = 5000;
pub(crate) const MAX_DEPTH: usize = 32;
/// What tools leave in a folder. It is never copied, and is no edit.
const TOOL_LEFTOVERS: [&str; 10] = [
    ".git",
    ".ds_store",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".venv",
    "__macosx",
    "__pycache__",
    "node_modules",
    "thumbs.db",
];

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    pub bytes: Arc<[u8]>,
    pub executable: bool,
}

impl File {
    pub fn plain(bytes: impl AsRef<[u8]>) -> Self {
        Self { bytes: bytes.as_ref().into(), executable: false }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(Error::reading(path))?;
        if !metadata.is_file() {
            return Err(Error::Refused(RefusedError::NotRegularFile { path: path.to_path_buf() }));
        }
        check_size(&path.display().to_string(), metadata.len())?;
        let mut bytes = Vec::new();
        let read =
            fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
        read.map_err(Error::reading(path))?;
        Ok(Self { bytes: bytes.into(), executable: metadata.permissions().mode() & 0o100 != 0 })
    }

    /// The text with `\n` line ends and no byte order mark, or `None` for binary data.
    pub fn text(&self) -> Option<String> {
        text::decode(&self.bytes)
    }

    /// The bytes that are compared and hashed. They have `\n` line ends, since git on Windows
    /// rewrites those at checkout, which is no change to a text.
    pub fn content(&self) -> Cow<'_, [u8]> {
        match str::from_utf8(&self.bytes) {
            Ok(text) if text.contains("\r\n") => text.replace("\r\n", "\n").into_bytes().into(),
            _ => Cow::Borrowed(&self.bytes),
        }
    }

    /// Creates the file, which must not exist. With `syncs`, it waits for the disk.
    pub fn write(&self, path: &Path, syncs: bool) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mode = if self.executable { 0o777 } else { 0o666 };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(&self.bytes)?;
        if syncs { file.sync_all() } else { Ok(()) }
    }
}

/// A map from paths to files. Paths are relative, with `/` between their parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    by_path: BTreeMap<String, File>,
}

impl Deref for Files {
    type Target = BTreeMap<String, File>;

    fn deref(&self) -> &Self::Target {
        &self.by_path
    }
}

impl DerefMut for Files {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.by_path
    }
}

impl FromIterator<(String, File)> for Files {
    fn from_iter<I: IntoIterator<Item = (String, File)>>(files: I) -> Self {
        Self { by_path: files.into_iter().collect() }
    }
}

impl Files {
    pub fn one(path: &str, file: File) -> Self {
        Self::from_iter([(path.to_string(), file)])
    }

    /// Reads a folder. A link is replaced by what it leads to if `follows` accepts that real path,
    /// and is refused if not.
    pub fn read(folder: &Path, follows: &dyn Fn(&Path) -> bool) -> Result<Self> {
        let mut collector = FileCollector::default();
        collector.folder(folder, "", follows)?;
        Ok(collector.files)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.by_path.get(path)?.text()
    }

    pub fn bytes(&self) -> u64 {
        self.by_path.values().map(|file| file.bytes.len() as u64).sum()
    }

    /// The hash that lock files and marketplaces store, so it must never change. It covers paths
    /// and content. Modes are left out, as some file systems have none.
    pub fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for (path, file) in &self.by_path {
            let content = file.content();
            hash.update(format!("{path}\0{}\0", content.len()));
            hash.update(content);
        }
        format!("sha256:{}", text::hex(&hash.finalize()))
    }

    /// Adds the files of `other` under `folder`, except where a file is already.
    pub fn add_missing(&mut self, folder: &str, other: &Self) {
        for (path, file) in other.iter() {
            self.by_path.entry(join(folder, path)).or_insert(file.clone());
        }
    }

    pub fn write(&self, folder: &Path, syncs: bool) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.by_path.iter().try_for_each(|(path, file)| file.write(&folder.join(path), syncs))
    }
}

/// Collects files, and refuses as soon as they pass a limit.
#[derive(Default)]
pub(crate) struct FileCollector {
    pub files: Files,
    bytes: u64,
    entries: usize,
}

impl FileCollector {
    pub fn add(&mut self, path: &str, file: File) -> Result<()> {
        self.bytes += file.bytes.len() as u64;
        check_size("the folder", self.bytes)?;
        self.files.insert(checked_path(path)?, file);
        self.count(path)
    }

    /// Folders count too, since links can lead to one folder in ever more ways.
    pub fn count(&mut self, path: &str) -> Result<()> {
        self.entries += 1;
        if path.matches('/').count() > MAX_DEPTH {
            let start = text::one_line(path, 80);
            return Err(Error::Refused(RefusedError::TooDeep { start: start.to_string() }));
        }
        if self.entries > MAX_FILES {
            return Err(Error::Refused(RefusedError::TooManyFiles));
        }
        Ok(())
    }

    fn folder(&mut self, folder: &Path, at: &str, follows: &dyn Fn(&Path) -> bool) -> Result<()> {
        for entry in fs::read_dir(folder).map_err(Error::reading(folder))? {
            let entry = entry.map_err(Error::reading(folder))?;
            let path = entry.path();
            let name = entry.file_name();
            let Some(name) = name.to_str() else {
                return Err(Error::Refused(RefusedError::NameNotUtf8 { path: path.to_path_buf() }));
            };
            let inside = join(at, name);
            if is_tool_leftover(name) {
                continue;
            }
            if entry.file_type().is_ok_and(|file_type| file_type.is_symlink())
                && !path.canonicalize().is_ok_and(|real| follows(&real))
            {
                let target = fs::read_link(&path).unwrap_or_default();
                return Err(leaving_link(&inside, &target.to_string_lossy()));
            }
            if path.is_dir() {
                self.count(&inside)?;
                self.folder(&path, &inside, follows)?;
            } else {
                self.add(&inside, File::read(&path)?)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn leaving_link(path: &str, target: &str) -> Error {
    Error::Refused(RefusedError::LinkLeavesFolder {
        path: path.to_string(),
        target: target.to_string(),
    })
}

pub(crate) fn check_size(what: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        Err(Error::Refused(RefusedError::TooLarge {
            limit: text::size(MAX_BYTES),
            what: what.to_string(),
        }))
    } else {
        Ok(())
    }
}

pub(crate) fn is_tool_leftover(path: &str) -> bool {
    path.split('/')
        .any(|part| TOOL_LEFTOVERS.iter().any(|leftover| leftover.eq_ignore_ascii_case(part)))
}

/// Tidies a path that someone else wrote. Fails unless it surely stays inside its folder.
pub(crate) fn checked_path(path: &str) -> Result<String> {
    let parts: Vec<&str> =
        path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
    let has_drive = path.get(1..3).is_some_and(|start| [":/", ":\\"].contains(&start));
    if path.starts_with(['/', '\\']) || has_drive || parts.contains(&"..") {
        return Err(Error::Refused(RefusedError::PathLeavesFolder { path: path.to_string() }));
    }
    if path.contains(char::is_control) {
        let path = path.escape_debug();
        return Err(Error::Refused(RefusedError::ControlCharacterInPath {
            path: path.to_string(),
        }));
    }
    Ok(parts.join("/"))
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    let slash = if folder.is_empty() || path.is_empty() { "" } else { "/" };
    format!("{folder}{slash}{path}")
}

/// The folder that holds `path`, which is empty at the top.
pub(crate) fn parent_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The last part of `path`.
pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folder that holds `path`, and its last part.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The rest of `path`, if it is `folder` or lies in it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Parses a JSON file. An error names the file as `name`, with the line.
pub(crate) fn json<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&text::decode(bytes).unwrap_or_default()).map_err(|error| {
        let cause = error.to_string();
        let cause = text::one_line(cause.split(" at line ").next().unwrap_or_default(), 160);
        Error::Usage(UsageError::InvalidJson {
            file: name.to_string(),
            line: error.line().max(1),
            source: error,
            cause: cause.to_string(),
        })
    })
}

pub(crate) fn pretty(value: &impl serde::Serialize) -> File {
    File::plain(serde_json::to_string_pretty(value).unwrap_or_default() + "\n")
}

/// Creates a folder, and waits until no other gremio holds it. Dropping the result releases it.
pub(crate) fn lock_folder(folder: &Path) -> Result<fs::File> {
    fs::create_dir_all(folder).map_err(Error::writing(folder))?;
    let handle = fs::File::open(folder).map_err(Error::writing(folder))?;
    handle.lock().map_err(Error::writing(folder))?;
    Ok(handle)
}
