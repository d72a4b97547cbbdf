//! Tells when a model has chosen a skill or an agent for a query, or has gone on without one.

use std::sync::{Arc, Mutex};

use gremio_agent::Arguments;
use gremio_catalog::tools::{self, Activity};
use gremio_catalog::{Catalog, builtin_tools};
use gremio_llm::{Content, Message, Reply, Request};
use gremio_sys::lock;
use serde_json::Value;

/// A model may look around before it loads a skill. After this many steps it has chosen none.
pub(crate) const MAX_STEPS: usize = 3;

/// Watches the requests and replies of a trigger's trial, which ends once the choice is made.
pub(crate) struct TriggerWatch {
    catalog: Arc<Catalog>,
    choice: Mutex<TriggerChoice>,
}

#[derive(Default)]
pub(crate) struct TriggerChoice {
    /// The skills and agents that were chosen.
    pub taken: Vec<String>,
    /// The reply that made the choice, which never reaches the thread.
    pub reply: Option<Reply>,
    steps: usize,
}

impl TriggerWatch {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, choice: Mutex::default() }
    }

    pub fn take_choice(&self) -> TriggerChoice {
        std::mem::take(&mut lock(&self.choice))
    }

    /// Notes the skills that were loaded with the message, as a confident match may be. Returns
    /// whether the choice is made.
    pub fn observe_request(&self, request: &Request) -> bool {
        let mut choice = lock(&self.choice);
        for message in &request.messages {
            let Message::User(content) = message else { continue };
            for text in content.iter().filter_map(Content::as_text) {
                for block in text.split("<skill name=\"").skip(1) {
                    let name = block.split('"').next().unwrap_or_default();
                    choice.taken.extend(skill_named(&self.catalog, name));
                }
            }
        }
        !choice.taken.is_empty()
    }

    /// Notes what a reply's calls take up. Returns whether the choice is made.
    pub fn observe_reply(&self, reply: &Reply) -> bool {
        let mut choice = lock(&self.choice);
        choice.steps += 1;
        for call in reply.calls() {
            let input = Arguments::parse(&call.arguments).unwrap_or_default().to_json();
            choice.taken.extend(taken_by_call(&self.catalog, &call.name, &input));
        }
        let has_calls = reply.calls().next().is_some();
        let only_looks = has_calls && !reply.calls().any(|call| changes_files(&call.name));
        let is_made = !choice.taken.is_empty() || !only_looks || choice.steps >= MAX_STEPS;
        choice.reply = is_made.then(|| reply.clone());
        is_made
    }
}

pub(crate) fn changes_files(tool: &str) -> bool {
    let mut rows = builtin_tools(tool).iter().filter_map(|name| tools::named(name));
    rows.any(|row| row.activity == Activity::Edit)
}

/// The name of a skill or doc that a model wrote as `/name` or `name#section` or the like.
fn skill_named(catalog: &Catalog, written: &str) -> Option<String> {
    let name = written.trim().trim_start_matches(['/', '@', '$']).split('#').next()?;
    catalog.invocable(name).or(catalog.doc(name)).map(|skill| skill.name.clone())
}

/// The skill or agent that a call of any harness's tool takes up. Some harnesses have no tool for
/// skills, and read the file.
pub(crate) fn taken_by_call(catalog: &Catalog, tool: &str, input: &Value) -> Option<String> {
    let argument = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    match builtin_tools(tool) {
        ["skill"] => {
            skill_named(catalog, argument(&["name", "skill", "id", "skill_name", "command"])?)
        }
        ["task"] => {
            let name = argument(&["agent", "subagent_type", "agent_type", "agent_name", "name"])?;
            catalog.agent_meant(name).map(|agent| agent.name.clone())
        }
        _ if changes_files(tool) => None,
        _ => {
            let written = input.to_string();
            let (folder, _) = written.split_once("/SKILL.md")?;
            skill_named(catalog, folder.rsplit(['/', '"', ' ']).next()?)
        }
    }
}
