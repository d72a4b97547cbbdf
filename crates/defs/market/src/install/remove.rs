//! Plans `remove`, and the removal of dependencies that nothing needs any more.

use std::collections::BTreeSet;

use super::lock::Key;
use super::{Change, Library, Lock, Outcome, Plan, Refusal};
use crate::artifact::slug;
use crate::{Error, Kind, Market, Result};

impl Market<'_> {
    /// What has local edits, or is needed by something that stays, is refused unless `force` is set.
    pub fn plan_remove(&self, library: &Library, names: &[String], force: bool) -> Result<Plan> {
        let lock = library.lock()?;
        let mut plan = Plan::new(library);
        let keys = self.locked(library, &lock, names)?;
        let mut rest = lock.clone();
        rest.entries.retain(|key, _| !keys.contains(key));
        let staying = rest.wanted();
        for key in &keys {
            let (change, is_edited) = self.removal(library, &lock, key);
            let dependant = staying
                .iter()
                .find(|it| key.0 == Kind::Skill && rest.entries[*it].needs.contains(&key.1));
            let reason = match dependant {
                _ if force => None,
                Some((kind, name)) => Some(format!("the {kind} `{name}` needs it; remove that too, or pass --force")),
                None => is_edited.then(|| {
                    format!("{} has local edits; `gremio fork {}` makes it yours, and --force deletes it", change.path, key.1)
                }),
            };
            match reason {
                Some(reason) => plan.refused.push(Refusal::new(&key.1, &reason)),
                None => plan.changes.push(change),
            }
        }
        for change in plan.changes.iter().filter(|change| change.kind == Kind::Skill) {
            let users = self.equipped_with(&change.name, &plan).into_iter();
            let warnings: Vec<_> = users
                .map(|agent| format!("the agent `{agent}` still has `{}` equipped", change.name))
                .collect();
            plan.warnings.extend(warnings);
        }
        self.prune(&mut plan, &lock);
        Ok(plan)
    }

    fn removal(&self, library: &Library, lock: &Lock, key: &Key) -> (Change, bool) {
        let entry = &lock.entries[key];
        let mut change =
            Change::new(library, key.0, &key.1, library.local(key.0, &key.1), Some(entry));
        let is_pristine =
            change.local.as_ref().is_some_and(|local| self.is_pristine(library, key, entry, local));
        (change.outcome, change.entry) = (Outcome::Removed, None);
        let is_edited = !is_pristine && !change.is_missing();
        (change, is_edited)
    }

    /// The agents that load a skill, and that the plan leaves alone.
    fn equipped_with(&self, skill: &str, plan: &Plan) -> Vec<String> {
        let is_touched = |name: &str| {
            plan.changes.iter().any(|change| change.kind == Kind::Agent && change.name == name)
        };
        let users = self.catalog.agents.iter().filter(|agent| {
            agent.skills.iter().any(|it| it == skill)
                && gremio_catalog::find(&agent.own_skills, skill).is_none()
        });
        users.map(|it| it.name.clone()).filter(|it| !is_touched(it)).collect()
    }

    /// Removes each dependency whose last user the plan takes away. One with edits stays.
    pub(crate) fn prune(&self, plan: &mut Plan, lock: &Lock) {
        let mut after = lock.clone();
        for change in &plan.changes {
            let key = (change.kind, change.name.clone());
            match change.entry.clone() {
                Some(entry) => after.entries.insert(key, entry),
                None => after.entries.remove(&key),
            };
        }
        let mut orphans = &lock.wanted() - &after.wanted();
        orphans.retain(|orphan| after.entries.contains_key(orphan));
        // One that stays keeps what it needs.
        for key in &orphans {
            let is_edited = self.removal(&plan.library, lock, key).1;
            let warning = || {
                format!("nothing needs `{}` now, and it stays because it has local edits", key.1)
            };
            plan.warnings.extend(is_edited.then(warning));
            if is_edited || !self.equipped_with(&key.1, plan).is_empty() {
                after.entries.entry(key.clone()).and_modify(|it| it.dependency = false);
            }
        }
        for key in &orphans - &after.wanted() {
            plan.changes.retain(|change| (change.kind, &change.name) != (key.0, &key.1));
            plan.changes.push(self.removal(&plan.library, lock, &key).0);
        }
    }

    /// The entries that `names` mean. Where two kinds share a name, `skill:NAME` tells them apart.
    pub(crate) fn locked(
        &self,
        library: &Library,
        lock: &Lock,
        names: &[String],
    ) -> Result<BTreeSet<Key>> {
        let key = |written: &String| {
            let kinds = [Kind::Agent, Kind::Skill, Kind::Command];
            let stated = kinds.iter().find_map(|kind| {
                Some((*kind, written.strip_prefix(kind.word())?.strip_prefix(':')?))
            });
            let name = slug(stated.map_or(written, |it| it.1))?;
            let kinds =
                kinds.into_iter().filter(|kind| stated.is_none_or(|stated| stated.0 == *kind));
            match kinds.clone().filter(|it| lock.get(*it, &name).is_some()).collect::<Vec<_>>()[..]
            {
                [kind] => Ok((kind, name)),
                [kind, ..] => Err(Error::Usage(format!(
                    "more than one thing is called `{name}`; say which, as in `{kind}:{name}`"
                ))),
                [] => {
                    let own =
                        kinds.map(|it| it.place(&name)).find(|it| library.root.join(it).exists());
                    let others = lock.entries.keys().map(|key| &*key.1);
                    let fix = match own {
                        Some(place) => format!("{} is your own", library.show(&place)),
                        None => crate::error::hint(
                            others,
                            &name,
                            "for another scope, pass --user or --org",
                        ),
                    };
                    Err(Error::Usage(format!(
                        "`{name}` was not added to the {}'s scope; {fix}",
                        library.scope.as_str()
                    )))
                }
            }
        };
        names.iter().map(key).collect()
    }
}
