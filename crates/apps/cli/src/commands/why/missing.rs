//! A name that nothing answers to.

use std::path::{Path, PathBuf};

use gremio_catalog::{Catalog, Places, near_misses};
use serde::Serialize;

use crate::screen;

const MAX_STRAYS: usize = 8;
/// How far below a harness's folder, or the project's root, a misplaced file is looked for.
const DEPTH: usize = 3;

const NOT_LOADED: &str = "is not loaded: it may be switched off, a copy of another, or have an \
    ending that is not read there";

#[derive(Serialize)]
pub struct Missing {
    near: Vec<String>,
    /// Files of that name that are no definition where or as they are, each with the cause.
    strays: Vec<(PathBuf, String)>,
    searched: Vec<PathBuf>,
    /// The folders that would be searched if they existed.
    absent: Vec<PathBuf>,
}

impl Missing {
    pub fn of(catalog: &Catalog, name: &str) -> Self {
        let names = catalog
            .findable()
            .map(|entry| entry.name())
            .chain(catalog.disabled.iter().map(|(skill, _)| &*skill.name));
        let mut near: Vec<String> =
            near_misses(names.clone(), name).into_iter().map(String::from).collect();
        let holding = names.filter(|candidate| {
            name.len() > 2 && candidate.to_lowercase().contains(&name.to_lowercase())
        });
        near.extend(
            holding
                .filter(|candidate| !near.iter().any(|known| known == candidate))
                .take(3)
                .map(String::from)
                .collect::<Vec<_>>(),
        );
        let folders = catalog.searched.iter().map(|(_, origin)| origin.path.clone());
        let (searched, absent): (Vec<PathBuf>, _) = folders.partition(|path| path.exists());
        let homes = catalog
            .searched
            .iter()
            .filter_map(|(_, origin)| origin.path.parent())
            .filter(|folder| folder.is_dir());
        let mut strays = Vec::new();
        for folder in
            homes.chain([&*catalog.places.root]).collect::<std::collections::BTreeSet<_>>()
        {
            find_strays(folder, name, DEPTH, &mut strays);
        }
        strays.sort();
        strays.dedup();
        let explained =
            strays.into_iter().take(MAX_STRAYS).map(|path| (cause(&path, name, &searched), path));
        Self {
            near,
            strays: explained.map(|(cause, path)| (path, cause)).collect(),
            searched,
            absent,
        }
    }

    pub fn print(&self, name: &str, places: &Places) {
        screen::line(&format!("Nothing here is called `{name}`."));
        if !self.near.is_empty() {
            screen::line(&format!("Did you mean: {}?", self.near.join(", ")));
        }
        for (path, cause) in &self.strays {
            screen::line(&format!("{} {cause}.", places.show(path)));
        }
        let shown =
            |paths: &[PathBuf]| paths.iter().map(|path| places.show(path)).collect::<Vec<_>>();
        if !self.searched.is_empty() {
            screen::line(&format!("\nSearched:\n  {}", shown(&self.searched).join("\n  ")));
        }
        let skills: Vec<String> =
            shown(&self.absent).into_iter().filter(|path| path.ends_with("skills")).collect();
        screen::line(&format!(
            "\nNot there, like their `agents` and `commands`: {}",
            skills.join(", ")
        ));
    }
}

fn find_strays(folder: &Path, name: &str, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(2000) {
        let file = entry.file_name().to_string_lossy().to_lowercase();
        let path = entry.path();
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        let is_text = file.contains(".md") || file.ends_with(".txt") || file.ends_with(".toml");
        let holds_text = || {
            std::fs::read_dir(&path)
                .into_iter()
                .flatten()
                .flatten()
                .any(|inner| inner.file_name().to_string_lossy().to_lowercase().contains(".md"))
        };
        if file.split('.').next() == Some(&name.to_lowercase())
            && (if is_folder { holds_text() } else { is_text })
        {
            found.push(path);
        } else if is_folder
            && depth > 0
            && ![".git", "node_modules", "target", ".cache"].contains(&&*file)
        {
            find_strays(&path, name, depth - 1, found);
        }
    }
}

fn cause(path: &Path, name: &str, searched: &[PathBuf]) -> String {
    let home = searched.iter().find(|folder| path.starts_with(folder));
    let holds_skills = home.is_some_and(|home| {
        home.file_name().is_some_and(|name| name.to_string_lossy().starts_with("skill"))
    });
    match (home, path.is_dir()) {
        (None, _) => format!(
            "is in no folder that is searched; a skill goes in .agents/skills/{name}/SKILL.md"
        ),
        (Some(_), true) if holds_skills => "holds no file called exactly SKILL.md".into(),
        (Some(_), false) if holds_skills => {
            format!("needs a folder of its own, as {name}/SKILL.md")
        }
        (Some(_), _) => NOT_LOADED.into(),
    }
}
