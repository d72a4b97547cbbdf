//! Runs the hooks of an event, and reads what they decide as Claude Code would.

mod answer;
mod calls;

use std::pin::pin;
use std::time::Duration;

use futures_util::future::join_all;
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Hook, HookEvent};
use gremio_sys::text;
use serde_json::{Value, json};

use self::answer::{Answer, Decision};
use crate::journal::lock;
use crate::{HookOutput, Segment, Turn};

/// When people are first told that a hook is still running, and how often after that.
const FIRST_REMINDER: Duration = Duration::from_secs(5);
const LATER_REMINDERS: Duration = Duration::from_secs(60);

/// What all the hooks of one event said.
#[derive(Default)]
pub(crate) struct Said {
    /// Reasons to refuse what was about to happen, or to object to what has.
    pub blocks: Vec<String>,
    /// For the model.
    pub context: Vec<String>,
    pub permission: Option<Verdict>,
    pub updated_input: Option<Value>,
    /// What each hook would put in place of a call's result.
    replacements: Vec<(Hook, String)>,
    /// Why the model must not see a call's result: a hook that had to check it did not.
    withheld: Option<String>,
}

impl Said {
    pub fn block(&self) -> Option<String> {
        (!self.blocks.is_empty()).then(|| self.blocks.join("\n"))
    }

    pub fn segment(&self) -> Option<Segment> {
        (!self.context.is_empty()).then(|| Segment::message("hook", &self.context.join("\n")))
    }
}

impl Turn {
    /// `subject` is what matchers are tested against, for the events that have one.
    pub(crate) async fn fire(
        &self,
        event: HookEvent,
        subject: Option<&str>,
        actions: &[Action],
        fields: impl FnOnce() -> Value,
    ) -> Said {
        let hooks = self.hooks_for(event, subject, actions);
        if hooks.is_empty() || self.shared.is_dry_run {
            return Said::default();
        }
        self.run_hooks(event, &hooks, fields()).await
    }

    async fn run_hooks(&self, event: HookEvent, hooks: &[Hook], fields: Value) -> Said {
        let mut payload = json!({
            "session_id": self.family.id.thread,
            "transcript_path": "",
            "cwd": self.places.cwd,
            "permission_mode": if self.agent.name == "plan" { "plan" } else { "default" },
            "hook_event_name": event,
        });
        if self.family.depth > 0 {
            (payload["agent_id"], payload["agent_type"]) =
                (json!(self.thread()), json!(self.agent.name));
        }
        for (key, value) in fields.as_object().into_iter().flatten() {
            payload[key] = value.clone();
        }
        let payload = payload.to_string();
        let run = |hook| self.run_hook(hook, &payload);
        let outputs = join_all(hooks.iter().map(run));
        // The last event comes after an interruption too.
        let outputs = if event == HookEvent::SessionEnd {
            Some(outputs.await)
        } else {
            self.cancel.run_until_cancelled(outputs).await
        };
        let mut said = Said::default();
        let Some(outputs) = outputs else {
            let must_check =
                event == HookEvent::PostToolUse || hooks.iter().any(|hook| hook.blocks_on_failure);
            if must_check && hooks.iter().any(|hook| !hook.detached) {
                said.withheld = Some("the user interrupted the hooks that check it.".into());
            }
            return said;
        };
        for (hook, output) in hooks.iter().zip(outputs) {
            for warning in self.hear(hook, Answer::read(output), &mut said) {
                self.notice(&warning).await;
            }
        }
        said
    }

    fn hooks_for(&self, event: HookEvent, subject: Option<&str>, actions: &[Action]) -> Vec<Hook> {
        let catalog = self.catalog();
        let skills = self.active_skills();
        let own = self.agent.hooks.iter().chain(skills.iter().flat_map(|skill| &skill.hooks));
        // In a subagent's own file, `Stop` is about that subagent.
        let own = own.filter(|hook| {
            hook.event == event || (hook.event, event) == (HookEvent::Stop, HookEvent::SubagentStop)
        });
        let mut hooks: Vec<Hook> = Vec::new();
        for hook in catalog.hooks.iter().filter(|hook| hook.event == event).chain(own) {
            let applies = hook.trusted
                && catalog.restrictions.allows_hook(hook)
                && subject.is_none_or(|name| hook.matches(name))
                && hook
                    .condition
                    .as_ref()
                    .is_none_or(|rules| rules.is_about_any(actions, &self.places.root));
            let is_new = !hooks.iter().any(|known| {
                (&known.command, &known.plugin_root) == (&hook.command, &hook.plugin_root)
            });
            if applies
                && is_new
                && (!hook.once || lock(&self.shared.spent_hooks).insert(hook.command.clone()))
            {
                hooks.push(hook.clone());
            }
        }
        hooks
    }

    async fn run_hook(&self, hook: &Hook, payload: &str) -> Result<HookOutput, String> {
        if !hook.is_intact(&self.places) {
            // Hooks run outside the sandbox, so the model must not get to choose their code. Nor may
            // it get rid of a guard that way.
            let changed = "its script changed during this run, so it waits for the next";
            return match hook.event {
                HookEvent::PreToolUse | HookEvent::PermissionRequest => {
                    Ok(HookOutput { code: Some(2), stdout: String::new(), stderr: changed.into() })
                }
                _ => Err(changed.into()),
            };
        }
        let mut running = pin!(self.shared.host.run_hook(self, hook, payload));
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
                self.name_of(hook),
                waited.as_secs(),
                hook.timeout_seconds
            );
            self.notice(&reminder).await;
        }
    }

    fn name_of(&self, hook: &Hook) -> String {
        format!(
            "the {:?} hook `{}` in {}",
            hook.event,
            text::one_line(&hook.command, 80),
            self.places.show(&hook.origin.path)
        )
    }

    /// Adds one hook's answer to what was said, and returns the warnings for people.
    fn hear(&self, hook: &Hook, answer: Answer, said: &mut Said) -> Vec<String> {
        let name = self.name_of(hook);
        let mut warnings = Vec::from_iter(answer.system_message);
        match answer.failure {
            Some(cause) if hook.blocks_on_failure => {
                let reason = format!("{name} failed, and its `onFailure` is `block`: {cause}");
                warnings.push(reason.clone());
                if matches!(hook.event, HookEvent::PostToolUse | HookEvent::PostToolUseFailure) {
                    said.withheld = Some(reason);
                } else {
                    said.blocks.push(reason);
                }
            }
            Some(cause) => warnings.push(format!("{name} failed, which blocks nothing: {cause}")),
            None => {}
        }
        if let Some(reason) = answer.stop_reason {
            *lock(&self.stopped_by_hook) = Some(format!("{name} says: {reason}"));
        }
        match answer.decision {
            Some(Decision::Block(reason)) => said.blocks.push(format!("{name} says: {reason}")),
            Some(Decision::Ask) => said.permission = Some(Verdict::Ask),
            Some(Decision::Allow) => said.permission = said.permission.or(Some(Verdict::Allow)),
            None => {}
        }
        if matches!(hook.event, HookEvent::SessionStart | HookEvent::UserPromptSubmit) {
            said.context.extend(answer.plain_output);
        }
        said.context.extend(answer.context);
        said.updated_input = answer.updated_input.or(said.updated_input.take());
        said.replacements.extend(answer.replacement.map(|text| (hook.clone(), text)));
        warnings
    }
}
