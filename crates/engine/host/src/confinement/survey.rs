//! Finds the `.env` files, the ignore files and the harnesses' settings, anywhere in a project.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use gremio_catalog::{Places, guarded, is_env_file};

use super::built::is_passed_over;
use super::tree::{Finding, Kind, Tree};
use gremio_sys::lock;

#[derive(Clone, Copy)]
enum Mark {
    EnvFile,
    IgnoreFile,
    Settings,
}

#[derive(Default)]
pub(super) struct Surveys(Mutex<HashMap<PathBuf, Tree<Mark>>>);

#[derive(Default)]
pub(super) struct Survey {
    pub env_files: Vec<PathBuf>,
    pub ignore_files: Vec<PathBuf>,
    pub settings: Vec<PathBuf>,
}

impl Surveys {
    pub fn of(&self, places: &Places) -> Survey {
        // The folders in a home are other projects, and macOS asks the user before listing some.
        let most_folders = if places.home.starts_with(&places.root) { 1 } else { usize::MAX };
        let mut trees = lock(&self.0);
        let tree =
            trees.entry(places.root.clone()).or_insert_with(|| Tree::new(places.root.clone()));
        let mut survey = Survey::default();
        for (path, mark) in tree.search(most_folders, &|path, kind| judge(path, kind, &places.root))
        {
            match mark {
                Mark::EnvFile => survey.env_files.push(path),
                Mark::IgnoreFile => survey.ignore_files.push(path),
                Mark::Settings => survey.settings.push(path),
            }
        }
        survey
    }
}

fn judge(path: &Path, kind: Kind, root: &Path) -> Finding<Mark> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mark = match kind {
        Kind::File | Kind::Link if is_env_file(path) => Some(Mark::EnvFile),
        _ if !is_settings(path, &name) => None,
        _ if guarded::is_ignore_file(path) => Some(Mark::IgnoreFile),
        _ => Some(Mark::Settings),
    };
    Finding { mark, enter: kind == Kind::Folder && mark.is_none() && !is_passed_over(path, root) }
}

fn is_settings(path: &Path, name: &str) -> bool {
    // Project generators write an editor's settings, and the folder must stay free to move.
    let is_editors = || path.parent().is_some_and(|folder| folder.ends_with(".vscode"));
    guarded::names().any(|known| known.ends_with(name) && path.ends_with(known)) && !is_editors()
}
