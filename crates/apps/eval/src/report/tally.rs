//! Adds up the trials of one variant.

use std::collections::BTreeMap;

use serde::Serialize;

use super::stats::{Mean, Sample, interval, share};
use crate::experiment::{PlannedSuite, PlannedVariant};
use crate::suite::Kind;
use crate::trial::{ReviewScore, Status, Trial};

#[derive(Default, Serialize)]
pub struct Score {
    pub name: String,
    pub model: String,
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub not_run: usize,
    /// Of the trials that passed or failed, as is all that follows. A trial passes if all its checks do.
    pub pass_rate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    #[serde(flatten)]
    pub means: Measures<Option<Mean>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triggers: Option<Triggers>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviews: Option<Reviews>,
    pub cases: Vec<CaseScore>,
}

/// What is measured of each trial.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Measures<T> {
    /// The share of its checks that passed.
    pub checks: T,
    pub tokens: T,
    /// US dollars.
    pub cost: T,
    pub seconds: T,
    pub tokens_left: T,
}

impl<T> Measures<T> {
    pub(super) fn all(self) -> [T; 5] {
        [self.checks, self.tokens, self.cost, self.seconds, self.tokens_left]
    }

    pub(super) fn of([checks, tokens, cost, seconds, tokens_left]: [T; 5]) -> Self {
        Self { checks, tokens, cost, seconds, tokens_left }
    }
}

pub(super) fn measured(trial: &Trial) -> [Option<f64>; 5] {
    let tokens = trial.tokens();
    let left = trial.tokens_left;
    let seconds = Some(trial.seconds).filter(|it| *it > 0.0);
    [
        Some(trial.score()),
        tokens.map(|it| it as f64),
        trial.usage.and_then(|usage| usage.cost),
        seconds,
        left.map(|it| it as f64),
    ]
}

#[derive(Serialize)]
pub struct Triggers {
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    /// The share of the queries that are not for it on which it stayed out.
    pub specificity: Option<f64>,
    /// On its own queries, by name.
    pub taken_instead: BTreeMap<String, usize>,
}

#[derive(Serialize)]
pub struct Reviews {
    pub verdicts_right: Option<f64>,
    pub faults_found: Option<f64>,
    pub findings_right: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct CaseScore {
    pub id: String,
    pub text: String,
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub not_run: usize,
    pub seconds: f64,
    /// Of its first error, or else its first failure.
    pub reason: Option<String>,
}

pub(super) struct Tally<'a> {
    suite: &'a PlannedSuite,
    score: Score,
    samples: [Sample; 5],
    taken_instead: BTreeMap<String, usize>,
    verdicts_right: usize,
    review: ReviewScore,
}

impl<'a> Tally<'a> {
    pub fn new(suite: &'a PlannedSuite, variant: &PlannedVariant) -> Self {
        let cases = suite.cases.iter().map(|case| CaseScore {
            id: case.id.clone(),
            text: case.text.clone(),
            ..CaseScore::default()
        });
        let score = Score {
            name: variant.name.clone(),
            model: variant.model.clone(),
            cases: cases.collect(),
            ..Score::default()
        };
        let (samples, taken_instead, verdicts_right, review) = Default::default();
        Self { suite, score, samples, taken_instead, verdicts_right, review }
    }

    pub fn add(&mut self, index: usize, trial: Option<&Trial>) {
        let case = &mut self.score.cases[index];
        let Some(trial) = trial else { return case.not_run += 1 };
        case.seconds += trial.seconds;
        if case.reason.is_none() || (trial.status == Status::Error && case.errors == 0) {
            case.reason = trial.reason();
        }
        match trial.status {
            Status::Passed => case.passed += 1,
            Status::Failed => case.failed += 1,
            Status::Error => return case.errors += 1,
        }
        self.samples.iter_mut().zip(measured(trial)).for_each(|(sample, value)| sample.add(value));
        if trial.status == Status::Failed && self.suite.cases[index].should_trigger == Some(true) {
            trial
                .taken
                .iter()
                .for_each(|name| *self.taken_instead.entry(name.clone()).or_default() += 1);
        }
        if let Some(it) = trial.review {
            self.verdicts_right += usize::from(it.is_verdict_right);
            self.review.faults += it.faults;
            self.review.faults_found += it.faults_found;
            self.review.findings += it.findings;
            self.review.findings_right += it.findings_right;
        }
    }

    pub fn score(self) -> Score {
        let Self { suite, score, samples, taken_instead, verdicts_right, review } = self;
        let sum = |should: Option<bool>, count: fn(&CaseScore) -> usize| {
            let cases = score.cases.iter().zip(&suite.cases);
            cases
                .filter(|(_, it)| should.is_none() || it.should_trigger == should)
                .map(|(it, _)| count(it))
                .sum::<usize>()
        };
        let both = |should| (sum(should, |it| it.passed), sum(should, |it| it.failed));
        let (passed, failed) = both(None);
        let (hits, misses) = both(Some(true));
        let (quiet, alarms) = both(Some(false));
        Score {
            passed,
            failed,
            errors: sum(None, |it| it.errors),
            not_run: sum(None, |it| it.not_run),
            pass_rate: share(passed, passed + failed),
            interval: interval(passed, passed + failed),
            means: Measures::of(samples.map(|it| it.mean())),
            triggers: (suite.kind == Kind::Triggers).then(|| Triggers {
                precision: share(hits, hits + alarms),
                recall: share(hits, hits + misses),
                specificity: share(quiet, quiet + alarms),
                taken_instead,
            }),
            reviews: (suite.kind == Kind::Reviews).then(|| Reviews {
                verdicts_right: share(verdicts_right, passed + failed),
                faults_found: share(review.faults_found, review.faults),
                findings_right: share(review.findings_right, review.findings),
            }),
            ..score
        }
    }
}
