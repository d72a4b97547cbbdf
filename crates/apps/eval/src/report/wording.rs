//! A report's tables and sentences, which the terminal and the page share.

use gremio_sys::text::{count, thousands};
use serde::Serialize;

use super::measures::Measures;
use super::{Comparison, Conclusion, Mean, Score, SuiteReport};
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
    /// Makes a table of rows whose cells each come with their column's title. Columns that hold
    /// nothing are left out.
    fn new(rows: Vec<Vec<Cell>>) -> Self {
        let width = rows.first().map_or(0, Vec::len);
        let kept: Vec<usize> =
            (0..width).filter(|column| rows.iter().any(|row| row[*column].text != NONE)).collect();
        let header = kept.iter().map(|column| rows[0][*column].title).collect();
        let texts = |row: &Vec<Cell>| kept.iter().map(|column| row[*column].text.clone()).collect();
        Self { header, rows: rows.iter().map(texts).collect() }
    }
}

struct Cell {
    title: &'static str,
    text: String,
}

fn cell(title: &'static str, text: String) -> Cell {
    Cell { title, text }
}
pub(super) fn percent(rate: Option<f64>) -> String {
    rate.map_or(NONE.into(), |rate| format!("{:.0}%", rate * 100.0))
}

fn points(difference: f64) -> String {
    format!("{:+}", (difference * 100.0).round() as i64)
}

/// What a trial takes, as reports show it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expense {
    Tokens,
    Cost,
    Time,
    TokensLeft,
}

impl Expense {
    pub const ALL: [Self; 4] = [Self::Tokens, Self::Cost, Self::Time, Self::TokensLeft];

    pub fn mean(self, means: &Measures<Option<Mean>>) -> Option<Mean> {
        match self {
            Self::Tokens => means.tokens,
            Self::Cost => means.cost,
            Self::Time => means.seconds,
            Self::TokensLeft => means.tokens_left,
        }
    }

    pub fn chart_title(self) -> &'static str {
        match self {
            Self::Tokens => "Tokens a trial",
            Self::Cost => "Cost of a trial",
            Self::Time => "Time of a trial",
            Self::TokensLeft => "Tokens left in the thread",
        }
    }

    fn column_title(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Cost => "cost",
            Self::Time => "time",
            Self::TokensLeft => "left in thread",
        }
    }

    fn amount(self, value: f64) -> String {
        match self {
            Self::Tokens | Self::TokensLeft => thousands(value.round() as u64),
            Self::Cost => format!("${value:.4}"),
            Self::Time => format!("{value:.1} s"),
        }
    }

    pub fn show(self, means: &Measures<Option<Mean>>) -> String {
        self.mean(means).map_or(NONE.into(), |mean| self.amount(mean.mean))
    }

    /// A difference has its sign, and its interval if there is one.
    fn show_difference(self, means: &Measures<Option<Mean>>) -> String {
        let Some(Mean { mean, interval, .. }) = self.mean(means) else { return NONE.into() };
        let sign = if mean < 0.0 { "-" } else { "+" };
        let reach = interval.map(|[_, high]| format!(" ±{}", self.amount(high - mean)));
        format!("{sign}{}{}", self.amount(mean.abs()), reach.unwrap_or_default())
    }
}

impl SuiteReport {
    pub fn heading(&self) -> String {
        let cases = count(self.variants[0].cases.len(), "case");
        let runs = count(self.runs, "run");
        format!("{}: {} ({cases}, {runs} each, on {})", self.name, self.kind.name(), self.model)
    }

    /// The table with a row for each variant. Tokens, cost and time are a trial's means.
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
                cell("variant", score.name.clone()),
                cell("passed", format!("{}/{}", score.passed, score.passed + score.failed)),
                cell("rate (95%)", percent(score.pass_rate) + &range.unwrap_or_default()),
                cell("errors", some(score.errors)),
                cell("not run", some(score.not_run)),
                cell("checks", percent(checks.map(|checks| checks.mean))),
                cell("precision", percent(triggers.and_then(|triggers| triggers.precision))),
                cell("recall", percent(triggers.and_then(|triggers| triggers.recall))),
                cell("verdicts", percent(reviews.and_then(|reviews| reviews.verdicts_right))),
                cell("faults found", percent(reviews.and_then(|reviews| reviews.faults_found))),
                cell("findings right", percent(reviews.and_then(|reviews| reviews.findings_right))),
            ];
            for expense in Expense::ALL {
                // A trigger's thread is cut off at the choice, so its size says nothing.
                if triggers.is_none() || expense != Expense::TokensLeft {
                    row.push(cell(expense.column_title(), expense.show(&score.means)));
                }
            }
            row
        };
        Table::new(self.variants.iter().map(row).collect())
    }

    /// The table with a row for each comparison.
    pub fn differences(&self) -> Table {
        let row = |comparison: &Comparison| {
            let rate = comparison.pass_rate.zip(comparison.interval).map(|(rate, [low, high])| {
                format!("{} ({} to {})", points(rate), points(low), points(high))
            });
            let mut row = vec![
                cell("gain over", comparison.against.clone()),
                cell("points (95%)", rate.unwrap_or(NONE.into())),
            ];
            for expense in Expense::ALL {
                row.push(cell(expense.column_title(), expense.show_difference(&comparison.means)));
            }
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
        if let Some(triggers) = &own.triggers
            && !triggers.taken_instead.is_empty()
        {
            let names: Vec<String> = triggers
                .taken_instead
                .iter()
                .map(|(name, times)| format!("{name} ({times})"))
                .collect();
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
            Conclusion::Better => {
                format!("{variant} does better than {against}: it {record} (p = {p_value:.3}).")
            }
            Conclusion::Worse => {
                format!("{variant} does worse than {against}: it {record} (p = {p_value:.3}).")
            }
            Conclusion::Same => {
                format!("{variant} and {against} pass alike, within 10 points: it {record}.")
            }
            Conclusion::TooFewRuns => format!(
                "Too few runs to tell {variant} from {against}: it {record}; add cases, or \
                 raise --runs."
            ),
        }
    }
}
