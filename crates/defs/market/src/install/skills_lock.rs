//! The `skills` CLI's `skills-lock.json`. Its entries stay there, so that both programs keep working.

use std::collections::BTreeMap;

use gremio_catalog::Scope;
use gremio_catalog::fields::Fields;
use gremio_sys::text::sha256;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::lock::Key;
use super::{Entry, Library, Lock};
use crate::artifact::slug;
use crate::files::{self, File, Files};
use crate::transaction::{BESIDE_ROOT, Content};
use crate::{Error, Kind, Result, Via};

pub(super) const PREFIX: &str = "skills-cli:";
/// It is hashed with the rest, and then not installed.
pub(super) const UNINSTALLED: &str = "metadata.json";
/// The order of the Unicode collation, in which these come before digits and letters.
const MARKS: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$";

/// Its `computedHash`: each path and content, in the order of JavaScript's `localeCompare`.
pub(super) fn hash(files: &Files) -> String {
    let mut sorted: Vec<_> = files.0.iter().collect();
    sorted.sort_by_cached_key(|(path, _)| collation_key(path));
    let parts: Vec<&[u8]> =
        sorted.iter().flat_map(|(path, file)| [path.as_bytes(), &file.bytes]).collect();
    format!("{PREFIX}{}", sha256(parts.concat()))
}

/// Letters first, then accents, then case.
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
    let path = library.base.join(BESIDE_ROOT);
    if library.scope != Scope::Project || !path.exists() {
        return Ok(None);
    }
    let stored: Value = files::json(BESIDE_ROOT, &File::read(&path)?.bytes)?;
    if stored["skills"].is_object() {
        Ok(Some(stored))
    } else {
        Err(Error::Usage(format!("{BESIDE_ROOT}:1: has no table of `skills`; mend or remove it")))
    }
}

pub(super) fn read(library: &Library) -> Result<BTreeMap<Key, Entry>> {
    let skills = stored(library)?.map(|it| Fields::of(&it["skills"])).unwrap_or_default();
    Ok(skills
        .0
        .iter()
        .filter_map(|(name, value)| Some(((Kind::Skill, slug(name).ok()?), entry(value)?)))
        .collect())
}

/// `None` for what npm installed, which npm restores.
fn entry(value: &Value) -> Option<Entry> {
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
    } else if let Some((site, _)) = source.split_once("/.well-known/").filter(|_| via == Via::Web) {
        source = format!("{site}/.well-known/agent-skills");
    }
    let path = fields.text("skillPath").unwrap_or_default();
    Some(Entry {
        source,
        via,
        reference: fields.text("ref"),
        path: files::split(&path).0.into(),
        commit: None,
        version: None,
        hash: format!("{PREFIX}{}", fields.text("computedHash")?),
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
            let (Ok(name), Some(_)) = (slug(name), entry(value)) else { return true };
            let hash = lock.get(Kind::Skill, &name).and_then(|it| it.hash.strip_prefix(PREFIX));
            hash.map(|hash| value["computedHash"] = hash.into()).is_some()
        });
    }
    Ok((new != old).then(|| (format!("../{BESIDE_ROOT}"), Content::File(files::pretty(&new)))))
}
