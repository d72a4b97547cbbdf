//! Everything that a request can be matched against, as one numbered list.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use crate::portability::Sort;
use crate::{Agent, Catalog, Origin, Skill, doc, find};

#[derive(Clone, Copy, Debug)]
pub enum Findable<'a> {
    /// A skill, a command, a rule or a doc.
    Skill(&'a Skill),
    Agent(&'a Agent),
}

impl<'a> Findable<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Skill(skill) => &skill.name,
            Self::Agent(agent) => &agent.name,
        }
    }

    /// What it does, and when to use it if that is stated apart.
    pub fn description(self) -> [&'a str; 2] {
        match self {
            Self::Skill(skill) => [&skill.description, skill.when_to_use.as_deref().unwrap_or("")],
            Self::Agent(agent) => [&agent.description, ""],
        }
    }

    /// A number that changes whenever its name, its description or its body does.
    pub fn stamp(self) -> u64 {
        let mut hasher = DefaultHasher::new();
        match self {
            Self::Skill(skill) if skill.inline_body.is_none() => {
                (&skill.name, skill.stamp).hash(&mut hasher)
            }
            _ => (self.name(), self.description(), self.body()).hash(&mut hasher),
        }
        hasher.finish()
    }

    /// A skill's text or an agent's prompt. The former is read from disk.
    pub fn body(self) -> String {
        match self {
            Self::Skill(skill) => skill.body().unwrap_or_default(),
            Self::Agent(agent) => agent.prompt.clone(),
        }
    }
}

impl Catalog {
    /// Everything that can be found, whoever may use it. The order is fixed: skills, commands,
    /// docs, agents, and then agents' own skills.
    pub fn findable(&self) -> impl Iterator<Item = Findable<'_>> + Clone {
        let shared = self.skills.iter().chain(&self.commands).chain(&self.docs);
        let own = self.agents.iter().flat_map(|agent| &agent.own_skills);
        let agents = self.agents.iter().map(Findable::Agent);
        shared.map(Findable::Skill).chain(agents).chain(own.map(Findable::Skill))
    }

    /// What a file would be, by the folder that it is in.
    pub fn place_of(&self, file: &Path) -> Option<(Sort, Origin)> {
        let mut searched = self.searched.iter();
        let (sort, folder) = searched.rfind(|(_, folder)| file.starts_with(&folder.path))?;
        Some((*sort, Origin { path: file.into(), ..*folder }))
    }

    /// Finds a doc by its name or its file's, from the project's root or the working directory.
    pub fn doc(&self, written: &str) -> Option<&Skill> {
        let without_ending = doc::ENDINGS.iter().find_map(|ending| written.strip_suffix(ending));
        if written.contains('/') || without_ending.is_some() {
            let path = self.places.absolute(written, &self.places.cwd);
            if let Some(doc) = self.docs.iter().find(|doc| names_doc(&path, &doc.origin.path)) {
                return Some(doc);
            }
        }
        find(&self.docs, without_ending.unwrap_or(written))
    }

    /// The shared skills, commands and docs that say which files they are about.
    pub fn with_paths(&self) -> impl Iterator<Item = &Skill> {
        let entries = self.with_paths.get_or_init(|| {
            let shared = self.skills.iter().chain(&self.commands).chain(&self.docs).enumerate();
            shared.filter(|(_, skill)| !skill.paths.is_empty()).map(|(at, _)| at).collect()
        });
        entries.iter().filter_map(|at| match self.entry(*at)? {
            Findable::Skill(skill) => Some(skill),
            Findable::Agent(_) => None,
        })
    }

    /// The entry of [`Self::findable`] at this index.
    pub fn entry(&self, mut index: usize) -> Option<Findable<'_>> {
        for shared in [&self.skills, &self.commands, &self.docs] {
            match shared.get(index) {
                Some(skill) => return Some(Findable::Skill(skill)),
                None => index -= shared.len(),
            }
        }
        let own = self.agents.iter().flat_map(|agent| &agent.own_skills).map(Findable::Skill);
        self.agents.iter().map(Findable::Agent).chain(own).nth(index)
    }
}

/// Whether `path` is a doc's `file`, with or without its ending.
fn names_doc(path: &Path, file: &Path) -> bool {
    let file = file.as_os_str().as_encoded_bytes();
    let Some(rest) = file.strip_prefix(path.as_os_str().as_encoded_bytes()) else { return false };
    rest.is_empty() || doc::ENDINGS.iter().any(|end| rest.eq_ignore_ascii_case(end.as_bytes()))
}
