//! Finds the suites under a path.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places, Scope, resolve};
use serde::de::IgnoredAny;

use super::subject::is_marker;
use super::{FOLDER, Kind, Subject, Suite, read};
use crate::{Error, Result};

const MAX_FAULTS_SHOWN: usize = 20;
const TELLING_KEYS: &str = "shouldtrigger faults checks assertions expectations expectedoutput until skillname agentname threshold evals";

/// What was found.
pub struct Found {
    /// The project that the trials copy.
    pub catalog: Arc<Catalog>,
    pub suites: Vec<Suite>,
    /// One line for each fault of a suite that was refused.
    pub faults: Vec<String>,
    /// Files that have a suite's name and are another program's.
    pub foreign: Vec<PathBuf>,
}

impl Found {
    pub fn shown_faults(&self) -> Vec<String> {
        let more = self.faults.len().checked_sub(MAX_FAULTS_SHOWN).filter(|it| *it > 0);
        let more = more.map(|count| format!("and {count} more"));
        self.faults.iter().take(MAX_FAULTS_SHOWN).cloned().chain(more).collect()
    }
}

/// `written` is a folder, a suite, a definition or the name of one; by default, this project.
pub fn find(places: &Places, written: Option<&str>, trust_all: bool) -> Result<Found> {
    let load = |places: Places| {
        let trust = if trust_all { Trust::everything() } else { Trust::stored(&places) };
        Arc::new(Catalog::load(places, trust))
    };
    let path = resolve(&places.absolute(written.unwrap_or("."), &places.cwd));
    let catalog = load(project_of(&path, places));
    if let Some(error) = &catalog.settings_error {
        return Err(Error::Usage(error.to_string()));
    }
    let named = match written.filter(|_| !path.exists()) {
        Some(name) => Some(Subject::named(&catalog, name).map_err(|cause| {
            Error::Usage(format!("there is no file or folder `{name}`, and {cause}"))
        })?),
        None if path.is_file() && Kind::of(&path).is_none() => Some(defined_by(&catalog, &path)?),
        None => None,
    };
    let mut files = match &named {
        Some(subject) => {
            let own = subject.folder().map(|folder| under(&resolve(folder), &catalog, false));
            own.into_iter().flatten().chain(under(&catalog.places.cwd, &catalog, true)).collect()
        }
        None => under(&path, &catalog, written.is_none()),
    };
    files.extend(Some(path.clone()).filter(|it| it.is_file() && Kind::of(it).is_some()));

    let mut catalogs = BTreeMap::from([(catalog.places.cwd.clone(), catalog.clone())]);
    let mut suites = Vec::new();
    let mut faults = Vec::new();
    let mut foreign = Vec::new();
    for file in files {
        let (owner, start) = (owner(&file), start_of(owner(&file), &catalog.places));
        // A trial's copy is one repository, whatever the project holds.
        let Places { root, main_checkout, .. } = catalog.places.clone();
        let at = catalogs
            .entry(start)
            .or_insert_with_key(|it| load(Places { root, main_checkout, ..catalog.places.at(it) }));
        if file != path && is_foreign(&file, at) {
            foreign.extend(named.is_none().then_some(file));
            continue;
        }
        let definition = Subject::file_in(owner);
        let is_pointed_at = path.starts_with(owner) && written.is_some();
        let subject = definition.as_ref().map(|definition| Subject::at(at, definition));
        // An exported or shadowed copy of a skill holds a copy of its suites.
        let is_copy = |it: &Subject| !it.is_active && at.place_of(&it.file).is_some();
        if matches!(&subject, Some(Ok(it)) if is_copy(it) && !is_pointed_at) {
            continue;
        }
        let is_wanted = |name: &str| named.as_ref().is_none_or(|named| named.name == name);
        let may_be_wanted = match &subject {
            Some(Ok(subject)) => is_wanted(&subject.name),
            _ => named.as_ref().is_none_or(|named| mentions(&file, &named.name)),
        };
        match subject
            .transpose()
            .map_err(|error| vec![error])
            .and_then(|it| read::suites(&file, owner, it, at))
        {
            Ok(read) => suites.extend(read.into_iter().filter(|suite| is_wanted(suite.name()))),
            Err(found) => faults.extend(found.into_iter().filter(|_| may_be_wanted)),
        }
    }
    suites.sort_by(|a, b| (a.name(), a.kind).cmp(&(b.name(), b.kind)));
    Ok(Found { catalog, suites, faults, foreign })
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

/// Whether a file with a suite's name is a data set or the like: it lies where no suite is expected,
/// and has none of a suite's keys. One that is only broken does not count, so that it is refused.
pub(crate) fn is_foreign(file: &Path, catalog: &Catalog) -> bool {
    let owner = owner(file);
    let folder = file.parent().unwrap_or(file);
    let is_a_subjects = |it: &Path| {
        it.file_name().is_some_and(|name| Subject::named(catalog, &name.to_string_lossy()).is_ok())
    };
    let is_expected = Subject::file_in(owner).is_some()
        || (owner == catalog.places.root
            && (is_evals(folder) || Kind::of(file) == Some(Kind::Tasks)))
        || is_a_subjects(if is_evals(folder) { owner } else { folder });
    let has_a_key = |text: &str| {
        let plain = text.to_lowercase().replace(['_', '-'], "");
        TELLING_KEYS.split(' ').any(|key| plain.contains(&format!("\"{key}\"")))
    };
    let is_data = |text: String| {
        let mut values = serde_json::Deserializer::from_str(&text).into_iter::<IgnoredAny>();
        !has_a_key(&text) && values.next().is_some_and(|it| it.is_ok())
    };
    !is_expected && read::text_of(file).map_or(true, is_data)
}

fn mentions(file: &Path, name: &str) -> bool {
    file.to_string_lossy().contains(name) || read::text_of(file).is_ok_and(|it| it.contains(name))
}

fn defined_by(catalog: &Catalog, file: &Path) -> Result<Subject> {
    let is_agent = catalog.agents.iter().any(|agent| resolve(&agent.origin.path) == file);
    if !is_agent && !is_marker(file) {
        return Err(Error::Usage(format!(
            "{} is no suite, skill or agent; name a folder, or an evals.json, triggers.json or reviews.json",
            catalog.places.show(file)
        )));
    }
    Subject::at(catalog, file).map_err(Error::Usage)
}

/// The real paths of the suites under `top`, and with `whole_project` those of all its definitions.
fn under(top: &Path, catalog: &Catalog, whole_project: bool) -> BTreeSet<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(top);
    walk.hidden(false)
        .require_git(false)
        .parents(false)
        .filter_entry(|it| ![".git", "node_modules"].iter().any(|name| it.file_name() == *name));
    let folders = walk.build().flatten().filter(|it| it.file_type().is_some_and(|it| it.is_dir()));
    let mut all: Vec<PathBuf> =
        folders.map(|it| it.into_path()).filter(|it| is_evals(it)).collect();
    // Git may ignore a definition, or a link may lead to it.
    let skills = catalog.skills.iter().map(|skill| &skill.origin);
    let origins = skills.chain(catalog.agents.iter().map(|agent| &agent.origin));
    let is_wanted = |it: &&gremio_catalog::Origin| {
        it.path.starts_with(top) || (whole_project && it.scope == Scope::Project)
    };
    all.extend(origins.filter(is_wanted).filter_map(|it| Some(it.path.parent()?.join(FOLDER))));
    all.extend(
        [top.join(FOLDER)]
            .into_iter()
            .chain(whole_project.then(|| catalog.places.root.join(FOLDER))),
    );
    let listed = |folder: &Path| {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect::<Vec<_>>()
    };
    let mut files: Vec<PathBuf> = all.iter().flat_map(|folder| listed(folder)).collect();
    // A project keeps one folder for each subject. A definition's own subfolders hold inputs.
    let is_subjects =
        |it: &&PathBuf| !it.ends_with("files") && Subject::file_in(owner(&it.join("x"))).is_none();
    let deeper: Vec<PathBuf> = files
        .iter()
        .filter(|file| file.is_dir())
        .filter(is_subjects)
        .flat_map(|file| listed(file))
        .collect();
    files.extend(deeper);
    files.extend(
        top.parent().filter(|parent| is_evals(parent)).map(|_| listed(top)).unwrap_or_default(),
    );
    let real = |file: &PathBuf| Some(resolve(file.parent()?).join(file.file_name()?));
    files
        .iter()
        .filter(|file| Kind::of(file).is_some() && file.is_file())
        .filter_map(real)
        .collect()
}

fn is_evals(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FOLDER))
}

/// The folder that holds a suite's `evals/`.
fn owner(file: &Path) -> &Path {
    let evals = file.ancestors().skip(1).take(2).find(|folder| is_evals(folder));
    evals.unwrap_or(file).parent().unwrap_or(file)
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
pub(crate) fn start(folder: &Path, places: &Places) -> PathBuf {
    start_of(owner(&resolve(folder).join(Kind::Tasks.file())), places)
}
