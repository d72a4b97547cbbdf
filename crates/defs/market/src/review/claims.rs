//! The eval results that an artifact comes with: gremio's baseline, and agentskills.io's benchmark.

use gremio_sys::text::one_line;
use serde::Serialize;
use serde_json::Value;

use crate::files::{self, Files};

const MAX_CLAIMS: usize = 24;

/// One variant of one suite.
#[derive(Clone, Debug, Serialize)]
pub struct Claim {
    pub path: String,
    pub suite: Option<String>,
    pub variant: String,
    pub model: Option<String>,
    pub date: Option<String>,
    /// The rate runs from 0 to 1.
    pub pass_rate: f64,
    pub runs: Option<u64>,
    /// The whole claim as one line.
    pub summary: String,
}

pub(super) fn read(files: &Files) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (path, file) in files.iter() {
        let lower = path.to_lowercase();
        if !["evals/baseline.json", "evals/benchmark.json"].iter().any(|name| lower.ends_with(name))
        {
            continue;
        }
        let Ok(report) = files::json::<Value>(path, &file.bytes) else { continue };
        let list = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
        // This is gremio's baseline.
        for suite in list(&report["suites"]) {
            for variant in list(&suite["variants"]) {
                let counts = ["passed", "failed", "errors"].map(|key| variant[key].as_u64());
                let runs = counts.into_iter().flatten().reduce(u64::saturating_add);
                let name = text(&variant["name"]).unwrap_or_default();
                let rate = &variant["pass_rate"];
                let title = text(&suite["name"]).or(text(&suite["kind"]));
                claims.extend(claim(
                    path,
                    title,
                    name,
                    [&suite["model"], &suite["date"], rate],
                    runs,
                ));
            }
        }
        // This is agentskills.io's benchmark.
        let about = |keys: [&str; 2]| {
            keys.iter().find_map(|key| report["metadata"].get(key)).unwrap_or(&Value::Null)
        };
        for (name, variant) in report["run_summary"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| *name != "delta")
        {
            let facts = [
                about(["model", "executor_model"]),
                about(["date", "timestamp"]),
                &variant["pass_rate"]["mean"],
            ];
            claims.extend(claim(path, None, one_line(name, 60), facts, None));
        }
    }
    claims.truncate(MAX_CLAIMS);
    claims
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(|text| one_line(text, 60)).filter(|text| !text.is_empty())
}

fn claim(
    path: &str,
    suite: Option<String>,
    variant: String,
    [model, date, rate]: [&Value; 3],
    runs: Option<u64>,
) -> Option<Claim> {
    let pass_rate = rate.as_f64().filter(|rate| (0.0..=1.0).contains(rate))?;
    let model = text(model);
    let date = text(date).map(|date| date.chars().take(10).collect::<String>());
    let title = [suite.as_deref().unwrap_or_default(), &variant.replace('_', " ")].join(", ");
    let mut summary =
        format!("{}: {:.0}% passed", title.trim_matches([',', ' ']), pass_rate * 100.0);
    summary.extend(runs.map(|runs| format!(" of {runs}")));
    summary.extend(model.iter().chain(&date).map(|fact| format!(", {fact}")));
    Some(Claim { path: path.into(), suite, variant, model, date, pass_rate, runs, summary })
}
