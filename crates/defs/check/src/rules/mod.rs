//! The rules, a module for each subject, and the one pass that runs them on a file.

mod agent;
mod body;
pub(crate) mod confusable;
mod description;
mod harness;
mod imports;
pub(crate) mod invisible;
mod keys;
mod kind;
mod links;
pub(crate) mod loading;
mod reference;
mod scripts;
mod secrets;
mod sections;
pub(crate) mod spec;
mod tools;

use gremio_catalog::fields::Fields;
use gremio_catalog::frontmatter::Document;
use gremio_catalog::portability::Sort;
use gremio_catalog::{Severity, parse, text_file};
use loading::Loading;

use crate::definition::Definition;
use crate::finding::Flag;
use crate::fix::Repair;
use crate::project::Project;
use crate::target::Target;
use crate::{Finding, Options};

/// What the rules found in one file.
pub(crate) struct Inspection<'a> {
    pub target: &'a Target,
    pub findings: Vec<Finding>,
    /// The description by which models choose it, if they do.
    pub description: Option<confusable::Description>,
    /// What `--fix` would make of the file.
    pub repair: Option<Repair>,
    pub was_fixed: bool,
}

impl<'a> Inspection<'a> {
    pub fn of(target: &'a Target, findings: Vec<Finding>) -> Self {
        Self { target, findings, description: None, repair: None, was_fixed: false }
    }
}

/// Runs every rule on a file. It returns `None` if the file turns out to be no definition.
pub(crate) fn inspect<'a>(
    target: &'a Target,
    project: &Project,
    options: &Options,
) -> Option<Inspection<'a>> {
    let text = match text_file::read(&target.path) {
        Ok(text) => text,
        Err(_) if target.is_guess => return None,
        Err(problem) => return Some(Inspection::of(target, vec![Finding::of(&problem)])),
    };
    let document = match target.sort {
        Sort::Doc => Ok(Document { fields: None, body: text.trim_end(), repaired: None }),
        _ => parse(&target.path, &text),
    };
    if target.is_guess && !loading::is_definition(target, &text, &document) {
        return None;
    }
    let mut inspection = Inspection::of(target, Vec::new());
    let mut flags = Vec::new();
    let mut body_at = None;
    match &document {
        Ok(document) => {
            let no_fields = Fields::default();
            let fields = document.fields.as_ref().unwrap_or(&no_fields);
            let definition = Definition::new(target, project, &text, document, fields);
            check_definition(&definition, options, &mut flags, &mut inspection);
            body_at = Some(definition.body_at);
        }
        Err(problem) => flags.push(Flag::of(problem.clone(), &text)),
    }
    invisible::check(&text, body_at, &mut flags);
    secrets::check(&text, &mut flags);
    flags.retain(|flag| project.severity(flag.code, Severity::Warning, options).is_some());
    let edits: Vec<_> = flags.iter().filter_map(|flag| flag.edit.clone()).collect();
    if !edits.is_empty() && project.may_write(&target.path) {
        inspection.repair = Repair::plan(&target.path, &text, edits);
    }
    for mut flag in flags {
        if inspection.repair.is_none() {
            flag.edit = None;
        }
        inspection.findings.push(Finding::placed(&target.path, &text, &flag));
    }
    Some(inspection)
}

/// Runs the rules that need a file which parses.
fn check_definition(
    file: &Definition,
    options: &Options,
    flags: &mut Vec<Flag>,
    inspection: &mut Inspection,
) {
    let loading = loading::check(file, flags);
    if loading == Loading::Never {
        return;
    }
    let is_chosen_by_model = loading == Loading::ByDescription;
    harness::check(file, &options.harnesses, flags);
    if matches!(file.target.sort, Sort::Doc | Sort::Rule) {
        return;
    }
    keys::check(file, is_chosen_by_model, flags);
    tools::check(file, flags);
    links::check(file, flags);
    body::check(file, flags);
    if is_chosen_by_model && description::check(file, flags) {
        inspection.description = Some(confusable::Description::of(file));
    }
    match file.target.sort {
        Sort::Skill => {
            spec::check(file, options.strict, is_chosen_by_model, flags);
            kind::check_skill(file, flags);
            inspection.findings.extend(scripts::check(file));
        }
        Sort::Agent => agent::check(file, flags),
        Sort::Command | Sort::Rule | Sort::Doc => {}
    }
}
