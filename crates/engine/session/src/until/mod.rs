//! The check of a loop that repeats a task until it passes, for `run --until`, `/until` and evals.

mod in_thread;
mod rounds;

use std::path::PathBuf;

use gremio_agent::composer::Message;
use gremio_agent::{Outcome, ThreadId};
use gremio_catalog::contract::{Output, PassFail};
use gremio_catalog::{Agent, Catalog, Places};
use gremio_host::Checked;
use gremio_sys::programs;
pub use in_thread::{Loop, Progress};
pub use rounds::{Judgement, Limit, Rounds, USUAL_ROUNDS};

use crate::{Error, Result, Session, agent_named};

/// The most changed files that a checking agent is told of.
const MAX_FILES: usize = 200;

/// What decides whether the work is done.
pub enum Check {
    /// An agent that answers PASS or FAIL.
    Agent(Box<Agent>),
    /// A command of the catalog, as `/name arguments`.
    Command(Box<Message>),
    /// A command line, which passes if it succeeds.
    Shell(String),
}

/// How one round is checked.
pub enum Step<'a> {
    /// Run this command line.
    Shell(&'a str),
    /// Run a turn in a thread of its own, which ends with a verdict.
    Turn {
        /// The agent that gives the verdict.
        agent: Box<Agent>,
        /// What it is asked.
        message: Box<Message>,
    },
}

impl Check {
    /// Reads a check as a person wrote it. An agent's name wins over a command's or a program's.
    pub fn new(written: &str, catalog: &Catalog) -> Result<Self> {
        let name = written.trim().trim_start_matches('@');
        let agent = catalog.agent(name).filter(|agent| agent.name == name || !name.contains(' '));
        if let Some(agent) = agent {
            return Ok(Self::Agent(Box::new(agent.clone())));
        }
        let is_word = !name.contains([' ', '.', '/', '=', ';', '|', '&']);
        let is_bare_name =
            is_word && programs::find(name, catalog.places.variable("PATH")).is_none();
        if let Some(command) = name.strip_prefix('/').or(is_bare_name.then_some(name))
            && catalog.invocable(command.split(' ').next().unwrap_or_default()).is_some()
        {
            let message = crate::verbs::compose(catalog, &format!("/{command}"))?.message;
            return Ok(Self::Command(Box::new(message)));
        }
        if is_bare_name {
            // This fails, so that a slip in an agent's name costs no round.
            return Ok(Self::Agent(Box::new(agent_named(catalog, name)?.clone())));
        }
        Ok(Self::Shell(written.into()))
    }

    /// How to check `task`, which changed these files. A command runs with the `usual` agent.
    pub fn step(
        &self,
        usual: &Agent,
        places: &Places,
        task: &str,
        changed: &[PathBuf],
    ) -> Step<'_> {
        let (mut agent, message) = match self {
            Self::Shell(command) => return Step::Shell(command),
            Self::Command(message) => (Box::new(usual.clone()), message.clone()),
            Self::Agent(agent) => {
                let files: Vec<String> =
                    changed.iter().take(MAX_FILES).map(|file| places.show(file)).collect();
                let files = if files.is_empty() { "none".into() } else { files.join(", ") };
                let text = format!(
                    "Check the work that was done for this task.\n\nTask: {task}\n\n\
                     Files changed: {files}"
                );
                (agent.clone(), Box::new(Message::plain(&text)))
            }
        };
        agent.contract.output = Output::PassFail;
        Step::Turn { agent, message }
    }
}

/// Whether a shell check passed, and what the next round should know. Fails if it could not run.
pub fn shell_verdict(command: &str, Checked { code, output }: Checked) -> Result<(bool, String)> {
    // These are the shell's statuses for a program that cannot be run, and for one that is missing.
    if matches!(code, Some(126 | 127)) {
        return Err(Error::UnknownCheck { command: command.into(), output: output.trim().into() });
    }
    Ok((code == Some(0), format!("$ {command}\n{output}")))
}

/// Runs a shell check on the session's machine. The outcome's answer is what the next round should
/// know, and long output is saved with the thread that did the `work`.
pub fn run_shell(
    session: &Session,
    command: &str,
    work: &ThreadId,
) -> impl Future<Output = Result<Outcome>> + Send + use<> {
    let machine = session.machine.clone();
    let command = command.to_string();
    let work = work.clone();
    async move {
        let checked = machine.check(&command, &work).await;
        let checked = checked.map_err(|error| Error::Check(error.into()))?;
        let (passed, answer) = shell_verdict(&command, checked)?;
        let verdict = Some(if passed { PassFail::Pass } else { PassFail::Fail });
        Ok(Outcome { verdict, answer, ..Outcome::default() })
    }
}

/// What follows the task in a round after a failed check.
pub fn feedback(answer: &str) -> String {
    format!(
        "An earlier attempt is in the files, and its check failed. Fix this:\n\
         <check>\n{answer}\n</check>"
    )
}
