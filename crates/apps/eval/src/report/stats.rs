//! Intervals and tests, all at 95%. They speak of these cases on this model, not of cases in
//! general.

use serde::Serialize;
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

/// 95% of a normal distribution lies within this many standard deviations of its mean.
const Z: f64 = 1.959_964;
pub(super) const SIGNIFICANT: f64 = 0.05;

pub(super) fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Wilson's score interval.
pub(super) fn interval(passed: usize, total: usize) -> Option<[f64; 2]> {
    let rate = share(passed, total)?;
    let n = total as f64;
    let middle = rate + Z * Z / (2.0 * n);
    let scale = 1.0 + Z * Z / n;
    let reach = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
    Some([middle - reach, middle + reach].map(|end| (end / scale).clamp(0.0, 1.0)))
}

/// Bonett and Price's interval for the difference of two rates, from the pairs that differ.
pub(super) fn paired_interval(wins: usize, losses: usize, pairs: usize) -> [f64; 2] {
    let n = pairs as f64 + 2.0;
    let [win, loss] = [wins, losses].map(|count| (count as f64 + 1.0) / n);
    let reach = Z * ((win + loss - (win - loss).powi(2)) / n).sqrt();
    [win - loss - reach, win - loss + reach].map(|end| end.clamp(-1.0, 1.0))
}

/// McNemar's exact test, two-sided.
pub(super) fn p_value(wins: usize, losses: usize) -> f64 {
    let chance = Binomial::new(0.5, (wins + losses) as u64);
    chance.map_or(1.0, |binomial| (2.0 * binomial.cdf(wins.min(losses) as u64)).min(1.0))
}

/// A running mean and spread, by Welford's method.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    count: f64,
    mean: f64,
    squares: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Mean {
    pub mean: f64,
    pub stddev: f64,
    /// Student's interval. One value gives none.
    pub interval: Option<[f64; 2]>,
}

impl Sample {
    pub fn add(&mut self, value: Option<f64>) {
        let Some(value) = value else { return };
        let before = value - self.mean;
        self.count += 1.0;
        self.mean += before / self.count;
        self.squares += before * (value - self.mean);
    }

    pub fn mean(&self) -> Option<Mean> {
        let Self { count, mean, squares } = *self;
        let stddev = (squares / (count - 1.0).max(1.0)).sqrt();
        let reach = StudentsT::new(0.0, 1.0, count - 1.0)
            .ok()
            .map(|students| students.inverse_cdf(0.975) * stddev / count.sqrt());
        (count > 0.0).then(|| Mean {
            mean,
            stddev,
            interval: reach.map(|reach| [mean - reach, mean + reach]),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn near(found: [f64; 2], wanted: [f64; 2]) {
        assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
    }

    #[test]
    fn figures_match_those_worked_out_by_formula() {
        near(interval(81, 263).unwrap(), [0.2553, 0.3662]);
        near(interval(0, 20).unwrap(), [0.0, 0.1611]);
        near([p_value(6, 0), p_value(2, 8)], [0.031_25, 0.109_4]);
        near([p_value(0, 0), p_value(3, 3)], [1.0, 1.0]);
        let mut sample = Sample::default();
        for value in [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0] {
            sample.add(Some(value));
        }
        near(sample.mean().unwrap().interval.unwrap(), [3.2125, 6.7875]);
    }

    #[test]
    fn intervals_hold_the_true_value_about_as_often_as_they_claim() {
        let mut random = fastrand::Rng::with_seed(8);
        for (pairs, one, other) in [(5, 0.9, 0.5), (20, 0.7, 0.7), (60, 0.3, 0.6)] {
            let mut covered = 0;
            let mut covered_paired = 0;
            let mut alarms = 0;
            for _ in 0..1000 {
                let draws: Vec<_> =
                    (0..pairs).map(|_| (random.f64() < one, random.f64() < other)).collect();
                let count = |test: fn(&&(bool, bool)) -> bool| draws.iter().filter(test).count();
                let wins = count(|(own, other)| *own && !other);
                let losses = count(|(own, other)| *other && !own);
                let holds =
                    |[low, high]: [f64; 2], value| usize::from((low..=high).contains(&value));
                covered += holds(interval(count(|(own, _)| *own), pairs).unwrap(), one);
                covered_paired += holds(paired_interval(wins, losses, pairs), one - other);
                alarms += usize::from(one == other && p_value(wins, losses) < SIGNIFICANT);
            }
            assert!(
                covered > 890 && covered_paired > 920 && alarms < 50,
                "{covered} {covered_paired} {alarms}"
            );
        }
    }
}
