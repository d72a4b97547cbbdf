//! `bash`: one command line, in the sandbox.

mod access;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_agent::{Arguments, Plan, Tool, ToolOutput, Turn, spec};
use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_runtimes::quote;
use gremio_sandbox::Policy;
use serde_json::Value;

use crate::capture::Capture;
use crate::confinement;
use crate::environments::{Line, missing_programs};
use crate::jobs::Control;
use crate::runner::{Runner, ending, lock};
use crate::shell;
use crate::undo::Recorder;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = 128_000;

const REFUSALS: &str =
    "read-only file system|permission denied|operation not permitted|resource busy";

pub(super) struct Bash(pub Arc<Runner>, pub Arc<Recorder>);

struct Call {
    command: String,
    may_run_script: bool,
    timeout: Duration,
    background: bool,
    may_write: bool,
    /// Whether it leaves something running that it does not wait for.
    starts_jobs: bool,
    /// `None` runs it outside the sandbox.
    policy: Option<Policy>,
    /// Set for a skill's substitution, whose output is part of a text.
    substitution: Option<Vec<(String, String)>>,
}

impl Tool for Bash {
    fn name(&self) -> &str {
        "bash"
    }

    fn spec(&self) -> ToolSpec {
        let description = "Run a command in a new shell, in a sandbox with no network that writes only to the project and a private /tmp. \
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

    fn plan<'a>(&'a self, arguments: &Arguments, turn: &'a Turn) -> Result<Plan<'a>, String> {
        let (command, timeout) = (command(arguments)?, timeout(arguments)?);
        if let Some(control) = Control::parse(&command) {
            let run = async move {
                self.0.jobs.control(turn.thread(), control, timeout).await.map(ToolOutput::text)
            };
            return Ok(Plan::new(command, Vec::new(), run));
        }
        let mut analysis = shell::analyse(&command, turn.places());
        let policy = access::confine(&self.0, arguments, &mut analysis, turn)?;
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
            policy,
            substitution: arguments.substitution.clone(),
        };
        let mut plan = Plan::new(command, analysis.actions, self.run(call, turn));
        plan.warning = self.0.caveat();
        Ok(plan)
    }
}

impl Bash {
    async fn run(&self, call: Call, turn: &Turn) -> Result<ToolOutput, String> {
        let runner = &self.0;
        let mut command = call.command.clone();
        if call.may_run_script {
            let line = Line::plan(&command, call.substitution.as_deref(), turn)?;
            let hidden = call.policy.as_ref().map_or(&[][..], |policy| &policy.hidden);
            line.provide(runner, hidden, turn).await?;
            command = line.text;
        }
        if call.may_write && call.policy.as_ref().is_none_or(|policy| policy.edits) {
            self.1.before_change(turn, None).await;
        }
        let variables = call.substitution.clone().unwrap_or_default();
        let mut running = runner.start(&command, turn.places(), variables, call.policy.as_ref())?;
        if call.background {
            return runner
                .jobs
                .add(turn.thread(), &call.command, running, Capture::for_turn(turn))
                .map(ToolOutput::text);
        }
        let capture = Mutex::new(Capture::for_turn(turn));
        let mut notes =
            vec![match tokio::time::timeout(call.timeout, running.show(&capture, turn)).await {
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
        let (output, failed) = (lock(&capture).take(), !notes[0].is_empty());
        // A pipeline or a later command can hide the status 127.
        if failed || output.contains(": command not found") {
            notes.extend(missing_programs(&output, turn.places()));
        }
        notes.extend(self.hint(&call, &output, failed).map(String::from));
        for path in running.process.blocked() {
            let note = format!(
                "the command created a protected file, which was moved to {}",
                turn.places().show(&path)
            );
            turn.notice(&note).await;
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

    /// Tells the model when the way that commands are run is the likely cause of what it sees.
    fn hint(&self, call: &Call, output: &str, failed: bool) -> Option<&'static str> {
        if call.starts_jobs || output.contains(": no such job") {
            return Some(
                "[what a command starts with & ends with it; set background for a job, then send `wait %1` or `kill %1` alone]",
            );
        }
        let (policy, output) =
            (call.policy.as_ref()?, if failed { output.to_lowercase() } else { String::new() });
        let is_refusal = REFUSALS.split('|').any(|sign| output.contains(sign));
        if !policy.network && confinement::lacked_network(&output) {
            Some("[the sandbox has no network; to ask for it, set access to \"network\"]")
        } else if policy.edits {
            is_refusal.then_some(
                "[the sandbox may have refused this; to ask to leave it, set access to \"full\"]",
            )
        } else if call.may_write && call.substitution.is_none() && self.0.sandbox.discards_writes()
        {
            Some("[you may not change the project: any change to its files was discarded]")
        } else {
            is_refusal.then_some("[you may not change the project]")
        }
    }
}

fn command(arguments: &Arguments) -> Result<String, String> {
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
        ));
    }
    Ok(
        match arguments.optional_text(&["workdir", "cwd", "dir_path"])?.filter(|it| !it.is_empty())
        {
            Some(folder) => format!("cd {} || exit\n{command}", quote(&folder)),
            None => command,
        },
    )
}

/// Models trained on other harnesses give milliseconds, so from 1,000 up only round minutes are seconds.
fn timeout(arguments: &Arguments) -> Result<Duration, String> {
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
