//! Writes definitions in another harness's dialect.
//!
//! Each definition is translated into an [`Item`]: what to write, and what is lost. Then `plan`
//! compares that with the disk and the manifest, and makes the changes. No program is run.

mod access;
mod agent;
mod app;
mod body;
mod command;
mod delivery;
mod disk;
mod harness;
mod item;
mod job;
mod keys;
mod manifest;
mod markup;
mod plan;
mod rule;
mod settings;
mod side_files;
mod skill;
mod variables;

use std::path::Path;

pub use delivery::{Deliveries, Delivery, Outlook};
use gremio_catalog::exported::{MANIFEST, Manifest};
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Dialect, Places, Problem, Severity};
pub use item::{Item, State};
use job::Job;
use plan::Plan;
pub use plan::{Action, Change};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Adds a skill that points at each doc.
    pub docs: bool,
    /// Exports agents and apps even if a limit of theirs is lost.
    pub allow_wider: bool,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub targets: Vec<Target>,
    /// Nothing is listed for what is already as it should be.
    pub changes: Vec<Change>,
    /// With the project's own files.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Target {
    pub harness: Dialect,
    pub items: Vec<Item>,
    /// What the pointers to docs add to each of its requests.
    pub docs_tokens: u64,
}

/// Fails only for the manifest. Any other file that cannot be written is a [`Change`] that says why.
pub fn export(places: &Places, to: &[Dialect], options: Options) -> Result<Report, Problem> {
    let root = &places.root;
    let unwritable = |error| {
        let message = format!("cannot be written: {error}");
        Problem::error(&root.join(MANIFEST), "unwritable", message)
    };
    let _lock = disk::lock(root);
    let manifest = Manifest::read(root)?;
    let catalog = Catalog::of_project(root);
    let trust = Trust::stored(places);
    let harnesses = Dialect::HARNESSES.into_iter().filter(|harness| to.contains(harness));
    let translate = |to| Job { catalog: &catalog, trust: &trust, to, options }.translate(&|_| true);
    let targets: Vec<Target> = harnesses.map(translate).collect();

    let is_broken = |source: &Path| {
        catalog.problems.iter().any(|problem| {
            let is_partial = ["invalid-app", "invalid-permission"].contains(&problem.code);
            problem.severity == Severity::Error && !is_partial && problem.path == root.join(source)
        })
    };
    let plan = Plan::new(root, manifest.outputs, &targets, &is_broken);
    let changes = plan.carry_out(options.dry_run).map_err(unwritable)?;
    Ok(Report { targets, changes, problems: problems(&catalog) })
}

/// Nothing is trusted while exporting, which matters only where it keeps a file from being read.
fn problems(catalog: &Catalog) -> Vec<Problem> {
    let reword = |problem: &Problem| {
        if problem.code != "untrusted" {
            return Some(problem.clone());
        }
        let message =
            "brings in a secret or a file from outside the project, which is not exported";
        let reads = problem.message.starts_with("sends the model");
        reads.then(|| Problem::warning(&problem.path, "not-exported", message))
    };
    let own =
        catalog.problems.iter().filter(|problem| problem.path.starts_with(&catalog.places.root));
    own.filter_map(reword).collect()
}
