//! Words what a person is asked, as a plain question.

use gremio_catalog::Places;
use gremio_catalog::permission::{Action, CREDENTIAL, NETWORK, OUTSIDE, Subject, UNSANDBOXED};
use gremio_catalog::tools::{self, Target};
use gremio_sys::text;

use crate::grant::host_of;

const MAX_SUBJECT_BYTES: usize = 200;
/// Past this many, the rest of the deeds are counted.
const MAX_DEEDS: usize = 8;

/// What one call needs approval for.
#[derive(Default)]
pub(crate) struct Needs {
    /// Each completes "May the agent …".
    deeds: Vec<String>,
    /// These are whole sentences that say why it is asked.
    reasons: Vec<String>,
}

impl Needs {
    pub fn add(&mut self, deed: String, reason: &str) {
        if !self.deeds.contains(&deed) {
            self.deeds.push(deed);
        }
        self.explain(reason);
    }

    pub fn explain(&mut self, reason: &str) {
        if !reason.is_empty() && !self.reasons.iter().any(|known| known == reason) {
            self.reasons.push(reason.into());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.deeds.is_empty()
    }

    pub fn question(&self) -> String {
        let question = format!("May the agent {}?", self.list());
        [&[question], &self.reasons[..]].concat().join(" ")
    }

    /// What the model reads, given why there is no approval.
    pub fn refusal(&self, answer: &str) -> String {
        let refusal =
            format!("Permission refused: it takes approval to {}, and {answer}.", self.list());
        [&[refusal], &self.reasons[..]].concat().join(" ")
    }

    fn list(&self) -> String {
        let mut deeds = self.deeds.clone();
        if deeds.len() > MAX_DEEDS {
            let rest = deeds.split_off(MAX_DEEDS).len();
            deeds.push(format!("do {rest} more such things"));
        }
        match deeds.pop() {
            Some(last) if !deeds.is_empty() => format!("{} and {last}", deeds.join(", ")),
            only => only.unwrap_or_default(),
        }
    }
}

/// An action as something that the agent does.
pub(crate) fn deed(action: &Action, places: &Places) -> String {
    let key = action.key.split('|').next().unwrap_or(&action.key);
    let Some(subject) = subject(action, places) else {
        return match key {
            NETWORK => "use the whole network".into(),
            UNSANDBOXED => "run this outside the sandbox".into(),
            "websearch" => "search the web".into(),
            "edit" => "change the project's files".into(),
            _ => format!("use `{key}`"),
        };
    };
    if matches!(action.subject, Subject::Input(_)) {
        return format!("use `{key}` with `{subject}`");
    }
    match (key, tools::target_of(key)) {
        (NETWORK, _) => network_deed(&subject),
        (CREDENTIAL, _) => format!("use the credential `{subject}`"),
        (OUTSIDE, _) => format!("write in `{}`", places.show(subject.as_ref())),
        ("edit", _) => format!("change `{subject}`"),
        ("device_write", _) => format!("write to the device `{subject}`"),
        ("read", _) => format!("read `{subject}`"),
        (_, Target::Command) => format!("run `{subject}`"),
        (_, Target::Url) => format!("fetch {subject}"),
        (_, Target::Agent) => format!("start the agent `{subject}`"),
        (_, Target::Skill) => format!("load the skill `{subject}`"),
        _ => format!("use `{key}` on `{subject}`"),
    }
}

fn network_deed(subject: &str) -> String {
    match (subject.strip_prefix("localhost:"), host_of(subject)) {
        (Some(port), _) => format!("connect to port {port} of this machine"),
        (_, Some(host)) => format!("connect to {host}"),
        _ if subject.starts_with('/') => format!("use the socket `{subject}`"),
        _ => format!("use the network to {subject}"),
    }
}

/// What an action is done to, on one line. A whole key has nothing.
pub(crate) fn subject(action: &Action, places: &Places) -> Option<String> {
    let subject = match &action.subject {
        Subject::Whole | Subject::Tool => return None,
        Subject::Input(input) => input.to_string(),
        Subject::Text(line) | Subject::Command { line, .. } | Subject::Unknown(line) => {
            line.clone()
        }
        Subject::Path(path) => places.show(path),
    };
    Some(text::one_line(&subject, MAX_SUBJECT_BYTES))
}
