//! Suites crossed with variants: every trial that a run is to make.

use std::collections::HashSet;

use gremio_catalog::Places;
use gremio_sys::text;

use crate::names::{digest, slug};
use crate::plan::{Plan, PlannedCase, PlannedSuite, PlannedVariant};
use crate::suite::{Case, InputFile, Kind, Suite};
use crate::variant::Edits;
use crate::{FORMAT, Harness, Result, SubjectForm, Variant};

/// An offline trial is stored as if it had run on a model of this name.
pub(crate) const MATCHER: &str = "matcher";
const DEFAULT_TRIGGER_RUNS: usize = 3;

/// What a person asks to compare. Each variant differs from the first in one way.
#[derive(Clone, Default)]
pub struct Design {
    /// The other forms to give the subject. `None` compares a skill's tasks with and without the
    /// skill, unless something else is compared.
    pub forms: Option<Vec<SubjectForm>>,
    pub revision: Option<String>,
    pub models: Vec<String>,
    /// `None` among the harnesses is gremio itself.
    pub harnesses: Vec<Option<Harness>>,
    pub runs: Option<usize>,
    /// Whether to score triggers by the matcher, and leave out the other kinds of suite.
    pub offline: bool,
    /// The only kinds of suite to run. An empty list means all.
    pub kinds: Vec<Kind>,
    /// The ids of the only cases to run. An empty list means all.
    pub cases: Vec<String>,
    pub judge_agent: Option<String>,
}

/// The suites to run, each with its variants.
pub struct Experiment {
    pub(crate) suites: Vec<PreparedSuite>,
    pub(crate) offline: bool,
    /// What was asked for and does not apply.
    pub notes: Vec<String>,
}

/// A suite with the variants that each of its cases is run in.
pub(crate) struct PreparedSuite {
    pub suite: Suite,
    pub variants: Vec<PreparedVariant>,
    pub runs: usize,
}

/// A variant with the edits that make it of a copy of the project.
pub(crate) struct PreparedVariant {
    pub variant: Variant,
    pub edits: Edits,
}

impl Experiment {
    pub fn new(suites: Vec<Suite>, design: &Design) -> Result<Self> {
        let mut notes = Vec::new();
        let needing_a_model = suites.iter().filter(|suite| suite.kind != Kind::Triggers).count();
        if design.offline && needing_a_model > 0 && design.kinds.is_empty() {
            let suites = text::count(needing_a_model, "suite");
            notes.push(format!("{suites} of tasks or reviews left out, as those need a model"));
        }
        let mut prepared = Vec::new();
        for mut suite in suites {
            suite.cases.retain(|case| design.cases.is_empty() || design.cases.contains(&case.id));
            if !design.includes(suite.kind) || suite.cases.is_empty() {
                continue;
            }
            if let Some(name) = &design.judge_agent {
                suite.judge = Some(gremio_session::agent_named(&suite.catalog, name)?.name.clone());
            }
            let variants = design.variants(&suite, &mut notes);
            let runs = design.runs_of(suite.kind);
            prepared.push(PreparedSuite::new(suite, variants, runs)?);
        }
        Ok(Self { suites: prepared, offline: design.offline, notes })
    }

    pub fn is_empty(&self) -> bool {
        self.suites.is_empty()
    }

    /// The variants of all suites.
    pub(crate) fn variants(&self) -> impl Iterator<Item = &PreparedVariant> {
        self.suites.iter().flat_map(|prepared| &prepared.variants)
    }

    /// `judge` is the judge's model, and `model_of` names what a variant runs on.
    pub(crate) fn plan(
        &self,
        places: &Places,
        judge: &str,
        model_of: impl Fn(&Variant) -> String,
    ) -> Plan {
        let mut taken_folders = HashSet::new();
        let mut suites = Vec::new();
        for PreparedSuite { suite, variants, runs } in &self.suites {
            let subject_digest = subject_digest(suite);
            let variants = variants
                .iter()
                .map(|prepared| prepared.plan(&subject_digest, model_of(&prepared.variant), judge));
            let path = suite.file.strip_prefix(&places.root).unwrap_or(&suite.file);
            suites.push(PlannedSuite {
                name: suite.name().into(),
                kind: suite.kind,
                path: path.to_string_lossy().into(),
                folder: unused_folder_name(suite, &mut taken_folders),
                threshold: suite.offline_threshold.filter(|_| self.offline).or(suite.threshold),
                runs: *runs,
                variants: variants.collect(),
                cases: suite.cases.iter().map(plan_case).collect(),
            });
        }
        Plan { version: FORMAT, suites, ..Plan::default() }
    }
}

/// The digest of the subject's files and of the name of the agent that judges it.
fn subject_digest(suite: &Suite) -> String {
    let files = suite.subject.iter().flat_map(|subject| subject.files().unwrap_or_default());
    digest(files.map(|file| file.digest()).chain(suite.judge.clone()))
}

/// `taken` holds the names in lower case, since some file systems do not tell case apart.
fn unused_folder_name(suite: &Suite, taken: &mut HashSet<String>) -> String {
    let stem = match suite.kind {
        Kind::Tasks => slug(suite.name()),
        kind => format!("{}-{}", slug(suite.name()), kind.name()),
    };
    let mut name = stem.clone();
    let mut number = 1;
    while !taken.insert(name.to_lowercase()) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}

fn plan_case(case: &Case) -> PlannedCase {
    PlannedCase {
        id: case.id.clone(),
        text: text::one_line(&case.messages.join(" → "), 300),
        should_trigger: case.should_trigger(),
        is_model_written: case.is_model_written,
        digest: case.digest.clone(),
    }
}

impl PreparedSuite {
    pub fn new(suite: Suite, variants: Vec<Variant>, runs: usize) -> Result<Self> {
        let mut prepared = Vec::new();
        for variant in variants {
            let edits = match &suite.subject {
                Some(subject) => Edits::new(&variant, subject, &suite.catalog)?,
                None => Edits::default(),
            };
            prepared.push(PreparedVariant { variant, edits });
        }
        Ok(Self { suite, variants: prepared, runs })
    }
}

impl PreparedVariant {
    fn plan(&self, subject_digest: &str, model: String, judge: &str) -> PlannedVariant {
        let name = self.variant.name.clone();
        let harness = self.variant.harness.as_ref().map(|harness| harness.name.clone());
        let mut parts: Vec<String> = self.edits.write.iter().map(InputFile::digest).collect();
        parts.extend([subject_digest, &name, &model, judge].map(String::from));
        parts.extend(harness.clone());
        PlannedVariant { name, model, harness, digest: digest(parts) }
    }
}

impl Design {
    fn includes(&self, kind: Kind) -> bool {
        let is_asked_for = self.kinds.is_empty() || self.kinds.contains(&kind);
        is_asked_for && (!self.offline || kind == Kind::Triggers)
    }

    fn runs_of(&self, kind: Kind) -> usize {
        if self.offline {
            return 1;
        }
        self.runs.unwrap_or(if kind == Kind::Triggers { DEFAULT_TRIGGER_RUNS } else { 1 })
    }

    /// The variant under test, followed by those that it is compared with.
    fn variants(&self, suite: &Suite, notes: &mut Vec<String>) -> Vec<Variant> {
        let name = if suite.subject.is_some() { SubjectForm::AsItIs.name() } else { "default" };
        let first = Variant {
            name: name.into(),
            form: SubjectForm::AsItIs,
            model: self.models.first().cloned(),
            harness: self.harnesses.first().cloned().flatten(),
        };
        let mut variants = vec![first.clone()];
        for form in self.other_forms(suite, notes) {
            variants.push(Variant { name: form.name().into(), form, ..first.clone() });
        }
        for model in self.models.iter().skip(1) {
            variants.push(Variant {
                name: model.clone(),
                model: Some(model.clone()),
                ..first.clone()
            });
        }
        for harness in self.harnesses.iter().skip(1).cloned() {
            let name = harness.as_ref().map_or("gremio", |harness| &harness.name).into();
            variants.push(Variant { name, harness, ..first.clone() });
        }

        // Each variant needs a folder of its own.
        let mut folders = HashSet::new();
        for (number, variant) in (1..).zip(&mut variants) {
            if !folders.insert(slug(&variant.name).to_lowercase()) {
                variant.name = format!("{number}-{}", variant.name);
            }
        }
        variants
    }

    /// The forms that the suite's subject is compared with.
    fn other_forms(&self, suite: &Suite, notes: &mut Vec<String>) -> Vec<SubjectForm> {
        let subject = suite.subject.as_ref();
        let is_agent = subject.is_some_and(|subject| subject.is_agent);
        let can_vary = subject.is_some_and(|subject| subject.is_markdown());
        let compares_something_else =
            self.revision.is_some() || self.models.len() > 1 || self.harnesses.len() > 1;
        let mut forms = match &self.forms {
            _ if suite.kind == Kind::Triggers => Vec::new(),
            Some(forms) => forms.clone(),
            None if can_vary && !is_agent && !compares_something_else => vec![SubjectForm::Without],
            None => Vec::new(),
        };
        if !is_agent {
            forms.retain(|form| *form != SubjectForm::Skill);
        }
        forms.extend(self.revision.clone().map(SubjectForm::Revision));
        if !forms.is_empty() && !can_vary {
            let path = suite.catalog.places.show(&suite.file);
            notes.push(format!(
                "{path} is about no skill or agent with a file of its own, so there is no \
                 text to vary"
            ));
            forms.clear();
        }
        forms
    }
}
