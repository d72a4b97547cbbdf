//! A report's tables and sentences, which the terminal and the page share.

use gremio_sys::text::{count, thousands};
use serde::Serialize;

use super::tally::Measures;
use super::{Comparison, Finding, Mean, Score, SuiteReport};
use crate::suite::Kind;

/// With fewer trials than this, one more would move a rate a long way.
const FEW_TRIALS: usize = 10;
const NONE: &str = "–";

#[derive(Serialize)]
pub struct Table {
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Without the columns that hold nothing.
    fn new(rows: Vec<Vec<(&'static str, String)>>) -> Self {
        let width = rows.first().map_or(0, Vec::len);
        let kept: Vec<usize> =
            (0..width).filter(|at| rows.iter().any(|row| row[*at].1 != NONE)).collect();
        let header = kept.iter().map(|at| rows[0][*at].0).collect();
        Self {
            header,
            rows: rows
                .iter()
                .map(|row| kept.iter().map(|at| row[*at].1.clone()).collect())
                .collect(),
        }
    }
}

pub(super) fn percent(rate: Option<f64>) -> String {
    rate.map_or(NONE.into(), |it| format!("{:.0}%", it * 100.0))
}

fn points(difference: f64) -> String {
    format!("{:+}", (difference * 100.0).round() as i64)
}

/// A difference has its sign, and its interval if there is one.
pub(super) fn measures(
    means: Measures<Option<Mean>>,
    is_difference: bool,
) -> [(&'static str, String); 4] {
    let show = |mean: Option<Mean>, number: fn(f64) -> String| match mean {
        None => NONE.into(),
        Some(Mean { mean, .. }) if !is_difference => number(mean),
        Some(Mean { mean, interval, .. }) => {
            let reach =
                interval.map(|[_, high]| format!(" ±{}", number(high - mean))).unwrap_or_default();
            format!("{}{}{reach}", if mean < 0.0 { "-" } else { "+" }, number(mean.abs()))
        }
    };
    let whole = |it: f64| thousands(it.round() as u64);
    [
        ("tokens", show(means.tokens, whole)),
        ("cost", show(means.cost, |it| format!("${it:.4}"))),
        ("time", show(means.seconds, |it| format!("{it:.1} s"))),
        ("left in thread", show(means.tokens_left, whole)),
    ]
}

impl SuiteReport {
    pub fn heading(&self) -> String {
        let cases = count(self.variants[0].cases.len(), "case");
        let runs = count(self.runs, "run");
        format!("{}: {} ({cases}, {runs} each, on {})", self.name, self.kind.name(), self.model)
    }

    /// Tokens, cost and time are a trial's means.
    pub fn scores(&self) -> Table {
        let row = |score: &Score| {
            let range = score
                .interval
                .map(|[low, high]| format!(" ({:.0}–{:.0})", low * 100.0, high * 100.0));
            let some = |count: usize| if count == 0 { NONE.into() } else { count.to_string() };
            let triggers = score.triggers.as_ref();
            let reviews = score.reviews.as_ref();
            let checks = score.means.checks.filter(|_| self.kind == Kind::Tasks);
            let mut row = vec![
                ("variant", score.name.clone()),
                ("passed", format!("{}/{}", score.passed, score.passed + score.failed)),
                ("rate (95%)", percent(score.pass_rate) + &range.unwrap_or_default()),
                ("errors", some(score.errors)),
                ("not run", some(score.not_run)),
                ("checks", percent(checks.map(|it| it.mean))),
                ("precision", percent(triggers.and_then(|triggers| triggers.precision))),
                ("recall", percent(triggers.and_then(|triggers| triggers.recall))),
                ("verdicts", percent(reviews.and_then(|reviews| reviews.verdicts_right))),
                ("faults found", percent(reviews.and_then(|reviews| reviews.faults_found))),
                ("findings right", percent(reviews.and_then(|reviews| reviews.findings_right))),
            ];
            row.extend(
                measures(score.means, false)
                    .into_iter()
                    .filter(|it| triggers.is_none() || it.0 != "left in thread"),
            );
            row
        };
        Table::new(self.variants.iter().map(row).collect())
    }

    pub fn differences(&self) -> Table {
        let row = |it: &Comparison| {
            let rate = it.pass_rate.zip(it.interval).map(|(rate, [low, high])| {
                format!("{} ({} to {})", points(rate), points(low), points(high))
            });
            let mut row = vec![
                ("gain over", it.against.clone()),
                ("points (95%)", rate.unwrap_or(NONE.into())),
            ];
            row.extend(measures(it.means, true));
            row
        };
        Table::new(
            self.comparisons.iter().filter(|comparison| comparison.pairs > 0).map(row).collect(),
        )
    }

    /// What the figures allow one to say.
    pub fn remarks(&self) -> Vec<String> {
        let own = &self.variants[0];
        let mut remarks: Vec<String> = self.comparisons.iter().map(Comparison::sentence).collect();
        if let Some(it) =
            own.triggers.as_ref().filter(|triggers| !triggers.taken_instead.is_empty())
        {
            let names: Vec<String> =
                it.taken_instead.iter().map(|(name, times)| format!("{name} ({times})")).collect();
            remarks.push(format!("Taken instead: {}.", names.join(", ")));
        }
        let trials = own.passed + own.failed;
        let is_open = own.interval.is_some_and(|[low, high]| (low..high).contains(&self.threshold));
        if is_open && trials < FEW_TRIALS && self.comparisons.is_empty() && !self.is_offline() {
            remarks.push(format!(
                "Too few runs to tell the true rate from {}; add cases, or raise --runs.",
                count(trials, "trial")
            ));
        }
        if self.model_judged_checks > 0 {
            remarks.push(format!("Model-judged: {}.", count(self.model_judged_checks, "check")));
        }
        if self.model_written_cases > 0 {
            remarks.push(format!(
                "Model-written: {} of {}.",
                self.model_written_cases,
                count(own.cases.len(), "case")
            ));
        }
        remarks
    }
}

impl Comparison {
    fn sentence(&self) -> String {
        let Self { variant, against, wins, losses, p_value, .. } = self;
        let record = format!("won {wins} and lost {losses} of {}", count(self.pairs, "pair"));
        match self.finding {
            Finding::Better => {
                format!("{variant} does better than {against}: it {record} (p = {p_value:.3}).")
            }
            Finding::Worse => {
                format!("{variant} does worse than {against}: it {record} (p = {p_value:.3}).")
            }
            Finding::Same => {
                format!("{variant} and {against} pass alike, within 10 points: it {record}.")
            }
            Finding::TooFewRuns => format!(
                "Too few runs to tell {variant} from {against}: it {record}; add cases, or raise --runs."
            ),
        }
    }
}
