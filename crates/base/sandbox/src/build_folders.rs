//! What builds need to write in a project that is read-only and has no overlay.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Setup;
use crate::paths::{entries, is_present, resolve};
use crate::sweep::Sweep;

/// Folders that hold no sources, for a project in which git cannot tell.
const GENERATED: &[&str] = &[".git", ".gradle", ".venv", "node_modules", "target"];

pub(crate) struct Survey {
    pub project_id: u64,
    /// Whether a source file has a second name, through which it could be written.
    pub has_hard_links: bool,
    pub outputs: Vec<Output>,
}

pub(crate) enum Output {
    Folder(PathBuf),
    /// Cargo refuses to build without writing a lock file beside the manifest.
    MissingLock(PathBuf),
}

impl Output {
    pub fn path(&self) -> &Path {
        let (Self::Folder(path) | Self::MissingLock(path)) = self;
        path
    }

    /// Creates the output if need be, for the sweep to remove. Returns whether it can be granted.
    pub fn prepare(&self, sweep: &mut Sweep) -> bool {
        match self {
            Self::Folder(path) if is_present(path) => path.is_dir(),
            Self::Folder(path) => fs::create_dir(path).map(|()| sweep.remove(path)).is_ok(),
            Self::MissingLock(path) => File::create_new(path).map(|_| sweep.remove(path)).is_ok(),
        }
    }
}

#[derive(Default)]
struct Sources {
    tracked: BTreeSet<PathBuf>,
    /// The files that are neither tracked nor ignored.
    untracked: BTreeSet<PathBuf>,
}

pub(crate) fn survey(setup: &Setup, project: &Path) -> Survey {
    let sources = list_with_git(setup, project).unwrap_or_else(|| {
        let mut sources = Sources::default();
        walk(project, &mut sources.untracked);
        sources
    });
    let files = || sources.tracked.iter().chain(&sources.untracked);
    let has_hard_links = files().any(|file| {
        file.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.nlink() > 1)
    });

    let mut outputs = Vec::new();
    for manifest in files().filter(|_| !has_hard_links) {
        let names: &[&str] = match manifest.file_name().and_then(OsStr::to_str) {
            Some("pom.xml") => &["target"],
            Some("build.gradle" | "build.gradle.kts") => &["build", ".gradle"],
            Some("package.json") => {
                &["node_modules/.cache", "node_modules/.vite", "node_modules/.vite-temp"]
            }
            _ => &[],
        };
        for name in names {
            let folder = manifest.with_file_name(name);
            let holds_sources = holds(&sources.tracked, &folder)
                || (holds(&sources.untracked, &folder) && *name == "build");
            if !holds_sources && resolve(&folder).links.is_empty() {
                outputs.push(Output::Folder(folder));
            }
        }
    }
    let lock = project.join("Cargo.lock");
    if project.join("Cargo.toml").is_file() && !sources.tracked.contains(&lock) {
        outputs.push(Output::MissingLock(lock));
    }

    let mut hasher = DefaultHasher::new();
    project.hash(&mut hasher);
    Survey { project_id: hasher.finish(), has_hard_links, outputs }
}

/// The folders that builds make at the top of `project`, going by the manifests there.
#[cfg(target_os = "linux")]
pub(crate) fn usual_outputs(project: &Path) -> Vec<Output> {
    const OUTPUTS: [(&str, &[&str]); 6] = [
        ("Cargo.toml", &["target"]),
        ("pom.xml", &["target"]),
        ("build.gradle", &["build", ".gradle"]),
        ("build.gradle.kts", &["build", ".gradle"]),
        ("package.json", &["node_modules", "dist"]),
        ("pyproject.toml", &[".venv", ".pytest_cache"]),
    ];
    let in_use = OUTPUTS.iter().filter(|(manifest, _)| project.join(manifest).is_file());
    in_use.flat_map(|(_, names)| *names).map(|name| Output::Folder(project.join(name))).collect()
}

fn holds(files: &BTreeSet<PathBuf>, folder: &Path) -> bool {
    files.range(folder.to_owned()..).next().is_some_and(|file| file.starts_with(folder))
}

fn list_with_git(setup: &Setup, project: &Path) -> Option<Sources> {
    let mut git = gremio_sys::git::command([
        ("HOME", setup.home.as_os_str()),
        ("PATH", setup.find_program("git")?.parent()?.as_os_str()),
    ]);
    git.current_dir(project).args(["-c", "safe.directory=*"]);
    git.args(["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"]);
    let output = gremio_sys::git::output(&mut git, b"").ok()?;
    let mut sources = Sources::default();
    for record in output.split(|byte| *byte == 0) {
        if let [tag, b' ', name @ ..] = record {
            let set = if *tag == b'?' { &mut sources.untracked } else { &mut sources.tracked };
            set.insert(project.join(OsStr::from_bytes(name)));
        }
    }
    Some(sources)
}

fn walk(folder: &Path, files: &mut BTreeSet<PathBuf>) {
    for entry in entries(folder) {
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.insert(entry.path());
        } else if !GENERATED.iter().any(|name| entry.file_name() == *name) {
            walk(&entry.path(), files);
        }
    }
}
