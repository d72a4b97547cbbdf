//! Plans `fork`: a copy that needs nothing outside its folder, and that no lock file knows.

use std::collections::HashSet;
use std::path::Path;

use gremio_catalog::{Scope, find, resolve};

use crate::artifact::{bare, is_licence, slug};
use crate::files::{File, Files, join, split};
use crate::origin::Taken;
use crate::origin::tree::Reach;
use crate::own::Own;
use crate::review::outside;
use crate::{
    Artifact, Change, Choice, Error, Kind, Library, Market, Outcome, Plan, Refusal, Result,
};

const CREDITS: &str = "CREDITS.md";
/// Where the files that its text linked to outside its folder go.
const BORROWED: &str = "borrowed";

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
        let (choice, mut plan, mut copies) = (self.settled(choice), Plan::new(library), Vec::new());
        if new_name.is_some() && choice.taken.len() > 1 {
            return Err(Error::Usage(
                "a new name is for one thing; choose it with --skill or --agent".into(),
            ));
        }
        plan.refused = choice.refused;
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
        let new_name = new_name.map(slug).transpose().map_err(|it| Error::Usage(it.to_string()))?;
        let (library, lock) = (plan.library.clone(), plan.library.lock()?);
        let mut extras = Vec::new();
        for mut copy in copies {
            let (kind, old_name) = (copy.artifact.kind, copy.artifact.name.clone());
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
                    skills.iter().for_each(|it| {
                        copy.artifact
                            .files
                            .graft(&Kind::Skill.place(&it.artifact.name), &it.artifact.files)
                    });
                    let stated =
                        crate::frontmatter::read(copy.artifact.definition()).0.words("skills");
                    if stated.iter().any(|it| bare(it) != it) {
                        copy.artifact.set("skills", stated.iter().map(|it| bare(it)).collect());
                    }
                }
                // Skills inside a skill would load as any other, so they go beside it if they are not there.
                Ok(skills) => extras.extend(skills.into_iter().map(|it| (it, name.clone()))),
                Err(error) => {
                    plan.refused.push(Refusal::of(&name, &error));
                    continue;
                }
            }
            if name != old_name && kind != Kind::Command {
                copy.artifact.set("name", name.as_str().into());
            }
            copy.artifact.name = name;
            (change.outcome, change.entry, change.source, change.artifact) =
                (Outcome::Forked, None, Some(copy.source), Some(copy.artifact));
            plan.changes.push(change);
        }
        for (Duplicate { artifact, source, .. }, needed_by) in extras {
            let (kind, name) = (artifact.kind, artifact.name.clone());
            let mut change = Change::new(&library, kind, &name, library.local(kind, &name), None);
            let is_at_hand = find(&self.catalog.skills, &name)
                .is_some_and(|it| it.origin.scope <= library.scope);
            if change.is_missing()
                && !is_at_hand
                && !plan.changes.iter().any(|it| (it.kind, &it.name) == (kind, &name))
            {
                (change.outcome, change.needed_by, change.source, change.artifact) =
                    (Outcome::Forked, Some(needed_by), Some(source), Some(artifact));
                plan.changes.push(change);
            }
        }
        if plan.changes.iter().all(|it| it.kind == Kind::Agent) {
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
                if next
                    .iter()
                    .any(|it| it.taken.as_ref().is_some_and(|it| it.offer().answers_to(&need)))
                {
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
        let (opened, offer) = (&taken.opened, taken.offer());
        let mut artifact = self.read(opened, offer, Reach::Source)?;
        let folder = split(offer.definition.as_deref().unwrap_or_default()).0;
        borrow(&mut artifact, &|path| {
            opened.tree.file(&opened.tree.resolve(&join(folder, path))?).ok()
        });
        let source = opened.source.to_string();
        credit(&mut artifact, &source, opened.commit.as_deref(), &opened.licences(offer));
        Ok(Duplicate { artifact, source, taken: Some(taken.clone()), folder: None })
    }

    fn copy_own(&self, Own { mut artifact, origin, folder }: Own) -> Result<Duplicate> {
        let places = self.places();
        borrow(&mut artifact, &|path| {
            let real = resolve(&folder.join(path));
            // A link in a text is not the user's own doing, as one on the disk is.
            let is_near = places.is_in_project(&real)
                || folder.ancestors().nth(2).is_some_and(|it| real.starts_with(it));
            (is_near && self.may_follow(&origin, &folder, &real)).then(|| File::read(&real).ok())?
        });
        let key = (artifact.kind, artifact.name.clone());
        let library = Library::open(places, origin.scope)?;
        let entry =
            library.lock()?.entries.remove(&key).filter(|_| origin.path.starts_with(&library.root));
        let (mut source, mut licences) = (places.show(&origin.path), Files::default());
        if let Some(entry) = &entry {
            let pinned = entry
                .origin(&library.base, places)
                .and_then(|it| it.narrowed(entry.commit.as_deref(), ""));
            // The credit still names the source if that is out of reach.
            if let Ok(taken) = pinned.and_then(|it| self.locate(&it, &key, entry)) {
                licences = taken.opened.licences(taken.offer());
                artifact.about.fill_from(&taken.offer().about);
            }
            (source, artifact.about.version) = (entry.source.clone(), entry.version.clone());
        } else if origin.scope != Scope::Builtin {
            let above = folder
                .ancestors()
                .take_while(|it| it.starts_with(&library.base) && *it != places.home);
            licences = above.map(licences_in).find(|it| !it.0.is_empty()).unwrap_or_default();
        }
        credit(&mut artifact, &source, entry.and_then(|it| it.commit).as_deref(), &licences);
        Ok(Duplicate { artifact, source, taken: None, folder: Some(folder) })
    }
}

fn licences_in(folder: &Path) -> Files {
    let names = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|it| it.file_type().is_ok_and(|it| it.is_file()));
    let names =
        names.filter_map(|it| it.file_name().into_string().ok()).filter(|it| is_licence(it));
    Files(
        names
            .filter_map(|name| Some((name.clone(), File::read(&folder.join(name)).ok()?)))
            .collect(),
    )
}

/// Copies in each file that a page links to outside the folder, and points the link at the copy.
fn borrow(artifact: &mut Artifact, read: &dyn Fn(&str) -> Option<File>) {
    if artifact.kind == Kind::Command {
        return;
    }
    let mut links = outside::find(&artifact.files);
    // `../x` is also the end of `../../x`.
    links.sort_by_key(|it| std::cmp::Reverse(it.needs.len()));
    for link in links.iter().filter(|it| it.path.to_lowercase().ends_with(".md")) {
        let relative =
            link.relative.as_deref().filter(|it| !gremio_catalog::is_env_file(Path::new(it)));
        let Some((relative, file)) = relative.and_then(|it| Some((it, read(it)?))) else {
            continue;
        };
        let Ok(inside) = crate::files::checked(&join(BORROWED, relative.trim_start_matches("../")))
        else {
            continue;
        };
        let page = &artifact.files.0[&link.path];
        // A second `SKILL.md` would load as a skill.
        let Some(text) = str::from_utf8(&page.bytes)
            .ok()
            .filter(|_| !inside.to_lowercase().ends_with("/skill.md"))
        else {
            continue;
        };
        let start = link.needs.split("../").next().unwrap_or_default().trim_end_matches("./");
        let up = if start.starts_with('$') {
            String::new()
        } else {
            "../".repeat(link.path.matches('/').count())
        };
        let page = File::plain(text.replace(&link.needs, &format!("{start}{up}{inside}")));
        if *artifact.files.0.entry(inside).or_insert(file.clone()) == file {
            artifact.files.0.insert(link.path.clone(), page);
        }
    }
}

fn credit(artifact: &mut Artifact, source: &str, commit: Option<&str>, licences: &Files) {
    if !artifact.files.0.keys().any(|path| is_licence(path)) {
        artifact.files.graft("", licences);
    }
    let about = &mut artifact.about;
    about.license = about
        .license
        .take()
        .or_else(|| licences.0.values().find_map(crate::artifact::licence_name));
    let facts = [
        ("Version", about.version.as_deref()),
        ("Commit", commit),
        ("Author", about.author.as_deref()),
        ("Licence", about.license.as_deref()),
    ];
    let mut text = format!("Forked from `{}`, in {source}.\n\n", artifact.name);
    text.extend(
        facts.iter().filter_map(|(label, value)| Some(format!("- {label}: {}\n", (*value)?))),
    );
    if artifact.kind == Kind::Command {
        return artifact.set("forked-from", source.into());
    }
    let earlier = artifact.files.text(CREDITS).unwrap_or("# Credits\n".into());
    artifact.files.0.insert(
        CREDITS.into(),
        File::plain(format!("{}\n\n{}\n", earlier.trim_end(), text.trim_end())),
    );
}
