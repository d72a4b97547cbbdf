//! One custom tool, and what a call of it goes through whatever its language.

use gremio_catalog::permission::{Action, Subject};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput};
use gremio_catalog::ToolFile;
use gremio_llm::{Content, ToolSpec};
use gremio_sys::text;
use gremio_toolhost::{Definition, EntryPoint};
use serde_json::Value;

use super::access::{Access, Needs};
use super::cache::Source;
use super::caller::Caller;
use super::{Shared, module, script};
use crate::files;

pub(super) struct CustomTool {
    pub definition: Definition,
    /// The file as it was when the tool was last described differently, so its `digest` may be old.
    pub file: ToolFile,
    pub skill: Option<String>,
    key: String,
    /// This is set once it has shown that it needs more of the network than `fetch`.
    pub wants_network: AtomicBool,
    pub shared: Arc<Shared>,
}

pub(super) struct Call<'a> {
    pub tool: &'a CustomTool,
    pub arguments: Value,
    pub access: Access,
    pub caller: Caller<'a>,
    needs: Needs,
}

/// What a call gave.
#[derive(Default)]
pub struct Reply {
    pub text: String,
    pub image: Option<Content>,
    pub title: Option<String>,
    pub metadata: Value,
    /// The end of what the tool printed besides its result.
    pub printed: String,
}

/// Why a call failed, as text for whoever called the tool.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// There is no such tool, or the arguments do not fit it.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Failed(String),
}

impl From<ToolError> for CallError {
    fn from(error: ToolError) -> Self {
        Self::Failed(error.to_string())
    }
}

impl Reply {
    /// Shows the model `bytes` if they are its first image, and otherwise says that it does not.
    pub(super) fn attach(&mut self, bytes: &[u8]) {
        let note = match files::image_of(bytes) {
            Ok(Some(image)) if self.image.is_none() => {
                self.image = Some(image);
                "an image is attached".into()
            }
            Ok(Some(_)) => "an image was left out: only the first is shown".into(),
            Ok(None) => "an attachment was left out: it is no PNG, JPEG, GIF or WebP".into(),
            Err(why) => why.to_string(),
        };
        add_note(&mut self.text, &note);
    }
}

pub(super) fn add_note(text: &mut String, note: &str) {
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    *text += &format!("{separator}[{note}]");
}

impl CustomTool {
    pub fn new(definition: Definition, (file, skill): Source, shared: &Arc<Shared>) -> Self {
        let file = file.clone();
        let skill = skill.map(String::from);
        let shared = shared.clone();
        // Rules and lists of tools that say `web_search` are read as being about `websearch`.
        let mut key = definition.name.clone();
        if key != "websearch" && gremio_catalog::builtin_tools(&key) == ["websearch"] {
            key += "|websearch";
        }
        Self { key, definition, file, skill, wants_network: AtomicBool::new(false), shared }
    }

    /// Fails with what is wrong with the arguments. The call's `access.actions` are yet to be
    /// allowed.
    pub fn prepare<'a>(
        &'a self,
        arguments: Value,
        caller: Caller<'a>,
    ) -> Result<Call<'a>, ToolError> {
        let arguments =
            self.definition.check_arguments(arguments).map_err(|error| error.to_string())?;
        let mut needs = match self.definition.entry {
            EntryPoint::Script { network, writes } => Needs { network, writes },
            EntryPoint::Export { .. } => Needs { network: false, writes: true },
        };
        // Each failure for want of it earns one question, so a refusal does not disable the tool.
        needs.network |= self.wants_network.swap(false, Ordering::Relaxed);
        let access = Access::new(&self.shared.runner, caller, needs, Some(&self.file));
        Ok(Call { tool: self, arguments, access, caller, needs })
    }
}

impl Call<'_> {
    pub async fn run(mut self) -> Result<Reply, CallError> {
        let tool = self.tool;
        let caller = self.caller;
        let mut watch = None;
        if let Caller::Agent(context) = caller
            && self.access.edits()
        {
            watch = Some((tool.shared.recorder.before_command(context).await, context));
        }
        tool.wants_network.fetch_or(self.needs.network, Ordering::Relaxed);
        let mut result = match &tool.definition.entry {
            EntryPoint::Export { key, .. } => module::run(&mut self, key).await,
            EntryPoint::Script { .. } => script::run(&self).await,
        };
        if let Some((watch, context)) = watch {
            watch.end(context).await;
        }
        // An agent's turn asks about these after every call.
        if let Caller::Person(person) = caller {
            for file in tool.shared.runner.sandbox.take_set_aside() {
                (person.notice)(&crate::runner::explain_set_aside(&file, caller.places()));
            }
        }
        let is_closed = self.needs.writes && !self.access.edits();
        match &mut result {
            Ok(reply) if is_closed && tool.shared.runner.sandbox.discards_writes() => {
                let note = "you may not change the project, so any change to it was discarded";
                add_note(&mut reply.text, note);
            }
            Err(CallError::Failed(text)) if self.access.lacked_network(text) => {
                tool.wants_network.store(true, Ordering::Relaxed);
                let remedy = match caller {
                    Caller::Agent(_) => "call the tool again to ask the user for it",
                    Caller::Person(_) => "pass --network to give it",
                };
                add_note(text, &format!("the sandbox has no network; {remedy}"));
            }
            _ => {}
        }
        result
    }

    pub fn timed_out(&self) -> String {
        format!(
            "`{}` timed out after {} s and was stopped; `tool_timeout` in gremio.toml sets the \
             limit",
            self.tool.definition.name,
            self.caller.timeout().as_secs()
        )
    }
}

impl Tool for CustomTool {
    fn name(&self) -> &str {
        &self.definition.name
    }

    fn key(&self) -> &str {
        &self.key
    }

    fn spec(&self) -> ToolSpec {
        let Definition { name, description, parameters, .. } = self.definition.clone();
        ToolSpec { name, description, parameters }
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let call = self.prepare(arguments.to_json(), Caller::Agent(context))?;
        let summary = text::one_line(&call.arguments.to_string(), 200);
        let actions =
            [&[Action::new(self.key(), Subject::Tool)], &call.access.actions[..]].concat();
        let run = async move {
            let Reply { text, image, .. } = call.run().await.map_err(|error| match error {
                CallError::Invalid(why) => format!("Invalid call to `{}`: {why}.", self.name()),
                CallError::Failed(message) => message,
            })?;
            let mut output =
                ToolOutput::text(if text.is_empty() { "[no output]".into() } else { text });
            output.image = image;
            Ok(output)
        };
        let mut plan = Plan::new(summary, actions, run);
        plan.warning = self.shared.runner.caveat();
        Ok(plan)
    }
}
