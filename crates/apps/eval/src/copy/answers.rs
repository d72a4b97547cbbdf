//! Where the expected answers are, so that no trial sees them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use gremio_catalog::{Places, resolve};

use crate::results::PLAN;
use crate::suite::{FOLDER, Kind, Suite, is_foreign};

/// The folders of suites and of results, whether or not they are run. `files` count from `root`.
pub(super) fn folders(
    root: &Path,
    files: &BTreeSet<PathBuf>,
    suites: &[&Suite],
) -> BTreeSet<PathBuf> {
    let is_ours =
        |file: &Path| suites.iter().any(|suite| !is_foreign(&root.join(file), &suite.catalog));
    let around = |file: &PathBuf| {
        let folder = results_around(file).or(suites_around(file).filter(|_| is_ours(file)));
        folder.map(|it| root.join(it))
    };
    let mut all: BTreeSet<PathBuf> = files.iter().filter_map(around).collect();
    for suite in suites {
        all.insert(suites_around(&suite.file).unwrap_or(&suite.file).into());
        let skills = suite.catalog.skills.iter().filter_map(|skill| skill.folder.as_ref());
        all.extend(
            skills.map(|it| it.join(FOLDER)).filter(|it| !it.starts_with(root) && it.is_dir()),
        );
    }
    all
}

/// Their real paths, with their twins in a worktree's main checkout and the repositories that hold them.
pub(super) fn with_their_history(
    folders: &BTreeSet<PathBuf>,
    places: &Places,
) -> BTreeSet<PathBuf> {
    let twin = |it: &PathBuf| {
        Some(places.main_checkout.as_ref()?.join(it.strip_prefix(&places.root).ok()?))
    };
    let history =
        |it: &PathBuf| it.ancestors().map(|folder| folder.join(".git")).find(|it| it.exists());
    let own = [&places.root, places.project()].map(|it| it.join(".git"));
    let others = folders
        .iter()
        .flat_map(|folder| [Some(folder.clone()), twin(folder), history(folder)])
        .flatten();
    others.chain(own).map(|it| resolve(&it)).collect()
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn suites_around(file: &Path) -> Option<&Path> {
    Kind::of(file)?;
    file.ancestors().skip(1).take(2).find(|folder| name(folder).eq_ignore_ascii_case(FOLDER))
}

/// Gremio's, or agentskills.io's `iteration-N/eval-NAME/VARIANT/grading.json`.
fn results_around(file: &Path) -> Option<&Path> {
    match name(file) {
        PLAN => file.parent().filter(|parent| parent.file_name().is_some()),
        "grading.json" => {
            let cases = file.ancestors().skip(2).filter(|folder| name(folder).starts_with("eval-"));
            cases.filter_map(Path::parent).find(|it| name(it).starts_with("iteration-"))
        }
        _ => None,
    }
}
