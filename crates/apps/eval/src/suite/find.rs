//! Finds the suites under a path.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places, Scope, resolve};
use serde::de::IgnoredAny;

use super::subject::is_main_file;
use super::{EVALS_FOLDER, Kind, Subject, Suite, SuiteFault, read, resolve_parent};
use crate::{Error, Result};

const MAX_FAULTS_SHOWN: usize = 20;
/// A file that has one of these keys, in any case and with any separators, is meant as a suite.
const SUITE_KEYS: [&str; 11] = [
    "shouldtrigger",
    "faults",
    "checks",
    "assertions",
    "expectations",
    "expectedoutput",
    "until",
    "skillname",
    "agentname",
    "threshold",
    "evals",
];

/// The suites under a path, and what is wrong with those that could not be read.
pub struct Found {
    /// The project that the trials copy.
    pub catalog: Arc<Catalog>,
    pub suites: Vec<Suite>,
    faults: Vec<SuiteFault>,
    /// Files that have a suite's name and are another program's.
    pub foreign: Vec<PathBuf>,
}

impl Found {
    pub fn fault_count(&self) -> usize {
        self.faults.len()
    }

    /// One line for each of the first faults, and one that counts the rest.
    pub fn shown_faults(&self) -> Vec<String> {
        let mut lines: Vec<String> =
            self.faults.iter().take(MAX_FAULTS_SHOWN).map(ToString::to_string).collect();
        if self.faults.len() > MAX_FAULTS_SHOWN {
            lines.push(format!("and {} more", self.faults.len() - MAX_FAULTS_SHOWN));
        }
        lines
    }

    /// Reads a suite's file with the catalog of the folder that its trials start in.
    fn add_file(&mut self, file: PathBuf, catalog: &Arc<Catalog>, target: &Target) {
        if file != target.path && is_foreign(&file, catalog) {
            if target.subject.is_none() {
                self.foreign.push(file);
            }
            return;
        }
        let owner = owner(&file);
        let subject = Subject::file_in(owner).map(|definition| Subject::at(catalog, &definition));
        // An exported or shadowed copy of a skill holds a copy of its suites.
        let is_pointed_at = target.is_written && target.path.starts_with(owner);
        if let Some(Ok(subject)) = &subject
            && !subject.is_active
            && catalog.place_of(&subject.file).is_some()
            && !is_pointed_at
        {
            return;
        }
        let wants_faults = match (&target.subject, &subject) {
            (None, _) => true,
            (Some(wanted), Some(Ok(subject))) => subject.name == wanted.name,
            (Some(wanted), _) => mentions(&file, &wanted.name),
        };
        let suites = match subject.transpose() {
            Ok(subject) => read::suites(&file, owner, subject, catalog),
            Err(error) => Err(vec![SuiteFault::Subject(error)]),
        };
        match suites {
            Ok(suites) => {
                self.suites.extend(suites.into_iter().filter(|suite| target.wants(suite)))
            }
            Err(faults) if wants_faults => self.faults.extend(faults),
            Err(_) => {}
        }
    }
}

/// What a person asked to evaluate.
struct Target {
    /// The real path of what they wrote, which need not exist.
    path: PathBuf,
    /// Whether they wrote anything.
    is_written: bool,
    /// The skill or agent that they named, by its name or by its file.
    subject: Option<Subject>,
}

impl Target {
    fn new(written: Option<&str>, path: PathBuf, catalog: &Catalog) -> Result<Self> {
        let subject = match written {
            Some(name) if !path.exists() => Some(
                Subject::named(catalog, name)
                    .map_err(|source| Error::UnknownTarget { name: name.into(), source })?,
            ),
            _ if path.is_file() && Kind::of(&path).is_none() => Some(defined_by(catalog, &path)?),
            _ => None,
        };
        Ok(Self { path, is_written: written.is_some(), subject })
    }

    fn wants(&self, suite: &Suite) -> bool {
        self.subject.as_ref().is_none_or(|subject| subject.name == suite.name())
    }

    /// The files that may hold its suites.
    fn files(&self, catalog: &Catalog) -> BTreeSet<PathBuf> {
        let mut files = match &self.subject {
            Some(_) => under(&catalog.places.cwd, catalog, true),
            None => under(&self.path, catalog, !self.is_written),
        };
        if let Some(folder) = self.subject.as_ref().and_then(Subject::folder) {
            files.extend(under(&resolve(folder), catalog, false));
        }
        if self.path.is_file() && Kind::of(&self.path).is_some() {
            files.insert(self.path.clone());
        }
        files
    }
}

/// Finds and reads suites. `written` is a folder, a suite, a definition or the name of one, and
/// `None` is this project.
pub fn find(places: &Places, written: Option<&str>, trust_all: bool) -> Result<Found> {
    let load = |places: Places| {
        let trust = if trust_all { Trust::everything() } else { Trust::stored(&places) };
        Arc::new(Catalog::load(places, trust))
    };
    let path = resolve(&places.absolute(written.unwrap_or("."), &places.cwd));
    let catalog = load(project_of(&path, places));
    if let Some(error) = &catalog.settings_error {
        return Err(error.clone().into());
    }
    let target = Target::new(written, path, &catalog)?;

    let mut catalogs = BTreeMap::from([(catalog.places.cwd.clone(), catalog.clone())]);
    let mut found = Found {
        catalog: catalog.clone(),
        suites: Vec::new(),
        faults: Vec::new(),
        foreign: Vec::new(),
    };
    for file in target.files(&catalog) {
        let start = start_of(owner(&file), &catalog.places);
        let catalog_at_start = catalogs.entry(start).or_insert_with_key(|start| {
            // A trial's copy is one repository, whatever the project holds.
            let Places { root, main_checkout, .. } = catalog.places.clone();
            load(Places { root, main_checkout, ..catalog.places.at(start) })
        });
        found.add_file(file, catalog_at_start, &target);
    }
    found.suites.sort_by(|one, other| (one.name(), one.kind).cmp(&(other.name(), other.kind)));
    tracing::debug!(suites = found.suites.len(), faults = found.faults.len(), "found suites");
    Ok(found)
}
/// A path that names another repository, or lies in one inside this project, is run there. A
/// skill from anywhere else is tried here.
fn project_of(path: &Path, places: &Places) -> Places {
    let folder = if path.is_file() { owner(path) } else { path };
    let start = if path.starts_with(&places.root) { start_of(folder, places) } else { path.into() };
    let there = places.at(&start);
    let is_another = there.root != places.root
        && (there.root.starts_with(&places.root) || there.root == path)
        && there.root.join(".git").exists()
        && Subject::file_in(&there.root).is_none();
    if is_another { places.at(&there.root) } else { places.clone() }
}

/// Whether a file with a suite's name is a data set or the like: it lies where no suite is
/// expected, and has none of a suite's keys. One that is only broken does not count, so that it is
/// refused.
pub(crate) fn is_foreign(file: &Path, catalog: &Catalog) -> bool {
    let owner = owner(file);
    let folder = file.parent().unwrap_or(file);
    let is_a_subjects = |folder: &Path| {
        folder
            .file_name()
            .is_some_and(|name| Subject::named(catalog, &name.to_string_lossy()).is_ok())
    };
    let is_expected = Subject::file_in(owner).is_some()
        || (owner == catalog.places.root
            && (is_evals(folder) || Kind::of(file) == Some(Kind::Tasks)))
        || is_a_subjects(if is_evals(folder) { owner } else { folder });
    let has_a_key = |text: &str| {
        let plain = text.to_lowercase().replace(['_', '-'], "");
        SUITE_KEYS.iter().any(|key| plain.contains(&format!("\"{key}\"")))
    };
    let is_data = |text: String| {
        let mut values = serde_json::Deserializer::from_str(&text).into_iter::<IgnoredAny>();
        !has_a_key(&text) && values.next().is_some_and(|value| value.is_ok())
    };
    !is_expected && read::read_text(file).map_or(true, is_data)
}

fn mentions(file: &Path, name: &str) -> bool {
    file.to_string_lossy().contains(name)
        || read::read_text(file).is_ok_and(|text| text.contains(name))
}

fn defined_by(catalog: &Catalog, file: &Path) -> Result<Subject> {
    let is_agent = catalog.agents.iter().any(|agent| resolve(&agent.origin.path) == file);
    if !is_agent && !is_main_file(file) {
        return Err(Error::NotASuite { path: catalog.places.show(file) });
    }
    Ok(Subject::at(catalog, file)?)
}

/// The real paths of the suites under `top`, and with `whole_project` those of all its definitions.
fn under(top: &Path, catalog: &Catalog, whole_project: bool) -> BTreeSet<PathBuf> {
    let mut files = Vec::new();
    for folder in evals_folders(top, catalog, whole_project) {
        for path in entries_of(&folder) {
            // A project keeps one folder for each subject. A definition's own subfolders hold
            // inputs.
            if path.is_dir()
                && !path.ends_with("files")
                && Subject::file_in(owner(&path.join(Kind::Tasks.file()))).is_none()
            {
                files.extend(entries_of(&path));
            }
            files.push(path);
        }
    }
    if top.parent().is_some_and(is_evals) {
        files.extend(entries_of(top));
    }
    files.retain(|file| Kind::of(file).is_some() && file.is_file());
    files.iter().filter_map(|file| resolve_parent(file)).collect()
}

/// The `evals` folders to look in, some of which may not exist.
fn evals_folders(top: &Path, catalog: &Catalog, whole_project: bool) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(top)
        .hidden(false)
        .require_git(false)
        .parents(false)
        .filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules")
        .build();
    let mut folders = vec![top.join(EVALS_FOLDER)];
    for entry in walk.flatten() {
        if entry.file_type().is_some_and(|file_type| file_type.is_dir()) && is_evals(entry.path()) {
            folders.push(entry.into_path());
        }
    }
    // Git may ignore a definition, or a link may lead to it.
    let skills = catalog.skills.iter().map(|skill| &skill.origin);
    for origin in skills.chain(catalog.agents.iter().map(|agent| &agent.origin)) {
        if origin.path.starts_with(top) || (whole_project && origin.scope == Scope::Project) {
            folders.extend(origin.path.parent().map(|parent| parent.join(EVALS_FOLDER)));
        }
    }
    if whole_project {
        folders.push(catalog.places.root.join(EVALS_FOLDER));
    }
    folders
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_evals(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(EVALS_FOLDER))
}

/// The `evals` folder that holds `file`, directly or in one of its subfolders.
pub(crate) fn evals_folder_around(file: &Path) -> Option<&Path> {
    file.ancestors().skip(1).take(2).find(|folder| is_evals(folder))
}

/// The folder that holds a suite's `evals/`.
fn owner(file: &Path) -> &Path {
    evals_folder_around(file).unwrap_or(file).parent().unwrap_or(file)
}
/// The folder whose definitions `owner` is among, or whose `evals/` it holds.
fn start_of(owner: &Path, places: &Places) -> PathBuf {
    let Ok(inside) = owner.strip_prefix(&places.root) else { return places.cwd.clone() };
    let holds_definitions = |name: &std::ffi::OsStr| {
        name.as_encoded_bytes().starts_with(b".") || name == "skills" || name == "agents"
    };
    match inside.iter().position(holds_definitions) {
        Some(depth) => places.root.iter().chain(inside.iter().take(depth)).collect(),
        None if Subject::file_in(owner).is_none() => owner.into(),
        None if places.cwd.starts_with(owner) => places.root.clone(),
        None => places.cwd.clone(),
    }
}

/// The folder that the trials of the suites in `folder` start in.
pub(crate) fn start_folder(folder: &Path, places: &Places) -> PathBuf {
    start_of(owner(&resolve(folder).join(Kind::Tasks.file())), places)
}
