//! A suite's scores as agentskills.io's `benchmark.json`, whose pass rate is the share of assertions.

use serde_json::{Map, Value, json};

use super::tally::Measures;
use super::{Mean, SuiteReport};

pub(super) fn of(suite: &SuiteReport) -> Value {
    let figures = |means: &Measures<Option<Mean>>, show: fn(Mean) -> Value| json!({"pass_rate": means.checks.map(show), "time_seconds": means.seconds.map(show), "tokens": means.tokens.map(show)});
    let spread = |it: Mean| json!({"mean": it.mean, "stddev": it.stddev});
    let mut summary: Map<_, _> = suite
        .variants
        .iter()
        .map(|variant| (variant.name.clone(), figures(&variant.means, spread)))
        .collect();
    summary.extend(
        suite
            .comparisons
            .first()
            .map(|comparison| ("delta".into(), figures(&comparison.means, |it| it.mean.into()))),
    );
    let metadata = json!({"skill_name": suite.name, "model": suite.model, "date": suite.date, "runs_per_configuration": suite.runs});
    json!({"metadata": metadata, "run_summary": summary})
}
