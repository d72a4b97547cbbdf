//! Runs the tool calls of a reply.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use futures_util::future::join_all;
use gremio_catalog::permission::{Subject, Verdict, wildcard};
use gremio_catalog::secret::MASK_START;
use gremio_catalog::{HookEvent, builtin_tools};
use gremio_llm::{Content, Reply, Stop, ToolCall};
use gremio_sys::text;

use crate::gate::Question;
use crate::journal::lock;
use crate::turn::Halt;
use crate::{Actor, Arguments, EventKind, Plan, StoreError, Tool, ToolOutput, Turn};

const MAX_PARALLEL_CALLS: usize = 32;

pub(crate) struct Step {
    /// Of its calls and their results.
    pub fingerprint: u64,
    pub all_failed: bool,
}

/// A call that may run.
struct Admitted<'a> {
    plan: Plan<'a>,
    arguments: Arguments,
    /// What its hooks want the model to know.
    context: Vec<String>,
}

impl Turn {
    /// Neighbouring parallel calls run together.
    pub(crate) async fn run_calls(&self, reply: &Reply) -> Result<Step, Halt> {
        let calls: Vec<&ToolCall> = reply.calls().collect();
        let is_parallel =
            |call: &ToolCall| self.tool(&call.name).is_some_and(|tool| tool.is_parallel());
        let mut fingerprint = DefaultHasher::new();
        let mut all_failed = true;
        let groups = calls.chunk_by(|one, next| is_parallel(one) && is_parallel(next));
        for group in groups.flat_map(|group| group.chunks(MAX_PARALLEL_CALLS)) {
            let results = join_all(group.iter().map(|call| self.run_call(call, reply.stop))).await;
            for (call, result) in group.iter().zip(results) {
                let (text, is_error) = result?;
                (&call.name, &call.arguments).hash(&mut fingerprint);
                // That note names a file that is new each time.
                let lines = text.lines().filter(|line| !line.starts_with("[output truncated"));
                lines.for_each(|line| line.hash(&mut fingerprint));
                all_failed &= is_error;
            }
            if self.cancel.is_cancelled() {
                return Err(Halt::Interrupted);
            }
        }
        Ok(Step { fingerprint: fingerprint.finish(), all_failed })
    }

    /// Returns the result's text and whether it is an error, which the model reads. Only the log can fail.
    async fn run_call(&self, call: &ToolCall, stop: Stop) -> Result<(String, bool), StoreError> {
        let output = match self.tool(&call.name) {
            Some(tool) => match self.admit(&*tool, call, stop).await {
                Ok(admitted) => self.run_admitted(&*tool, call, admitted).await?,
                Err(refusal) => ToolOutput::error(refusal),
            },
            None => {
                let offered: Vec<String> =
                    self.journal.history().tools.iter().map(|tool| tool.name.clone()).collect();
                ToolOutput::error(format!(
                    "Unknown tool `{}`. The tools are: {}.",
                    text::one_line(&call.name, 80),
                    offered.join(", ")
                ))
            }
        };
        let ToolOutput { text, image, is_error, touched, change, seen, mut events } = output;
        let content = [Some(Content::text(&text)), image].into_iter().flatten().collect();
        let call_id = call.id.clone();
        let tool = call.name.clone();
        events.push((
            Actor::Gremio,
            EventKind::ToolFinished { call_id, tool, content, is_error, touched, change, seen },
        ));
        self.journal.record_all(events).await?;
        Ok((text, is_error))
    }

    /// Validates a call, then puts it to the hooks, the rules and a person, in that order.
    async fn admit<'a>(
        &'a self,
        tool: &'a dyn Tool,
        call: &ToolCall,
        stop: Stop,
    ) -> Result<Admitted<'a>, String> {
        let name = tool.name();
        let invalid = |error| format!("Invalid call to `{}`: {error}.", tool.name());
        let mut arguments = Arguments::parse(&call.arguments).map_err(|error| match stop {
            Stop::Length => {
                "Your output limit cut the arguments short; do it in smaller calls.".into()
            }
            _ => invalid(error),
        })?;
        arguments.convert(&tool.spec().parameters);
        if let Some(reason) = self.withholds(tool) {
            return Err(format!("Permission denied: `{name}` is not available, as {reason}."));
        }
        let mut plan = self.plan_call(tool, &arguments).map_err(invalid)?;
        if let Some(unmasked) = self.unmasked(tool, &arguments, &plan)? {
            arguments = unmasked;
            plan = self.plan_call(tool, &arguments).map_err(invalid)?;
        }
        self.warn(&plan).await;
        let subject = Some(Self::hook_name(tool));
        let fields = || self.hook_fields(tool, &call.id, &arguments, None);
        let said = self.fire(HookEvent::PreToolUse, subject, &plan.actions, fields).await;
        if let Some(reason) = said.block().or(lock(&self.stopped_by_hook).clone()) {
            return Err(format!("Permission denied: {reason}"));
        }
        if let Some(input) = said.updated_input {
            arguments = Arguments::try_from(input).map_err(invalid)?;
            plan = self.plan_call(tool, &arguments).map_err(invalid)?;
        }
        // A hook's `allow` answers what would be asked, and lifts no denial.
        let question = match (self.question(&plan.summary, &plan.actions)?, said.permission) {
            (_, Some(Verdict::Allow)) => None,
            (question, None) => question,
            // No grant would keep the hook from asking again.
            (question, Some(_)) => {
                let reason = question
                    .map_or(format!("a hook asks for approval of `{name}`"), |it| it.reason);
                Some(Question { reason, ..Question::default() })
            }
        };
        if let Some(mut question) = question {
            let fields = || self.hook_fields(tool, &call.id, &arguments, None);
            let answer =
                self.fire(HookEvent::PermissionRequest, subject, &plan.actions, fields).await;
            match (answer.block(), answer.permission) {
                (Some(reason), _) => return Err(format!("Permission denied: {reason}")),
                (None, Some(Verdict::Allow)) => {}
                (None, _) => {
                    question.call_id = Some(call.id.clone());
                    question.change = plan.preview.take().and_then(|preview| preview());
                    self.ask_person(name, &plan.summary, question).await?
                }
            }
        }
        if self.cancel.is_cancelled() {
            Err("Interrupted by the user before it ran.".into())
        } else {
            Ok(Admitted { plan, arguments, context: said.context })
        }
    }

    /// The arguments with secrets in place of their masks, if they hold any.
    fn unmasked(
        &self,
        tool: &dyn Tool,
        arguments: &Arguments,
        plan: &Plan,
    ) -> Result<Option<Arguments>, String> {
        let mut values = arguments.to_json();
        let is_inert = gremio_catalog::tools::named(tool.name()).is_some_and(|row| row.is_inert);
        if is_inert || !values.to_string().contains(MASK_START) {
            return Ok(None);
        }
        let file = plan.actions.iter().find_map(|action| match &action.subject {
            Subject::Path(path) if tool.key() == "edit" => Some(path.as_path()),
            _ => None,
        });
        self.shared.host.unmask(&mut values, file)?;
        Arguments::try_from(values).map(Some)
    }

    async fn run_admitted(
        &self,
        tool: &dyn Tool,
        call: &ToolCall,
        admitted: Admitted<'_>,
    ) -> Result<ToolOutput, StoreError> {
        // After a power cut, the log must not say of a call that changed things that it never ran.
        let sync = !tool.is_parallel() && !admitted.plan.changes_nothing;
        let Admitted { plan: Plan { summary, actions, run, stops_itself, .. }, arguments, context } =
            admitted;
        let started =
            EventKind::ToolStarted { call_id: call.id.clone(), tool: tool.name().into(), summary };
        self.journal.store(vec![(self.actor(), started)], sync).await?;
        let result =
            if stops_itself { Some(run.await) } else { self.cancel.run_until_cancelled(run).await };
        let result =
            result.unwrap_or(Err("Interrupted by the user; it may have partly run.".into()));
        let mut output = result.unwrap_or_else(ToolOutput::error);
        let written = if tool.key() == "edit" { output.touched.clone() } else { Vec::new() };
        for note in self.shared.host.review_protected(self, &written).await {
            output.text += &format!("\n[{note}]");
        }
        lock(&self.written).extend(written);
        let said = self.fire_after_call(tool, &call.id, &arguments, &actions, &mut output).await;
        for remark in [context, said.context, said.blocks].concat() {
            output.text += &format!("\n\n<hook>{remark}</hook>");
        }
        Ok(output)
    }

    /// By its name, or by another harness's name for it.
    pub(crate) fn tool(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let tools = lock(&self.tools);
        let named = |name: &str| tools.iter().find(|tool| tool.name() == name).cloned();
        named(name).or_else(|| match builtin_tools(name) {
            [only] => named(only),
            _ => tools.iter().find(|tool| tool.key().split('|').any(|it| it == name)).cloned(),
        })
    }

    /// Why this agent may not call the tool at all, permissions aside.
    pub(crate) fn withholds(&self, tool: &dyn Tool) -> Option<String> {
        let listed = |names: &Vec<String>| {
            names.iter().any(|name| {
                name == tool.name()
                    || (tool.key() != "edit"
                        && tool.key().split('|').any(|it| wildcard(name, it, false)))
            })
        };
        if !self.agent.tools.as_ref().is_none_or(listed) {
            let file = self.places.show(&self.agent.origin.path);
            return Some(format!(
                "it is not among the `tools` of the agent `{}` in {file}",
                self.agent.name
            ));
        }
        if let Some(rule) = self.policy().removes(tool.name()).filter(|_| tool.name() != tool.key())
        {
            return Some(format!("it is taken away by {rule}"));
        }
        let too_small = self.is_too_small_for(tool);
        too_small.then(|| "this model is too small to be trusted with it (see `all_tools`)".into())
    }

    /// Answers the calls that a crash or an interruption left open. They are never run again.
    pub(crate) async fn close_open_calls(&self) -> Result<(), StoreError> {
        let close = |call: &crate::history::OpenCall| {
            let text = match call.started {
                Some(_) => {
                    "Interrupted: gremio stopped while this ran. It may have partly run; check before repeating it."
                }
                None => "Interrupted: this was not run.",
            };
            let call_id = call.id.clone();
            let tool = call.tool.clone();
            let content = vec![Content::text(text)];
            (
                Actor::Gremio,
                EventKind::ToolFinished {
                    call_id,
                    tool,
                    content,
                    is_error: true,
                    touched: Vec::new(),
                    change: None,
                    seen: None,
                },
            )
        };
        let events = self
            .journal
            .history()
            .open_calls
            .iter()
            .filter(|open_call| open_call.result.is_none())
            .map(close)
            .collect();
        self.journal.record_all(events).await
    }
}
