//! The interface that every tool implements.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use gremio_catalog::permission::Action;
use gremio_llm::{Content, ToolSpec};
use serde_json::{Map, Value, json};

use crate::{Actor, Arguments, Change, EventKind, Seen, Turn};

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn spec(&self) -> ToolSpec;

    /// The permission key whose blanket denial hides it. A tool that harnesses name differently
    /// gives all its names, joined by `|`; rules and agents' tool lists match any of them.
    fn key(&self) -> &str {
        self.name()
    }

    /// Whether its calls change nothing themselves, and so may run beside their neighbours in a reply.
    fn is_parallel(&self) -> bool {
        false
    }

    /// Whether it has anything to do in this turn.
    fn is_useful(&self, _turn: &Turn) -> bool {
        true
    }

    /// Says what a call would do, doing none of it. Fails with what is wrong with the arguments.
    fn plan<'a>(&'a self, arguments: &Arguments, turn: &'a Turn) -> Result<Plan<'a>, String>;
}

pub struct Plan<'a> {
    /// One line for people, such as the path or the command.
    pub summary: String,
    /// All must be allowed before `run` is polled.
    pub actions: Vec<Action>,
    /// For people, whether or not the call is allowed.
    pub warning: Option<String>,
    /// What it would do to a file. It blocks, and is called only if a person is asked.
    pub preview: Option<Box<dyn Fn() -> Option<Change> + Send>>,
    /// Whether this call is known to change nothing, so that its start need not wait for the disk.
    pub changes_nothing: bool,
    /// Dropping it stops the work. An error is a message for the model.
    pub run: BoxFuture<'a, Result<ToolOutput, String>>,
    /// Whether `run` notices an interruption by itself, and must be left to tidy up.
    pub(crate) stops_itself: bool,
}

impl<'a> Plan<'a> {
    pub fn new(
        summary: String,
        actions: Vec<Action>,
        run: impl Future<Output = Result<ToolOutput, String>> + Send + 'a,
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

#[derive(Debug, Default)]
pub struct ToolOutput {
    pub text: String,
    pub image: Option<Content>,
    pub is_error: bool,
    /// The files that it read or changed.
    pub touched: Vec<PathBuf>,
    pub change: Option<Change>,
    /// What the model knows of a file once it has this result.
    pub seen: Option<Seen>,
    /// Stored together with the result.
    pub(crate) events: Vec<(Actor, EventKind)>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }

    pub fn showing(self, image: Content) -> Self {
        Self { image: Some(image), ..self }
    }

    pub fn changing(self, change: Change) -> Self {
        Self { touched: vec![change.path.clone()], change: Some(change), ..self }
    }
}

/// A schema from `(name, type)` pairs, where a name that ends in `?` is optional. Every request pays
/// for it, so parameters are explained in the description, and only when their names do not suffice.
pub fn spec(name: &str, description: &str, parameters: &[(&str, &str)]) -> ToolSpec {
    let property = |(name, kind): &(&str, &str)| {
        let schema = match *kind {
            "strings" => json!({"type": "array", "items": {"type": "string"}}),
            kind => json!({"type": kind}),
        };
        (name.trim_end_matches('?').to_string(), schema)
    };
    let properties: Map<String, Value> = parameters.iter().map(property).collect();
    let required: Vec<&str> =
        parameters.iter().map(|(name, _)| *name).filter(|it| !it.ends_with('?')).collect();
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    ToolSpec { name: name.into(), description: description.into(), parameters }
}
