//! Mounts that protect paths inside writable folders, for the Landlock backend.
//!
//! Landlock cannot take one path out of a folder that it grants. A mount over the path can, and
//! Landlock then keeps the command from changing its mounts.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

use super::network::check;
use crate::layout::{Access, Layout};

const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;

#[derive(Clone, Copy, PartialEq)]
enum Cover {
    /// A mount point cannot be renamed, so neither can the folders on the way to a protected path.
    Pinned,
    ReadOnly,
    /// A writable place inside a read-only one.
    Reopened,
    HiddenFolder,
    HiddenFile,
}

/// Ordered so that each mount follows the mounts around it.
#[derive(Default)]
pub(super) struct Covers(BTreeMap<PathBuf, (CString, Cover)>);

impl Covers {
    pub fn new(layout: &Layout) -> Self {
        let mut covers = Self::default();
        for (path, access) in &layout.places {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            let mut around = path.ancestors().skip(1).filter_map(|place| layout.places.get(place));
            let is_in_writable = around.any(|access| *access == Access::Write);
            // Landlock does not keep a command that has the network from connecting to a socket.
            let is_needed = is_in_writable || metadata.file_type().is_socket();
            if !is_needed || covers.protects(path) {
                continue;
            }
            let cover = match access {
                Access::Write if covers.is_read_only(path) => Cover::Reopened,
                Access::Write => continue,
                Access::Hidden if holds_open_place(layout, path) => continue,
                Access::Hidden if metadata.is_dir() => Cover::HiddenFolder,
                Access::Hidden => Cover::HiddenFile,
                _ => Cover::ReadOnly,
            };
            if let Some(root) = layout.writable_around(path) {
                for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
                    covers.add(folder, Cover::Pinned);
                }
            }
            covers.add(path, cover);
        }
        covers
    }

    /// One harmless mount, to find out whether this system allows any.
    pub fn trial() -> Self {
        let mut covers = Self::default();
        covers.add(Path::new("/etc"), Cover::ReadOnly);
        covers
    }

    fn add(&mut self, path: &Path, cover: Cover) {
        let name = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
        self.0.entry(path.to_owned()).or_insert((name, cover));
    }

    fn is_read_only(&self, path: &Path) -> bool {
        let mut around = path.ancestors().filter_map(|place| self.0.get(place));
        around.next().is_some_and(|(_, cover)| *cover == Cover::ReadOnly)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a mount does all that the layout asks for at `path`.
    pub fn protects(&self, path: &Path) -> bool {
        let is_hidden_folder = |place: &Path| {
            self.0.get(place).is_some_and(|(_, cover)| *cover == Cover::HiddenFolder)
        };
        self.0.contains_key(path) || path.ancestors().any(is_hidden_folder)
    }

    /// Moves the calling process into a mount namespace with these mounts. Async-signal-safe.
    pub fn apply(&self, directory: &CStr) -> io::Result<()> {
        // SAFETY: the call takes no pointer.
        check(unsafe { libc::unshare(libc::CLONE_NEWNS) })?;
        // Without this, the mounts below would appear on the host too.
        mount(c"none", c"/", c"", libc::MS_REC | libc::MS_SLAVE)?;
        for (path, cover) in self.0.values() {
            if *cover == Cover::HiddenFolder {
                mount(c"tmpfs", path, c"tmpfs", libc::MS_RDONLY)?;
                continue;
            }
            let source = if *cover == Cover::HiddenFile { c"/dev/null" } else { path };
            mount(source, path, c"", libc::MS_BIND | libc::MS_REC)?;
            match cover {
                Cover::ReadOnly => set_attributes(path, READ_ONLY, 0)?,
                Cover::Reopened => set_attributes(path, 0, READ_ONLY)?,
                // Opening a device on such a mount fails, where it would otherwise read as empty.
                Cover::HiddenFile => set_attributes(path, READ_ONLY | libc::MOUNT_ATTR_NODEV, 0)?,
                Cover::Pinned | Cover::HiddenFolder => {}
            }
        }
        // The working directory may be one that now lies under a mount.
        Ok(rustix::process::chdir(directory)?)
    }
}

/// An empty folder mounted at `folder` would hide such a place too.
fn holds_open_place(layout: &Layout, folder: &Path) -> bool {
    let mut inside =
        layout.places.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
    inside.any(|(path, access)| *access != Access::Hidden && path.exists())
}

fn mount(source: &CStr, target: &CStr, kind: &CStr, flags: libc::c_ulong) -> io::Result<()> {
    // SAFETY: the three strings outlive the call, and the data may be null.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, null()) })
        .map(drop)
}

fn set_attributes(path: &CStr, set: u64, clear: u64) -> io::Result<()> {
    let attributes =
        libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    let flags = if set == 0 { 0 } else { libc::AT_RECURSIVE };
    // SAFETY: the string and the structure outlive the call, which is told the structure's size.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &raw const attributes,
            size_of::<libc::mount_attr>(),
        )
    };
    check(result as libc::c_int).map(drop)
}
