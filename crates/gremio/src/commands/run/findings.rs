//! A verdict's findings as SARIF and as GitHub Actions annotations.

use gremio_agent::{Outcome, Status};
use gremio_catalog::Places;
use gremio_catalog::contract::{Finding, Verdict};
use serde_json::{Value, json};

/// Both formats count paths from the repository's root, while a model counts from where it works.
fn from_root(finding: &Finding, places: &Places) -> String {
    let paths = [&places.cwd, &places.root]
        .map(|base| gremio_catalog::resolve(&places.absolute(&finding.file, base)));
    let path = paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]);
    path.strip_prefix(&places.root).unwrap_or(path).display().to_string()
}

fn percent_encoded(text: &str, keeps: impl Fn(char) -> bool) -> String {
    let encode = |c: char| {
        if keeps(c) {
            c.to_string()
        } else {
            c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect()
        }
    };
    text.chars().map(encode).collect()
}

/// SARIF 2.1.0, with the checking agent as the one rule.
pub fn sarif(outcome: &Outcome, agent: &str, places: &Places) -> Value {
    let result = |finding: &Finding| {
        let uri = percent_encoded(&from_root(finding, places), |c| {
            c.is_ascii_alphanumeric() || "/-._~".contains(c)
        });
        let region = json!({"startLine": finding.start, "endLine": finding.end});
        json!({
            "ruleId": agent,
            "level": "error",
            "message": {"text": finding.description},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "gremio", "version": env!("CARGO_PKG_VERSION"), "rules": [{"id": agent}]}},
            "invocations": [{"executionSuccessful": outcome.status == Status::Done}],
            "results": outcome.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

pub fn annotations(outcome: &Outcome, agent: &str, places: &Places) -> String {
    let property = |text: &str| percent_encoded(text, |c| !"%\r\n:,".contains(c));
    let annotation = |finding: &Finding| {
        let (file, title, Finding { start, end, .. }) =
            (property(&from_root(finding, places)), property(agent), finding);
        let message = percent_encoded(&finding.description, |c| !"%\r\n".contains(c));
        format!("\n::error file={file},line={start},endLine={end},title={title}::{message}")
    };
    let verdict = if outcome.verdict == Some(Verdict::Pass) { "PASS" } else { "FAIL" };
    outcome.findings.iter().map(annotation).fold(verdict.into(), |text, line| text + &line)
}
