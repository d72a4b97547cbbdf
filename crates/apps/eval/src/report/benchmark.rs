//! A suite's scores as agentskills.io's `benchmark.json`, whose pass rate is the share of
//! assertions.

use serde_json::{Map, Value, json};

use super::measures::Measures;
use super::{Mean, SuiteReport};

pub(super) fn of(suite: &SuiteReport) -> Value {
    let mut summary = Map::new();
    for variant in &suite.variants {
        let with_spread = |mean: Mean| json!({"mean": mean.mean, "stddev": mean.stddev});
        summary.insert(variant.name.clone(), figures(&variant.means, with_spread));
    }
    if let Some(comparison) = suite.comparisons.first() {
        summary.insert("delta".into(), figures(&comparison.means, |mean| mean.mean.into()));
    }
    let metadata = json!({
        "skill_name": suite.name,
        "model": suite.model,
        "date": suite.date,
        "runs_per_configuration": suite.runs,
    });
    json!({"metadata": metadata, "run_summary": summary})
}

fn figures(means: &Measures<Option<Mean>>, show: fn(Mean) -> Value) -> Value {
    json!({
        "pass_rate": means.checks.map(show),
        "time_seconds": means.seconds.map(show),
        "tokens": means.tokens.map(show),
    })
}
