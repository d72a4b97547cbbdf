//! Copies of git's settings and hooks, which a command changes in place of the real ones.
//!
//! The user's own git runs what those files name, so no command may write them even for a moment.
//! A command that is refused the write often goes on as if it had worked. So it gets a copy, and
//! what it did to that is proposed to the caller.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gremio_sys::lock;

use crate::paths::entries;

/// The empty folder in a git folder at which a command finds its copy of `config`. Git replaces
/// that file by renaming, which a mount refuses, but it first follows a link. The link is relative,
/// so that a copy of the whole repository works.
pub(crate) const CONFIG_FOLDER: &str = "gremio";
const MAX_FILES: usize = 200;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 8;

/// What a file or a link holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    File {
        bytes: Vec<u8>,
        is_executable: bool,
    },
    Link(PathBuf),
    /// It is too large to compare, or is of another kind, such as a pipe.
    Other,
}

/// A change that a command made to its copy of one of git's files.
#[derive(Debug, PartialEq)]
pub struct Proposal {
    /// The real file, which has not changed.
    pub path: PathBuf,
    /// Whether it is a repository's `config`, and not a hook.
    pub is_config: bool,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// Dropping it removes the copy.
pub(crate) struct Draft {
    /// A repository's `config`, or a folder of hooks.
    pub path: PathBuf,
    pub is_config: bool,
    /// A folder of its own, with the copy in `files`.
    folder: PathBuf,
    /// What the copy held when it was last looked at, by the names in it.
    seen: Mutex<BTreeMap<PathBuf, Version>>,
}

impl Draft {
    pub fn of_config(path: &Path, scratch: &Path) -> io::Result<Self> {
        let version = Version::read(path);
        let mount_point = path.with_file_name(CONFIG_FOLDER);
        let _ = fs::create_dir(&mount_point);
        if !matches!(version, Some(Version::File { .. }))
            || !mount_point.symlink_metadata()?.is_dir()
        {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let files = version.map(|version| ("config".into(), version));
        let draft = Self::create(path, true, files.into_iter().collect(), scratch)?;
        symlink(Path::new(CONFIG_FOLDER).join("config"), draft.link())?;
        Ok(draft)
    }

    /// Fails where the copies could not run, since git would then pass over them.
    pub fn of_hooks(path: &Path, scratch: &Path) -> io::Result<Self> {
        let files = read_folder(path);
        let is_whole =
            files.len() < MAX_FILES && !files.values().any(|file| *file == Version::Other);
        if !path.is_dir() || !is_whole || !can_run_programs(scratch)? {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Self::create(path, false, files, scratch)
    }

    fn create(
        path: &Path,
        is_config: bool,
        files: BTreeMap<PathBuf, Version>,
        scratch: &Path,
    ) -> io::Result<Self> {
        let folder = scratch.join(format!("drafts/{:016x}", fastrand::u64(..)));
        let draft = Self { path: path.into(), is_config, folder, seen: Mutex::default() };
        fs::create_dir_all(draft.files())?;
        for (name, version) in &files {
            version.create(&draft.files().join(name))?;
        }
        *lock(&draft.seen) = files;
        Ok(draft)
    }

    /// The folder that holds the copy.
    pub fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    /// Where the command sees [`Self::files`].
    #[cfg(target_os = "linux")]
    pub fn mount_point(&self) -> PathBuf {
        if self.is_config { self.path.with_file_name(CONFIG_FOLDER) } else { self.path.clone() }
    }

    /// The link that the command sees in place of a `config`.
    pub fn link(&self) -> PathBuf {
        self.folder.join("link")
    }

    /// What has changed in the copy since the last call.
    pub fn take_proposals(&self) -> Vec<Proposal> {
        let mut now = read_folder(&self.files());
        if self.is_config {
            now.retain(|name, _| name == "config");
        }
        let mut before = std::mem::replace(&mut *lock(&self.seen), now.clone());
        let mut names: Vec<PathBuf> = now.keys().chain(before.keys()).cloned().collect();
        names.sort();
        names.dedup();
        names.retain(|name| before.get(name) != now.get(name));
        let propose = |name: PathBuf| Proposal {
            path: if self.is_config { self.path.clone() } else { self.path.join(&name) },
            is_config: self.is_config,
            before: before.remove(&name),
            after: now.remove(&name),
        };
        names.into_iter().map(propose).collect()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Version {
    /// Follows no link, and waits for no pipe.
    pub fn read(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            return path.read_link().ok().map(Self::Link);
        }
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
            return Some(Self::Other);
        }
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let mut bytes = Vec::new();
        let read =
            options.open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        let is_executable = metadata.permissions().mode() & 0o100 != 0;
        Some(if read.is_ok() { Self::File { bytes, is_executable } } else { Self::Other })
    }

    /// Makes the folders on the way too. Fails if something has the name already.
    pub fn create(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        match self {
            Self::File { bytes, is_executable } => {
                let mode = if *is_executable { 0o777 } else { 0o666 };
                OpenOptions::new()
                    .write(true)
                    .create_new(true)
                    .mode(mode)
                    .open(path)?
                    .write_all(bytes)
            }
            Self::Link(target) => symlink(target, path),
            Self::Other => Err(io::Error::other("it is no file of at most 1 MiB")),
        }
    }
}

#[cfg(target_os = "linux")]
fn can_run_programs(folder: &Path) -> io::Result<bool> {
    Ok(!rustix::fs::statvfs(folder)?.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
}

#[cfg(target_os = "macos")]
fn can_run_programs(folder: &Path) -> io::Result<bool> {
    Ok(rustix::fs::statfs(folder)?.f_flags & libc::MNT_NOEXEC.cast_unsigned() == 0)
}

/// At most [`MAX_FILES`] files and links. Git's sample hooks never run, so they are left out.
fn read_folder(top: &Path) -> BTreeMap<PathBuf, Version> {
    let mut files = BTreeMap::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in entries(&top.join(&folder)) {
            let name = folder.join(entry.file_name());
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && name.iter().count() < MAX_DEPTH {
                folders.push(name);
            } else if files.len() < MAX_FILES && name.extension().is_none_or(|end| end != "sample")
            {
                files.extend(Version::read(&entry.path()).map(|version| (name, version)));
            }
        }
    }
    files
}
