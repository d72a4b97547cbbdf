//! Suites crossed with variants: every trial that a run is to make.

use std::collections::HashSet;
use std::str::FromStr;

use gremio_catalog::Places;
use serde::{Deserialize, Serialize};

use crate::delivery::Edits;
use crate::suite::{File, Goal, Kind, Suite};
use crate::{Delivery, Error, FORMAT, Harness, Result, Variant, digest, slug};

pub(crate) const MATCHER: &str = "matcher";

/// What a person asks to compare. Each variant differs from the first in one way.
#[derive(Clone, Default)]
pub struct Design {
    /// `None` compares a skill's tasks with and without it, unless something else is compared.
    pub deliveries: Option<Vec<Delivery>>,
    pub revision: Option<String>,
    pub models: Vec<String>,
    /// `None` among them is gremio itself.
    pub harnesses: Vec<Option<Harness>>,
    pub runs: Option<usize>,
    /// Scores triggers by the matcher, and leaves out the rest.
    pub offline: bool,
    pub kinds: Vec<Kind>,
    /// The ids of the only cases to run.
    pub cases: Vec<String>,
    pub judge_agent: Option<String>,
}

pub struct Experiment {
    pub(crate) studies: Vec<Study>,
    pub(crate) offline: bool,
    /// What was asked for and does not apply.
    pub notes: Vec<String>,
}

pub(crate) struct Study {
    pub suite: Suite,
    pub arms: Vec<Arm>,
    pub runs: usize,
}

pub(crate) struct Arm {
    pub variant: Variant,
    pub edits: Edits,
}

/// One of `count` equal parts of a run, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(written: &str) -> std::result::Result<Self, Self::Err> {
        let parts = written.split_once('/');
        let numbers =
            parts.and_then(|(a, b)| Some((a.trim().parse().ok()?, b.trim().parse().ok()?)));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|it| (1..=it.count).contains(&it.index))
            .ok_or("write i/n with i from 1 to n, as in 1/4")
    }
}

impl Experiment {
    pub fn new(suites: Vec<Suite>, design: &Design) -> Result<Self> {
        let mut studies = Vec::new();
        let mut notes = Vec::new();
        let left_out =
            suites.iter().filter(|suite| design.offline && suite.kind != Kind::Triggers).count();
        if left_out > 0 && design.kinds.is_empty() {
            let suites = gremio_sys::text::count(left_out, "suite");
            notes.push(format!("{suites} of tasks or reviews left out, as those need a model"));
        }
        for mut suite in suites {
            suite.cases.retain(|case| design.cases.is_empty() || design.cases.contains(&case.id));
            let is_wanted = (design.kinds.is_empty() || design.kinds.contains(&suite.kind))
                && (!design.offline || suite.kind == Kind::Triggers);
            if !is_wanted || suite.cases.is_empty() {
                continue;
            }
            if let Some(name) = &design.judge_agent {
                suite.judge = Some(gremio_session::agent_named(&suite.catalog, name)?.name.clone());
            }
            let variants = design.variants(&suite, &mut notes);
            let usual = if suite.kind == Kind::Triggers { 3 } else { 1 };
            let runs = if design.offline { 1 } else { design.runs.unwrap_or(usual) };
            studies.push(Study::new(suite, variants, runs)?);
        }
        Ok(Self { studies, offline: design.offline, notes })
    }

    pub fn is_empty(&self) -> bool {
        self.studies.is_empty()
    }

    /// `model` names what a variant runs on.
    pub(crate) fn plan(
        &self,
        places: &Places,
        judge: &str,
        model: impl Fn(&Variant) -> String,
    ) -> Plan {
        let mut folders = HashSet::new();
        let mut planned = |Study { suite, arms, runs }: &Study| {
            let files = suite.subject.iter().flat_map(|it| it.files().unwrap_or_default());
            let subject = digest(files.map(|it| it.digest()).chain(suite.judge.clone()));
            let variant = |Arm { variant, edits }: &Arm| {
                let harness = variant.harness.as_ref().map(|harness| harness.name.clone());
                let named = [&subject, &variant.name, &model(variant), judge].map(String::from);
                let digest = digest(
                    edits.write.iter().map(File::digest).chain(named).chain(harness.clone()),
                );
                PlannedVariant {
                    name: variant.name.clone(),
                    model: model(variant),
                    harness,
                    digest,
                }
            };
            let case = |case: &crate::suite::Case| PlannedCase {
                id: case.id.clone(),
                text: gremio_sys::text::one_line(&case.messages.join(" → "), 300),
                should_trigger: if let Goal::Trigger { should } = case.goal {
                    Some(should)
                } else {
                    None
                },
                is_model_written: case.is_model_written,
                digest: case.digest.clone(),
            };
            let stem = match suite.kind {
                Kind::Tasks => slug(suite.name()),
                kind => format!("{}-{}", slug(suite.name()), kind.name()),
            };
            let mut names =
                (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}-{n}") });
            let path = suite.file.strip_prefix(&places.root).unwrap_or(&suite.file);
            PlannedSuite {
                name: suite.name().into(),
                kind: suite.kind,
                path: path.to_string_lossy().into(),
                folder: names.find(|it| folders.insert(it.to_lowercase())).unwrap_or_default(),
                threshold: suite.offline_threshold.filter(|_| self.offline).or(suite.threshold),
                runs: *runs,
                variants: arms.iter().map(variant).collect(),
                cases: suite.cases.iter().map(case).collect(),
            }
        };
        Plan {
            version: FORMAT,
            suites: self.studies.iter().map(&mut planned).collect(),
            ..Plan::default()
        }
    }
}

impl Study {
    pub fn new(suite: Suite, variants: Vec<Variant>, runs: usize) -> Result<Self> {
        let arm = |variant: Variant| {
            let edits =
                suite.subject.as_ref().map(|subject| Edits::new(&variant, subject, &suite.catalog));
            Ok(Arm { edits: edits.transpose().map_err(Error::Usage)?.unwrap_or_default(), variant })
        };
        Ok(Self { arms: variants.into_iter().map(arm).collect::<Result<_>>()?, suite, runs })
    }
}

impl Design {
    fn variants(&self, suite: &Suite, notes: &mut Vec<String>) -> Vec<Variant> {
        let subject = suite.subject.as_ref();
        let first = Variant {
            name: if subject.is_some() { Delivery::AsItIs.name() } else { "default" }.into(),
            delivery: Delivery::AsItIs,
            model: self.models.first().cloned(),
            harness: self.harnesses.first().cloned().flatten(),
        };
        let compares_otherwise =
            self.revision.is_some() || self.models.len() > 1 || self.harnesses.len() > 1;
        let is_usual = !compares_otherwise
            && subject.is_some_and(|subject| !subject.is_agent && subject.is_movable());
        let mut deliveries = self
            .deliveries
            .clone()
            .unwrap_or(Vec::from_iter(is_usual.then_some(Delivery::Without)));
        deliveries.retain(|delivery| {
            suite.kind != Kind::Triggers
                && (*delivery != Delivery::Skill || subject.is_some_and(|subject| subject.is_agent))
        });
        deliveries.extend(self.revision.clone().map(Delivery::Revision));
        if !deliveries.is_empty() && !subject.is_some_and(|subject| subject.is_movable()) {
            let path = suite.catalog.places.show(&suite.file);
            notes.push(format!("{path} is about no skill or agent with a file of its own, so there is no text to vary"));
            deliveries.clear();
        }
        let mut all = vec![first.clone()];
        all.extend(deliveries.into_iter().map(|it| Variant {
            name: it.name().into(),
            delivery: it,
            ..first.clone()
        }));
        for model in self.models.iter().skip(1) {
            all.push(Variant { name: model.clone(), model: Some(model.clone()), ..first.clone() });
        }
        for harness in self.harnesses.iter().skip(1).cloned() {
            let name = harness.as_ref().map_or("gremio", |it| &it.name).into();
            all.push(Variant { name, harness, ..first.clone() });
        }
        let mut names = HashSet::new();
        for (number, variant) in (1..).zip(&mut all) {
            if !names.insert(slug(&variant.name).to_lowercase()) {
                variant.name = format!("{number}-{}", variant.name);
            }
        }
        all
    }
}

/// An experiment as its results' folder keeps it. It is the same on every machine.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Plan {
    pub version: u32,
    pub date: String,
    pub shard: Option<Shard>,
    /// Whether every trial has passed or failed, so that there is nothing to resume.
    pub is_finished: bool,
    pub suites: Vec<PlannedSuite>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedSuite {
    pub name: String,
    pub kind: Kind,
    /// From the project's root, if it is inside it.
    pub path: String,
    pub folder: String,
    pub threshold: Option<f64>,
    pub runs: usize,
    pub variants: Vec<PlannedVariant>,
    pub cases: Vec<PlannedCase>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedVariant {
    pub name: String,
    pub model: String,
    pub harness: Option<String>,
    pub digest: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlannedCase {
    pub id: String,
    pub text: String,
    pub should_trigger: Option<bool>,
    pub is_model_written: bool,
    pub digest: String,
}

/// One trial, by its indexes in a plan.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub suite: usize,
    pub case: usize,
    pub run: usize,
    pub variant: usize,
}

impl Plan {
    /// The trials of this shard. Those that are compared with each other are adjacent and in one
    /// shard, so that a run that stops early leaves whole pairs.
    pub fn spots(&self) -> impl Iterator<Item = Spot> + Send + '_ {
        let groups = self.suites.iter().enumerate().flat_map(|(suite, it)| {
            let spot = move |at| Spot {
                suite,
                case: at % it.cases.len(),
                run: at / it.cases.len(),
                variant: 0,
            };
            (0..it.cases.len() * it.runs).map(spot)
        });
        let own = groups
            .enumerate()
            .filter(|(at, _)| self.shard.is_none_or(|shard| at % shard.count + 1 == shard.index));
        own.flat_map(|(_, spot)| {
            (0..self.suites[spot.suite].variants.len()).map(move |variant| Spot { variant, ..spot })
        })
    }

    /// A stored trial counts only while this is the same.
    pub fn key(&self, spot: Spot) -> String {
        let suite = &self.suites[spot.suite];
        digest([
            &suite.cases[spot.case].digest,
            &suite.variants[spot.variant].digest,
            &spot.run.to_string(),
        ])
    }
}
