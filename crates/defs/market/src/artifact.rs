//! A skill, an agent or a command with all its files: what is added, forked and published.

use std::collections::BTreeSet;
use std::path::Path;

use gremio_catalog::fields::Fields;
use gremio_catalog::markdown;
use gremio_catalog::text_file;
use gremio_sys::text;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::RefusedError;
use crate::files::{self, File, Files};
use crate::files::{name_of, parent_of};
use crate::{Error, Result, frontmatter};

/// The keys by which a suite of evals names its skill or agent.
const SUBJECT_KEYS: [&str; 4] = ["skill_name", "skill", "agent_name", "agent"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Agent,
    Skill,
    /// A command is one file, where the others are folders.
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
    pub(crate) fn main_file(self) -> &'static str {
        match self {
            Self::Agent => "AGENT.md",
            Self::Skill => "SKILL.md",
            Self::Command => "COMMAND.md",
        }
    }

    /// The path of an artifact of this kind, in `.agents` or in a marketplace.
    pub fn place(self, name: &str) -> String {
        format!("{}s/{name}{}", self.word(), if self == Self::Command { ".md" } else { "" })
    }

    /// The files at its place, with the definition under its usual name.
    pub(crate) fn with_usual_file_name(self, mut files: Files) -> Files {
        let written = files.keys().find(|key| key.eq_ignore_ascii_case(self.main_file())).cloned();
        if let Some(file) = written.and_then(|path| files.remove(&path)) {
            files.insert(self.main_file().into(), file);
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
            let holder = if fields.get(key).is_some() { fields } else { &metadata };
            // An author is often a table with a name.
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
    /// The name is fit to be a folder's name.
    pub name: String,
    pub about: About,
    pub files: Files,
}

impl Artifact {
    /// Fails if the definition would not load.
    pub(crate) fn new(kind: Kind, name: &str, files: Files) -> Result<Self> {
        let files = kind.with_usual_file_name(files);
        let main = kind.main_file();
        let file = files
            .get(main)
            .ok_or_else(|| Error::Refused(RefusedError::NoDefinition { main: main.to_string() }))?;
        let (fields, body) = definition(main, file)?;
        if let Some(path) =
            files.keys().find(|key| folders(key).any(|folder| files.contains_key(folder)))
        {
            return Err(Error::Refused(RefusedError::FileInsideFile { path: path.to_string() }));
        }
        let mut about = About::of(&fields, &body);
        if about.license.is_none()
            && let Some((_, file)) = files.iter().find(|(path, _)| is_licence(path))
        {
            about.license = licence_name(file);
        }
        Ok(Self { kind, name: name.into(), about, files })
    }

    pub(crate) fn definition(&self) -> &File {
        &self.files[self.kind.main_file()]
    }

    pub(crate) fn set(&mut self, key: &str, value: serde_json::Value) {
        let file = frontmatter::set(self.definition(), key, value);
        self.files.insert(self.kind.main_file().into(), file);
    }

    /// Gives the artifact another name. Its evals follow, or they would go on testing the original.
    pub(crate) fn rename(&mut self, name: &str) {
        let old_name = std::mem::replace(&mut self.name, name.into());
        if old_name == name || self.kind == Kind::Command {
            return;
        }
        self.set("name", name.into());
        for (path, file) in self.files.iter_mut() {
            if parent_of(path) != "evals" || !path.ends_with(".json") {
                continue;
            }
            let Ok(serde_json::Value::Object(mut suite)) = files::json(path, &file.bytes) else {
                continue;
            };
            let subject = suite
                .iter_mut()
                .find(|(key, value)| SUBJECT_KEYS.contains(&key.as_str()) && **value == old_name);
            if let Some((_, subject)) = subject {
                *subject = name.into();
                *file = files::pretty(&suite);
            }
        }
    }

    /// The names of the skills in its own folder, both as they state them and as their folders do.
    pub(crate) fn carried(&self) -> BTreeSet<String> {
        let mut names = Vec::new();
        for (path, file) in self.files.iter() {
            if path.to_lowercase().ends_with("/skill.md") {
                names.extend(frontmatter::fields(file).text("name"));
                names.push(name_of(parent_of(path)).into());
            }
        }
        names.iter().filter_map(|name| slug(name).ok()).collect()
    }

    /// The skills that it declares and does not carry: each a name, or a source.
    pub(crate) fn needs(&self) -> Vec<String> {
        let fields = frontmatter::fields(self.definition());
        let carried = self.carried();
        let mut needs = fields.words("skills");
        let metadata = fields.table("metadata");
        for key in ["requires", "dependencies", "depends-on"] {
            for holder in [&fields, &metadata] {
                // A table here is about programs and variables, unless it names skills.
                if holder.get(key).is_some_and(|value| value.is_object()) {
                    needs.extend(holder.table(key).words("skills"));
                } else {
                    needs.extend(holder.words(key));
                }
            }
        }
        let is_inside = |name: String| {
            (name == self.name && self.kind == Kind::Skill) || carried.contains(&name)
        };
        needs.retain(|need| !is_package(need) && !slug(unqualified(need)).is_ok_and(is_inside));
        needs.sort();
        needs.dedup();
        needs
    }
}

/// `dependencies` is also where people list packages, as in `pandas>=2` or `@scope/name`.
fn is_package(need: &str) -> bool {
    need.contains(['<', '>', '^', '(']) || need.contains("==") || need.starts_with('@')
}

/// The folders that `path` lies in, from the outermost.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// The keys and the body of the file that is shown as `path`.
pub(crate) fn definition(path: &str, file: &File) -> Result<(Fields, String)> {
    if file.bytes.len() as u64 > text_file::MAX_FILE_BYTES {
        let limit = text::size(text_file::MAX_FILE_BYTES);
        return Err(Error::Refused(RefusedError::DefinitionTooLarge {
            path: path.to_string(),
            limit: limit.to_string(),
        }));
    }
    let binary = || Error::Refused(RefusedError::BinaryDefinition { path: path.to_string() });
    let text = file.text().ok_or_else(binary)?;
    let document = gremio_catalog::frontmatter::parse(Path::new(path), &text).map_err(|error| {
        Error::Refused(RefusedError::InvalidDefinition {
            line: error.line,
            message: error.message.to_string(),
            path: path.to_string(),
        })
    })?;
    Ok((document.fields.unwrap_or_default(), document.body.into()))
}

/// The name of the folder for a definition that is called `name`. Lock files store these names.
pub(crate) fn slug(name: &str) -> Result<String> {
    let lower = name.nfc().collect::<String>().to_lowercase();
    let slug = text::slug(&lower, "._", usize::MAX);
    let is_path = name.contains(['/', '\\']) || slug.contains("..") || slug.starts_with('.');
    if is_path || slug.is_empty() || slug.len() > 128 || files::is_tool_leftover(&slug) {
        let name = text::one_line(name, 80);
        return Err(Error::Refused(RefusedError::UnfitName { name: name.to_string() }));
    }
    Ok(slug)
}

/// A name without the plugin or the source that it may start with.
pub(crate) fn unqualified(name: &str) -> &str {
    name.rsplit([':', '/', '@']).next().unwrap_or(name)
}

pub(crate) fn is_licence(name: &str) -> bool {
    let stem = name.split(['.', '-']).next().unwrap_or_default().to_lowercase();
    !name.contains('/') && ["license", "licence", "licencia", "copying", "notice"].contains(&&*stem)
}

/// The first line of a licence, which is its title.
pub(crate) fn licence_name(file: &File) -> Option<String> {
    let text = file.text()?;
    let title = text.lines().find(|line| !line.trim().is_empty())?;
    Some(text::one_line(title.trim_start_matches(['#', ' ']), 80))
}
