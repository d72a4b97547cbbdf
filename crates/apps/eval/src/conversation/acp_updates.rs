//! Turns the updates of an Agent Client Protocol session into a record of the agent's work.

use std::sync::Arc;

use gremio_catalog::tools::{self, Activity};
use gremio_catalog::{Catalog, builtin_tools};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use super::AgentWork;
use crate::trial::Role;
use crate::trigger_watch::{MAX_STEPS, changes_files, taken_by_call};

/// A harness does not say which calls came in one step, so a trigger's limit is counted in calls.
const MAX_TRIGGER_CALLS: usize = 2 * MAX_STEPS;

/// What the agent has reported of a session.
pub(super) struct SessionRecord {
    catalog: Arc<Catalog>,
    pub work: AgentWork,
    /// What the session has cost so far, in US dollars.
    pub total_cost: Option<f64>,
    /// The text that the agent has sent since its last call.
    pending_text: String,
    /// The calls that have not ended, each with all the fields that were sent for it.
    open_calls: Vec<Map<String, Value>>,
    /// A trigger's trial has this token, which is cancelled once the choice is made.
    choice_made: Option<CancellationToken>,
}

impl SessionRecord {
    pub fn new(
        catalog: Arc<Catalog>,
        work: AgentWork,
        choice_made: Option<CancellationToken>,
    ) -> Self {
        Self {
            catalog,
            work,
            total_cost: None,
            pending_text: String::new(),
            open_calls: Vec::new(),
            choice_made,
        }
    }

    pub fn apply(&mut self, update: &Value) {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                self.pending_text += update["content"]["text"].as_str().unwrap_or_default();
            }
            "usage_update" => {
                let cost = &update["cost"];
                self.work.tokens_left = update["used"].as_u64();
                self.total_cost = cost["amount"].as_f64().filter(|_| cost["currency"] == "USD");
            }
            "tool_call" | "tool_call_update" => self.update_call(update),
            _ => {}
        }
    }

    fn update_call(&mut self, update: &Value) {
        let id = update.get("toolCallId");
        let position = match self.open_calls.iter().position(|call| call.get("toolCallId") == id) {
            Some(position) => position,
            None => self.open_call(update),
        };
        for (key, value) in update.as_object().into_iter().flatten() {
            // A null leaves its field as it was.
            if !value.is_null() {
                self.open_calls[position].insert(key.clone(), value.clone());
            }
        }
        let call = Value::Object(self.open_calls[position].clone());
        if call["status"] == "completed" || call["status"] == "failed" {
            self.open_calls.remove(position);
            self.close_call(&call);
        }
        if let Some(choice_made) = &self.choice_made
            && self.makes_the_choice(&call)
        {
            choice_made.cancel();
        }
    }

    /// Starts a call, and returns its position among the open ones.
    fn open_call(&mut self, first_update: &Value) -> usize {
        self.work.transcript.add(Role::Assistant, &std::mem::take(&mut self.pending_text));
        // The first title names the call's tool, and later ones name its subject.
        let tool = tool_name(first_update).into();
        self.open_calls.push(Map::from_iter([("tool".into(), tool)]));
        self.open_calls.len() - 1
    }

    fn makes_the_choice(&self, call: &Value) -> bool {
        let tool = call["tool"].as_str().unwrap_or_default();
        taken_by_call(&self.catalog, tool, &call["rawInput"]).is_some()
            || changes_files(tool)
            || self.work.calls.len() >= MAX_TRIGGER_CALLS
    }

    fn close_call(&mut self, call: &Value) {
        let taken_before = self.work.taken.len();
        let tool = call["tool"].as_str().unwrap_or_default();
        self.work.record_call(&self.catalog, tool, call["rawInput"].clone());
        // A skill that failed to load was still chosen, which is all that a trigger asks.
        let is_trigger = self.choice_made.is_some();
        if call["status"] == "failed" && !is_trigger {
            self.work.taken.truncate(taken_before);
        }
        let blocks = call["content"].as_array().into_iter().flatten();
        let result: String = blocks.filter_map(|block| block["content"]["text"].as_str()).collect();
        self.work.transcript.add(Role::Result, &result);
    }

    /// Closes the calls that are still open, and takes the last text as the answer.
    pub fn end_turn(&mut self) {
        for call in std::mem::take(&mut self.open_calls) {
            self.close_call(&call.into());
        }
        self.work.answer = std::mem::take(&mut self.pending_text).trim().into();
        self.work.transcript.add(Role::Assistant, &self.work.answer);
    }
}

/// A call's tool is known by its name if that is given, then by its title if that starts with a
/// tool's name, and then by its kind.
fn tool_name(call: &Value) -> &str {
    if let Some(name) = call["name"].as_str() {
        return name;
    }
    let title = call["title"].as_str().unwrap_or_default();
    let first_word = title.split([' ', ':']).next().unwrap_or_default();
    let activity = match call["kind"].as_str() {
        // The title is then the command, which may well start with a word such as `grep`.
        Some("execute") => Activity::Execute,
        Some(_) if !builtin_tools(first_word).is_empty() => return first_word,
        Some("read") => Activity::Read,
        Some("edit" | "delete" | "move") => Activity::Edit,
        Some("search") => Activity::Search,
        Some("fetch") => Activity::Fetch,
        _ => return first_word,
    };
    tools::for_activity(activity).map_or(first_word, |tool| tool.name)
}
