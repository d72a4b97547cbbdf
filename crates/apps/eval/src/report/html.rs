//! A report as one page with no script. The templates escape all that they are given.

use std::io::{self, Write};

use gremio_sys::text::{one_line, thousands};
use minijinja::Environment;
use serde_json::{Value, json};

use super::wording::{Expense, percent};
use super::{Report, Score, SuiteReport};
use crate::Results;
use crate::plan::TrialIndex;
use crate::trial::{FileChange, Role, TranscriptMessage, Trial};
/// Past this, the page has the checks of a trial but not its transcript and diff.
const MAX_DETAIL_BYTES: usize = 40 << 20;

const TEMPLATES: [(&str, &str); 5] = [
    ("top.html", include_str!("page/top.html")),
    ("suite.html", include_str!("page/suite.html")),
    ("case.html", include_str!("page/case.html")),
    ("run.html", include_str!("page/run.html")),
    ("style.css", include_str!("page/style.css")),
];

/// Writes the page piece by piece, so that only one run's trials are in memory at a time.
struct PageWriter<'a> {
    templates: Environment<'static>,
    results: &'a Results,
    out: &'a mut dyn Write,
    /// How much has been written of trials so far.
    trial_bytes: usize,
}

pub(super) fn write(report: &Report, results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let mut templates = Environment::new();
    for (name, text) in TEMPLATES {
        templates.add_template(name, text).map_err(io::Error::other)?;
    }
    let mut page = PageWriter { templates, results, out, trial_bytes: 0 };
    let top = json!({
        "suites": report.suites.iter().map(navigation_item).collect::<Vec<_>>(),
        "state": state(report.complete, report.passed),
        "date": results.plan.date,
        "usage": report.usage.to_string(),
        "shard": report.shard,
    });
    page.render("top.html", top)?;
    for (index, suite) in report.suites.iter().enumerate() {
        page.render("suite.html", summary(suite, index))?;
        for case in 0..results.plan.suites[index].cases.len() {
            page.write_case(suite, index, case)?;
        }
        page.out.write_all(b"</section>\n")?;
    }
    page.out.write_all(b"</main></body></html>\n")
}

impl PageWriter<'_> {
    /// Writes one template, and returns its size.
    fn render(&mut self, name: &str, values: Value) -> io::Result<usize> {
        let template = self.templates.get_template(name).map_err(io::Error::other)?;
        let text = template.render(minijinja::value::Serde(values)).map_err(io::Error::other)?;
        self.out.write_all(text.as_bytes())?;
        Ok(text.len())
    }

    /// `suite` and `case` are indexes in the plan.
    fn write_case(&mut self, report: &SuiteReport, suite: usize, case: usize) -> io::Result<()> {
        let planned = &self.results.plan.suites[suite].cases[case];
        let scores: Vec<Value> = report
            .variants
            .iter()
            .map(|variant| json!({"name": variant.name, "score": variant.cases[case]}))
            .collect();
        self.render("case.html", json!({"case": planned, "scores": scores}))?;
        for run in 0..report.runs {
            let in_detail = self.trial_bytes < MAX_DETAIL_BYTES;
            let mut trials = Vec::new();
            for (variant, score) in report.variants.iter().enumerate() {
                trials.push(match self.results.trial(TrialIndex { suite, case, run, variant }) {
                    Some(trial) => trial_values(&score.name, &trial, in_detail),
                    None => json!({"name": score.name}),
                });
            }
            let values = json!({"run": run + 1, "runs": report.runs, "trials": trials});
            self.trial_bytes += self.render("run.html", values)?;
        }
        self.out.write_all(b"</details>\n")
    }
}

fn state(is_complete: bool, passed: bool) -> &'static str {
    if !is_complete {
        "incomplete"
    } else if passed {
        "passed"
    } else {
        "failed"
    }
}

fn navigation_item(suite: &SuiteReport) -> Value {
    json!({
        "name": suite.name,
        "kind": suite.kind,
        "state": state(suite.is_complete(), suite.passed),
        "rate": percent(suite.variants[0].pass_rate),
    })
}

fn summary(suite: &SuiteReport, index: usize) -> Value {
    let mut charts = vec![pass_rate_chart(suite)];
    if suite.variants.len() > 1 {
        charts.extend(Expense::ALL.into_iter().filter_map(|expense| expense_chart(suite, expense)));
    }
    json!({
        "index": index,
        "heading": suite.heading(),
        "path": suite.path,
        "state": state(suite.is_complete(), suite.passed),
        "reasons": suite.reasons,
        "tables": [suite.scores(), suite.differences()],
        "remarks": suite.remarks(),
        "charts": charts,
    })
}

fn pass_rate_chart(suite: &SuiteReport) -> Value {
    let bar = |score: &Score| {
        json!({
            "name": score.name,
            "width": score.pass_rate.unwrap_or(0.0) * 100.0,
            "label": percent(score.pass_rate),
            "range": score.interval.map(|ends| ends.map(|end| (end * 100.0).round())),
        })
    };
    json!({
        "title": "Pass rate, with its 95% interval",
        "mark": suite.threshold * 100.0,
        "bars": suite.variants.iter().map(bar).collect::<Vec<_>>(),
    })
}

/// There is no chart of an expense that no variant has.
fn expense_chart(suite: &SuiteReport, expense: Expense) -> Option<Value> {
    let value = |score: &Score| expense.mean(&score.means).map_or(0.0, |mean| mean.mean);
    let largest = suite.variants.iter().map(value).fold(0.0, f64::max);
    if largest <= 0.0 {
        return None;
    }
    let bar = |score: &Score| {
        let width = value(score) / largest * 100.0;
        json!({"name": score.name, "width": width, "label": expense.show(&score.means)})
    };
    let bars: Vec<Value> = suite.variants.iter().map(bar).collect();
    Some(json!({"title": expense.chart_title(), "bars": bars}))
}

fn trial_values(variant: &str, trial: &Trial, in_detail: bool) -> Value {
    let mut changes = Vec::new();
    let mut transcript = Vec::new();
    if in_detail {
        changes.extend(trial.changes.iter().map(change_values));
        transcript.extend(trial.transcript.messages.iter().map(message_values));
    }
    let figures = trial
        .tokens()
        .map(|tokens| format!("{} tokens, {:.1} s", thousands(tokens), trial.seconds));
    json!({
        "name": variant,
        "status": trial.status,
        "error": trial.error,
        "checks": trial.checks,
        "figures": figures,
        "is_brief": !in_detail,
        "changes": changes,
        "transcript": transcript,
    })
}

fn change_values(change: &FileChange) -> Value {
    let mut lines = Vec::new();
    for text in change.patch.as_deref().unwrap_or_default().lines() {
        let kind = match text.chars().next() {
            Some('+') => "add",
            Some('-') => "del",
            Some('@') => "hunk",
            _ => "same",
        };
        lines.push(json!({"kind": kind, "text": text}));
    }
    json!({"heading": change.heading(), "lines": lines})
}

/// A long message is folded behind its start, unless it is the agent's own.
fn message_values(TranscriptMessage { role, text }: &TranscriptMessage) -> Value {
    let is_folded = *role != Role::Assistant && (text.len() > 400 || text.lines().count() > 6);
    json!({"role": role, "text": text, "start": is_folded.then(|| one_line(text, 100))})
}
