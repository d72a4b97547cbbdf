//! Asks the model, and stores what it says.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use gremio_llm::{AnswerFormat, Delta, ProviderError, Reply, Request, RuledOut, Stop, Usage};
use gremio_sys::lock;

use crate::compaction::Compactor;
use crate::error::Halt;
use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{EventKind, Trigger, TurnError, answer};

/// How often one request may be made smaller after the provider has refused it.
const MAX_OVERFLOWS: u32 = 3;

/// Adds up what a turn has used: its own requests, its summaries and its subagents.
#[derive(Default)]
pub(crate) struct UsageMeter {
    total: Mutex<Usage>,
}

impl UsageMeter {
    pub fn add(&self, usage: Usage) {
        *lock(&self.total) += usage;
    }

    pub fn total(&self) -> Usage {
        *lock(&self.total)
    }
}

/// What one request asks of the reply, beyond what the agent always does.
#[derive(Default)]
pub(crate) struct Constraints {
    /// Whether the model may call no tool.
    pub text_only: bool,
    /// A format that replaces the agent's own.
    pub format: Option<AnswerFormat>,
    pub ruled_out: Vec<RuledOut>,
}

pub(crate) struct Requester {
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub compactor: Arc<Compactor>,
    pub usage: Arc<UsageMeter>,
}

impl Requester {
    /// The request that the log stands for now.
    pub fn next_request(&self) -> Request {
        Request {
            temperature: self.scope.agent.temperature,
            cache_key: self.journal.thread.to_string(),
            answer_format: answer::format(&self.scope.agent),
            ..self.journal.history().request()
        }
    }

    /// Asks the model. If the provider says that the request is too large, the thread is compacted
    /// and the model is asked again.
    pub async fn ask(&self, constraints: &Constraints) -> Result<Reply, Halt> {
        let mut overflows = 0;
        loop {
            let source = match self.ask_once(constraints).await.ok_or(Halt::Interrupted)? {
                Ok(reply) => return Ok(reply),
                Err(overflow @ ProviderError::ContextOverflow { .. }) => overflow,
                Err(error) => return Err(error.into()),
            };
            overflows += 1;
            tracing::debug!(overflows, "the provider refused the request's size");
            let model = self.scope.model.id.clone();
            if !self.scope.catalog().settings.auto_compact {
                return Err(TurnError::NeedsCompaction { model, source }.into());
            }
            if overflows > MAX_OVERFLOWS
                || self.compactor.compact(Trigger::Overflow, "").await?.is_none()
            {
                return Err(TurnError::WindowFull { model, source }.into());
            }
        }
    }

    /// Gives `None` if a person interrupts.
    async fn ask_once(&self, constraints: &Constraints) -> Option<Result<Reply, ProviderError>> {
        let mut request = self.next_request();
        request.text_only = constraints.text_only;
        request.ruled_out.clone_from(&constraints.ruled_out);
        if constraints.format.is_some() {
            request.answer_format.clone_from(&constraints.format);
        }
        let is_file = matches!(request.answer_format, Some(AnswerFormat::File { .. }));
        let sink = |delta| match delta {
            // A file's text is no answer, so it is shown only in passing, as reasoning is.
            Delta::Text(text) if is_file => self.journal.show_delta(Delta::Reasoning(text)),
            other => self.journal.show_delta(other),
        };
        let start = Instant::now();
        let asking = self.scope.model.provider.complete(&request, &sink);
        let result = self.scope.unless_interrupted(asking).await?;
        tracing::debug!(
            messages = request.messages.len(),
            tools = request.tools.len(),
            is_ok = result.is_ok(),
            elapsed = ?start.elapsed(),
            "request ended"
        );
        Some(result)
    }

    /// Stores a reply. Fails if the model declined to answer.
    pub async fn record(&self, reply: &Reply) -> Result<(), Halt> {
        tracing::debug!(
            stop = ?reply.stop,
            calls = reply.calls().count(),
            input_tokens = reply.usage.input,
            output_tokens = reply.usage.output,
            "reply"
        );
        self.usage.add(reply.usage);
        self.journal.record(self.scope.actor(), EventKind::Reply(reply.clone())).await?;
        match reply.stop {
            Stop::Done => Ok(()),
            Stop::Length => {
                self.journal.notice("the reply was cut short by the model's output limit").await;
                Ok(())
            }
            Stop::Refusal => Err(TurnError::Declined { model: self.scope.model.id.clone() }.into()),
        }
    }
}
