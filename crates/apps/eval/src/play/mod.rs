//! Holds one conversation with the agent under test, in gremio or in another harness.

mod acp;
mod harness;
mod own;

use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::contract::{Finding, PassFail};
use gremio_catalog::{Agent, Catalog};
use gremio_host::Machine;
use gremio_llm::Usage;
use gremio_sandbox::{Backend, Sandbox, Setup};
pub use harness::Harness;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::meter::Tap;
use crate::trial::{Entry, Role, note};

/// What one trial runs in.
pub(crate) struct TrialContext {
    /// As it was before the agent could change it.
    pub catalog: Arc<Catalog>,
    pub machine: Arc<Machine>,
    /// Every session of the trial is built from this, and so shares its catalog and its machine.
    pub builder: gremio_session::Builder,
    pub tap: Arc<Tap>,
    /// On an interruption, or when time is up.
    pub cancel: CancellationToken,
}

impl TrialContext {
    /// Why there is no sandbox, if there is none. It probes.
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

/// Who is asked what.
pub(crate) struct Script<'a> {
    pub agent: Agent,
    pub agent_is_chosen: bool,
    pub messages: &'a [String],
    /// Follows the first message, and is not searched for mentions.
    pub appended: String,
    /// A file that the first message refers to.
    pub reference: Option<PathBuf>,
}

/// What the agent did, over all of a trial's conversations.
#[derive(Default)]
pub(crate) struct Work {
    pub transcript: Vec<Entry>,
    /// Each tool's name and arguments.
    pub calls: Vec<(String, Value)>,
    /// The skills that were loaded and the agents that were called, in order.
    pub taken: Vec<String>,
    pub answer: String,
    pub verdict: Option<PassFail>,
    pub findings: Vec<Finding>,
    /// Why the agent gave no answer, when the provider was not the cause.
    pub failure: Option<String>,
    pub tokens_left: Option<u64>,
    /// What another harness reported.
    pub usage: Option<Usage>,
    /// Whether it left some requests' tokens out.
    pub is_usage_partial: bool,
}

impl Work {
    pub fn note(&mut self, role: Role, text: &str) {
        note(&mut self.transcript, role, text);
    }

    pub fn take(&mut self, name: Option<String>) {
        let new = name.filter(|name| !self.taken.contains(name));
        self.taken.extend(new);
    }

    fn call(&mut self, catalog: &Catalog, tool: &str, input: Value) {
        self.note(Role::Call, &format!("{tool} {input}"));
        self.take(crate::choice::taken(catalog, tool, &input));
        self.calls.push((tool.into(), input));
    }
}
