//! Plans `add` and `update`, which differ only in where the wanted offers come from.

use std::collections::{HashMap, HashSet, VecDeque};

use gremio_catalog::Scope;

use super::lock::ArtifactKey;
use super::{Change, Library, Lock, LockEntry, Outcome, Plan, Refusal, merge, skills_lock};
use crate::error::{MergeObstacle, RefusedError};
use crate::fetch::OfferRef;
use crate::fetch::tree::LinkLimit;
use crate::files::Files;
use crate::{Artifact, Choice, Error, Market, Result, Via};

/// An offer that is waiting to be planned.
struct Wanted {
    taken: OfferRef,
    name: String,
    needed_by: Option<String>,
    /// Whether a person named it to add it, so that it stays when nothing needs it.
    is_chosen: bool,
}

struct Planner<'a> {
    market: &'a Market<'a>,
    lock: Lock,
    plan: Plan,
    queue: VecDeque<Wanted>,
    /// Whether local edits, and whatever else is in the way, may be replaced.
    force: bool,
    /// The skills that could not be read, which whatever needs them cannot do without.
    unreadable: HashSet<String>,
}

impl Market<'_> {
    /// Plans to install each offer that is left in `choice`, with the skills that it needs.
    pub fn plan_add(&self, library: &Library, choice: Choice, force: bool) -> Result<Plan> {
        let choice = self.fetch_external_plugins(choice);
        let mut planner = Planner::new(self, library, force)?;
        planner.plan.refused = choice.refused;
        planner.plan.warnings = choice.warnings;
        for taken in choice.taken {
            let name = taken.offer().name.clone();
            planner.queue.push_back(Wanted { taken, name, needed_by: None, is_chosen: true });
        }
        planner.finish()
    }

    /// Plans to update the named artifacts, or all with no `names`. Each follows the ref that it
    /// was added with.
    pub fn plan_update(&self, library: &Library, names: &[String], force: bool) -> Result<Plan> {
        let mut planner = Planner::new(self, library, force)?;
        let lock = planner.lock.clone();
        let named = self.entries_named(library, &lock, names)?;
        // A source that is down is tried once, and not once for each of its skills.
        let mut unreachable: HashMap<&str, Refusal> = HashMap::new();
        for (key, entry) in &lock.entries {
            if !names.is_empty() && !named.contains(key) {
                continue;
            }
            let name = key.name.clone();
            if let Some(pin) = entry.pin() {
                planner.plan.warnings.push(format!(
                    "`{name}` is pinned to {pin}; to follow its source, add it again with no \
                     version or ref"
                ));
            }
            if let Some(refusal) = unreachable.get(&*entry.source) {
                planner.plan.refused.push(Refusal { name, ..refusal.clone() });
                continue;
            }
            let source = entry.source_to_fetch(&library.base, self.places());
            match source.and_then(|source| self.locate(&source, key, entry)) {
                Ok(taken) => planner.queue.push_back(Wanted {
                    taken,
                    name,
                    needed_by: None,
                    is_chosen: false,
                }),
                Err(error) => {
                    let refusal = Refusal::of(&name, &error);
                    if refusal.is_transient {
                        unreachable.insert(&entry.source, refusal.clone());
                    }
                    planner.plan.refused.push(refusal);
                }
            }
        }
        planner.finish()
    }
}

impl<'a> Planner<'a> {
    fn new(market: &'a Market<'a>, library: &Library, force: bool) -> Result<Self> {
        Ok(Self {
            market,
            lock: library.lock()?,
            plan: Plan::new(library),
            queue: VecDeque::new(),
            force,
            unreadable: HashSet::new(),
        })
    }

    fn finish(mut self) -> Result<Plan> {
        let mut seen: HashSet<ArtifactKey> = HashSet::new();
        while let Some(wanted) = self.queue.pop_front() {
            if seen.insert(ArtifactKey::new(wanted.taken.offer().kind, &wanted.name))
                && let Err(error) = self.plan_one(&wanted)
            {
                self.plan.refused.push(Refusal::of(&wanted.name, &error));
            }
        }
        self.drop_incomplete();
        let Self { market, mut plan, lock, .. } = self;
        plan.warnings.dedup();
        market.remove_orphans(&mut plan, &lock);
        plan.pin_access();
        market.add_reviews(&mut plan)?;
        Ok(plan)
    }

    /// Plans one artifact, and queues the skills that it needs.
    fn plan_one(&mut self, wanted: &Wanted) -> Result<()> {
        let market = self.market;
        let OfferRef { opened, .. } = &wanted.taken;
        let offer = wanted.taken.offer();
        let library = self.plan.library.clone();
        let previous = self.lock.get(offer.kind, &wanted.name);
        let origin = previous
            .and_then(|previous| previous.source_to_fetch(&library.base, market.places()).ok());
        let is_update = !wanted.is_chosen && wanted.needed_by.is_none();
        let is_same_source =
            is_update || origin.is_some_and(|source| source.identity() == opened.source.identity());
        let mut change = Change::new(&library, offer.kind, &wanted.name, previous);
        // A dependency never replaces what the user wrote, took from elsewhere or pinned.
        let is_users_choice = previous.is_none_or(|entry| {
            !is_same_source || (!entry.dependency && entry.reference != opened.source.reference)
        });
        if let Some(other) = &wanted.needed_by
            && !change.is_missing()
            && is_users_choice
        {
            self.plan.warnings.push(format!(
                "`{other}` needs `{}`, and gets the one that is already in {}",
                wanted.name, change.path
            ));
            return Ok(());
        }
        let place = gremio_catalog::resolve(&library.root.join(offer.kind.place(&wanted.name)));
        if opened.source.via == Via::Folder
            && opened.source.path().is_some_and(|root| root.join(offer.path()) == place)
        {
            return Err(Error::Refused(RefusedError::OwnSource { path: change.path.to_string() }));
        }
        let read = market.read(opened, offer, LinkLimit::Folder);
        if read.is_err() {
            self.unreadable.insert(wanted.name.clone());
        }
        let artifact = Artifact { name: wanted.name.clone(), ..read? };
        if let Some(other) = previous
            && !is_same_source
            && !self.force
        {
            return Err(Error::Refused(RefusedError::InstalledFromElsewhere {
                address: other.source.to_string(),
                name: wanted.name.to_string(),
            }));
        }
        let needs = market.dependencies(&wanted.taken, &artifact, &mut self.plan.warnings)?;
        let mut entry = self.entry(wanted, &artifact, previous.filter(|_| is_same_source));
        entry.needs = needs.iter().map(|need| need.offer().name.clone()).collect();
        change.source = Some(opened.source.to_string());
        change.needed_by = wanted.needed_by.clone();
        self.reconcile(&mut change, artifact, entry)?;
        if change.outcome == Outcome::Added {
            for (plugin, part) in &offer.left_out {
                let warning =
                    format!("the plugin `{plugin}` also has {part}, which gremio does not install");
                if !self.plan.warnings.contains(&warning) {
                    self.plan.warnings.push(warning);
                }
            }
        }
        self.plan.changes.push(change);
        for taken in needs {
            let name = taken.offer().name.clone();
            let needed_by = Some(wanted.name.clone());
            self.queue.push_back(Wanted { taken, name, needed_by, is_chosen: false });
        }
        Ok(())
    }

    /// The lock file's entry for what is about to be installed, but for its `needs`. Its hosts and
    /// credentials stay as they were until the plan is whole.
    fn entry(
        &self,
        wanted: &Wanted,
        artifact: &Artifact,
        previous: Option<&LockEntry>,
    ) -> LockEntry {
        if let Some(foreign) = previous.filter(|entry| entry.is_foreign() && !wanted.is_chosen) {
            return LockEntry { hash: skills_lock::hash(&artifact.files), ..foreign.clone() };
        }
        let opened = &wanted.taken.opened;
        let library = &self.plan.library;
        let inside = opened.source.path().filter(|_| library.scope == Scope::Project);
        let inside = inside.and_then(|inside| {
            Some(format!("./{}", inside.strip_prefix(&library.base).ok()?.display()))
        });
        let pinned = previous.map(LockEntry::access).unwrap_or_default();
        LockEntry {
            source: inside.unwrap_or(opened.source.address()),
            via: opened.source.via,
            reference: opened.source.reference.clone(),
            path: wanted.taken.offer().path().into(),
            commit: opened.commit.clone(),
            version: artifact.about.version.clone(),
            hash: artifact.files.hash(),
            hosts: pinned.hosts,
            credentials: pinned.credentials,
            needs: Vec::new(),
            dependency: !wanted.is_chosen && previous.is_none_or(|previous| previous.dependency),
        }
    }

    /// Decides what becomes of the files that are there.
    fn reconcile(
        &self,
        change: &mut Change,
        mut artifact: Artifact,
        mut entry: LockEntry,
    ) -> Result<()> {
        let market = self.market;
        let library = &self.plan.library;
        let key = change.key();
        let new = artifact.files.clone();
        // A hash leaves out modes, so the cached files are compared too.
        let has_new_content = change.previous.as_ref().is_none_or(|old| {
            !old.matches(&new) || market.cached_pristine(old).is_some_and(|cached| cached != new)
        });
        change.outcome = match (&change.local, &change.previous) {
            _ if change.is_missing() => Outcome::Added,
            (Some(local), old)
                if local.hash() == new.hash()
                    && (*local == new || !has_new_content || old.is_none()) =>
            {
                Outcome::Unchanged
            }
            _ if self.force => Outcome::Updated,
            (_, None) => {
                let fix = "move it away, or pass --force to replace it";
                return Err(Error::Refused(RefusedError::NotAddedByGremio {
                    path: change.path.to_string(),
                    fix: fix.to_string(),
                }));
            }
            _ if !has_new_content => Outcome::Unchanged,
            (Some(local), Some(old)) if market.is_pristine(library, &key, old, local) => {
                Outcome::Updated
            }
            (_, Some(old)) => {
                artifact.files = self.merge_edits(change, old, &new).map_err(|obstacle| {
                    RefusedError::CannotMerge {
                        path: change.path.clone(),
                        name: change.name.clone(),
                        obstacle,
                    }
                })?;
                Outcome::Merged
            }
        };
        // A commit that changed other things is no reason to rewrite the lock file.
        if let Some(old) = &change.previous
            && !has_new_content
            && *old == (LockEntry { commit: old.commit.clone(), ..entry.clone() })
        {
            entry = old.clone();
        }
        change.artifact = (change.outcome != Outcome::Unchanged).then_some(artifact);
        change.entry = Some(entry);
        change.pristine = Some(new);
        Ok(())
    }

    /// Applies the edits that were made since `old` was installed to the `new` files.
    fn merge_edits(
        &self,
        change: &Change,
        old: &LockEntry,
        new: &Files,
    ) -> Result<Files, MergeObstacle> {
        let Some(local) = &change.local else {
            return Err(MergeObstacle::Unreadable(
                change.why_irreplaceable().unwrap_or_default().into(),
            ));
        };
        let base = self
            .market
            .pristine(&self.plan.library, &change.key(), old)
            .map_err(|error| MergeObstacle::BaseGone(error.into()))?;
        let merged = merge::merge(&base, local, new)
            .map_err(|places| MergeObstacle::Conflicts { places })?;
        let artifact = Artifact::new(change.kind, &change.name, merged)
            .map_err(|error| MergeObstacle::WouldNotLoad(error.into()))?;
        Ok(artifact.files)
    }
    /// Leaves out what needs a skill that was refused, and then what only those needed.
    fn drop_incomplete(&mut self) {
        while let Some((position, need)) = self.first_with_unreadable_need() {
            let change = self.plan.changes.remove(position);
            let reason = format!("it needs `{need}`, which was refused");
            self.plan.refused.push(Refusal::new(&change.name, &reason));
            self.unreadable.insert(change.name);
        }
        while let Some(position) = self.first_unneeded_dependency() {
            self.plan.changes.remove(position);
        }
    }

    fn first_with_unreadable_need(&self) -> Option<(usize, String)> {
        self.plan.changes.iter().enumerate().find_map(|(position, change)| {
            let need = change.needs().iter().find(|need| self.unreadable.contains(*need))?;
            Some((position, need.clone()))
        })
    }

    fn first_unneeded_dependency(&self) -> Option<usize> {
        let changes = &self.plan.changes;
        let is_needed = |name: &String| changes.iter().any(|change| change.needs().contains(name));
        changes.iter().position(|change| change.needed_by.is_some() && !is_needed(&change.name))
    }
}
