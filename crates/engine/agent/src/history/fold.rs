//! What each event does to a history.

use std::path::PathBuf;

use gremio_catalog::tokens;
use gremio_llm::{Content, Reply, ToolResult};
use gremio_sys::text;

use super::{
    Body, History, Item, LoadedSkill, Measured, OpenCall, OpenFile, SHELL, UNDO_NOTE, tool_tokens,
};
use crate::{Decision, Event, EventKind, Seen, Segment, SegmentKind};

const MAX_UNDONE_NAMES: usize = 50;

impl History {
    pub fn apply(&mut self, event: &Event) {
        let seq = event.seq;
        let arriving_skill = self.arriving_skill.take();
        self.last_seq = seq;
        self.last_at = Some(event.at);
        self.children.apply(event);
        match &event.kind {
            EventKind::Started { .. } => self.started = Some(event.at),
            EventKind::Forked { from } => self.ancestors.push(from.clone()),
            EventKind::Configured { agent, model, window, system, tools } => {
                self.set_model(model, *window);
                self.agent.clone_from(agent);
                self.system.clone_from(system);
                self.tools.clone_from(tools);
                self.configured_at = seq;
                let prompt = system.iter().map(|segment| tokens::estimate(&segment.text));
                self.prefix_tokens = prompt.chain(tools.iter().map(tool_tokens)).sum();
            }
            EventKind::TurnStarted => self.turn_started = seq,
            EventKind::Input { text, typed } => {
                let is_invocation = typed.is_some() || text.starts_with('/');
                let body = Body::Input { text: text.clone(), is_invocation };
                self.items.push(Item::new(seq, SegmentKind::Message, event.actor.name(), body));
            }
            EventKind::Attached(segment) => self.attach(seq, segment),
            EventKind::FileOpened { path, name, is_watched, seen } => {
                self.note_seen(seen.as_ref());
                self.touch(std::slice::from_ref(path));
                if *is_watched {
                    let file = OpenFile { name: name.clone(), shape: String::new() };
                    self.open_files.insert(path.clone(), file);
                }
            }
            EventKind::SkillLoaded { name, folder, guidance } => {
                let skill = LoadedSkill {
                    guidance: guidance.clone(),
                    folder: folder.clone(),
                    used: seq,
                    is_pointer: false,
                };
                self.skills.insert(name.clone(), skill);
                self.arriving_skill = Some(name.clone());
            }
            EventKind::AppAttached { name, found } => {
                self.apps.entry(name.clone()).or_default().extend(found.iter().cloned());
            }
            EventKind::DeviceSeen { name, mark } => {
                self.devices.insert(name.clone(), mark.clone());
            }
            EventKind::Reply(reply) => self.add_reply(seq, event.actor.name(), reply),
            EventKind::ToolStarted { call_id, tool, summary } => {
                self.start_call(seq, call_id, tool, summary);
            }
            EventKind::ToolFinished { call_id, tool, content, is_error, touched, seen, .. } => {
                let result = ToolResult {
                    call_id: call_id.clone(),
                    name: tool.clone(),
                    content: content.clone(),
                    is_error: *is_error,
                };
                self.finish_call(seq, result, arriving_skill);
                self.note_seen(seen.as_ref());
                self.use_skills_holding(seq, touched);
                self.touch(touched);
            }
            EventKind::Ran { command, output, .. } => {
                self.attach(seq, &shell_note(command, output))
            }
            EventKind::ApprovalAsked { approval, grants, .. } => {
                self.offered_grants.insert(approval.clone(), grants.clone());
            }
            EventKind::ApprovalAnswered { approval, decision } => {
                let grants = self.offered_grants.remove(approval).unwrap_or_default();
                if *decision == Decision::Always {
                    self.granted.extend(grants);
                }
            }
            EventKind::Granted { grants } => self.granted.extend(grants.iter().cloned()),
            EventKind::Revoked { grant } => self.granted.retain(|known| known != grant),
            EventKind::Compacted(compaction) => self.compact(compaction),
            EventKind::Detached { what, name } => self.detach(*what, name),
            EventKind::Undone { files, redo, .. } if !files.is_empty() => {
                self.attach(seq, &undo_note(files, *redo));
            }
            EventKind::Rewound { differing, .. } if !differing.is_empty() => {
                self.attach(seq, &rewind_note(differing));
            }
            EventKind::Undone { .. }
            | EventKind::Rewound { .. }
            | EventKind::SideQuestion { .. }
            | EventKind::Renamed { .. }
            | EventKind::SubagentStarted { .. }
            | EventKind::SubagentFinished { .. }
            | EventKind::Spent { .. }
            | EventKind::Notice { .. }
            | EventKind::Job { .. }
            | EventKind::QuestionAsked { .. }
            | EventKind::QuestionAnswered { .. }
            | EventKind::PlanApproved { .. }
            | EventKind::TurnEnded(_) => {}
        }
    }

    /// What one provider counted or refused says nothing about another model.
    fn set_model(&mut self, model: &str, window: u64) {
        if self.model != model {
            self.model = model.into();
            self.measured = None;
            self.refused_at = None;
        }
        self.window = window;
    }

    fn note_seen(&mut self, seen: Option<&Seen>) {
        if let Some(seen) = seen {
            self.seen_files.add(seen);
        }
    }

    fn touch(&mut self, files: &[PathBuf]) {
        self.touched.extend(files.iter().cloned());
        self.just_touched.extend_from_slice(files);
    }

    /// A skill counts as used when a call reaches a file in its folder.
    fn use_skills_holding(&mut self, seq: u64, files: &[PathBuf]) {
        for skill in self.skills.values_mut() {
            if let Some(folder) = &skill.folder
                && files.iter().any(|file| file.starts_with(folder))
            {
                skill.used = seq;
            }
        }
    }

    fn attach(&mut self, seq: u64, segment: &Segment) {
        self.note_seen(segment.seen.as_ref());
        if segment.kind == SegmentKind::Reference
            && let Some(file) = self.open_files.values_mut().find(|file| file.name == segment.name)
        {
            file.shape.clone_from(&segment.text);
        }
        // A note under a skill's name says that a person named it when it was already there.
        if segment.kind == SegmentKind::Message
            && let Some(skill) = self.skills.get_mut(&segment.name)
        {
            skill.used = seq;
        }
        let mut content = vec![Content::text(&segment.text)];
        content.extend(segment.image.clone());
        self.items.push(Item::new(seq, segment.kind, &segment.name, Body::Attached(content)));
    }

    fn add_reply(&mut self, seq: u64, agent: &str, reply: &Reply) {
        let reported = reply.usage.input;
        let estimated = self.tokens().max(1);
        // A count under half is of something else, such as what the server had not cached.
        if 2 * reported >= estimated {
            self.measured = Some(Measured { reported, estimated, is_prefix: true });
        }
        self.just_touched.clear();
        self.open_calls.clear();
        for call in reply.calls() {
            let id = call.id.clone();
            self.open_calls.push(OpenCall {
                id,
                tool: call.name.clone(),
                started: None,
                result: None,
            });
        }
        self.items.push(Item::new(seq, SegmentKind::Message, agent, Body::Reply(reply.clone())));
    }

    fn start_call(&mut self, seq: u64, call_id: &str, tool: &str, summary: &str) {
        for call in self.open_calls.iter_mut().filter(|call| call.id == call_id) {
            call.started = Some(summary.into());
        }
        for (name, skill) in &mut self.skills {
            let is_named = tool == "skill" && summary.split(' ').next() == Some(name);
            let folder = skill.folder.as_ref().and_then(|folder| folder.to_str());
            if is_named || folder.is_some_and(|folder| summary.contains(folder)) {
                skill.used = seq;
            }
        }
    }

    /// A result that holds a `skill`'s body belongs to that skill.
    pub(super) fn finish_call(&mut self, seq: u64, result: ToolResult, skill: Option<String>) {
        if result.name == "todo" && !result.is_error {
            self.checklist = result.content.iter().find_map(Content::as_text).map(String::from);
        }
        let is_waiting = |call: &&mut OpenCall| call.id == result.call_id && call.result.is_none();
        if let Some(call) = self.open_calls.iter_mut().find(is_waiting) {
            let body = Body::Result(result);
            call.result = Some(match skill {
                Some(skill) => Item::new(seq, SegmentKind::Skill, &skill, body),
                None => {
                    let summary = call.started.as_deref().unwrap_or_default();
                    let name = text::one_line(&format!("{} {summary}", call.tool), 100);
                    Item::new(seq, SegmentKind::ToolResult, &name, body)
                }
            });
        }
        if self.open_calls.iter().all(|call| call.result.is_some()) {
            // Results follow their reply, even when something was said since it.
            let at = self.last_reply().map_or(0, |index| index + 1);
            self.items.splice(at..at, self.open_calls.drain(..).filter_map(|call| call.result));
        }
    }
}

fn shell_note(command: &str, output: &str) -> Segment {
    let output = output.replace("</shell>", "<\\/shell>");
    let text = format!("The user ran a command.\n<shell command={command:?}>\n{output}\n</shell>");
    let name = text::one_line(&format!("{SHELL}{command}"), 60);
    Segment::new(SegmentKind::Reference, &name, text)
}

fn undo_note(files: &[PathBuf], is_redo: bool) -> Segment {
    let verb = if is_redo { "brought back" } else { "undid" };
    stale_files_note(&format!("The user {verb} an earlier turn's changes to"), files)
}

fn rewind_note(files: &[PathBuf]) -> Segment {
    let cause = "The user took later turns out of this conversation. These files have changed \
        since this point";
    stale_files_note(cause, files)
}

fn stale_files_note(cause: &str, files: &[PathBuf]) -> Segment {
    let named = files.iter().take(MAX_UNDONE_NAMES);
    let mut names: Vec<_> = named.map(|file| file.to_string_lossy()).collect();
    if files.len() > MAX_UNDONE_NAMES {
        names.push(format!("and {} more", files.len() - MAX_UNDONE_NAMES).into());
    }
    let text = format!(
        "{cause}: {}\nWhat is said of them above may no longer hold; read them before you rely on \
         it.",
        names.join(", ")
    );
    Segment::message(UNDO_NOTE, &text)
}
