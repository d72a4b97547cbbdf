//! What a room's log holds.
//!
//! Events are stored as JSON and sent as they are: add fields with defaults, and rename none.

use gremio_catalog::contract;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A person's role on the server, or in one room. A viewer only reads.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    #[default]
    Member,
    Owner,
}

impl Role {
    pub fn word(self) -> &'static str {
        match self {
            Self::Viewer => "viewer",
            Self::Member => "member",
            Self::Owner => "owner",
        }
    }
}

/// One entry of a room's log.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Its number, which counts from 1 in each room, with no gaps.
    pub seq: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub by: Author,
    #[serde(flatten)]
    pub body: EventBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Author {
    pub kind: AuthorKind,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthorKind {
    Person,
    Agent,
    Gremio,
}

impl Author {
    pub(crate) fn person(name: &str) -> Self {
        Self { kind: AuthorKind::Person, name: name.into() }
    }

    pub(crate) fn agent(name: &str) -> Self {
        Self { kind: AuthorKind::Agent, name: name.into() }
    }

    pub(crate) fn gremio() -> Self {
        Self { kind: AuthorKind::Gremio, name: "gremio".into() }
    }

    pub(crate) fn is_person(&self) -> bool {
        self.kind == AuthorKind::Person
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = Body)]
pub enum EventBody {
    Created {
        title: String,
    },
    /// The events before this one were copied from that room.
    Forked {
        from: String,
    },
    Renamed {
        title: String,
    },
    /// A person joined the room, or their role in it changed.
    Joined {
        name: String,
        role: Role,
    },
    Left {
        name: String,
    },
    AgentJoined {
        name: String,
        description: String,
    },
    AgentLeft {
        name: String,
    },
    Message(ChatMessage),
    Attached(Attachment),
    Detached {
        kind: AttachmentKind,
        name: String,
    },
    TurnStarted {
        /// The person who pays for the turn.
        r#for: String,
    },
    TurnEnded {
        status: Status,
        #[schema(required)]
        error: Option<String>,
        usage: Usage,
    },
    ToolStarted {
        call: String,
        tool: String,
        summary: String,
        #[schema(required)]
        subagent: Option<String>,
    },
    /// A tool call ended. One that was refused has no `tool_started` before this.
    ToolFinished {
        call: String,
        tool: String,
        output: String,
        is_error: bool,
        #[schema(required)]
        change: Option<Change>,
    },
    SkillLoaded {
        name: String,
    },
    /// An agent waits for an approval, which lapses when its turn ends or starts again.
    ApprovalAsked {
        approval: String,
        tool: String,
        summary: String,
        reason: String,
        #[schema(required)]
        change: Option<Change>,
        /// What the answer `always` would let through. If this is empty, `always` is refused.
        grants: Vec<String>,
        /// Who may answer, besides the room's owners.
        r#for: String,
    },
    ApprovalAnswered {
        approval: String,
        answer: Answer,
        #[schema(required)]
        reason: Option<String>,
    },
    /// A watch was set, so a matching line wakes the agent. This event's `seq` names the watch.
    Watched {
        device: String,
        pattern: String,
        agent: String,
        ask: String,
    },
    Unwatched {
        watch: u64,
        device: String,
    },
    Stopped {
        agent: String,
    },
    Notice {
        text: String,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Said)]
pub struct ChatMessage {
    pub text: String,
    /// The text's Markdown as HTML in which nothing runs or loads. It is made at each reading.
    pub html: String,
    /// The id that the sender gave the message.
    #[schema(required)]
    pub id: Option<String>,
    /// The people and agents that the message names.
    pub mentions: Vec<String>,
    /// Whether an agent said it between tool calls.
    pub is_aside: bool,
    #[schema(required)]
    pub verdict: Option<ReviewVerdict>,
    pub findings: Vec<Finding>,
}

/// What a reviewing agent concluded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schema(as = Verdict)]
pub enum ReviewVerdict {
    Pass,
    Fail,
}

/// What a reviewing agent found in some lines of a file.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub file: String,
    pub start: u64,
    pub end: u64,
    pub description: String,
}

/// Something that every agent of a room has in its window.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub name: String,
    /// Who attached it. A skill is the one that this person has by that name.
    #[serde(rename = "attached_by")]
    pub by: String,
    /// What agents are shown of a file, as it was when it was attached. For a device or a share,
    /// this is its kind.
    #[schema(required)]
    pub shape: Option<String>,
    /// Roughly how many tokens it adds to each agent's window.
    pub tokens: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    Skill,
    Doc,
    File,
    Upload,
    App,
    Device,
    /// A camera or a screen that someone shares from their browser.
    Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Failed,
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Allow,
    /// Allows this call, and from now on the same for this agent in this room.
    Always,
    Refuse,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub path: String,
    pub is_new: bool,
    /// The hunks of a unified diff; none for a file that is binary or too large.
    #[schema(required)]
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cached: u64,
    /// The cost in US dollars, where the price is known.
    #[schema(required)]
    pub cost: Option<f64>,
}

impl Usage {
    pub(crate) fn plus(self, more: gremio_llm::Usage) -> Self {
        let Self { input, output, cached, cost } = self;
        let mut sum = gremio_llm::Usage { input, output, cached, cost, cache_written: 0 };
        sum += more;
        Self { input: sum.input, output: sum.output, cached: sum.cached, cost: sum.cost }
    }
}

/// A pattern that wakes an agent when a device prints it. The watch ends when its device, its agent
/// or its person leaves the room, and when it reaches its limits.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Watch {
    pub seq: u64,
    pub device: String,
    pub pattern: String,
    pub agent: String,
    pub ask: String,
    /// Who set it, and pays for it.
    pub by: String,
    pub wakes: u64,
    /// What the turns that it woke have cost, in US dollars.
    pub cost: f64,
    /// Whether the turn that it woke has yet to end. Until then, it wakes no other.
    pub is_awake: bool,
}

impl Event {
    /// Adds what is shown and not stored, which is a message's HTML.
    pub(crate) fn rendered(mut self) -> Self {
        if let EventBody::Message(message) = &mut self.body {
            message.html = gremio_sys::markdown::safe_html(&message.text);
        }
        self
    }

    /// The message, if it is said to everyone. Only those count as unread, and reach agents.
    pub(crate) fn speech(&self) -> Option<&ChatMessage> {
        match &self.body {
            EventBody::Message(message) if !message.is_aside => Some(message),
            _ => None,
        }
    }

    /// Those whom the event is for. It goes to the inbox of each one who is a person.
    pub(crate) fn addressees(&self) -> &[String] {
        match &self.body {
            EventBody::Message(message) => &message.mentions,
            EventBody::ApprovalAsked { r#for, .. } => std::slice::from_ref(r#for),
            _ => &[],
        }
    }

    /// What a notification tells the event's addressees.
    pub(crate) fn notification_text(&self) -> &str {
        match &self.body {
            EventBody::Message(message) => &message.text,
            EventBody::ApprovalAsked { summary, .. } => summary,
            _ => "",
        }
    }

    pub(crate) fn asks_for_approval(&self, id: &str) -> bool {
        matches!(&self.body, EventBody::ApprovalAsked { approval, .. } if approval == id)
    }
}

impl Attachment {
    pub(crate) fn is(&self, kind: AttachmentKind, name: &str) -> bool {
        self.kind == kind && self.name == name
    }
}

impl From<contract::PassFail> for ReviewVerdict {
    fn from(verdict: contract::PassFail) -> Self {
        if verdict == contract::PassFail::Pass { Self::Pass } else { Self::Fail }
    }
}

impl From<contract::Finding> for Finding {
    fn from(contract::Finding { file, start, end, description }: contract::Finding) -> Self {
        Self { file, start, end, description }
    }
}
