//! Runs the tool calls of a reply. Every call takes this one path: it is planned, put to the hooks,
//! the rules and a person, stored as started, and only then run.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join_all;
use gremio_catalog::permission::{Action, Subject, Verdict};
use gremio_catalog::secret::MASK_START;
use gremio_llm::{Content, Reply, Stop, ToolCall};
use gremio_sys::text;

use crate::approvals::{Gate, INTERRUPTED_BEFORE_RUNNING, Question};
use crate::error::Halt;
use crate::hooks::{self, HookedCall, Hooks};
use crate::journal::{Batch, Journal};
use crate::scope::TurnScope;
use crate::subagents::ID_NOTE;
use crate::tool_set::{ToolSet, why_withheld};
use crate::{
    Actor, Arguments, EventKind, Host, Plan, StoreError, Tool, ToolContext, ToolError, ToolOutput,
};

/// What a model reads of a call that a person interrupted.
pub const INTERRUPTED_WHILE_RUNNING: &str = "Interrupted by the user; it may have partly run.";
const CRASHED_WHILE_RUNNING: &str = "Interrupted: gremio stopped while this ran. It may have \
    partly run; check before repeating it.";
const NEVER_STARTED: &str = "Interrupted: this was not run.";
const ARGUMENTS_CUT_SHORT: &str =
    "Your output limit cut the arguments short; do it in smaller calls.";

const MAX_PARALLEL_CALLS: usize = 32;

pub(crate) struct CallRunner {
    pub host: Arc<dyn Host>,
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub context: Arc<ToolContext>,
    pub gate: Arc<Gate>,
    pub hooks: Arc<Hooks>,
}

/// How the calls of one reply went.
pub(crate) struct CallsReport {
    /// A hash of the calls and their results.
    pub fingerprint: u64,
    pub all_failed: bool,
    /// The files that `write` and `edit` changed.
    pub written: Vec<PathBuf>,
}

/// A call that may run.
struct Admitted<'a> {
    plan: Plan<'a>,
    arguments: Arguments,
    /// The model's arguments that the tool did not ask for.
    ignored: Vec<String>,
    /// What its hooks want the model to know.
    hook_context: Vec<String>,
}

/// What the loop keeps of a call once its result is stored.
struct Finished {
    text: String,
    is_error: bool,
    written: Vec<PathBuf>,
}

impl CallRunner {
    /// Runs the calls in order. Neighbours whose tools are parallel run together.
    pub async fn run(&self, tools: &ToolSet, reply: &Reply) -> Result<CallsReport, Halt> {
        let calls: Vec<&ToolCall> = reply.calls().collect();
        let is_parallel =
            |call: &ToolCall| tools.get(&call.name).is_some_and(|tool| tool.is_parallel());
        let mut fingerprint = DefaultHasher::new();
        let mut all_failed = true;
        let mut written = Vec::new();
        let groups = calls.chunk_by(|one, next| is_parallel(one) && is_parallel(next));
        for group in groups.flat_map(|group| group.chunks(MAX_PARALLEL_CALLS)) {
            let running = group.iter().map(|call| self.run_call(tools, call, reply.stop));
            for (call, finished) in group.iter().zip(join_all(running).await) {
                let finished = finished?;
                hash_call(call, &finished.text, &mut fingerprint);
                all_failed &= finished.is_error;
                written.extend(finished.written);
            }
            if self.scope.is_interrupted() {
                return Err(Halt::Interrupted);
            }
        }
        Ok(CallsReport { fingerprint: fingerprint.finish(), all_failed, written })
    }

    /// Answers the calls that a crash or an interruption left open. They are never run again.
    pub async fn close_open_calls(&self) -> Result<(), StoreError> {
        let mut batch = Batch::default();
        for call in &self.journal.history().open_calls {
            if call.result.is_some() {
                continue;
            }
            let has_started = call.started.is_some();
            tracing::debug!(has_started, "closing a call that has no result");
            let text = if has_started { CRASHED_WHILE_RUNNING } else { NEVER_STARTED };
            batch
                .push(&Actor::Gremio, tool_finished(&call.id, &call.tool, ToolOutput::error(text)));
        }
        self.journal.record_all(batch).await
    }

    /// Whatever goes wrong with a call is its result. Only the log can fail.
    async fn run_call(
        &self,
        tools: &ToolSet,
        call: &ToolCall,
        stop: Stop,
    ) -> Result<Finished, StoreError> {
        self.scope.policy().forget_ignore_files();
        let mut written = Vec::new();
        let mut output = match tools.get(&call.name) {
            None => self.unknown_tool(&call.name),
            Some(tool) => match self.admit(&**tool, call, stop).await {
                Err(refusal) => {
                    tracing::debug!(tool = tool.name(), "call refused");
                    refusal.into()
                }
                Ok(mut admitted) => {
                    // Any other tool may take its arguments whole, without asking for each.
                    if !tools.is_builtin(tool)
                        || gremio_catalog::tools::named(tool.name()).is_none()
                    {
                        admitted.ignored.clear();
                    }
                    let output = self.run_admitted(&**tool, call, admitted).await?;
                    written = written_by(&**tool, &output).to_vec();
                    output
                }
            },
        };
        let finished = Finished { text: output.text.clone(), is_error: output.is_error, written };
        let mut batch = Batch::by(&self.scope.actor(), std::mem::take(&mut output.events));
        batch.push(&Actor::Gremio, tool_finished(&call.id, &call.name, output));
        self.journal.record_all(batch).await?;
        Ok(finished)
    }

    fn unknown_tool(&self, name: &str) -> ToolOutput {
        tracing::debug!("call to an unknown tool");
        let history = self.journal.history();
        let offered: Vec<&str> = history.tools.iter().map(|tool| tool.name.as_str()).collect();
        let name = text::one_line(name, 80);
        ToolOutput::error(format!("Unknown tool `{name}`. The tools are: {}.", offered.join(", ")))
    }

    /// Validates a call, then puts it to the hooks, the rules and a person, in that order.
    async fn admit<'a>(
        &'a self,
        tool: &'a dyn Tool,
        call: &ToolCall,
        stop: Stop,
    ) -> Result<Admitted<'a>, ToolError> {
        let mut arguments = read_arguments(tool, call, stop)?;
        if let Some(reason) = why_withheld(&self.scope, tool) {
            return Err(denied(&format!("`{}` is not available, as {reason}.", tool.name())));
        }
        let mut plan = self.plan(tool, &arguments)?;
        if let Some(unmasked) = self.unmasked(tool, &arguments, &plan)? {
            arguments = unmasked;
            plan = self.plan(tool, &arguments)?;
        }
        let ignored = arguments.ignored();
        if let Some(warning) = plan.warning.take() {
            self.journal.notice(&warning).await;
        }

        let hooked =
            HookedCall { tool, id: &call.id, arguments: &arguments, actions: &plan.actions };
        let said = self.hooks.before_call(&hooked).await;
        if let Some(reason) = said.block_reason().or_else(|| self.hooks.stop_reason()) {
            return Err(denied(&reason));
        }
        if let Some(input) = said.updated_input {
            arguments = Arguments::try_from(input).map_err(|error| invalid(tool, error))?;
            plan = self.plan(tool, &arguments)?;
        }

        let by_rules = self.gate.judge(&plan.summary, &plan.actions)?;
        if let Some(mut question) = with_hooks_verdict(by_rules, said.permission, tool) {
            let hooked =
                HookedCall { tool, id: &call.id, arguments: &arguments, actions: &plan.actions };
            let answer = self.hooks.before_asking(&hooked).await;
            if let Some(reason) = answer.block_reason() {
                return Err(denied(&reason));
            }
            if answer.permission != Some(Verdict::Allow) {
                question.call_id = Some(call.id.clone());
                if let Some(preview) = plan.preview.take() {
                    question.change = preview()?;
                }
                self.gate.ask_person(tool.name(), &plan.summary, question).await?;
            }
        }
        if self.scope.is_interrupted() {
            return Err(INTERRUPTED_BEFORE_RUNNING.into());
        }
        Ok(Admitted { plan, arguments, ignored, hook_context: said.context })
    }

    /// The tool's plan, with one more action for the rules that are about arguments.
    fn plan<'a>(
        &'a self,
        tool: &'a dyn Tool,
        arguments: &Arguments,
    ) -> Result<Plan<'a>, ToolError> {
        let mut plan = tool.plan(arguments, &self.context).map_err(|error| invalid(tool, error))?;
        let input = hooks::tool_input(tool, arguments, &self.scope.places);
        plan.actions.push(Action::new(tool.key(), Subject::Input(input)));
        Ok(plan)
    }

    /// The arguments with secrets in place of their masks, if they hold any.
    fn unmasked(
        &self,
        tool: &dyn Tool,
        arguments: &Arguments,
        plan: &Plan,
    ) -> Result<Option<Arguments>, ToolError> {
        let mut values = arguments.to_json();
        let keeps_secrets_masked =
            gremio_catalog::tools::named(tool.name()).is_some_and(|row| row.keeps_secrets_masked);
        if keeps_secrets_masked || !values.to_string().contains(MASK_START) {
            return Ok(None);
        }
        let file = plan.actions.iter().find_map(|action| match &action.subject {
            Subject::Path(path) if tool.key() == "edit" => Some(path.as_path()),
            _ => None,
        });
        self.host.unmask(&mut values, file)?;
        Arguments::try_from(values).map(Some)
    }

    async fn run_admitted(
        &self,
        tool: &dyn Tool,
        call: &ToolCall,
        admitted: Admitted<'_>,
    ) -> Result<ToolOutput, StoreError> {
        let Admitted { plan, arguments, mut ignored, hook_context } = admitted;
        let Plan { summary, actions, run, stops_itself, changes_nothing, .. } = plan;
        // After a power cut, the log must not say of a call that changed things that it never ran.
        let sync = !tool.is_parallel() && !changes_nothing;
        let started =
            EventKind::ToolStarted { call_id: call.id.clone(), tool: tool.name().into(), summary };
        self.journal.store(Batch::by(&self.scope.actor(), [started]), sync).await?;

        let start = Instant::now();
        let result =
            if stops_itself { Some(run.await) } else { self.scope.unless_interrupted(run).await };
        let mut output = match result {
            Some(Ok(output)) => output,
            Some(Err(error)) => error.into(),
            None => ToolOutput::error(INTERRUPTED_WHILE_RUNNING),
        };
        tracing::debug!(
            tool = tool.name(),
            is_error = output.is_error,
            bytes = output.text.len(),
            elapsed = ?start.elapsed(),
            "call ended"
        );

        ignored.append(&mut output.ignored);
        note_ignored(&ignored, &mut output);
        let notes = self.host.review_protected(&self.context, written_by(tool, &output)).await;
        for note in notes {
            output.text += &format!("\n[{note}]");
        }
        let hooked = HookedCall { tool, id: &call.id, arguments: &arguments, actions: &actions };
        let said = self.hooks.after_call(&hooked, &mut output).await;
        for remark in [hook_context, said.context, said.blocks].concat() {
            output.text += &format!("\n\n<hook>{remark}</hook>");
        }
        Ok(output)
    }
}

fn read_arguments(tool: &dyn Tool, call: &ToolCall, stop: Stop) -> Result<Arguments, ToolError> {
    let mut arguments = match Arguments::parse(&call.arguments) {
        Ok(arguments) => arguments,
        Err(_) if stop == Stop::Length => return Err(ARGUMENTS_CUT_SHORT.into()),
        Err(error) => return Err(invalid(tool, error)),
    };
    arguments.convert(&tool.spec().parameters);
    Ok(arguments)
}

/// Keeps a model from believing that an argument had an effect.
fn note_ignored(names: &[String], output: &mut ToolOutput) {
    if names.is_empty() {
        return;
    }
    let quoted: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
    let listed = text::one_line(&quoted.join(", "), 200);
    let noun = if names.len() == 1 { "argument" } else { "arguments" };
    let line_end = if output.text.ends_with('\n') { "" } else { "\n" };
    output.text += &format!("{line_end}[ignored {noun}: {listed}]");
}

/// What is left to ask once the hooks have spoken. Their `allow` answers what the rules would ask,
/// and lifts no denial.
fn with_hooks_verdict(
    by_rules: Option<Question>,
    verdict: Option<Verdict>,
    tool: &dyn Tool,
) -> Option<Question> {
    match verdict {
        None => by_rules,
        Some(Verdict::Allow) => None,
        Some(Verdict::Ask | Verdict::Deny) => {
            let mut needs = by_rules.map(|question| question.needs).unwrap_or_default();
            if needs.is_empty() {
                needs.add(format!("use `{}`", tool.name()), "A hook asks for approval.");
            }
            // The question offers no grant, since none would keep the hook from asking again.
            Some(Question { needs, ..Question::default() })
        }
    }
}

fn invalid(tool: &dyn Tool, error: ToolError) -> ToolError {
    format!("Invalid call to `{}`: {error}.", tool.name()).into()
}

fn denied(reason: &str) -> ToolError {
    format!("Permission denied: {reason}").into()
}

fn written_by<'a>(tool: &dyn Tool, output: &'a ToolOutput) -> &'a [PathBuf] {
    if tool.key() == "edit" { &output.touched } else { &[] }
}

fn tool_finished(call_id: &str, tool: &str, output: ToolOutput) -> EventKind {
    let ToolOutput { text, image, is_error, touched, change, seen, .. } = output;
    let mut content = vec![Content::text(text)];
    content.extend(image);
    EventKind::ToolFinished {
        call_id: call_id.into(),
        tool: tool.into(),
        content,
        is_error,
        touched,
        change,
        seen,
    }
}

fn hash_call(call: &ToolCall, result: &str, hasher: &mut DefaultHasher) {
    call.name.hash(hasher);
    call.arguments.hash(hasher);
    for line in result.lines() {
        // These notes name a file or a thread that is new each time.
        if !line.starts_with("[output truncated") && !line.starts_with(ID_NOTE) {
            line.hash(hasher);
        }
    }
}
