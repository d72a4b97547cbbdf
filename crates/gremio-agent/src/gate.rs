//! The one gate that everything an agent does goes through: policy first, then a person.

use gremio_catalog::permission::{Action, Ruling, Subject, Verdict};
use gremio_catalog::text;
use tokio::sync::oneshot;

use crate::journal::lock;
use crate::{Actor, Decision, EventKind, Plan, ThreadId, Turn};

impl Turn {
    pub(crate) async fn approve<'a>(&self, tool: &str, plan: Plan<'a>) -> Result<Plan<'a>, String> {
        if let Some(warning) = &plan.warning {
            self.notice(warning).await;
        }
        self.authorize(tool, &plan.summary, &plan.actions).await?;
        Ok(plan)
    }

    /// Fails with the refusal, worded for the model.
    pub async fn authorize(
        &self,
        tool: &str,
        summary: &str,
        actions: &[Action],
    ) -> Result<(), String> {
        let policy = self.policy();
        let rulings: Vec<(&Action, Ruling)> =
            actions.iter().map(|it| (it, policy.judge(it))).collect();
        if let Some((action, ruling)) = rulings.iter().find(|(_, it)| it.verdict == Verdict::Deny) {
            return Err(format!(
                "Permission denied: {} is refused by {}. Do not try another way round it.",
                self.describe(action),
                ruling.reason
            ));
        }
        let asks = rulings.iter().filter(|(_, ruling)| ruling.verdict == Verdict::Ask);
        let mut reasons: Vec<String> = asks
            .map(|(action, ruling)| {
                format!("{} needs approval under {}", self.describe(action), ruling.reason)
            })
            .collect();
        reasons.dedup();
        if reasons.is_empty() {
            return Ok(());
        }
        let reason = reasons.join("; ");
        match self.ask_person(tool, summary, &reason).await? {
            Decision::Allow => Ok(()),
            Decision::Refuse { reason: answer } => {
                Err(format!("Permission refused: {reason}, and {answer}."))
            }
        }
    }

    async fn ask_person(
        &self,
        tool: &str,
        summary: &str,
        reason: &str,
    ) -> Result<Decision, String> {
        let (approval, (sender, answer)) = (ThreadId::random().0, oneshot::channel());
        lock(&self.shared.approvals).insert(approval.clone(), sender);
        let asked = EventKind::ApprovalAsked {
            approval: approval.clone(),
            tool: tool.into(),
            summary: summary.into(),
            reason: reason.into(),
        };
        self.journal.record(self.actor(), asked).await.map_err(|error| error.to_string())?;
        let decision = self.cancel.run_until_cancelled(answer).await.and_then(Result::ok);
        lock(&self.shared.approvals).remove(&approval);
        let decision = decision.ok_or("Interrupted by the user before it ran.")?;
        let answered = EventKind::ApprovalAnswered { approval, decision: decision.clone() };
        self.journal.record(Actor::Person, answered).await.map_err(|error| error.to_string())?;
        Ok(decision)
    }

    fn describe(&self, Action { key, subject }: &Action) -> String {
        let subject = match subject {
            Subject::Whole => return format!("`{key}`"),
            Subject::Text(line) | Subject::Command { line, .. } | Subject::Unknown(line) => {
                line.clone()
            }
            Subject::Path(path) => self.places.show(path),
        };
        format!("{key} `{}`", text::one_line(&subject, 200))
    }
}
