//! A set of changes to one library, which can be shown, and is then applied whole or not at all.

use std::collections::HashMap;

use gremio_catalog::{Scope, equipment, find};
use serde::Serialize;

use super::{Entry, Library, Local};
use crate::files::Files;
use crate::review::review;
use crate::transaction::{Content, Transaction};
use crate::{Artifact, Capability, Error, Kind, Market, Result, Review};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Added,
    Updated,
    /// Updated, with local edits kept.
    Merged,
    Restored,
    Forked,
    Removed,
    /// Its files stay, though its entry may change.
    Unchanged,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: String,
    pub outcome: Outcome,
    /// As a person would type it.
    pub path: String,
    pub source: Option<String>,
    /// Its entry in the lock file afterwards, and before.
    pub entry: Option<Entry>,
    pub previous: Option<Entry>,
    /// The artifact whose dependency it is.
    pub needed_by: Option<String>,
    pub review: Option<Review>,
    /// The powers of an update that the installed copy lacks, or has with other code.
    pub new_powers: Vec<Capability>,
    /// From the installed files to the new ones.
    pub diff: Option<String>,
    /// What is written.
    #[serde(skip)]
    pub(crate) artifact: Option<Artifact>,
    /// What the source gave, which a later merge starts from.
    #[serde(skip)]
    pub(crate) pristine: Option<Files>,
    #[serde(skip)]
    pub(crate) local: Option<Files>,
    #[serde(skip)]
    mark: Option<String>,
}

impl Change {
    pub(crate) fn new(
        library: &Library,
        kind: Kind,
        name: &str,
        local: Local,
        previous: Option<&Entry>,
    ) -> Self {
        Self {
            kind,
            name: name.into(),
            outcome: Outcome::Unchanged,
            path: library.show(&kind.place(name)),
            source: previous.map(|it| it.source.clone()),
            entry: previous.cloned(),
            previous: previous.cloned(),
            needed_by: None,
            review: None,
            new_powers: Vec::new(),
            diff: None,
            artifact: None,
            pristine: None,
            mark: local.mark(),
            local: if let Local::Present(files) = local { Some(files) } else { None },
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.mark.is_none()
    }

    /// Why what is there could not be read, if it could not.
    pub(crate) fn oddity(&self) -> Option<&str> {
        self.mark.as_deref().filter(|_| self.local.is_none())
    }
}

/// Something that was wanted and is left out. The rest goes ahead.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    pub name: String,
    pub reason: String,
    /// Whether trying again may be enough.
    #[serde(skip)]
    pub is_passing: bool,
}

impl Refusal {
    pub(crate) fn new(name: &str, reason: &str) -> Self {
        Self { name: name.into(), reason: reason.into(), is_passing: false }
    }

    pub(crate) fn of(name: &str, error: &Error) -> Self {
        Self {
            is_passing: matches!(error, Error::Unreachable(_)),
            ..Self::new(name, &error.to_string())
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Plan {
    pub scope: Scope,
    pub changes: Vec<Change>,
    pub refused: Vec<Refusal>,
    pub warnings: Vec<String>,
    /// Each agent, with a skill that it gets.
    pub equips: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) library: Library,
}

impl Plan {
    pub(crate) fn new(library: &Library) -> Self {
        let (changes, refused, warnings, equips) = Default::default();
        Self { scope: library.scope, changes, refused, warnings, equips, library: library.clone() }
    }

    /// Whether applying it would change any file of an artifact.
    pub fn writes(&self) -> bool {
        self.changes.iter().any(|change| change.outcome != Outcome::Unchanged)
    }
}

impl Market<'_> {
    /// Fills in what a person should know of each artifact that the plan writes.
    pub(crate) fn explain(&self, plan: &mut Plan) -> Result<()> {
        let mut written: Vec<&mut Change> =
            plan.changes.iter_mut().filter(|change| change.artifact.is_some()).collect();
        let installed = |it: &&mut Change| Artifact::new(it.kind, &it.name, it.local.clone()?).ok();
        let old: Vec<Artifact> = written.iter().filter_map(installed).collect();
        let before = review(&old.iter().collect::<Vec<_>>())?;
        let before: HashMap<_, _> = old.iter().map(|it| (it.kind, &it.name)).zip(before).collect();
        let reviews =
            review(&written.iter().filter_map(|it| it.artifact.as_ref()).collect::<Vec<_>>())?;
        for (change, review) in written.iter_mut().zip(reviews) {
            if let (Some(old), Some(new)) = (&change.local, &change.artifact) {
                let had = before.get(&(change.kind, &change.name)).map_or(&[][..], |it| &it.powers);
                change.new_powers =
                    review.powers.iter().filter(|power| !had.contains(power)).cloned().collect();
                change.diff = Some(super::merge::diff(old, &new.files));
            }
            change.review = Some(review);
            let mut files = change.artifact.iter().flat_map(|it| &it.files.0);
            let pointer = files.find(|it| it.1.bytes.starts_with(b"version https://git-lfs"));
            plan.warnings.extend(pointer.map(|(path, _)| {
                format!(
                    "{path} in `{}` is a Git LFS pointer, and gremio does not fetch its file",
                    change.name
                )
            }));
            plan.warnings.extend(self.clash(&plan.library, change));
        }
        Ok(())
    }

    fn clash(&self, library: &Library, change: &Change) -> Option<String> {
        let catalog = self.catalog;
        let name = &change.name;
        let origin = match change.kind {
            Kind::Agent => &catalog.agent(name)?.origin,
            Kind::Skill => &find(&catalog.skills, name)?.origin,
            Kind::Command => &find(&catalog.commands, name)?.origin,
        };
        let kind = change.kind;
        let other = self.places().show(&origin.path);
        Some(match origin.scope {
            _ if !change.is_missing() => return None,
            Scope::Builtin => format!("`{name}` would change the built-in agent of that name"),
            scope if scope > library.scope => {
                format!("here, {other} wins over the {kind} `{name}`")
            }
            _ if origin.path.starts_with(&library.root) => {
                format!("{other} is also named `{name}`, and only one will load")
            }
            _ => format!("the {kind} `{name}` takes the place of {other}"),
        })
    }

    /// Has the plan put each skill that was asked for on an agent, for this user.
    pub fn equip(&self, plan: &mut Plan, agent: &str) -> Result<()> {
        let coming =
            plan.changes.iter().find(|change| change.kind == Kind::Agent && change.name == agent);
        let known = coming.map(|it| &it.name).or(self.catalog.agent(agent).map(|it| &it.name));
        let Some(agent) = known.cloned() else {
            let names = self.catalog.agents.iter().map(|agent| &*agent.name);
            let hint = crate::error::hint(names, agent, "`gremio list` shows those that there are");
            return Err(Error::Usage(format!("there is no agent `{agent}` to equip; {hint}")));
        };
        let skills = plan
            .changes
            .iter()
            .filter(|change| change.kind == Kind::Skill && change.needed_by.is_none());
        let equips: Vec<_> = skills
            .filter(|it| it.outcome != Outcome::Removed)
            .map(|it| (agent.clone(), it.name.clone()))
            .collect();
        if equips.is_empty() && plan.refused.is_empty() {
            return Err(Error::Usage(format!(
                "there is no skill to put on `{agent}`; name one with `--skill`"
            )));
        }
        plan.equips.extend(equips);
        Ok(())
    }

    /// Changes the files and the lock together. Fails if any of them changed since the plan was made.
    pub fn apply(&self, plan: &Plan) -> Result<()> {
        let library = &plan.library;
        let matters = |it: &&Change| it.outcome != Outcome::Unchanged || it.entry != it.previous;
        if plan.changes.iter().any(|change| matters(&change)) {
            let transaction = Transaction::begin(&library.root)?;
            let old = library.lock()?;
            let mut contents = Vec::new();
            let mut lock = old.clone();
            for change in plan.changes.iter().filter(matters) {
                let kind = change.kind;
                let name = &change.name;
                let now = library.local(kind, name).mark();
                if now != change.mark
                    && now != change.artifact.as_ref().map(|artifact| artifact.files.hash())
                {
                    return Err(Error::Refused(format!(
                        "{} changed meanwhile, so nothing was written; try again",
                        change.path
                    )));
                }
                match &change.entry {
                    Some(entry) => lock.entries.insert((kind, name.clone()), entry.clone()),
                    None => lock.entries.remove(&(kind, name.clone())),
                };
                if let Some((entry, files)) = change.entry.as_ref().zip(change.pristine.as_ref()) {
                    self.keep_pristine(entry, files);
                }
                contents.extend(
                    match &change.artifact {
                        Some(it) if kind == Kind::Command => {
                            Some(Content::File(it.definition().clone()))
                        }
                        Some(it) => Some(Content::Folder(it.files.clone())),
                        None => (change.outcome == Outcome::Removed).then_some(Content::Nothing),
                    }
                    .map(|content| (kind.place(name), content)),
                );
            }
            contents.extend(lock.changes(&old, library)?);
            transaction.commit(&contents)?;
        }
        for (agent, skill) in &plan.equips {
            equipment::set(self.places(), agent, skill, true)
                .map_err(Error::writing(&equipment::file(self.places())))?;
        }
        Ok(())
    }
}
