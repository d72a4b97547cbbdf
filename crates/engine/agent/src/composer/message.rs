//! What a person sends to a thread.

use std::ops::Range;

use gremio_catalog::{Agent, Skill};

use super::FileMention;
use crate::{EventKind, Segment, spoken};

/// A person's message, with all that it names.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    /// Piped input and the like, which follows the text and is never searched for mentions.
    pub appended: String,
    /// Who wrote it, in a room.
    pub speaker: Option<String>,
    /// What others in a room have said since this agent last listened.
    pub overheard: Option<Segment>,
    /// The skill or command of a leading `/name`, and its arguments.
    pub invocation: Option<(Skill, String)>,
    /// What the model gets in place of the text, which is a verb that stands for a prompt.
    pub expansion: Option<String>,
    /// What the thread is to do in place of asking the model.
    pub operation: Option<Operation>,
    /// Skills and docs, each with the `#section` that was named, if any.
    pub skills: Vec<(Skill, String)>,
    /// The subagents that get the message in place of the thread's own agent.
    pub agents: Vec<Agent>,
    pub files: Vec<FileMention>,
    /// The apps whose tools join the thread.
    pub apps: Vec<String>,
    pub devices: Vec<String>,
    pub app_requests: Vec<AppRequest>,
    /// What a front end holds that is no file here, such as a pasted image or an unsaved buffer.
    pub attachments: Vec<Segment>,
    pub ambiguities: Vec<Ambiguity>,
    /// What the person should know about how it was read.
    pub notices: Vec<String>,
}

/// Something that a thread does to itself, in a turn with no request of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Summarises the thread. The `focus` says what the summary should keep.
    Compact {
        focus: String,
    },
    /// Takes a skill, a doc, a file, an app or a device out of the thread.
    Detach {
        name: String,
    },
    Rename {
        title: String,
    },
    /// Runs a person's own command line, which no rule or sandbox binds. Never make one from text
    /// that a person did not type, since a script's prompt may come from anyone.
    Shell {
        command: String,
    },
}

/// A mention with several meanings. The first was taken, unless the front end asks which was meant
/// and reads the message again.
#[derive(Clone, Debug, PartialEq)]
pub struct Ambiguity {
    pub word: String,
    /// Where the mention is in the message's text.
    pub range: Range<usize>,
    /// Each meaning's kind, and the mention that has no other.
    pub choices: Vec<(&'static str, String)>,
}

/// Something that a message asks an app for.
#[derive(Clone, Debug, PartialEq)]
pub enum AppRequest {
    /// `/app:name arguments`, or Claude Code's `/mcp__app__name`. The prompt becomes the message.
    Prompt { app: String, name: String, arguments: String },
    /// `@app:uri`, which is attached to the message.
    Resource { app: String, uri: String },
}

impl Message {
    /// A message that means only what it says.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Puts pasted text where its placeholder stands, so that it is never searched for mentions.
    pub fn fill(&mut self, placeholder: &str, content: &str) {
        let fill = |text: &mut String| *text = text.replace(placeholder, content);
        fill(&mut self.text);
        if let Some(expansion) = &mut self.expansion {
            fill(expansion);
        }
        if let Some((_, arguments)) = &mut self.invocation {
            fill(arguments);
        }
        match &mut self.operation {
            Some(Operation::Shell { command }) => fill(command),
            Some(Operation::Compact { focus }) => fill(focus),
            _ => {}
        }
    }

    /// Whether it can join a running turn. Any other message needs a turn of its own, and waits.
    pub fn can_steer(&self) -> bool {
        let chooses_who_runs = self.invocation.as_ref().is_some_and(|(skill, _)| {
            skill.fork == Some(true) || skill.agent.is_some() || skill.model.is_some()
        });
        self.operation.is_none() && self.agents.is_empty() && !chooses_who_runs
    }

    /// Joins `text`, which is its own or what that expands to, with what was appended.
    pub(crate) fn joined(&self, text: &str) -> String {
        let mut parts = vec![text, &self.appended];
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// The event that stores it as `text`, under its speaker's name if it has one.
    pub(crate) fn input(&self, text: String, mut typed: Option<String>) -> EventKind {
        let Some(speaker) = &self.speaker else { return EventKind::Input { text, typed } };
        let said = spoken(speaker, &text);
        if self.invocation.is_some() {
            typed.get_or_insert(text);
        }
        EventKind::Input { text: said, typed }
    }
}
