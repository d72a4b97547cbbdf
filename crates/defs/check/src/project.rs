//! Sorts the paths to check by the project whose settings and catalog apply to them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use gremio_catalog::exported::{self, Manifest};
use gremio_catalog::portability::Sort;
use gremio_catalog::text_file;
use gremio_catalog::trust::Trust;
use gremio_catalog::{
    Catalog, Kind, Origin, Places, Problem, Scope, Severity, near_misses, resolve,
};
use gremio_export::Deliveries;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;

use crate::target::{self, HARNESS_FOLDERS, HOLDERS, Target};
use crate::{Code, MissingPath, Options};

pub(crate) struct Project {
    pub catalog: Catalog,
    pub targets: Vec<Target>,
    /// The loader's, about what is being checked.
    pub problems: Vec<Problem>,
    /// What was exported to the harnesses whose view is asked for.
    pub deliveries: Deliveries,
    /// The real folders and files that `--fix` may write in.
    writable: Vec<PathBuf>,
    ignored: Vec<Gitignore>,
}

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
        let has_dots =
            path.components().any(|component| component == std::path::Component::ParentDir);
        let path = if has_dots { resolve(&path) } else { path.components().collect() };
        let is_project = |folder: &&Path| {
            let mut marks =
                HARNESS_FOLDERS.iter().map(|(name, _)| *name).chain([".git", "gremio.toml"]);
            marks.any(|mark| folder.join(mark).exists())
        };
        let folder = path.ancestors().take_while(|folder| *folder != places.home).find(is_project);
        groups.entry(folder.unwrap_or(&places.cwd).into()).or_default().push(path.clone());
    }
    if paths.is_empty() {
        groups.insert(places.cwd.clone(), Vec::new());
    }
    let project =
        |(folder, paths): (PathBuf, Vec<_>)| Project::new(places.at(&folder), &paths, options);
    Ok(groups.into_par_iter().map(project).collect())
}

impl Project {
    /// With no `paths`, all of it.
    fn new(places: Places, paths: &[PathBuf], options: &Options) -> Self {
        let mut problems = Vec::new();
        let roots = if paths.is_empty() { holders(&places, options) } else { paths.to_vec() };
        let (catalog, walked) = rayon::join(
            || Catalog::load(places.clone(), Trust::stored(&places)),
            || {
                let files: Vec<_> =
                    roots.iter().flat_map(|root| target::files(root, &mut problems)).collect();
                files.par_iter().filter_map(|path| Target::at(path)).collect::<Vec<_>>()
            },
        );
        let is_wanted = |path: &Path, is_projects: bool| match is_projects {
            false if options.user => true,
            _ if paths.is_empty() => is_projects,
            _ => paths.iter().any(|it| path.starts_with(it)),
        };
        let loaded = loaded(&catalog).filter(|(origin, _)| origin.scope != Scope::Builtin);
        let loaded = loaded.filter(|(it, _)| is_wanted(&it.path, it.scope == Scope::Project));
        let mut targets: Vec<Target> =
            loaded.filter_map(|(it, sort)| known(it, sort, &places)).collect();
        targets.extend(walked);
        problems
            .extend(catalog.problems.iter().filter(|problem| problem.code != "untrusted").cloned());
        let ignored = ignored(&catalog, &mut problems);
        problems.extend(unknown_codes(&catalog));
        // Settings bear on whatever is checked.
        problems.retain(|problem| {
            is_wanted(&problem.path, places.is_in_project(&problem.path))
                || problem.path.ends_with("gremio.toml") && places.is_in_project(&problem.path)
        });
        let mut writable: Vec<_> =
            paths.iter().filter(|path| path.is_dir()).map(|path| resolve(path)).collect();
        writable.extend(
            paths.iter().filter_map(|path| path.parent().filter(|_| path.is_file())).map(resolve),
        );
        writable.push(places.root.clone());
        writable.extend(options.user.then(|| places.home.clone()));
        let sources = targets.iter().map(|target| target.path.as_path()).collect();
        let deliveries = Deliveries::of(&places, &options.harnesses, &sources);
        let recorded = recorded(&targets, &places);
        let mut project =
            Self { catalog, targets: Vec::new(), problems, deliveries, writable, ignored };
        targets.retain(|target| !project.ignores(&target.path));
        let reals: Vec<_> =
            targets.par_iter().map(|target| target.path.canonicalize().ok()).collect();
        let mut seen = HashSet::new();
        let is_first = |(target, real): &(Target, Option<PathBuf>)| {
            let real = real.as_ref().unwrap_or(&target.path);
            let is_copy = recorded.contains(real) && exported::is_marked(real);
            !is_copy && !gremio_catalog::is_env_file(real) && seen.insert(real.clone())
        };
        project.targets =
            targets.into_iter().zip(reals).filter(is_first).map(|(it, _)| it).collect();
        project
    }

    pub fn places(&self) -> &Places {
        &self.catalog.places
    }

    pub fn ignores(&self, path: &Path) -> bool {
        let mut applying = self.ignored.iter().filter(|it| path.starts_with(it.path()));
        applying.any(|it| it.matched_path_or_any_parents(path, false).is_ignore())
    }

    /// A link in a cloned project must not lead a repair to someone's other files.
    pub fn may_write(&self, path: &Path) -> bool {
        let real = resolve(path);
        self.writable.iter().any(|folder| real.starts_with(folder))
    }

    /// `None` when the code is off. `own` is what the problem came with.
    pub fn severity(&self, code: &str, own: Severity, options: &Options) -> Option<Severity> {
        let set = self.catalog.settings.check.rules.iter();
        let set = set.rev().find(|(name, ..)| gremio_catalog::fields::same_key(name, code));
        match (set, Code::named(code).map(|code| code.level)) {
            _ if options.strict && crate::rules::spec::decides(code) => Some(Severity::Error),
            (Some((_, severity, _)), _) => *severity,
            (_, Some("off")) => None,
            (_, Some("error")) => Some(Severity::Error),
            (_, Some("warning")) => Some(Severity::Warning),
            _ => Some(own),
        }
    }
}

/// Walking these finds what a catalog leaves out: broken files, disabled ones and identical copies.
fn holders(places: &Places, options: &Options) -> Vec<PathBuf> {
    let chain = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
    let bases = chain.filter(|it| *it != places.home).chain(options.user.then_some(&*places.home));
    let folders = bases.flat_map(|base| HARNESS_FOLDERS.map(|(name, _)| base.join(name)));
    let folders = folders.chain(options.user.then(|| places.config_home.join("opencode")));
    let all = folders
        .filter(|it| it.is_dir())
        .flat_map(|it| HOLDERS.split(' ').map(move |name| it.join(name)));
    all.chain([places.root.join("skills")]).filter(|it| it.is_dir()).collect()
}

/// The real paths that export claims, in this project and in any other that holds one of `targets`.
fn recorded(targets: &[Target], places: &Places) -> HashSet<PathBuf> {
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

fn loaded(catalog: &Catalog) -> impl Iterator<Item = (&Origin, Sort)> {
    let own = catalog.agents.iter().flat_map(|agent| &agent.own_skills);
    let disabled = catalog.disabled.iter().map(|(skill, _)| skill);
    let skills = catalog.skills.iter().chain(&catalog.commands).chain(own).chain(disabled);
    let skills = skills.filter_map(|skill| match skill.kind {
        Kind::Skill => Some((&skill.origin, Sort::Skill)),
        Kind::Command => Some((&skill.origin, Sort::Command)),
        Kind::Rule => Some((&skill.origin, Sort::Rule)),
        Kind::Doc => None,
    });
    let shadowed = catalog.shadowed.iter().filter_map(|it| match it.kind {
        "skill" => Some((&it.origin, Sort::Skill)),
        "agent" => Some((&it.origin, Sort::Agent)),
        "command" => Some((&it.origin, Sort::Command)),
        _ => None,
    });
    let agents = catalog.agents.iter().map(|agent| (&agent.origin, Sort::Agent));
    skills
        .chain(shadowed)
        .chain(agents)
        .chain(catalog.instructions.iter().map(|instruction| (&instruction.origin, Sort::Doc)))
}

/// `None` for what is only an entry in a settings file.
fn known(origin: &Origin, sort: Sort, places: &Places) -> Option<Target> {
    let path = origin.path.clone();
    let guess = Target::at(&origin.path);
    if let Some(target) = guess.as_ref().filter(|guess| guess.base.is_some()) {
        return Some(target.clone());
    }
    let is_markdown =
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let base = Some(places.root.clone());
    is_markdown.then_some(Target { path, sort, dialect: origin.dialect, base, is_guess: false })
}

/// A project's patterns count from their file, and those of wider scopes from the project's root.
fn ignored(catalog: &Catalog, problems: &mut Vec<Problem>) -> Vec<Gitignore> {
    let groups = catalog.settings.check.ignore.chunk_by(|a, b| a.1 == b.1);
    let matcher = |group: &[(String, PathBuf)]| {
        let file = &group.first()?.1;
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

fn unknown_codes(catalog: &Catalog) -> impl Iterator<Item = Problem> {
    let unknown =
        catalog.settings.check.rules.iter().filter(|(code, ..)| Code::named(code).is_none());
    unknown.map(|(code, _, file)| {
        let near = near_misses(Code::all().iter().map(|it| it.name), code);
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
