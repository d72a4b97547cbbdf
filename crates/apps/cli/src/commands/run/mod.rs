//! `gremio run`

mod findings;
mod input;
mod progress;
mod until;
mod view;

use gremio_agent::composer::Message;
use gremio_agent::{Outcome, Status};
use gremio_catalog::Catalog;
use gremio_catalog::contract::PassFail;
use gremio_session::until::{Check, USUAL_ROUNDS};
use gremio_session::verbs::{self, Composed};
use gremio_session::{Approvals, Session};
use view::View;

use crate::failure::{Exit, Failure, Result};
use crate::flags::{self, Flags};
use crate::setup;
use crate::signals::Signals;

const NO_ONE_TO_ASK: &str = "no one can be asked in this run (the user can pass --yes)";

#[derive(clap::Args)]
pub struct Arguments {
    /// The task. `@name` attaches a skill or file or calls a subagent, `/name arguments` runs a
    /// command, and piped input is appended
    prompt: Vec<String>,
    #[command(flatten)]
    flags: Flags,
    /// Print one event a line; the last is `done`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the answer and its findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Answer yes to whatever would ask. It lifts no deny
    #[arg(long, short)]
    yes: bool,
    /// The most requests to the model [default: 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    /// Repeat the task in a fresh context until this agent answers PASS or this command succeeds
    #[arg(long, value_name = "AGENT|COMMAND", conflicts_with_all = ["continues", "thread"])]
    until: Option<String>,
    /// The most rounds of --until
    #[arg(long, value_name = "N", default_value_t = USUAL_ROUNDS, requires = "until")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    max_rounds: u64,
    /// Start no round of --until once this many US dollars are spent
    #[arg(long, value_name = "USD", requires = "until")]
    max_cost: Option<f64>,
    /// Show only warnings and errors on standard error
    #[arg(long, short)]
    quiet: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    /// The same as --json
    Json,
    Sarif,
    /// GitHub Actions annotations
    Github,
}

pub fn run(arguments: &Arguments) -> Result {
    let prompt = arguments.prompt.join(" ");
    let approvals = if arguments.yes {
        Approvals::Allow
    } else {
        Approvals::Refuse { reason: NO_ONE_TO_ASK.into() }
    };
    let mut builder = arguments.flags.builder(setup::places()?).approvals(approvals);
    if let Some(steps) = arguments.max_steps {
        builder = builder.max_steps(steps);
    }
    let mut loaded = flags::load(builder, &prompt)?;
    let message = compose(loaded.catalog(), &prompt, loaded.continued_thread().is_some())?;
    loaded.check_approvals()?;
    let check = match &arguments.until {
        Some(written) => Some(Check::new(written, loaded.catalog())?),
        None => None,
    };
    // A download comes before signals are caught, so that Ctrl+C ends it.
    loaded.reach_model()?;
    let format = if arguments.json { Format::Json } else { arguments.format };
    setup::block_on(async {
        let mut session = loaded.open().await?;
        let view = View::new(format, arguments, session.agent(), &message);
        let mut console = Console { view, signals: Signals::listen()? };
        let (thread, outcome) = match check {
            Some(check) => {
                until::repeat(&mut console, &session, message, &check, arguments).await?
            }
            None => {
                let outcome = console.show_turn(&mut session, message).await?;
                (session.id().clone(), outcome)
            }
        };
        console.view.finish(&thread, &outcome, session.places());
        Ok(exit(&outcome))
    })
}

/// The task, with the piped input after it. `continues` says whether its thread exists already.
fn compose(catalog: &Catalog, prompt: &str, continues: bool) -> Result<Message> {
    let Composed { mut message, control } = verbs::compose(catalog, prompt)?;
    if control.is_some() {
        let verb = prompt.split_whitespace().next().unwrap_or_default();
        return Err(Failure::usage(format!(
            "`{verb}` is for the terminal interface; `gremio --help` has the commands for scripts"
        )));
    }
    if message.operation.is_some() && !continues {
        return Err(Failure::usage("that is for a thread that exists; add --continue or --thread"));
    }
    message.appended = input::piped()?;
    if message.text.is_empty() && message.appended.is_empty() {
        if !continues {
            return Err(Failure::usage(
                "there is no task; give one, as in: gremio run \"explain this project\"",
            ));
        }
        message.text = "Continue.".into();
    }
    Ok(message)
}

/// What a run has of the person who started it: a place to show its progress, and their signals.
struct Console {
    view: View,
    signals: Signals,
}

impl Console {
    /// Runs a thread's only turn. The first signal interrupts it, and the second does not wait.
    async fn show_turn(&mut self, session: &mut Session, message: Message) -> Result<Outcome> {
        let thread = session.id().clone();
        let mut turn = session.send(message).await?.then_close();
        let mut was_interrupted = false;
        loop {
            tokio::select! {
                update = turn.next() => match update {
                    Some(update) => self.view.show(&thread, &update),
                    None => return Ok(turn.outcome().await?),
                },
                () = self.signals.next() => {
                    if was_interrupted || !turn.session().is_busy() {
                        let message = "interrupted, and gremio did not wait".into();
                        return Err(Failure { exit: Exit::Interrupted, message });
                    }
                    was_interrupted = true;
                    turn.interrupt();
                }
            }
        }
    }
}

fn exit(outcome: &Outcome) -> Exit {
    match (outcome.status, outcome.verdict) {
        (Status::Interrupted, _) => Exit::Interrupted,
        (Status::Failed, _) => Exit::Unfinished,
        (Status::Done, Some(PassFail::Fail)) => Exit::Fail,
        (Status::Done, Some(PassFail::Pass) | None) => Exit::Done,
    }
}
