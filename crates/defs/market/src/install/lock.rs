//! `gremio-lock.json`: where each added artifact came from, and what its content was.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gremio_catalog::Places;
use serde::{Deserialize, Serialize};

use super::{Library, skills_lock};
use crate::artifact::slug;
use crate::files::{self, File, Files};
use crate::transaction::Content;
use crate::{Error, Kind, Result, Source, Via};

pub(crate) const FILE: &str = "gremio-lock.json";
const VERSION: u32 = 1;

pub(crate) type Key = (Kind, String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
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
    /// Of the files as their source gave them.
    pub hash: String,
    /// The added skills that it depends on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Whether it came only because another needs it, and so goes with the last that does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dependency: bool,
}

impl Entry {
    /// Whether it is kept in the `skills` CLI's lock file.
    pub fn is_foreign(&self) -> bool {
        self.hash.starts_with(skills_lock::PREFIX)
    }

    pub(crate) fn matches(&self, files: &Files) -> bool {
        self.hash == if self.is_foreign() { skills_lock::hash(files) } else { files.hash() }
    }

    /// The file may have come with a clone, so its text is judged as if it were typed.
    pub(crate) fn origin(&self, base: &Path, places: &Places) -> Result<Source> {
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
    agents: BTreeMap<String, Entry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    skills: BTreeMap<String, Entry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    commands: BTreeMap<String, Entry>,
}

/// With what a project's `skills-lock.json` adds to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lock {
    pub entries: BTreeMap<Key, Entry>,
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
            return Err(Error::Usage(format!(
                "{name} was written by a newer gremio; update this one"
            )));
        }
        let stored: Stored = files::json(&name, &bytes)?;
        for (kind, all) in [
            (Kind::Agent, stored.agents),
            (Kind::Skill, stored.skills),
            (Kind::Command, stored.commands),
        ] {
            for (key, entry) in all {
                if slug(&key).ok().as_ref() != Some(&key) {
                    return Err(Error::Usage(format!(
                        "{name}: `{key}` cannot be a folder's name; remove that entry"
                    )));
                }
                entries.insert((kind, key), entry);
            }
        }
        Ok(Self { entries })
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<&Entry> {
        self.entries.get(&(kind, name.into()))
    }

    /// The entries that a person chose, and all that those need. Skills may need each other.
    pub(crate) fn wanted(&self) -> BTreeSet<Key> {
        let chosen = self.entries.iter().filter(|entry| !entry.1.dependency);
        let mut pending = Vec::from_iter(chosen.map(|it| it.0.clone()));
        let mut wanted = BTreeSet::new();
        while let Some(key) = pending.pop() {
            if let Some(entry) = self.entries.get(&key).filter(|_| wanted.insert(key.clone())) {
                pending.extend(entry.needs.iter().map(|name| (Kind::Skill, name.clone())));
            }
        }
        wanted
    }

    /// What to write so that the files say this, where they said `old`.
    pub(crate) fn changes(&self, old: &Self, library: &Library) -> Result<Vec<(String, Content)>> {
        let own = |lock: &Self| {
            let of = |kind| {
                let all =
                    lock.entries.iter().filter(|(key, entry)| key.0 == kind && !entry.is_foreign());
                all.map(|(key, entry)| (key.1.clone(), entry.clone())).collect()
            };
            files::pretty(&Stored {
                version: VERSION,
                agents: of(Kind::Agent),
                skills: of(Kind::Skill),
                commands: of(Kind::Command),
            })
        };
        let mut changes = Vec::from_iter(skills_lock::change(self, library)?);
        changes.extend((own(self) != own(old)).then(|| (FILE.into(), Content::File(own(self)))));
        Ok(changes)
    }
}
