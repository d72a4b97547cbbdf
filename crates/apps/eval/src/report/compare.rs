//! Compares two variants pair by pair: the same case, in the same run.

use serde::Serialize;

use super::stats::{Mean, SIGNIFICANT, Sample, p_value, paired_interval};
use super::tally::{Measures, measured};
use crate::trial::{Status, Trial};

/// A difference in pass rate that is surely smaller than this counts as none.
const NEGLIGIBLE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Better,
    Worse,
    Same,
    TooFewRuns,
}

/// Each difference is `variant` less `against`.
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
    pub finding: Finding,
    #[serde(flatten)]
    pub means: Measures<Option<Mean>>,
}

#[derive(Clone, Default)]
pub(super) struct Pairs {
    pairs: usize,
    wins: usize,
    losses: usize,
    differences: [Sample; 5],
}

impl Pairs {
    /// A pair with an error on either side is left out.
    pub fn add(&mut self, own: Option<&Trial>, other: Option<&Trial>) {
        let [Some(own), Some(other)] =
            [own, other].map(|it| it.filter(|it| it.status != Status::Error))
        else {
            return;
        };
        self.pairs += 1;
        self.wins += usize::from(own.status == Status::Passed && other.status == Status::Failed);
        self.losses += usize::from(own.status == Status::Failed && other.status == Status::Passed);
        let values = measured(own).into_iter().zip(measured(other));
        self.differences
            .iter_mut()
            .zip(values)
            .for_each(|(sample, (a, b))| sample.add(a.zip(b).map(|(a, b)| a - b)));
    }

    pub fn compare(&self, variant: &str, against: &str) -> Comparison {
        let Self { pairs, wins, losses, differences } = *self;
        let interval = paired_interval(wins, losses, pairs);
        let p_value = p_value(wins, losses);
        let finding = match p_value < SIGNIFICANT {
            true if wins > losses => Finding::Better,
            true => Finding::Worse,
            false if interval.iter().all(|end| end.abs() <= NEGLIGIBLE) => Finding::Same,
            false => Finding::TooFewRuns,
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
            means: Measures::of(differences.map(|it| it.mean())),
        }
    }
}
