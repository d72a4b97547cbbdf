//! `run --until`: the task, then a check, each in a fresh thread, until the check passes.

use gremio_agent::composer::Message;
use gremio_agent::{Outcome, Status, ThreadId};
use gremio_session::Session;
use gremio_session::until::{Check, Judgement, Limit, Rounds, Step, feedback, run_shell};

use super::{Arguments, Console};
use crate::failure::Result;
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
    let mut rounds = Rounds::new(&described, arguments.max_rounds, arguments.max_cost);
    let mut message = task.clone();
    loop {
        console.view.progress(&rounds.begin());
        let mut session = base.new_thread().build().await?;
        let work = console.show_turn(&mut session, message).await?;
        let thread = session.id().clone();
        rounds.add_work(&work);
        let work = Outcome { usage: rounds.usage, changed: rounds.changed.clone(), ..work };
        if work.status != Status::Done {
            return Ok((thread, work));
        }

        let checked = run_check(console, base, rounds.step(check, base), &thread).await?;
        let judgement = rounds.judge(&checked)?;
        let Outcome { status, error, verdict, findings, answer, .. } = checked;
        match judgement {
            Judgement::Passed => console.view.progress("The check passed."),
            Judgement::Unfinished => console.view.progress("The check did not finish."),
            Judgement::Stopped(limit) => {
                let rounds = screen::count(rounds.begun as usize, "round");
                let limit = describe(limit);
                screen::note(&format!(
                    "The check still fails after {rounds}, and {limit}:\n{answer}"
                ));
            }
            Judgement::Again => {
                console.view.progress(&format!("The check failed:\n{answer}"));
                let appended = format!("{}\n\n{}", task.appended, feedback(&answer));
                message = Message { appended: appended.trim_start().into(), ..task.clone() };
                continue;
            }
        }
        let usage = rounds.usage;
        return Ok((thread, Outcome { status, error, verdict, findings, usage, ..work }));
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
        Step::Shell(command) => tokio::select! {
            checked = run_shell(base, command, work) => Ok(checked?),
            () = console.signals.next() => {
                Ok(Outcome { status: Status::Interrupted, ..Outcome::default() })
            }
        },
        Step::Turn { agent, message } => {
            let builder = base.new_thread().with_agent(*agent, true).parent(work.clone());
            console.show_turn(&mut builder.build().await?, *message).await
        }
    }
}

fn describe(limit: Limit) -> String {
    match limit {
        Limit::Rounds => "that is the limit (--max-rounds)".into(),
        Limit::Cost(cost) => format!("${cost:.4} is spent (--max-cost)"),
        Limit::UnknownPrice => {
            "--max-cost cannot be kept, as this model's price is unknown; use --max-rounds".into()
        }
    }
}
