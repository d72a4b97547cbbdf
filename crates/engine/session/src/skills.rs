//! `/skills` switches a skill on or off, or equips the agent with it. The change is kept in the
//! user's settings.

use gremio_catalog::{Skill, equipment, find, near_misses, preferences};

use crate::verbs::SkillChange;
use crate::{Choice, Error, Result, Session, VerbError, VerbResult};

impl Session {
    pub(crate) fn skill_choices(&self) -> VerbResult {
        let catalog = self.catalog();
        let off = catalog.disabled.iter().map(|(skill, _)| (skill, "off"));
        let state = |skill: &Skill| {
            if self.agent().skills.contains(&skill.name) {
                "equipped"
            } else if skill.model_invocable {
                "on"
            } else {
                "on, when named"
            }
        };
        let mut all: Vec<_> =
            catalog.skills.iter().map(|skill| (skill, state(skill))).chain(off).collect();
        all.sort_by_key(|(skill, _)| (skill.origin.layer, &skill.name));
        let choice = |(skill, state): (&Skill, &str)| {
            let about =
                format!("{state} · {} · {}", skill.origin.scope.as_str(), skill.description);
            Choice::new(&skill.name, &about, "skills", &format!("@{}", skill.name))
        };
        VerbResult::choose(
            "Skill",
            all.into_iter().map(choice).collect(),
            "There are no skills here; put one in .agents/skills.",
        )
    }

    pub(crate) fn change_skill(&mut self, change: SkillChange, name: &str) -> Result<VerbResult> {
        let catalog = self.catalog().clone();
        let agent = self.agent().name.clone();
        let off = catalog
            .disabled
            .iter()
            .map(|(skill, _)| skill)
            .find(|skill| skill.name.eq_ignore_ascii_case(name));
        let Some(skill) = off.or(find(&catalog.skills, name)).or_else(|| catalog.doc(name)) else {
            let names = catalog.skills.iter().map(|skill| skill.name.as_str());
            let error = match near_misses(names, name).first() {
                Some(near) => {
                    VerbError::MisspeltSkill { name: name.into(), near: near.to_string() }
                }
                None => VerbError::UnknownSkill(name.into()),
            };
            return Err(error.into());
        };
        let places = &catalog.places;
        let name = &skill.name;
        match change {
            SkillChange::Ask => return Ok(self.change_choices(skill, off.is_some())),
            SkillChange::Equip if off.is_some() => {
                return Err(VerbError::SkillIsOff(name.clone()).into());
            }
            SkillChange::On | SkillChange::Off => {
                preferences::switch_skill(places, skill, change == SkillChange::On)
                    .map_err(Error::writing(&preferences::file(places)))?
            }
            SkillChange::Equip | SkillChange::Unequip => {
                equipment::set(places, &agent, name, change == SkillChange::Equip)
                    .map(drop)
                    .map_err(Error::writing(&equipment::file(places)))?
            }
        }
        self.set_catalog(self.reloaded_catalog());
        let switched = self.catalog().disabled.iter().find(|(skill, _)| skill.name == *name);
        let is_loaded = self.ledger.attachments().iter().any(|(_, attached)| attached == name);
        Ok(VerbResult::Said(match (change, switched) {
            (SkillChange::On, Some((_, file))) => {
                format!("`{name}` stays off, as {} says so.", places.show(file))
            }
            (SkillChange::Off, None) => {
                format!("`{name}` stays on, as the project's settings say so.")
            }
            (SkillChange::Off, _) if is_loaded => {
                format!("`{name}` is off. It stays in this thread until `/detach {name}`.")
            }
            (SkillChange::Off, _) => format!("`{name}` is off."),
            (SkillChange::Equip, _) => format!("`{agent}` now loads `{name}` each time it runs."),
            (SkillChange::Unequip, _) if self.agent().skills.contains(name) => {
                format!(
                    "`{name}` is among the `skills` in {}; remove it there.",
                    places.show(&self.agent().origin.path)
                )
            }
            (SkillChange::Unequip, _) => format!("`{name}` is not equipped on `{agent}`."),
            (SkillChange::On | SkillChange::Ask, _) => format!("`{name}` is on."),
        }))
    }

    fn change_choices(&self, skill: &Skill, is_off: bool) -> VerbResult {
        let name = &skill.name;
        let agent = &self.agent().name;
        let choice = |label, about: &str, verb| {
            Choice::new(label, about, "skills", &format!("{verb} {name}"))
        };
        let equipping = if self.agent().skills.contains(name) {
            choice("Unequip", &format!("{agent} loads it only when it is needed"), "unequip")
        } else {
            choice(
                "Equip",
                &format!("{agent} loads it each time it runs, in every project"),
                "equip",
            )
        };
        let choices = if is_off {
            vec![choice("Switch on", "the model can find it again", "on")]
        } else {
            vec![choice("Switch off", "it costs nothing and cannot be loaded", "off"), equipping]
        };
        VerbResult::Choose { title: name.clone(), choices }
    }
}
