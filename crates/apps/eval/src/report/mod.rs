//! What a folder of results comes to. It reads one trial at a time, however many there are.
//!
//! A [`Report`] is printed by `eval --json`: add fields, and rename none.

mod baseline;
mod benchmark;
mod compare;
mod html;
mod junit;
mod stats;
mod tally;
mod words;

use std::path::PathBuf;

pub use baseline::save as save_baseline;
pub use compare::{Comparison, Finding};
use gremio_catalog::Places;
use gremio_llm::Usage;
use serde::Serialize;
pub use stats::Mean;
pub use tally::{CaseScore, Score};
pub use words::Table;

use self::compare::Pairs;
use self::tally::Tally;
use crate::experiment::{MATCHER, Spot};
use crate::results::REPORTS;
use crate::suite::Kind;
use crate::{FORMAT, Result, Results, Shard, write_file, write_json};

const USUAL_THRESHOLD: f64 = 0.8;
/// The matcher has no chance in it, and gets none.
const USUAL_TOLERANCE: f64 = 0.05;

/// What a suite must reach.
#[derive(Clone, Default)]
pub struct Bar {
    /// In place of each suite's own.
    pub threshold: Option<f64>,
    /// In place of the `baseline.json` beside each suite.
    pub baseline: Option<PathBuf>,
    pub ignores_baseline: bool,
    pub tolerance: Option<f64>,
}

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    /// Whether it is complete and every suite met its bar.
    pub passed: bool,
    /// Whether every trial passed or failed.
    pub complete: bool,
    pub shard: Option<Shard>,
    pub folder: PathBuf,
    /// Of the stored trials, with their judges.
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
    /// Why it did not meet its bar.
    pub reasons: Vec<String>,
    pub model_written_cases: usize,
    pub model_judged_checks: usize,
    /// The first is the one under test.
    pub variants: Vec<Score>,
    pub comparisons: Vec<Comparison>,
}

impl Bar {
    /// So that a baseline that cannot be read is refused before anything is paid for.
    pub fn check(&self, results: &Results, places: &Places) -> Result<()> {
        results
            .plan
            .suites
            .iter()
            .try_for_each(|suite| baseline::read(self, &suite.path, places).map(drop))
    }
}

impl Report {
    pub fn new(results: &Results, bar: &Bar, places: &Places) -> Result<Self> {
        let plan = &results.plan;
        let mut usage = Usage::default();
        let mut suites = Vec::new();
        let mut spots = plan.spots().filter(|it| it.variant == 0).peekable();
        for (index, suite) in plan.suites.iter().enumerate() {
            let mut tallies: Vec<Tally> =
                suite.variants.iter().map(|variant| Tally::new(suite, variant)).collect();
            let mut pairs = vec![Pairs::default(); tallies.len() - 1];
            let mut judged = 0;
            while let Some(spot) = spots.next_if(|it| it.suite == index) {
                let trials: Vec<_> = (0..tallies.len())
                    .map(|variant| results.trial(Spot { variant, ..spot }))
                    .collect();
                tallies
                    .iter_mut()
                    .zip(&trials)
                    .for_each(|(tally, trial)| tally.add(spot.case, trial.as_ref()));
                pairs
                    .iter_mut()
                    .zip(&trials[1..])
                    .for_each(|(pairs, other)| pairs.add(trials[0].as_ref(), other.as_ref()));
                for trial in trials.iter().flatten() {
                    trial.usage.into_iter().chain([trial.judge_usage]).for_each(|it| usage += it);
                    judged += trial.checks.iter().filter(|check| check.model_judged).count();
                }
            }
            let variants: Vec<Score> = tallies.into_iter().map(Tally::score).collect();
            let comparisons = pairs
                .iter()
                .zip(&variants[1..])
                .map(|(it, other)| it.compare(&variants[0].name, &other.name));
            let mut report = SuiteReport {
                name: suite.name.clone(),
                kind: suite.kind,
                path: suite.path.clone(),
                model: variants[0].model.clone(),
                date: plan.date.clone(),
                runs: suite.runs,
                threshold: bar.threshold.or(suite.threshold).unwrap_or(USUAL_THRESHOLD),
                passed: false,
                reasons: Vec::new(),
                model_written_cases: suite
                    .cases
                    .iter()
                    .filter(|case| case.is_model_written)
                    .count(),
                model_judged_checks: judged,
                comparisons: comparisons.collect(),
                variants,
            };
            // A part of the trials says too little: the bar is for the merged whole.
            if report.is_complete() && plan.shard.is_none_or(|shard| shard.count == 1) {
                report.reasons = report.shortfalls();
                let usual = if report.is_offline() { 0.0 } else { USUAL_TOLERANCE };
                let saved = baseline::read(bar, &suite.path, places)?;
                report.reasons.extend(saved.and_then(|saved| {
                    saved.regression(
                        &report,
                        bar.tolerance.unwrap_or(usual),
                        bar.baseline.is_some(),
                    )
                }));
            }
            report.passed = report.is_complete() && report.reasons.is_empty();
            suites.push(report);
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

    /// Writes the JSON, the JUnit XML and the page into the results' folder, and returns their paths.
    pub fn write(&self, results: &Results) -> Result<[PathBuf; 3]> {
        let [json, junit, page] = REPORTS.map(|name| results.folder.join(name));
        write_json(&json, self)?;
        write_file(&junit, |out| junit::write(self, out))?;
        write_file(&page, |out| html::write(self, results, out))?;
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

    fn shortfalls(&self) -> Vec<String> {
        let own = &self.variants[0];
        let rates = match &own.triggers {
            // Each side counts alone, so that never firing and always firing both fail.
            Some(it) => vec![
                ("its recall is", it.recall),
                ("of the queries that are not for it, it leaves alone", it.specificity),
            ],
            None => vec![("its pass rate is", own.pass_rate)],
        };
        let low = rates.into_iter().filter_map(|(what, rate)| {
            Some((what, rate.filter(|it| *it + 1e-9 < self.threshold)?))
        });
        let under = |(what, rate)| {
            format!(
                "{what} {}, under the threshold of {}",
                words::percent(Some(rate)),
                words::percent(Some(self.threshold))
            )
        };
        let worse = self
            .comparisons
            .iter()
            .filter(|comparison| comparison.finding == Finding::Worse)
            .filter_map(|comparison| match &*comparison.against {
                "without_skill" => {
                    Some("the skill does harm: the same tasks go better without it".into())
                }
                "old_skill" => Some("it does worse than its earlier revision".into()),
                _ => None,
            });
        low.map(under).chain(worse).collect()
    }
}
