//! The one gate that everything an agent does goes through: the rules first, then a person.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use gremio_catalog::permission::{Action, Ruling, Verdict};
use gremio_sys::lock;

use crate::journal::Journal;
use crate::questions::{self, Needs};
use crate::scope::TurnScope;
use crate::waiters::Waiters;
use crate::{Actor, Change, Decision, EventKind, Grant, ToolError};

pub(crate) const INTERRUPTED_BEFORE_RUNNING: &str = "Interrupted by the user before it ran.";
const THREAD_IS_CLOSED: &str = "Permission refused: the thread is closed, so no one can be asked.";

/// The questions that wait for a person, and what that person has allowed for the whole thread.
#[derive(Default)]
pub(crate) struct Approvals {
    pub waiting: Waiters<Decision>,
    /// These are in the order in which they were given.
    granted: Mutex<Vec<Grant>>,
    /// The person's own thread, whose log keeps the grants whoever asked for them.
    root: OnceLock<Weak<Journal>>,
}

impl Approvals {
    /// Only the first journal counts. Any later one is a subagent's.
    pub fn set_root(&self, journal: &Arc<Journal>) {
        self.root.get_or_init(|| Arc::downgrade(journal));
    }

    pub fn root(&self) -> Option<Arc<Journal>> {
        self.root.get()?.upgrade()
    }

    pub fn grant(&self, grants: impl IntoIterator<Item = Grant>) {
        let mut granted = lock(&self.granted);
        for grant in grants {
            if !granted.contains(&grant) {
                granted.push(grant);
            }
        }
    }

    pub fn revoke(&self, grant: &Grant) {
        lock(&self.granted).retain(|known| known != grant);
    }

    pub fn granted(&self) -> Vec<Grant> {
        lock(&self.granted).clone()
    }
}

/// What a person is asked to agree to.
#[derive(Default)]
pub(crate) struct Question {
    pub needs: Needs,
    /// What the answer `always` would let through.
    pub grants: Vec<Grant>,
    pub call_id: Option<String>,
    pub change: Option<Change>,
    /// Whether a running process asks, which may outlive the turn.
    pub outlives_turn: bool,
}

/// Judges one turn's actions. Its refusals are worded for the model. It does not keep the thread
/// open, so a job may hold it.
pub(crate) struct Gate {
    pub scope: Arc<TurnScope>,
    pub journal: Weak<Journal>,
    pub approvals: Arc<Approvals>,
}

impl Gate {
    /// Puts actions to the rules and, if they say so, to a person.
    pub async fn authorize(
        &self,
        tool: &str,
        summary: &str,
        actions: &[Action],
    ) -> Result<(), ToolError> {
        match self.judge(summary, actions)? {
            Some(question) => self.ask_person(tool, summary, question).await,
            None => Ok(()),
        }
    }

    /// Returns what a person would have to agree to, if anything. Fails when an action is denied.
    pub fn judge(&self, summary: &str, actions: &[Action]) -> Result<Option<Question>, ToolError> {
        let policy = self.scope.policy();
        let places = &self.scope.places;
        let granted = std::cell::LazyCell::new(|| self.grants());
        let mut asked = Vec::new();
        for action in actions {
            let ruling = policy.judge(action);
            match ruling.verdict {
                Verdict::Allow => {}
                Verdict::Deny => return Err(self.denial(action, &ruling)),
                Verdict::Ask => {
                    let grant = Grant::of(action, &ruling, summary, places);
                    if !granted.iter().any(|known| known.covers(&grant, action)) {
                        asked.push((action, ruling, grant));
                    }
                }
            }
        }
        let mut question = Question::default();
        for (action, ruling, grant) in &asked {
            // A question about a folder need not list its files.
            if asked.iter().any(|(.., wider)| wider != grant && wider.covers(grant, action)) {
                continue;
            }
            question.needs.add(questions::deed(action, places), &ruling.explanation);
            if !question.grants.contains(grant) {
                question.grants.push(grant.clone());
            }
        }
        Ok(Some(question).filter(|question| !question.needs.is_empty()))
    }

    /// What the person has allowed in this thread and in this project.
    pub fn grants(&self) -> Vec<Grant> {
        let mut grants = self.approvals.granted();
        if let Some(root) =
            self.approvals.root().filter(|_| self.scope.places.hard_limits.is_none())
        {
            grants.extend(root.host().project_grants());
        }
        grants
    }

    /// Stores the question, waits for a person's answer, and stores that too.
    pub async fn ask_person(
        &self,
        tool: &str,
        summary: &str,
        question: Question,
    ) -> Result<(), ToolError> {
        let Question { needs, grants, call_id, change, outlives_turn } = question;
        if self.scope.is_dry_run {
            return Err(format!("It would ask first: {}", needs.question()).into());
        }
        let journal = || {
            let journal =
                if outlives_turn { self.approvals.root() } else { self.journal.upgrade() };
            journal.ok_or(THREAD_IS_CLOSED)
        };
        let (approval, answer) = self.approvals.waiting.open();
        let _waiting = Waiting { approvals: &self.approvals, approval: &approval, outlives_turn };
        // A program connects to one host many times, and so will the next command.
        let yes_lasts = !grants.is_empty() && grants.iter().all(Grant::is_about_a_host);
        let asked = EventKind::ApprovalAsked {
            approval: approval.clone(),
            tool: tool.into(),
            summary: summary.into(),
            reason: needs.question(),
            call_id,
            change,
            grants: grants.clone(),
            yes_lasts,
            outlives_turn,
        };
        journal()?.record(self.scope.actor(), asked).await?;
        tracing::debug!(approval, tool, "waiting for a person");
        let answer = if outlives_turn {
            Some(answer.await)
        } else {
            self.scope.unless_interrupted(answer).await
        };
        let Some(Ok(decision)) = answer else { return Err(INTERRUPTED_BEFORE_RUNNING.into()) };
        let is_allowed = !matches!(decision, Decision::Refuse { .. });
        tracing::debug!(approval, is_allowed, "a person answered");
        let answered =
            EventKind::ApprovalAnswered { approval: approval.clone(), decision: decision.clone() };
        let journal = journal()?;
        journal.record(Actor::Person, answered).await?;
        match decision {
            Decision::Allow if yes_lasts => self.approvals.grant(grants),
            Decision::Allow => {}
            Decision::Always => self.grant_in_thread(&journal, grants).await?,
            Decision::AlwaysInProject => {
                if let Err(error) = journal.host().grant_in_project(&grants) {
                    journal.notice(&format!("{error}; it is allowed in this thread only")).await;
                    self.grant_in_thread(&journal, grants).await?;
                }
            }
            Decision::Refuse { reason } => return Err(needs.refusal(&reason).into()),
        }
        Ok(())
    }

    /// A subagent's log is not read when the thread is opened again, so the person's gets a copy.
    async fn grant_in_thread(
        &self,
        asker: &Arc<Journal>,
        grants: Vec<Grant>,
    ) -> Result<(), ToolError> {
        self.approvals.grant(grants.clone());
        let Some(root) = self.approvals.root() else { return Ok(()) };
        let is_kept = Arc::ptr_eq(&root, asker)
            && grants.iter().all(|grant| root.history().granted.contains(grant));
        if !is_kept {
            root.record(Actor::Person, EventKind::Granted { grants }).await?;
        }
        Ok(())
    }

    fn denial(&self, action: &Action, ruling: &Ruling) -> ToolError {
        let key = &action.key;
        let what = match questions::subject(action, &self.scope.places) {
            Some(subject) => format!("{key} `{subject}`"),
            None => format!("`{key}`"),
        };
        let rule = &ruling.reason;
        format!("Permission denied: {what} is refused by {rule}. Do not try another way round it.")
            .into()
    }
}

/// A question that waits. A turn's lapse when it ends, and any other is withdrawn when this drops.
struct Waiting<'a> {
    approvals: &'a Approvals,
    approval: &'a str,
    outlives_turn: bool,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let is_unanswered = self.approvals.waiting.withdraw(self.approval);
        if is_unanswered
            && self.outlives_turn
            && let Some(root) = self.approvals.root()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let decision = Decision::Refuse { reason: "the command ended".into() };
            let withdrawn =
                EventKind::ApprovalAnswered { approval: self.approval.into(), decision };
            runtime.spawn(async move { root.record(Actor::Gremio, withdrawn).await });
        }
    }
}
