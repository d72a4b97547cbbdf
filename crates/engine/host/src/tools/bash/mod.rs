//! `bash`: one command line, in the sandbox.

mod access;
mod git;
mod git_access;
mod git_reads;
mod hints;
mod opened;
mod refusals;
mod request;
mod run;

use std::sync::Arc;
use std::time::Duration;

use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_runtimes::quote;
use run::Call;
use serde_json::{Value, json};

use crate::jobs::{Control, Kills};
use crate::runner::Runner;
use crate::shell;
use crate::undo::Recorder;

const PROCESS_SEEKERS: [&str; 8] =
    ["jobs", "pkill", "killall", "pgrep", "pidof", "ps", "lsof", "fuser"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128_000;

pub(super) struct Bash {
    pub runner: Arc<Runner>,
    pub recorder: Arc<Recorder>,
}

impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn spec(&self) -> ToolSpec {
        let mut spec = self.simple_spec();
        spec.parameters["properties"]["workdir"] = json!({"type": "string"});
        spec
    }

    fn simple_spec(&self) -> ToolSpec {
        let description = "Run a command in a new shell, in a sandbox that writes to the project \
            and a private /tmp. The user is asked about hosts as it connects. \
            timeout: seconds (120). background: for servers. access: only when a result names one.";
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
            let jobs = &self.runner.jobs;
            let run =
                async move { Ok(ToolOutput::text(jobs.control(context, control, timeout).await?)) };
            return Ok(Plan::new(command, Vec::new(), run));
        }
        let summary = command;
        let Kills { before, rest: command, after } = Kills::around(&summary);
        let mut analysis = shell::analyse(&command, context.places());
        let access = access::confine(&self.runner, &command, arguments, &mut analysis, context)?;
        if analysis.actions.iter().all(|action| action.key != "bash") {
            analysis.actions.push(Action::text("bash", &command));
        }
        let is_seeker = |words: &Vec<String>| PROCESS_SEEKERS.contains(&words[0].as_str());
        let call = Call {
            runner: &self.runner,
            recorder: &self.recorder,
            context,
            written: command.clone(),
            // The shell would exit at once, and the job's own status would be lost.
            command: if analysis.is_background {
                format!("{command}\nwait $!")
            } else {
                command.clone()
            },
            may_run_script: analysis.may_run_script,
            timeout,
            background: arguments.flag(&["background", "run_in_background", "is_background"])?
                || analysis.is_background,
            may_write: analysis.may_write,
            lists_variables: analysis.lists_variables,
            seeks_processes: analysis.programs.iter().any(is_seeker),
            access,
            substitution: arguments.substitution.clone(),
        };
        let mut plan = Plan::new(summary, analysis.actions, call.run(before, after));
        plan.changes_nothing = !analysis.may_write && !analysis.is_online;
        plan.warning = self.runner.caveat();
        plan.stops_itself = true;
        Ok(plan)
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
