//! What a room's log holds, and what its streams carry besides.
//!
//! Events are stored as JSON and sent as they are: add fields with defaults, and rename none.

use gremio_catalog::contract;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// On the server, and in each room. A viewer only reads.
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
        ["viewer", "member", "owner"][self as usize]
    }

    pub(crate) fn of(word: &str) -> Self {
        [Self::Owner, Self::Member].into_iter().find(|it| it.word() == word).unwrap_or(Self::Viewer)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event {
    /// Counts from 1 in each room, with no gaps.
    pub seq: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub by: Author,
    #[serde(flatten)]
    pub body: Body,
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
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Body {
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
    /// Also a change of role.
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
    Message(Said),
    Attached(Attachment),
    Detached {
        kind: AttachmentKind,
        name: String,
    },
    TurnStarted {
        /// The person who pays for it.
        r#for: String,
    },
    TurnEnded {
        status: Status,
        error: Option<String>,
        usage: Usage,
    },
    ToolStarted {
        call: String,
        tool: String,
        summary: String,
        subagent: Option<String>,
    },
    /// A refused call has this alone.
    ToolFinished {
        call: String,
        tool: String,
        output: String,
        is_error: bool,
        change: Option<Change>,
    },
    SkillLoaded {
        name: String,
    },
    /// It lapses when its agent's turn ends or starts again.
    ApprovalAsked {
        approval: String,
        tool: String,
        summary: String,
        reason: String,
        change: Option<Change>,
        /// What `always` would let through. With none, it is not on offer.
        grants: Vec<String>,
        /// Who may answer, besides the room's owners.
        r#for: String,
    },
    ApprovalAnswered {
        approval: String,
        answer: Answer,
        reason: Option<String>,
    },
    /// A matching line wakes the agent. This event's `seq` names the watch.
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
pub struct Said {
    pub text: String,
    /// The text's Markdown as HTML in which nothing runs or loads. It is made when the event is read.
    pub html: String,
    /// The sender's own name for it.
    pub id: Option<String>,
    /// The people and agents that it names.
    pub mentions: Vec<String>,
    /// Whether an agent said it between tool calls.
    pub is_aside: bool,
    pub verdict: Option<Verdict>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    Fail,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub file: String,
    pub start: u64,
    pub end: u64,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub name: String,
    /// Who attached it. A skill is the one that this person has by that name.
    #[serde(rename = "attached_by")]
    pub by: String,
    /// What agents are shown of a file, as it was when it was attached. Of a device or a share, its kind.
    pub shape: Option<String>,
    /// What it adds to each agent's window, roughly.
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
    /// A camera or a screen.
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
    /// And the same for this agent in this room, from now on.
    Always,
    Refuse,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub path: String,
    pub is_new: bool,
    /// The hunks of a unified diff; none for a file that is binary or too large.
    pub patch: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cached: u64,
    /// In US dollars, where the price is known.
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

/// It ends with its device, its agent or its person, and at its limits.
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
    /// In US dollars.
    pub cost: f64,
    /// Whether the turn that it woke has yet to end. Until then, it wakes no other.
    pub is_awake: bool,
}

/// A numeric field of a device's last lines.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Series {
    pub name: String,
    pub values: Vec<f64>,
}

/// Streamed, and never stored.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Signal {
    /// More of a reply. The agent's next event replaces it.
    Delta {
        agent: String,
        text: String,
        /// Whether the text so far is void.
        reset: bool,
        /// The `seq` that it follows.
        after: u64,
    },
    Presence {
        people: Vec<String>,
    },
    /// An attached device as it is now, up to four times a second.
    Device {
        name: String,
        kind: String,
        /// Why it is not connected.
        problem: Option<String>,
        lines: u64,
        dropped: u64,
        /// Lines a second.
        rate: f64,
        tail: Vec<String>,
        series: Vec<Series>,
    },
    /// The list of rooms or the inbox has changed.
    Activity {
        room: String,
    },
    Mention {
        room: String,
        title: String,
        seq: u64,
        by: Author,
        text: String,
    },
    /// Access has ended; do not connect again.
    Bye,
}

impl Event {
    /// As it is shown, from how it is stored.
    pub(crate) fn rendered(mut self) -> Self {
        if let Body::Message(said) = &mut self.body {
            said.html = gremio_sys::markdown::safe_html(&said.text);
        }
        self
    }

    /// What is said to everyone: what counts as unread, and what agents hear.
    pub(crate) fn speech(&self) -> Option<&Said> {
        if let Body::Message(said) = &self.body {
            Some(said).filter(|it| !it.is_aside)
        } else {
            None
        }
    }

    /// Those whose inbox it goes to, if they are people, and a line about it.
    pub(crate) fn calls_on(&self) -> (&[String], &str) {
        match &self.body {
            Body::Message(said) => (&said.mentions, &said.text),
            Body::ApprovalAsked { r#for, summary, .. } => (std::slice::from_ref(r#for), summary),
            _ => (&[], ""),
        }
    }
}

impl Said {
    pub(crate) fn judged(
        self,
        verdict: Option<contract::Verdict>,
        findings: &[contract::Finding],
    ) -> Self {
        let finding = |it: &contract::Finding| {
            let contract::Finding { file, start, end, description } = it.clone();
            Finding { file, start, end, description }
        };
        let verdict = verdict
            .map(|it| if it == contract::Verdict::Pass { Verdict::Pass } else { Verdict::Fail });
        Self { verdict, findings: findings.iter().map(finding).collect(), ..self }
    }
}
