//! The one gate that everything an agent does goes through: policy first, then a person.

use gremio_catalog::permission::{Action, Ruling, Subject, Verdict};
use gremio_sys::text;
use tokio::sync::oneshot;

use crate::history::OpenCall;
use crate::journal::lock;
use crate::{Actor, Change, Decision, EventKind, Grant, Plan, ThreadId, Turn};

#[derive(Default)]
pub(crate) struct Question {
    pub reason: String,
    pub grants: Vec<Grant>,
    pub call_id: Option<String>,
    pub change: Option<Change>,
}

impl Turn {
    pub(crate) fn warn(&self, plan: &Plan) -> impl Future<Output = ()> + use<'_> {
        let warning = plan.warning.clone();
        async move {
            if let Some(warning) = warning {
                self.notice(&warning).await;
            }
        }
    }

    /// Fails with the refusal, worded for the model.
    pub async fn authorize(
        &self,
        tool: &str,
        summary: &str,
        actions: &[Action],
    ) -> Result<(), String> {
        match self.question(summary, actions)? {
            Some(question) => self.ask_person(tool, summary, question).await,
            None => Ok(()),
        }
    }

    /// The same for a change to a file, which the person is shown.
    pub async fn authorize_change(
        &self,
        tool: &str,
        summary: &str,
        actions: &[Action],
        change: Change,
    ) -> Result<(), String> {
        let Some(question) = self.question(summary, actions)? else { return Ok(()) };
        self.ask_person(tool, summary, Question { change: Some(change), ..question }).await
    }

    /// Asks about a running call whose change is no longer the one that a person approved.
    pub async fn approve_again(
        &self,
        tool: &str,
        file: &str,
        change: Change,
    ) -> Result<(), String> {
        let is_running = |call: &&OpenCall| call.started.is_some() && call.result.is_none();
        let call_id =
            self.journal.history().open_calls.iter().find(is_running).map(|call| call.id.clone());
        let reason = format!("{file} changed after the approval, so the change is now another");
        let question = Question { reason, grants: Vec::new(), call_id, change: Some(change) };
        self.ask_person(tool, file, question).await
    }

    /// What a person would have to agree to. Fails when something is denied.
    pub(crate) fn question(
        &self,
        summary: &str,
        actions: &[Action],
    ) -> Result<Option<Question>, String> {
        let policy = self.policy();
        let rulings: Vec<(&Action, Ruling)> =
            actions.iter().map(|action| (action, policy.judge(action))).collect();
        if let Some((action, ruling)) = rulings.iter().find(|(_, it)| it.verdict == Verdict::Deny) {
            return Err(format!(
                "Permission denied: {} is refused by {}. Do not try another way round it.",
                self.describe(action),
                ruling.reason
            ));
        }
        let mut reasons = Vec::new();
        let mut grants = Vec::new();
        for (action, ruling) in rulings.iter().filter(|(_, ruling)| ruling.verdict == Verdict::Ask)
        {
            let grant = Grant::of(action, ruling, summary, &self.places);
            if !lock(&self.shared.granted).contains(&grant) {
                reasons.push(format!(
                    "{} needs approval under {}",
                    self.describe(action),
                    ruling.reason
                ));
                grants.extend((!grants.contains(&grant)).then_some(grant));
            }
        }
        reasons.dedup();
        Ok((!reasons.is_empty()).then(|| Question {
            reason: reasons.join("; "),
            grants,
            ..Question::default()
        }))
    }

    pub(crate) async fn ask_person(
        &self,
        tool: &str,
        summary: &str,
        Question { reason, grants, call_id, change }: Question,
    ) -> Result<(), String> {
        if self.shared.is_dry_run {
            return Err(format!("It would ask first: {reason}."));
        }
        let approval = ThreadId::random().0;
        let (sender, answer) = oneshot::channel();
        lock(&self.shared.approvals).insert(approval.clone(), sender);
        let asked = EventKind::ApprovalAsked {
            approval: approval.clone(),
            tool: tool.into(),
            summary: summary.into(),
            reason: reason.clone(),
            call_id,
            change,
            grants: grants.clone(),
        };
        self.journal.record(self.actor(), asked).await.map_err(|error| error.to_string())?;
        let decision = self.cancel.run_until_cancelled(answer).await.and_then(Result::ok);
        lock(&self.shared.approvals).remove(&approval);
        let decision = decision.ok_or("Interrupted by the user before it ran.")?;
        let answered = EventKind::ApprovalAnswered { approval, decision: decision.clone() };
        self.journal.record(Actor::Person, answered).await.map_err(|error| error.to_string())?;
        match decision {
            Decision::Allow => Ok(()),
            Decision::Always => {
                lock(&self.shared.granted).extend(grants);
                Ok(())
            }
            Decision::Refuse { reason: answer } => {
                Err(format!("Permission refused: {reason}, and {answer}."))
            }
        }
    }

    fn describe(&self, Action { key, subject }: &Action) -> String {
        let subject = match subject {
            Subject::Whole | Subject::Tool => return format!("`{key}`"),
            Subject::Input(input) => input.to_string(),
            Subject::Text(line) | Subject::Command { line, .. } | Subject::Unknown(line) => {
                line.clone()
            }
            Subject::Path(path) => self.places.show(path),
        };
        format!("{key} `{}`", text::one_line(&subject, 200))
    }
}
