//! A report as one page with no script. The templates escape all that they are given.

use std::io::{self, Write};

use gremio_sys::text::thousands;
use minijinja::Environment;
use serde_json::{Value, json};

use super::words::{measures, percent};
use super::{Report, Score, SuiteReport};
use crate::Results;
use crate::experiment::Spot;
use crate::trial::{Role, Trial};

/// Past this, the page has the checks of a trial but not its transcript and diff.
const MAX_DETAIL_BYTES: usize = 40 << 20;

pub(super) fn write(report: &Report, results: &Results, out: &mut dyn Write) -> io::Result<()> {
    let mut templates = Environment::new();
    let sources = [
        ("top.html", include_str!("page/top.html")),
        ("suite.html", include_str!("page/suite.html")),
        ("case.html", include_str!("page/case.html")),
        ("run.html", include_str!("page/run.html")),
        ("style.css", include_str!("page/style.css")),
    ];
    sources
        .into_iter()
        .try_for_each(|(name, text)| templates.add_template(name, text))
        .map_err(io::Error::other)?;
    let render = |name: &str, values: Value| {
        templates
            .get_template(name)
            .and_then(|it| it.render(minijinja::value::Serde(values)))
            .map_err(io::Error::other)
    };
    let listed = |suite: &SuiteReport| json!({"name": suite.name, "kind": suite.kind, "state": state(suite), "rate": percent(suite.variants[0].pass_rate)});
    let suites: Vec<Value> = report.suites.iter().map(listed).collect();
    let state = if !report.complete {
        "incomplete"
    } else if report.passed {
        "passed"
    } else {
        "failed"
    };
    let top = json!({"suites": suites, "state": state, "date": results.plan.date, "usage": report.usage.to_string(), "shard": report.shard});
    out.write_all(render("top.html", top)?.as_bytes())?;
    let mut written = 0;
    for (index, suite) in report.suites.iter().enumerate() {
        out.write_all(render("suite.html", summary(suite, index))?.as_bytes())?;
        for (case, planned) in results.plan.suites[index].cases.iter().enumerate() {
            let scores: Vec<Value> = suite
                .variants
                .iter()
                .map(|variant| json!({"name": variant.name, "score": variant.cases[case]}))
                .collect();
            out.write_all(
                render("case.html", json!({"case": planned, "scores": scores}))?.as_bytes(),
            )?;
            for run in 0..suite.runs {
                let trial = |(variant, score): (usize, &Score)| {
                    let trial = results.trial(Spot { suite: index, case, run, variant });
                    trial.map_or(json!({"name": score.name}), |it| {
                        shown(&score.name, it, written < MAX_DETAIL_BYTES)
                    })
                };
                let trials: Vec<Value> = suite.variants.iter().enumerate().map(trial).collect();
                let text = render(
                    "run.html",
                    json!({"run": run + 1, "runs": suite.runs, "trials": trials}),
                )?;
                written += text.len();
                out.write_all(text.as_bytes())?;
            }
            out.write_all(b"</details>\n")?;
        }
        out.write_all(b"</section>\n")?;
    }
    out.write_all(b"</main></body></html>\n")
}

fn state(suite: &SuiteReport) -> &'static str {
    match (suite.is_complete(), suite.passed) {
        (false, _) => "incomplete",
        (true, true) => "passed",
        (true, false) => "failed",
    }
}

fn summary(suite: &SuiteReport, index: usize) -> Value {
    let rate = |it: &Score| {
        let range = it.interval.map(|ends| ends.map(|end| (end * 100.0).round()));
        json!({"name": it.name, "width": it.pass_rate.unwrap_or(0.0) * 100.0, "label": percent(it.pass_rate), "range": range})
    };
    let mut charts = vec![
        json!({"title": "Pass rate, with its 95% interval", "mark": suite.threshold * 100.0, "bars": suite.variants.iter().map(rate).collect::<Vec<_>>()}),
    ];
    let titles =
        ["Tokens a trial", "Cost of a trial", "Time of a trial", "Tokens left in the thread"];
    for (at, title) in titles.into_iter().enumerate().filter(|_| suite.variants.len() > 1) {
        let value = |it: &Score| it.means.all()[at + 1].map_or(0.0, |it| it.mean);
        let most = suite.variants.iter().map(value).fold(0.0, f64::max);
        let bar = |it: &Score| json!({"name": it.name, "width": value(it) / most * 100.0, "label": measures(it.means, false)[at].1});
        charts.extend((most > 0.0).then(
            || json!({"title": title, "bars": suite.variants.iter().map(bar).collect::<Vec<_>>()}),
        ));
    }
    json!({
        "index": index, "heading": suite.heading(), "path": suite.path, "state": state(suite), "reasons": suite.reasons,
        "tables": [suite.scores(), suite.differences()], "remarks": suite.remarks(), "charts": charts,
    })
}

fn shown(name: &str, trial: Trial, in_detail: bool) -> Value {
    let line = |text: &str| {
        let kind = match text.chars().next() {
            Some('+') => "add",
            Some('-') => "del",
            Some('@') => "hunk",
            _ => "same",
        };
        json!({"kind": kind, "text": text})
    };
    let changes = trial.changes.iter().filter(|_| in_detail).map(|change| {
        json!({"heading": change.heading(), "lines": change.patch.iter().flat_map(|it| it.lines()).map(line).collect::<Vec<_>>()})
    });
    let entries = trial.transcript.iter().filter(|_| in_detail).map(|it| {
        let is_long = it.role != Role::Assistant && (it.text.len() > 400 || it.text.lines().count() > 6);
        json!({"role": it.role, "text": it.text, "start": is_long.then(|| gremio_sys::text::one_line(&it.text, 100))})
    });
    let tokens =
        trial.tokens().map(|it| format!("{} tokens, {:.1} s", thousands(it), trial.seconds));
    json!({
        "name": name, "status": trial.status, "error": trial.error, "checks": trial.checks, "figures": tokens, "is_brief": !in_detail,
        "changes": changes.collect::<Vec<_>>(), "transcript": entries.collect::<Vec<_>>(),
    })
}
