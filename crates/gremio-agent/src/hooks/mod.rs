//! Runs the hooks of an event, and reads what they decide as Claude Code would.

mod calls;

use futures_util::future::join_all;
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Hook, HookEvent, text};
use serde_json::{Value, json};

use crate::journal::lock;
use crate::{HookOutput, Segment, Turn};

const MAX_TEXT_BYTES: usize = 10_000;

/// What all the hooks of one event said.
#[derive(Default)]
pub(crate) struct Said {
    /// Reasons to refuse what was about to happen, or to object to what has.
    pub blocks: Vec<String>,
    /// For the model.
    pub context: Vec<String>,
    pub permission: Option<Verdict>,
    pub updated_input: Option<Value>,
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
        let (hooks, mut said) = (self.hooks_for(event, subject, actions), Said::default());
        if hooks.is_empty() || self.shared.is_rehearsal {
            return said;
        }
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
        for (key, value) in fields().as_object().into_iter().flatten() {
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
        for (hook, output) in hooks.iter().zip(outputs.unwrap_or_default()) {
            if let Some(warning) = self.hear(hook, output, &mut said) {
                self.notice(&warning).await;
            }
        }
        said
    }

    fn hooks_for(&self, event: HookEvent, subject: Option<&str>, actions: &[Action]) -> Vec<Hook> {
        let (catalog, skills) = (self.catalog(), self.active_skills());
        let own = self.agent.hooks.iter().chain(skills.iter().flat_map(|skill| &skill.hooks));
        // In a subagent's own file, `Stop` is about that subagent.
        let own = own.filter(|hook| {
            hook.event == event || (hook.event, event) == (HookEvent::Stop, HookEvent::SubagentStop)
        });
        let mut hooks: Vec<Hook> = Vec::new();
        for hook in catalog.hooks.iter().filter(|hook| hook.event == event).chain(own) {
            let applies = hook.trusted
                && !catalog.hooks_off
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
        if hook.is_intact(&self.places) {
            return self.shared.host.run_hook(self, hook, payload).await;
        }
        // Hooks run outside the sandbox, so the model must not get to choose their code. Nor may it
        // get rid of a guard that way.
        let changed = "its script changed during this run, so it waits for the next";
        match hook.event {
            HookEvent::PreToolUse => {
                Ok(HookOutput { code: Some(2), stdout: String::new(), stderr: changed.into() })
            }
            _ => Err(changed.into()),
        }
    }

    /// Returns a warning for people.
    fn hear(
        &self,
        hook: &Hook,
        output: Result<HookOutput, String>,
        said: &mut Said,
    ) -> Option<String> {
        let cut = |text: &str| text[..text.floor_char_boundary(MAX_TEXT_BYTES)].trim().to_string();
        let named = format!(
            "the {:?} hook `{}` in {}",
            hook.event,
            text::one_line(&hook.command, 80),
            self.places.show(&hook.origin.path)
        );
        let HookOutput { code, stdout, stderr } = match output {
            Ok(output) => output,
            Err(cause) => return Some(format!("{named} did not run to its end: {cause}")),
        };
        match code {
            Some(0) => {}
            Some(2) => {
                said.blocks.push(format!("{named} says: {}", cut(&stderr)));
                return None;
            }
            _ => {
                return Some(format!(
                    "{named} failed, which blocks nothing: {}",
                    text::one_line(&stderr, 300)
                ));
            }
        }
        let Ok(answer @ Value::Object(_)) = serde_json::from_str(&stdout) else {
            let speaks =
                [HookEvent::SessionStart, HookEvent::UserPromptSubmit].contains(&hook.event);
            said.context.extend(Some(cut(&stdout)).filter(|text| speaks && !text.is_empty()));
            return None;
        };
        let specific = &answer["hookSpecificOutput"];
        let reasons = [
            &specific["permissionDecisionReason"],
            &specific["decision"]["message"],
            &answer["reason"],
            &answer["stopReason"],
        ];
        let reason = format!(
            "{named} says: {}",
            cut(reasons.into_iter().find_map(Value::as_str).unwrap_or("no"))
        );
        let decisions = [
            &specific["permissionDecision"],
            &specific["decision"]["behavior"],
            &answer["decision"],
        ];
        match decisions.into_iter().find_map(Value::as_str) {
            _ if answer["continue"] == false => *lock(&self.stopped_by_hook) = Some(reason),
            Some("deny" | "block") => said.blocks.push(reason),
            Some("ask" | "defer") => said.permission = Some(Verdict::Ask),
            Some("allow" | "approve") => said.permission = said.permission.or(Some(Verdict::Allow)),
            _ => {}
        }
        said.context.extend(specific["additionalContext"].as_str().map(cut));
        said.updated_input = specific.get("updatedInput").cloned().or(said.updated_input.take());
        answer["systemMessage"].as_str().map(cut)
    }
}
