//! The `skills` CLI's `skills-lock.json`. Its entries stay there, so both programs keep working.

use std::collections::{BTreeMap, BTreeSet};

use gremio_catalog::Scope;
use gremio_catalog::fields::Fields;
use gremio_sys::text::sha256;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::lock::ArtifactKey;
use super::{Library, Lock, LockEntry};
use crate::artifact::slug;
use crate::error::UsageError;
use crate::files::parent_of;
use crate::files::{self, File, Files};
use crate::transaction::{Content, SKILLS_LOCK_FILE};
use crate::{Error, Kind, Result, Via};

pub(super) const PREFIX: &str = "skills-cli:";
/// This file is hashed with the rest, and then not installed.
pub(super) const UNINSTALLED: &str = "metadata.json";
/// The order of the Unicode collation, in which these come before digits and letters.
const MARKS: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/// The CLI's `computedHash`: each path and content, in the order of JavaScript's `localeCompare`.
pub(super) fn hash(files: &Files) -> String {
    let mut sorted: Vec<_> = files.iter().collect();
    sorted.sort_by_cached_key(|(path, _)| collation_key(path));
    let parts: Vec<&[u8]> =
        sorted.iter().flat_map(|(path, file)| [path.as_bytes(), &file.bytes]).collect();
    format!("{PREFIX}{}", sha256(parts.concat()))
}

/// Paths are ordered by their letters first, then by their accents, and then by their case.
fn collation_key(path: &str) -> (Vec<u32>, Vec<u32>, Vec<bool>) {
    let plain = || path.nfd().filter(|c| !is_combining_mark(*c));
    let weight = |c: char| MARKS.find(c).map_or(u32::from(c) + 64, |at| at as u32);
    let accents = path.nfd().map(|c| if is_combining_mark(c) { c.into() } else { 0 });
    (
        plain().flat_map(char::to_lowercase).map(weight).collect(),
        accents.collect(),
        plain().map(char::is_uppercase).collect(),
    )
}

fn stored(library: &Library) -> Result<Option<Value>> {
    let path = library.base.join(SKILLS_LOCK_FILE);
    if library.scope != Scope::Project || !path.exists() {
        return Ok(None);
    }
    let stored: Value = files::json(SKILLS_LOCK_FILE, &File::read(&path)?.bytes)?;
    if stored["skills"].is_object() {
        Ok(Some(stored))
    } else {
        Err(Error::Usage(UsageError::SkillsLockWithoutTable))
    }
}

pub(super) fn read(library: &Library) -> Result<BTreeMap<ArtifactKey, LockEntry>> {
    let skills = stored(library)?.map(|file| Fields::of(&file["skills"])).unwrap_or_default();
    let mut entries = BTreeMap::new();
    for (name, value) in &skills.0 {
        if let (Ok(name), Some(entry)) = (slug(name), entry(value)) {
            entries.insert(ArtifactKey { kind: Kind::Skill, name }, entry);
        }
    }
    Ok(entries)
}
/// Returns `None` for what npm installed, which npm restores.
fn entry(value: &Value) -> Option<LockEntry> {
    let fields = Fields::of(value);
    let mut source = fields.text("sourceUrl").or(fields.text("source"))?;
    let via = match fields.text("sourceType").unwrap_or_default().as_str() {
        "node_modules" => return None,
        "local" => Via::Folder,
        "github" | "gitlab" | "git" => Via::Git,
        _ => Via::Web,
    };
    if via == Via::Folder && !source.starts_with(['/', '.']) {
        source.insert_str(0, "./");
    } else if via == Via::Web && !source.contains("://") {
        source.insert_str(0, "https://");
    } else if via == Via::Web
        && let Some((site, _)) = source.split_once("/.well-known/")
    {
        source = format!("{site}/.well-known/agent-skills");
    }
    let path = fields.text("skillPath").unwrap_or_default();
    Some(LockEntry {
        source,
        via,
        reference: fields.text("ref"),
        path: parent_of(&path).into(),
        commit: None,
        version: None,
        hash: format!("{PREFIX}{}", fields.text("computedHash")?),
        hosts: BTreeSet::new(),
        credentials: BTreeSet::new(),
        needs: Vec::new(),
        dependency: false,
    })
}

/// The file with new hashes, and without what `lock` no longer keeps in it, if that is any change.
pub(super) fn change(lock: &Lock, library: &Library) -> Result<Option<(String, Content)>> {
    let Some(old) = stored(library)? else { return Ok(None) };
    let mut new = old.clone();
    if let Some(skills) = new["skills"].as_object_mut() {
        skills.retain(|name, value| {
            // What gremio never read, it leaves alone.
            let Ok(name) = slug(name) else { return true };
            if entry(value).is_none() {
                return true;
            }
            let hash =
                lock.get(Kind::Skill, &name).and_then(|entry| entry.hash.strip_prefix(PREFIX));
            let Some(hash) = hash else { return false };
            value["computedHash"] = hash.into();
            true
        });
    }
    Ok((new != old).then(|| (format!("../{SKILLS_LOCK_FILE}"), Content::File(files::pretty(&new)))))
}
