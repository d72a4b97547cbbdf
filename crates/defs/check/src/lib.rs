//! Finds what is wrong with skills, agents and commands.
//!
//! [`check`] gathers files into projects, runs each module in `rules` on every file in parallel,
//! and adds what the loader says. It runs no program, and writes to a file only to repair it.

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
use std::time::Instant;

pub use codes::Code;
pub use finding::{Finding, Position};
use gremio_catalog::{Dialect, Places, Problem};
use project::Project;
use rayon::prelude::*;
use rules::Inspection;
use serde::Serialize;
use target::Target;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether to check the user's and the org's definitions too.
    pub user: bool,
    /// Whether skills must pass the agentskills.io reference validator.
    pub strict: bool,
    /// Whether to make the safe repairs.
    pub fix: bool,
    /// The harnesses whose view of each file is reported.
    pub harnesses: Vec<Dialect>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// What is wrong, sorted by path and position.
    pub problems: Vec<Finding>,
    /// How many definitions and instruction files were read.
    pub checked: usize,
    /// The files that were repaired.
    pub fixed: Vec<PathBuf>,
    /// What to tell the person, with secrets masked, if the settings could not be followed.
    #[serde(skip)]
    pub settings_error: Option<String>,
}

/// A path to check that does not exist.
#[derive(Debug, thiserror::Error)]
#[error("cannot check {}: {cause}; name a file or folder that exists", path.display())]
pub struct MissingPath {
    path: PathBuf,
    cause: std::io::Error,
}

/// Checks files and folders. With no `paths`, it checks the project that holds the working
/// directory.
pub fn check(places: &Places, paths: &[PathBuf], options: &Options) -> Result<Report, MissingPath> {
    let _span = tracing::debug_span!("check", paths = paths.len(), fix = options.fix).entered();
    let started = Instant::now();
    let mut report = Report::default();
    for project in project::gather(places, paths, options)? {
        check_project(&project, options, &mut report);
    }
    let key = |Finding { path, line, column, code, message, .. }: &Finding| {
        (path.clone(), *line, *column, *code, message.clone())
    };
    report.problems.sort_by_cached_key(key);
    report.problems.dedup_by_key(|problem| key(problem));
    let elapsed = started.elapsed();
    tracing::debug!(files = report.checked, problems = report.problems.len(), ?elapsed, "checked");
    Ok(report)
}

fn check_project(project: &Project, options: &Options, report: &mut Report) {
    let targets = project.targets.par_iter();
    let inspections: Vec<Inspection> =
        targets.filter_map(|target| inspect_guarded(target, project, options)).collect();
    report.checked += inspections.len();
    let mut findings = rules::confusable::find(&inspections, project);
    let mut inspected = HashSet::new();
    for Inspection { target, findings: own, was_fixed, .. } in inspections {
        inspected.insert(&target.path);
        findings.extend(own);
        if was_fixed {
            report.fixed.push(target.path.clone());
        }
    }
    findings.extend(loaders_news(project, &inspected, &findings));
    for finding in findings {
        if let Some(severity) = project.severity(finding.code, finding.severity, options)
            && !project.ignores(&finding.path)
        {
            report.problems.push(Finding { severity, ..finding });
        }
    }
    if let Some(error) = &project.catalog.settings_error {
        report.settings_error.get_or_insert_with(|| secrets::masked(&error.to_string()));
    }
}

/// Inspects or repairs one file. A panic in it must not cost the report on all the others.
fn inspect_guarded<'a>(
    target: &'a Target,
    project: &Project,
    options: &Options,
) -> Option<Inspection<'a>> {
    let attempt = AssertUnwindSafe(|| {
        if options.fix {
            fix::repair(target, project, options)
        } else {
            rules::inspect(target, project, options)
        }
    });
    catch_unwind(attempt).unwrap_or_else(|_| {
        let message = "could not be checked, through a fault of gremio's; please report it";
        let problem = Problem::error(&target.path, "internal-error", message);
        Some(Inspection::of(target, vec![Finding::of(&problem)]))
    })
}

/// The loader's problems that the rules have not found by themselves.
fn loaders_news(
    project: &Project,
    inspected: &HashSet<&PathBuf>,
    findings: &[Finding],
) -> Vec<Finding> {
    let found: HashSet<_> =
        findings.iter().map(|finding| (&finding.path, finding.code, finding.line)).collect();
    let is_news = |Problem { path, code, line, .. }: &&Problem| {
        let is_repeated = inspected.contains(path) && rules::loading::repeats(code);
        !is_repeated && !found.contains(&(path, *code, *line))
    };
    project.problems.iter().filter(is_news).map(Finding::of).collect()
}
