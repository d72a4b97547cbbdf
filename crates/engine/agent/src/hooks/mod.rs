//! Runs the hooks of an event, and reads what they decide as Claude Code would.

mod answer;
mod payload;
mod running;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use gremio_catalog::HookEvent;
use gremio_sys::lock;
pub(crate) use payload::{HookedCall, tool_input};
pub(crate) use running::Answers;
use running::Occasion;
use serde_json::{Value, json};

use crate::composer::Message;
use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{Host, Segment, ToolContext, ToolOutput, Trigger, TurnError};

/// How often a `Stop` hook may send the agent back to work in one turn.
const MAX_OBJECTIONS: u32 = 8;

/// The commands of the hooks marked `once` that have run.
#[derive(Default)]
pub(crate) struct SpentHooks {
    commands: Mutex<HashSet<String>>,
}

impl SpentHooks {
    /// Marks a command as run, and returns whether this is its first time.
    fn spend(&self, command: &str) -> bool {
        lock(&self.commands).insert(command.into())
    }

    pub fn add_all(&self, other: &Self) {
        let commands = lock(&other.commands).clone();
        lock(&self.commands).extend(commands);
    }
}

/// Why the model's context starts afresh, which `SessionStart` hooks are told.
#[derive(Clone, Copy)]
pub(crate) enum SessionSource {
    Startup,
    Resume,
    Compact,
}

/// The hooks of one turn, with a method for each moment at which they run.
pub(crate) struct Hooks {
    pub host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub context: Arc<ToolContext>,
    pub spent: Arc<SpentHooks>,
    /// It is set by a hook that answers `continue: false`.
    pub stop_reason: Mutex<Option<String>>,
}

impl Hooks {
    /// Why the turn must end, if a hook has asked for that.
    pub fn stop_reason(&self) -> Option<String> {
        lock(&self.stop_reason).clone()
    }

    /// Returns what the hooks add to the model's context.
    pub async fn session_start(&self, source: SessionSource) -> Option<Segment> {
        let source = match source {
            SessionSource::Startup => "startup",
            SessionSource::Resume => "resume",
            SessionSource::Compact => "compact",
        };
        let fields = || json!({"source": source, "model": self.scope.model.id});
        self.fire(Occasion::about(HookEvent::SessionStart, source), fields).await.context_segment()
    }

    pub async fn session_end(&self) {
        let fields = || json!({"reason": "other"});
        self.fire(Occasion::about(HookEvent::SessionEnd, "other"), fields).await;
    }

    /// Returns what the hooks add to a subagent's context.
    pub async fn subagent_start(&self) -> Option<Segment> {
        let occasion = Occasion::about(HookEvent::SubagentStart, &self.scope.agent.name);
        self.fire(occasion, Value::default).await.context_segment()
    }

    /// Puts a person's message to the hooks, and returns what they add to it.
    pub async fn before_message(&self, message: &Message) -> Result<Option<Segment>, TurnError> {
        let fields = || json!({"prompt": message.joined(&message.text)});
        let answers = self.fire(Occasion::of(HookEvent::UserPromptSubmit), fields).await;
        match answers.block_reason() {
            Some(reason) => Err(TurnError::MessageBlocked { reason }),
            None => Ok(answers.context_segment()),
        }
    }

    pub async fn before_compaction(&self, trigger: Trigger, focus: &str) {
        let trigger = if trigger == Trigger::Manual { "manual" } else { "auto" };
        let fields = || json!({"trigger": trigger, "custom_instructions": focus});
        self.fire(Occasion::about(HookEvent::PreCompact, trigger), fields).await;
    }

    /// Returns why the hooks will not let the agent stop yet, after so many earlier objections.
    pub async fn before_stop(&self, answer: &str, objections: u32) -> Option<String> {
        let occasion = if self.scope.is_subagent() {
            Occasion::about(HookEvent::SubagentStop, &self.scope.agent.name)
        } else {
            Occasion::of(HookEvent::Stop)
        };
        let fields =
            || json!({"stop_hook_active": objections > 0, "last_assistant_message": answer});
        let reason = self.fire(occasion, fields).await.block_reason()?;
        if objections < MAX_OBJECTIONS {
            return Some(reason);
        }
        let notice = format!("the turn ended after {MAX_OBJECTIONS} objections, though {reason}");
        self.journal.notice(&notice).await;
        None
    }

    /// Puts a call to the hooks before the rules judge it.
    pub async fn before_call(&self, call: &HookedCall<'_>) -> Answers {
        let fields = || call.fields(&self.scope.places, None);
        self.fire(Occasion::of_call(HookEvent::PreToolUse, call), fields).await
    }

    /// Lets the hooks answer a question before a person is asked it.
    pub async fn before_asking(&self, call: &HookedCall<'_>) -> Answers {
        let fields = || call.fields(&self.scope.places, None);
        self.fire(Occasion::of_call(HookEvent::PermissionRequest, call), fields).await
    }

    /// Puts a call's result to the hooks, which may replace it or have it withheld.
    pub async fn after_call(&self, call: &HookedCall<'_>, output: &mut ToolOutput) -> Answers {
        let places = &self.scope.places;
        let event =
            if output.is_error { HookEvent::PostToolUseFailure } else { HookEvent::PostToolUse };
        let fields = || call.fields(places, Some(output));
        let mut answers = self.fire(Occasion::of_call(event, call), fields).await;
        // Each hook saw the original, so the second would put back what the first took out. Every
        // hook after the first is therefore asked again, about the result as it then stands.
        let replacements = std::mem::take(&mut answers.replacements);
        for (index, (hook, mut text)) in replacements.into_iter().enumerate() {
            if index > 0 {
                let mut again = self.run(event, &[hook], call.fields(places, Some(output))).await;
                answers.withheld = answers.withheld.or(again.withheld);
                let Some((_, newer)) = again.replacements.pop() else { continue };
                text = newer;
            }
            output.text = text;
            output.image = None;
        }
        if let Some(reason) = answers.withheld.take() {
            output.text = format!("The call ran, but its result is withheld, as {reason}");
            output.image = None;
        }
        answers
    }
}
