//! `gremio-lock.json`: where each added artifact came from, and what its content was.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gremio_catalog::Places;
use gremio_catalog::permission::DeclaredAccess;
use serde::{Deserialize, Serialize};

use super::{Library, skills_lock};
use crate::artifact::slug;
use crate::error::UsageError;
use crate::files::{self, File, Files};
use crate::transaction::Content;
use crate::{Error, Kind, Result, Source, Via};

pub(crate) const FILE: &str = gremio_catalog::LOCK_FILE;
const VERSION: u32 = 1;

/// What tells one installed artifact from the others of its library.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArtifactKey {
    pub kind: Kind,
    pub name: String,
}

impl ArtifactKey {
    pub(crate) fn new(kind: Kind, name: &str) -> Self {
        Self { kind, name: name.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockEntry {
    /// An address with no password, or a path. One in the project is relative to its root.
    pub source: String,
    #[serde(rename = "type")]
    pub via: Via,
    /// What `update` follows.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The hash of the files as their source gave them.
    pub hash: String,
    /// The hosts that it and the skills in its folder declared when a person last agreed to it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub hosts: BTreeSet<String>,
    /// The credentials that they declared then.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub credentials: BTreeSet<String>,
    /// The added skills that it depends on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Whether it came only because another needs it, and so goes with the last that does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dependency: bool,
}

impl LockEntry {
    /// Whether it is kept in the `skills` CLI's lock file.
    pub fn is_foreign(&self) -> bool {
        self.hash.starts_with(skills_lock::PREFIX)
    }

    pub(crate) fn access(&self) -> DeclaredAccess {
        DeclaredAccess { hosts: self.hosts.clone(), credentials: self.credentials.clone() }
    }

    pub(crate) fn matches(&self, files: &Files) -> bool {
        self.hash == if self.is_foreign() { skills_lock::hash(files) } else { files.hash() }
    }

    /// The version or commit that a person pinned it to, which no update then changes.
    pub(crate) fn pin(&self) -> Option<&str> {
        let commit = self.commit.as_ref()?;
        let is_pinned = !self.dependency && commit.starts_with(self.reference.as_ref()?);
        is_pinned.then_some(self.version.as_ref().unwrap_or(commit))
    }

    /// The source to fetch. The lock file may have come with a clone, so its text
    /// is judged as if it were typed.
    pub(crate) fn source_to_fetch(&self, base: &Path, places: &Places) -> Result<Source> {
        let written = match self.via {
            Via::Git if self.source.contains(':') && !self.source.starts_with(['/', '.']) => {
                format!("git+{}", self.source)
            }
            _ => self.source.clone(),
        };
        let source = Source::parse(&written, base, places)?;
        let via = if self.is_foreign() { source.via } else { self.via };
        Source { via, pick: None, ..source }.narrowed(self.reference.as_deref(), "")
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    agents: BTreeMap<String, LockEntry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    skills: BTreeMap<String, LockEntry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    commands: BTreeMap<String, LockEntry>,
}

/// A library's lock file, with what a project's `skills-lock.json` adds to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    pub entries: BTreeMap<ArtifactKey, LockEntry>,
}

impl Lock {
    pub(crate) fn read(library: &Library) -> Result<Self> {
        let mut entries = skills_lock::read(library)?;
        let path = library.root.join(FILE);
        if path.symlink_metadata().is_err() {
            return Ok(Self { entries });
        }
        let name = library.show(FILE);
        let bytes = File::read(&path)?.bytes;
        let version = files::json::<serde_json::Value>(&name, &bytes)?["version"].as_u64();
        if version.is_some_and(|version| version > VERSION.into()) {
            return Err(Error::Usage(UsageError::NewerFormat { file: name.to_string() }));
        }
        let stored: Stored = files::json(&name, &bytes)?;
        for (kind, all) in [
            (Kind::Agent, stored.agents),
            (Kind::Skill, stored.skills),
            (Kind::Command, stored.commands),
        ] {
            for (key, entry) in all {
                if slug(&key).ok().as_ref() != Some(&key) {
                    return Err(Error::Usage(UsageError::UnfitLockEntry {
                        file: name.to_string(),
                        key: key.to_string(),
                    }));
                }
                entries.insert(ArtifactKey { kind, name: key }, entry);
            }
        }
        Ok(Self { entries })
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&LockEntry> {
        self.entries.get(&ArtifactKey::new(kind, name))
    }

    /// Puts an entry in, or with `None` takes it out.
    pub(crate) fn set(&mut self, key: ArtifactKey, entry: Option<LockEntry>) {
        match entry {
            Some(entry) => self.entries.insert(key, entry),
            None => self.entries.remove(&key),
        };
    }

    /// The entries that a person chose, and all that those need. Skills may need each other.
    pub(crate) fn wanted(&self) -> BTreeSet<ArtifactKey> {
        let chosen = self.entries.iter().filter(|(_, entry)| !entry.dependency);
        let mut pending: Vec<ArtifactKey> = chosen.map(|(key, _)| key.clone()).collect();
        let mut wanted = BTreeSet::new();
        while let Some(key) = pending.pop() {
            if let Some(entry) = self.entries.get(&key)
                && wanted.insert(key)
            {
                pending.extend(entry.needs.iter().map(|name| ArtifactKey::new(Kind::Skill, name)));
            }
        }
        wanted
    }

    /// What to write so that the lock files say this, where they said `old`.
    pub(crate) fn changes(&self, old: &Self, library: &Library) -> Result<Vec<(String, Content)>> {
        let mut changes = Vec::from_iter(skills_lock::change(self, library)?);
        let file = self.to_file();
        if file != old.to_file() {
            changes.push((FILE.into(), Content::File(file)));
        }
        Ok(changes)
    }

    /// Gremio's own lock file, which leaves out the entries of the `skills` CLI.
    fn to_file(&self) -> File {
        let mut stored = Stored { version: VERSION, ..Stored::default() };
        for (key, entry) in self.entries.iter().filter(|(_, entry)| !entry.is_foreign()) {
            let section = match key.kind {
                Kind::Agent => &mut stored.agents,
                Kind::Skill => &mut stored.skills,
                Kind::Command => &mut stored.commands,
            };
            section.insert(key.name.clone(), entry.clone());
        }
        files::pretty(&stored)
    }
}
