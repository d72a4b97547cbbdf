//! Sorts the paths to check by the project whose settings and catalog apply to them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use gremio_catalog::exported::{self, Manifest};
use gremio_catalog::fields::same_key;
use gremio_catalog::harness::Harness;
use gremio_catalog::portability::Sort;
use gremio_catalog::trust::Trust;
use gremio_catalog::{
    Catalog, Kind, Origin, Places, Problem, Scope, Severity, is_env_file, near_misses, resolve,
    text_file,
};
use gremio_export::Deliveries;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use crate::rules::spec;
use crate::target::{self, HOLDERS, Target, harness_folders};
use crate::{Code, MissingPath, Options};

/// The files to check in one project, with all that the rules need to know of it.
pub(crate) struct Project {
    pub catalog: Catalog,
    pub targets: Vec<Target>,
    /// What the loader says about the files that are being checked.
    pub problems: Vec<Problem>,
    /// What was exported to the harnesses whose view is asked for.
    pub deliveries: Deliveries,
    /// The real folders that `--fix` may write in.
    writable: Vec<PathBuf>,
    /// The settings' patterns of files not to check.
    ignored: Vec<Gitignore>,
}

/// The project of each of `paths`. With no paths, it is the one that holds the working directory.
pub(crate) fn gather(
    places: &Places,
    paths: &[PathBuf],
    options: &Options,
) -> Result<Vec<Project>, MissingPath> {
    let mut groups: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for written in paths {
        let path = places.cwd.join(written);
        path.symlink_metadata().map_err(|cause| MissingPath { path: written.clone(), cause })?;
        // Links stay as written, since a linked skill is what its place makes it.
        let has_dots = path.components().any(|component| component == Component::ParentDir);
        let path = if has_dots { resolve(&path) } else { path.components().collect() };
        let mut folders = path.ancestors().take_while(|folder| *folder != places.home);
        let folder = folders.find(|folder| is_project(folder)).unwrap_or(&places.cwd);
        groups.entry(folder.into()).or_default().push(path.clone());
    }
    if paths.is_empty() {
        groups.insert(places.cwd.clone(), Vec::new());
    }
    let project =
        |(folder, paths): (PathBuf, Vec<_>)| Project::new(places.at(&folder), &paths, options);
    Ok(groups.into_par_iter().map(project).collect())
}

fn is_project(folder: &Path) -> bool {
    harness_folders().chain([".git", "gremio.toml"]).any(|mark| folder.join(mark).exists())
}

impl Project {
    /// Gathers what is below `paths`, or with no paths, all of the project.
    fn new(places: Places, paths: &[PathBuf], options: &Options) -> Self {
        let mut problems = Vec::new();
        let roots = if paths.is_empty() { holders(&places, options) } else { paths.to_vec() };
        let (catalog, walked) = rayon::join(
            || Catalog::load(places.clone(), Trust::stored(&places)),
            || targets_below(&roots, &mut problems),
        );
        let is_wanted = |path: &Path, is_projects: bool| {
            if options.user && !is_projects {
                true
            } else if paths.is_empty() {
                is_projects
            } else {
                paths.iter().any(|named| path.starts_with(named))
            }
        };
        let mut targets = Vec::new();
        for (origin, sort) in loaded_files(&catalog) {
            let scope = origin.scope;
            if scope != Scope::Builtin && is_wanted(&origin.path, scope == Scope::Project) {
                targets.extend(loaded_target(origin, sort, &places));
            }
        }
        targets.extend(walked);

        let of_loader = catalog.problems.iter().filter(|problem| problem.code != "untrusted");
        problems.extend(of_loader.cloned());
        let ignored = ignore_lists(&catalog, &mut problems);
        problems.extend(unknown_codes(&catalog));
        problems.retain(|problem| {
            let is_projects = places.is_in_project(&problem.path);
            // The project's settings bear on whatever is checked.
            is_wanted(&problem.path, is_projects)
                || (is_projects && problem.path.ends_with("gremio.toml"))
        });

        let sources = targets.iter().map(|target| target.path.as_path()).collect();
        let deliveries = Deliveries::of(&places, &options.harnesses, &sources);
        let exported = exported_paths(&targets, &places);
        let writable = writable_folders(&places, paths, options);
        let mut project =
            Self { catalog, targets: Vec::new(), problems, deliveries, writable, ignored };
        targets.retain(|target| !project.ignores(&target.path));
        project.targets = distinct_sources(targets, &exported);
        let files = project.targets.len();
        tracing::debug!(root = %places.root.display(), files, "gathered a project");
        project
    }

    pub fn places(&self) -> &Places {
        &self.catalog.places
    }

    /// Whether the settings say not to check a file.
    pub fn ignores(&self, path: &Path) -> bool {
        let mut applying = self.ignored.iter().filter(|list| path.starts_with(list.path()));
        applying.any(|list| list.matched_path_or_any_parents(path, false).is_ignore())
    }

    /// Whether `--fix` may change a file. A link in a cloned project must not lead a repair to
    /// someone's other files.
    pub fn may_write(&self, path: &Path) -> bool {
        let real = resolve(path);
        self.writable.iter().any(|folder| real.starts_with(folder))
    }

    /// How severe a code is here, or `None` if it is off. `own` is what the problem came with.
    pub fn severity(&self, code: &str, own: Severity, options: &Options) -> Option<Severity> {
        if options.strict && spec::decides(code) {
            return Some(Severity::Error);
        }
        let mut set = self.catalog.settings.check.rules.iter();
        if let Some((_, severity, _)) = set.rfind(|(name, ..)| same_key(name, code)) {
            return *severity;
        }
        match Code::named(code).map(|code| code.level) {
            Some("off") => None,
            Some("error") => Some(Severity::Error),
            Some("warning") => Some(Severity::Warning),
            _ => Some(own),
        }
    }
}

/// The folders that hold definitions. Walking them finds what a catalog leaves out: broken files,
/// disabled ones and identical copies.
fn holders(places: &Places, options: &Options) -> Vec<PathBuf> {
    let chain = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
    let mut bases: Vec<&Path> = chain.filter(|base| *base != places.home).collect();
    if options.user {
        bases.push(&places.home);
    }
    let mut folders = Vec::new();
    for base in bases {
        folders.extend(harness_folders().map(|name| base.join(name)));
    }
    if options.user {
        let names = Harness::all().filter_map(|harness| harness.config_folder);
        folders.extend(names.map(|name| places.config_home.join(name)));
    }
    let mut holders = Vec::new();
    for folder in folders.iter().filter(|folder| folder.is_dir()) {
        holders.extend(HOLDERS.split(' ').map(|name| folder.join(name)));
    }
    holders.push(places.root.join("skills"));
    holders.retain(|holder| holder.is_dir());
    holders
}

fn targets_below(roots: &[PathBuf], problems: &mut Vec<Problem>) -> Vec<Target> {
    let files: Vec<PathBuf> = roots.iter().flat_map(|root| target::files(root, problems)).collect();
    files.par_iter().filter_map(|path| Target::at(path)).collect()
}

/// The project, the folders that the person named or named a file in, and with `--user` the home.
fn writable_folders(places: &Places, paths: &[PathBuf], options: &Options) -> Vec<PathBuf> {
    let mut folders = vec![places.root.clone()];
    for path in paths {
        if path.is_dir() {
            folders.push(resolve(path));
        } else if path.is_file() {
            folders.extend(path.parent().map(resolve));
        }
    }
    if options.user {
        folders.push(places.home.clone());
    }
    folders
}

/// The first target for each real file, less export's copies and the files that hold secrets.
fn distinct_sources(targets: Vec<Target>, exported: &HashSet<PathBuf>) -> Vec<Target> {
    let real_path = |target: &Target| target.path.canonicalize().unwrap_or(target.path.clone());
    let reals: Vec<PathBuf> = targets.par_iter().map(real_path).collect();
    let mut seen = HashSet::new();
    let mut distinct = Vec::new();
    for (target, real) in targets.into_iter().zip(reals) {
        let is_copy = exported.contains(&real) && exported::is_marked(&real);
        if !is_copy && !is_env_file(&real) && seen.insert(real) {
            distinct.push(target);
        }
    }
    distinct
}

/// The real paths that export claims, in this project and in any other that holds a target.
fn exported_paths(targets: &[Target], places: &Places) -> HashSet<PathBuf> {
    let bases = targets.iter().map(|target| target.base.as_deref().unwrap_or(target.folder()));
    let roots: HashSet<&Path> = bases.chain([&*places.root]).collect();
    let mut paths = HashSet::new();
    for root in roots {
        let records = Manifest::read(root).unwrap_or_default().outputs;
        if !records.is_empty() {
            let real = resolve(root);
            paths.extend(records.iter().map(|record| real.join(&record.path)));
        }
    }
    paths
}

/// Every file that the catalog read, whether or not it is in use.
fn loaded_files(catalog: &Catalog) -> impl Iterator<Item = (&Origin, Sort)> {
    let own = catalog.agents.iter().flat_map(|agent| &agent.own_skills);
    let disabled = catalog.disabled.iter().map(|(skill, _)| skill);
    let skills = catalog.skills.iter().chain(&catalog.commands).chain(own).chain(disabled);
    let skills = skills.filter_map(|skill| match skill.kind {
        Kind::Skill => Some((&skill.origin, Sort::Skill)),
        Kind::Command => Some((&skill.origin, Sort::Command)),
        Kind::Rule => Some((&skill.origin, Sort::Rule)),
        Kind::Doc => None,
    });
    let shadowed = catalog.shadowed.iter().filter_map(|shadowed| match shadowed.kind {
        "skill" => Some((&shadowed.origin, Sort::Skill)),
        "agent" => Some((&shadowed.origin, Sort::Agent)),
        "command" => Some((&shadowed.origin, Sort::Command)),
        _ => None,
    });
    let agents = catalog.agents.iter().map(|agent| (&agent.origin, Sort::Agent));
    skills
        .chain(shadowed)
        .chain(agents)
        .chain(catalog.instructions.iter().map(|instruction| (&instruction.origin, Sort::Doc)))
}

/// The target for a file that the catalog read, or `None` if that is a settings file.
fn loaded_target(origin: &Origin, sort: Sort, places: &Places) -> Option<Target> {
    if let Some(target) = Target::at(&origin.path)
        && target.base.is_some()
    {
        return Some(target);
    }
    let path = origin.path.clone();
    let is_markdown =
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let base = Some(places.root.clone());
    is_markdown.then_some(Target { path, sort, dialect: origin.dialect, base, is_guess: false })
}

/// A list for each settings file that names files not to check. A project's patterns start from
/// their file, and those of wider scopes from the project's root.
fn ignore_lists(catalog: &Catalog, problems: &mut Vec<Problem>) -> Vec<Gitignore> {
    let groups =
        catalog.settings.check.ignore.chunk_by(|(_, file), (_, next_file)| file == next_file);
    let matcher = |group: &[(String, PathBuf)]| {
        let (_, file) = group.first()?;
        let base = file.parent().filter(|parent| catalog.places.cwd.starts_with(parent));
        let mut builder = GitignoreBuilder::new(base.unwrap_or(&catalog.places.root));
        for (pattern, _) in group {
            if let Err(error) = builder.add_line(None, pattern.trim_start_matches("./")) {
                let message = format!("{error}; write it as in a .gitignore");
                problems.push(
                    Problem::error(file, "invalid-setting", message).at(line_of(file, pattern)),
                );
            }
        }
        builder.build().ok()
    };
    groups.filter_map(matcher).collect()
}

/// A problem for each code that the settings name and `check` does not have.
fn unknown_codes(catalog: &Catalog) -> impl Iterator<Item = Problem> {
    let unknown =
        catalog.settings.check.rules.iter().filter(|(code, ..)| Code::named(code).is_none());
    unknown.map(|(code, _, file)| {
        let near = near_misses(Code::all().iter().map(|known| known.name), code);
        let fix = near.first().map_or("remove it".into(), |near| format!("did you mean `{near}`?"));
        let message = format!("`{code}` is not a code of `gremio check`; {fix}");
        Problem::warning(file, "unknown-setting", message).at(line_of(file, code))
    })
}

fn line_of(file: &Path, part: &str) -> usize {
    let line = text_file::read(file)
        .ok()
        .and_then(|text| text.lines().position(|line| line.contains(part)));
    line.map_or(1, |index| index + 1)
}
