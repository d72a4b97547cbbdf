//! A skill, an agent or a command with all its files: what is added, forked and published.

use std::collections::BTreeSet;
use std::path::Path;

use gremio_catalog::fields::Fields;
use gremio_catalog::markdown;
use gremio_catalog::text_file;
use gremio_sys::text;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::files::{self, File, Files, split};
use crate::{Error, Result, frontmatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Agent,
    Skill,
    /// One file, where the others are folders.
    Command,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Skill => "skill",
            Self::Command => "command",
        }
    }

    /// The name of its definition among its files.
    pub(crate) fn main(self) -> &'static str {
        match self {
            Self::Agent => "AGENT.md",
            Self::Skill => "SKILL.md",
            Self::Command => "COMMAND.md",
        }
    }

    /// Where it goes, in `.agents` or in a marketplace.
    pub fn place(self, name: &str) -> String {
        format!("{}s/{name}{}", self.word(), if self == Self::Command { ".md" } else { "" })
    }

    /// The files at its place, with the definition under its usual name.
    pub(crate) fn tidy(self, mut files: Files) -> Files {
        let written = files.0.keys().find(|key| key.eq_ignore_ascii_case(self.main())).cloned();
        if let Some(file) = written.and_then(|path| files.0.remove(&path)) {
            files.0.insert(self.main().into(), file);
        }
        files
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.word())
    }
}

/// What is said of an artifact, by its own file or else by whatever lists it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct About {
    pub description: String,
    pub version: Option<String>,
    pub license: Option<String>,
    pub author: Option<String>,
}

impl About {
    pub(crate) fn of(fields: &Fields, body: &str) -> Self {
        let metadata = fields.table("metadata");
        let stated = |key: &str| {
            let holder = [fields, &metadata].into_iter().find(|it| it.get(key).is_some())?;
            let value = holder.table(key).text("name").or(holder.text(key))?;
            Some(text::one_line(&value, 200))
        };
        Self {
            description: fields.text("description").unwrap_or_else(|| markdown::summary(body)),
            version: stated("version"),
            license: stated("license").or(stated("licence")),
            author: stated("author"),
        }
    }

    pub(crate) fn fill_from(&mut self, other: &Self) {
        self.version = self.version.take().or(other.version.clone());
        self.license = self.license.take().or(other.license.clone());
        self.author = self.author.take().or(other.author.clone());
    }
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub kind: Kind,
    /// Fit to be a folder's name.
    pub name: String,
    pub about: About,
    pub files: Files,
}

impl Artifact {
    /// Refuses one whose definition would not load.
    pub(crate) fn new(kind: Kind, name: &str, files: Files) -> Result<Self> {
        let files = kind.tidy(files);
        let main = kind.main();
        let file = files.0.get(main).ok_or_else(|| Error::Refused(format!("it has no {main}")))?;
        let (fields, body) = definition(main, file)?;
        if let Some(path) =
            files.0.keys().find(|key| folders(key).any(|it| files.0.contains_key(it)))
        {
            return Err(Error::Refused(format!("`{path}` lies in something that is also a file")));
        }
        let mut about = About::of(&fields, &body);
        let licence = files.0.iter().find(|(path, _)| is_licence(path));
        about.license = about.license.or_else(|| licence.and_then(|(_, file)| licence_name(file)));
        Ok(Self { kind, name: name.into(), about, files })
    }

    pub(crate) fn definition(&self) -> &File {
        &self.files.0[self.kind.main()]
    }

    pub(crate) fn set(&mut self, key: &str, value: serde_json::Value) {
        let file = frontmatter::set(self.definition(), key, value);
        self.files.0.insert(self.kind.main().into(), file);
    }

    /// Its evals follow, or they would go on testing the original.
    pub(crate) fn rename(&mut self, name: &str) {
        let old = std::mem::replace(&mut self.name, name.into());
        if old == name || self.kind == Kind::Command {
            return;
        }
        self.set("name", name.into());
        let suites = self
            .files
            .0
            .iter_mut()
            .filter(|it| split(it.0).0 == "evals" && it.0.ends_with(".json"));
        for (path, file) in suites {
            let Ok(serde_json::Value::Object(mut suite)) = files::json(path, &file.bytes) else {
                continue;
            };
            let is_subject =
                |key: &str| ["skill_name", "skill", "agent_name", "agent"].contains(&key);
            if let Some((_, subject)) = suite.iter_mut().find(|it| is_subject(it.0) && *it.1 == old)
            {
                *subject = name.into();
                *file = files::pretty(&suite);
            }
        }
    }

    /// The skills in its own folder.
    pub(crate) fn carried(&self) -> BTreeSet<String> {
        let inner =
            self.files.0.iter().filter(|(path, _)| path.to_lowercase().ends_with("/skill.md"));
        let names = inner.flat_map(|(path, file)| {
            [frontmatter::read(file).0.text("name"), Some(split(split(path).0).1.into())]
        });
        names.flatten().filter_map(|name| slug(&name).ok()).collect()
    }

    /// The skills that it declares and does not carry: each a name, or a source.
    pub(crate) fn needs(&self) -> Vec<String> {
        let fields = frontmatter::read(self.definition()).0;
        let carried = self.carried();
        let mut needs = fields.words("skills");
        let metadata = fields.table("metadata");
        for key in ["requires", "dependencies", "depends-on"] {
            for holder in [&fields, &metadata] {
                // A table here is about programs and variables, unless it names skills.
                needs.extend(if holder.get(key).is_some_and(|it| it.is_object()) {
                    holder.table(key).words("skills")
                } else {
                    holder.words(key)
                });
            }
        }
        // `dependencies` is also where people list packages, as in `pandas>=2` or `@scope/name`.
        needs.retain(|need| {
            !need.contains(['<', '>', '^', '(']) && !need.contains("==") && !need.starts_with('@')
        });
        needs.retain(|need| {
            !slug(bare(need)).is_ok_and(|it| {
                it == self.name && self.kind == Kind::Skill || carried.contains(&it)
            })
        });
        needs.sort();
        needs.dedup();
        needs
    }
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// The keys and the body of the file that is shown as `path`.
pub(crate) fn definition(path: &str, file: &File) -> Result<(Fields, String)> {
    if file.bytes.len() as u64 > text_file::MAX_FILE_BYTES {
        let limit = text::size(text_file::MAX_FILE_BYTES);
        return Err(Error::Refused(format!(
            "{path} is too large: the limit is {limit}; move the bulk to side files"
        )));
    }
    let binary = || Error::Refused(format!("{path} is a binary file; save it as UTF-8 text"));
    let text = file.text().ok_or_else(binary)?;
    let document = gremio_catalog::frontmatter::parse(Path::new(path), &text)
        .map_err(|error| Error::Refused(format!("{path}:{}: {}", error.line, error.message)))?;
    Ok((document.fields.unwrap_or_default(), document.body.into()))
}

/// A folder's name for a definition's.
pub(crate) fn slug(name: &str) -> Result<String> {
    let lower = name.nfc().collect::<String>().to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
    let slug = words.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("-");
    let is_path = name.contains(['/', '\\']) || slug.contains("..") || slug.starts_with('.');
    if is_path || slug.is_empty() || slug.len() > 128 || files::is_litter(&slug) {
        let name = text::one_line(name, 80);
        return Err(Error::Refused(format!(
            "`{name}` cannot be a folder's name; use letters, digits and hyphens"
        )));
    }
    Ok(slug)
}

/// Without the plugin or the source that a name may start with.
pub(crate) fn bare(name: &str) -> &str {
    name.rsplit([':', '/', '@']).next().unwrap_or(name)
}

pub(crate) fn is_licence(name: &str) -> bool {
    let stem = name.split(['.', '-']).next().unwrap_or_default().to_lowercase();
    !name.contains('/') && ["license", "licence", "licencia", "copying", "notice"].contains(&&*stem)
}

/// Licences start with their title.
pub(crate) fn licence_name(file: &File) -> Option<String> {
    let text = file.text()?;
    let title = text.lines().find(|line| !line.trim().is_empty())?;
    Some(text::one_line(title.trim_start_matches(['#', ' ']), 80))
}
