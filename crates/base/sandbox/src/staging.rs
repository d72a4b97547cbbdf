//! Lets a command add to a cache of packages without changing what is there.
//!
//! The command sees the cache through an overlay. When it has ended, what it added is moved into
//! the real cache, and its changes to the packages that were there are thrown away.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Setup;
use crate::paths::{entries, is_present};

/// A folder with one of these is an unpacked package, which a new file would change too.
const PACKAGE_FILES: [&str; 3] = [".cargo-ok", "go.mod", "package.json"];
/// Where uv keeps unpacked packages, which have no such file.
const UNPACKED_WHEELS: &str = "archive-v0";
const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// Dropping it throws away all that the command wrote.
pub(crate) struct Staging {
    cache: PathBuf,
    /// A path in the cache that holds one of these is an index or a lock, and may be replaced.
    bookkeeping: &'static [&'static str],
    folder: PathBuf,
    /// Whether what the command adds is kept even if it has downloaded nothing.
    pub grows_offline: bool,
}

/// It is usually on the caches' own file system, so that moving a download costs nothing.
fn parent_folder(setup: &Setup) -> PathBuf {
    setup.folder("XDG_CACHE_HOME", ".cache").join("gremio/downloads")
}

impl Staging {
    pub fn new(
        setup: &Setup,
        cache: &Path,
        bookkeeping: &'static [&'static str],
    ) -> io::Result<Self> {
        let parent = parent_folder(setup);
        remove_abandoned(&parent);
        let folder = parent.join(format!("{:016x}", fastrand::u64(..)));
        let staging = Self { cache: cache.to_owned(), bookkeeping, folder, grows_offline: false };
        fs::create_dir_all(staging.upper())?;
        fs::create_dir(staging.work())?;
        Ok(staging)
    }

    /// The kernel mounts a volatile overlay only once, so this takes away the mark of a trial.
    pub fn clear_trial(&self) {
        remove(&self.work().join("work"));
    }

    #[cfg(target_os = "linux")]
    pub fn cache(&self) -> &Path {
        &self.cache
    }

    /// The overlay's layer that takes the writes.
    pub fn upper(&self) -> PathBuf {
        self.folder.join("upper")
    }

    /// The folder that the kernel needs for the overlay.
    pub fn work(&self) -> PathBuf {
        self.folder.join("work")
    }

    /// Returns the paths in the cache whose changes were not applied.
    pub fn apply(self) -> Vec<PathBuf> {
        let mut discarded = Vec::new();
        self.apply_folder(Path::new(""), false, &mut discarded);
        discarded.sort();
        discarded
    }

    /// `folder` is relative, and is a real folder both in the cache and in the upper layer.
    fn apply_folder(&self, folder: &Path, in_package: bool, discarded: &mut Vec<PathBuf>) {
        let upper = self.upper();
        make_writable(&upper.join(folder));
        for entry in entries(&upper.join(folder)) {
            let Ok(new) = entry.metadata() else { continue };
            let name = folder.join(entry.file_name());
            let target = self.cache.join(&name);
            let old = target.symlink_metadata().ok();
            if new.is_dir() && old.as_ref().is_some_and(Metadata::is_dir) {
                self.apply_folder(&name, in_package || is_package(&target), discarded);
                continue;
            }
            let is_allowed = !in_package && (old.is_none() || self.is_bookkeeping(&name));
            let is_applied = is_allowed && replace(&entry.path(), &target, &new).is_ok();
            if !is_applied && !is_same_file(&entry.path(), &target) {
                discarded.push(target);
            }
        }
    }

    fn is_bookkeeping(&self, name: &Path) -> bool {
        let name = format!("/{}", name.display());
        let is_lock = name.ends_with(".lock");
        is_lock || self.bookkeeping.iter().any(|part| name.contains(part))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        remove(&self.folder);
    }
}

fn is_package(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with(UNPACKED_WHEELS))
        || PACKAGE_FILES.iter().any(|name| is_present(&folder.join(name)))
}

/// An overlay copies a file up as soon as it is opened for writing, changed or not.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let read = |path: &Path| {
        let is_file = path.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
        if is_file { fs::read(path).ok() } else { None }
    };
    read(one).is_some_and(|content| Some(content) == read(other))
}

fn replace(source: &Path, target: &Path, metadata: &Metadata) -> io::Result<()> {
    // An overlay records a deletion as a device.
    if metadata.file_type().is_char_device() {
        remove(target);
        return Ok(());
    }
    // Go makes its packages read-only, and a folder must be writable to change its parent.
    make_writable(source);
    match fs::rename(source, target) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            // No other process may see a package that is half there.
            let draft = target.with_file_name(format!(".gremio-{:016x}", fastrand::u64(..)));
            let copied = copy(source, &draft).and_then(|()| fs::rename(&draft, target));
            remove(&draft);
            copied?;
        }
        moved => moved?,
    }
    if metadata.is_dir() {
        fs::set_permissions(target, metadata.permissions())?;
    }
    Ok(())
}

fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let kind = source.symlink_metadata()?.file_type();
    if kind.is_dir() {
        fs::create_dir(target)?;
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            copy(&entry.path(), &target.join(entry.file_name()))?;
        }
    } else if kind.is_symlink() {
        symlink(source.read_link()?, target)?;
    } else if kind.is_file() {
        fs::copy(source, target)?;
    }
    Ok(())
}

/// Returns whether `path` is a folder. Anything else is left as it is.
fn make_writable(path: &Path) -> bool {
    let Some(metadata) = path.symlink_metadata().ok().filter(Metadata::is_dir) else {
        return false;
    };
    let _ =
        fs::set_permissions(path, Permissions::from_mode(metadata.permissions().mode() | 0o700));
    true
}

/// Also removes folders that are closed to their owner, as an overlay's work folder is.
fn remove(path: &Path) {
    if make_writable(path) {
        entries(path).for_each(|entry| remove(&entry.path()));
        let _ = fs::remove_dir(path);
    } else {
        let _ = fs::remove_file(path);
    }
}

/// A gremio that was killed leaves its folders behind.
fn remove_abandoned(parent: &Path) {
    for entry in entries(parent) {
        let changed = entry.metadata().and_then(|metadata| metadata.modified());
        if changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
            remove(&entry.path());
        }
    }
}
