//! Scores a reviewer's verdict and line ranges against the known faults.

use std::path::Path;

use gremio_catalog::contract::{Finding, PassFail};
use gremio_catalog::{Places, resolve};
use gremio_sys::text::one_line;

use crate::conversation::AgentWork;
use crate::suite::KnownFault;
use crate::trial::{CheckOutcome, GradedCheck, ReviewScore};

/// How many lines a finding may take in beyond its fault. One that spans the file finds nothing.
const MAX_EXTRA_LINES: u64 = 5;

fn points_at(finding: &Finding, fault: &KnownFault, places: &Places) -> bool {
    let faulty_file = resolve(&places.cwd.join(&fault.file));
    let names_it_from = |base: &Path| resolve(&places.absolute(&finding.file, base)) == faulty_file;
    let is_same_file = names_it_from(&places.cwd)
        || names_it_from(&places.root)
        || fault.file.ends_with(Path::new(&finding.file));
    let overlaps = finding.start <= fault.end && finding.end >= fault.start;
    let lines_before = fault.start.saturating_sub(finding.start);
    let lines_after = finding.end.saturating_sub(fault.end);
    is_same_file && overlaps && lines_before.saturating_add(lines_after) <= MAX_EXTRA_LINES
}

/// Returns one check for the verdict and one for each fault, and the counts behind them.
pub(crate) fn score(
    faults: &[KnownFault],
    work: &AgentWork,
    places: &Places,
) -> (Vec<GradedCheck>, ReviewScore) {
    let right_verdict = if faults.is_empty() { PassFail::Pass } else { PassFail::Fail };
    let verdict_text = match right_verdict {
        PassFail::Pass => "The verdict is PASS",
        PassFail::Fail => "The verdict is FAIL",
    };
    let is_verdict_right = work.verdict == Some(right_verdict);
    let answered = format!("it answered: {}", one_line(&work.answer, 300));
    let mut checks =
        vec![GradedCheck::exact(verdict_text, CheckOutcome::new(is_verdict_right, &answered))];

    let mut faults_found = 0;
    for fault in faults {
        let outcome = match work.findings.iter().find(|finding| points_at(finding, fault, places)) {
            Some(Finding { file, start, end, description, .. }) => {
                faults_found += 1;
                CheckOutcome::pass(format!("{file}:{start}-{end}:{description}"))
            }
            None => CheckOutcome::fail(&answered),
        };
        let KnownFault { file, start, end, description } = fault;
        let text = format!("It finds {}:{start}-{end} {description}", file.display());
        checks.push(GradedCheck::exact(text.trim_end(), outcome));
    }

    let is_right =
        |finding: &&Finding| faults.iter().any(|fault| points_at(finding, fault, places));
    let score = ReviewScore {
        is_verdict_right,
        faults: faults.len(),
        faults_found,
        findings: work.findings.len(),
        findings_right: work.findings.iter().filter(is_right).count(),
    };
    (checks, score)
}
