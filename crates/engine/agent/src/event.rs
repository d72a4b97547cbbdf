//! The entries of a thread's log.
//!
//! They are stored as JSON and printed by `run --json`: add fields with defaults and rename none.
//! Any other change needs a new [`FORMAT`] and a migration.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::contract::{Finding, PassFail};
use gremio_catalog::file_names;
use gremio_llm::{Content, Reply, ToolSpec, Usage};
use gremio_sys::text;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Answer, Bookmark, Grant, Host, Question, Seen, TurnError};

/// The version of the stored format, which every thread's first event states.
pub const FORMAT: u32 = 1;

/// The name of a thread.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ThreadId(pub String);

impl ThreadId {
    /// A new name, of twelve hexadecimal digits.
    pub fn random() -> Self {
        let mut random =
            fastrand::Rng::with_seed(fastrand::u64(..) ^ u64::from(std::process::id()));
        Self(format!("{:012x}", random.u64(..1 << 48)))
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A person's turn, which the changes of its subagents belong to as well.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TurnId {
    pub thread: ThreadId,
    /// The number of the event that started it.
    pub seq: u64,
}

/// One entry of a thread's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    #[serde(flatten)]
    pub kind: EventKind,
    pub thread: ThreadId,
    /// Its number in the thread. Numbers count from 1, with no gaps.
    pub seq: u64,
    pub at: Timestamp,
    pub actor: Actor,
}

/// Who caused an event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum Actor {
    Person,
    Agent(String),
    Gremio,
}

impl Actor {
    pub fn name(&self) -> &str {
        match self {
            Self::Person => "you",
            Self::Agent(name) => name,
            Self::Gremio => "gremio",
        }
    }
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EventKind {
    /// The first event of every thread.
    Started {
        format: u32,
        root: PathBuf,
        cwd: PathBuf,
        /// The thread that this one is filed under, as a subagent's is under its caller's.
        parent: Option<ThreadId>,
    },
    /// The events before this one were copied from another thread.
    Forked {
        from: ThreadId,
    },
    /// The start of every request, until the next such event.
    Configured {
        agent: String,
        model: String,
        window: u64,
        system: Vec<Segment>,
        tools: Vec<ToolSpec>,
    },
    TurnStarted,
    /// A message to the agent.
    Input {
        text: String,
        /// What was typed, when a command expanded it into `text`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        typed: Option<String>,
    },
    /// A segment joins the end of the conversation.
    Attached(Segment),
    /// A person referred to a file, which the next attachment shows.
    FileOpened {
        path: PathBuf,
        /// The name that its attachments are filed under.
        name: String,
        /// Whether it joins the open set, where its shape is kept up to date.
        is_watched: bool,
        /// What the model knows of the file, when a command put its text in the message itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen: Option<Seen>,
    },
    /// A person took something out of the thread.
    Detached {
        what: Attachment,
        name: String,
    },
    /// Some of the conversation left the requests, to make room.
    Compacted(Compaction),
    /// A skill's body entered the conversation, in an attachment or a tool result.
    SkillLoaded {
        name: String,
        folder: Option<PathBuf>,
        /// The body without arguments or command output: what stays true for the thread.
        guidance: String,
    },
    /// An app joined the thread, or more of its tools were found by search.
    AppAttached {
        name: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        found: Vec<String>,
    },
    /// A device joined the thread, or the model was told of more of its lines.
    DeviceSeen {
        name: String,
        mark: Bookmark,
    },
    Reply(Reply),
    /// The turn waits until a person answers with the same `approval`.
    ApprovalAsked {
        approval: String,
        tool: String,
        summary: String,
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        call_id: Option<String>,
        /// What the call would do to a file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        change: Option<Change>,
        /// What the answer `always` would let through. With none, it is not on offer.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        grants: Vec<Grant>,
        /// Whether a plain yes lets the same through until the thread is closed.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        yes_lasts: bool,
        /// Whether a running process asks. The question then stands when the turn ends, until it
        /// is answered or gremio withdraws it with an answer of its own.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        outlives_turn: bool,
    },
    ApprovalAnswered {
        approval: String,
        decision: Decision,
    },
    /// The turn waits until a person answers with the same `question`.
    QuestionAsked {
        question: String,
        questions: Vec<Question>,
        /// A plan, in Markdown. The one question is then whether to build it, and only
        /// [`Answer::approval`] agrees.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        plan: Option<String>,
    },
    /// It has one answer for each of the questions.
    QuestionAnswered {
        question: String,
        answers: Vec<Answer>,
    },
    /// A person approved a plan, so the rest of the turn and the thread are this agent's.
    PlanApproved {
        agent: String,
    },
    /// A person's "always" holds in this thread, though it was another that asked.
    Granted {
        grants: Vec<Grant>,
    },
    /// A person took an "always" back.
    Revoked {
        grant: Grant,
    },
    /// People were told that a job listens on a port, or has ended.
    Job {
        number: usize,
        message: String,
    },
    /// This is stored before the tool does anything, so that a resumed thread never runs it again.
    ToolStarted {
        call_id: String,
        tool: String,
        summary: String,
    },
    ToolFinished {
        call_id: String,
        tool: String,
        content: Vec<Content>,
        is_error: bool,
        /// The files that it read or changed, which may bring in their folders' instructions.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        touched: Vec<PathBuf>,
        /// What the call did to a file. It is for people, and the model does not see it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        change: Option<Change>,
        /// What the model now knows of the file that the call read or wrote.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen: Option<Seen>,
    },
    /// A person ran a command of their own, and the model is told.
    Ran {
        command: String,
        output: String,
        is_error: bool,
    },
    Renamed {
        title: String,
    },
    SubagentStarted {
        agent: String,
        child: ThreadId,
        /// Whether the child has worked before, and goes on from there.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        resumed: bool,
        /// The model that its caller asked for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// Whether its caller or its file asked for a separate checkout.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        worktree: bool,
    },
    /// For a subagent in the background, this is stored together with its answer.
    SubagentFinished {
        agent: String,
        child: ThreadId,
        usage: Usage,
    },
    /// A tool made a request of its own to the model's provider.
    Spent {
        tool: String,
        usage: Usage,
    },
    /// People were told something, which the model does not see.
    Notice {
        message: String,
    },
    TurnEnded(Outcome),
    /// A person took back the changes of the turn that the event `turn` started.
    Undone {
        turn: u64,
        files: Vec<PathBuf>,
        partly: bool,
        /// Whether it is the undo that was taken back, so that the turn's changes are there again.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        redo: bool,
    },
    /// A person took the conversation back to just before the event `to`, which started a turn.
    Rewound {
        to: u64,
        /// The files that are not as they were then, of which the model is told.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        differing: Vec<PathBuf>,
    },
    /// A person asked a side question. Only what it used is kept.
    SideQuestion {
        usage: Usage,
    },
}

impl EventKind {
    /// What the request that it records used.
    pub fn usage(&self) -> Option<Usage> {
        match self {
            Self::Reply(Reply { usage, .. })
            | Self::Compacted(Compaction { usage, .. })
            | Self::SideQuestion { usage }
            | Self::Spent { usage, .. } => Some(*usage),
            _ => None,
        }
    }

    /// JSON holds only UTF-8, so a file name in another encoding is logged as the text that it
    /// spells.
    pub fn spell_paths(&mut self) {
        let paths: Vec<&mut PathBuf> = match self {
            Self::FileOpened { path, .. } => vec![path],
            Self::SkillLoaded { folder, .. } => folder.iter_mut().collect(),
            Self::ApprovalAsked { change: Some(change), .. } => vec![&mut change.path],
            Self::ToolFinished { touched, change, .. } => {
                touched.iter_mut().chain(change.as_mut().map(|change| &mut change.path)).collect()
            }
            Self::TurnEnded(Outcome { changed: files, .. })
            | Self::Undone { files, .. }
            | Self::Rewound { differing: files, .. } => files.iter_mut().collect(),
            _ => Vec::new(),
        };
        for path in paths {
            *path = file_names::spelled(path).into_owned().into();
        }
    }
}

/// What a call does to one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub path: PathBuf,
    pub is_new: bool,
    /// The hunks of a unified diff; `None` for a file that is binary or too large to compare.
    pub patch: Option<String>,
}

/// A part of a request, with its owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub kind: SegmentKind,
    pub name: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Content>,
    /// What the model knows of a file, when this holds that file's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

/// The kinds of part that a request has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SegmentKind {
    System,
    Tools,
    Instructions,
    Catalog,
    Skill,
    Reference,
    /// What people and the model say, and gremio's own word to the model.
    Message,
    ToolResult,
    Summary,
}

impl SegmentKind {
    /// What reports call the parts of this kind.
    pub fn label(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Tools => "tools",
            Self::Instructions => "instructions",
            Self::Catalog => "catalog",
            Self::Skill => "skills",
            Self::Reference => "files",
            Self::Message => "messages",
            Self::ToolResult => "results",
            Self::Summary => "summary",
        }
    }
}

/// The kinds of thing that a person can attach to a thread, and take out again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attachment {
    /// A skill or a doc.
    Skill,
    File,
    App,
    Device,
}

/// What later requests leave out. Results and messages are named by their events' `seq`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Compaction {
    pub trigger: Trigger,
    /// The results that are left out, in order.
    pub dropped: Vec<u64>,
    /// The results that are cut short, each with the number of its bytes that stay.
    pub cut: Vec<(u64, usize)>,
    /// The skills of which only the name stays.
    pub pointers: Vec<String>,
    pub summary: Option<Summary>,
    /// The estimated tokens of the request before this.
    pub before: u64,
    /// The estimated tokens of the request after this.
    pub after: u64,
    /// The size of the request that the provider refused, which is taken as its window from now on.
    pub refused_at: Option<u64>,
    /// What it took to write the summary.
    pub usage: Usage,
}

impl Compaction {
    /// Says what it did, for people. The text starts with a verb in the past.
    pub fn describe(&self) -> String {
        let mut parts = Vec::new();
        let results = self.dropped.len() + self.cut.len();
        if results > 0 {
            parts.push(format!("{} moved to disk", text::count(results, "result")));
        }
        if !self.pointers.is_empty() {
            parts.push(format!("{} set aside", text::count(self.pointers.len(), "skill")));
        }
        if self.summary.is_some() {
            parts.push("talk summarised".into());
        }
        let Self { before, after, .. } = self;
        format!("compacted from about {before} tokens to {after}: {}", parts.join(", "))
    }

    /// Whether it drops the result of the event `seq`.
    pub(crate) fn drops(&self, seq: u64) -> bool {
        self.dropped.binary_search(&seq).is_ok()
    }

    /// How many bytes stay of the result of the event `seq`, if it cuts that.
    pub(crate) fn cut_length(&self, seq: u64) -> Option<usize> {
        self.cut.iter().find(|(cut, _)| *cut == seq).map(|(_, bytes)| *bytes)
    }
}

/// What set a compaction off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    #[default]
    Auto,
    Manual,
    Overflow,
}

/// A text that stands for all that came before `keep_from`, but for what is `kept`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub text: String,
    pub keep_from: u64,
    pub kept: Vec<u64>,
}

impl Segment {
    pub fn new(kind: SegmentKind, name: &str, text: String) -> Self {
        Self { kind, name: name.into(), text, image: None, seen: None }
    }

    /// A note to the model in gremio's own voice.
    pub fn message(name: &str, text: &str) -> Self {
        Self::new(SegmentKind::Message, name, format!("<gremio>{text}</gremio>"))
    }

    /// A file's text in its tags. Any `attributes` must start with a space.
    pub fn file(name: &str, attributes: &str, text: &str) -> Self {
        // Without this, a file could end its own block and go on as the user.
        let text = text.replace("</file>", "<\\/file>");
        let block = format!("<file path={name:?}{attributes}>\n{text}\n</file>");
        Self::new(SegmentKind::Reference, name, block)
    }

    /// An image, after a note of the file that it comes from.
    pub fn image(name: &str, image: Content) -> Self {
        Self { image: Some(image), ..Self::file(name, "", "(the image follows)") }
    }
}

/// A person's answer to a request for approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "answer", rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// This call is allowed, and so is whatever has the same grants, for the rest of the thread.
    Always,
    /// The same, in every thread of this project.
    AlwaysInProject,
    /// The model is told the reason.
    Refuse {
        reason: String,
    },
}

/// How a turn ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub status: Status,
    /// Why it failed, as the host [explained](Host::explain) that.
    pub error: Option<String>,
    pub answer: String,
    pub verdict: Option<PassFail>,
    pub findings: Vec<Finding>,
    /// What this turn used, with its subagents.
    pub usage: Usage,
    /// The files that it changed, as far as undo knows them.
    pub changed: Vec<PathBuf>,
    /// The error behind `error`. It is not stored, so only a live event has it.
    #[serde(skip)]
    pub cause: Option<Arc<TurnError>>,
}

impl Outcome {
    /// Whether the turn failed at a limit on steps. Only a live event can say so.
    pub fn is_out_of_steps(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.is_out_of_steps())
    }

    pub(crate) fn failing(self, cause: Arc<TurnError>, host: &dyn Host) -> Self {
        let error = Some(host.explain(&cause));
        Self { status: Status::Failed, error, cause: Some(cause), ..self }
    }
}

/// Only what is stored is compared.
impl PartialEq for Outcome {
    fn eq(&self, other: &Self) -> bool {
        let Self { status, error, answer, verdict, findings, usage, changed, cause: _ } = self;
        *status == other.status
            && *error == other.error
            && *answer == other.answer
            && *verdict == other.verdict
            && *findings == other.findings
            && *usage == other.usage
            && *changed == other.changed
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Done,
    Failed,
    Interrupted,
}
