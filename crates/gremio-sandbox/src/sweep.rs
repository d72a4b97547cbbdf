//! Protection for what the kernel cannot protect: a name that does not exist yet, and a link.
//!
//! The supervisor carries a sweep out after `fork`, so [`Sweep::run`] must not allocate.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode};

use crate::paths::entries;

const RANDOM_LETTERS: usize = 6;

#[derive(Clone)]
pub(crate) struct Sweep {
    guards: Vec<Guard>,
    /// Files, and folders if they are still empty, that were made for this command.
    stand_ins: Vec<CString>,
    /// Starts the suffix of whatever this sweep sets aside.
    mark: String,
    random: fastrand::Rng,
}

#[derive(Clone)]
struct Guard {
    /// Each path from a writable place down to the guarded one.
    steps: Vec<Step>,
    /// What the guarded link holds; `None` for a path that must stay absent.
    target: Option<CString>,
    /// Checked while the command runs too, since git acts on it at once.
    urgent: bool,
}

#[derive(Clone)]
struct Step {
    parent: CString,
    path: CString,
    /// The path with a suffix that ends in letters yet to be drawn, then a NUL.
    aside: Vec<u8>,
}

impl Default for Sweep {
    fn default() -> Self {
        let mut random = fastrand::Rng::new();
        let mark = format!(".blocked-{:04x}", random.u16(..));
        Self { guards: Vec::new(), stand_ins: Vec::new(), mark, random }
    }
}

impl Sweep {
    pub fn keep_absent(&mut self, root: &Path, path: &Path, urgent: bool) {
        self.guards.push(Guard { steps: self.steps(root, path), target: None, urgent });
    }

    pub fn keep_link(&mut self, root: &Path, link: &Path) {
        if let Ok(target) = link.read_link() {
            let target = Some(c_path(&target));
            self.guards.push(Guard { steps: self.steps(root, link), target, urgent: false });
        }
    }

    pub fn remove(&mut self, stand_in: &Path) {
        self.stand_ins.push(c_path(stand_in));
    }

    pub fn has_urgent(&self) -> bool {
        self.guards.iter().any(|guard| guard.urgent)
    }

    fn steps(&self, root: &Path, path: &Path) -> Vec<Step> {
        let step = |path: &Path| {
            let suffix = [self.mark.as_bytes(), &[b'x'; RANDOM_LETTERS], b"\0"].concat();
            Step {
                parent: c_path(path.parent().unwrap_or(root)),
                path: c_path(path),
                aside: [path.as_os_str().as_bytes(), &suffix].concat(),
            }
        };
        let mut steps: Vec<_> = path.ancestors().take_while(|it| *it != root).map(step).collect();
        steps.reverse();
        steps
    }

    pub fn run_urgent(&mut self) {
        for guard in self.guards.iter_mut().filter(|guard| guard.urgent) {
            guard.enforce(&mut self.random);
        }
    }

    pub fn run(&mut self) {
        for guard in &mut self.guards {
            guard.enforce(&mut self.random);
        }
        for path in &self.stand_ins {
            let _ = fs::rmdir(path.as_c_str()).or_else(|_| fs::unlink(path.as_c_str()));
        }
    }

    /// The new names of everything that was set aside.
    pub fn set_aside(&self) -> Vec<PathBuf> {
        let steps = self.guards.iter().flat_map(|guard| &guard.steps);
        let mut parents: Vec<_> = steps.map(|step| step.parent.as_bytes()).collect();
        parents.sort_unstable();
        parents.dedup();
        parents
            .into_iter()
            .flat_map(|parent| entries(Path::new(OsStr::from_bytes(parent))))
            .filter(|entry| entry.file_name().to_string_lossy().contains(&self.mark))
            .map(|entry| entry.path())
            .collect()
    }
}

impl Guard {
    fn enforce(&mut self, random: &mut fastrand::Rng) {
        let Some((last, folders)) = self.steps.split_last_mut() else { return };
        for folder in folders {
            // A link on the way leads out of the writable place, where nothing may be renamed.
            if folder.kind() == Some(FileType::Symlink) {
                folder.set_aside(random);
            }
        }
        if let Some(target) = &self.target {
            let mut held = [0; 4096];
            let length = fs::readlinkat_raw(CWD, last.path.as_c_str(), &mut held[..]);
            if length.is_ok_and(|length| held[..length] == *target.as_bytes()) {
                return;
            }
        }
        if last.kind().is_some() {
            last.set_aside(random);
        }
        if let Some(target) = &self.target {
            let _ = fs::symlink(target.as_c_str(), last.path.as_c_str());
        }
    }
}

impl Step {
    fn kind(&self) -> Option<FileType> {
        fs::lstat(self.path.as_c_str()).ok().map(|stat| FileType::from_raw_mode(stat.st_mode))
    }

    /// Renames rather than deletes: it may have been a person who made the file meanwhile.
    fn set_aside(&mut self, random: &mut fastrand::Rng) {
        for letter in self.aside.iter_mut().rev().skip(1).take(RANDOM_LETTERS) {
            *letter = random.u8(b'a'..=b'z');
        }
        let Ok(aside) = CStr::from_bytes_with_nul(&self.aside) else { return };
        if fs::rename(self.path.as_c_str(), aside).is_err()
            && let Ok(stat) = fs::stat(self.parent.as_c_str())
        {
            let mode = Mode::from_raw_mode(stat.st_mode) | Mode::RWXU;
            let _ = fs::chmod(self.parent.as_c_str(), mode);
            let _ = fs::rename(self.path.as_c_str(), aside);
        }
    }
}

/// A path with a NUL in it names nothing, and neither does the empty string.
fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}
