//! `gremio tool`: lists custom tools, or calls one, without a model.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use gremio_catalog::permission::Policy;
use gremio_host::custom::{CallError, Listed, Person, Reply, StandaloneTools};
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// Trust this project, this once
    #[arg(long, global = true)]
    trust: bool,
    /// Answer every question with yes; this never lifts a `deny`
    #[arg(long, global = true)]
    yes: bool,
    /// The agent whose permissions apply
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the custom tools that apply here, and why a file is not one
    List,
    /// Call a tool and print its result; its file need not be trusted
    Call {
        name: String,
        /// The arguments, as one JSON object
        #[arg(long, value_name = "JSON", default_value = "{}")]
        args: String,
        /// Give the tool the network
        #[arg(long)]
        network: bool,
    },
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = Arc::new(setup::catalog(setup::places()?, arguments.trust));
    if let Some(error) = &catalog.settings_error {
        return Err(Failure::usage(error));
    }
    catalog.restrictions.check_yes(arguments.yes).map_err(Failure::usage)?;
    let named = arguments.agent.as_ref().or(catalog.settings.default_agent.as_ref());
    let agent = gremio_session::agent_named(&catalog, named.map_or("build", String::as_str))?;
    let yes = arguments.yes;
    let tools = StandaloneTools::new(Person {
        catalog: catalog.clone(),
        agent: agent.name.clone(),
        policy: Arc::new(Policy::new(&catalog, agent)),
        approve: Box::new(move |question| yes || confirm(question)),
        notice: |message| screen::note(&format!("warning: {message}")),
    });
    let work = async {
        let Command::Call { name, args, network } = &arguments.command else {
            let listing = tools.list().await;
            if arguments.json {
                screen::json(&listing);
                return Ok(Exit::Done);
            }
            show(&listing.tools, &catalog.places);
            for problem in &listing.problems {
                screen::note(&screen::problem(problem, &catalog.places));
            }
            return Ok(Exit::Done);
        };
        let result = match serde_json::from_str(args) {
            Ok(values @ Value::Object(_)) => tools.call(name, values, *network).await,
            Ok(_) => Err(CallError::Invalid("--args must be a JSON object".into())),
            Err(error) => Err(CallError::Invalid(format!("--args is not valid JSON: {error}"))),
        };
        report(result, arguments.json)
    };
    setup::block_on(async {
        tokio::select! {
            result = work => result,
            Ok(()) = tokio::signal::ctrl_c() => Ok(Exit::Interrupted),
        }
    })
}

fn confirm(question: &str) -> bool {
    if !io::stdin().is_terminal() {
        return false;
    }
    screen::note(&format!("{question}. Allow it? [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim(), "y" | "Y" | "yes")
}

fn show(tools: &[Listed], places: &gremio_catalog::Places) {
    if tools.is_empty() {
        return screen::note("No custom tool is ready here; `gremio new tool NAME` makes one.");
    }
    let row = |tool: &Listed| {
        let scope = tool.origin.scope.as_str();
        let scope = tool.skill.as_ref().map_or(scope.into(), |skill| format!("skill {skill}"));
        vec![tool.name.clone(), scope, places.show(&tool.origin.path), tool.description.clone()]
    };
    screen::table(&["TOOL", "FROM", "FILE", "DESCRIPTION"], tools.iter().map(row).collect());
}

fn report(result: std::result::Result<Reply, CallError>, as_json: bool) -> Result {
    let (exit, message) = match result {
        Ok(Reply { text, image, title, metadata, printed }) => {
            if !printed.is_empty() {
                screen::note(printed.trim_end());
            }
            if as_json {
                screen::json(&json!({
                    "output": text,
                    "is_error": false,
                    "title": title,
                    "metadata": metadata,
                    "image": image,
                }))
            } else {
                screen::line(text.strip_suffix('\n').unwrap_or(&text))
            }
            return Ok(Exit::Done);
        }
        Err(CallError::Invalid(message)) => (Exit::Usage, message),
        Err(CallError::Failed(message)) => (Exit::Fail, message),
    };
    if as_json {
        screen::json(&json!({"output": message, "is_error": true}));
    }
    Err(Failure { exit, message })
}
