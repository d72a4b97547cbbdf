//! The fold from a thread's events to what the model sees.
//!
//! This file says what a history holds and answers questions about it. `fold` takes in the events
//! that add to it, `rewrite` the two that change what the model has already seen, and `rewind` the
//! one that takes turns back.

mod children;
mod fold;
mod item;
mod rewind;
mod rewrite;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub(crate) use children::{Child, Children};
use gremio_catalog::tokens;
use gremio_llm::{Content, Message, Request, ToolResult, ToolSpec};
pub(crate) use item::{Body, Item};
use jiff::Timestamp;
pub(crate) use rewind::Checkpoints;
pub use rewind::unrewound;
pub use snapshot::HistorySnapshot;

use crate::seen::SeenFiles;
use crate::{Attachment, Bookmark, DEVICE, Grant, Segment, SegmentKind, ThreadId};

/// The prefix of the names under which a person's own commands are filed.
const SHELL: char = '!';
/// The name of the notes which tell the model that a person changed files behind its back.
pub(crate) const UNDO_NOTE: &str = "undo";
const SIDE_QUESTION: &str = "The user asks a side question. Answer it briefly from what is above. \
    You can call no tool now, and the work goes on without this exchange.";

#[derive(Clone, Default)]
pub(crate) struct History {
    pub last_seq: u64,
    last_at: Option<Timestamp>,
    pub started: Option<Timestamp>,
    /// The threads that this one was forked from.
    pub ancestors: Vec<ThreadId>,
    pub agent: String,
    pub model: String,
    pub window: u64,
    pub tools: Vec<ToolSpec>,
    pub system: Vec<Segment>,
    /// The number of the latest `Configured` event.
    configured_at: u64,
    /// The size of the tools and the system prompt.
    pub prefix_tokens: u64,
    /// The conversation, in the order in which it is sent.
    pub items: Vec<Item>,
    /// The calls of the last reply, until all have a result. Results keep the calls' order.
    pub open_calls: Vec<OpenCall>,
    pub skills: BTreeMap<String, LoadedSkill>,
    /// The skill whose body the next event holds.
    arriving_skill: Option<String>,
    /// Every file that a call or a mention has reached.
    pub touched: BTreeSet<PathBuf>,
    /// The files that were touched since the model last replied.
    pub just_touched: Vec<PathBuf>,
    pub seen_files: SeenFiles,
    /// The open set: the files that a person referred to, whose shapes are kept up to date.
    pub open_files: BTreeMap<PathBuf, OpenFile>,
    /// Each attached app, with those of its tools that were found by search.
    pub apps: BTreeMap<String, BTreeSet<String>>,
    /// Each attached device, with how far the model has got in it.
    pub devices: BTreeMap<String, Bookmark>,
    /// The result of the last `todo` call that worked, which outlasts any summary.
    pub checklist: Option<String>,
    pub children: Children,
    /// The number of the latest `TurnStarted` event.
    pub turn_started: u64,
    /// What `always` would grant, for each approval that has no answer yet.
    offered_grants: BTreeMap<String, Vec<Grant>>,
    pub granted: Vec<Grant>,
    pub measured: Option<Measured>,
    /// A size at which this model's provider refused a request, whatever its window is said to be.
    pub refused_at: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct LoadedSkill {
    pub guidance: String,
    pub folder: Option<PathBuf>,
    /// The number of the last event that used it.
    pub used: u64,
    /// Whether compaction left only its name.
    pub is_pointer: bool,
}

#[derive(Clone)]
pub(crate) struct OpenFile {
    /// The name that its segments are filed under.
    pub name: String,
    /// The shape that the model last saw.
    pub shape: String,
}

/// The last request whose tokens the provider counted.
#[derive(Clone, Copy)]
pub(crate) struct Measured {
    pub reported: u64,
    pub estimated: u64,
    /// Whether the conversation has only grown since.
    pub is_prefix: bool,
}

#[derive(Clone)]
pub(crate) struct OpenCall {
    pub id: String,
    pub tool: String,
    /// What it said it would do, once it has started.
    pub started: Option<String>,
    pub result: Option<Item>,
}

pub(crate) fn tool_tokens(tool: &ToolSpec) -> u64 {
    tokens::estimate(&serde_json::to_string(tool).unwrap_or_default())
}

impl History {
    /// The next request.
    pub fn request(&self) -> Request {
        let system: Vec<&str> = self.system.iter().map(|segment| segment.text.as_str()).collect();
        let mut messages = Vec::with_capacity(self.items.len());
        for item in &self.items {
            match &item.body {
                Body::Attached(content) => match messages.last_mut() {
                    Some(Message::User(said)) => said.extend_from_slice(content),
                    _ => messages.push(Message::User(content.clone())),
                },
                Body::Input { text, .. } => messages.push(Message::User(vec![Content::text(text)])),
                Body::Reply(reply) => messages.push(Message::Assistant(reply.clone())),
                Body::Result(result) => messages.push(Message::Tool(result.clone())),
            }
        }
        Request {
            system: system.join("\n\n"),
            messages,
            tools: self.tools.clone(),
            ..Request::default()
        }
    }

    /// The request for a side question, which may come while calls still run.
    pub fn side_request(&self, question: Vec<Content>) -> Request {
        let mut history = self.clone();
        for call in self.open_calls.iter().filter(|call| call.result.is_none()) {
            let result = ToolResult {
                call_id: call.id.clone(),
                name: call.tool.clone(),
                content: vec![Content::text("[no result yet]")],
                is_error: false,
            };
            history.finish_call(self.last_seq, result, None);
        }
        let mut request = Request { text_only: true, ..history.request() };
        let note = Content::text(Segment::message("btw", SIDE_QUESTION).text);
        request.messages.push(Message::User([vec![note], question].concat()));
        request
    }

    /// The estimated size of the next request, not corrected by the provider's counts.
    pub fn tokens(&self) -> u64 {
        self.prefix_tokens + self.items.iter().map(|item| item.tokens).sum::<u64>()
    }

    /// The index of the last reply among the items.
    pub fn last_reply(&self) -> Option<usize> {
        self.items.iter().rposition(Item::is_reply)
    }

    /// The id of the first call that has started and has no result.
    pub fn running_call(&self) -> Option<String> {
        let is_running = |call: &&OpenCall| call.started.is_some() && call.result.is_none();
        self.open_calls.iter().find(is_running).map(|call| call.id.clone())
    }

    /// Whether the model has been told of this tool.
    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }

    /// The item that last gave the model this segment, unless the system prompt has since.
    pub fn latest(&self, kind: SegmentKind, name: &str) -> Option<&Item> {
        let item = self.items.iter().rfind(|item| item.is(kind, name))?;
        let is_superseded = item.seq <= self.configured_at && self.in_system(kind, name).is_some();
        if is_superseded { None } else { Some(item) }
    }

    /// The text that the system prompt has for this segment.
    pub fn in_system(&self, kind: SegmentKind, name: &str) -> Option<&str> {
        let is_same = |known: &&Segment| known.kind == kind && known.name == name;
        self.system.iter().find(is_same).map(|known| known.text.as_str())
    }

    /// The text that the conversation, as opposed to the system prompt, last gave this segment.
    pub fn attached(&self, segment: &Segment) -> Option<&str> {
        self.latest(segment.kind, &segment.name).map(Item::text)
    }

    /// The text that the model last saw for this segment, wherever that was.
    pub fn seen(&self, segment: &Segment) -> Option<&str> {
        self.attached(segment).or(self.in_system(segment.kind, &segment.name))
    }

    /// Whether the skill's body is in the conversation.
    pub fn holds(&self, skill: &str) -> bool {
        self.skills.get(skill).is_some_and(|skill| !skill.is_pointer)
    }

    /// What a person can take out of the thread.
    pub fn attachments(&self) -> Vec<(Attachment, String)> {
        let mut files: BTreeSet<&String> =
            self.open_files.values().map(|file| &file.name).collect();
        for item in self.items.iter().filter(|item| item.kind == SegmentKind::Reference) {
            if !item.name.starts_with(SHELL) && !item.name.starts_with(DEVICE) {
                files.insert(&item.name);
            }
        }
        let mut all = Vec::new();
        all.extend(self.skills.keys().map(|name| (Attachment::Skill, name.clone())));
        all.extend(files.into_iter().map(|name| (Attachment::File, name.clone())));
        all.extend(self.apps.keys().map(|name| (Attachment::App, name.clone())));
        all.extend(self.devices.keys().map(|name| (Attachment::Device, name.clone())));
        all
    }
}
