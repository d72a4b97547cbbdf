//! `gremio update` and `gremio remove`

use gremio_market::Market;

use super::consent::confirm_and_apply;
use super::options::{Consent, ScopeFlags};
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
    place: ScopeFlags,
    #[command(flatten)]
    consent: Consent,
}

impl Arguments {
    fn names(&self) -> Vec<String> {
        let skills = self.skill.iter().map(|name| format!("skill:{name}"));
        skills
            .chain(self.agent.iter().map(|name| format!("agent:{name}")))
            .chain(self.names.iter().cloned())
            .collect()
    }
}

pub fn update(arguments: &Arguments) -> Result {
    let (catalog, library) = super::open(&arguments.place)?;
    let market = Market::new(&catalog)?;
    let plan = market.plan_update(&library, &arguments.names(), arguments.force)?;
    confirm_and_apply(&market, &plan, &arguments.consent, Some("Update?"))
}

pub fn remove(arguments: &Arguments) -> Result {
    if arguments.names().is_empty() {
        return Err(Failure::usage(
            "name what to remove; `gremio market installed` shows what was added",
        ));
    }
    let (catalog, library) = super::open(&arguments.place)?;
    let market = Market::new(&catalog)?;
    confirm_and_apply(
        &market,
        &market.plan_remove(&library, &arguments.names(), arguments.force)?,
        &arguments.consent,
        None,
    )
}
