//! The mounts that gremio makes itself, before it starts a command.
//!
//! Landlock cannot take one path out of a folder that it grants. A mount over the path can, and
//! Landlock then keeps the command from changing its mounts. Bubblewrap makes most of its own, but
//! cannot mount a link, or an overlay that does not wait for the disk.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::ptr::null;

use rustix::fs::{CWD, FileType, Mode};

use super::network::check;
use crate::drafts::Draft;
use crate::layout::{Access, Layout};
use crate::paths::c_path;
use crate::staging::Staging;

const READ_ONLY: u64 = libc::MOUNT_ATTR_RDONLY;
const SEALED: u64 = READ_ONLY | libc::MOUNT_ATTR_NODEV | libc::MOUNT_ATTR_NOSUID;

#[derive(Clone, PartialEq)]
enum Cover {
    /// A mount point cannot be renamed, so neither can the folders on the way to a protected path.
    Pinned,
    ReadOnly,
    /// A writable place inside a read-only one.
    Reopened,
    /// It holds only a file that cannot be opened, if any, and the folders that lead to that.
    HiddenFolder(Vec<CString>),
    HiddenFile,
    /// This other file or folder takes its place.
    Replaced(CString),
    /// This link takes its place.
    Link(CString),
    /// An overlay with these options.
    Overlay(CString),
}

/// Ordered so that each mount follows the mounts around it.
#[derive(Default)]
pub(super) struct Covers(BTreeMap<PathBuf, (CString, Cover)>);

impl Covers {
    pub fn new(layout: &Layout) -> Self {
        let mut covers = Self::default();
        for draft in &layout.drafts {
            covers.add(&draft.mount_point(), Cover::Replaced(c_path(&draft.files())));
            covers.add_link(draft);
        }
        if let Some(settings) = &layout.ssh_settings {
            covers.add(&settings.original, Cover::Replaced(c_path(&settings.copy)));
        }
        for (path, access) in &layout.places {
            let Ok(metadata) = path.symlink_metadata() else { continue };
            let mut around = path.ancestors().skip(1).filter_map(|place| layout.places.get(place));
            let is_in_writable = around.any(|access| *access == Access::Write);
            // Landlock does not keep a command that has the network from connecting to a socket.
            let is_needed = is_in_writable || metadata.file_type().is_socket();
            if !is_needed || (covers.protects(path) && *access != Access::Drafted) {
                continue;
            }
            let cover = match access {
                Access::Write if covers.is_read_only(path) => Cover::Reopened,
                Access::Write => continue,
                Access::Hidden if holds_open_place(layout, path) => continue,
                Access::Hidden if metadata.is_dir() => {
                    Cover::HiddenFolder(way_to_marker(layout, path))
                }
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

    /// What a layout needs, and bubblewrap cannot mount.
    pub fn for_bubblewrap(layout: &Layout, in_user_namespace: bool) -> Self {
        let mut covers = Self::default();
        for draft in &layout.drafts {
            covers.add_link(draft);
        }
        for staging in &layout.staged {
            covers.add_overlay(staging, in_user_namespace);
        }
        covers
    }

    pub fn add_link(&mut self, draft: &Draft) {
        if draft.is_config {
            self.add(&draft.path, Cover::Link(c_path(&draft.link())));
        }
    }

    /// Without `volatile`, every command would end by writing out all that its disk has pending.
    pub fn add_overlay(&mut self, staging: &Staging, in_user_namespace: bool) {
        let mut options = b"volatile".to_vec();
        if in_user_namespace {
            options.extend(b",userxattr");
        }
        let folders = [staging.cache(), &staging.upper(), &staging.work()];
        for (name, folder) in ["lowerdir", "upperdir", "workdir"].into_iter().zip(folders) {
            options.extend(format!(",{name}=").as_bytes());
            for byte in folder.as_os_str().as_bytes() {
                options.extend(b"\\,:".contains(byte).then_some(b'\\'));
                options.push(*byte);
            }
        }
        self.add(staging.cache(), Cover::Overlay(CString::new(options).unwrap_or_default()));
    }

    /// One harmless mount, to find out whether this system allows any.
    pub fn trial() -> Self {
        let mut covers = Self::default();
        covers.add(Path::new("/etc"), Cover::ReadOnly);
        covers
    }

    fn add(&mut self, path: &Path, cover: Cover) {
        self.0.entry(path.to_owned()).or_insert((c_path(path), cover));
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
            self.0.get(place).is_some_and(|(_, cover)| matches!(cover, Cover::HiddenFolder(_)))
        };
        self.0.contains_key(path) || path.ancestors().any(is_hidden_folder)
    }

    /// Moves the calling process into a mount namespace with these mounts. Async-signal-safe.
    pub fn apply(&self, directory: &CStr) -> io::Result<()> {
        // SAFETY: the call takes no pointer.
        check(unsafe { libc::unshare(libc::CLONE_NEWNS) })?;
        // Without this, the mounts below would appear on the host too.
        mount(c"none", c"/", c"", libc::MS_REC | libc::MS_SLAVE, None)?;
        for (path, cover) in self.0.values() {
            let bind = |source| mount(source, path, c"", libc::MS_BIND | libc::MS_REC, None);
            let set = |set, clear| set_attributes(libc::AT_FDCWD, path, set, clear);
            match cover {
                Cover::Pinned => bind(path)?,
                Cover::ReadOnly => bind(path).and_then(|()| set(READ_ONLY, 0))?,
                Cover::Reopened => bind(path).and_then(|()| set(0, READ_ONLY))?,
                Cover::HiddenFolder(way) => {
                    mount(c"tmpfs", path, c"tmpfs", 0, None)?;
                    if let Some((marker, folders)) = way.split_last() {
                        for folder in folders {
                            rustix::fs::mkdir(folder, Mode::RWXU)?;
                        }
                        rustix::fs::mknodat(CWD, marker, FileType::Socket, Mode::empty(), 0)?;
                    }
                    set(READ_ONLY, 0)?;
                }
                // Opening a device on such a mount fails, where it would otherwise read as empty.
                Cover::HiddenFile => bind(c"/dev/null").and_then(|()| set(SEALED, 0))?,
                Cover::Replaced(source) => bind(source)?,
                Cover::Link(link) => mount_link(link, path)?,
                Cover::Overlay(options) => mount(c"overlay", path, c"overlay", 0, Some(options))?,
            }
        }
        // The working directory may be one that now lies under a mount.
        Ok(rustix::process::chdir(directory)?)
    }
}

/// The first file that is hidden by name inside a hidden folder, after the folders between.
fn way_to_marker(layout: &Layout, folder: &Path) -> Vec<CString> {
    let inside = layout.places.range(folder.to_owned()..).map(|(path, _)| path);
    let marker = inside.take_while(|path| path.starts_with(folder)).find(|path| path.is_file());
    let way = marker.into_iter().flat_map(|marker| marker.ancestors());
    let mut way: Vec<CString> = way.take_while(|path| *path != folder).map(c_path).collect();
    way.reverse();
    way
}

/// An empty folder mounted at `folder` would hide such a place too.
fn holds_open_place(layout: &Layout, folder: &Path) -> bool {
    let mut inside =
        layout.places.range(folder.to_owned()..).take_while(|(path, _)| path.starts_with(folder));
    inside.any(|(path, access)| *access != Access::Hidden && path.exists())
}

fn mount(
    source: &CStr,
    target: &CStr,
    kind: &CStr,
    flags: libc::c_ulong,
    options: Option<&CStr>,
) -> io::Result<()> {
    let data = options.map_or(null(), |options| options.as_ptr().cast());
    // SAFETY: the strings outlive the call, and the data may be null.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, data) })
        .map(drop)
}

/// `mount` would follow the link. So would bubblewrap, to set the attributes that a mount lacks.
fn mount_link(link: &CStr, target: &CStr) -> io::Result<()> {
    let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_SYMLINK_NOFOLLOW as u32;
    // SAFETY: the strings outlive the calls, and nothing else owns the descriptor.
    unsafe {
        let opened = libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, link.as_ptr(), flags);
        let tree = OwnedFd::from_raw_fd(check(opened as libc::c_int)?);
        set_attributes(tree.as_raw_fd(), c"", SEALED, 0)?;
        let moved = libc::syscall(
            libc::SYS_move_mount,
            tree.as_raw_fd(),
            c"".as_ptr(),
            libc::AT_FDCWD,
            target.as_ptr(),
            libc::MOVE_MOUNT_F_EMPTY_PATH,
        );
        check(moved as libc::c_int).map(drop)
    }
}

/// An empty `path` stands for the mount that `start` is open on.
fn set_attributes(start: libc::c_int, path: &CStr, set: u64, clear: u64) -> io::Result<()> {
    let attributes =
        libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if set == 0 { 0 } else { libc::AT_RECURSIVE };
    // SAFETY: the string and the structure outlive the call, which is told the structure's size.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            start,
            path.as_ptr(),
            flags,
            &raw const attributes,
            size_of::<libc::mount_attr>(),
        )
    };
    check(result as libc::c_int).map(drop)
}
