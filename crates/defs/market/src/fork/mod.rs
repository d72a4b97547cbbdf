//! Plans `fork`: a copy that needs nothing outside its folder, and that no lock file knows.

mod borrow;

use std::collections::HashSet;

use borrow::borrow;
use gremio_catalog::{Scope, find, resolve};

use crate::artifact::{bare, slug};
use crate::credit::Credit;
use crate::files::{File, join, split};
use crate::origin::Taken;
use crate::origin::tree::Reach;
use crate::own::Own;
use crate::{
    Artifact, Change, Choice, Error, Kind, Library, Market, Outcome, Plan, Refusal, Result,
};

/// An artifact with its licence and its credit inside it.
struct Duplicate {
    artifact: Artifact,
    source: String,
    /// Where its dependencies are: with this offer, or else in the cascade.
    taken: Option<Taken>,
    /// The folder that it was read from.
    folder: Option<std::path::PathBuf>,
}

impl Market<'_> {
    pub fn plan_fork(
        &self,
        library: &Library,
        choice: Choice,
        new_name: Option<&str>,
    ) -> Result<Plan> {
        let choice = self.settled(choice);
        let mut plan = Plan::new(library);
        let mut copies = Vec::new();
        if new_name.is_some() && choice.taken.len() > 1 {
            return Err(Error::Usage(
                "a new name is for one thing; choose it with --skill or --agent".into(),
            ));
        }
        (plan.refused, plan.warnings) = (choice.refused, choice.warnings);
        for taken in choice.taken {
            match self.copy_offer(&taken) {
                Ok(copy) => copies.push(copy),
                Err(error) => plan.refused.push(Refusal::of(&taken.offer().name, &error)),
            }
        }
        self.place_all(plan, copies, new_name)
    }

    /// For anything in the cascade. Something that was added, forked where it is, leaves the lock file.
    pub fn plan_fork_own(
        &self,
        library: &Library,
        kind: Option<Kind>,
        name: &str,
        new_name: Option<&str>,
    ) -> Result<Plan> {
        let copy = self.copy_own(self.own(kind, name)?)?;
        self.place_all(Plan::new(library), vec![copy], new_name)
    }

    fn place_all(
        &self,
        mut plan: Plan,
        copies: Vec<Duplicate>,
        new_name: Option<&str>,
    ) -> Result<Plan> {
        let new_name =
            new_name.map(slug).transpose().map_err(|error| Error::Usage(error.to_string()))?;
        let library = plan.library.clone();
        let lock = plan.library.lock()?;
        let mut extras = Vec::new();
        for mut copy in copies {
            let kind = copy.artifact.kind;
            let old_name = copy.artifact.name.clone();
            let name = new_name.clone().unwrap_or(old_name.clone());
            let mut change = Change::new(
                &library,
                kind,
                &name,
                library.local(kind, &name),
                lock.get(kind, &name),
            );
            let place = resolve(&library.root.join(kind.place(&name)));
            let is_in_place = copy.folder.as_deref()
                == if kind == Kind::Command { place.parent() } else { Some(&place) }
                && name == old_name;
            if (!change.is_missing() || change.previous.is_some())
                && !(is_in_place && change.previous.is_some() && change.local.is_some())
            {
                plan.refused.push(Refusal::new(
                    &name,
                    &format!("{} exists; give the copy another name with --as", change.path),
                ));
                continue;
            }
            match self.needed_by(&copy, &mut plan.warnings) {
                Ok(skills) if kind == Kind::Agent => {
                    skills.iter().for_each(|skill| {
                        copy.artifact
                            .files
                            .graft(&Kind::Skill.place(&skill.artifact.name), &skill.artifact.files)
                    });
                    let stated =
                        crate::frontmatter::read(copy.artifact.definition()).0.words("skills");
                    if stated.iter().any(|it| bare(it) != it) {
                        copy.artifact.set("skills", stated.iter().map(|it| bare(it)).collect());
                    }
                }
                // Skills inside a skill would load as any other, so they go beside it if they are not there.
                Ok(skills) => extras.extend(skills.into_iter().map(|skill| (skill, name.clone()))),
                Err(error) => {
                    plan.refused.push(Refusal::of(&name, &error));
                    continue;
                }
            }
            copy.artifact.rename(&name);
            (change.outcome, change.entry, change.source, change.artifact) =
                (Outcome::Forked, None, Some(copy.source), Some(copy.artifact));
            plan.changes.push(change);
        }
        for (Duplicate { artifact, source, .. }, needed_by) in extras {
            let kind = artifact.kind;
            let name = artifact.name.clone();
            let mut change = Change::new(&library, kind, &name, library.local(kind, &name), None);
            let is_at_hand = find(&self.catalog.skills, &name)
                .is_some_and(|it| it.origin.scope <= library.scope);
            if change.is_missing()
                && !is_at_hand
                && !plan.changes.iter().any(|change| (change.kind, &change.name) == (kind, &name))
            {
                (change.outcome, change.needed_by, change.source, change.artifact) =
                    (Outcome::Forked, Some(needed_by), Some(source), Some(artifact));
                plan.changes.push(change);
            }
        }
        if plan.changes.iter().all(|change| change.kind == Kind::Agent) {
            self.prune(&mut plan, &lock);
        }
        self.explain(&mut plan)?;
        Ok(plan)
    }

    /// The skills that a copy needs, and those that they need.
    fn needed_by(&self, copy: &Duplicate, warnings: &mut Vec<String>) -> Result<Vec<Duplicate>> {
        let mut seen = HashSet::from([(copy.artifact.kind, copy.artifact.name.clone())]);
        let mut found: Vec<Duplicate> = Vec::new();
        for at in 0.. {
            let Some(user) = (if at == 0 { Some(copy) } else { found.get(at - 1) }) else { break };
            let mut next = Vec::new();
            if let Some(taken) = &user.taken {
                for taken in self.dependencies(taken, &user.artifact, warnings)? {
                    next.push(self.copy_offer(&taken)?);
                }
            }
            for need in user.artifact.needs() {
                if next.iter().any(|it| {
                    it.taken.as_ref().is_some_and(|taken| taken.offer().answers_to(&need))
                }) {
                    continue;
                }
                match self.own_skill(&need) {
                    Some(own) => next.push(self.copy_own(own?)?),
                    None if user.taken.is_none() => warnings.push(format!(
                        "`{}` needs `{need}`, which is not here",
                        user.artifact.name
                    )),
                    None => {}
                }
            }
            found.extend(
                next.into_iter()
                    .filter(|it| seen.insert((it.artifact.kind, it.artifact.name.clone()))),
            );
        }
        Ok(found)
    }

    fn copy_offer(&self, taken: &Taken) -> Result<Duplicate> {
        let opened = &taken.opened;
        let offer = taken.offer();
        let mut artifact = self.read(opened, offer, Reach::Source)?;
        let folder = split(offer.definition.as_deref().unwrap_or_default()).0;
        borrow(&mut artifact, &|path| {
            opened.tree.file(&opened.tree.resolve(&join(folder, path))?).ok()
        });
        let source = opened.source.to_string();
        let commit = opened.commit.clone();
        let licences = opened.licences(offer);
        Credit { source: source.clone(), commit, licences, is_added: false }.attach(&mut artifact);
        Ok(Duplicate { artifact, source, taken: Some(taken.clone()), folder: None })
    }

    fn copy_own(&self, mut own: Own) -> Result<Duplicate> {
        let places = self.places();
        let credit = self.credit(&mut own)?;
        let Own { mut artifact, origin, folder } = own;
        // The text of what was added is a stranger's, and must not pick among the user's files.
        borrow(&mut artifact, &|path| {
            let real = resolve(&folder.join(path));
            let harness = folder
                .ancestors()
                .take(3)
                .take_while(|folder| !places.home.starts_with(folder))
                .last();
            let is_near = match origin.scope {
                Scope::Project => places.is_in_project(&real),
                _ => harness.is_some_and(|harness| real.starts_with(harness)),
            };
            (is_near && !credit.is_added && self.may_follow(&origin, &folder, &real))
                .then(|| File::read(&real).ok())?
        });
        credit.attach(&mut artifact);
        Ok(Duplicate { artifact, source: credit.source, taken: None, folder: Some(folder) })
    }
}
