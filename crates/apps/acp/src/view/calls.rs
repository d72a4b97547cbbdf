//! Follows each call from the reply that makes it to its result.

use agent_client_protocol::v1::schema::*;
use gremio_agent::{Answer, Change, Event, EventKind, Grant, ThreadId};

use super::{View, card, diff};
use crate::editor::Question;
use crate::markdown::fenced;

/// A call that the editor has been shown, and that has not ended.
pub(super) struct OpenCall {
    thread: ThreadId,
    /// What the thread's events call it. A model may use one call id again in a later reply.
    key: String,
    id: ToolCallId,
    is_running: bool,
}

fn status(status: ToolCallStatus) -> ToolCallUpdateFields {
    ToolCallUpdateFields::new().status(status)
}

fn with_change(fields: ToolCallUpdateFields, change: &Change) -> ToolCallUpdateFields {
    let (content, locations) = diff::of(change);
    fields.content(content).locations(locations)
}

/// The card that shows a plan which waits for approval.
fn plan_card(event: &Event) -> Option<ToolCall> {
    let EventKind::QuestionAsked { questions, plan: Some(plan), .. } = &event.kind else {
        return None;
    };
    let card = ToolCall::new(super::id_of(event), &questions.first()?.text);
    Some(card.kind(ToolKind::SwitchMode).content(vec![plan.into()]))
}

/// The request for a plan's approval, if the event presents one.
pub fn plan_question(event: &Event) -> Option<Question> {
    Some(Question {
        call: plan_card(event)?.into(),
        once: Some("Build it".into()),
        always: None,
        in_project: None,
        outlives_turn: false,
    })
}

impl View {
    pub(super) fn card(&mut self, thread: &ThreadId, mut call: ToolCall) {
        call.title.insert_str(0, &self.whose(thread));
        self.speech.send(SessionUpdate::ToolCall(call));
    }

    pub(super) fn open(&mut self, thread: &ThreadId, key: &str, call: ToolCall) {
        let id = call.tool_call_id.clone();
        self.calls.push(OpenCall {
            thread: thread.clone(),
            key: key.into(),
            id,
            is_running: false,
        });
        self.card(thread, call);
    }

    fn find(&self, thread: &ThreadId, key: &str) -> Option<usize> {
        self.calls.iter().position(|call| call.thread == *thread && call.key == key)
    }

    fn update(&mut self, id: ToolCallId, fields: ToolCallUpdateFields) {
        self.speech.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }

    pub(super) fn close(
        &mut self,
        thread: &ThreadId,
        key: &str,
        is_done: bool,
        fields: ToolCallUpdateFields,
    ) {
        if let Some(call) = self.find(thread, key).map(|at| self.calls.remove(at)) {
            let status = if is_done { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
            self.update(call.id, fields.status(status));
        }
    }

    /// Shows something of gremio's own that needs an answer. Unless completed, it fails with its
    /// prompt.
    pub fn begin(
        &mut self,
        key: &str,
        id: String,
        title: &str,
        markdown: String,
    ) -> ToolCallUpdate {
        let call = ToolCall::new(id, title).content(vec![markdown.into()]);
        self.open(&self.main.clone(), key, call.clone());
        call.into()
    }

    pub fn complete(&mut self, key: &str) {
        self.close(&self.main.clone(), key, true, ToolCallUpdateFields::new());
    }

    /// Leaves nothing spinning, whatever a crash or a cancellation left open.
    pub fn settle(&mut self) {
        for call in std::mem::take(&mut self.calls) {
            self.update(call.id, status(ToolCallStatus::Failed));
        }
        self.subagents.clear();
        self.speech.end();
        self.speech.give_way();
    }

    /// Commands never run side by side, so the thread's latest running call is the one that
    /// printed.
    pub(super) fn output(&mut self, thread: &ThreadId, text: &str) {
        if let Some(call) =
            self.calls.iter().rfind(|call| call.thread == *thread && call.is_running)
        {
            let content = vec![fenced(text).into()];
            self.update(call.id.clone(), ToolCallUpdateFields::new().content(content));
        }
    }

    pub(super) fn follow(&mut self, event: &Event) {
        let thread = &event.thread;
        match &event.kind {
            EventKind::Reply(reply) => {
                for (index, call) in reply.calls().enumerate() {
                    let id = ToolCallId::new(format!("{}.{index}", super::id_of(event)));
                    let pending = card::pending(id, call, &self.places, self.cwd(thread));
                    self.open(thread, &call.id, pending);
                }
            }
            EventKind::ToolStarted { call_id, tool, summary } => {
                let Some(at) = self.find(thread, call_id) else { return };
                self.calls[at].is_running = true;
                let title = self.whose(thread) + &card::title(tool, summary);
                self.update(
                    self.calls[at].id.clone(),
                    status(ToolCallStatus::InProgress).title(title),
                );
            }
            EventKind::ToolFinished { call_id, tool, content, is_error, change, .. } => {
                let fields = match change.as_ref().filter(|_| !is_error) {
                    Some(change) => with_change(ToolCallUpdateFields::new(), change),
                    None => ToolCallUpdateFields::new().content(card::result(tool, content)),
                };
                self.close(thread, call_id, !is_error, fields);
                if card::tool_name(tool) == "todo" && !is_error && *thread == self.main {
                    self.speech.send(SessionUpdate::Plan(card::plan(content)));
                }
            }
            EventKind::QuestionAsked { question, .. } => {
                if let Some(card) = plan_card(event) {
                    self.open(thread, question, card);
                }
            }
            EventKind::QuestionAnswered { question, answers } => {
                let is_approved = *answers == [Answer::approval()];
                self.close(thread, question, is_approved, ToolCallUpdateFields::new());
            }
            EventKind::ApprovalAnswered { approval, decision } => {
                let is_allowed = !matches!(decision, gremio_agent::Decision::Refuse { .. });
                self.close(thread, approval, is_allowed, ToolCallUpdateFields::new());
            }
            _ => {}
        }
    }

    /// The question for an approval, with the approval's id. It holds all that is to be judged, as
    /// some editors show nothing else.
    pub(super) fn question(&mut self, event: &Event) -> Option<(String, Question)> {
        let EventKind::ApprovalAsked {
            approval,
            tool,
            summary,
            reason,
            call_id,
            change,
            grants,
            yes_lasts,
            outlives_turn,
        } = &event.kind
        else {
            return None;
        };
        let thread = &event.thread;
        let title = card::title(tool, summary);
        let known = call_id.as_ref().and_then(|id| self.find(thread, id));
        let id = known.map_or(super::id_of(event), |at| self.calls[at].id.clone());
        // No call of the model's is behind it, as with a command's shell substitution.
        if known.is_none() {
            self.open(thread, approval, ToolCall::new(id.clone(), &title).kind(card::kind(tool)));
        }
        let fields = status(ToolCallStatus::Pending).title(self.whose(thread) + &title);
        let mut fields = match change {
            Some(change) => with_change(fields, change),
            None => fields.content(vec![fenced(summary).into()]),
        };
        fields.content.get_or_insert_default().push(reason.into());
        let call = ToolCallUpdate::new(id, fields.kind(card::kind(tool)));
        let granted: Vec<&str> = grants.iter().map(|Grant { what, .. }| what.as_str()).collect();
        let always = |extent: &str| {
            (!granted.is_empty())
                .then(|| format!("Always in this {extent}: {}", granted.join("; ")))
        };
        let question = Question {
            call,
            once: Some(
                if *yes_lasts { "Allow until this session closes" } else { "Allow once" }.into(),
            ),
            always: always("thread"),
            in_project: always("project"),
            outlives_turn: *outlives_turn,
        };
        Some((approval.clone(), question))
    }
}
