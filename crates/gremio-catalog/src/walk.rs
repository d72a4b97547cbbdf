//! Bounded walks over definition folders, which follow links and survive loops.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Problem;

const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 200_000;
const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", "site-packages", "__pycache__"];

pub(crate) struct Found {
    /// As reached from the walk's folder.
    pub path: PathBuf,
    pub real: PathBuf,
    /// Whether this is the file that marks its folder, such as `SKILL.md`.
    pub marks_folder: bool,
    /// Whether the marked folder holds anything else.
    pub has_siblings: bool,
}

pub(crate) struct Walk<'a> {
    /// A file name in any letter case. Below a folder that holds it, only other such files count.
    pub marker: Option<&'a str>,
    /// Whether to look for marked folders inside marked folders.
    pub nested: bool,
    /// Whether to take a file with this lower-case name, this many folders down.
    pub takes: &'a dyn Fn(&str, usize) -> bool,
}

struct State<'a> {
    visited: HashSet<PathBuf>,
    entries: usize,
    found: Vec<Found>,
    problems: &'a mut Vec<Problem>,
    open: &'a mut Vec<PathBuf>,
}

impl Walk<'_> {
    /// The wanted files below `folder` in name order. A missing folder holds none.
    pub fn run(&self, folder: &Path, problems: &mut Vec<Problem>) -> Vec<Found> {
        self.run_noting(folder, problems, &mut Vec::new())
    }

    /// Also notes the folders that are neither marked nor inside a marked one: where more may appear.
    pub fn run_noting(
        &self,
        folder: &Path,
        problems: &mut Vec<Problem>,
        open: &mut Vec<PathBuf>,
    ) -> Vec<Found> {
        let real = match fs::canonicalize(folder) {
            Ok(real) if real.is_dir() => real,
            Err(error) if folder.is_symlink() => {
                problems.push(broken_link(folder, &error));
                return Vec::new();
            }
            _ => return Vec::new(),
        };
        let mut state =
            State { visited: HashSet::new(), entries: 0, found: Vec::new(), problems, open };
        self.visit(folder, &real, 0, false, &mut state);
        if state.entries > MAX_ENTRIES {
            let message =
                "holds over 200,000 entries and the rest were not read; move other files out";
            state.problems.push(Problem::error(folder, "too-many-files", message));
        }
        state.found
    }

    fn visit(&self, folder: &Path, real: &Path, depth: usize, inside: bool, state: &mut State) {
        if state.entries > MAX_ENTRIES || !state.visited.insert(real.to_path_buf()) {
            return;
        }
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
        entries.sort_by(|a, b| (a.1.is_symlink(), &a.0).cmp(&(b.1.is_symlink(), &b.0)));
        let marker = self.marker.and_then(|marker| {
            entries
                .iter()
                .position(|(name, kind)| name.eq_ignore_ascii_case(marker) && !kind.is_dir())
        });
        let inside = inside || (marker.is_some() && depth > 0);
        state.open.extend((!inside).then(|| folder.to_path_buf()));
        for (index, (name, kind)) in entries.iter().enumerate() {
            let (lower, marks_folder) =
                (name.to_string_lossy().to_lowercase(), marker == Some(index));
            let wanted = marks_folder || (!inside && (self.takes)(&lower, depth));
            let hidden = lower.starts_with('.') && ![".system", ".curated"].contains(&&*lower);
            let enters = (self.nested || !inside) && !DEPENDENCY_FOLDERS.contains(&&*lower);
            if hidden || !(wanted || (enters && !kind.is_file())) {
                continue;
            }
            let (path, mut target) = (folder.join(name), real.join(name));
            let mut is_folder = kind.is_dir();
            if kind.is_symlink() {
                match fs::canonicalize(&target) {
                    Ok(followed) if real.starts_with(&followed) => {
                        let message =
                            "is a symlink loop, back to a folder that holds it; remove it";
                        state.problems.push(Problem::warning(&path, "symlink-loop", message));
                        continue;
                    }
                    Ok(followed) => (is_folder, target) = (followed.is_dir(), followed),
                    Err(error) => {
                        state.problems.push(broken_link(&path, &error));
                        continue;
                    }
                }
            }
            if !is_folder && wanted {
                let has_siblings = entries.len() > 1;
                state.found.push(Found { path, real: target, marks_folder, has_siblings });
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
