//! The skills that the user has equipped each agent with, in every project.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text_file;
use crate::{Places, Problem};

/// Skill names by agent name.
pub type Equipment = BTreeMap<String, Vec<String>>;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    agents: Equipment,
}

/// The file that the equipment is kept in.
pub fn file(places: &Places) -> PathBuf {
    places.config.join("equipped.json")
}

pub fn read(places: &Places) -> Result<Equipment, Problem> {
    let path = file(places);
    if !path.exists() {
        return Ok(Equipment::new());
    }
    let stored = serde_json::from_str::<Stored>(&text_file::read(&path)?).map_err(|error| {
        let message = format!("is damaged ({error}); fix or remove it");
        Problem::error(&path, "invalid-json", message).at(error.line())
    })?;
    Ok(stored.agents)
}

/// Equips or unequips, and returns whether that changed anything.
pub fn set(places: &Places, agent: &str, skill: &str, equipped: bool) -> io::Result<bool> {
    let mut changed = false;
    text_file::update_private(&file(places), |old| {
        let old: Stored =
            if old.is_empty() { Stored::default() } else { serde_json::from_str(old)? };
        let mut agents = old.agents;
        let skills = agents.entry(agent.into()).or_default();
        changed = skills.iter().any(|name| name == skill) != equipped;
        if !equipped {
            skills.retain(|name| name != skill);
        } else if changed {
            skills.push(skill.into());
        }
        agents.retain(|_, skills| !skills.is_empty());
        Ok(serde_json::to_string_pretty(&Stored { version: 1, agents })? + "\n")
    })?;
    Ok(changed)
}
