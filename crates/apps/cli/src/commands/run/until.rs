//! `run --until`: the task, then a check, each in a fresh thread, until the check passes.

use gremio_agent::composer::Message;
use gremio_agent::{Outcome, Status, ThreadId};
use gremio_catalog::contract::PassFail;
use gremio_llm::Usage;
use gremio_session::Session;
use gremio_session::until::{Check, Step, feedback, shell_verdict};

use super::{Arguments, Console};
use crate::failure::{Failure, Result};
use crate::screen;

/// Returns the last round's thread and answer, with the last check's verdict and the usage of all.
/// Every thread shares the machine of `base`, in which nothing is said.
pub(super) async fn repeat(
    console: &mut Console,
    base: &Session,
    task: Message,
    check: &Check,
    arguments: &Arguments,
) -> Result<(ThreadId, Outcome)> {
    let described = [task.text.as_str(), &task.appended].join("\n\n");
    let mut usage = Usage::default();
    let mut changed = Vec::new();
    let mut message = task.clone();
    let mut round = 0;
    loop {
        round += 1;
        console.view.progress(&format!("Round {round} of at most {}", arguments.max_rounds));
        let mut session = base.new_thread().build().await?;
        let mut work = console.show_turn(&mut session, message).await?;
        let thread = session.id().clone();
        usage += work.usage;
        changed.append(&mut work.changed);
        changed.sort();
        changed.dedup();
        let work = Outcome { usage, changed: changed.clone(), ..work };
        if work.status != Status::Done {
            return Ok((thread, work));
        }

        let step = check.step(base.agent(), base.places(), described.trim(), &changed);
        let Outcome { status, error, verdict, findings, answer, usage: spent, .. } =
            run_check(console, base, step, &thread).await?;
        usage += spent;
        let checked = Outcome { status, error, verdict, findings, usage, ..work };
        if verdict != Some(PassFail::Fail) {
            console.view.progress(if status == Status::Done {
                "The check passed."
            } else {
                "The check did not finish."
            });
            return Ok((thread, checked));
        }
        if let Some(limit) = limit_reached(round, &usage, arguments) {
            let rounds = screen::count(round as usize, "round");
            screen::note(&format!("The check still fails after {rounds}, and {limit}:\n{answer}"));
            return Ok((thread, checked));
        }
        console.view.progress(&format!("The check failed:\n{answer}"));
        let appended = format!("{}\n\n{}", task.appended, feedback(&answer));
        message = Message { appended: appended.trim_start().into(), ..task.clone() };
    }
}

/// Checks the `work` of one round. The outcome's answer is what the next round should know.
async fn run_check(
    console: &mut Console,
    base: &Session,
    step: Step<'_>,
    work: &ThreadId,
) -> Result<Outcome> {
    match step {
        Step::Shell(command) => {
            let checked = tokio::select! {
                checked = base.machine().check(command, work) => checked.map_err(Failure::usage)?,
                () = console.signals.next() => {
                    return Ok(Outcome { status: Status::Interrupted, ..Outcome::default() });
                }
            };
            let (passed, answer) = shell_verdict(command, checked)?;
            let verdict = Some(if passed { PassFail::Pass } else { PassFail::Fail });
            Ok(Outcome { verdict, answer, ..Outcome::default() })
        }
        Step::Turn { agent, message } => {
            let builder = base.new_thread().with_agent(*agent, true).parent(work.clone());
            let outcome = console.show_turn(&mut builder.build().await?, *message).await?;
            if outcome.status == Status::Done && outcome.verdict.is_none() {
                return Err(Failure::unfinished(
                    "the check gave no verdict; give its agent `output: pass-fail`",
                ));
            }
            Ok(outcome)
        }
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
