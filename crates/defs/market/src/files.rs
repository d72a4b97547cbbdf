//! A folder's files in memory, with no links and no path that leaves it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use gremio_sys::text;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub(crate) const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 5000;
const MAX_DEPTH: usize = 32;
/// What tools leave in a folder. It is never copied, and is no edit.
const LITTER: [&str; 10] = [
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
            return Err(Error::Refused(format!(
                "{} is not a regular file; remove it",
                path.display()
            )));
        }
        check_size(&path.display().to_string(), metadata.len())?;
        let mut bytes = Vec::new();
        let read = fs::File::open(path).and_then(|it| it.take(MAX_BYTES).read_to_end(&mut bytes));
        read.map_err(Error::reading(path))?;
        Ok(Self { bytes: bytes.into(), executable: metadata.permissions().mode() & 0o100 != 0 })
    }

    /// With `\n` line ends and no byte order mark; `None` for binary data.
    pub fn text(&self) -> Option<String> {
        text::decode(&self.bytes)
    }

    /// Git on Windows rewrites line ends at checkout, which is no change to a text.
    pub fn content(&self) -> Cow<'_, [u8]> {
        match str::from_utf8(&self.bytes) {
            Ok(text) if text.contains("\r\n") => text.replace("\r\n", "\n").into_bytes().into(),
            _ => Cow::Borrowed(&self.bytes),
        }
    }

    pub fn write(&self, path: &Path, syncs: bool) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mode = if self.executable { 0o777 } else { 0o666 };
        let mut file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        file.write_all(&self.bytes)?;
        if syncs { file.sync_all() } else { Ok(()) }
    }
}

/// Paths are relative, with `/` between their parts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files(pub BTreeMap<String, File>);

impl Files {
    pub fn one(path: &str, file: File) -> Self {
        Self([(path.to_string(), file)].into())
    }

    /// A link is replaced by what it leads to if `follows` accepts that real path, and refused if not.
    pub fn read(folder: &Path, follows: &dyn Fn(&Path) -> bool) -> Result<Self> {
        let mut gathered = Gathering::default();
        gathered.folder(folder, "", follows)?;
        Ok(gathered.files)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.0.get(path)?.text()
    }

    pub fn bytes(&self) -> u64 {
        self.0.values().map(|file| file.bytes.len() as u64).sum()
    }

    /// Covers paths and content. Modes are left out, as some file systems have none.
    pub fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for (path, file) in &self.0 {
            let content = file.content();
            hash.update(format!("{path}\0{}\0", content.len()));
            hash.update(content);
        }
        format!("sha256:{}", text::hex(&hash.finalize()))
    }

    /// Keeps what is already there.
    pub fn graft(&mut self, folder: &str, other: &Self) {
        for (path, file) in &other.0 {
            self.0.entry(join(folder, path)).or_insert(file.clone());
        }
    }

    pub fn write(&self, folder: &Path, syncs: bool) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.0.iter().try_for_each(|(path, file)| file.write(&folder.join(path), syncs))
    }
}

/// Collects files, and refuses as soon as they pass a limit.
#[derive(Default)]
pub(crate) struct Gathering {
    pub files: Files,
    bytes: u64,
    entries: usize,
}

impl Gathering {
    pub fn add(&mut self, path: &str, file: File) -> Result<()> {
        self.bytes += file.bytes.len() as u64;
        check_size("the folder", self.bytes)?;
        self.files.0.insert(checked(path)?, file);
        self.count(path)
    }

    /// Folders count too, since links can lead to one folder in ever more ways.
    pub fn count(&mut self, path: &str) -> Result<()> {
        self.entries += 1;
        if path.matches('/').count() > MAX_DEPTH {
            let start = text::one_line(path, 80);
            return Err(Error::Refused(format!(
                "`{start}` is a loop of links, or over {MAX_DEPTH} folders down; remove it"
            )));
        }
        if self.entries > MAX_FILES {
            return Err(Error::Refused(format!(
                "it has over {MAX_FILES} files and folders, which is the limit; move some out"
            )));
        }
        Ok(())
    }

    fn folder(&mut self, folder: &Path, at: &str, follows: &dyn Fn(&Path) -> bool) -> Result<()> {
        for entry in fs::read_dir(folder).map_err(Error::reading(folder))? {
            let entry = entry.map_err(Error::reading(folder))?;
            let path = entry.path();
            let name = entry.file_name();
            let Some(name) = name.to_str() else {
                return Err(Error::Refused(format!(
                    "the name of {} is not UTF-8; rename it",
                    path.display()
                )));
            };
            let inside = join(at, name);
            if is_litter(name) {
                continue;
            }
            if entry.file_type().is_ok_and(|it| it.is_symlink())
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
    Error::Refused(format!(
        "`{path}` is a link to `{target}`, which is missing or outside its folder; put the file itself there"
    ))
}

pub(crate) fn check_size(what: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES {
        Err(Error::Refused(format!(
            "{what} is too large: the limit is {}; move the bulk elsewhere",
            text::size(MAX_BYTES)
        )))
    } else {
        Ok(())
    }
}

pub(crate) fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| LITTER.iter().any(|it| it.eq_ignore_ascii_case(part)))
}

/// A path that someone else wrote, tidied, if it surely stays inside the folder that it starts from.
pub(crate) fn checked(path: &str) -> Result<String> {
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|it| !["", "."].contains(it)).collect();
    let has_drive = path.get(1..3).is_some_and(|it| [":/", ":\\"].contains(&it));
    if path.starts_with(['/', '\\']) || has_drive || parts.contains(&"..") {
        return Err(Error::Refused(format!(
            "the path `{path}` leaves its folder, so it is refused"
        )));
    }
    if path.contains(char::is_control) {
        let path = path.escape_debug();
        return Err(Error::Refused(format!(
            "the path `{path}` has a control character; rename it"
        )));
    }
    Ok(parts.join("/"))
}

pub(crate) fn join(folder: &str, path: &str) -> String {
    let slash = if folder.is_empty() || path.is_empty() { "" } else { "/" };
    format!("{folder}{slash}{path}")
}

/// The folder and the name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The rest of `path`, if it is `folder` or lies in it.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The error names `name` and the line.
pub(crate) fn json<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&text::decode(bytes).unwrap_or_default()).map_err(|error| {
        let cause = error.to_string();
        let cause = text::one_line(cause.split(" at line ").next().unwrap_or_default(), 160);
        Error::Usage(format!(
            "{name}:{}: is not valid ({cause}); mend this line",
            error.line().max(1)
        ))
    })
}

pub(crate) fn pretty(value: &impl serde::Serialize) -> File {
    File::plain(serde_json::to_string_pretty(value).unwrap_or_default() + "\n")
}

/// For a cache: readers see the old bytes or the new, and a crash may lose both.
pub(crate) fn keep(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
