//! The check of a loop that repeats a task until it passes, for `run --until` and for evals.

use std::path::PathBuf;

use gremio_agent::Options;
use gremio_agent::composer::Message;
use gremio_catalog::contract::Output;
use gremio_catalog::{Agent, Catalog};
use gremio_host::Checked;

use crate::{Error, Result, agent_named};

pub enum Check {
    Agent(Box<Agent>),
    /// `/name arguments`.
    Command(Box<Message>),
    Shell(String),
}

impl Check {
    pub fn new(written: &str, catalog: &Catalog) -> Result<Self> {
        let name = written.trim().trim_start_matches('@');
        let is_word = !name.contains([' ', '.', '/', '=', ';', '|', '&']);
        let folders = catalog.places.variable("PATH").unwrap_or("/usr/bin:/bin").split(':');
        let is_program =
            is_word && folders.map(std::path::Path::new).any(|folder| folder.join(name).is_file());
        let command = name.strip_prefix('/').or(Some(name).filter(|_| is_word && !is_program));
        let command = command
            .filter(|it| catalog.invocable(it.split(' ').next().unwrap_or_default()).is_some());
        match (
            catalog.agent(name).filter(|agent| agent.name == name || !name.contains(' ')),
            command,
        ) {
            (Some(agent), _) => Ok(Self::Agent(Box::new(agent.clone()))),
            (None, Some(command)) => Ok(Self::Command(Box::new(
                Message::compose(catalog, &format!("/{command}")).map_err(Error::usage)?,
            ))),
            // A slip in an agent's name should cost no round.
            (None, None) if is_word && !is_program => {
                Ok(Self::Agent(Box::new(agent_named(catalog, name)?.clone())))
            }
            (None, None) => Ok(Self::Shell(written.into())),
        }
    }

    /// How to check `task`, which changed these files.
    pub fn step(&self, options: &Options, task: &str, changed: &[PathBuf]) -> Step<'_> {
        let (mut agent, message) = match self {
            Self::Shell(command) => return Step::Shell(command),
            Self::Command(message) => (options.agent.clone(), (**message).clone()),
            Self::Agent(agent) => {
                let show = |file: &PathBuf| options.catalog.places.show(file);
                let files: Vec<String> = changed.iter().take(200).map(show).collect();
                let files = if files.is_empty() { "none".into() } else { files.join(", ") };
                let text = format!(
                    "Check the work that was done for this task.\n\nTask: {task}\n\nFiles changed: {files}"
                );
                ((**agent).clone(), Message::plain(&text))
            }
        };
        agent.contract.output = Output::PassFail;
        Step::Turn(
            Box::new(Options { agent, agent_is_chosen: true, ..options.clone() }),
            Box::new(message),
        )
    }
}

pub enum Step<'a> {
    Shell(&'a str),
    /// In a thread of its own, which ends with a verdict.
    Turn(Box<Options>, Box<Message>),
}

/// Whether a shell check passed, and what the next round should know. Fails if it could not run.
pub fn shell_verdict(command: &str, Checked { code, output }: Checked) -> Result<(bool, String)> {
    match code {
        Some(126 | 127) => Err(Error::Usage(format!(
            "`{command}` is no agent, no command of the catalog and no program: {}",
            output.trim()
        ))),
        code => Ok((code == Some(0), format!("$ {command}\n{output}"))),
    }
}

/// What follows the task in a round after a failed check.
pub fn feedback(answer: &str) -> String {
    format!(
        "An earlier attempt is in the files, and its check failed. Fix this:\n<check>\n{answer}\n</check>"
    )
}
