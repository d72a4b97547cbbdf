//! The fold from a thread's events to what the model sees.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use gremio_llm::{Content, Message, Request, ToolResult, ToolSpec};
use jiff::Timestamp;

use crate::{Event, EventKind, Segment, SegmentKind, ThreadId};

#[derive(Default)]
pub(crate) struct History {
    pub last_seq: u64,
    pub started: Option<Timestamp>,
    /// The threads that this one was forked from.
    pub ancestors: Vec<ThreadId>,
    pub agent: String,
    pub model: String,
    pub tools: Vec<ToolSpec>,
    system: Vec<Segment>,
    /// The latest text of each segment that was attached, by kind and name.
    attached: HashMap<(SegmentKind, String), String>,
    messages: Vec<Message>,
    /// Of what people and tools have said, which is most of a long thread.
    pub text_bytes: usize,
    /// The calls of the last reply, until all have a result. Results keep the calls' order.
    pub open_calls: Vec<OpenCall>,
    /// Each loaded skill's guidance and folder.
    pub skills: BTreeMap<String, (String, Option<PathBuf>)>,
    pub touched: BTreeSet<PathBuf>,
    /// Each attached app, with those of its tools that were found by search.
    pub apps: BTreeMap<String, BTreeSet<String>>,
}

pub(crate) struct OpenCall {
    pub id: String,
    pub tool: String,
    pub started: bool,
    pub result: Option<ToolResult>,
}

impl History {
    pub fn apply(&mut self, event: &Event) {
        self.last_seq = event.seq;
        self.text_bytes += match &event.kind {
            EventKind::Input { text, .. } | EventKind::Attached(Segment { text, .. }) => text.len(),
            EventKind::ToolFinished { content, .. } => {
                content.iter().filter_map(Content::as_text).map(str::len).sum()
            }
            _ => 0,
        };
        match &event.kind {
            EventKind::Started { .. } => self.started = Some(event.at),
            EventKind::Forked { from } => self.ancestors.push(from.clone()),
            EventKind::Configured { agent, model, system, tools, .. } => {
                (self.agent, self.model) = (agent.clone(), model.clone());
                (self.system, self.tools) = (system.clone(), tools.clone());
                for segment in system {
                    self.attached.remove(&(segment.kind, segment.name.clone()));
                }
            }
            EventKind::Input { text, .. } => {
                self.messages.push(Message::User(vec![Content::text(text)]))
            }
            EventKind::Attached(segment) => {
                self.attached.insert((segment.kind, segment.name.clone()), segment.text.clone());
                self.say(
                    [Some(Content::text(&segment.text)), segment.image.clone()]
                        .into_iter()
                        .flatten(),
                );
            }
            EventKind::SkillLoaded { name, folder, guidance } => {
                self.skills.insert(name.clone(), (guidance.clone(), folder.clone()));
            }
            EventKind::AppAttached { name, found } => {
                self.apps.entry(name.clone()).or_default().extend(found.iter().cloned())
            }
            EventKind::Reply(reply) => {
                let open = |call: &gremio_llm::ToolCall| OpenCall {
                    id: call.id.clone(),
                    tool: call.name.clone(),
                    started: false,
                    result: None,
                };
                self.open_calls = reply.calls().map(open).collect();
                self.messages.push(Message::Assistant(reply.clone()));
            }
            EventKind::ToolStarted { call_id, .. } => {
                self.open_calls
                    .iter_mut()
                    .filter(|call| call.id == *call_id)
                    .for_each(|call| call.started = true);
            }
            EventKind::ToolFinished { call_id, content, is_error, touched, .. } => {
                self.touched.extend(touched.iter().cloned());
                if let Some(call) =
                    self.open_calls.iter_mut().find(|it| it.id == *call_id && it.result.is_none())
                {
                    let (call_id, name) = (call_id.clone(), call.tool.clone());
                    call.result = Some(ToolResult {
                        call_id,
                        name,
                        content: content.clone(),
                        is_error: *is_error,
                    });
                }
                if self.open_calls.iter().all(|call| call.result.is_some()) {
                    // Results follow their reply, even when something was said since it.
                    let reply =
                        self.messages.iter().rposition(|it| matches!(it, Message::Assistant(_)));
                    let at = reply.map_or(0, |index| index + 1);
                    let results = self.open_calls.drain(..).filter_map(|call| call.result);
                    self.messages.splice(at..at, results.map(Message::Tool));
                }
            }
            EventKind::Undone { files, .. } if !files.is_empty() => {
                let names: Vec<_> =
                    files.iter().take(50).map(|file| file.to_string_lossy()).collect();
                let text =
                    format!("The user undid an earlier turn's changes to: {}", names.join(", "));
                self.say([Content::text(Segment::message("undo", &text).text)]);
            }
            EventKind::TurnStarted
            | EventKind::Undone { .. }
            | EventKind::ApprovalAsked { .. }
            | EventKind::ApprovalAnswered { .. }
            | EventKind::SubagentStarted { .. }
            | EventKind::SubagentFinished { .. }
            | EventKind::Notice { .. }
            | EventKind::TurnEnded(_) => {}
        }
    }

    fn say(&mut self, more: impl IntoIterator<Item = Content>) {
        match self.messages.last_mut() {
            Some(Message::User(content)) => content.extend(more),
            _ => self.messages.push(Message::User(more.into_iter().collect())),
        }
    }

    /// The text that the conversation, as opposed to the system prompt, last gave this segment.
    pub fn attached(&self, segment: &Segment) -> Option<&str> {
        self.attached.get(&(segment.kind, segment.name.clone())).map(String::as_str)
    }

    /// The text that the model last saw for this segment, wherever that was.
    pub fn seen(&self, segment: &Segment) -> Option<&str> {
        let same = |known: &&Segment| (known.kind, &known.name) == (segment.kind, &segment.name);
        self.attached(segment).or(self.system.iter().find(same).map(|known| known.text.as_str()))
    }

    pub fn request(&self) -> Request {
        let system: Vec<&str> = self.system.iter().map(|segment| segment.text.as_str()).collect();
        Request {
            system: system.join("\n\n"),
            messages: self.messages.clone(),
            tools: self.tools.clone(),
            ..Request::default()
        }
    }
}
