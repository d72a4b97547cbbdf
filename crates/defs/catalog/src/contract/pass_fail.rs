//! Checks an answer against the PASS/FAIL format.

use gremio_sys::text::one_line;
use serde::{Deserialize, Serialize};

/// The format as a regular expression, for models that decode under a grammar.
pub const PATTERN: &str =
    r"PASS|FAIL(\n[^\s:]{1,200}:[1-9][0-9]{0,5}-[1-9][0-9]{0,5}:[^\n]{1,200}){1,20}";

/// The first line of an answer in this format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PassFail {
    Pass,
    Fail,
}

/// One fault that an answer names. Its lines count from 1, and include `end`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub file: String,
    pub start: u64,
    pub end: u64,
    pub description: String,
}

/// An answer that keeps to the format.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub verdict: PassFail,
    pub findings: Vec<Finding>,
}

/// What the model should change in its answer, in words that it is sent.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Correction(pub String);

/// Reads an answer. `lines_of` counts the lines of a file that it names, or says why it cannot.
pub fn check_verdict(
    answer: &str,
    lines_of: &dyn Fn(&str) -> Result<u64, Correction>,
) -> Result<Report, Correction> {
    let lines: Vec<&str> = answer.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    match lines.as_slice() {
        ["PASS"] => Ok(Report { verdict: PassFail::Pass, findings: Vec::new() }),
        ["PASS", ..] => Err(Correction("PASS must have nothing after it".into())),
        ["FAIL"] => Err(Correction(
            "FAIL must be followed by at least one `file:start-end:description` line".into(),
        )),
        ["FAIL", rest @ ..] => {
            let findings = rest.iter().map(|line| check_finding(line, lines_of));
            Ok(Report { verdict: PassFail::Fail, findings: findings.collect::<Result<_, _>>()? })
        }
        _ => {
            let first = one_line(lines.first().unwrap_or(&""), 80);
            Err(Correction(format!("the first line must be exactly PASS or FAIL, not `{first}`")))
        }
    }
}

fn check_finding(
    line: &str,
    lines_of: &dyn Fn(&str) -> Result<u64, Correction>,
) -> Result<Finding, Correction> {
    let shown = one_line(line, 120);
    let Some(finding) = parse_finding(line) else {
        return Err(Correction(format!(
            "`{shown}` is not `file:start-end:description`, as in `src/a.rs:12-12:unused`"
        )));
    };
    let Finding { file, start, end, .. } = &finding;
    let count = lines_of(file)?.max(1);
    if *start == 0 || start > end {
        let text = format!("in `{shown}`, lines count from 1 and start cannot be after end");
        return Err(Correction(text));
    }
    if *end > count {
        let text = format!("`{file}` has {count} lines, so lines {start}-{end} do not exist");
        return Err(Correction(text));
    }
    Ok(finding)
}

fn parse_finding(line: &str) -> Option<Finding> {
    let number = |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
    // A file's name may hold a colon, so the range is what separates it from the description.
    let finding = line.match_indices(':').take(16).find_map(|(colon, _)| {
        let (range, description) = line[colon + 1..].split_once(':')?;
        let (start, end) = range.split_once('-')?;
        Some(Finding {
            file: line[..colon].into(),
            start: number(start)?,
            end: number(end)?,
            description: description.trim().into(),
        })
    })?;
    (!finding.file.is_empty() && !finding.description.is_empty()).then_some(finding)
}
