//! Messages, thoughts and notices. All of a view's updates pass here, which keeps messages apart.

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, MessageId, Notice, NoticeSeverity, SessionUpdate,
};
use gremio_agent::ThreadId;
use gremio_llm::{Delta, Part, Reply};

use crate::editor::Editor;

pub struct Speech {
    editor: Editor,
    /// Notices are not history to an editor, so a replay has them as messages.
    pub is_replay: bool,
    message: MessageId,
    /// What has been sent of the current reply.
    text: String,
    thought: String,
    /// The message whose text was the last thing sent.
    last: Option<MessageId>,
}

fn new_id() -> MessageId {
    MessageId::new(ThreadId::random().0)
}

impl Speech {
    pub fn new(editor: Editor) -> Self {
        Self {
            editor,
            is_replay: false,
            message: new_id(),
            text: String::new(),
            thought: String::new(),
            last: None,
        }
    }

    pub fn send(&mut self, update: SessionUpdate) {
        self.last = None;
        self.editor.update(update);
    }

    /// An editor that ignores ids runs neighbouring messages together, so a blank line parts them.
    fn chunk(&mut self, id: MessageId, text: &str) {
        if text.is_empty() {
            return;
        }
        let gap = if self.last.as_ref().is_some_and(|last| *last != id) { "\n\n" } else { "" };
        let chunk = ContentChunk::new(format!("{gap}{text}").into()).message_id(id.clone());
        self.send(SessionUpdate::AgentMessageChunk(chunk));
        self.last = Some(id);
    }

    fn think(&mut self, text: &str) {
        if !text.is_empty() {
            let id = MessageId::new(format!("{}.thought", self.message));
            self.send(SessionUpdate::AgentThoughtChunk(
                ContentChunk::new(text.into()).message_id(id),
            ));
        }
    }

    /// Sends a whole message of gremio's own.
    pub fn say(&mut self, markdown: &str) {
        self.chunk(new_id(), markdown);
    }

    /// Replays something that the person sent. It `is_new` unless it belongs to their last message.
    pub fn quote(&mut self, content: ContentBlock, is_new: bool) {
        if is_new {
            self.end();
        }
        let id = MessageId::new(format!("{}.prompt", self.message));
        self.send(SessionUpdate::UserMessageChunk(ContentChunk::new(content).message_id(id)));
    }

    pub fn warn(&mut self, message: &str) {
        self.notice(NoticeSeverity::Warning, message);
    }

    pub fn inform(&mut self, message: &str) {
        self.notice(NoticeSeverity::Info, message);
    }

    fn notice(&mut self, severity: NoticeSeverity, message: &str) {
        if self.editor.takes_notices && !self.is_replay {
            self.editor.update(SessionUpdate::Notice(Notice::new(severity, message)))
        } else {
            self.aside(message)
        }
    }

    pub fn aside(&mut self, message: &str) {
        self.say(&format!("> {}", message.replace('\n', "\n> ")));
    }

    pub fn delta(&mut self, delta: &Delta) {
        match delta {
            Delta::Text(text) => {
                self.text += text;
                self.chunk(self.message.clone(), text);
            }
            Delta::Reasoning(text) => {
                self.thought += text;
                self.think(text);
            }
            Delta::Progress(_) => {}
            // The protocol cannot take a chunk back, so the thread itself says which are void.
            Delta::Retry { reason, .. } if !self.text.is_empty() => {
                self.aside(&format!("{reason}; the reply above is void, and starts again"));
                self.end();
            }
            Delta::Retry { .. } => {
                self.retry("", delta);
                self.end();
            }
            // The editor shows by itself that the turn goes on.
            Delta::Waiting { .. } => {}
        }
    }

    pub fn retry(&mut self, whose: &str, delta: &Delta) {
        if let Delta::Retry { attempt, attempts, wait, reason } = delta {
            let seconds = wait.as_secs_f64();
            let next = attempt + 1;
            self.warn(&format!(
                "{whose}{reason}; retrying in {seconds:.1} s (attempt {next} of {attempts})"
            ));
        }
    }

    /// Sends whatever of a reply was not streamed.
    pub fn reply(&mut self, reply: &Reply) {
        let thoughts = reply.parts.iter().filter_map(|part| match part {
            Part::Reasoning { text, .. } => Some(text.as_str()),
            Part::Text { .. } | Part::ToolCall(_) => None,
        });
        let thought = thoughts.collect::<String>();
        let text = reply.text();
        self.think(thought.strip_prefix(&self.thought).unwrap_or_default());
        self.chunk(self.message.clone(), text.strip_prefix(&self.text).unwrap_or_default());
        self.end();
    }

    /// Ends the message, so that what follows is another.
    pub fn end(&mut self) {
        self.message = new_id();
        self.text.clear();
        self.thought.clear();
    }

    /// The person's next prompt will stand between the text so far and what follows.
    pub fn give_way(&mut self) {
        self.last = None;
    }
}
