//! Finds the hooks that apply to an event, runs them, and joins their answers.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Hook, HookEvent};
use gremio_sys::{lock, text};
use serde_json::{Value, json};

use super::answer::{Answer, Decision};
use super::{HookedCall, Hooks};
use crate::{HookOutput, HostError, Segment};

/// People are first told that a hook is still running after this long.
const FIRST_REMINDER: Duration = Duration::from_secs(5);
const LATER_REMINDERS: Duration = Duration::from_secs(60);

const SCRIPT_CHANGED: &str = "its script changed during this run, so it waits for the next";

/// An event, with what decides whether a hook applies to it.
pub(super) struct Occasion<'a> {
    event: HookEvent,
    /// What matchers are tested against, for the events that have such a thing.
    subject: Option<&'a str>,
    /// What a hook's `if` is tested against.
    actions: &'a [Action],
}

impl<'a> Occasion<'a> {
    pub fn of(event: HookEvent) -> Self {
        Self { event, subject: None, actions: &[] }
    }

    pub fn about(event: HookEvent, subject: &'a str) -> Self {
        Self { event, subject: Some(subject), actions: &[] }
    }

    pub fn of_call(event: HookEvent, call: &'a HookedCall<'_>) -> Self {
        Self { event, subject: Some(call.tool_name()), actions: call.actions }
    }
}

/// What all the hooks of one event said.
#[derive(Default)]
pub(crate) struct Answers {
    /// Reasons to refuse what was about to happen, or to object to what has.
    pub blocks: Vec<String>,
    /// What the model is to be told.
    pub context: Vec<String>,
    pub permission: Option<Verdict>,
    pub updated_input: Option<Value>,
    /// What each hook would put in place of a call's result.
    pub(super) replacements: Vec<(Hook, String)>,
    /// Why the model must not see a call's result: a hook that had to check it did not.
    pub(super) withheld: Option<String>,
}

impl Answers {
    pub fn block_reason(&self) -> Option<String> {
        if self.blocks.is_empty() { None } else { Some(self.blocks.join("\n")) }
    }

    pub(super) fn context_segment(&self) -> Option<Segment> {
        if self.context.is_empty() {
            return None;
        }
        Some(Segment::message("hook", &self.context.join("\n")))
    }

    /// A result that hooks had to check is withheld when a person interrupts them.
    fn after_interruption(event: HookEvent, hooks: &[Hook]) -> Self {
        let must_check =
            event == HookEvent::PostToolUse || hooks.iter().any(|hook| hook.blocks_on_failure);
        let mut answers = Self::default();
        if must_check && hooks.iter().any(|hook| !hook.detached) {
            answers.withheld = Some("the user interrupted the hooks that check it.".into());
        }
        answers
    }

    /// Adds the answer of the hook that people know as `name`. Returns the warnings for them.
    fn add(&mut self, hook: &Hook, name: &str, answer: Answer) -> Vec<String> {
        let mut warnings = Vec::from_iter(answer.system_message);
        match answer.failure {
            Some(cause) if hook.blocks_on_failure => {
                let reason = format!("{name} failed, and its `onFailure` is `block`: {cause}");
                warnings.push(reason.clone());
                if matches!(hook.event, HookEvent::PostToolUse | HookEvent::PostToolUseFailure) {
                    self.withheld = Some(reason);
                } else {
                    self.blocks.push(reason);
                }
            }
            Some(cause) => warnings.push(format!("{name} failed, which blocks nothing: {cause}")),
            None => {}
        }
        match answer.decision {
            Some(Decision::Block(reason)) => self.blocks.push(format!("{name} says: {reason}")),
            Some(Decision::Ask) => self.permission = Some(Verdict::Ask),
            Some(Decision::Allow) => self.permission = self.permission.or(Some(Verdict::Allow)),
            None => {}
        }
        if matches!(hook.event, HookEvent::SessionStart | HookEvent::UserPromptSubmit) {
            self.context.extend(answer.plain_output);
        }
        self.context.extend(answer.context);
        if answer.updated_input.is_some() {
            self.updated_input = answer.updated_input;
        }
        if let Some(text) = answer.replacement {
            self.replacements.push((hook.clone(), text));
        }
        warnings
    }
}

impl Hooks {
    /// Runs the hooks that apply. `fields` is only called if there are any.
    pub(super) async fn fire(
        &self,
        occasion: Occasion<'_>,
        fields: impl FnOnce() -> Value,
    ) -> Answers {
        let hooks = self.hooks_for(&occasion);
        if hooks.is_empty() || self.scope.is_dry_run {
            return Answers::default();
        }
        self.run(occasion.event, &hooks, fields()).await
    }

    fn hooks_for(&self, occasion: &Occasion) -> Vec<Hook> {
        let Occasion { event, subject, actions } = *occasion;
        let catalog = self.scope.catalog();
        let skills = self.context.active_skills();
        let shared = catalog.hooks.iter().filter(|hook| hook.event == event);
        let own = self.scope.agent.hooks.iter().chain(skills.iter().flat_map(|skill| &skill.hooks));
        // In a subagent's own file, `Stop` is about that subagent.
        let own = own.filter(|hook| {
            hook.event == event
                || (hook.event == HookEvent::Stop && event == HookEvent::SubagentStop)
        });
        let root = &self.scope.places.root;
        let mut hooks: Vec<Hook> = Vec::new();
        for hook in shared.chain(own) {
            let applies = hook.trusted
                && catalog.restrictions.allows_hook(hook)
                && subject.is_none_or(|name| hook.matches(name))
                && hook.condition.as_ref().is_none_or(|rules| rules.is_about_any(actions, root));
            let is_repeat = hooks.iter().any(|known| {
                known.command == hook.command && known.plugin_root == hook.plugin_root
            });
            if applies && !is_repeat && (!hook.once || self.spent.spend(&hook.command)) {
                hooks.push(hook.clone());
            }
        }
        hooks
    }

    /// Runs the hooks side by side, and reads their answers in order.
    pub(super) async fn run(&self, event: HookEvent, hooks: &[Hook], fields: Value) -> Answers {
        let payload = self.payload(event, &fields);
        let start = Instant::now();
        let running = join_all(hooks.iter().map(|hook| self.run_one(hook, &payload)));
        // The last event comes after an interruption too.
        let outputs = if event == HookEvent::SessionEnd {
            Some(running.await)
        } else {
            self.scope.unless_interrupted(running).await
        };
        tracing::debug!(?event, count = hooks.len(), elapsed = ?start.elapsed(), "hooks ended");
        let Some(outputs) = outputs else { return Answers::after_interruption(event, hooks) };
        let mut answers = Answers::default();
        for (hook, output) in hooks.iter().zip(outputs) {
            let name = self.describe(hook);
            let answer = Answer::read(output);
            if let Some(reason) = &answer.stop_reason {
                *lock(&self.stop_reason) = Some(format!("{name} says: {reason}"));
            }
            for warning in answers.add(hook, &name, answer) {
                self.journal.notice(&warning).await;
            }
        }
        answers
    }

    /// The JSON that a hook reads on its standard input.
    fn payload(&self, event: HookEvent, fields: &Value) -> String {
        let agent = &self.scope.agent.name;
        let mut payload = json!({
            "session_id": self.scope.lineage.id.thread,
            "transcript_path": "",
            "cwd": self.scope.places.cwd,
            "permission_mode": if agent == "plan" { "plan" } else { "default" },
            "hook_event_name": event,
        });
        if self.scope.is_subagent() {
            payload["agent_id"] = json!(self.journal.thread);
            payload["agent_type"] = json!(agent);
        }
        for (key, value) in fields.as_object().into_iter().flatten() {
            payload[key] = value.clone();
        }
        payload.to_string()
    }

    async fn run_one(&self, hook: &Hook, payload: &str) -> Result<HookOutput, HostError> {
        if !hook.is_intact(&self.scope.places) {
            // Hooks run outside the sandbox, so the model must not get to choose their code. Nor
            // may it get rid of a guard that way, so a guard that cannot run blocks.
            let is_guard =
                matches!(hook.event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
            if !is_guard {
                return Err(SCRIPT_CHANGED.into());
            }
            let stderr = SCRIPT_CHANGED.into();
            return Ok(HookOutput { code: Some(2), stdout: String::new(), stderr });
        }
        let mut running = pin!(self.host.run_hook(&self.context, hook, payload));
        let mut pause = FIRST_REMINDER;
        let mut waited = Duration::ZERO;
        loop {
            if let Ok(output) = tokio::time::timeout(pause, &mut running).await {
                return output;
            }
            waited += pause;
            pause = LATER_REMINDERS;
            let reminder = format!(
                "waiting for {}, which has run for {} s and is stopped after {} s",
                self.describe(hook),
                waited.as_secs(),
                hook.timeout_seconds
            );
            self.journal.notice(&reminder).await;
        }
    }

    fn describe(&self, hook: &Hook) -> String {
        let command = text::one_line(&hook.command, 80);
        let file = self.scope.places.show(&hook.origin.path);
        format!("the {:?} hook `{command}` in {file}", hook.event)
    }
}
