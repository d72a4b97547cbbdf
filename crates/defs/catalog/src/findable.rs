//! Everything that a request can be matched against, as one numbered list.

use crate::{Agent, Catalog, Skill};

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

    /// Changes whenever its name, its description or its body does.
    pub fn stamp(self) -> u64 {
        use std::hash::{DefaultHasher, Hash, Hasher};
        let mut hasher = DefaultHasher::new();
        match self {
            Self::Skill(skill) if skill.inline_body.is_none() => {
                (&skill.name, skill.stamp).hash(&mut hasher)
            }
            _ => (self.name(), self.description(), self.body()).hash(&mut hasher),
        }
        hasher.finish()
    }

    /// A skill's is read from disk.
    pub fn body(self) -> String {
        match self {
            Self::Skill(skill) => skill.body().unwrap_or_default(),
            Self::Agent(agent) => agent.prompt.clone(),
        }
    }
}

impl Catalog {
    /// In a fixed order, whoever may use them: skills, commands, docs, agents, agents' own skills.
    pub fn findable(&self) -> impl Iterator<Item = Findable<'_>> + Clone {
        let shared = self.skills.iter().chain(&self.commands).chain(&self.docs);
        let own = self.agents.iter().flat_map(|agent| &agent.own_skills);
        let agents = self.agents.iter().map(Findable::Agent);
        shared.map(Findable::Skill).chain(agents).chain(own.map(Findable::Skill))
    }

    /// What a file would be, by the folder that it is in.
    pub fn place_of(
        &self,
        file: &std::path::Path,
    ) -> Option<(crate::portability::Sort, crate::Origin)> {
        let (sort, folder) = self.searched.iter().rfind(|(_, it)| file.starts_with(&it.path))?;
        Some((*sort, crate::Origin { path: file.into(), ..*folder }))
    }

    /// By its name or its file's, from the project's root or from the working directory.
    pub fn doc(&self, written: &str) -> Option<&Skill> {
        let path = self.places.absolute(written, &self.places.cwd);
        let is_at = |doc: &&Skill| {
            let [file, path] =
                [&doc.origin.path, &path].map(|it| it.as_os_str().as_encoded_bytes());
            let is_ending = |rest: &[u8]| {
                crate::doc::ENDINGS
                    .iter()
                    .any(|ending| rest.eq_ignore_ascii_case(ending.as_bytes()))
            };
            file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || is_ending(rest))
        };
        let bare = crate::doc::ENDINGS
            .iter()
            .find_map(|ending| written.strip_suffix(ending))
            .unwrap_or(written);
        let is_path = written.contains('/') || bare != written;
        is_path
            .then(|| self.docs.iter().find(is_at))
            .flatten()
            .or_else(|| crate::find(&self.docs, bare))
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
