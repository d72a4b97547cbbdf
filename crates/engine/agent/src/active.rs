//! Which skills, apps and devices are in a thread now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use gremio_catalog::Skill;
use gremio_sys::lock;

use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{EventKind, Segment};

/// Joins what the log says is attached with what the log does not hold yet.
pub(crate) struct ActiveSet {
    scope: Arc<TurnScope>,
    journal: Arc<Journal>,
    unlogged: Mutex<Unlogged>,
}

#[derive(Default)]
struct Unlogged {
    /// The blocks of the agent's equipped skills, which stand in its system prompt.
    equipped: Vec<Segment>,
    pending: Pending,
}

/// The names of what a message brings. Their tools must be in the prompt that is stored with that
/// message, so they count as active before it is stored.
#[derive(Default)]
pub(crate) struct Pending {
    pub skills: Vec<String>,
    pub apps: Vec<String>,
    pub devices: Vec<String>,
}

impl Pending {
    pub fn brought_by<'a>(events: impl Iterator<Item = &'a EventKind>) -> Self {
        let mut pending = Self::default();
        for event in events {
            match event {
                EventKind::SkillLoaded { name, .. } => pending.skills.push(name.clone()),
                EventKind::AppAttached { name, .. } => pending.apps.push(name.clone()),
                EventKind::DeviceSeen { name, .. } => pending.devices.push(name.clone()),
                _ => {}
            }
        }
        pending
    }
}

impl ActiveSet {
    pub fn new(scope: Arc<TurnScope>, journal: Arc<Journal>) -> Self {
        Self { scope, journal, unlogged: Mutex::default() }
    }

    pub fn set_pending(&self, pending: Pending) {
        lock(&self.unlogged).pending = pending;
    }

    pub fn equip(&self, block: Segment) {
        lock(&self.unlogged).equipped.push(block);
    }

    pub fn equipped(&self) -> Vec<Segment> {
        lock(&self.unlogged).equipped.clone()
    }

    pub fn is_equipped(&self, skill: &Skill) -> bool {
        lock(&self.unlogged).equipped.iter().any(|block| block.name == skill.name)
    }

    pub fn has_equipped_skills(&self) -> bool {
        !lock(&self.unlogged).equipped.is_empty()
    }

    /// The skills whose bodies are in the thread, equipped or loaded.
    pub fn skills(&self) -> Vec<Skill> {
        let mut names: BTreeSet<String> = self.journal.history().skills.keys().cloned().collect();
        {
            let unlogged = lock(&self.unlogged);
            names.extend(unlogged.equipped.iter().map(|block| block.name.clone()));
            names.extend(unlogged.pending.skills.iter().cloned());
        }
        // A doc brings no tools or hooks, and its sections have names of their own.
        names.retain(|name| !name.contains('#'));
        let catalog = self.scope.catalog();
        names.iter().filter_map(|name| self.scope.skill(&catalog, name)).cloned().collect()
    }

    /// The attached apps, each with those of its tools that were found by search.
    pub fn apps(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut names = self.scope.agent.apps.clone();
        names.extend(self.skills().into_iter().flat_map(|skill| skill.apps));
        names.extend(lock(&self.unlogged).pending.apps.iter().cloned());
        let mut apps = self.journal.history().apps.clone();
        for name in names {
            apps.entry(name).or_default();
        }
        apps
    }

    pub fn devices(&self) -> Vec<String> {
        let mut names: Vec<String> = self.journal.history().devices.keys().cloned().collect();
        for name in &lock(&self.unlogged).pending.devices {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        names
    }
}
