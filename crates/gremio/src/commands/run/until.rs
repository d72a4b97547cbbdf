//! `run --until`: the task, then a check, each in a fresh thread, until the check passes.

use gremio_agent::composer::Message;
use gremio_agent::{Options, Outcome, Status, ThreadId};
use gremio_catalog::contract::{Output, Verdict};
use gremio_catalog::{Agent, Catalog};
use gremio_llm::Usage;

use super::Arguments;
use super::driver::Driver;
use crate::failure::{Failure, Result};
use crate::screen;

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
            (None, Some(command)) => {
                Ok(Self::Command(Box::new(Message::compose(catalog, &format!("/{command}"))?)))
            }
            // A slip in an agent's name should cost no round.
            (None, None) if is_word && !is_program => {
                Ok(Self::Agent(Box::new(gremio_session::agent_named(catalog, name)?.clone())))
            }
            (None, None) => Ok(Self::Shell(written.into())),
        }
    }

    /// An outcome whose answer is what the next round should know.
    async fn run(
        &self,
        driver: &mut Driver,
        options: &Options,
        task: &str,
        work: &(ThreadId, Outcome),
    ) -> Result<Outcome> {
        let (mut agent, message) = match self {
            Self::Shell(command) => {
                return Ok(tokio::select! {
                    result = driver.machine.check(command, &work.0) => {
                        let (passed, output) = result.map_err(Failure::usage)?;
                        let verdict = Some(if passed { Verdict::Pass } else { Verdict::Fail });
                        Outcome { verdict, answer: format!("$ {command}\n{output}"), ..Outcome::default() }
                    }
                    () = driver.signals.next() => Outcome { status: Status::Interrupted, ..Outcome::default() },
                });
            }
            Self::Command(message) => (options.agent.clone(), (**message).clone()),
            Self::Agent(agent) => {
                let files: Vec<String> = work
                    .1
                    .changed
                    .iter()
                    .take(200)
                    .map(|it| options.catalog.places.show(it))
                    .collect();
                let files = if files.is_empty() { "none".into() } else { files.join(", ") };
                let text = format!(
                    "Check the work that was done for this task.\n\nTask: {task}\n\nFiles changed: {files}"
                );
                ((**agent).clone(), Message::plain(&text))
            }
        };
        agent.contract.output = Output::PassFail;
        let outcome = driver
            .turn(
                &ThreadId::random(),
                Options {
                    agent,
                    agent_is_chosen: true,
                    parent: Some(work.0.clone()),
                    ..options.clone()
                },
                message,
            )
            .await?;
        match (outcome.status, outcome.verdict) {
            (Status::Done, None) => Err(Failure::unfinished(
                "the check gave no verdict; give its agent `output: pass-fail`",
            )),
            _ => Ok(outcome),
        }
    }
}

/// The last round's thread and answer, with the last check's verdict and the usage of all.
pub async fn repeat(
    driver: &mut Driver,
    options: &Options,
    task: Message,
    check: &Check,
    arguments: &Arguments,
) -> Result<(ThreadId, Outcome)> {
    let (mut usage, mut changed, mut message) = (Usage::default(), Vec::new(), task.clone());
    let mut round = 0;
    loop {
        round += 1;
        driver.view.progress(&format!("Round {round} of at most {}", arguments.max_rounds));
        let thread = ThreadId::random();
        let mut outcome = driver.turn(&thread, options.clone(), message).await?;
        usage += outcome.usage;
        changed.append(&mut outcome.changed);
        changed.sort();
        changed.dedup();
        let work = (thread, Outcome { usage, changed: changed.clone(), ..outcome });
        if work.1.status != Status::Done {
            return Ok(work);
        }
        let described = [task.text.as_str(), &task.appended].join("\n\n");
        let Outcome { status, error, verdict, findings, answer, usage: spent, .. } =
            check.run(driver, options, described.trim(), &work).await?;
        usage += spent;
        let result = (work.0, Outcome { status, error, verdict, findings, usage, ..work.1 });
        if verdict != Some(Verdict::Fail) {
            driver.view.progress(if status == Status::Done {
                "The check passed."
            } else {
                "The check did not finish."
            });
            return Ok(result);
        }
        if let Some(limit) = limit_reached(round, &usage, arguments) {
            screen::note(&format!(
                "The check still fails after {}, and {limit}:\n{answer}",
                screen::count(round as usize, "round")
            ));
            return Ok(result);
        }
        driver.view.progress(&format!("The check failed:\n{answer}"));
        let feedback = format!(
            "An earlier attempt is in the files, and its check failed. Fix this:\n<check>\n{answer}\n</check>"
        );
        message = Message {
            appended: format!("{}\n\n{feedback}", task.appended).trim_start().into(),
            ..task.clone()
        };
    }
}

fn limit_reached(round: u64, usage: &Usage, arguments: &Arguments) -> Option<String> {
    match (arguments.max_cost, usage.cost) {
        _ if round >= arguments.max_rounds => Some("that is the limit (--max-rounds)".into()),
        (Some(limit), Some(cost)) if cost >= limit => {
            Some(format!("${cost:.4} is spent (--max-cost)"))
        }
        (Some(_), None) => Some(
            "--max-cost cannot be kept, as this model's price is unknown; use --max-rounds".into(),
        ),
        _ => None,
    }
}
