//! Subagents that work while their caller goes on.
//!
//! None outlives its caller's turn, so undo, costs and approvals treat it as they do any other. Its
//! answer enters the caller's log between two steps, in one batch with the event that ends it. If
//! gremio stops before that, the next turn reads the answer from the child's own log.

use std::sync::Arc;

use gremio_llm::Usage;
use gremio_sys::lock;
use tokio::task::{JoinError, JoinSet};
use tokio_util::sync::CancellationToken;

use super::{Ended, ID_NOTE, SubagentRequest, Subagents};
use crate::history::Child;
use crate::journal::Batch;
use crate::{
    Actor, EventKind, Outcome, Segment, SegmentKind, Status, StoreError, ToolError, ToolOutput,
};

const STARTED: &str = "The agent works in the background, and its answer will come at a later \
    step. Go on with other work. To wait for it, reply without a call.";
const STOPPED: &str = "It was stopped before it answered, and may have done part of the work.";

pub(super) struct Background {
    /// This stops them all. So does an interruption of the caller.
    stop: CancellationToken,
    tasks: tokio::sync::Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    running: JoinSet<Ended>,
    /// Those whose answers the caller has yet to be given.
    ended: Vec<Ended>,
}

impl Background {
    pub fn new(interruption: &CancellationToken) -> Self {
        Self { stop: interruption.child_token(), tasks: Default::default() }
    }
}

impl Tasks {
    fn keep(&mut self, joined: Result<Ended, JoinError>) {
        match joined.map_err(JoinError::try_into_panic) {
            Ok(ended) => self.ended.push(ended),
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, which the next turn treats as a crash.
            Err(Err(_)) => {}
        }
    }
}

impl Subagents {
    pub async fn start_in_background(
        self: &Arc<Self>,
        request: SubagentRequest<'_>,
    ) -> Result<ToolOutput, ToolError> {
        let accepted = self.accept(request, self.scope.actor()).await;
        let accepted = accepted.map_err(|error| self.explain(&error))?;
        let output = ToolOutput::text(format!("{STARTED}\n\n{ID_NOTE}{}]", accepted.child));
        let subagents = self.clone();
        let stop = self.background.stop.clone();
        let work = async move { subagents.work(accepted, stop).await };
        self.background.tasks.lock().await.running.spawn(work);
        Ok(output)
    }

    pub async fn has_answers_to_come(&self) -> bool {
        let tasks = self.background.tasks.lock().await;
        !tasks.running.is_empty() || !tasks.ended.is_empty()
    }

    /// Waits until there is an answer to deliver. Dropping the future loses none.
    pub async fn next_answer(&self) {
        let mut tasks = self.background.tasks.lock().await;
        if tasks.ended.is_empty()
            && let Some(joined) = tasks.running.join_next().await
        {
            tasks.keep(joined);
        }
    }

    /// Interrupts those that still work, and waits until they have tidied up.
    pub async fn stop_background(&self) {
        self.background.stop.cancel();
        let mut tasks = self.background.tasks.lock().await;
        while let Some(joined) = tasks.running.join_next().await {
            tasks.keep(joined);
        }
    }

    /// Gives the model the answers that have come.
    pub async fn deliver_answers(&self) -> Result<(), StoreError> {
        let mut tasks = self.background.tasks.lock().await;
        while let Some(joined) = tasks.running.try_join_next() {
            tasks.keep(joined);
        }
        self.deliver(std::mem::take(&mut tasks.ended)).await
    }

    /// Gives the model what became of the subagents that were at work when gremio last stopped.
    pub async fn recover_answers(&self) -> Result<(), StoreError> {
        let children: Vec<Child> = self.journal.history().children.working().cloned().collect();
        let mut all = Vec::new();
        for child in children {
            let result = self.stored_outcome(&child).await.map_err(Into::into);
            all.push(Ended { child: child.thread, agent: child.agent, result });
        }
        self.deliver(all).await
    }

    async fn stored_outcome(&self, child: &Child) -> Result<Outcome, StoreError> {
        let (_log, events) = self.shared.host.store().open(&child.thread).await?;
        let mut usage = Usage::default();
        for event in events.into_iter().filter(|event| Some(event.at) >= child.working_since) {
            if let EventKind::TurnEnded(outcome) = event.kind {
                return Ok(outcome);
            }
            usage += event.kind.usage().unwrap_or_default();
        }
        Ok(Outcome { status: Status::Interrupted, usage, ..Outcome::default() })
    }

    async fn deliver(&self, all: Vec<Ended>) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        for ended in &all {
            batch.push(&Actor::Gremio, ended.event());
            batch.attach([self.answer_segment(ended)]);
            lock(&self.working).remove(&ended.child);
        }
        self.journal.record_all(batch).await
    }

    /// An answer is a result, which compaction may move to disk, and never gremio's own word.
    fn answer_segment(&self, ended: &Ended) -> Segment {
        let Ended { child, agent, result } = ended;
        let text = match result {
            Ok(outcome) if outcome.status == Status::Interrupted => STOPPED.into(),
            Ok(outcome) => self.report(agent, outcome).text,
            Err(error) => format!("The agent `{agent}` failed: {}", self.explain(error)),
        };
        // Without this, an answer could end its own block and go on as the user.
        let text = text.replace("</tool_result>", "<\\/tool_result>");
        let block = format!(
            "<tool_result tool=\"task\" agent={agent:?} id=\"{child}\">\n{text}\n</tool_result>"
        );
        Segment::new(SegmentKind::ToolResult, &format!("task {agent}"), block)
    }
}
