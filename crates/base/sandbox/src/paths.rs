//! Path resolution that remembers the symbolic links on the way.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// The real path of `/tmp`.
pub const REAL_TMP: &str = if cfg!(target_os = "macos") { "/private/tmp" } else { "/tmp" };
/// The kernel's own limit on links in one lookup.
const MAX_LINKS: usize = 40;

/// Where a path leads, whether or not anything is there.
pub(crate) struct Resolved {
    pub path: PathBuf,
    /// Whoever can replace one of these links can make the path lead elsewhere.
    pub links: Vec<PathBuf>,
}

pub(crate) fn resolve(path: &Path) -> Resolved {
    let mut resolved = Resolved { path: PathBuf::from("/"), links: Vec::new() };
    follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), &mut resolved);
    resolved
}

fn follow(path: &Path, resolved: &mut Resolved) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                resolved.path.pop();
            }
            step => {
                resolved.path.push(step);
                if resolved.links.len() < MAX_LINKS
                    && let Ok(target) = fs::read_link(&resolved.path)
                {
                    resolved.links.push(resolved.path.clone());
                    resolved.path.pop();
                    follow(&target, resolved);
                }
            }
        }
    }
}

/// Whether anything, even a dangling link, has this name.
pub(crate) fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// A path with a NUL in it names nothing, and neither does the empty string.
pub(crate) fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

/// The entries of a folder; none if it cannot be listed.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
