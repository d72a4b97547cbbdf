//! `gremio update` and `gremio remove`

use gremio_market::Market;

use super::options::{Manner, Place};
use super::settle::settle;
use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// What was added. With none, `update` takes it all
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// The skill of this name
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// The agent of this name
    #[arg(long, value_name = "NAME")]
    agent: Vec<String>,
    /// Discard local edits
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    manner: Manner,
}

impl Arguments {
    fn names(&self) -> Vec<String> {
        let skills = self.skill.iter().map(|it| format!("skill:{it}"));
        skills
            .chain(self.agent.iter().map(|it| format!("agent:{it}")))
            .chain(self.names.iter().cloned())
            .collect()
    }
}

pub fn update(arguments: &Arguments) -> Result {
    let (catalog, library) = super::open(&arguments.place)?;
    let market = Market::new(&catalog)?;
    let plan = market.plan_update(&library, &arguments.names(), arguments.force)?;
    settle(&market, &plan, &arguments.manner, Some("Update?"))
}

pub fn remove(arguments: &Arguments) -> Result {
    if arguments.names().is_empty() {
        return Err(Failure::usage(
            "name what to remove; `gremio market installed` shows what was added",
        ));
    }
    let (catalog, library) = super::open(&arguments.place)?;
    let market = Market::new(&catalog)?;
    settle(
        &market,
        &market.plan_remove(&library, &arguments.names(), arguments.force)?,
        &arguments.manner,
        None,
    )
}
