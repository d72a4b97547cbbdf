//! `gremio equip` and `gremio unequip`

use gremio_catalog::{equipment, find, near_misses};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    skill: String,
    #[arg(long, value_name = "NAME")]
    agent: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, equipped: bool) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    let places = &catalog.places;
    let agent = gremio_session::agent_named(&catalog, &arguments.agent);
    let own = agent.as_ref().ok().and_then(|agent| find(&agent.own_skills, &arguments.skill));
    let skill = own.or(find(&catalog.skills, &arguments.skill));
    // What no longer exists can still be taken off.
    let agent = if equipped { Some(agent?) } else { agent.ok() };
    if equipped && skill.is_none() {
        let near =
            near_misses(catalog.skills.iter().map(|skill| skill.name.as_str()), &arguments.skill);
        let hint = near.first().map_or("`gremio list` shows those that there are".into(), |near| {
            format!("did you mean `{near}`?")
        });
        return Err(Failure::usage(format!("there is no skill `{}`; {hint}", arguments.skill)));
    }
    let agent_name = agent.map_or(&arguments.agent, |agent| &agent.name);
    let name = skill.map_or(&arguments.skill, |skill| &skill.name);
    let changed = equipment::set(places, agent_name, name, equipped)
        .map_err(Failure::writing(&equipment::file(places)))?;
    if arguments.json {
        screen::json(
            &json!({"agent": agent_name, "skill": name, "equipped": equipped, "changed": changed}),
        );
        return Ok(Exit::Done);
    }
    screen::line(&match (equipped, changed, agent.filter(|agent| agent.skills.contains(name))) {
        (true, ..) => format!("`{agent_name}` now loads `{name}` each time it runs."),
        (false, true, _) => format!("`{name}` is no longer equipped on `{agent_name}`."),
        (false, false, Some(agent)) => format!(
            "`{name}` is among the `skills` in {}; remove it there.",
            places.show(&agent.origin.path)
        ),
        (false, false, None) => format!("`{agent_name}` did not have `{name}` equipped."),
    });
    if let Some(skill) =
        skill.filter(|skill| equipped && skill.origin.scope == gremio_catalog::Scope::Project)
    {
        screen::note(&format!(
            "The skill belongs to this project. To have it in others, copy {} to ~/.agents/skills.",
            places.show(skill.directory())
        ));
    }
    Ok(Exit::Done)
}
