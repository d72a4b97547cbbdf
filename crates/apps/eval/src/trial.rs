//! What is kept of one trial. It is stored as JSON: add fields with defaults, and rename none.

use gremio_llm::Usage;
use serde::{Deserialize, Serialize};

/// Of one entry of a transcript, and of one file's diff.
const MAX_ENTRY_BYTES: usize = 8000;
const MAX_ENTRIES: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    /// It says nothing of the skill, and is tried again.
    #[default]
    Error,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trial {
    pub version: u32,
    pub key: String,
    pub status: Status,
    pub error: Option<String>,
    pub checks: Vec<Graded>,
    /// The skills or agents that a trigger's query led to.
    pub taken: Vec<String>,
    pub review: Option<ReviewScore>,
    /// Of the work, if it was reported.
    pub usage: Option<Usage>,
    pub judge_usage: Usage,
    pub seconds: f64,
    /// The size of the thread at the end.
    pub tokens_left: Option<u64>,
    pub transcript: Vec<Entry>,
    pub changes: Vec<Change>,
}

impl Trial {
    /// Why it did not pass.
    pub fn reason(&self) -> Option<String> {
        let failed = self.checks.iter().find(|check| !check.passed);
        let failed = failed.map(|check| format!("{}: {}", check.text, check.evidence));
        self.error.clone().or(failed).map(|it| gremio_sys::text::one_line(&it, 400))
    }

    /// The share of its checks that passed.
    pub fn score(&self) -> f64 {
        self.checks.iter().filter(|check| check.passed).count() as f64
            / self.checks.len().max(1) as f64
    }

    pub fn tokens(&self) -> Option<u64> {
        self.usage.map(|usage| usage.input + usage.output).filter(|it| *it > 0)
    }
}

/// An entry of agentskills.io's `assertion_results`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Graded {
    pub text: String,
    pub passed: bool,
    pub evidence: String,
    pub model_judged: bool,
    /// The model or agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
}

impl Graded {
    pub fn exact(text: &str, (passed, evidence): (bool, String)) -> Self {
        Self { text: text.into(), passed, evidence: clipped(&evidence), ..Self::default() }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct ReviewScore {
    pub is_verdict_right: bool,
    pub faults: usize,
    pub faults_found: usize,
    pub findings: usize,
    pub findings_right: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    User,
    Assistant,
    Call,
    Result,
    Note,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub role: Role,
    pub text: String,
}

pub(crate) fn note(transcript: &mut Vec<Entry>, role: Role, text: &str) {
    if transcript.len() == MAX_ENTRIES {
        // The end of a long run says more than its middle.
        transcript.remove(MAX_ENTRIES / 2);
    }
    transcript.extend((!text.trim().is_empty()).then(|| Entry { role, text: clipped(text) }));
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Fate {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Change {
    /// From the folder that the trial starts in, or with a leading `/` from the project's root.
    pub path: String,
    pub fate: Fate,
    pub bytes: u64,
    /// Unified hunks; `None` for a file that is binary or too large.
    pub patch: Option<String>,
}

impl Change {
    pub fn heading(&self) -> String {
        let fate = format!("{:?}", self.fate).to_lowercase();
        format!("{} ({fate}, {})", self.path, gremio_sys::text::size(self.bytes))
    }
}

/// Its start and its end.
pub(crate) fn clipped(text: &str) -> String {
    cut(text, MAX_ENTRY_BYTES)
}

pub(crate) fn cut(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let head = text.floor_char_boundary(most / 2);
    let tail = text.ceil_char_boundary(text.len() - most / 2);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}
