//! Finds where the expected answers are, so that no trial sees them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gremio_catalog::{Places, resolve};

use crate::results::{GRADING_FILE, PLAN_FILE};
use crate::suite::{EVALS_FOLDER, Kind, Suite, evals_folder_around, is_foreign};

/// The folders of suites and of results, whether or not they are run. `files` count from `root`.
pub(super) fn folders(
    root: &Path,
    files: &BTreeSet<PathBuf>,
    suites: &[&Suite],
) -> BTreeSet<PathBuf> {
    let is_ours =
        |file: &Path| suites.iter().any(|suite| !is_foreign(&root.join(file), &suite.catalog));
    let mut folders = BTreeSet::new();
    for file in files {
        if let Some(folder) = results_folder_around(file) {
            folders.insert(root.join(folder));
        } else if let Some(folder) = suite_folder_around(file)
            && is_ours(file)
        {
            folders.insert(root.join(folder));
        }
    }
    for suite in suites {
        folders.insert(suite_folder_around(&suite.file).unwrap_or(&suite.file).into());
        // Skills from outside the project are not copied, but a trial could read their evals.
        for skill_folder in suite.catalog.skills.iter().filter_map(|skill| skill.folder.as_ref()) {
            let evals = skill_folder.join(EVALS_FOLDER);
            if !evals.starts_with(root) && evals.is_dir() {
                folders.insert(evals);
            }
        }
    }
    folders
}

/// The real paths of `folders`, of the same folders in a worktree's main checkout, and of the
/// repositories whose history holds them.
pub(super) fn with_history(folders: &BTreeSet<PathBuf>, places: &Places) -> BTreeSet<PathBuf> {
    let mut paths = vec![places.root.join(".git"), places.project().join(".git")];
    for folder in folders {
        paths.push(folder.clone());
        if let Some(main_checkout) = &places.main_checkout
            && let Ok(inside) = folder.strip_prefix(&places.root)
        {
            paths.push(main_checkout.join(inside));
        }
        let mut repositories = folder.ancestors().map(|ancestor| ancestor.join(".git"));
        paths.extend(repositories.find(|repository| repository.exists()));
    }
    paths.iter().map(|path| resolve(path)).collect()
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The `evals` folder that holds `file`, if that is a suite.
fn suite_folder_around(file: &Path) -> Option<&Path> {
    Kind::of(file).and_then(|_| evals_folder_around(file))
}

/// The folder of results that `file` marks: gremio's, or agentskills.io's
/// `iteration-N/eval-NAME/VARIANT/grading.json`.
fn results_folder_around(file: &Path) -> Option<&Path> {
    match file_name(file) {
        PLAN_FILE => file.parent().filter(|parent| parent.file_name().is_some()),
        GRADING_FILE => file
            .ancestors()
            .skip(2)
            .filter(|folder| file_name(folder).starts_with("eval-"))
            .filter_map(Path::parent)
            .find(|folder| file_name(folder).starts_with("iteration-")),
        _ => None,
    }
}
