//! `gremio run`

mod driver;
mod findings;
mod input;
mod until;
mod view;

use std::sync::Arc;

use driver::Driver;
use gremio_agent::composer::{self, Message};
use gremio_agent::{EventKind, Model, Options, Outcome, Status, ThreadId};
use gremio_catalog::contract::Verdict;
use gremio_catalog::{Agent, Catalog, Mode};
use gremio_host::{Choice, Keys, Machine, Models, Sqlite, ThreadSummary};
use view::View;

use crate::failure::{Exit, Failure, Result};
use crate::{embedded, screen, setup};

const MAX_PROBLEMS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The task. `@name` attaches a skill or file or calls a subagent, `/name arguments` runs a
    /// command, and piped input is appended
    prompt: Vec<String>,
    /// The agent that does the work [default: build]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// See `gremio models`
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Go on with this project's latest thread
    #[arg(long = "continue", short, conflicts_with = "thread")]
    continues: bool,
    /// Go on with this thread
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// Print one event a line; the last is `done`
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// How to print the answer and its findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Trust the project for this run
    #[arg(long)]
    trust: bool,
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
    #[arg(long, value_name = "N", default_value = "5", requires = "until", value_parser = clap::value_parser!(u64).range(1..))]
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
    let places = setup::places()?;
    let store = Sqlite::new(&places);
    store.warm_up();
    let mut catalog = setup::catalog(places, arguments.trust);
    catalog.settings_error.clone().map_or(Ok(()), Err)?;
    report_problems(&catalog);
    let settings = &mut catalog.settings;
    settings.model = arguments.model.clone().or(settings.model.take());
    settings.limits.max_steps = arguments.max_steps.unwrap_or(settings.limits.max_steps);

    let continues = arguments.continues || arguments.thread.is_some();
    let earlier = continues
        .then(|| store.find(arguments.thread.as_deref(), &catalog.places.root))
        .transpose()?;
    let events =
        earlier.as_ref().map(|thread| store.events(&thread.id)).transpose()?.unwrap_or_default();
    let touched = events.into_iter().flat_map(|event| match event.kind {
        EventKind::ToolFinished { touched, .. } => touched,
        _ => Vec::new(),
    });
    let prompt = arguments.prompt.join(" ");
    let catalog = composer::widened(catalog, &prompt, touched.collect());
    let agent = choose_agent(arguments, &catalog, earlier.as_ref())?.clone();
    let mut message = Message::compose(&catalog, &prompt)?;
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
    let check =
        arguments.until.as_ref().map(|check| until::Check::new(check, &catalog)).transpose()?;
    let models = Models::new(
        Keys::load(&catalog.places),
        &catalog.settings,
        earlier.as_ref().map(|it| &*it.model),
    )?;
    let model = main_model(&models, &catalog)?;

    let format = if arguments.json { Format::Json } else { arguments.format };
    let finder = embedded::finder(&catalog.places);
    let machine = Arc::new(Machine::new(&catalog, store, models).with_finder(finder));
    let (agent_is_chosen, model_is_chosen) = (arguments.agent.is_some(), arguments.model.is_some());
    let options = Options {
        catalog: Arc::new(catalog),
        agent,
        model,
        agent_is_chosen,
        model_is_chosen,
        parent: None,
    };
    setup::block_on(async {
        let view = View::new(format, arguments, &options, &message);
        let mut driver = Driver::new(machine, view, arguments.yes)?;
        let (thread, outcome) = match check {
            Some(check) => until::repeat(&mut driver, &options, message, &check, arguments).await?,
            None => {
                let thread = earlier.map_or_else(ThreadId::random, |thread| thread.id);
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

/// One definition overriding another is the cascade at work, so only `list` says so.
fn report_problems(catalog: &Catalog) {
    let problems: Vec<_> = catalog.problems.iter().filter(|it| it.code != "shadowed").collect();
    for problem in problems.iter().take(MAX_PROBLEMS_SHOWN) {
        screen::note(&screen::problem(problem, &catalog.places));
    }
    if let Some(more @ 1..) = problems.len().checked_sub(MAX_PROBLEMS_SHOWN) {
        screen::note(&format!("and {more} more, which `gremio list` shows"));
    }
}

fn choose_agent<'a>(
    arguments: &Arguments,
    catalog: &'a Catalog,
    earlier: Option<&ThreadSummary>,
) -> Result<&'a Agent> {
    let earlier = earlier.map(|thread| &thread.agent).filter(|name| !name.is_empty());
    let named = arguments.agent.as_ref().or(earlier).or(catalog.settings.default_agent.as_ref());
    // When `build` is switched off, the project means its own primary to work; when it is broken, not.
    let other = catalog
        .agents
        .iter()
        .filter(|it| it.mode != Mode::Subagent && !it.hidden)
        .min_by_key(|it| (it.mode != Mode::Primary, it.origin.layer));
    match (named, other) {
        (None, Some(other))
            if catalog.agent("build").is_none() && catalog.failure_of("build").is_none() =>
        {
            Ok(other)
        }
        _ => setup::agent(catalog, named.map_or("build", String::as_str)),
    }
}

fn main_model(models: &Models, catalog: &Catalog) -> Result<Model> {
    match &models.main {
        Choice::Remote { service, name } => models.connect(service, name).map_err(Failure::usage),
        Choice::Embedded(choice) => embedded::open(choice, catalog),
    }
}
