//! The figures that are taken of each trial, and their means.

use serde::Serialize;

use super::stats::{Mean, Sample};
use crate::trial::Trial;

/// One `T` for each thing that is measured of a trial.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Measures<T> {
    /// The share of its checks that passed.
    pub checks: T,
    pub tokens: T,
    /// What it cost, in US dollars.
    pub cost: T,
    pub seconds: T,
    /// The size of its thread at the end.
    pub tokens_left: T,
}

impl Measures<Option<f64>> {
    pub(super) fn of(trial: &Trial) -> Self {
        Self {
            checks: Some(trial.score()),
            tokens: trial.tokens().map(|tokens| tokens as f64),
            cost: trial.usage.and_then(|usage| usage.cost),
            seconds: Some(trial.seconds).filter(|seconds| *seconds > 0.0),
            tokens_left: trial.tokens_left.map(|tokens| tokens as f64),
        }
    }

    /// The differences from `other`, wherever both are known.
    pub(super) fn minus(self, other: Self) -> Self {
        let minus = |own: Option<f64>, other: Option<f64>| Some(own? - other?);
        Self {
            checks: minus(self.checks, other.checks),
            tokens: minus(self.tokens, other.tokens),
            cost: minus(self.cost, other.cost),
            seconds: minus(self.seconds, other.seconds),
            tokens_left: minus(self.tokens_left, other.tokens_left),
        }
    }
}

/// The running mean of each measure.
pub(super) type Samples = Measures<Sample>;

pub(super) fn add(samples: &mut Samples, values: Measures<Option<f64>>) {
    samples.checks.add(values.checks);
    samples.tokens.add(values.tokens);
    samples.cost.add(values.cost);
    samples.seconds.add(values.seconds);
    samples.tokens_left.add(values.tokens_left);
}

pub(super) fn means(samples: &Samples) -> Measures<Option<Mean>> {
    Measures {
        checks: samples.checks.mean(),
        tokens: samples.tokens.mean(),
        cost: samples.cost.mean(),
        seconds: samples.seconds.mean(),
        tokens_left: samples.tokens_left.mean(),
    }
}
