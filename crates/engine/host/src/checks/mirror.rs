//! A stand-in for the project, in which a formatter can rewrite one file.
//!
//! A formatter finds its settings and its ignore files from the path of the file. So the copy has
//! the same path from the root, and all that lies beside that path is a link to the real thing.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

/// A folder with more entries than this holds data, and no settings.
const MAX_LINKS_IN_FOLDER: usize = 5000;

pub(super) struct Mirror {
    folder: TempDir,
    /// The copy of the file.
    pub file: PathBuf,
}

impl Mirror {
    /// `file` is below `root`, and need not exist. Its copy holds `text`.
    pub fn new(scratch: &Path, root: &Path, file: &Path, text: &str) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("format-").tempdir_in(scratch)?;
        let mut real = root.to_owned();
        let mut copy = folder.path().to_owned();
        for name in file.strip_prefix(root).map_err(io::Error::other)? {
            fs::create_dir_all(&copy)?;
            let entries = fs::read_dir(&real).into_iter().flatten().flatten();
            for entry in entries.take(MAX_LINKS_IN_FOLDER) {
                if entry.file_name() != name {
                    symlink(entry.path(), copy.join(entry.file_name()))?;
                }
            }
            real.push(name);
            copy.push(name);
        }
        // Where letter case is ignored, a link may have this name, and must not be written through.
        if copy.ancestors().any(Path::is_symlink) {
            return Err(io::Error::other("the file's name is spelled otherwise on the disk"));
        }
        fs::write(&copy, text)?;
        Ok(Self { folder, file: copy })
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    /// The text of the copy. A link that the formatter has left in its place is not followed, since
    /// it could lead to a file that the formatter may not read.
    pub fn read(&self, limit: usize) -> io::Result<Vec<u8>> {
        if self.file.ancestors().any(Path::is_symlink) || !self.file.is_file() {
            return Err(io::Error::other("it left no regular file"));
        }
        if self.file.metadata()?.len() > limit as u64 {
            return Err(io::Error::other("it left far more than the file held"));
        }
        fs::read(&self.file)
    }
}
