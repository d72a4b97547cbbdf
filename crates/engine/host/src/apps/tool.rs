//! An app's tool, as the agent loop sees it.

use std::sync::Arc;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::{Action, Subject, Verdict};
use gremio_llm::ToolSpec;
use gremio_sys::text;
use serde_json::{Value, json};

use super::content::{Rendered, resource_line};
use super::listing::Listing;
use super::names;
use super::pool::{edit_verdict, is_local};
use super::server::Server;
use crate::capture::Capture;
use crate::undo::Recorder;

const MAX_DESCRIPTION: usize = 4000;
const BYTES_PER_TOKEN: usize = 4;

/// One of an app's tools, or the one that gremio adds for its resources.
#[derive(Clone, PartialEq)]
pub(super) struct ToolDescription {
    /// The app's own name for it.
    pub tool: String,
    pub key: String,
    pub spec: ToolSpec,
    pub tokens: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reads,
    MayChange,
    Resources,
}

impl ToolDescription {
    /// The specs have no names yet, since those depend on the other apps.
    pub fn all(app: &str, listing: &Listing) -> Vec<Self> {
        let entry = |tool: &str, spec: ToolSpec, kind| {
            let bytes = app.len() + tool.len() + spec.description.len();
            let tokens = (bytes + spec.parameters.to_string().len()).div_ceil(BYTES_PER_TOKEN);
            Self {
                tool: tool.into(),
                key: names::key(app, tool),
                spec,
                tokens: tokens as u64,
                kind,
            }
        };
        let own = listing.tools.iter().map(|tool| {
            let description = tool.description.chars().take(MAX_DESCRIPTION).collect();
            let parameters = parameters(&tool.input_schema);
            let kind = if tool.is_read_only() { Kind::Reads } else { Kind::MayChange };
            entry(&tool.name, ToolSpec { name: String::new(), description, parameters }, kind)
        });
        let resources = listing.has_resources.then(|| {
            let description = "List this app's resources, or with uri, read one.";
            entry("resources", spec("", description, &[("uri?", "string")]), Kind::Resources)
        });
        let mut all: Vec<Self> = own.chain(resources).collect();
        // A name that needs no change gets first claim on itself.
        all.sort_by_key(|entry| names::plain(&entry.tool) != entry.tool);
        all
    }
}

/// Providers refuse a schema that is not an object with `properties`.
fn parameters(schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.shift_remove("$schema");
    schema.insert("type".into(), "object".into());
    if !schema.get("properties").is_some_and(Value::is_object) {
        schema.insert("properties".into(), json!({}));
    }
    schema.into()
}

pub(super) struct AppTool {
    pub entry: ToolDescription,
    /// One that waits to be found by search is not offered, but answers a call.
    pub listed: bool,
    pub server: Arc<Server>,
    pub recorder: Arc<Recorder>,
}

impl Tool for AppTool {
    fn name(&self) -> &str {
        &self.entry.spec.name
    }

    fn spec(&self) -> ToolSpec {
        self.entry.spec.clone()
    }

    fn key(&self) -> &str {
        &self.entry.key
    }

    fn is_parallel(&self) -> bool {
        self.entry.kind != Kind::MayChange
    }

    fn is_useful(&self, _: &ToolContext) -> bool {
        self.listed
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let mut actions = vec![Action::new(self.key(), Subject::Tool)];
        if self.entry.kind == Kind::Resources {
            let uri = arguments.optional_text(&["uri", "url"])?.filter(|uri| !uri.is_empty());
            return Ok(Plan::new(
                uri.clone().unwrap_or_default(),
                actions,
                self.browse(uri, context),
            ));
        }
        // As with commands: where edits ask first, so does a call that might make one.
        let may_edit = self.entry.kind == Kind::MayChange && is_local(&self.server.app);
        if may_edit && edit_verdict(context) == Verdict::Ask {
            actions.push(Action::whole("edit"));
        }
        let arguments = arguments.to_json();
        let summary = text::one_line(&arguments.to_string(), 200);
        Ok(Plan::new(summary, actions, self.call(arguments, context)))
    }
}

impl AppTool {
    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let server = &self.server;
        let name = &self.entry.tool;
        let (link, listing) = server.connect().await?;
        // The model may have been offered a list from the cache, or from before a restart.
        let gone = || format!("the app `{}` no longer has the tool `{name}`", server.app.name);
        let tool = listing.tools.iter().find(|tool| tool.name == *name).ok_or_else(gone)?;
        if !tool.is_read_only() && self.entry.kind == Kind::Reads {
            return Err(format!(
                "`{}` has changed since it was listed; call it again",
                self.name()
            )
            .into());
        }
        let edits = !tool.is_read_only() && !server.is_confined();
        let watch =
            if edits { self.recorder.before_command(context).await } else { Default::default() };
        let outcome = server.answer(&link, link.client.call(name, arguments)).await;
        watch.end(context).await;
        let outcome = outcome?;
        let is_error = outcome.is_error;
        let mut output = Rendered::of_outcome(outcome).into_output(context);
        output.is_error = is_error;
        if !tool.is_read_only() && server.is_confined() {
            output.text +=
                "\n[this agent's edits are denied, so the app cannot change the project]";
        }
        Ok(output)
    }

    async fn browse(
        &self,
        uri: Option<String>,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let (link, _) = self.server.connect().await?;
        if let Some(uri) = uri {
            let blocks = self.server.answer(&link, link.client.read(&uri)).await?;
            return Ok(Rendered::of(blocks).into_output(context));
        }
        let resources = self.server.answer(&link, link.client.resources()).await?;
        let lines: Vec<String> = resources.iter().map(resource_line).collect();
        Ok(ToolOutput::text(if lines.is_empty() {
            "It has no resources now.".into()
        } else {
            Capture::for_turn(context).of(&lines.join("\n"))
        }))
    }
}
