//! Keeps a turn's catalog and tools up to date between its steps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::{Instruction, Skill};

use crate::journal::lock;
use crate::{Actor, EventKind, SegmentKind, StoreError, Tool, Turn};

impl Turn {
    /// Brings in what the last step made relevant: the instructions, rules and skills of the files
    /// that it touched, the definitions that changed on disk, the tools of the skills and apps that it loaded,
    /// and the shapes of the open files that changed.
    pub(crate) async fn refresh(&self) -> Result<(), StoreError> {
        let new: Vec<PathBuf> = self.journal.history().just_touched.clone();
        let catalog = self.catalog();
        let is_due = |file: &Instruction| {
            let kind = SegmentKind::Instructions;
            let name = self.places.show(&file.origin.path);
            let history = self.journal.history();
            history.latest(kind, &name).is_none() && history.in_system(kind, &name).is_none()
        };
        let mut changed = catalog.instructions.iter().any(|instruction| {
            !instruction.globs.is_empty() && instruction.applies(&new) && is_due(instruction)
        });
        let written = std::mem::take(&mut *lock(&self.written));
        let policy = self.policy();
        let fresh = catalog.refreshed(&written, !policy.restricts("bash"));
        if let Some(next) = fresh.as_ref().unwrap_or(&catalog).widened(&new).or(fresh) {
            for problem in next
                .problems
                .iter()
                .filter(|problem| problem.code != "shadowed" && !catalog.problems.contains(problem))
            {
                self.notice(&format!(
                    "{}:{}: {}",
                    self.places.show(&problem.path),
                    problem.line,
                    problem.message
                ))
                .await;
            }
            *lock(&self.catalog) = Arc::new(next);
            changed = true;
        }
        let mut events = Vec::new();
        // Its tools come and go with a device.
        changed |= ["device", "device_write"].iter().any(|tool| {
            self.offers_named(tool) != {
                let history = self.journal.history();
                history.tools.iter().any(|it| it.name == *tool)
            }
        });
        if self.refresh_tools().await || changed {
            *lock(&self.listed) = None;
            let (configured, attached) = self.configuration();
            events.extend(configured.into_iter().chain(attached));
        }
        let more = self.changed_shapes().await.into_iter().chain(self.offers_for(&new));
        events.extend(more.map(EventKind::Attached));
        self.journal
            .record_all(events.into_iter().map(|event| (Actor::Gremio, event)).collect())
            .await
    }

    /// Returns whether they changed.
    pub(crate) async fn refresh_tools(&self) -> bool {
        let more = self
            .cancel
            .run_until_cancelled(self.shared.host.more_tools(self))
            .await
            .unwrap_or_default();
        let builtin =
            self.shared.tools.iter().filter(|tool| !more.iter().any(|it| it.name() == tool.name()));
        let tools: Vec<Arc<dyn Tool>> = builtin.chain(&more).cloned().collect();
        let old = std::mem::replace(&mut *lock(&self.tools), tools.clone());
        old.len() != tools.len() || old.iter().zip(&tools).any(|(old, new)| !Arc::ptr_eq(old, new))
    }

    pub(crate) fn foresee<'a>(&self, events: impl Iterator<Item = &'a EventKind>) {
        *lock(&self.foreseen) = events.cloned().collect();
    }

    /// The skills whose bodies are in the thread, equipped or loaded.
    pub fn active_skills(&self) -> Vec<Skill> {
        let mut names: BTreeSet<String> = self.journal.history().skills.keys().cloned().collect();
        names.extend(lock(&self.equipped).iter().map(|segment| segment.name.clone()));
        for event in lock(&self.foreseen).iter() {
            if let EventKind::SkillLoaded { name, .. } = event {
                names.insert(name.clone());
            }
        }
        let catalog = self.catalog();
        // A doc brings no tools or hooks, and its sections have names of their own.
        names
            .iter()
            .filter(|name| !name.contains('#'))
            .filter_map(|name| self.skill(&catalog, name))
            .cloned()
            .collect()
    }

    /// The apps that a person, the model, the agent's file or an active skill brought into the thread,
    /// each with those of its tools that were found by search.
    pub fn attached_apps(&self) -> BTreeMap<String, BTreeSet<String>> {
        let mut apps = self.journal.history().apps.clone();
        let mut names = self.agent.apps.clone();
        names.extend(self.active_skills().into_iter().flat_map(|skill| skill.apps));
        for event in lock(&self.foreseen).iter() {
            if let EventKind::AppAttached { name, .. } = event {
                names.push(name.clone());
            }
        }
        names.into_iter().for_each(|name| _ = apps.entry(name).or_default());
        apps
    }

    /// On the model's behalf. The tools are there from the next request on.
    pub async fn attach_app(&self, name: &str, found: Vec<String>) -> Result<(), StoreError> {
        self.journal.record(self.actor(), EventKind::AppAttached { name: name.into(), found }).await
    }
}
