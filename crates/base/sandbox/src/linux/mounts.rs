//! A layout as bubblewrap's mount arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::private_tmp::{self, PrivateTmp, TMP};
use crate::Launch;
use crate::layout::{Access, Layout};
use crate::paths::{is_present, resolve};

/// Holds the sockets of Docker, D-Bus, key agents and most other services.
const RUN: &str = "/run";
/// Where NixOS and Guix keep the system's programs.
const SYSTEM_IN_RUN: &[&str] = &["/run/current-system", "/run/opengl-driver", "/run/wrappers"];

#[derive(PartialEq)]
enum Mount {
    Writable,
    ReadOnly,
    Overlay,
    /// This other folder takes its place.
    Replaced(PathBuf),
    /// The folder that stands in for `/tmp`.
    Temp,
    /// An empty folder that can be written.
    Blank,
    /// An empty folder that cannot.
    Sealed,
    /// A file or socket that cannot be opened.
    Masked,
    Link(PathBuf),
    Devices,
    Processes,
}

/// Ordered so that each mount follows the mounts around it.
pub(super) struct Mounts(BTreeMap<PathBuf, Mount>);

impl Mounts {
    pub fn new(layout: &Layout, launch: &mut Launch, tmp: &mut PrivateTmp) -> Self {
        let mut mounts = Self(BTreeMap::from([
            ("/".into(), Mount::ReadOnly),
            ("/dev".into(), Mount::Devices),
            ("/proc".into(), Mount::Processes),
        ]));
        if rustix::process::geteuid().is_root() {
            // Root needs no capability to write kernel settings, some of which name programs.
            mounts.0.insert("/proc/sys".into(), Mount::ReadOnly);
        }
        // A second view of the temporary folder would lack the rules for places inside it.
        let private = layout.place_of(Path::new(TMP)).is_none()
            && layout.places.keys().filter(|path| path.starts_with(&layout.temp)).count() == 1
            && Path::new(TMP).symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
        if private {
            launch.variables.insert("TMPDIR".into(), TMP.into());
            mounts.add_private_tmp(layout, launch, tmp);
        }
        if !layout.network && Path::new(RUN).is_dir() {
            mounts.blank_run(launch);
        }
        for (path, access) in &layout.places {
            if !(private && *path == layout.temp) && is_present(path) {
                mounts.add_place(layout, path, *access);
            }
        }
        if !layout.network {
            mounts.mask_sockets(&layout.sockets);
        }
        mounts
    }

    fn add_private_tmp(&mut self, layout: &Layout, launch: &Launch, tmp: &mut PrivateTmp) {
        let places = layout.places.keys().filter(|path| **path != layout.temp);
        let needed: Vec<_> = places.chain([&launch.directory]).map(PathBuf::as_path).collect();
        let texts = launch.arguments.iter().chain(launch.variables.values());
        let mut named: Vec<_> = texts.flat_map(|text| private_tmp::paths_in(text)).collect();
        named.extend(Some(launch.program.as_path()).filter(|program| program.is_absolute()));
        self.0.insert(TMP.into(), Mount::Temp);
        for entry in tmp.show(&layout.temp, &needed, &named) {
            self.0.insert(entry, Mount::ReadOnly);
        }
    }

    fn blank_run(&mut self, launch: &Launch) {
        self.0.insert(RUN.into(), Mount::Blank);
        let search = launch.variables.get("PATH").into_iter().flat_map(std::env::split_paths);
        for path in SYSTEM_IN_RUN.iter().map(PathBuf::from).chain(search) {
            if path.starts_with(RUN) && path.is_dir() {
                let resolved = resolve(&path);
                for link in resolved
                    .links
                    .into_iter()
                    .filter(|link| self.is_blanked(link))
                    .collect::<Vec<_>>()
                {
                    if let Ok(target) = link.read_link() {
                        self.0.insert(link, Mount::Link(target));
                    }
                }
                if self.is_blanked(&resolved.path) {
                    self.0.insert(resolved.path, Mount::ReadOnly);
                }
            }
        }
    }

    fn add_place(&mut self, layout: &Layout, path: &Path, access: Access) {
        let mount = match access {
            // The overlay of a staged cache has been mounted already.
            Access::Write | Access::Staged | Access::Drafted => Mount::Writable,
            Access::Discard => Mount::Overlay,
            Access::Hidden if path.is_dir() => Mount::Sealed,
            Access::Hidden => Mount::Masked,
            Access::Read | Access::GitControl => Mount::ReadOnly,
        };
        let around = self.around(path);
        if mount == Mount::ReadOnly && around.is_some_and(|(_, outer)| *outer == Mount::ReadOnly) {
            return;
        }
        // A mount point cannot be renamed, but the folders above it can unless they are too.
        if let Some(root) = layout.writable_around(path) {
            for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
                self.0.entry(folder.to_owned()).or_insert(Mount::Writable);
            }
        }
        match layout.drafts.iter().find(|draft| draft.path == path) {
            Some(draft) => self.0.insert(draft.mount_point(), Mount::Replaced(draft.files())),
            None => self.0.insert(path.to_owned(), mount),
        };
    }

    /// A read-only mount does not stop `connect`, so each socket that the host listens on is
    /// covered. Those of sandboxed commands belong to another network and are not listed.
    fn mask_sockets(&mut self, open: &[PathBuf]) {
        let table = fs::read("/proc/net/unix").unwrap_or_default();
        let table = String::from_utf8_lossy(&table);
        let names: BTreeSet<_> =
            table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
        let shows_run = self.0.keys().any(|path| path.starts_with(RUN) && path != RUN);
        for name in names.into_iter().filter(|name| !name.starts_with("/run/") || shows_run) {
            let path = resolve(Path::new(name)).path;
            let is_socket =
                path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
            let is_open = open.iter().any(|place| path.starts_with(place));
            if is_socket && !is_open && !self.is_blanked(&path) {
                self.0.insert(path, Mount::Masked);
            }
        }
    }

    fn around<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Mount)> {
        path.ancestors().find_map(|place| Some((place, self.0.get(place)?)))
    }

    /// Whether the host's file at `path` is out of sight.
    fn is_blanked(&self, path: &Path) -> bool {
        let shows_host =
            |mount: &Mount| matches!(mount, Mount::Writable | Mount::ReadOnly | Mount::Overlay);
        !self.around(path).is_some_and(|(_, mount)| shows_host(mount))
    }

    pub fn arguments(&self, temp: &Path) -> Vec<OsString> {
        let mut arguments = Vec::new();
        let mut push = |option: &str, paths: &[&Path]| {
            arguments.push(option.into());
            arguments.extend(paths.iter().map(OsString::from));
        };
        for (path, mount) in &self.0 {
            match mount {
                Mount::Writable => push("--bind", &[path, path]),
                Mount::ReadOnly => push("--ro-bind", &[path, path]),
                Mount::Overlay => {
                    push("--overlay-src", &[path]);
                    push("--tmp-overlay", &[path]);
                }
                Mount::Replaced(source) => push("--bind", &[source, path]),
                Mount::Temp => push("--bind", &[temp, path]),
                Mount::Blank | Mount::Sealed => push("--tmpfs", &[path]),
                // Such a mount forbids devices, so opening it fails rather than reads nothing.
                Mount::Masked => push("--ro-bind", &[Path::new("/dev/null"), path]),
                Mount::Link(target) => push("--symlink", &[target, path]),
                Mount::Devices => push("--dev", &[path]),
                Mount::Processes => push("--proc", &[path]),
            }
        }
        // Last, because mount points may have to be made inside them.
        for (path, _) in self.0.iter().filter(|(_, mount)| **mount == Mount::Sealed) {
            push("--remount-ro", &[path]);
        }
        arguments
    }
}
