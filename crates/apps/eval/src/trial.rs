//! What is kept of one trial. It is stored as JSON: add fields with defaults, and rename no key.

use gremio_llm::Usage;
use serde::{Deserialize, Serialize};

/// The most that is kept of one message of a transcript, and of one check's evidence.
const MAX_TEXT_BYTES: usize = 8000;
const MAX_MESSAGES: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    /// The trial says nothing of the skill, and is tried again.
    #[default]
    Error,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trial {
    pub version: u32,
    /// The digest of all that the trial depends on.
    pub key: String,
    pub status: Status,
    pub error: Option<String>,
    pub checks: Vec<GradedCheck>,
    /// The skills or agents that a trigger's query led to.
    pub taken: Vec<String>,
    pub review: Option<ReviewScore>,
    /// What the agent under test spent, if that was reported.
    pub usage: Option<Usage>,
    pub judge_usage: Usage,
    pub seconds: f64,
    /// The size of the thread at the end.
    pub tokens_left: Option<u64>,
    pub transcript: Transcript,
    pub changes: Vec<FileChange>,
}

impl Trial {
    /// Why the trial did not pass, on one line.
    pub fn reason(&self) -> Option<String> {
        let reason = match &self.error {
            Some(error) => error.clone(),
            None => {
                let failed = self.checks.iter().find(|check| !check.passed)?;
                format!("{}: {}", failed.text, failed.evidence)
            }
        };
        Some(gremio_sys::text::one_line(&reason, 400))
    }

    pub fn passed_checks(&self) -> usize {
        self.checks.iter().filter(|check| check.passed).count()
    }

    /// The share of its checks that passed.
    pub fn score(&self) -> f64 {
        self.passed_checks() as f64 / self.checks.len().max(1) as f64
    }

    /// The tokens that the agent under test used, if they are known.
    pub fn tokens(&self) -> Option<u64> {
        self.usage.map(|usage| usage.input + usage.output).filter(|tokens| *tokens > 0)
    }

    /// What the agent spent, and then what its judges spent.
    pub fn usages(&self) -> impl Iterator<Item = Usage> {
        self.usage.into_iter().chain([self.judge_usage])
    }
}

/// Whether a check passed, and what shows that.
#[derive(Default)]
pub(crate) struct CheckOutcome {
    pub passed: bool,
    pub evidence: String,
}

impl CheckOutcome {
    pub fn new(passed: bool, evidence: impl Into<String>) -> Self {
        Self { passed, evidence: evidence.into() }
    }

    pub fn pass(evidence: impl Into<String>) -> Self {
        Self::new(true, evidence)
    }

    pub fn fail(evidence: impl Into<String>) -> Self {
        Self::new(false, evidence)
    }
}

/// An item of agentskills.io's `assertion_results`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct GradedCheck {
    pub text: String,
    pub passed: bool,
    pub evidence: String,
    pub model_judged: bool,
    /// The model or agent that judged the check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<String>,
}

impl GradedCheck {
    /// A check that no model judged.
    pub fn exact(text: &str, CheckOutcome { passed, evidence }: CheckOutcome) -> Self {
        Self {
            text: text.into(),
            passed,
            evidence: cut_middle(&evidence, MAX_TEXT_BYTES),
            ..Self::default()
        }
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
pub(crate) struct TranscriptMessage {
    pub role: Role,
    pub text: String,
}

/// What was said and done in a trial, within limits of size.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Transcript {
    pub messages: Vec<TranscriptMessage>,
}

impl Transcript {
    /// Adds a message, unless it is blank.
    pub fn add(&mut self, role: Role, text: &str) {
        if self.messages.len() == MAX_MESSAGES {
            // The end of a long run says more than its middle.
            self.messages.remove(MAX_MESSAGES / 2);
        }
        if !text.trim().is_empty() {
            self.messages.push(TranscriptMessage { role, text: cut_middle(text, MAX_TEXT_BYTES) });
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ChangeKind {
    Added,
    Changed,
    Removed,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FileChange {
    /// The path counts from the folder that the trial starts in, or with a leading `/` from the
    /// project's root.
    pub path: String,
    #[serde(rename = "fate")]
    pub kind: ChangeKind,
    pub bytes: u64,
    /// Unified hunks, or `None` for a file that is binary or too large.
    pub patch: Option<String>,
}

impl FileChange {
    pub fn heading(&self) -> String {
        let kind = match self.kind {
            ChangeKind::Added => "added",
            ChangeKind::Changed => "changed",
            ChangeKind::Removed => "removed",
        };
        format!("{} ({kind}, {})", self.path, gremio_sys::text::size(self.bytes))
    }
}

/// Keeps the start and the end of a long text, and says how much was left out between them.
pub(crate) fn cut_middle(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}
