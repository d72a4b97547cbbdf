//! `gremio acp`

use std::io;
use std::sync::Arc;

use gremio_acp::Setup;

use super::login;
use crate::failure::{Exit, Failure, Result};
use crate::flags::Flags;
use crate::signals::Signals;
use crate::{embedded, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// The agent that sessions start with [default: build]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// See `gremio models`
    #[arg(long, short, value_name = "PROVIDER/MODEL")]
    model: Option<String>,
    /// Trust every project that the editor opens, while this process lasts
    #[arg(long)]
    trust: bool,
    /// As `gremio login`. An editor signs in by adding arguments to the command that it was given
    #[arg(long, hide = true)]
    login: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    if arguments.login {
        return login::run(&login::Arguments::default());
    }
    let agent = arguments.agent.clone();
    let model = arguments.model.clone();
    let flags = Flags { agent, model, trust: arguments.trust, ..Flags::default() };
    let places = setup::places()?;
    let setup = Setup {
        builder: flags.builder(places.clone()),
        places,
        embedded: Arc::new(embedded::models()),
    };
    setup::block_on(async {
        let mut signals = Signals::listen()?;
        let stop = async move { signals.next().await };
        gremio_acp::serve(setup, io::stdin(), io::stdout(), stop)
            .await
            .map_err(Failure::unfinished)?;
        Ok(Exit::Done)
    })
}
