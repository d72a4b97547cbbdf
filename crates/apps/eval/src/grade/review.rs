//! Scores a reviewer's verdict and line ranges against the known faults.

use std::path::Path;

use gremio_catalog::contract::{Finding, PassFail};
use gremio_catalog::{Places, resolve};
use gremio_sys::text::one_line;

use crate::play::Work;
use crate::suite::Fault;
use crate::trial::{Graded, ReviewScore};

/// How many lines a finding may take in beyond its fault. One that spans the file finds nothing.
const SLACK: u64 = 5;

fn finds(finding: &Finding, fault: &Fault, places: &Places) -> bool {
    let own = resolve(&places.cwd.join(&fault.file));
    let is_same_file = [&places.cwd, &places.root]
        .iter()
        .any(|it| resolve(&places.absolute(&finding.file, it)) == own)
        || fault.file.ends_with(Path::new(&finding.file));
    let beyond = fault
        .start
        .saturating_sub(finding.start)
        .saturating_add(finding.end.saturating_sub(fault.end));
    is_same_file && finding.start <= fault.end && finding.end >= fault.start && beyond <= SLACK
}

pub(crate) fn score(faults: &[Fault], work: &Work, places: &Places) -> (Vec<Graded>, ReviewScore) {
    let (wanted, word) =
        if faults.is_empty() { (PassFail::Pass, "PASS") } else { (PassFail::Fail, "FAIL") };
    let is_verdict_right = work.verdict == Some(wanted);
    let answered = format!("it answered: {}", one_line(&work.answer, 300));
    let mut checks = vec![Graded::exact(
        &format!("The verdict is {word}"),
        (is_verdict_right, answered.clone()),
    )];
    for fault @ Fault { file, start, end, description } in faults {
        let found = work.findings.iter().find(|finding| finds(finding, fault, places));
        let text = format!("It finds {}:{start}-{end} {description}", file.display());
        let evidence = found.map_or(answered.clone(), |it| {
            format!("{}:{}-{}:{}", it.file, it.start, it.end, it.description)
        });
        checks.push(Graded::exact(text.trim_end(), (found.is_some(), evidence)));
    }
    let score = ReviewScore {
        is_verdict_right,
        faults: faults.len(),
        faults_found: checks.iter().skip(1).filter(|check| check.passed).count(),
        findings: work.findings.len(),
        findings_right: work
            .findings
            .iter()
            .filter(|finding| faults.iter().any(|fault| finds(finding, fault, places)))
            .count(),
    };
    (checks, score)
}
