//! `gremio run`

mod driver;
mod findings;
mod input;
mod progress;
mod until;
mod view;

use driver::Driver;
pub use driver::Signals;
use gremio_agent::composer::Message;
use gremio_agent::{Outcome, Status};
use gremio_catalog::contract::Verdict;
use view::View;

use crate::failure::{Exit, Failure, Result};
use crate::flags::Flags;
use crate::{embedded, setup};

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
    #[arg(long, value_name = "N", default_value = "5", requires = "until")]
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
    let mut start = arguments.flags.start(&prompt)?;
    let limits = &mut start.catalog.settings.limits;
    limits.max_steps = arguments.max_steps.unwrap_or(limits.max_steps);
    let thread = start.thread();
    let continues = start.earlier.is_some();
    let mut message = Message::compose(&start.catalog, &prompt)?;
    if message.control.is_some() {
        let verb = message.text.split_whitespace().next().unwrap_or_default();
        return Err(Failure::usage(format!(
            "`{verb}` is for the terminal interface; `gremio --help` has the commands for scripts"
        )));
    }
    if message.verb.is_some() && !continues {
        return Err(Failure::usage("that is for a thread that exists; add --continue or --thread"));
    }
    message.appended = input::piped()?;
    match (message.text.is_empty() && message.appended.is_empty(), continues) {
        (true, true) => message.text = "Continue.".into(),
        (true, false) => {
            return Err(Failure::usage(
                "there is no task; give one, as in: gremio run \"explain this project\"",
            ));
        }
        (false, _) => {}
    }
    start.catalog.restrictions.check_yes(arguments.yes).map_err(Failure::usage)?;
    let check = arguments
        .until
        .as_ref()
        .map(|until| until::Check::new(until, &start.catalog))
        .transpose()?;
    let format = if arguments.json { Format::Json } else { arguments.format };
    let (machine, options) = start.machine(&embedded::Models)?;
    setup::block_on(async {
        let view = View::new(format, arguments, &options, &message);
        let mut driver = Driver::new(machine, view, arguments.yes)?;
        let (thread, outcome) = match check {
            Some(check) => until::repeat(&mut driver, &options, message, &check, arguments).await?,
            None => {
                let outcome = driver.turn(&thread, options.clone(), message).await?;
                (thread, outcome)
            }
        };
        driver.view.finish(&thread, &outcome, &options.catalog.places);
        Ok(exit(&outcome))
    })
}

fn exit(outcome: &Outcome) -> Exit {
    match (outcome.status, outcome.verdict) {
        (Status::Interrupted, _) => Exit::Interrupted,
        (Status::Failed, _) => Exit::Unfinished,
        (Status::Done, Some(Verdict::Fail)) => Exit::Fail,
        (Status::Done, Some(Verdict::Pass) | None) => Exit::Done,
    }
}
