//! The one gate that everything an agent does goes through: the rules first, then a person.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use gremio_catalog::permission::{Action, Subject, Verdict};
use gremio_sys::{lock, text};
use tokio::sync::oneshot;

use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{Actor, Change, Decision, EventKind, Grant, ThreadId, ToolError};

pub(crate) const INTERRUPTED_BEFORE_RUNNING: &str = "Interrupted by the user before it ran.";

/// The questions that wait for a person, and what that person has allowed for the whole thread.
#[derive(Default)]
pub(crate) struct Approvals {
    waiting: Mutex<HashMap<String, oneshot::Sender<Decision>>>,
    granted: Mutex<HashSet<Grant>>,
}

impl Approvals {
    /// Passes a person's decision to whoever asked, unless they were interrupted meanwhile.
    pub fn answer(&self, approval: &str, decision: Decision) {
        if let Some(asker) = lock(&self.waiting).remove(approval) {
            let _ = asker.send(decision);
        }
    }

    pub fn grant(&self, grants: impl IntoIterator<Item = Grant>) {
        lock(&self.granted).extend(grants);
    }

    pub fn granted(&self) -> HashSet<Grant> {
        lock(&self.granted).clone()
    }

    fn is_granted(&self, grant: &Grant) -> bool {
        lock(&self.granted).contains(grant)
    }

    fn expect_answer(&self, approval: &str) -> oneshot::Receiver<Decision> {
        let (sender, receiver) = oneshot::channel();
        lock(&self.waiting).insert(approval.into(), sender);
        receiver
    }

    fn stop_waiting(&self, approval: &str) {
        lock(&self.waiting).remove(approval);
    }
}

/// What a person is asked to agree to.
#[derive(Default)]
pub(crate) struct Question {
    pub reason: String,
    /// What the answer `always` would let through.
    pub grants: Vec<Grant>,
    pub call_id: Option<String>,
    pub change: Option<Change>,
}

/// Judges one turn's actions. Its refusals are worded for the model.
pub(crate) struct Gate {
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub approvals: Arc<Approvals>,
}

impl Gate {
    /// Puts actions to the rules and, if they say so, to a person, who is shown `change`.
    pub async fn authorize(
        &self,
        tool: &str,
        summary: &str,
        actions: &[Action],
        change: Option<Change>,
    ) -> Result<(), ToolError> {
        match self.judge(summary, actions)? {
            Some(question) => self.ask_person(tool, summary, Question { change, ..question }).await,
            None => Ok(()),
        }
    }

    /// Returns what a person would have to agree to, if anything. Fails when an action is denied.
    pub fn judge(&self, summary: &str, actions: &[Action]) -> Result<Option<Question>, ToolError> {
        let policy = self.scope.policy();
        let mut reasons = Vec::new();
        let mut grants = Vec::new();
        for action in actions {
            let ruling = policy.judge(action);
            let rule = &ruling.reason;
            match ruling.verdict {
                Verdict::Allow => {}
                Verdict::Deny => {
                    return Err(ToolError::from(format!(
                        "Permission denied: {} is refused by {rule}. Do not try another way \
                         round it.",
                        self.describe(action),
                    )));
                }
                Verdict::Ask => {
                    let grant = Grant::of(action, &ruling, summary, &self.scope.places);
                    if self.approvals.is_granted(&grant) {
                        continue;
                    }
                    reasons.push(format!("{} needs approval under {rule}", self.describe(action)));
                    if !grants.contains(&grant) {
                        grants.push(grant);
                    }
                }
            }
        }
        if reasons.is_empty() {
            return Ok(None);
        }
        reasons.dedup();
        Ok(Some(Question { reason: reasons.join("; "), grants, ..Question::default() }))
    }

    /// Stores the question, waits for a person's answer, and stores that too.
    pub async fn ask_person(
        &self,
        tool: &str,
        summary: &str,
        question: Question,
    ) -> Result<(), ToolError> {
        let Question { reason, grants, call_id, change } = question;
        if self.scope.is_dry_run {
            return Err(format!("It would ask first: {reason}.").into());
        }
        let approval = ThreadId::random().0;
        let answer = self.approvals.expect_answer(&approval);
        let asked = EventKind::ApprovalAsked {
            approval: approval.clone(),
            tool: tool.into(),
            summary: summary.into(),
            reason: reason.clone(),
            call_id,
            change,
            grants: grants.clone(),
        };
        self.journal.record(self.scope.actor(), asked).await?;
        tracing::debug!(approval, tool, "waiting for a person");
        let answer = self.scope.unless_interrupted(answer).await;
        self.approvals.stop_waiting(&approval);
        let Some(Ok(decision)) = answer else { return Err(INTERRUPTED_BEFORE_RUNNING.into()) };
        let is_allowed = !matches!(decision, Decision::Refuse { .. });
        tracing::debug!(approval, is_allowed, "a person answered");
        let answered = EventKind::ApprovalAnswered { approval, decision: decision.clone() };
        self.journal.record(Actor::Person, answered).await?;
        match decision {
            Decision::Allow => Ok(()),
            Decision::Always => {
                self.approvals.grant(grants);
                Ok(())
            }
            Decision::Refuse { reason: answer } => {
                Err(format!("Permission refused: {reason}, and {answer}.").into())
            }
        }
    }

    fn describe(&self, action: &Action) -> String {
        let key = &action.key;
        let subject = match &action.subject {
            Subject::Whole | Subject::Tool => return format!("`{key}`"),
            Subject::Input(input) => input.to_string(),
            Subject::Text(line) | Subject::Command { line, .. } | Subject::Unknown(line) => {
                line.clone()
            }
            Subject::Path(path) => self.scope.places.show(path),
        };
        format!("{key} `{}`", text::one_line(&subject, 200))
    }
}
