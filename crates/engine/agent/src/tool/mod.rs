//! The interface that every tool implements.

mod arguments;
mod by_name;
mod context;
mod conversion;
mod link;

use std::path::PathBuf;

pub use arguments::Arguments;
pub use by_name::JudgedByName;
pub use context::{Redactor, ToolContext};
use futures_util::future::BoxFuture;
use gremio_catalog::permission::Action;
use gremio_llm::{Content, ToolSpec};
pub use link::ThreadLink;
use serde_json::{Map, Value, json};

use crate::{Bookmark, Change, EventKind, HostError, Seen, SkillError, StoreError};

/// Something that a model can call.
///
/// A call has two stages. [`Tool::plan`] reads the arguments and says what the call would do. The
/// loop puts that to the hooks, the rules and a person, and only then runs the plan.
///
/// ```
/// use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
/// use gremio_catalog::permission::Action;
/// use gremio_llm::ToolSpec;
///
/// struct CountWords;
///
/// impl Tool for CountWords {
///     fn name(&self) -> &str {
///         "count_words"
///     }
///
///     fn spec(&self) -> ToolSpec {
///         spec(self.name(), "Count the words in a file.", &[("path", "string")])
///     }
///
///     fn plan<'a>(
///         &'a self,
///         arguments: &Arguments,
///         context: &'a ToolContext,
///     ) -> Result<Plan<'a>, ToolError> {
///         let name = arguments.text(&["path"])?;
///         let path = context.places().cwd.join(&name);
///         let actions = vec![Action::path("read", &path)];
///         Ok(Plan::new(name, actions, async move {
///             let words = std::fs::read_to_string(path)?.split_whitespace().count();
///             Ok(ToolOutput::text(words.to_string()))
///         }))
///     }
/// }
/// ```
pub trait Tool: Send + Sync {
    /// The name that the model calls it by.
    fn name(&self) -> &str;

    /// What the model is told of it. [`spec`] builds one.
    fn spec(&self) -> ToolSpec;

    /// What a small model is told of it, which may leave out arguments that would confuse one.
    fn simple_spec(&self) -> ToolSpec {
        self.spec()
    }

    /// Says what a call would do, doing none of it. Fails with what is wrong with the arguments.
    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError>;

    /// The permission key whose blanket denial hides it. A tool that harnesses name differently
    /// gives all its names, joined by `|`; rules and agents' tool lists match any of them.
    fn key(&self) -> &str {
        self.name()
    }

    /// Whether its calls change nothing themselves, and so may run beside their neighbours in a
    /// reply.
    fn is_parallel(&self) -> bool {
        false
    }

    /// What keeps it from working in this turn, with the fix. People are told, if an agent's file
    /// lists the tool.
    fn obstacle(&self, _context: &ToolContext) -> Option<String> {
        None
    }

    /// Whether it has anything to do in this turn. If not, the model is not told of it.
    fn is_useful(&self, context: &ToolContext) -> bool {
        self.obstacle(context).is_none()
    }

    /// Whether [`Tool::is_useful`] follows what is attached to the thread, and so must be asked
    /// again after every step. Such a tool is listed after the other built-in ones.
    fn depends_on_attachments(&self) -> bool {
        false
    }
}

/// Why a call did not work, as text that the model reads and can act on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    message: String,
}

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self { message }
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        message.to_string().into()
    }
}

impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        error.to_string().into()
    }
}

impl From<HostError> for ToolError {
    fn from(error: HostError) -> Self {
        error.to_string().into()
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        error.to_string().into()
    }
}

impl From<SkillError> for ToolError {
    fn from(error: SkillError) -> Self {
        error.to_string().into()
    }
}

/// Works out a call's change to a file. It fails if the call is bound to, so that nobody is asked.
pub type Preview<'a> = Box<dyn Fn() -> Result<Option<Change>, ToolError> + Send + 'a>;

/// What one call would do, and the work that does it.
pub struct Plan<'a> {
    /// One line for people, such as the path or the command.
    pub summary: String,
    /// What the rules judge. All of it must be allowed before `run` is polled.
    pub actions: Vec<Action>,
    /// What people are told, whether or not the call is allowed.
    pub warning: Option<String>,
    /// Works out what the call would do to a file. It blocks, and is called only if a person is
    /// asked.
    pub preview: Option<Preview<'a>>,
    /// Whether this call is known to change nothing, so that its start need not wait for the disk.
    pub changes_nothing: bool,
    /// The work itself. An interruption drops it.
    pub run: BoxFuture<'a, Result<ToolOutput, ToolError>>,
    /// Whether `run` notices an interruption by itself, and must be left to tidy up.
    pub stops_itself: bool,
}

impl<'a> Plan<'a> {
    pub fn new(
        summary: String,
        actions: Vec<Action>,
        run: impl Future<Output = Result<ToolOutput, ToolError>> + Send + 'a,
    ) -> Self {
        Self {
            summary,
            actions,
            warning: None,
            preview: None,
            changes_nothing: false,
            run: Box::pin(run),
            stops_itself: false,
        }
    }
}

/// The result of a call.
#[derive(Debug, Default)]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
    pub image: Option<Content>,
    pub is_error: bool,
    /// The files that the call read or changed.
    pub touched: Vec<PathBuf>,
    /// What the call did to a file, which people are shown.
    pub change: Option<Change>,
    /// What the model knows of a file once it has this result.
    pub seen: Option<Seen>,
    /// The arguments that were read and then turned out not to apply. The model is told of them.
    pub ignored: Vec<String>,
    /// Events of the agent's that are stored together with the result.
    pub(crate) events: Vec<EventKind>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    /// Adds an image for the model.
    pub fn showing(self, image: Content) -> Self {
        Self { image: Some(image), ..self }
    }

    /// Says what the call did to a file.
    pub fn changing(self, change: Change) -> Self {
        Self { touched: vec![change.path.clone()], change: Some(change), ..self }
    }

    /// Says that with this result, the model has seen a [live source](crate::LiveSources) up to
    /// `bookmark`.
    pub fn advancing(mut self, source: &str, bookmark: Bookmark) -> Self {
        self.events.push(EventKind::DeviceSeen { name: source.into(), mark: bookmark });
        self
    }
}

impl From<ToolError> for ToolOutput {
    fn from(error: ToolError) -> Self {
        Self::error(error.message)
    }
}

/// Describes a tool whose parameters are `(name, type)` pairs.
///
/// A name that ends in `?` is optional. A type is one of JSON Schema's, or `strings` for a list of
/// them. Every request pays for the schema, so explain parameters in the description, and only
/// when their names do not suffice.
pub fn spec(name: &str, description: &str, parameters: &[(&str, &str)]) -> ToolSpec {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for &(parameter, kind) in parameters {
        let schema: Value = match kind {
            "strings" => json!({"type": "array", "items": {"type": "string"}}),
            kind => json!({"type": kind}),
        };
        properties.insert(parameter.trim_end_matches('?').into(), schema);
        if !parameter.ends_with('?') {
            required.push(parameter);
        }
    }
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.into(), description: description.into(), parameters }
}
