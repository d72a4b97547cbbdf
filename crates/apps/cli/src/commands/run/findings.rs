//! A verdict's findings as SARIF and as GitHub Actions annotations.

use gremio_agent::{Outcome, Status};
use gremio_catalog::contract::{Finding, PassFail};
use gremio_catalog::{Places, Severity};
use serde_json::{Value, json};

use crate::annotations::{self, Annotation};

/// Both formats count paths from the repository's root, while a model counts from where it works.
fn from_root(finding: &Finding, places: &Places) -> String {
    let paths = [&places.cwd, &places.root]
        .map(|base| gremio_catalog::resolve(&places.absolute(&finding.file, base)));
    let path = paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]);
    path.strip_prefix(&places.root).unwrap_or(path).display().to_string()
}

fn annotated<'a>(outcome: &'a Outcome, agent: &'a str, places: &Places) -> Vec<Annotation<'a>> {
    let annotation = |finding: &'a Finding| Annotation {
        file: from_root(finding, places),
        lines: (finding.start as usize, finding.end as usize),
        columns: None,
        severity: Severity::Error,
        rule: agent,
        message: &finding.description,
    };
    outcome.findings.iter().map(annotation).collect()
}

/// The findings as SARIF, in which the checking agent is the one rule.
pub fn sarif(outcome: &Outcome, agent: &str, places: &Places) -> Value {
    let all = annotated(outcome, agent, places);
    annotations::sarif(&all, vec![json!({"id": agent})], outcome.status == Status::Done)
}

pub fn annotations(outcome: &Outcome, agent: &str, places: &Places) -> String {
    let verdict = if outcome.verdict == Some(PassFail::Pass) { "PASS" } else { "FAIL" };
    let all = annotated(outcome, agent, places);
    all.iter().fold(verdict.into(), |text, annotation| text + "\n" + &annotation.for_github())
}
