//! Plans `add` and `update`, which differ only in where the wanted offers come from.

use std::collections::{HashSet, VecDeque};

use gremio_catalog::Scope;

use super::lock::Key;
use super::{Change, Entry, Library, Lock, Outcome, Plan, Refusal, merge, skills_lock};
use crate::origin::Taken;
use crate::origin::tree::Reach;
use crate::{Artifact, Choice, Error, Market, Result, Via};

struct Wanted {
    taken: Taken,
    name: String,
    needed_by: Option<String>,
    /// Whether a person named it to add it, so that it stays when nothing needs it.
    is_chosen: bool,
}

struct Planning<'a> {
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
    pub fn plan_add(&self, library: &Library, choice: Choice, force: bool) -> Result<Plan> {
        let choice = self.settled(choice);
        let mut planning = Planning::new(self, library, force)?;
        (planning.plan.refused, planning.plan.warnings) = (choice.refused, choice.warnings);
        for taken in choice.taken {
            let name = taken.offer().name.clone();
            planning.queue.push_back(Wanted { taken, name, needed_by: None, is_chosen: true });
        }
        planning.finish()
    }

    /// With no `names`, updates everything. Each follows the ref that it was added with.
    pub fn plan_update(&self, library: &Library, names: &[String], force: bool) -> Result<Plan> {
        let mut planning = Planning::new(self, library, force)?;
        let mut keys = self.locked(library, &planning.lock, names)?;
        if names.is_empty() {
            keys.extend(planning.lock.entries.keys().cloned());
        }
        let mut failed: Vec<(&Entry, Refusal)> = Vec::new();
        let lock = planning.lock.clone();
        for (key, entry) in lock.entries.iter().filter(|entry| keys.contains(entry.0)) {
            if let Some(commit) = entry.commit.as_ref().filter(|commit| {
                !entry.dependency
                    && entry.reference.as_ref().is_some_and(|pin| commit.starts_with(pin))
            }) {
                let pin = entry.version.as_ref().unwrap_or(commit);
                planning.plan.warnings.push(format!("`{}` is pinned to {pin}; to follow its source, add it again with no version or ref", key.1));
            }
            // A source that is down is tried once, and not once for each of its skills.
            let known = failed.iter().find(|it| it.1.is_passing && it.0.source == entry.source);
            let found = match known {
                Some((_, refusal)) => Err(Refusal { name: key.1.clone(), ..refusal.clone() }),
                None => entry
                    .origin(&library.base, self.places())
                    .and_then(|it| self.locate(&it, key, entry))
                    .map_err(|error| Refusal::of(&key.1, &error)),
            };
            match found {
                Ok(taken) => planning.queue.push_back(Wanted {
                    taken,
                    name: key.1.clone(),
                    needed_by: None,
                    is_chosen: false,
                }),
                Err(refusal) => failed.push((entry, refusal)),
            }
        }
        planning.plan.refused.extend(failed.into_iter().map(|it| it.1));
        planning.finish()
    }
}

impl<'a> Planning<'a> {
    fn new(market: &'a Market<'a>, library: &Library, force: bool) -> Result<Self> {
        let (queue, unreadable) = Default::default();
        Ok(Self {
            market,
            lock: library.lock()?,
            plan: Plan::new(library),
            queue,
            force,
            unreadable,
        })
    }

    fn finish(mut self) -> Result<Plan> {
        let mut seen: HashSet<Key> = HashSet::new();
        while let Some(wanted) = self.queue.pop_front() {
            if seen.insert((wanted.taken.offer().kind, wanted.name.clone()))
                && let Err(error) = self.take(&wanted)
            {
                self.plan.refused.push(Refusal::of(&wanted.name, &error));
            }
        }
        self.drop_incomplete();
        let Self { market, mut plan, lock, .. } = self;
        plan.warnings.dedup();
        market.prune(&mut plan, &lock);
        market.explain(&mut plan)?;
        Ok(plan)
    }

    fn take(&mut self, wanted: &Wanted) -> Result<()> {
        let market = self.market;
        let Taken { opened, .. } = &wanted.taken;
        let offer = wanted.taken.offer();
        let library = self.plan.library.clone();
        let previous = self.lock.get(offer.kind, &wanted.name);
        let origin =
            previous.and_then(|previous| previous.origin(&library.base, market.places()).ok());
        let is_same_source = !wanted.is_chosen && wanted.needed_by.is_none()
            || origin.is_some_and(|origin| origin.identity() == opened.source.identity());
        let mut change = Change::new(
            &library,
            offer.kind,
            &wanted.name,
            library.local(offer.kind, &wanted.name),
            previous,
        );
        let is_users = |it: &Entry| {
            !is_same_source || !it.dependency && it.reference != opened.source.reference
        };
        if let Some(other) = wanted
            .needed_by
            .as_ref()
            .filter(|_| !change.is_missing() && previous.is_none_or(is_users))
        {
            self.plan.warnings.push(format!(
                "`{other}` needs `{}`, and gets the one that is already in {}",
                wanted.name, change.path
            ));
            return Ok(());
        }
        let place = gremio_catalog::resolve(&library.root.join(offer.kind.place(&wanted.name)));
        if opened.source.via == Via::Folder
            && opened.source.path().is_some_and(|it| it.join(offer.path()) == place)
        {
            return Err(Error::Refused(format!("{} cannot be its own source", change.path)));
        }
        let read = market.read(opened, offer, Reach::Folder);
        self.unreadable.extend(read.is_err().then(|| wanted.name.clone()));
        let artifact = Artifact { name: wanted.name.clone(), ..read? };
        if let Some(other) = previous.filter(|_| !is_same_source && !self.force) {
            return Err(Error::Refused(format!(
                "it is installed from {}; `gremio remove {}` first, or pass --force",
                other.source, wanted.name
            )));
        }
        let needs = market.dependencies(&wanted.taken, &artifact, &mut self.plan.warnings)?;
        let mut entry = self.entry(wanted, &artifact, previous.filter(|_| is_same_source));
        entry.needs = needs.iter().map(|need| need.offer().name.clone()).collect();
        (change.source, change.needed_by) =
            (Some(opened.source.to_string()), wanted.needed_by.clone());
        self.reconcile(&mut change, artifact, entry)?;
        if change.outcome == Outcome::Added {
            let lacks = |(plugin, part): &(String, &str)| {
                format!("the plugin `{plugin}` also has {part}, which gremio does not install")
            };
            let new: Vec<String> = offer
                .left_out
                .iter()
                .map(lacks)
                .filter(|it| !self.plan.warnings.contains(it))
                .collect();
            self.plan.warnings.extend(new);
        }
        self.plan.changes.push(change);
        for taken in needs {
            let name = taken.offer().name.clone();
            let needed_by = Some(wanted.name.clone());
            self.queue.push_back(Wanted { taken, name, needed_by, is_chosen: false });
        }
        Ok(())
    }

    fn entry(&self, wanted: &Wanted, artifact: &Artifact, previous: Option<&Entry>) -> Entry {
        if let Some(foreign) = previous.filter(|it| it.is_foreign() && !wanted.is_chosen) {
            return Entry { hash: skills_lock::hash(&artifact.files), ..foreign.clone() };
        }
        let opened = &wanted.taken.opened;
        let library = &self.plan.library;
        let inside = opened.source.path().filter(|_| library.scope == Scope::Project);
        let inside = inside.and_then(|inside| {
            Some(format!("./{}", inside.strip_prefix(&library.base).ok()?.display()))
        });
        Entry {
            source: inside.unwrap_or(opened.source.address()),
            via: opened.source.via,
            reference: opened.source.reference.clone(),
            path: wanted.taken.offer().path().into(),
            commit: opened.commit.clone(),
            version: artifact.about.version.clone(),
            hash: artifact.files.hash(),
            needs: Vec::new(),
            dependency: !wanted.is_chosen && previous.is_none_or(|previous| previous.dependency),
        }
    }

    /// Decides what becomes of the files that are there.
    fn reconcile(
        &self,
        change: &mut Change,
        mut artifact: Artifact,
        mut entry: Entry,
    ) -> Result<()> {
        let market = self.market;
        let library = &self.plan.library;
        let key = (change.kind, change.name.clone());
        let new = artifact.files.clone();
        let is_news = change
            .previous
            .as_ref()
            .is_none_or(|old| !old.matches(&new) || market.kept(old).is_some_and(|it| it != new));
        change.outcome = match (&change.local, &change.previous) {
            _ if change.is_missing() => Outcome::Added,
            (Some(local), old)
                if local.hash() == new.hash() && (*local == new || !is_news || old.is_none()) =>
            {
                Outcome::Unchanged
            }
            _ if self.force => Outcome::Updated,
            (_, None) => {
                let fix = "move it away, or pass --force to replace it";
                return Err(Error::Refused(format!(
                    "{} exists, and gremio did not add it; {fix}",
                    change.path
                )));
            }
            _ if !is_news => Outcome::Unchanged,
            (Some(local), Some(old)) if market.is_pristine(library, &key, old, local) => {
                Outcome::Updated
            }
            (local, Some(old)) => {
                let stop = |why: String| {
                    Error::Refused(format!(
                        "{why}, so {} is left as it is; `gremio fork {} --as NAME` keeps your copy, and --force discards your edits",
                        change.path, change.name
                    ))
                };
                let local = local
                    .as_ref()
                    .ok_or_else(|| stop(change.oddity().unwrap_or_default().into()))?;
                let base = market.pristine(library, &key, old);
                let base = base.map_err(|error| {
                    stop(format!(
                        "it has local edits, and what they started from is gone ({error})"
                    ))
                })?;
                let merged = merge::merge(&base, local, &new);
                let merged = merged.map_err(|at| {
                    stop(format!("your edits conflict with the update at {}", at.join(", ")))
                })?;
                let sound = Artifact::new(change.kind, &change.name, merged);
                artifact.files = sound
                    .map_err(|error| {
                        stop(format!("merged with your edits, it would not load ({error})"))
                    })?
                    .files;
                Outcome::Merged
            }
        };
        // A commit that changed other things is no reason to rewrite the lock file.
        if let Some(old) = change.previous.as_ref().filter(|old| {
            !is_news && **old == Entry { commit: old.commit.clone(), ..entry.clone() }
        }) {
            entry = old.clone();
        }
        change.artifact = (change.outcome != Outcome::Unchanged).then_some(artifact);
        (change.entry, change.pristine) = (Some(entry), Some(new));
        Ok(())
    }

    /// Leaves out what needs a skill that was refused, and then what only those needed.
    fn drop_incomplete(&mut self) {
        loop {
            let lacking = |it: &Change| {
                it.entry
                    .iter()
                    .flat_map(|it| &it.needs)
                    .find(|it| self.unreadable.contains(*it))
                    .cloned()
            };
            let Some((at, need)) =
                self.plan.changes.iter().enumerate().find_map(|(at, it)| Some((at, lacking(it)?)))
            else {
                break;
            };
            let change = self.plan.changes.remove(at);
            self.plan
                .refused
                .push(Refusal::new(&change.name, &format!("it needs `{need}`, which was refused")));
            self.unreadable.insert(change.name);
        }
        while let Some(at) = self.plan.changes.iter().position(|change| {
            let needs_it = |it: &Change| {
                it.entry.as_ref().is_some_and(|entry| entry.needs.contains(&change.name))
            };
            change.needed_by.is_some() && !self.plan.changes.iter().any(needs_it)
        }) {
            self.plan.changes.remove(at);
        }
    }
}
