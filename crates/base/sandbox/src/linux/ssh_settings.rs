//! A copy of the system's settings for ssh, which a command sees in their place.
//!
//! In a user namespace, root's files seem to be nobody's. Ssh refuses to start if a file that its
//! settings include has such an owner, and most distributions ship one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use globset::Glob;
use gremio_sys::files::{self, Mode};

use crate::paths::entries;

const SYSTEM_FILE: &str = "/etc/ssh/ssh_config";
/// A file may include itself.
const MAX_FILES: usize = 64;

pub(crate) struct SshSettings {
    pub original: PathBuf,
    pub copy: PathBuf,
}

impl SshSettings {
    /// Returns `None` where no copy is needed, or none can be made.
    pub fn prepare(scratch: &Path) -> Option<Self> {
        if rustix::process::geteuid().is_root() {
            return None;
        }
        Self::of(Path::new(SYSTEM_FILE), &scratch.join("ssh"))
    }

    fn of(file: &Path, folder: &Path) -> Option<Self> {
        let original = file.canonicalize().ok()?;
        let mut copier = Copier { base: file.parent()?, folder, count: 0 };
        if !copier.path(0).exists() {
            files::create_private_folder(folder).ok()?;
            copier.copy(file).ok()?;
        }
        copier.path(1).exists().then(|| Self { original, copy: copier.path(0) })
    }
}

struct Copier<'a> {
    /// What a relative `Include` counts from.
    base: &'a Path,
    folder: &'a Path,
    count: usize,
}

impl Copier<'_> {
    fn path(&self, number: usize) -> PathBuf {
        self.folder.join(number.to_string())
    }

    /// Each `Include` of the copy names copies.
    fn copy(&mut self, file: &Path) -> io::Result<PathBuf> {
        let text = fs::read_to_string(file)?;
        let copy = self.path(self.count);
        self.count += 1;
        let mut lines = String::new();
        for line in text.lines() {
            let mut words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
            if !words.next().is_some_and(|key| key.eq_ignore_ascii_case("include")) {
                lines += &format!("{line}\n");
                continue;
            }
            let base = self.base;
            for included in words.flat_map(|pattern| matches(&base.join(pattern))) {
                if self.count < MAX_FILES {
                    lines += &format!("Include \"{}\"\n", self.copy(&included)?.display());
                }
            }
        }
        files::replace(&copy, lines, Mode::Private)?;
        Ok(copy)
    }
}

/// The files that a pattern with wildcards in its last part names, in order.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    let Ok(glob) = Glob::new(&pattern.to_string_lossy()) else { return Vec::new() };
    let glob = glob.compile_matcher();
    let beside = entries(pattern.parent().unwrap_or(pattern)).map(|entry| entry.path());
    let mut found: Vec<PathBuf> =
        beside.filter(|path| glob.is_match(path) && path.is_file()).collect();
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn ssh_reads_the_same_settings_from_the_copies_alone() {
        let top = tempfile::tempdir().unwrap();
        let system = top.path().join("etc");
        fs::create_dir_all(system.join("d")).unwrap();
        let main = system.join("ssh_config");
        fs::write(&main, "Include d/*.conf\nPort 1\nUser last\n").unwrap();
        assert!(SshSettings::of(&main, &top.path().join("none")).is_none());

        fs::write(system.join("d/1.conf"), "Host a.test\n  include=\"policy\"\n").unwrap();
        fs::write(system.join("d/2.conf"), "Port 3\nUser second\n").unwrap();
        fs::write(system.join("policy"), "Port 2\n").unwrap();
        let settings = SshSettings::of(&main, &top.path().join("copies")).unwrap();
        fs::remove_dir_all(system).unwrap();
        let ssh = Command::new("ssh").arg("-GF").arg(settings.copy).arg("a.test").output().unwrap();
        let read = String::from_utf8(ssh.stdout).unwrap();
        assert!(read.contains("\nport 2\n") && read.contains("\nuser second\n"), "{read}");
    }
}
