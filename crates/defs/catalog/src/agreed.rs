//! Holds an added skill to the hosts and credentials that its lock file pins.
//!
//! Nothing in the user's or the org's scope waits for trust, so there the lock file is the record
//! of what a person agreed to.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::permission::DeclaredAccess;
use crate::{Places, Problem, Scope, Skill, config, resolve, text_file};

/// The name of the lock file, in the folder that a scope installs into.
pub const LOCK_FILE: &str = "gremio-lock.json";

/// Takes from each skill what no one has agreed to, and says so.
pub(crate) fn withhold_the_rest<'a>(
    skills: impl Iterator<Item = &'a mut Skill>,
    places: &Places,
    problems: &mut Vec<Problem>,
) {
    let mut declaring = skills.filter(|skill| !skill.access.is_empty()).peekable();
    if declaring.peek().is_none() {
        return;
    }
    let mut locks = vec![Lock::read(Scope::Org, places.org.clone())];
    // A member's library on a server widens nothing in any case.
    if places.library().is_none() {
        locks.push(Lock::read(Scope::User, places.user_scope().join(".agents")));
    }
    for skill in declaring {
        for lock in locks.iter().flatten() {
            problems.extend(lock.hold(skill, places));
        }
    }
}

struct Lock {
    scope: Scope,
    folder: PathBuf,
    /// It is `None` if the file cannot be read, and then nothing in the folder is agreed to.
    content: Option<Value>,
}

impl Lock {
    fn read(scope: Scope, folder: PathBuf) -> Option<Self> {
        let path = folder.join(LOCK_FILE);
        path.symlink_metadata().ok()?;
        let content = text_file::read(&path).ok().and_then(|text| serde_json::from_str(&text).ok());
        Some(Self { scope, folder, content })
    }

    fn hold(&self, skill: &mut Skill, places: &Places) -> Option<Problem> {
        let path = &skill.origin.path;
        let (section, name) = self.artifact_of(path)?;
        let (agreed, fix) = match &self.content {
            Some(content) => {
                let entry = content.get(section)?.get(&name)?;
                let scope = self.scope.as_str();
                let fix = format!("`gremio update {name} --{scope}` asks you about it");
                (DeclaredAccess::deserialize(entry).unwrap_or_default(), fix)
            }
            None => {
                let file = places.show(&self.folder.join(LOCK_FILE));
                (DeclaredAccess::default(), format!("repair {file}, which cannot be read"))
            }
        };
        let withheld = skill.access.without(&agreed);
        let (key, _) = *withheld.listed().first()?;
        skill.access = skill.access.shared_with(&agreed);
        let message = format!(
            "wants to {}, which the lock file does not pin, so that is not granted; {fix}",
            withheld.in_words()
        );
        Some(Problem::warning(path, "unpinned-access", message).at(config::line_of(path, key)))
    }

    /// The section and the name that the lock file would have for the artifact that holds a file.
    fn artifact_of(&self, file: &Path) -> Option<(&'static str, String)> {
        // Another harness's folder may link to an artifact.
        let real = resolve(file);
        ["skills", "agents", "commands"].into_iter().find_map(|section| {
            let folder = self.folder.join(section);
            let inside = file.strip_prefix(&folder).or(real.strip_prefix(resolve(&folder))).ok()?;
            let first = inside.iter().next()?.to_str()?;
            let name = if section == "commands" { first.strip_suffix(".md")? } else { first };
            Some((section, name.to_lowercase()))
        })
    }
}
