//! Private stand-ins for the temporary and cache folders that macOS gives each user.
//!
//! Apple's libraries find those with `confstr`, whatever `TMPDIR` says. The user's other programs
//! keep files and sockets there, and `xcrun` a list of the programs to run, so they stay closed.
//! `DIRHELPER_USER_DIR_SUFFIX` moves each to a folder inside it, as it does for WebKit's processes.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::paths::resolve;

/// Dropping it removes the folders.
pub(super) struct UserFolders {
    suffix: String,
    /// Their real paths.
    pub paths: Vec<PathBuf>,
    /// A shorter name for the sandbox's temporary folder. A socket's path has at most 103 bytes,
    /// and the real name leaves too few for Python's `multiprocessing`.
    link_to_temp: PathBuf,
}

impl UserFolders {
    pub fn create(temp: &Path) -> io::Result<Self> {
        let suffix = format!("gremio-{:08x}", fastrand::u32(..));
        let link_to_temp = user_folder(libc::_CS_DARWIN_USER_TEMP_DIR)?.join(format!("{suffix}.t"));
        symlink(temp, &link_to_temp)?;
        let mut folders = Self { suffix, paths: Vec::new(), link_to_temp };
        // The system would make them on demand, but then nobody could remove them.
        for name in [
            libc::_CS_DARWIN_USER_TEMP_DIR,
            libc::_CS_DARWIN_USER_CACHE_DIR,
            libc::_CS_DARWIN_USER_DIR,
        ] {
            let path = resolve(&user_folder(name)?).path.join(&folders.suffix);
            fs::DirBuilder::new().mode(0o700).create(&path)?;
            folders.paths.push(path);
        }
        Ok(folders)
    }

    /// What sends programs to these folders, or to the temporary one.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let in_temp = |name: &str| format!("{}/{name}", self.link_to_temp.display());
        BTreeMap::from([
            ("DIRHELPER_USER_DIR_SUFFIX".into(), self.suffix.clone()),
            ("TMPDIR".into(), in_temp("")),
            // Apple's `git`, `clang` and `python3` all start through `xcrun`.
            ("xcrun_db".into(), in_temp("xcrun_db")),
            ("CLANG_MODULE_CACHE_PATH".into(), in_temp("clang-modules")),
            // Zsh keeps its here-documents under this name.
            ("TMPPREFIX".into(), in_temp("zsh")),
        ])
    }
}

impl Drop for UserFolders {
    fn drop(&mut self) {
        // What cannot be removed is left to the system, which clears these places itself.
        let _ = fs::remove_file(&self.link_to_temp);
        for path in &self.paths {
            let _ = fs::remove_dir_all(path);
        }
    }
}

fn user_folder(name: libc::c_int) -> io::Result<PathBuf> {
    let mut buffer = [0_u8; libc::PATH_MAX as usize];
    // SAFETY: the pointer is to a live local of that length.
    if unsafe { libc::confstr(name, buffer.as_mut_ptr().cast(), buffer.len()) } == 0 {
        return Err(io::Error::last_os_error());
    }
    let path = CStr::from_bytes_until_nul(&buffer).map_err(io::Error::other)?;
    Ok(OsStr::from_bytes(path.to_bytes()).into())
}
