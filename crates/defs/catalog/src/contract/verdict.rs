//! Checks an answer against the PASS/FAIL format.

use serde::{Deserialize, Serialize};

/// The format as a regular expression, for models that decode under a grammar.
pub const PATTERN: &str =
    r"PASS|FAIL(\n[^\s:]{1,200}:[1-9][0-9]{0,5}-[1-9][0-9]{0,5}:[^\n]{1,200}){1,20}";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub file: String,
    pub start: u64,
    pub end: u64,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
}

/// `lines_of` counts a file's lines, or says why it cannot. Fails with what the model should change.
pub fn check_verdict(
    answer: &str,
    lines_of: &dyn Fn(&str) -> Result<u64, String>,
) -> Result<Report, String> {
    let mut lines = answer.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let rest = lines.collect::<Vec<_>>();
    match (first, rest.is_empty()) {
        ("PASS", true) => Ok(Report { verdict: Verdict::Pass, findings: Vec::new() }),
        ("PASS", false) => Err("PASS must have nothing after it".into()),
        ("FAIL", true) => {
            Err("FAIL must be followed by at least one `file:start-end:description` line".into())
        }
        ("FAIL", false) => {
            let findings =
                rest.iter().map(|line| finding(line, lines_of)).collect::<Result<_, _>>()?;
            Ok(Report { verdict: Verdict::Fail, findings })
        }
        _ => Err(format!(
            "the first line must be exactly PASS or FAIL, not `{}`",
            gremio_sys::text::one_line(first, 80)
        )),
    }
}

fn finding(line: &str, lines_of: &dyn Fn(&str) -> Result<u64, String>) -> Result<Finding, String> {
    let number = |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
    // A file's name may hold a colon, so the range is what separates it from the description.
    let parsed = line.match_indices(':').take(16).find_map(|(at, _)| {
        let (range, description) = line[at + 1..].split_once(':')?;
        let (start, end) = range.split_once('-')?;
        Some(Finding {
            file: line[..at].into(),
            start: number(start)?,
            end: number(end)?,
            description: description.trim().into(),
        })
    });
    let shown = gremio_sys::text::one_line(line, 120);
    let Some(finding) = parsed.filter(|it| !it.file.is_empty() && !it.description.is_empty())
    else {
        return Err(format!(
            "`{shown}` is not `file:start-end:description`, as in `src/a.rs:12-12:unused`"
        ));
    };
    let Finding { file, start, end, .. } = &finding;
    match lines_of(file)?.max(1) {
        _ if *start == 0 || start > end => {
            Err(format!("in `{shown}`, lines count from 1 and start cannot be after end"))
        }
        count if *end > count => {
            Err(format!("`{file}` has {count} lines, so lines {start}-{end} do not exist"))
        }
        _ => Ok(finding),
    }
}
