//! Writes definitions in another harness's dialect.
//!
//! Each definition is translated into an [`Item`]: what to write, and what is lost. How a harness
//! spells things is in that harness's module in `gremio-catalog`. Then `plan` compares the items
//! with the disk and the manifest, and makes the changes. No program is run.

mod agent;
mod app;
mod body;
mod command;
mod delivery;
mod disk;
mod document;
mod job;
mod keys;
mod manifest;
mod plan;
mod rule;
mod settings;
mod side_files;
mod skill;

use std::cell::LazyCell;
use std::path::Path;
use std::time::Instant;

pub use delivery::{Deliveries, Delivery, Outlook};
use gremio_catalog::exported::{MANIFEST, Manifest};
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::writing::{Context, Item};
use gremio_catalog::{Catalog, Dialect, Places, Problem, Severity};
use job::Job;
use plan::Plan;
pub use plan::{Action, Change};
use serde::Serialize;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to add a skill that points at each doc.
    pub docs: bool,
    /// Whether to export agents and apps even if a limit of theirs is lost.
    pub allow_wider: bool,
    /// Whether only to say what would change.
    pub dry_run: bool,
}

/// What an export did, or would do.
#[derive(Debug, Serialize)]
pub struct Report {
    pub targets: Vec<Target>,
    /// The changes to files. What is already as it should be is not listed.
    pub changes: Vec<Change>,
    /// What is wrong with the project's own files.
    pub problems: Vec<Problem>,
}

/// What became of each definition in one harness.
#[derive(Debug, Serialize)]
pub struct Target {
    pub harness: Dialect,
    pub items: Vec<Item>,
    /// How many tokens the pointers to docs add to each of its requests.
    pub docs_tokens: u64,
}

/// Exports the project to each harness in `to`.
///
/// It fails only if the manifest cannot be read or written. Any other file that cannot be written
/// is a [`Change`] that says why.
pub fn export(places: &Places, to: &[Dialect], options: Options) -> Result<Report, Problem> {
    let _span = tracing::debug_span!("export", ?to, ?options).entered();
    let started = Instant::now();
    let root = &places.root;
    let _lock = disk::lock(root);
    let manifest = Manifest::read(root)?;
    let catalog = Catalog::of_project(root);
    let trust = Trust::stored(places);
    let mut targets = Vec::new();
    for harness in Dialect::HARNESSES.into_iter().filter(|harness| to.contains(harness)) {
        let context = Context { catalog: &catalog, to: harness };
        targets.push(Job { context, trust: &trust, options }.translate(&|_| true));
    }
    let is_broken = |source: &Path| fails_to_load(&catalog, &root.join(source));
    let plan = Plan::new(root, manifest.outputs, &targets, &is_broken);
    let changes = plan.carry_out(options.dry_run).map_err(|error| {
        Problem::error(&root.join(MANIFEST), "unwritable", format!("cannot be written: {error}"))
    })?;
    tracing::debug!(changes = changes.len(), elapsed = ?started.elapsed(), "exported");
    Ok(Report { targets, changes, problems: own_problems(&catalog) })
}

/// Whether an error keeps the whole of a file from loading.
fn fails_to_load(catalog: &Catalog, path: &Path) -> bool {
    catalog.problems.iter().any(|problem| {
        let is_partial = ["invalid-app", "invalid-permission"].contains(&problem.code);
        problem.severity == Severity::Error && !is_partial && problem.path == path
    })
}

/// The problems with the project's files. Nothing is trusted while exporting, which matters only
/// where it keeps a file from being read.
fn own_problems(catalog: &Catalog) -> Vec<Problem> {
    let unread_files = LazyCell::new(|| -> Vec<Problem> {
        catalog
            .trust_items()
            .iter()
            .filter(|item| item.kind == gremio_catalog::trust::TrustKind::Read)
            .map(TrustItem::problem)
            .collect()
    });
    let mut problems = Vec::new();
    for problem in &catalog.problems {
        if !problem.path.starts_with(&catalog.places.root) {
            continue;
        }
        if problem.code != "untrusted" {
            problems.push(problem.clone());
        } else if unread_files.contains(problem) {
            let message =
                "brings in a secret or a file from outside the project, which is not exported";
            problems.push(Problem::warning(&problem.path, "not-exported", message));
        }
    }
    problems
}
