//! What a folder of results comes to. It reads one trial at a time, however many there are.
//!
//! A [`Report`] is printed by `eval --json`: add fields, and rename none.

mod baseline;
mod benchmark;
mod compare;
mod html;
mod junit;
mod measures;
mod stats;
mod tally;
mod wording;

use std::path::PathBuf;

pub use baseline::{BaselineError, save as save_baseline};
pub use compare::{Comparison, Conclusion};
use gremio_catalog::Places;
use gremio_llm::Usage;
use serde::Serialize;
pub use stats::Mean;
pub use tally::{CaseScore, Score};
pub use wording::Table;

use self::compare::Pairs;
use self::tally::Tally;
use crate::experiment::MATCHER;
use crate::files::{write_json, write_with};
use crate::plan::{PlannedSuite, TrialIndex};
use crate::results::REPORT_FILES;
use crate::suite::Kind;
use crate::trial::Trial;
use crate::{FORMAT, Result, Results, Shard, SubjectForm};

const DEFAULT_THRESHOLD: f64 = 0.8;
/// Two rates that differ by less than this are the same.
const ROUNDING_ERROR: f64 = 1e-9;
/// How far a model's rate may fall below its baseline. The matcher is exact, and gets no tolerance.
const DEFAULT_TOLERANCE: f64 = 0.05;

/// What a suite must reach.
#[derive(Clone, Default)]
pub struct PassCriteria {
    /// This threshold replaces each suite's own.
    pub threshold: Option<f64>,
    /// This file replaces the `baseline.json` beside each suite.
    pub baseline: Option<PathBuf>,
    pub ignores_baseline: bool,
    /// How far a pass rate may fall below its baseline.
    pub tolerance: Option<f64>,
}

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    /// Whether it is complete and every suite met its criteria.
    pub passed: bool,
    /// Whether every trial passed or failed.
    pub complete: bool,
    pub shard: Option<Shard>,
    pub folder: PathBuf,
    /// What the stored trials spent, with their judges.
    pub usage: Usage,
    pub suites: Vec<SuiteReport>,
}

#[derive(Serialize)]
pub struct SuiteReport {
    pub name: String,
    pub kind: Kind,
    pub path: String,
    pub model: String,
    pub date: String,
    pub runs: usize,
    pub threshold: f64,
    pub passed: bool,
    /// Why it did not meet its criteria.
    pub reasons: Vec<String>,
    pub model_written_cases: usize,
    pub model_judged_checks: usize,
    /// The first variant is the one under test.
    pub variants: Vec<Score>,
    pub comparisons: Vec<Comparison>,
}

impl PassCriteria {
    /// Reads each baseline, so that a bad one is refused before anything is paid for.
    pub fn check(&self, results: &Results, places: &Places) -> Result<()> {
        for suite in &results.plan.suites {
            baseline::read(self, &suite.path, places)?;
        }
        Ok(())
    }

    /// Why a complete suite falls short, which is nothing if it passes.
    fn shortfalls(&self, suite: &SuiteReport, places: &Places) -> Result<Vec<String>> {
        let mut reasons = suite.rates_under_threshold();
        reasons.extend(suite.comparisons.iter().filter_map(harm));
        if let Some(baseline) = baseline::read(self, &suite.path, places)? {
            let usual = if suite.is_offline() { 0.0 } else { DEFAULT_TOLERANCE };
            let tolerance = self.tolerance.unwrap_or(usual);
            reasons.extend(baseline.regression(suite, tolerance, self.baseline.is_some()));
        }
        Ok(reasons)
    }
}

/// A subject fails if it does worse than its absence or its earlier revision.
fn harm(comparison: &Comparison) -> Option<String> {
    if comparison.finding != Conclusion::Worse {
        None
    } else if comparison.against == SubjectForm::Without.name() {
        Some("the skill does harm: the same tasks go better without it".into())
    } else if comparison.against == SubjectForm::Revision(String::new()).name() {
        Some("it does worse than its earlier revision".into())
    } else {
        None
    }
}

/// Adds up the trials of one suite.
struct SuiteTally<'a> {
    planned: &'a PlannedSuite,
    variants: Vec<Tally<'a>>,
    /// These compare the first variant with each of the others.
    pairs: Vec<Pairs>,
    model_judged_checks: usize,
}

impl<'a> SuiteTally<'a> {
    fn new(planned: &'a PlannedSuite) -> Self {
        let variants: Vec<Tally> =
            planned.variants.iter().map(|variant| Tally::new(planned, variant)).collect();
        let pairs = vec![Pairs::default(); variants.len() - 1];
        Self { planned, variants, pairs, model_judged_checks: 0 }
    }

    /// Counts one run of one case. `trials` has an item for each variant.
    fn add(&mut self, case: usize, trials: &[Option<Trial>]) {
        for (tally, trial) in self.variants.iter_mut().zip(trials) {
            tally.add(case, trial.as_ref());
        }
        for (pairs, other) in self.pairs.iter_mut().zip(&trials[1..]) {
            pairs.add(trials[0].as_ref(), other.as_ref());
        }
        let checks = trials.iter().flatten().flat_map(|trial| &trial.checks);
        self.model_judged_checks += checks.filter(|check| check.model_judged).count();
    }

    /// The suite's figures, not yet held to any criteria.
    fn into_report(self, date: &str, threshold: Option<f64>) -> SuiteReport {
        let planned = self.planned;
        let variants: Vec<Score> = self.variants.into_iter().map(Tally::score).collect();
        let comparisons = self
            .pairs
            .iter()
            .zip(&variants[1..])
            .map(|(pairs, other)| pairs.compare(&variants[0].name, &other.name))
            .collect();
        SuiteReport {
            name: planned.name.clone(),
            kind: planned.kind,
            path: planned.path.clone(),
            model: variants[0].model.clone(),
            date: date.into(),
            runs: planned.runs,
            threshold: threshold.or(planned.threshold).unwrap_or(DEFAULT_THRESHOLD),
            passed: false,
            reasons: Vec::new(),
            model_written_cases: planned.cases.iter().filter(|case| case.is_model_written).count(),
            model_judged_checks: self.model_judged_checks,
            comparisons,
            variants,
        }
    }
}

impl Report {
    pub fn new(results: &Results, criteria: &PassCriteria, places: &Places) -> Result<Self> {
        let plan = &results.plan;
        let mut usage = Usage::default();
        let mut tallies: Vec<SuiteTally> = plan.suites.iter().map(SuiteTally::new).collect();
        for first in plan.first_variant_trials() {
            let variants = 0..plan.suites[first.suite].variants.len();
            let trials: Vec<Option<Trial>> =
                variants.map(|variant| results.trial(TrialIndex { variant, ..first })).collect();
            tallies[first.suite].add(first.case, &trials);
            for spent in trials.iter().flatten().flat_map(Trial::usages) {
                usage += spent;
            }
        }

        // A part of the trials says too little: the criteria are for the merged whole.
        let is_whole_run = plan.shard.is_none_or(|shard| shard.count == 1);
        let mut suites = Vec::new();
        for tally in tallies {
            let mut suite = tally.into_report(&plan.date, criteria.threshold);
            if suite.is_complete() && is_whole_run {
                suite.reasons = criteria.shortfalls(&suite, places)?;
            }
            suite.passed = suite.is_complete() && suite.reasons.is_empty();
            suites.push(suite);
        }
        let passed = suites.iter().all(|suite| suite.passed);
        let complete = suites.iter().all(SuiteReport::is_complete);
        Ok(Self {
            version: FORMAT,
            passed,
            complete,
            shard: plan.shard,
            folder: results.folder.clone(),
            usage,
            suites,
        })
    }

    /// Writes the JSON, the JUnit XML and the page into the results' folder, and returns their
    /// paths.
    pub fn write(&self, results: &Results) -> Result<[PathBuf; 3]> {
        let [json, junit, page] = REPORT_FILES.map(|name| results.folder.join(name));
        write_json(&json, self)?;
        write_with(&junit, |out| junit::write(self, out))?;
        write_with(&page, |out| html::write(self, results, out))?;
        for (suite, planned) in self.suites.iter().zip(&results.plan.suites) {
            write_json(
                &results.folder.join(&planned.folder).join("benchmark.json"),
                &benchmark::of(suite),
            )?;
        }
        Ok([json, junit, page])
    }
}

impl SuiteReport {
    pub fn is_complete(&self) -> bool {
        self.variants.iter().all(|variant| variant.errors + variant.not_run == 0)
    }

    fn is_offline(&self) -> bool {
        self.model.starts_with(MATCHER)
    }

    fn rates_under_threshold(&self) -> Vec<String> {
        let own = &self.variants[0];
        let rates = match &own.triggers {
            // Each side counts alone, so that never firing and always firing both fail.
            Some(triggers) => vec![
                ("its recall is", triggers.recall),
                ("of the queries that are not for it, it leaves alone", triggers.specificity),
            ],
            None => vec![("its pass rate is", own.pass_rate)],
        };
        let threshold = wording::percent(Some(self.threshold));
        let mut reasons = Vec::new();
        for (what, rate) in rates {
            if rate.is_some_and(|rate| rate + ROUNDING_ERROR < self.threshold) {
                let rate = wording::percent(rate);
                reasons.push(format!("{what} {rate}, under the threshold of {threshold}"));
            }
        }
        reasons
    }
}
