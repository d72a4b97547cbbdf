//! Changes the user's own `gremio.toml`, keeping its comments and order.

use std::io;
use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::text_file;
use crate::{Places, Scope, Skill, resolve};

/// The user's `gremio.toml`.
pub fn file(places: &Places) -> PathBuf {
    places.config.join("gremio.toml")
}

fn edit(
    places: &Places,
    change: impl FnOnce(&mut DocumentMut) -> io::Result<()>,
) -> io::Result<()> {
    // The file may be a link into the user's dotfiles.
    text_file::update_private(&resolve(&file(places)), |old| {
        let mut document: DocumentMut = old.parse().map_err(io::Error::other)?;
        change(&mut document)?;
        Ok(document.to_string())
    })
}

/// Makes a model the user's default. Without a `base_url`, any that is there stays.
pub fn set_model(places: &Places, model: &str, base_url: Option<&str>) -> io::Result<()> {
    edit(places, |document| {
        document["model"] = value(model);
        if let Some(url) = base_url {
            document["base_url"] = value(url);
        }
        Ok(())
    })
}

/// Switches a skill on or off for the user. A project's skill is named by its path, so that another
/// project's of that name stays on.
pub fn switch_skill(places: &Places, skill: &Skill, is_on: bool) -> io::Result<()> {
    let key = match &skill.folder {
        Some(folder) if skill.origin.scope == Scope::Project => folder.display().to_string(),
        _ => skill.name.clone(),
    };
    let names_skill = |entry: &str| entry == key || entry.eq_ignore_ascii_case(&skill.name);
    edit(places, |document| {
        let disabled = disabled_skills(document)
            .ok_or_else(|| io::Error::other("`[skills] disabled` in it is not a list"))?;
        disabled.retain(|entry| !entry.as_str().is_some_and(names_skill));
        if !is_on {
            disabled.push(&key);
        }
        Ok(())
    })
}

/// The list of skills that are off, which is added if it is missing.
fn disabled_skills(document: &mut DocumentMut) -> Option<&mut Array> {
    let skills = document.entry("skills").or_insert(Item::Table(Table::new()));
    skills.as_table_like_mut()?.entry("disabled").or_insert(value(Array::new())).as_array_mut()
}
