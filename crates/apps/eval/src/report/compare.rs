//! Compares two variants pair by pair: the same case, in the same run.

use serde::Serialize;

use super::measures::{self, Measures, Samples};
use super::stats::{Mean, SIGNIFICANT, p_value, paired_interval};
use crate::trial::{Status, Trial};

/// A difference in pass rate that is surely smaller than this counts as none.
const NEGLIGIBLE: f64 = 0.1;

/// What a comparison allows one to say of a variant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Better,
    Worse,
    Same,
    TooFewRuns,
}

/// How two variants differ. Each difference is `variant` less `against`.
#[derive(Serialize)]
pub struct Comparison {
    pub variant: String,
    pub against: String,
    pub pairs: usize,
    pub wins: usize,
    pub losses: usize,
    pub pass_rate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub p_value: f64,
    pub finding: Conclusion,
    #[serde(flatten)]
    pub means: Measures<Option<Mean>>,
}

#[derive(Clone, Default)]
pub(super) struct Pairs {
    pairs: usize,
    wins: usize,
    losses: usize,
    differences: Samples,
}

impl Pairs {
    /// A pair with an error on either side is left out.
    pub fn add(&mut self, own: Option<&Trial>, other: Option<&Trial>) {
        let Some(own) = own else { return };
        let Some(other) = other else { return };
        if own.status == Status::Error || other.status == Status::Error {
            return;
        }
        self.pairs += 1;
        self.wins += usize::from(own.status == Status::Passed && other.status == Status::Failed);
        self.losses += usize::from(own.status == Status::Failed && other.status == Status::Passed);
        measures::add(&mut self.differences, Measures::of(own).minus(Measures::of(other)));
    }

    pub fn compare(&self, variant: &str, against: &str) -> Comparison {
        let Self { pairs, wins, losses, differences } = *self;
        let interval = paired_interval(wins, losses, pairs);
        let p_value = p_value(wins, losses);
        let finding = if p_value < SIGNIFICANT {
            if wins > losses { Conclusion::Better } else { Conclusion::Worse }
        } else if interval.iter().all(|end| end.abs() <= NEGLIGIBLE) {
            Conclusion::Same
        } else {
            Conclusion::TooFewRuns
        };
        Comparison {
            variant: variant.into(),
            against: against.into(),
            pairs,
            wins,
            losses,
            pass_rate: (pairs > 0).then(|| (wins as f64 - losses as f64) / pairs as f64),
            interval: (pairs > 0).then_some(interval),
            p_value,
            finding,
            means: measures::means(&differences),
        }
    }
}
