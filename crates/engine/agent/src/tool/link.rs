//! How a process that a call started reaches people, even after the call and its turn have ended.

use std::sync::{Arc, Mutex};

use gremio_catalog::permission::{Action, Policy};
use gremio_sys::lock;

use crate::approvals::{Gate, Question};
use crate::{Actor, EventKind, ToolContext, ToolError};

/// It judges by the rules of the turn that made it, and does not keep the thread open.
#[derive(Clone)]
pub struct ThreadLink {
    gate: Arc<Mutex<Arc<Gate>>>,
}

impl ThreadLink {
    pub(crate) fn new(gate: Arc<Gate>) -> Self {
        Self { gate: Arc::new(Mutex::new(gate)) }
    }

    fn gate(&self) -> Arc<Gate> {
        lock(&self.gate).clone()
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.gate().scope.policy()
    }

    /// Whether an action would go ahead with no question.
    pub fn allows(&self, action: &Action) -> bool {
        matches!(self.gate().judge("", std::slice::from_ref(action)), Ok(None))
    }

    /// Gets permission as [`ToolContext::authorize`] does, adding a sentence to the question.
    /// Dropping the future withdraws that.
    pub async fn authorize(
        &self,
        tool: &str,
        summary: &str,
        action: &Action,
        sentence: &str,
    ) -> Result<(), ToolError> {
        let gate = self.gate();
        let Some(mut question) = gate.judge(summary, std::slice::from_ref(action))? else {
            return Ok(());
        };
        question.needs.explain(sentence);
        gate.ask_person(tool, summary, Question { outlives_turn: true, ..question }).await
    }

    /// Tells people what a job has done. Returns whether the thread was open to hear it.
    pub async fn report_job(&self, number: usize, message: &str) -> bool {
        let Some(root) = self.gate().approvals.root() else { return false };
        root.record(Actor::Gremio, EventKind::Job { number, message: message.into() }).await.is_ok()
    }

    /// Follows the thread of `context`, if its own has been closed and opened again.
    pub fn reattach(&self, context: &ToolContext) {
        let mut gate = lock(&self.gate);
        if gate.approvals.root().is_none() {
            let approvals = context.gate().approvals.clone();
            let journal = gate.journal.clone();
            *gate = Arc::new(Gate { scope: gate.scope.clone(), journal, approvals });
        }
    }
}
