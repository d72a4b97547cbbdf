//! The ignore files that lie anywhere in the project. The catalog reads only those on the way to
//! the working directory, and only once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gremio_sys::lock;

use super::{Match, Policy, Ruling};
use crate::dialect::ignore_files;
use crate::permission::{RuleSet, Subject};

/// What the ignore files of each folder listed when a path in it was first judged.
#[derive(Debug, Default)]
pub(super) struct IgnoreFiles(Mutex<HashMap<PathBuf, Vec<RuleSet>>>);

impl Policy {
    /// The denial of a path by an ignore file in one of the project's folders that hold it.
    pub(super) fn judge_by_ignore_files(&self, key: &str, subject: &Subject) -> Option<Ruling> {
        let ("read", Subject::Path(path)) = (key, subject) else { return None };
        let root = &self.places.root;
        let mut known = lock(&self.ignore_files.0);
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
            if !known.contains_key(folder) {
                let files = ignore_files::names().map(|name| folder.join(name));
                known.insert(folder.into(), files.filter_map(|file| rules_of(&file)).collect());
            }
            for set in &known[folder] {
                if let Some(rule) = set.decide(key, subject, root) {
                    return Some(self.ruling(Match { set, rule }));
                }
            }
        }
        None
    }

    /// Has later rulings read the ignore files again.
    pub fn forget_ignore_files(&self) {
        lock(&self.ignore_files.0).clear();
    }

    /// Makes rules of those `files` that are ignore files, for a caller that searches for all that
    /// is denied instead of asking about one path.
    pub fn with_ignore_files(&self, files: &[PathBuf]) -> Self {
        let mut sets = self.settings.to_vec();
        for set in files.iter().filter_map(|file| rules_of(file)) {
            let is_same = |known: &RuleSet| {
                known.origin.path == set.origin.path && known.ignored() == set.ignored()
            };
            if !sets.iter().any(is_same) {
                sets.push(set);
            }
        }
        Self { settings: sets.into(), ..self.clone() }
    }
}

fn rules_of(file: &Path) -> Option<RuleSet> {
    Some(ignore_files::limit_of(file)?.finish())
}
