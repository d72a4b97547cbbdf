//! `gremio fork`

use gremio_market::{Kind, Market};

use super::consent::confirm_and_apply;
use super::options::{Consent, ScopeFlags, SelectionFlags};
use crate::failure::{Exit, Failure, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// The name of anything that `gremio list` shows, or any source that `add` takes
    source: Option<String>,
    /// The copy's name
    #[arg(long = "as", visible_alias = "name", alias = "rename", value_name = "NAME")]
    new_name: Option<String>,
    #[command(flatten)]
    wanted: SelectionFlags,
    #[command(flatten)]
    place: ScopeFlags,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(Arguments { source, new_name, wanted, place, consent }: &Arguments) -> Result {
    let (catalog, library) = super::open(place)?;
    let market = Market::new(&catalog)?;
    let new_name = new_name.as_deref();
    let own = match (source, &wanted.skill[..], &wanted.agent[..]) {
        _ if wanted.needs_source() => None,
        (Some(name), [], []) => {
            (market.has(name) || catalog.failure_of(name).is_some()).then_some((None, name))
        }
        (_, [name], [])
            if source.as_ref().is_none_or(|source| source == name && market.has(source)) =>
        {
            Some((Some(Kind::Skill), name))
        }
        (_, [], [name])
            if source.as_ref().is_none_or(|source| source == name && market.has(source)) =>
        {
            Some((Some(Kind::Agent), name))
        }
        _ => None,
    };
    let mut plan = match (own, source) {
        (Some((kind, name)), _) => market.plan_fork_local(&library, kind, name, new_name)?,
        (None, Some(source)) => match wanted.choose(&market, source, consent)? {
            Some(choice) => market.plan_fork(&library, choice, new_name)?,
            None => return Ok(Exit::Done),
        },
        (None, None) => {
            return Err(Failure::usage("name a source, or one skill or agent that is here"));
        }
    };
    wanted.equip.iter().try_for_each(|agent| market.equip(&mut plan, agent))?;
    // Outside a project nothing waits for trust, so a copy to there grants it and must be
    // confirmed.
    let is_known = own.is_some() && library.scope == gremio_catalog::Scope::Project;
    confirm_and_apply(&market, &plan, consent, (!is_known).then_some("Fork?"))
}
