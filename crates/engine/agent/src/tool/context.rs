//! What a tool, or the host, may know and do in the turn that it works for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::permission::{Action, Policy};
use gremio_catalog::{Agent, Catalog, Places, Skill};
use gremio_llm::{Message, Reply, Request, SearchMode};
use tokio_util::sync::CancellationToken;

use crate::active::ActiveSet;
use crate::approvals::{Gate, Question};
use crate::journal::Journal;
use crate::requests::UsageMeter;
use crate::scope::TurnScope;
use crate::{
    Bookmark, Change, EventKind, Familiarity, Model, Seen, StoreError, ThreadId, ThreadLink,
    ToolError, TurnId,
};

/// Masks the secrets in a text, as the log does.
pub type Redactor = Box<dyn Fn(&mut String) + Send + Sync>;

/// A tool's view of its turn.
///
/// It says where the agent works and under which rules, and lets a tool talk to people. It gives
/// no access to the conversation or to other tools.
pub struct ToolContext {
    scope: Arc<TurnScope>,
    journal: Arc<Journal>,
    gate: Arc<Gate>,
    active: Arc<ActiveSet>,
    usage: Arc<UsageMeter>,
}

/// Where the call runs, and for whom.
impl ToolContext {
    pub(crate) fn new(
        scope: Arc<TurnScope>,
        journal: Arc<Journal>,
        gate: Arc<Gate>,
        active: Arc<ActiveSet>,
        usage: Arc<UsageMeter>,
    ) -> Self {
        Self { scope, journal, gate, active, usage }
    }

    /// The thread of the agent that is calling. A subagent has its own.
    pub fn thread(&self) -> &ThreadId {
        &self.journal.thread
    }

    /// The thread that the person talks in, which for a subagent is not its own.
    pub fn persons_thread(&self) -> &ThreadId {
        &self.scope.lineage.id.thread
    }

    /// The person's turn that undo files the call's changes under. It is `None` in a subagent's
    /// private worktree.
    pub fn undo_id(&self) -> Option<&TurnId> {
        let lineage = &self.scope.lineage;
        if lineage.is_isolated { None } else { Some(&lineage.id) }
    }

    pub fn agent(&self) -> &Agent {
        &self.scope.agent
    }

    /// The working directory, the project's root and gremio's own folders.
    pub fn places(&self) -> &Places {
        &self.scope.places
    }

    /// The definitions and settings, as they are at this step.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.scope.catalog()
    }

    /// The permission rules, as they are at this step.
    pub fn policy(&self) -> Arc<Policy> {
        self.scope.policy()
    }

    /// The most bytes that one result should hold.
    pub fn output_limit(&self) -> usize {
        self.scope.model.output_limit()
    }

    /// A token that is cancelled when a person interrupts the turn. A plan is simply dropped then,
    /// so only work on another thread or task needs this. Cancelling it does not stop the turn.
    pub fn interruption(&self) -> CancellationToken {
        self.scope.lineage.cancel.child_token()
    }
}

/// The turn's model.
impl ToolContext {
    pub fn model(&self) -> &Model {
        &self.scope.model
    }

    /// Has the model answer `prompt` with its provider's own web search, in a request that holds
    /// nothing of the thread. What that uses is the turn's, and is charged to `tool`.
    pub async fn ask_with_search(
        &self,
        tool: &str,
        prompt: String,
        mode: SearchMode,
    ) -> Result<Reply, ToolError> {
        let request = Request { search: Some(mode), ..Request::new(vec![Message::user(prompt)]) };
        let sink = |delta| self.journal.show_waits(delta);
        let asking = self.scope.model.provider.complete(&request, &sink);
        let reply = asking.await.map_err(|error| format!("The search failed: {error}"))?;
        self.usage.add(reply.usage);
        let spent = EventKind::Spent { tool: tool.into(), usage: reply.usage };
        self.journal.record(self.scope.actor(), spent).await?;
        Ok(reply)
    }
}

/// Talking to people. The model sees none of this.
impl ToolContext {
    /// Tells people something, and stores it in the log.
    pub async fn notice(&self, message: &str) {
        self.journal.notice(message).await;
    }

    /// Shows people the last lines of work that is still running. They are not stored.
    pub fn show_output(&self, text: &str) {
        self.journal.show_output(text);
    }

    /// Gets permission for actions that the plan could not name, such as following a redirect. The
    /// rules decide, and may ask a person. Fails with the refusal.
    pub async fn authorize(
        &self,
        tool: &str,
        summary: &str,
        actions: &[Action],
    ) -> Result<(), ToolError> {
        self.gate.authorize(tool, summary, actions).await
    }

    /// Asks a person about a change that a running call would make, whatever the rules allow.
    /// `deed` completes "May the agent …", and `reason` is a sentence. No answer covers another.
    pub async fn ask(
        &self,
        tool: &str,
        summary: &str,
        deed: &str,
        reason: &str,
        change: Change,
    ) -> Result<(), ToolError> {
        let call_id = self.journal.history().running_call();
        let mut question = Question { call_id, change: Some(change), ..Question::default() };
        question.needs.add(deed.into(), reason);
        self.gate.ask_person(tool, summary, question).await
    }

    /// A way to people for a process that may outlive the call.
    pub fn link(&self) -> ThreadLink {
        ThreadLink::new(self.gate.clone())
    }

    /// The folders and sockets that a person has opened to every command.
    pub fn granted_places(&self) -> Vec<PathBuf> {
        self.gate.grants().into_iter().filter_map(|grant| grant.opens).collect()
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Returns a function that masks secrets, for text that is stored beside the log. A result
    /// needs none, as the log masks it.
    pub fn redactor(&self) -> Redactor {
        self.journal.redactor()
    }
}

/// What the thread holds.
impl ToolContext {
    /// What the model has read of the version of a file that `now` names.
    pub fn familiarity(&self, now: &Seen) -> Familiarity {
        self.journal.history().seen_files.familiarity(now)
    }

    /// The skills whose bodies are in the thread, equipped or loaded.
    pub fn active_skills(&self) -> Vec<Skill> {
        self.active.skills()
    }

    /// The apps that a person, the model, the agent's file or an active skill brought into the
    /// thread, each with those of its tools that were found by search.
    pub fn attached_apps(&self) -> BTreeMap<String, BTreeSet<String>> {
        self.active.apps()
    }

    /// Attaches an app on the model's behalf. Its tools are there from the next request on.
    pub async fn attach_app(&self, name: &str, found: Vec<String>) -> Result<(), StoreError> {
        let attached = EventKind::AppAttached { name: name.into(), found };
        self.journal.record(self.scope.actor(), attached).await
    }

    /// The names of the [live sources](crate::LiveSources) that are attached to the thread.
    pub fn attached_sources(&self) -> Vec<String> {
        self.active.devices()
    }

    /// How far the model has got in a live source.
    pub fn bookmark(&self, source: &str) -> Option<Bookmark> {
        self.journal.history().devices.get(source).cloned()
    }
}
