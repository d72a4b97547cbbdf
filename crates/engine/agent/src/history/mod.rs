//! The fold from a thread's events to what the model sees.

mod fold;
mod item;
mod rewrite;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use fold::HistorySnapshot;
use gremio_catalog::tokens;
use gremio_llm::{Content, Message, Request, ToolResult, ToolSpec};
pub(crate) use item::{Body, Item};
use jiff::Timestamp;

use crate::seen::SeenFiles;
use crate::{Decision, Event, EventKind, Grant, Segment, SegmentKind, ThreadId};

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
    configured_at: u64,
    /// Of the tools and the system prompt.
    pub prefix_tokens: u64,
    /// The conversation, in the order in which it is sent.
    pub items: Vec<Item>,
    /// The calls of the last reply, until all have a result. Results keep the calls' order.
    pub open_calls: Vec<OpenCall>,
    pub skills: BTreeMap<String, LoadedSkill>,
    /// The skill whose body the next event holds.
    arriving: Option<String>,
    pub touched: BTreeSet<PathBuf>,
    /// Those that were touched since the model last replied.
    pub just_touched: Vec<PathBuf>,
    pub seen_files: SeenFiles,
    /// The open set: each file that a person referred to, with its name and its last shape.
    pub open_files: BTreeMap<PathBuf, (String, String)>,
    /// Each attached app, with those of its tools that were found by search.
    pub apps: BTreeMap<String, BTreeSet<String>>,
    /// Each attached device, with how far the model has got in it.
    pub devices: BTreeMap<String, gremio_devices::Mark>,
    /// The seq of the latest `TurnStarted`.
    pub turn_started: u64,
    asked: BTreeMap<String, Vec<Grant>>,
    pub granted: Vec<Grant>,
    pub measured: Option<Measured>,
    /// A size at which this model's provider refused a request, whatever its window is said to be.
    pub refused_at: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct LoadedSkill {
    pub guidance: String,
    pub folder: Option<PathBuf>,
    /// The seq of the last event that used it.
    pub used: u64,
    /// Whether compaction left only its name.
    pub is_pointer: bool,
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
    pub fn apply(&mut self, event: &Event) {
        let seq = event.seq;
        let arriving = self.arriving.take();
        (self.last_seq, self.last_at) = (seq, Some(event.at));
        match &event.kind {
            EventKind::Started { .. } => self.started = Some(event.at),
            EventKind::Forked { from } => self.ancestors.push(from.clone()),
            EventKind::Configured { agent, model, window, system, tools } => {
                if self.model != *model {
                    (self.measured, self.refused_at) = (None, None);
                }
                (self.agent, self.model, self.window) = (agent.clone(), model.clone(), *window);
                (self.system, self.tools, self.configured_at) =
                    (system.clone(), tools.clone(), seq);
                let prompt = system.iter().map(|segment| tokens::estimate(&segment.text));
                self.prefix_tokens = prompt.chain(tools.iter().map(tool_tokens)).sum();
            }
            EventKind::TurnStarted => self.turn_started = seq,
            EventKind::Input { text, typed } => {
                let has_arguments = typed.is_some() || text.starts_with('/');
                let body = Body::Input { text: text.clone(), has_arguments };
                self.items.push(Item::new(seq, SegmentKind::Message, event.actor.name(), body));
            }
            EventKind::Attached(segment) => self.attach(seq, segment),
            EventKind::FileOpened { path, name, is_watched, seen } => {
                seen.iter().for_each(|seen| self.seen_files.add(seen));
                self.touched.insert(path.clone());
                self.just_touched.push(path.clone());
                if *is_watched {
                    self.open_files.insert(path.clone(), (name.clone(), String::new()));
                }
            }
            EventKind::SkillLoaded { name, folder, guidance } => {
                let guidance = guidance.clone();
                let folder = folder.clone();
                let skill = LoadedSkill { guidance, folder, used: seq, is_pointer: false };
                self.skills.insert(name.clone(), skill);
                self.arriving = Some(name.clone());
            }
            EventKind::AppAttached { name, found } => {
                self.apps.entry(name.clone()).or_default().extend(found.iter().cloned())
            }
            EventKind::DeviceSeen { name, mark } => {
                drop(self.devices.insert(name.clone(), mark.clone()))
            }
            EventKind::Reply(reply) => {
                // A count under half is of something else, such as what the server had not cached.
                let reported = reply.usage.input;
                let estimated = self.tokens().max(1);
                if 2 * reported >= estimated {
                    self.measured = Some(Measured { reported, estimated, is_prefix: true });
                }
                let open = |call: &gremio_llm::ToolCall| OpenCall {
                    id: call.id.clone(),
                    tool: call.name.clone(),
                    started: None,
                    result: None,
                };
                self.just_touched.clear();
                self.open_calls = reply.calls().map(open).collect();
                let body = Body::Reply(reply.clone());
                self.items.push(Item::new(seq, SegmentKind::Message, event.actor.name(), body));
            }
            EventKind::ToolStarted { call_id, tool, summary } => {
                for call in self.open_calls.iter_mut().filter(|call| call.id == *call_id) {
                    call.started = Some(summary.clone());
                }
                for (name, skill) in &mut self.skills {
                    let folder = skill.folder.as_ref().and_then(|folder| folder.to_str());
                    let is_named = tool == "skill" && summary.split(' ').next() == Some(name);
                    if is_named || folder.is_some_and(|folder| summary.contains(folder)) {
                        skill.used = seq;
                    }
                }
            }
            EventKind::ToolFinished { call_id, tool, content, is_error, touched, seen, .. } => {
                seen.iter().for_each(|seen| self.seen_files.add(seen));
                let call_id = call_id.clone();
                let name = tool.clone();
                let content = content.clone();
                self.finish(
                    seq,
                    ToolResult { call_id, name, content, is_error: *is_error },
                    arriving,
                );
                for skill in self.skills.values_mut() {
                    let holds = |folder: &PathBuf| touched.iter().any(|it| it.starts_with(folder));
                    skill.used =
                        if skill.folder.as_ref().is_some_and(holds) { seq } else { skill.used };
                }
                self.touched.extend(touched.iter().cloned());
                self.just_touched.extend(touched.iter().cloned());
            }
            EventKind::Ran { command, output, .. } => {
                let output = output.replace("</shell>", "<\\/shell>");
                let text = format!(
                    "The user ran a command.\n<shell command={command:?}>\n{output}\n</shell>"
                );
                let name = gremio_sys::text::one_line(&format!("!{command}"), 60);
                self.attach(seq, &Segment::new(SegmentKind::Reference, &name, text));
            }
            EventKind::ApprovalAsked { approval, grants, .. } => {
                drop(self.asked.insert(approval.clone(), grants.clone()))
            }
            EventKind::ApprovalAnswered { approval, decision } => {
                let grants = self.asked.remove(approval).filter(|_| *decision == Decision::Always);
                self.granted.extend(grants.into_iter().flatten());
            }
            EventKind::Compacted(compaction) => self.compact(compaction),
            EventKind::Detached { what, name } => self.detach(*what, name),
            EventKind::Undone { files, redo, .. } if !files.is_empty() => {
                let names: Vec<_> =
                    files.iter().take(50).map(|file| file.to_string_lossy()).collect();
                let verb = if *redo { "brought back" } else { "undid" };
                let text =
                    format!("The user {verb} an earlier turn's changes to: {}", names.join(", "));
                self.attach(seq, &Segment::message("undo", &text));
            }
            EventKind::Undone { .. }
            | EventKind::Renamed { .. }
            | EventKind::SubagentStarted { .. }
            | EventKind::SubagentFinished { .. }
            | EventKind::Notice { .. }
            | EventKind::TurnEnded(_) => {}
        }
    }

    fn attach(&mut self, seq: u64, segment: &Segment) {
        segment.seen.iter().for_each(|seen| self.seen_files.add(seen));
        match segment.kind {
            SegmentKind::Reference => {
                let watched = self.open_files.values_mut().find(|(name, _)| *name == segment.name);
                watched.into_iter().for_each(|(_, shape)| shape.clone_from(&segment.text));
            }
            // A person named a skill that was already there.
            SegmentKind::Message => {
                self.skills.get_mut(&segment.name).into_iter().for_each(|skill| skill.used = seq)
            }
            _ => {}
        }
        let content = [Some(Content::text(&segment.text)), segment.image.clone()];
        let body = Body::Attached(content.into_iter().flatten().collect());
        self.items.push(Item::new(seq, segment.kind, &segment.name, body));
    }

    /// A result that holds a `skill`'s body belongs to that skill.
    fn finish(&mut self, seq: u64, result: ToolResult, skill: Option<String>) {
        let is_open = |call: &&mut OpenCall| call.id == result.call_id && call.result.is_none();
        if let Some(call) = self.open_calls.iter_mut().find(is_open) {
            let (kind, name) = match (skill, &call.started) {
                (Some(skill), _) => (SegmentKind::Skill, skill),
                (None, summary) => {
                    let said = format!("{} {}", call.tool, summary.as_deref().unwrap_or_default());
                    (SegmentKind::ToolResult, gremio_sys::text::one_line(&said, 100))
                }
            };
            call.result = Some(Item::new(seq, kind, &name, Body::Result(result)));
        }
        if self.open_calls.iter().all(|call| call.result.is_some()) {
            // Results follow their reply, even when something was said since it.
            let at = self.last_reply().map_or(0, |index| index + 1);
            self.items.splice(at..at, self.open_calls.drain(..).filter_map(|call| call.result));
        }
    }

    /// Its index among the items.
    pub fn last_reply(&self) -> Option<usize> {
        self.items.iter().rposition(|item| matches!(item.body, Body::Reply(_)))
    }

    /// The item that last gave the model this segment, unless the system prompt has since.
    pub fn latest(&self, kind: SegmentKind, name: &str) -> Option<&Item> {
        let item = self.items.iter().rfind(|item| item.kind == kind && item.name == name)?;
        (item.seq > self.configured_at || self.in_system(kind, name).is_none()).then_some(item)
    }

    pub fn in_system(&self, kind: SegmentKind, name: &str) -> Option<&str> {
        let same = |known: &&Segment| known.kind == kind && known.name == name;
        self.system.iter().find(same).map(|known| known.text.as_str())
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

    /// The estimate for the next request, uncorrected.
    pub fn tokens(&self) -> u64 {
        self.prefix_tokens + self.items.iter().map(|item| item.tokens).sum::<u64>()
    }

    pub fn request(&self) -> Request {
        let system: Vec<&str> = self.system.iter().map(|segment| segment.text.as_str()).collect();
        let mut messages = Vec::with_capacity(self.items.len());
        for item in &self.items {
            match (&item.body, messages.last_mut()) {
                (Body::Attached(more), Some(Message::User(said))) => said.extend_from_slice(more),
                (Body::Attached(content), _) => messages.push(Message::User(content.clone())),
                (Body::Input { text, .. }, _) => {
                    messages.push(Message::User(vec![Content::text(text)]))
                }
                (Body::Reply(reply), _) => messages.push(Message::Assistant(reply.clone())),
                (Body::Result(result), _) => messages.push(Message::Tool(result.clone())),
            }
        }
        Request {
            system: system.join("\n\n"),
            messages,
            tools: self.tools.clone(),
            ..Request::default()
        }
    }
}
