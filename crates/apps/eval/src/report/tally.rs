//! Adds up the trials of one variant.

use std::collections::BTreeMap;

use serde::Serialize;

use super::measures::{self, Measures, Samples};
use super::stats::{Mean, interval, share};
use crate::plan::{PlannedSuite, PlannedVariant};
use crate::suite::Kind;
use crate::trial::{ReviewScore, Status, Trial};

/// How one variant did on one suite. A trial passes if all its checks do.
#[derive(Default, Serialize)]
pub struct Score {
    pub name: String,
    pub model: String,
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub not_run: usize,
    /// This and all that follows count only the trials that passed or failed.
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

#[derive(Serialize)]
pub struct Triggers {
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    /// The share of the queries that are not for it on which it stayed out.
    pub specificity: Option<f64>,
    /// How often each other skill or agent was taken on its own queries.
    pub taken_instead: BTreeMap<String, usize>,
}

impl Triggers {
    fn of(
        suite: &PlannedSuite,
        cases: &[CaseScore],
        taken_instead: BTreeMap<String, usize>,
    ) -> Self {
        let mut hits = 0;
        let mut misses = 0;
        let mut stayed_out = 0;
        let mut false_alarms = 0;
        for (planned, case) in suite.cases.iter().zip(cases) {
            match planned.should_trigger {
                Some(true) => {
                    hits += case.passed;
                    misses += case.failed;
                }
                Some(false) => {
                    stayed_out += case.passed;
                    false_alarms += case.failed;
                }
                None => {}
            }
        }
        Self {
            precision: share(hits, hits + false_alarms),
            recall: share(hits, hits + misses),
            specificity: share(stayed_out, stayed_out + false_alarms),
            taken_instead,
        }
    }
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
    /// The reason for its first error, or else for its first failure.
    pub reason: Option<String>,
}

pub(super) struct Tally<'a> {
    suite: &'a PlannedSuite,
    score: Score,
    samples: Samples,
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
        Self {
            suite,
            score,
            samples: Samples::default(),
            taken_instead: BTreeMap::new(),
            verdicts_right: 0,
            review: ReviewScore::default(),
        }
    }

    /// Counts one trial of the case at `index`. `None` is a trial that was not run.
    pub fn add(&mut self, index: usize, trial: Option<&Trial>) {
        let case = &mut self.score.cases[index];
        let Some(trial) = trial else {
            case.not_run += 1;
            return;
        };
        case.seconds += trial.seconds;
        if case.reason.is_none() || (trial.status == Status::Error && case.errors == 0) {
            case.reason = trial.reason();
        }
        match trial.status {
            Status::Passed => case.passed += 1,
            Status::Failed => case.failed += 1,
            Status::Error => {
                case.errors += 1;
                return;
            }
        }
        measures::add(&mut self.samples, Measures::of(trial));
        if trial.status == Status::Failed && self.suite.cases[index].should_trigger == Some(true) {
            for name in &trial.taken {
                *self.taken_instead.entry(name.clone()).or_default() += 1;
            }
        }
        if let Some(review) = trial.review {
            self.verdicts_right += usize::from(review.is_verdict_right);
            self.review.faults += review.faults;
            self.review.faults_found += review.faults_found;
            self.review.findings += review.findings;
            self.review.findings_right += review.findings_right;
        }
    }

    pub fn score(self) -> Score {
        let Self { suite, score, samples, taken_instead, verdicts_right, review } = self;
        let passed = score.cases.iter().map(|case| case.passed).sum();
        let failed = score.cases.iter().map(|case| case.failed).sum();
        let is_triggers = suite.kind == Kind::Triggers;
        Score {
            passed,
            failed,
            errors: score.cases.iter().map(|case| case.errors).sum(),
            not_run: score.cases.iter().map(|case| case.not_run).sum(),
            pass_rate: share(passed, passed + failed),
            interval: interval(passed, passed + failed),
            means: measures::means(&samples),
            triggers: is_triggers.then(|| Triggers::of(suite, &score.cases, taken_instead)),
            reviews: (suite.kind == Kind::Reviews).then(|| Reviews {
                verdicts_right: share(verdicts_right, passed + failed),
                faults_found: share(review.faults_found, review.faults),
                findings_right: share(review.findings_right, review.findings),
            }),
            ..score
        }
    }
}
