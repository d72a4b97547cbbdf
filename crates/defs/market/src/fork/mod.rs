//! Plans `fork`: a copy that needs nothing outside its folder, and that no lock file knows.

mod linked_files;

use std::collections::{HashSet, VecDeque};

use gremio_catalog::{Scope, find, resolve};
use linked_files::bring_in_linked_files;

use crate::artifact::{slug, unqualified};
use crate::credit::Credit;
use crate::error::UsageError;
use crate::fetch::OfferRef;
use crate::fetch::tree::LinkLimit;
use crate::files::parent_of;
use crate::files::{File, join};
use crate::local_definition::LocalDefinition;
use crate::{
    Artifact, Change, Choice, Error, Kind, Library, Market, Outcome, Plan, Refusal, Result,
};

/// An artifact with its licence and its credit inside it.
struct ForkedCopy {
    artifact: Artifact,
    source: String,
    /// The offer that it was read from. Its dependencies are in that source, or else in the
    /// cascade.
    taken: Option<OfferRef>,
    /// The folder that it was read from.
    folder: Option<std::path::PathBuf>,
}

impl ForkedCopy {
    /// Whether the copy was read from the very place that it would have in `library` as `name`.
    fn is_at(&self, library: &Library, name: &str) -> bool {
        let kind = self.artifact.kind;
        let place = resolve(&library.root.join(kind.place(name)));
        let folder = if kind == Kind::Command { place.parent() } else { Some(&*place) };
        self.folder.as_deref() == folder && name == self.artifact.name
    }

    /// Makes `change` write this copy, with no entry in the lock file.
    fn write_in(self, change: &mut Change) {
        change.outcome = Outcome::Forked;
        change.entry = None;
        change.source = Some(self.source);
        change.artifact = Some(self.artifact);
    }
}

/// Puts skills inside an agent's folder, and has the agent name them without their sources.
fn carry_skills(agent: &mut Artifact, skills: &[ForkedCopy]) {
    for ForkedCopy { artifact: skill, .. } in skills {
        agent.files.add_missing(&Kind::Skill.place(&skill.name), &skill.files);
    }
    let stated = crate::frontmatter::fields(agent.definition()).words("skills");
    if stated.iter().any(|name| unqualified(name) != name) {
        agent.set("skills", stated.iter().map(|name| unqualified(name)).collect());
    }
}

impl Market<'_> {
    /// Plans a copy of each offer that is left in `choice`.
    pub fn plan_fork(
        &self,
        library: &Library,
        choice: Choice,
        new_name: Option<&str>,
    ) -> Result<Plan> {
        let choice = self.fetch_external_plugins(choice);
        let mut plan = Plan::new(library);
        let mut copies = Vec::new();
        if new_name.is_some() && choice.taken.len() > 1 {
            return Err(Error::Usage(UsageError::NewNameForSeveral));
        }
        plan.refused = choice.refused;
        plan.warnings = choice.warnings;
        for taken in choice.taken {
            match self.copy_offer(&taken) {
                Ok(copy) => copies.push(copy),
                Err(error) => plan.refused.push(Refusal::of(&taken.offer().name, &error)),
            }
        }
        self.place_all(plan, copies, new_name)
    }

    /// Plans a copy of a definition in the cascade. One that was added, and is forked where it is,
    /// leaves the lock file.
    pub fn plan_fork_local(
        &self,
        library: &Library,
        kind: Option<Kind>,
        name: &str,
        new_name: Option<&str>,
    ) -> Result<Plan> {
        let copy = self.copy_local(self.local_definition(kind, name)?)?;
        self.place_all(Plan::new(library), vec![copy], new_name)
    }

    /// Completes a plan with the changes that write `copies`, and the skills that they need.
    fn place_all(
        &self,
        mut plan: Plan,
        copies: Vec<ForkedCopy>,
        new_name: Option<&str>,
    ) -> Result<Plan> {
        let new_name = new_name
            .map(slug)
            .transpose()
            .map_err(|error| UsageError::UnfitNewName(error.into()))?;
        let library = plan.library.clone();
        let lock = library.lock()?;
        let mut dependencies = Vec::new();
        for mut copy in copies {
            let kind = copy.artifact.kind;
            let name = new_name.clone().unwrap_or(copy.artifact.name.clone());
            let mut change = Change::new(&library, kind, &name, lock.get(kind, &name));
            let is_free = change.is_missing() && change.previous.is_none();
            let takes_over_what_was_added =
                copy.is_at(&library, &name) && change.previous.is_some() && change.local.is_some();
            if !is_free && !takes_over_what_was_added {
                let reason =
                    format!("{} exists; give the copy another name with --as", change.path);
                plan.refused.push(Refusal::new(&name, &reason));
                continue;
            }
            match self.needed_by(&copy, &mut plan.warnings) {
                Ok(skills) if kind == Kind::Agent => carry_skills(&mut copy.artifact, &skills),
                // Skills inside a skill would load as any other, so they go beside it.
                Ok(skills) => {
                    dependencies.extend(skills.into_iter().map(|skill| (skill, name.clone())))
                }
                Err(error) => {
                    plan.refused.push(Refusal::of(&name, &error));
                    continue;
                }
            }
            copy.artifact.rename(&name);
            copy.write_in(&mut change);
            plan.changes.push(change);
        }
        for (skill, needed_by) in dependencies {
            self.place_dependency(&mut plan, skill, needed_by);
        }
        if plan.changes.iter().all(|change| change.kind == Kind::Agent) {
            self.remove_orphans(&mut plan, &lock);
        }
        self.add_reviews(&mut plan)?;
        Ok(plan)
    }

    /// Adds a needed skill to the plan, unless the library's scope has one of that name already.
    fn place_dependency(&self, plan: &mut Plan, skill: ForkedCopy, needed_by: String) {
        let Artifact { kind, name, .. } = &skill.artifact;
        let mut change = Change::new(&plan.library, *kind, name, None);
        let is_at_hand = find(&self.catalog.skills, name)
            .is_some_and(|found| found.origin.scope <= plan.library.scope);
        if change.is_missing() && !is_at_hand && plan.change_of(*kind, name).is_none() {
            skill.write_in(&mut change);
            change.needed_by = Some(needed_by);
            plan.changes.push(change);
        }
    }

    /// The skills that a copy needs, and those that they need, the nearest first.
    fn needed_by(&self, copy: &ForkedCopy, warnings: &mut Vec<String>) -> Result<Vec<ForkedCopy>> {
        let mut seen = HashSet::from([(copy.artifact.kind, copy.artifact.name.clone())]);
        let mut pending = VecDeque::from(self.directly_needed_by(copy, warnings)?);
        let mut found = Vec::new();
        while let Some(skill) = pending.pop_front() {
            if seen.insert((skill.artifact.kind, skill.artifact.name.clone())) {
                pending.extend(self.directly_needed_by(&skill, warnings)?);
                found.push(skill);
            }
        }
        Ok(found)
    }

    /// Each skill comes from the copy's own source if that has it, and otherwise from the cascade.
    fn directly_needed_by(
        &self,
        copy: &ForkedCopy,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<ForkedCopy>> {
        let offered = match &copy.taken {
            Some(taken) => self.dependencies(taken, &copy.artifact, warnings)?,
            None => Vec::new(),
        };
        let mut skills = Vec::new();
        for taken in &offered {
            skills.push(self.copy_offer(taken)?);
        }
        for need in copy.artifact.needs() {
            if offered.iter().any(|taken| taken.offer().answers_to(&need)) {
                continue;
            }
            if let Some(definition) = self.local_skill(&need) {
                skills.push(self.copy_local(definition?)?);
            } else if copy.taken.is_none() {
                warnings
                    .push(format!("`{}` needs `{need}`, which is not here", copy.artifact.name));
            }
        }
        Ok(skills)
    }

    fn copy_offer(&self, taken: &OfferRef) -> Result<ForkedCopy> {
        let opened = &taken.opened;
        let offer = taken.offer();
        let mut artifact = self.read(opened, offer, LinkLimit::Source)?;
        let folder = parent_of(offer.definition.as_deref().unwrap_or_default());
        bring_in_linked_files(&mut artifact, &|path| {
            opened.tree.file(&opened.tree.resolve(&join(folder, path))?).ok()
        });
        let source = opened.source.to_string();
        let commit = opened.commit.clone();
        let licences = opened.licences(offer);
        Credit { source: source.clone(), commit, licences, is_added: false }.attach(&mut artifact);
        Ok(ForkedCopy { artifact, source, taken: Some(taken.clone()), folder: None })
    }

    fn copy_local(&self, mut own: LocalDefinition) -> Result<ForkedCopy> {
        let places = self.places();
        let credit = self.credit(&mut own)?;
        let LocalDefinition { mut artifact, origin, folder } = own;
        // The text of what was added is a stranger's, and must not pick among the user's files.
        bring_in_linked_files(&mut artifact, &|path| {
            let real = resolve(&folder.join(path));
            // This is a harness's own folder, such as `~/.claude`.
            let harness = folder
                .ancestors()
                .take(3)
                .take_while(|folder| !places.home.starts_with(folder))
                .last();
            let is_near = match origin.scope {
                Scope::Project => places.is_in_project(&real),
                _ => harness.is_some_and(|harness| real.starts_with(harness)),
            };
            if !is_near || credit.is_added || !self.may_follow(&origin, &folder, &real) {
                return None;
            }
            File::read(&real).ok()
        });
        credit.attach(&mut artifact);
        Ok(ForkedCopy { artifact, source: credit.source, taken: None, folder: Some(folder) })
    }
}
