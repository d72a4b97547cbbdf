//! A set of changes to one library, which can be shown, and is then applied whole or not at all.

use std::collections::HashMap;

use gremio_catalog::permission::DeclaredAccess;
use gremio_catalog::{Scope, equipment, find};
use serde::Serialize;

use super::{ArtifactKey, Library, Local, LockEntry};
use crate::error::{RefusedError, UsageError};
use crate::files::Files;
use crate::review::review;
use crate::transaction::{Content, Transaction};
use crate::{Artifact, Capability, Error, Kind, Market, Result, Review};

/// The start of a file that stands for one in Git LFS.
const LFS_POINTER: &[u8] = b"version https://git-lfs";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Added,
    Updated,
    /// It is updated, and keeps its local edits.
    Merged,
    Restored,
    Forked,
    Removed,
    /// Its files stay, though its entry may change.
    Unchanged,
}

/// What a plan does to one artifact.
#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub name: String,
    pub outcome: Outcome,
    /// The artifact's path, as a person would type it.
    pub path: String,
    pub source: Option<String>,
    /// Its entry in the lock file after the change.
    pub entry: Option<LockEntry>,
    /// Its entry before the change.
    pub previous: Option<LockEntry>,
    /// The artifact whose dependency it is.
    pub needed_by: Option<String>,
    pub review: Option<Review>,
    /// The powers of an update that the installed copy lacks, or has with other code.
    pub new_powers: Vec<Capability>,
    /// The hosts and credentials that no one has agreed to here yet.
    pub new_access: DeclaredAccess,
    /// The patch from the installed files to the new ones.
    pub diff: Option<String>,
    /// What is written.
    #[serde(skip)]
    pub(crate) artifact: Option<Artifact>,
    /// What the source gave, which a later merge starts from.
    #[serde(skip)]
    pub(crate) pristine: Option<Files>,
    /// What is installed now, if that can be read.
    #[serde(skip)]
    pub(crate) local: Option<Files>,
    /// The fingerprint of what was at its place when the change was planned.
    #[serde(skip)]
    fingerprint: Option<String>,
}

impl Change {
    /// A change that does nothing yet, to what is installed under this name now.
    pub(crate) fn new(
        library: &Library,
        kind: Kind,
        name: &str,
        previous: Option<&LockEntry>,
    ) -> Self {
        let local = library.local(kind, name);
        Self {
            kind,
            name: name.into(),
            outcome: Outcome::Unchanged,
            path: library.show(&kind.place(name)),
            source: previous.map(|entry| entry.source.clone()),
            entry: previous.cloned(),
            previous: previous.cloned(),
            needed_by: None,
            review: None,
            new_powers: Vec::new(),
            new_access: DeclaredAccess::default(),
            diff: None,
            artifact: None,
            pristine: None,
            fingerprint: local.fingerprint(),
            local: if let Local::Present(files) = local { Some(files) } else { None },
        }
    }

    pub(crate) fn key(&self) -> ArtifactKey {
        ArtifactKey::new(self.kind, &self.name)
    }

    /// The added skills that the artifact needs after the change.
    pub(crate) fn needs(&self) -> &[String] {
        self.entry.as_ref().map_or(&[], |entry| &entry.needs)
    }

    /// Whether it changes a file or the lock.
    fn has_effect(&self) -> bool {
        self.outcome != Outcome::Unchanged || self.entry != self.previous
    }

    /// What to put at the artifact's place, if that changes.
    fn content(&self) -> Option<Content> {
        match &self.artifact {
            Some(command) if self.kind == Kind::Command => {
                Some(Content::File(command.definition().clone()))
            }
            Some(artifact) => Some(Content::Folder(artifact.files.clone())),
            None if self.outcome == Outcome::Removed => Some(Content::Nothing),
            None => None,
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.fingerprint.is_none()
    }

    /// Why what is there could not be read, if it could not.
    pub(crate) fn why_irreplaceable(&self) -> Option<&str> {
        self.fingerprint.as_deref().filter(|_| self.local.is_none())
    }
}

/// Something that was wanted and is left out. The rest goes ahead.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    pub name: String,
    pub reason: String,
    /// Whether trying again may be enough.
    #[serde(skip)]
    pub is_transient: bool,
}

impl Refusal {
    pub(crate) fn new(name: &str, reason: &str) -> Self {
        Self { name: name.into(), reason: reason.into(), is_transient: false }
    }

    pub(crate) fn of(name: &str, error: &Error) -> Self {
        Self {
            is_transient: matches!(error, Error::Unreachable(_)),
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
        Self {
            scope: library.scope,
            changes: Vec::new(),
            refused: Vec::new(),
            warnings: Vec::new(),
            equips: Vec::new(),
            library: library.clone(),
        }
    }

    pub(crate) fn change_of(&self, kind: Kind, name: &str) -> Option<&Change> {
        self.changes.iter().find(|change| change.kind == kind && change.name == name)
    }
    /// Whether applying it would change any file of an artifact.
    pub fn writes(&self) -> bool {
        self.changes.iter().any(|change| change.outcome != Outcome::Unchanged)
    }
}

impl Market<'_> {
    /// Fills in what a person should know of each artifact that the plan writes.
    pub(crate) fn add_reviews(&self, plan: &mut Plan) -> Result<()> {
        let mut written: Vec<&mut Change> =
            plan.changes.iter_mut().filter(|change| change.artifact.is_some()).collect();
        let installed: Vec<Artifact> = written
            .iter()
            .filter_map(|change| {
                Artifact::new(change.kind, &change.name, change.local.clone()?).ok()
            })
            .collect();
        let installed_keys =
            installed.iter().map(|artifact| ArtifactKey::new(artifact.kind, &artifact.name));
        let old_reviews: HashMap<ArtifactKey, Review> =
            installed_keys.zip(review(&installed)?).collect();
        let reviews = review(written.iter().filter_map(|change| change.artifact.as_ref()))?;
        for (change, review) in written.iter_mut().zip(reviews) {
            if let (Some(old), Some(new)) = (&change.local, &change.artifact) {
                let had = old_reviews.get(&change.key()).map_or(&[][..], |old| &old.powers);
                change.new_powers =
                    review.powers.iter().filter(|power| !had.contains(power)).cloned().collect();
                change.diff = Some(super::merge::diff(old, &new.files));
            }
            change.review = Some(review);
            let mut files = change.artifact.iter().flat_map(|artifact| artifact.files.iter());
            if let Some((path, _)) = files.find(|(_, file)| file.bytes.starts_with(LFS_POINTER)) {
                plan.warnings.push(format!(
                    "{path} in `{}` is a Git LFS pointer, and gremio does not fetch its file",
                    change.name
                ));
            }
            plan.warnings.extend(self.name_clash(&plan.library, change));
        }
        Ok(())
    }

    /// A warning, if a new artifact has the name of a definition that loads already.
    fn name_clash(&self, library: &Library, change: &Change) -> Option<String> {
        if !change.is_missing() {
            return None;
        }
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
        let coming = plan.change_of(Kind::Agent, agent).map(|change| &change.name);
        let known = coming.or(self.catalog.agent(agent).map(|agent| &agent.name));
        let Some(agent) = known.cloned() else {
            let names = self.catalog.agents.iter().map(|agent| &*agent.name);
            let hint = crate::error::hint(names, agent, "`gremio list` shows those that there are");
            return Err(Error::Usage(UsageError::NoAgentToEquip {
                agent: agent.to_string(),
                hint: hint.to_string(),
            }));
        };
        let skills = plan
            .changes
            .iter()
            .filter(|change| change.kind == Kind::Skill && change.needed_by.is_none());
        let equips: Vec<_> = skills
            .filter(|skill| skill.outcome != Outcome::Removed)
            .map(|skill| (agent.clone(), skill.name.clone()))
            .collect();
        if equips.is_empty() && plan.refused.is_empty() {
            return Err(Error::Usage(UsageError::NoSkillToEquip { agent: agent.to_string() }));
        }
        plan.equips.extend(equips);
        Ok(())
    }

    /// Changes the files and the lock together. Fails if any changed since the plan was made.
    pub fn apply(&self, plan: &Plan) -> Result<()> {
        let changes: Vec<&Change> =
            plan.changes.iter().filter(|change| change.has_effect()).collect();
        if !changes.is_empty() {
            self.write_changes(&plan.library, &changes)?;
        }
        for (agent, skill) in &plan.equips {
            equipment::set(self.places(), agent, skill, true)
                .map_err(Error::writing(&equipment::file(self.places())))?;
        }
        tracing::debug!(changes = changes.len(), refused = plan.refused.len(), "applied a plan");
        Ok(())
    }

    fn write_changes(&self, library: &Library, changes: &[&Change]) -> Result<()> {
        let transaction = Transaction::begin(&library.root)?;
        let old_lock = library.lock()?;
        let mut lock = old_lock.clone();
        let mut contents = Vec::new();
        for change in changes {
            // It does no harm if another gremio has written the same files meanwhile.
            let now = library.local(change.kind, &change.name).fingerprint();
            if now != change.fingerprint
                && now != change.artifact.as_ref().map(|artifact| artifact.files.hash())
            {
                return Err(Error::Refused(RefusedError::ChangedMeanwhile {
                    path: change.path.to_string(),
                }));
            }
            lock.set(change.key(), change.entry.clone());
            if let (Some(entry), Some(files)) = (&change.entry, &change.pristine) {
                self.cache_pristine(entry, files);
            }
            if let Some(content) = change.content() {
                contents.push((change.kind.place(&change.name), content));
            }
        }
        contents.extend(lock.changes(&old_lock, library)?);
        transaction.commit(&contents)
    }
}
