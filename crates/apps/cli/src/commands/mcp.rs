//! `gremio mcp`

use std::io;
use std::sync::Arc;

use gremio_mcp_server::Setup;
use gremio_session::Approvals;

use crate::failure::{Exit, Failure, Result};
use crate::flags::{self, Flags};
use crate::signals::Signals;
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
    let flags = Flags { agent, model, trust: arguments.trust, ..Flags::default() };
    let approvals = if arguments.yes { Approvals::Allow } else { Approvals::Ask };
    let loaded = flags::load(flags.builder(setup::places()?).approvals(approvals), "")?;
    loaded.check_approvals()?;
    let embedded = Arc::new(embedded::models());
    let setup = Setup { loaded, embedded, yes: arguments.yes, note: screen::note };
    setup::block_on(async {
        let mut signals = Signals::listen()?;
        let stop = async move { signals.next().await };
        let served = gremio_mcp_server::serve(setup, io::stdin(), io::stdout(), stop).await;
        served.map_err(|error| Failure::of(error.is_usage(), error))?;
        Ok(Exit::Done)
    })
}
