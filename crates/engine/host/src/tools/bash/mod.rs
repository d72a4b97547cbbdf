//! `bash`: one command line, in the sandbox.

mod access;
mod git;
mod git_access;
mod git_reads;
mod hints;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use access::Access;
use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_runtimes::quote;
use serde_json::Value;

use crate::capture::Capture;
use crate::environments::{Line, missing_programs};
use crate::jobs::Control;
use crate::runner::{Runner, ending};
use crate::shell;
use crate::undo::Recorder;
use gremio_sys::lock;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128_000;

pub(super) struct Bash {
    pub runner: Arc<Runner>,
    pub recorder: Arc<Recorder>,
}

struct Call {
    command: String,
    may_run_script: bool,
    timeout: Duration,
    background: bool,
    may_write: bool,
    /// Whether it leaves something running that it does not wait for.
    starts_jobs: bool,
    lists_variables: bool,
    access: Access,
    /// This is set for a skill's substitution, whose output is part of a text.
    substitution: Option<Vec<(String, String)>>,
}

impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Run a command in a new shell, in a sandbox with no network that writes \
            only to the project and a private /tmp. \
            timeout: seconds (120). access: \"network\" or \"full\" asks the user for more.";
        spec(
            "bash",
            description,
            &[
                ("command", "string"),
                ("timeout?", "integer"),
                ("background?", "boolean"),
                ("access?", "string"),
            ],
        )
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let command = command(arguments)?;
        let timeout = timeout(arguments)?;
        if let Some(control) = Control::parse(&command) {
            let run = async move {
                Ok(ToolOutput::text(
                    self.runner.jobs.control(context.thread(), control, timeout).await?,
                ))
            };
            return Ok(Plan::new(command, Vec::new(), run));
        }
        let mut analysis = shell::analyse(&command, context.places());
        let access = access::confine(&self.runner, arguments, &mut analysis, context)?;
        if analysis.actions.iter().all(|action| action.key != "bash") {
            analysis.actions.push(Action::text("bash", &command));
        }
        let call = Call {
            // The shell would exit at once, and the job would end with it.
            command: if analysis.is_background {
                format!("{command}\nwait $!")
            } else {
                command.clone()
            },
            may_run_script: analysis.may_run_script,
            timeout,
            background: analysis.is_background
                || arguments.flag(&["background", "run_in_background", "is_background"])?,
            may_write: analysis.may_write,
            starts_jobs: analysis.starts_jobs
                && !command.contains("wait")
                && !command.contains("kill"),
            lists_variables: analysis.lists_variables,
            access,
            substitution: arguments.substitution.clone(),
        };
        let mut plan = Plan::new(command, analysis.actions, self.run(call, context));
        plan.changes_nothing = !analysis.may_write && analysis.network.is_empty();
        plan.warning = self.runner.caveat();
        Ok(plan)
    }
}

impl Bash {
    async fn run(&self, call: Call, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let runner = &self.runner;
        let Access { policy, withheld, approved, .. } = &call.access;
        let mut command = call.command.clone();
        if call.may_run_script {
            let line = Line::plan(&command, call.substitution.as_deref(), context)?;
            let hidden = policy.as_ref().map_or(&[][..], |policy| &policy.hidden);
            line.provide(runner, hidden, context).await?;
            command = line.text;
        }
        let is_closed = runner.confinement.closes_home(context.places());
        let edits =
            call.may_write && policy.as_ref().is_none_or(|policy| policy.edits && !is_closed);
        let watch =
            if edits { self.recorder.before_command(context).await } else { Default::default() };
        let mut variables = call.access.variables.clone();
        variables.extend(call.substitution.clone().unwrap_or_default());
        for path in approved {
            runner.sandbox.accept(path);
        }
        let closed_folders = self.tell_of_closed_folders(&call, context).await;
        let mut running =
            runner.start(&command, context.places(), variables, policy.as_ref(), withheld)?;
        if call.background {
            watch.leave_open();
            let capture = Capture::for_turn(context);
            let started = runner.jobs.add(context.thread(), &call.command, running, capture)?;
            return Ok(ToolOutput::text(started));
        }
        let capture = Mutex::new(Capture::for_turn(context));
        let mut notes =
            vec![match tokio::time::timeout(call.timeout, running.show(&capture, context)).await {
                Ok(status) => ending(&status),
                Err(_) => {
                    running.process.kill();
                    let _ = running.finish(&capture).await;
                    format!(
                        "[timed out after {} s and was killed; raise timeout, or set background]",
                        call.timeout.as_secs_f32()
                    )
                }
            }];
        watch.end(context).await;
        let output = lock(&capture).take();
        let failed = !notes[0].is_empty();
        // A pipeline or a later command can hide the status 127.
        if failed || output.contains(": command not found") {
            notes.extend(missing_programs(&output, context.places()));
        }
        let hint = hints::about_the_sandbox(runner, &call, &output, failed, context);
        notes.extend(hint.map(String::from));
        notes.extend(hints::about_credentials(runner, &call, &output, failed, context));
        notes.extend(closed_folders);
        if let Some(note) = hints::about_stale_files(&output).filter(|_| policy.is_some()) {
            context.notice(&note).await;
            notes.push(format!("[{note}]"));
        }
        if let Some(paths) = some_of(running.process.discarded(), context) {
            let note = format!(
                "commands cannot change what is in a shared cache, so changes to {paths} were \
                 discarded"
            );
            context.notice(&note).await;
            notes.push(format!("[{note}]"));
        }
        let lines =
            [output.trim_end_matches('\n')].into_iter().chain(notes.iter().map(String::as_str));
        let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let text = if text.is_empty() && call.substitution.is_none() {
            "[no output]".into()
        } else {
            text
        };
        Ok(if failed { ToolOutput::error(text) } else { ToolOutput::text(text) })
    }

    /// Tells people once, and returns the same for the model.
    async fn tell_of_closed_folders(&self, call: &Call, context: &ToolContext) -> Option<String> {
        let folders = some_of(&call.access.closed_folders, context)?;
        let note = format!(
            "the rules deny too many single files to protect one by one, so for commands the \
             denials cover all of {folders}; deny whole folders instead"
        );
        if !self.runner.is_new(&note) {
            return None;
        }
        context.notice(&note).await;
        Some(format!("[{note}]"))
    }
}

/// The first few of `paths`, for a note. `None` if there are none.
fn some_of(paths: &[PathBuf], context: &ToolContext) -> Option<String> {
    const SHOWN: usize = 3;
    let shown: Vec<String> =
        paths.iter().take(SHOWN).map(|path| context.places().show(path)).collect();
    match paths.len() {
        0 => None,
        1..=SHOWN => Some(shown.join(", ")),
        count => Some(format!("{} and {} more", shown.join(", "), count - SHOWN)),
    }
}

fn command(arguments: &Arguments) -> Result<String, ToolError> {
    const NAMES: &[&str] = &["command", "cmd", "command_line"];
    let command = match arguments.get(NAMES) {
        // Codex's models send the program and its arguments as a list.
        Some(Value::Array(words)) => {
            words.iter().filter_map(Value::as_str).map(quote).collect::<Vec<_>>().join(" ")
        }
        _ => arguments.text(NAMES)?,
    };
    if command.trim().is_empty() || command.contains('\0') {
        return Err("`command` is empty or holds a NUL".into());
    }
    if command.len() > MAX_COMMAND_BYTES {
        return Err(format!(
            "`command` is over {MAX_COMMAND_BYTES} bytes; `write` a script and run that"
        )
        .into());
    }
    Ok(
        match arguments
            .optional_text(&["workdir", "cwd", "dir_path"])?
            .filter(|folder| !folder.is_empty())
        {
            Some(folder) => format!("cd {} || exit\n{command}", quote(&folder)),
            None => command,
        },
    )
}

/// Models trained on other harnesses give milliseconds, so from 1,000 up only round minutes are
/// seconds.
fn timeout(arguments: &Arguments) -> Result<Duration, ToolError> {
    let timeout = match (arguments.number(&["timeout"])?, arguments.number(&["timeout_ms"])?) {
        (Some(seconds @ 1..1000), _) => Duration::from_secs(seconds),
        (Some(seconds @ (1200 | 1800 | 2400 | 3600)), _) => Duration::from_secs(seconds),
        (Some(milliseconds @ 1..), _) | (None, Some(milliseconds @ 1..)) => {
            Duration::from_millis(milliseconds)
        }
        _ => DEFAULT_TIMEOUT,
    };
    Ok(timeout.min(MAX_TIMEOUT))
}
