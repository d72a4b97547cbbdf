//! Holds one conversation with the agent under test, in gremio or in another harness.

mod acp;
mod acp_updates;
mod harness;
mod thread;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use acp::HarnessFailure;
use gremio_agent::ThreadId;
use gremio_catalog::contract::{Finding, PassFail};
use gremio_catalog::{Agent, Catalog};
use gremio_host::{Checked, Machine};
use gremio_llm::Usage;
use gremio_sandbox::{Backend, Sandbox, Setup};
pub use harness::{Harness, HarnessLineError};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::error::TrialError;
use crate::trial::{Role, Transcript};
use crate::trial_meter::TrialMeter;
use crate::trigger_watch::taken_by_call;
/// What one trial runs in.
pub(crate) struct TrialContext {
    /// The definitions as they were before the agent could change them.
    pub catalog: Arc<Catalog>,
    pub machine: Arc<Machine>,
    /// Every session of the trial is built from this, and so shares its catalog and its machine.
    pub builder: gremio_session::Builder,
    pub meter: Arc<TrialMeter>,
    /// This is cancelled on an interruption, or when the trial's time is up.
    pub cancel: CancellationToken,
}

impl TrialContext {
    /// Does one step of the trial, unless the trial is cancelled first.
    pub async fn unless_cancelled<T>(
        &self,
        step: impl Future<Output = Result<T, TrialError>>,
    ) -> Result<T, TrialError> {
        self.cancel.run_until_cancelled(step).await.unwrap_or(Err(TrialError::Stopped))
    }

    /// Runs one of the case's own commands in the copy of the project.
    pub async fn shell(&self, line: &str) -> Result<Checked, TrialError> {
        let running = async {
            let checked = self.machine.check(line, &ThreadId::random()).await;
            checked.map_err(|cause| TrialError::Shell(cause.into()))
        };
        self.unless_cancelled(running).await
    }

    /// Probes the machine, and says why there is no sandbox, if there is none.
    pub fn lack_of_a_sandbox(&self) -> Option<String> {
        let sandbox = sandbox(&self.catalog);
        sandbox.caveat().filter(|_| sandbox.backend() == Backend::None)
    }
}

fn sandbox(Catalog { places, settings, .. }: &Catalog) -> Sandbox {
    Sandbox::new(Setup {
        home: places.home.clone(),
        variables: places.variables.clone(),
        scratch: places.data.join("scratch"),
        only: settings.sandbox.as_deref().map(Backend::named),
    })
}

/// The agent to talk to, and the messages to send it.
pub(crate) struct Script<'a> {
    pub agent: Agent,
    /// Whether the case or its subject named the agent, which is otherwise the default one.
    pub agent_is_chosen: bool,
    pub messages: &'a [String],
    /// This text follows the first message, and is not searched for mentions.
    pub appended: String,
    /// A file that the first message refers to.
    pub reference: Option<PathBuf>,
}

pub(crate) struct ToolUse {
    pub tool: String,
    pub input: Value,
}

/// What the agent did, over all of a trial's conversations.
#[derive(Default)]
pub(crate) struct AgentWork {
    pub transcript: Transcript,
    pub calls: Vec<ToolUse>,
    /// The skills that were loaded and the agents that were called, in order.
    pub taken: Vec<String>,
    pub answer: String,
    pub verdict: Option<PassFail>,
    pub findings: Vec<Finding>,
    /// Why the agent gave no answer, when the provider was not the cause.
    pub failure: Option<String>,
    /// The size of the thread at the end.
    pub tokens_left: Option<u64>,
    /// What another harness reported that it spent.
    pub usage: Option<Usage>,
    /// Whether that harness left some requests' tokens out.
    pub is_usage_partial: bool,
}

impl AgentWork {
    /// Notes that a skill was loaded or an agent was called.
    pub fn record_taken(&mut self, name: &str) {
        if !self.taken.iter().any(|taken| taken == name) {
            self.taken.push(name.into());
        }
    }

    fn record_call(&mut self, catalog: &Catalog, tool: &str, input: Value) {
        self.transcript.add(Role::Call, &format!("{tool} {input}"));
        if let Some(name) = taken_by_call(catalog, tool, &input) {
            self.record_taken(&name);
        }
        self.calls.push(ToolUse { tool: tool.into(), input });
    }
}
