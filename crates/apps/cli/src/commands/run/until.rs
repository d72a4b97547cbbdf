//! `run --until`: the task, then a check, each in a fresh thread, until the check passes.

use gremio_agent::composer::Message;
use gremio_agent::{Options, Outcome, Status, ThreadId};
use gremio_catalog::contract::Verdict;
use gremio_llm::Usage;
pub use gremio_session::until::Check;
use gremio_session::until::{Step, feedback, shell_verdict};

use super::Arguments;
use super::driver::Driver;
use crate::failure::{Failure, Result};
use crate::screen;

/// An outcome whose answer is what the next round should know.
async fn check(driver: &mut Driver, step: Step<'_>, work: &ThreadId) -> Result<Outcome> {
    let (options, message) = match step {
        Step::Shell(command) => {
            return Ok(tokio::select! {
                result = driver.machine.check(command, work) => {
                    let (passed, answer) = shell_verdict(command, result.map_err(Failure::usage)?)?;
                    let verdict = Some(if passed { Verdict::Pass } else { Verdict::Fail });
                    Outcome { verdict, answer, ..Outcome::default() }
                }
                () = driver.signals.next() => Outcome { status: Status::Interrupted, ..Outcome::default() },
            });
        }
        Step::Turn(options, message) => {
            (Options { parent: Some(work.clone()), ..*options }, *message)
        }
    };
    let outcome = driver.turn(&ThreadId::random(), options, message).await?;
    match (outcome.status, outcome.verdict) {
        (Status::Done, None) => Err(Failure::unfinished(
            "the check gave no verdict; give its agent `output: pass-fail`",
        )),
        _ => Ok(outcome),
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
    let mut usage = Usage::default();
    let mut changed = Vec::new();
    let mut message = task.clone();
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
            self::check(driver, check.step(options, described.trim(), &changed), &work.0).await?;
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
        let feedback = feedback(&answer);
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
