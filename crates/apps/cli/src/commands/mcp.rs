//! `gremio mcp`

use std::io;
use std::sync::Arc;

use gremio_mcp_server::Setup;

use super::run::Signals;
use crate::failure::{Exit, Failure, Result};
use crate::flags::Flags;
use crate::{embedded, screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// The agent whose permissions apply [default: build]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// The model that agents run on. Skills, docs and tools need none
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Trust the project, while this process lasts
    #[arg(long)]
    trust: bool,
    /// Answer yes to whatever would ask. It lifts no deny
    #[arg(long, short)]
    yes: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let agent = arguments.agent.clone();
    let model = arguments.model.clone();
    let start = Flags { agent, model, trust: arguments.trust, ..Flags::default() }.start("")?;
    start.catalog.restrictions.check_yes(arguments.yes).map_err(Failure::usage)?;
    let embedded = Arc::new(embedded::Models);
    let setup = Setup { start, embedded, yes: arguments.yes, note: screen::note };
    setup::block_on(async {
        let mut signals = Signals::listen()?;
        let stop = async move { signals.next().await };
        gremio_mcp_server::serve(setup, io::stdin(), io::stdout(), stop).await?;
        Ok(Exit::Done)
    })
}
