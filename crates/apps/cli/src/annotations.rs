//! Remarks on places in files, as SARIF and as GitHub Actions reads them.

use gremio_catalog::Severity;
use serde_json::{Value, json};

pub struct Annotation<'a> {
    /// The file's path from the repository's root.
    pub file: String,
    /// The first line and the last.
    pub lines: (usize, usize),
    /// The first column and the one after the last, counted in characters from 1.
    pub columns: Option<(usize, usize)>,
    pub severity: Severity,
    pub rule: &'a str,
    pub message: &'a str,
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

impl Annotation<'_> {
    fn level(&self) -> &'static str {
        if self.severity == Severity::Error { "error" } else { "warning" }
    }

    pub fn for_github(&self) -> String {
        let property = |text: &str| percent_encoded(text, |c| !"%\r\n:,".contains(c));
        let file = property(&self.file);
        let title = property(self.rule);
        let (start, end) = self.lines;
        // GitHub takes columns only within one line.
        let columns = self.columns.filter(|_| start == end);
        let columns = columns.map(|(first, after)| format!(",col={first},endColumn={after}"));
        let level = self.level();
        let columns = columns.unwrap_or_default();
        let message = percent_encoded(self.message, |c| !"%\r\n".contains(c));
        format!(
            "::{level} file={file},line={start},endLine={end}{columns},title={title}::{message}"
        )
    }

    fn for_sarif(&self) -> Value {
        let uri = percent_encoded(&self.file, |c| c.is_ascii_alphanumeric() || "/-._~".contains(c));
        let uri = if uri.starts_with('/') { format!("file://{uri}") } else { uri };
        let (start, end) = self.lines;
        let mut region = json!({"startLine": start, "endLine": end});
        if let Some((first, after)) = self.columns {
            region["startColumn"] = first.into();
            region["endColumn"] = after.into();
        }
        let location = json!({"artifactLocation": {"uri": uri}, "region": region});
        json!({
            "ruleId": self.rule,
            "level": self.level(),
            "message": {"text": self.message},
            "locations": [{"physicalLocation": location}],
        })
    }
}

/// A report in SARIF 2.1.0. Each of `rules` is a `reportingDescriptor`.
pub fn sarif(all: &[Annotation], rules: Vec<Value>, has_finished: bool) -> Value {
    let driver = json!({"name": "gremio", "version": env!("CARGO_PKG_VERSION"), "rules": rules});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": driver},
            "invocations": [{"executionSuccessful": has_finished}],
            "columnKind": "unicodeCodePoints",
            "results": all.iter().map(Annotation::for_sarif).collect::<Vec<_>>(),
        }],
    })
}
