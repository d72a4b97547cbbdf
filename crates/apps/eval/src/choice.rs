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

pub(crate) struct Choice {
    catalog: Arc<Catalog>,
    pub made: Mutex<Made>,
}

#[derive(Default)]
pub(crate) struct Made {
    pub taken: Vec<String>,
    /// The reply that made it, which never reaches the thread.
    pub reply: Option<Reply>,
    steps: usize,
}

impl Choice {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, made: Mutex::default() }
    }

    /// Whether a skill was loaded with the message, as a confident match may be.
    pub fn is_made_in(&self, request: &Request) -> bool {
        let said = request.messages.iter().flat_map(|message| match message {
            Message::User(content) => &content[..],
            _ => &[],
        });
        let blocks =
            said.filter_map(Content::as_text).flat_map(|it| it.split("<skill name=\"").skip(1));
        let mut made = lock(&self.made);
        made.taken
            .extend(blocks.filter_map(|it| skill_named(&self.catalog, it.split('"').next()?)));
        !made.taken.is_empty()
    }

    pub fn is_made_by(&self, reply: &Reply) -> bool {
        let mut made = lock(&self.made);
        made.steps += 1;
        for call in reply.calls() {
            let input = Arguments::parse(&call.arguments).unwrap_or_default().to_json();
            made.taken.extend(taken(&self.catalog, &call.name, &input));
        }
        let only_looks =
            reply.calls().next().is_some() && !reply.calls().any(|it| changes_files(&it.name));
        let is_made = !made.taken.is_empty() || !only_looks || made.steps >= MAX_STEPS;
        made.reply = is_made.then(|| reply.clone());
        is_made
    }
}

pub(crate) fn changes_files(tool: &str) -> bool {
    let mut rows = builtin_tools(tool).iter().filter_map(|name| tools::named(name));
    rows.any(|row| row.activity == Activity::Edit)
}

fn skill_named(catalog: &Catalog, written: &str) -> Option<String> {
    let name = written.trim().trim_start_matches(['/', '@', '$']).split('#').next()?;
    catalog.invocable(name).or(catalog.doc(name)).map(|skill| skill.name.clone())
}

/// The skill or agent that a call of any harness's tool takes up. Some read the skill's file.
pub(crate) fn taken(catalog: &Catalog, tool: &str, input: &Value) -> Option<String> {
    let text = |keys: &[&str]| keys.iter().find_map(|key| input[key].as_str());
    match builtin_tools(tool) {
        ["skill"] => skill_named(catalog, text(&["name", "skill", "id", "skill_name", "command"])?),
        ["task"] => {
            let name = text(&["agent", "subagent_type", "agent_type", "agent_name", "name"])?;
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
