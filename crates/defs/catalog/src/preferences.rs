//! Changes the user's own `gremio.toml`, keeping its comments and order.

use std::io;
use std::path::PathBuf;

use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::text_file;
use crate::{Places, Scope, Skill, resolve};

pub fn file(places: &Places) -> PathBuf {
    places.config.join("gremio.toml")
}

fn change(places: &Places, change: impl FnOnce(&mut DocumentMut) -> Option<()>) -> io::Result<()> {
    // It may be a link into the user's dotfiles.
    text_file::update_private(&resolve(&file(places)), |old| {
        let mut document: DocumentMut = old.parse().map_err(io::Error::other)?;
        change(&mut document)
            .ok_or_else(|| io::Error::other("`[skills] disabled` in it is not a list"))?;
        Ok(document.to_string())
    })
}

pub fn set_model(places: &Places, model: &str, base_url: Option<&str>) -> io::Result<()> {
    change(places, |document| {
        document["model"] = value(model);
        base_url.into_iter().for_each(|url| document["base_url"] = value(url));
        Some(())
    })
}

/// A project's skill is named by its path, so that another project's of that name stays on.
pub fn switch_skill(places: &Places, skill: &Skill, is_on: bool) -> io::Result<()> {
    let folder = skill.folder.as_ref().filter(|_| skill.origin.scope == Scope::Project);
    let key = folder.map_or(skill.name.clone(), |folder| folder.display().to_string());
    change(places, |document| {
        let skills =
            document.entry("skills").or_insert(Item::Table(Table::new())).as_table_like_mut()?;
        let list = skills.entry("disabled").or_insert(value(Array::new())).as_array_mut()?;
        list.retain(|it| {
            it.as_str().is_none_or(|it| it != key && !it.eq_ignore_ascii_case(&skill.name))
        });
        list.extend((!is_on).then_some(&key));
        Some(())
    })
}
