//! Plans `remove`, and the removal of dependencies that nothing needs any more.

use std::collections::BTreeSet;

use super::lock::ArtifactKey;
use super::{Change, Library, Lock, Outcome, Plan, Refusal};
use crate::artifact::slug;
use crate::error::UsageError;
use crate::{Kind, Market, Result};

fn removal(library: &Library, lock: &Lock, key: &ArtifactKey) -> Change {
    let mut change = Change::new(library, key.kind, &key.name, lock.entries.get(key));
    change.outcome = Outcome::Removed;
    change.entry = None;
    change
}

/// The entry that a person means. Where two kinds share a name, `skill:NAME` tells them apart.
fn find_entry(library: &Library, lock: &Lock, written: &str) -> Result<ArtifactKey> {
    let mut kinds = vec![Kind::Agent, Kind::Skill, Kind::Command];
    let mut name = written;
    if let Some((word, rest)) = written.split_once(':')
        && kinds.iter().any(|kind| kind.word() == word)
    {
        kinds.retain(|kind| kind.word() == word);
        name = rest;
    }
    let name = slug(name)?;
    let installed: Vec<Kind> =
        kinds.iter().copied().filter(|kind| lock.get(*kind, &name).is_some()).collect();
    match installed[..] {
        [kind] => return Ok(ArtifactKey { kind, name }),
        [kind, ..] => return Err(UsageError::AmbiguousName { kind, name }.into()),
        [] => {}
    }
    let mut places = kinds.iter().map(|kind| kind.place(&name));
    let fix = match places.find(|place| library.root.join(place).exists()) {
        Some(place) => format!("{} is your own", library.show(&place)),
        None => {
            let names = lock.entries.keys().map(|key| &*key.name);
            crate::error::hint(names, &name, "for another scope, pass --user or --org")
        }
    };
    Err(UsageError::NotAdded { scope: library.scope.as_str().into(), name, fix }.into())
}

impl Market<'_> {
    /// Plans to remove the named artifacts. One that has local edits, or is needed by something
    /// that stays, is refused unless `force` is set.
    pub fn plan_remove(&self, library: &Library, names: &[String], force: bool) -> Result<Plan> {
        let lock = library.lock()?;
        let mut plan = Plan::new(library);
        let keys = self.entries_named(library, &lock, names)?;
        let mut rest = lock.clone();
        rest.entries.retain(|key, _| !keys.contains(key));
        let staying = rest.wanted();
        for key in &keys {
            let change = removal(library, &lock, key);
            let dependant = staying.iter().find(|other| {
                key.kind == Kind::Skill && rest.entries[*other].needs.contains(&key.name)
            });
            if force {
                plan.changes.push(change);
            } else if let Some(ArtifactKey { kind, name }) = dependant {
                let reason =
                    format!("the {kind} `{name}` needs it; remove that too, or pass --force");
                plan.refused.push(Refusal::new(&key.name, &reason));
            } else if self.loses_edits(library, &change) {
                let reason = format!(
                    "{} has local edits; `gremio fork {}` makes it yours, and --force deletes it",
                    change.path, key.name
                );
                plan.refused.push(Refusal::new(&key.name, &reason));
            } else {
                plan.changes.push(change);
            }
        }
        for change in plan.changes.iter().filter(|change| change.kind == Kind::Skill) {
            for agent in self.equipped_with(&change.name, &plan) {
                plan.warnings
                    .push(format!("the agent `{agent}` still has `{}` equipped", change.name));
            }
        }
        self.remove_orphans(&mut plan, &lock);
        Ok(plan)
    }

    /// Whether a removal would delete something that its source cannot give back.
    fn loses_edits(&self, library: &Library, removal: &Change) -> bool {
        match (&removal.local, &removal.previous) {
            (Some(local), Some(entry)) => !self.is_pristine(library, &removal.key(), entry, local),
            _ => !removal.is_missing(),
        }
    }
    /// The agents that load a skill, and that the plan leaves alone.
    fn equipped_with(&self, skill: &str, plan: &Plan) -> Vec<String> {
        let users = self.catalog.agents.iter().filter(|agent| {
            agent.skills.iter().any(|name| name == skill)
                && gremio_catalog::find(&agent.own_skills, skill).is_none()
                && plan.change_of(Kind::Agent, &agent.name).is_none()
        });
        users.map(|agent| agent.name.clone()).collect()
    }

    /// Removes each dependency whose last user the plan takes away. One with edits stays.
    pub(crate) fn remove_orphans(&self, plan: &mut Plan, lock: &Lock) {
        let mut after = lock.clone();
        for change in &plan.changes {
            after.set(change.key(), change.entry.clone());
        }
        let mut orphans = &lock.wanted() - &after.wanted();
        orphans.retain(|orphan| after.entries.contains_key(orphan));
        for key in &orphans {
            let is_edited = self.loses_edits(&plan.library, &removal(&plan.library, lock, key));
            if is_edited {
                plan.warnings.push(format!(
                    "nothing needs `{}` now, and it stays because it has local edits",
                    key.name
                ));
            }
            // One that stays counts as chosen, so that it keeps what it needs.
            if is_edited || !self.equipped_with(&key.name, plan).is_empty() {
                after.entries.entry(key.clone()).and_modify(|entry| entry.dependency = false);
            }
        }
        for key in &orphans - &after.wanted() {
            plan.changes.retain(|change| change.key() != key);
            plan.changes.push(removal(&plan.library, lock, &key));
        }
    }

    /// The entries that `names` mean.
    pub(crate) fn entries_named(
        &self,
        library: &Library,
        lock: &Lock,
        names: &[String],
    ) -> Result<BTreeSet<ArtifactKey>> {
        names.iter().map(|written| find_entry(library, lock, written)).collect()
    }
}
