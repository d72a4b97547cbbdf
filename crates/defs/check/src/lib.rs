//! Finds what is wrong with skills, agents and commands.
//!
//! [`check`] gathers files into projects, runs each module in `rules` on every file in parallel, and
//! adds what the loader says. It runs no program, and writes to a file only to repair it.

mod codes;
mod definition;
mod finding;
mod fix;
mod language;
mod pattern;
mod project;
mod render;
mod rules;
pub mod secrets;
mod target;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

pub use codes::Code;
pub use finding::{Finding, Position};
use gremio_catalog::{Dialect, Places, Problem};
use project::Project;
use rayon::prelude::*;
use rules::Inspection;
use serde::Serialize;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to check the user's and the org's definitions too.
    pub user: bool,
    /// Whether skills must pass the agentskills.io reference validator.
    pub strict: bool,
    pub fix: bool,
    /// Those whose view of each file is reported.
    pub harnesses: Vec<Dialect>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// By path and position.
    pub problems: Vec<Finding>,
    /// How many definitions and instruction files were read.
    pub checked: usize,
    pub fixed: Vec<PathBuf>,
    /// Set when the settings could not be followed.
    #[serde(skip)]
    pub settings_error: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot check {}: {cause}; name a file or folder that exists", path.display())]
pub struct MissingPath {
    path: PathBuf,
    cause: std::io::Error,
}

/// With no `paths`, checks the project that holds the working directory.
pub fn check(places: &Places, paths: &[PathBuf], options: &Options) -> Result<Report, MissingPath> {
    let mut report = Report::default();
    for project in project::gather(places, paths, options)? {
        check_project(&project, options, &mut report);
    }
    let key = |it: &Finding| (it.path.clone(), it.line, it.column, it.code, it.message.clone());
    report.problems.sort_by_cached_key(key);
    report.problems.dedup_by_key(|problem| key(problem));
    Ok(report)
}

fn check_project(project: &Project, options: &Options, report: &mut Report) {
    let inspect = |target| {
        let attempt = AssertUnwindSafe(|| {
            if options.fix {
                fix::repair(target, project, options)
            } else {
                rules::inspect(target, project, options)
            }
        });
        // One file must not cost the report on all the others.
        catch_unwind(attempt).unwrap_or_else(|_| {
            let message = "could not be checked, through a fault of gremio's; please report it";
            let problem = Problem::error(&target.path, "internal-error", message);
            Some(Inspection::of(target, vec![Finding::of(&problem)]))
        })
    };
    let inspections: Vec<Inspection> = project.targets.par_iter().filter_map(inspect).collect();
    let mut findings = rules::confusable::find(&inspections, project);
    report.checked += inspections.len();
    let read: HashSet<_> = inspections.iter().map(|inspection| &inspection.target.path).collect();
    let is_news = |it: &&Problem| !(read.contains(&it.path) && rules::loading::repeats(it.code));
    let mut loaders: Vec<_> = project.problems.iter().filter(is_news).map(Finding::of).collect();
    for inspection in inspections {
        report.fixed.extend(inspection.was_fixed.then(|| inspection.target.path.clone()));
        findings.extend(inspection.findings);
    }
    let said: HashSet<_> =
        findings.iter().map(|finding| (&finding.path, finding.code, finding.line)).collect();
    loaders.retain(|loader| !said.contains(&(&loader.path, loader.code, loader.line)));
    report.problems.extend(findings.into_iter().chain(loaders).filter_map(|mut finding| {
        finding.severity = project.severity(finding.code, finding.severity, options)?;
        (!project.ignores(&finding.path)).then_some(finding)
    }));
    let error = project.catalog.settings_error.as_ref();
    let error = error.map(|error| secrets::masked(&error.to_string()));
    report.settings_error = report.settings_error.take().or(error);
}
