//! Which skills an agent may load.

use std::sync::Arc;

use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Catalog, Kind, Skill};

use super::SkillError;
use crate::active::ActiveSet;
use crate::scope::TurnScope;

#[derive(Clone)]
pub(crate) struct SkillAccess {
    pub scope: Arc<TurnScope>,
    pub active: Arc<ActiveSet>,
}

impl SkillAccess {
    /// What `name` means to this agent, whether or not it may load that.
    pub fn find<'a>(&'a self, catalog: &'a Catalog, name: &str) -> Option<&'a Skill> {
        self.scope.skill(catalog, name)
    }

    /// All that the model may find and load.
    pub fn loadable<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Skill> {
        let own = &self.scope.agent.own_skills;
        let has_own_name = |command: &&Skill| {
            catalog.skills.binary_search_by(|skill| skill.name.cmp(&command.name)).is_err()
        };
        let commands = catalog.commands.iter().filter(has_own_name);
        let shared = catalog.skills.iter().chain(commands).chain(&catalog.docs);
        let shared = shared.filter(|skill| own.iter().all(|own| own.name != skill.name));
        // There may be thousands, so each is put to the rules only if there are any.
        let is_unrestricted =
            !self.scope.policy().restricts("skill") && !self.active.has_equipped_skills();
        own.iter().chain(shared).filter(move |skill| {
            if is_unrestricted && skill.kind != Kind::Doc {
                skill.model_invocable
            } else {
                self.may_load(skill)
            }
        })
    }

    pub fn has_loadable(&self) -> bool {
        self.loadable(&self.scope.catalog()).next().is_some()
    }

    /// Whether the model may load it, and has any need to.
    pub fn may_load(&self, skill: &Skill) -> bool {
        skill.model_invocable && !self.active.is_equipped(skill) && self.check(skill).is_ok()
    }

    /// Fails if a rule denies the skill. That holds for a person too, whose word answers an `ask`
    /// but lifts no `deny`.
    pub fn check(&self, skill: &Skill) -> Result<(), SkillError> {
        let policy = self.scope.policy();
        for action in self.actions_to_load(skill) {
            let ruling = policy.judge(&action);
            if ruling.verdict == Verdict::Deny {
                return Err(SkillError::Denied { skill: skill.name.clone(), rule: ruling.reason });
            }
        }
        Ok(())
    }

    /// What the rules judge. A doc is a file of the project as well, which they may hide.
    pub fn actions_to_load(&self, skill: &Skill) -> Vec<Action> {
        let mut actions = vec![Action::text("skill", &skill.name)];
        let path = &skill.origin.path;
        if skill.kind == Kind::Doc && path.starts_with(&self.scope.places.root) {
            actions.push(Action::path("read", path));
        }
        actions
    }
}
