//! Bounded walks over definition folders, which follow links and survive loops.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Problem;

const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 200_000;
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", "site-packages", "__pycache__"];

/// A file that a walk took.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Found {
    /// Its path as it was reached from the walk's folder.
    pub path: PathBuf,
    /// Its real path, if that is another.
    target: Option<PathBuf>,
    /// Whether this is the file that marks its folder, such as `SKILL.md`.
    pub marks_folder: bool,
    /// Whether the marked folder may hold `tools` or `agents`.
    pub has_extras: bool,
}

impl Found {
    fn new(path: PathBuf, real: PathBuf, marks_folder: bool, has_extras: bool) -> Self {
        Self { target: (real.as_os_str() != path).then_some(real), path, marks_folder, has_extras }
    }

    /// A file that a dialect or a setting names.
    pub fn named(path: &Path) -> Self {
        let marks_folder =
            path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"));
        Self::new(path.into(), crate::resolve(path), marks_folder, true)
    }

    pub fn real(&self) -> &Path {
        self.target.as_ref().unwrap_or(&self.path)
    }
}

#[derive(Default)]
pub(crate) struct Walked {
    /// The files that were taken, in the order of their names.
    pub found: Vec<Found>,
    /// The folders that are neither marked nor inside a marked one: where more may appear.
    pub open: Vec<PathBuf>,
    /// Every folder that was listed, with its stamp from before that.
    pub listed: Vec<(PathBuf, u64)>,
    /// Whether it met no problem.
    pub is_clean: bool,
}

/// Which files a walk takes.
pub(crate) struct Walk<'a> {
    /// The name, in any letter case, of a file that marks its folder. Below a marked folder, only
    /// other such files count.
    pub marker: Option<&'a str>,
    /// Whether to look for marked folders inside marked folders.
    pub nested: bool,
    /// Whether to take a file with this lower-case name, this many folders down.
    pub takes: &'a dyn Fn(&str, usize) -> bool,
}

struct State<'a> {
    visited: HashSet<PathBuf>,
    entries: usize,
    walked: Walked,
    problems: &'a mut Vec<Problem>,
}

impl Walk<'_> {
    /// Walks `folder`. One that is missing holds nothing.
    pub fn run(&self, folder: &Path, problems: &mut Vec<Problem>) -> Walked {
        let known = problems.len();
        let real = match fs::canonicalize(folder) {
            Ok(real) if real.is_dir() => real,
            Err(error) if folder.is_symlink() => {
                problems.push(broken_link(folder, &error));
                return Walked::default();
            }
            _ => return Walked::default(),
        };
        let mut state =
            State { visited: HashSet::new(), entries: 0, walked: Walked::default(), problems };
        self.visit(folder, &real, 0, false, &mut state);
        if state.entries > MAX_ENTRIES {
            let message =
                "holds over 200,000 entries and the rest were not read; move other files out";
            state.problems.push(Problem::error(folder, "too-many-files", message));
        }
        Walked { is_clean: state.problems.len() == known, ..state.walked }
    }

    /// `real` is `folder` with no links, and `inside` says whether a marked folder holds it.
    fn visit(&self, folder: &Path, real: &Path, depth: usize, inside: bool, state: &mut State) {
        if state.entries > MAX_ENTRIES || !state.visited.insert(real.to_path_buf()) {
            return;
        }
        state.walked.listed.push((folder.into(), crate::stamp(real)));
        let mut entries = match fs::read_dir(real) {
            Ok(entries) => entries
                .flatten()
                .take(MAX_ENTRIES + 1)
                .filter_map(|entry| Some((entry.file_name(), entry.file_type().ok()?)))
                .collect::<Vec<_>>(),
            Err(error) => {
                let message = format!("cannot be read: {error}; check its permissions");
                return state.problems.push(Problem::error(folder, "unreadable", message));
            }
        };
        state.entries += entries.len();
        if entries.iter().any(|(name, _)| name == "pyvenv.cfg") {
            return;
        }
        // Real folders go first, so that a link to a sibling does not lend it its name.
        entries.sort_by(|(name, kind), (other_name, other_kind)| {
            kind.is_symlink().cmp(&other_kind.is_symlink()).then_with(|| name.cmp(other_name))
        });
        let marker = self.marker.and_then(|marker| {
            entries
                .iter()
                .position(|(name, kind)| name.eq_ignore_ascii_case(marker) && !kind.is_dir())
        });
        let inside = inside || (marker.is_some() && depth > 0);
        if !inside {
            state.walked.open.push(folder.into());
        }
        for (index, (name, kind)) in entries.iter().enumerate() {
            let lower = name.to_string_lossy().to_lowercase();
            let marks_folder = marker == Some(index);
            let wanted = marks_folder || (!inside && (self.takes)(&lower, depth));
            let hidden = lower.starts_with('.') && ![".system", ".curated"].contains(&&*lower);
            let enters = (self.nested || !inside) && !DEPENDENCY_FOLDERS.contains(&&*lower);
            if hidden || !(wanted || (enters && !kind.is_file())) {
                continue;
            }
            let path = folder.join(name);
            let mut target = real.join(name);
            let mut is_folder = kind.is_dir();
            if kind.is_symlink() {
                match fs::canonicalize(&target) {
                    Ok(followed) if real.starts_with(&followed) => {
                        let message =
                            "is a symlink loop, back to a folder that holds it; remove it";
                        state.problems.push(Problem::warning(&path, "symlink-loop", message));
                        continue;
                    }
                    Ok(followed) => {
                        is_folder = followed.is_dir();
                        target = followed;
                    }
                    Err(error) => {
                        state.problems.push(broken_link(&path, &error));
                        continue;
                    }
                }
            }
            if !is_folder && wanted {
                let is_extra = |name: &OsStr| {
                    ["tools", "agents"].iter().any(|extra| name.eq_ignore_ascii_case(extra))
                };
                let has_extras = marks_folder && entries.iter().any(|(name, _)| is_extra(name));
                state.walked.found.push(Found::new(path, target, marks_folder, has_extras));
            } else if is_folder && enters && depth < MAX_DEPTH {
                self.visit(&path, &target, depth + 1, inside, state);
            } else if is_folder && !inside {
                let message = "is more than 6 folders down and was not read; move it up";
                state.problems.push(Problem::warning(&path, "too-deep", message));
            }
        }
    }
}

fn broken_link(path: &Path, error: &std::io::Error) -> Problem {
    match error.kind() {
        ErrorKind::NotFound => {
            Problem::warning(path, "broken-link", "is a symlink to nothing; mend or remove it")
        }
        _ => {
            let message =
                format!("is a symlink loop or cannot be followed: {error}; mend or remove it");
            Problem::warning(path, "symlink-loop", message)
        }
    }
}
