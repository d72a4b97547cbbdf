//! Protection for what the kernel cannot protect: a name that does not exist yet, a link, and
//! a file in a writable folder where there are no mounts.
//!
//! The supervisor carries a sweep out after `fork`, so [`Sweep::run`] must not allocate.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, CWD, FileType, Mode, OFlags};

use crate::paths::c_path;

/// Starts the suffix of what is set aside. The sandbox's mark and some random letters follow.
const SUFFIX: &str = ".blocked-";
const MARK_LETTERS: usize = 4;
const RANDOM_LETTERS: usize = 6;
/// Files of settings are far smaller, and each guarded one is held in memory.
const MAX_KEPT_BYTES: u64 = 1 << 20;

/// A protected folder with more entries than this is guarded only in part.
#[cfg(target_os = "linux")]
const MAX_GUARDS: usize = 2000;

#[derive(Clone)]
pub(crate) struct Sweep {
    guards: Vec<Guard>,
    /// Files, and folders if they are still empty, that were made for this command.
    stand_ins: Vec<CString>,
    /// Tells what this sweep sets aside from what other runs have left.
    mark: u16,
    random: fastrand::Rng,
}

#[derive(Clone)]
struct Guard {
    /// Each path from a writable place down to the guarded one.
    steps: Vec<Step>,
    expected: Expected,
    /// Whether it is checked while the command runs too, since git acts on it at once.
    urgent: bool,
}

#[derive(Clone)]
enum Expected {
    Absent,
    /// A link that holds this target.
    Link(CString),
    File(Vec<u8>, Mode),
    /// A folder that holds no entries but those with these names.
    #[cfg(target_os = "linux")]
    Entries(Vec<CString>),
    /// A person has agreed to what is there now.
    Anything,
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
        Self::marked(0)
    }
}

/// The path that `aside` had before a sweep renamed it, and that sweep's mark.
pub(crate) fn origin_of(aside: &Path) -> Option<(PathBuf, u16)> {
    let (name, suffix) = aside.file_name()?.to_str()?.rsplit_once(SUFFIX)?;
    if suffix.len() != MARK_LETTERS + RANDOM_LETTERS {
        return None;
    }
    let mark = u16::from_str_radix(suffix.get(..MARK_LETTERS)?, 16).ok()?;
    Some((aside.with_file_name(name), mark))
}

impl Sweep {
    pub fn marked(mark: u16) -> Self {
        Self { guards: Vec::new(), stand_ins: Vec::new(), mark, random: fastrand::Rng::new() }
    }

    pub fn keep_absent(&mut self, root: &Path, path: &Path, urgent: bool) {
        self.guard(root, path, Expected::Absent, urgent);
    }

    pub fn keep_link(&mut self, root: &Path, link: &Path) {
        if let Ok(target) = link.read_link() {
            self.guard(root, link, Expected::Link(c_path(&target)), false);
        }
    }

    /// Has a small file, or a folder of them, put back as it is now.
    #[cfg(target_os = "linux")]
    pub fn keep_content(&mut self, root: &Path, path: &Path) {
        let Ok(stat) = fs::lstat(path) else { return };
        let kind = FileType::from_raw_mode(stat.st_mode);
        if kind == FileType::Symlink {
            self.keep_link(root, path);
        } else if kind == FileType::Directory && self.guards.len() < MAX_GUARDS {
            let names: Vec<_> =
                crate::paths::entries(path).map(|entry| entry.file_name()).collect();
            let known = names.iter().map(|name| c_path(name.as_ref())).collect();
            self.guard(root, path, Expected::Entries(known), false);
            for name in names.iter().filter(|name| !is_set_aside(name.as_bytes())) {
                self.keep_content(root, &path.join(name));
            }
        } else {
            self.keep_file(root, path);
        }
    }

    /// Has a small file put back as it is now. Returns whether it is one.
    pub fn keep_file(&mut self, root: &Path, path: &Path) -> bool {
        if let Ok(stat) = fs::lstat(path)
            && FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile
            && stat.st_size as u64 <= MAX_KEPT_BYTES
            && let Ok(content) = std::fs::read(path)
        {
            let mode = Mode::from_raw_mode(stat.st_mode);
            self.guard(root, path, Expected::File(content, mode), false);
            return true;
        }
        false
    }

    fn guard(&mut self, root: &Path, path: &Path, expected: Expected, urgent: bool) {
        self.guards.push(Guard { steps: self.steps(root, path), expected, urgent });
    }

    /// The numbers of the guards that would undo a change to `path`.
    pub fn guards_of(&self, path: &Path) -> Vec<usize> {
        let concerns = |guard: &Guard| {
            let Some(last) = guard.steps.last() else { return false };
            let guarded = as_path(&last.path);
            path.starts_with(guarded) || guarded.starts_with(path)
        };
        (0..self.guards.len()).filter(|number| concerns(&self.guards[*number])).collect()
    }

    /// The old expectation is leaked, since the supervisor must not call the allocator.
    pub fn release(&mut self, number: usize) {
        if let Some(guard) = self.guards.get_mut(number) {
            std::mem::forget(std::mem::replace(&mut guard.expected, Expected::Anything));
        }
    }

    pub fn remove(&mut self, stand_in: &Path) {
        self.stand_ins.push(c_path(stand_in));
    }

    pub fn has_urgent(&self) -> bool {
        self.guards.iter().any(|guard| guard.urgent)
    }

    fn steps(&self, root: &Path, path: &Path) -> Vec<Step> {
        let suffix = format!("{SUFFIX}{:04x}{}\0", self.mark, "x".repeat(RANDOM_LETTERS));
        let step = |path: &Path| Step {
            parent: c_path(path.parent().unwrap_or(root)),
            path: c_path(path),
            aside: [path.as_os_str().as_bytes(), suffix.as_bytes()].concat(),
        };
        let mut steps: Vec<_> =
            path.ancestors().take_while(|folder| *folder != root).map(step).collect();
        steps.reverse();
        steps
    }

    pub fn run_urgent(&mut self) {
        for guard in self.guards.iter_mut().filter(|guard| guard.urgent) {
            guard.enforce(&mut self.random);
        }
    }

    pub fn run_guards(&mut self) {
        for guard in &mut self.guards {
            guard.enforce(&mut self.random);
        }
    }

    pub fn run(&mut self) {
        self.run_guards();
        for path in &self.stand_ins {
            let _ = fs::rmdir(path.as_c_str()).or_else(|_| fs::unlink(path.as_c_str()));
        }
    }

    /// The folders in which it may set something aside.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let parents = self.guards.iter().flat_map(|guard| &guard.steps).map(|step| &step.parent);
        parents.chain(self.guards.iter().filter_map(Guard::kept_folder)).map(|path| as_path(path))
    }
}

impl Guard {
    fn kept_folder(&self) -> Option<&CString> {
        match self.expected {
            #[cfg(target_os = "linux")]
            Expected::Entries(_) => self.steps.last().map(|step| &step.path),
            _ => None,
        }
    }

    fn enforce(&mut self, random: &mut fastrand::Rng) {
        if matches!(self.expected, Expected::Anything) {
            return;
        }
        let Some((last, folders)) = self.steps.split_last_mut() else { return };
        for folder in folders.iter_mut() {
            // A link on the way leads out of the writable place, where nothing may be renamed.
            if folder.kind() == Some(FileType::Symlink) {
                folder.set_aside(random);
            }
        }
        match &self.expected {
            Expected::Absent if last.kind().is_some() => last.set_aside(random),
            Expected::Link(target) if !last.is_link_to(target) => {
                if last.kind().is_some() {
                    last.set_aside(random);
                }
                let _ = fs::symlink(target.as_c_str(), last.path.as_c_str());
            }
            Expected::File(content, mode) if !last.holds(content) => {
                for folder in folders {
                    let _ = fs::mkdir(folder.path.as_c_str(), Mode::from_raw_mode(0o777));
                }
                // An empty file is set aside in place of a deleted one, so that it is reported too.
                last.create(&[], *mode);
                last.set_aside(random);
                last.create(content, *mode);
            }
            #[cfg(target_os = "linux")]
            Expected::Entries(known) => {
                if last.kind().is_some_and(|kind| kind != FileType::Directory) {
                    last.set_aside(random);
                }
                let _ = fs::mkdir(last.path.as_c_str(), Mode::from_raw_mode(0o777));
                last.set_aside_new_entries(known, random);
            }
            _ => {}
        }
    }
}

impl Step {
    fn kind(&self) -> Option<FileType> {
        fs::lstat(self.path.as_c_str()).ok().map(|stat| FileType::from_raw_mode(stat.st_mode))
    }

    fn is_link_to(&self, target: &CStr) -> bool {
        let mut held = [0; 4096];
        let length = fs::readlinkat_raw(CWD, self.path.as_c_str(), &mut held[..]);
        length.is_ok_and(|length| held[..length] == *target.to_bytes())
    }

    fn holds(&self, mut content: &[u8]) -> bool {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let Ok(file) = fs::open(self.path.as_c_str(), flags, Mode::empty()) else { return false };
        let mut buffer = [0; 4096];
        loop {
            match rustix::io::read(&file, &mut buffer[..]) {
                Ok(0) => return content.is_empty(),
                Ok(count) if content.starts_with(&buffer[..count]) => content = &content[count..],
                _ => return false,
            }
        }
    }

    /// Does nothing if something has the name already.
    fn create(&self, mut content: &[u8], mode: Mode) {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let Ok(file) = fs::open(self.path.as_c_str(), flags, mode) else { return };
        while let Ok(count @ 1..) = rustix::io::write(&file, content) {
            content = &content[count..];
        }
    }

    #[cfg(target_os = "linux")]
    fn set_aside_new_entries(&mut self, known: &[CString], random: &mut fastrand::Rng) {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        // The command may have closed the folder to keep its file there.
        if let Ok(stat) = fs::lstat(self.path.as_c_str())
            && let mode = Mode::from_raw_mode(stat.st_mode)
            && !mode.contains(Mode::RWXU)
        {
            let _ = fs::chmod(self.path.as_c_str(), mode | Mode::RWXU);
        }
        let Ok(folder) = fs::open(self.path.as_c_str(), flags, Mode::empty()) else { return };
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut entries = fs::RawDir::new(&folder, &mut buffer);
        while let Some(Ok(entry)) = entries.next() {
            let name = entry.file_name();
            let is_known = [c".", c".."].contains(&name) || known.iter().any(|old| **old == *name);
            if is_known || is_set_aside(name.to_bytes()) {
                continue;
            }
            self.draw_letters(random);
            let suffix = &self.aside[self.path.count_bytes()..];
            // A name has at most 255 bytes, and so has the new one.
            let kept = &name.to_bytes()[..name.count_bytes().min(256 - suffix.len())];
            let mut aside = [0; 256];
            aside[..kept.len()].copy_from_slice(kept);
            aside[kept.len()..][..suffix.len()].copy_from_slice(suffix);
            if let Ok(aside) = CStr::from_bytes_until_nul(&aside) {
                let _ = fs::renameat(&folder, name, &folder, aside);
            }
        }
    }

    fn draw_letters(&mut self, random: &mut fastrand::Rng) {
        for letter in self.aside.iter_mut().rev().skip(1).take(RANDOM_LETTERS) {
            *letter = random.u8(b'a'..=b'z');
        }
    }

    /// Renames rather than deletes: it may have been a person who made the file meanwhile.
    fn set_aside(&mut self, random: &mut fastrand::Rng) {
        self.draw_letters(random);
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

#[cfg(target_os = "linux")]
fn is_set_aside(name: &[u8]) -> bool {
    let start = name.len().saturating_sub(SUFFIX.len() + MARK_LETTERS + RANDOM_LETTERS);
    name[start..].starts_with(SUFFIX.as_bytes())
}

fn as_path(path: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(path.to_bytes()))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_kept_folder_is_put_back_and_what_was_added_is_set_aside() {
        let root = tempfile::tempdir().unwrap();
        let hooks = root.path().join("hooks");
        fs::create_dir_all(hooks.join("lib")).unwrap();
        fs::write(hooks.join("pre-commit"), "old").unwrap();
        let mut sweep = Sweep::marked(7);
        sweep.keep_content(root.path(), &hooks);
        for name in ["pre-commit", "post-commit", "lib/new"] {
            fs::write(hooks.join(name), "new").unwrap();
        }
        sweep.run();
        sweep.run();

        assert_eq!(fs::read_to_string(hooks.join("pre-commit")).unwrap(), "old");
        assert!(!hooks.join("post-commit").exists() && !hooks.join("lib/new").exists());
        let folders: std::collections::BTreeSet<&Path> = sweep.folders().collect();
        let entries = folders.into_iter().flat_map(crate::paths::entries);
        let mut moved: Vec<_> = entries.filter_map(|entry| origin_of(&entry.path())).collect();
        moved.sort();
        assert_eq!(
            moved,
            ["lib/new", "post-commit", "pre-commit"].map(|name| (hooks.join(name), 7))
        );
    }
}
