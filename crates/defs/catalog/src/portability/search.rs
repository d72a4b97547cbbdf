//! Whether a harness's search comes upon a file.

use std::path::{Path, PathBuf};

use crate::harness::FileFormat;
use crate::{Dialect, Places};

/// Why the harness would not read an instruction file such as `AGENTS.md`, if it would not.
pub(super) fn why_instructions_missed(
    dialect: Dialect,
    path: &Path,
    places: &Places,
) -> Option<String> {
    let harness = dialect.harness();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_in_reach = path.parent().is_some_and(|folder| places.cwd.starts_with(folder));
    if let Some(fallback) = &harness.fallback_instructions
        && fallback.file == name
        && is_in_reach
    {
        let other = places.show(&(fallback.replaced_by)(places)?);
        return Some(format!("reads {other} in its place, and {name} only if that imports it"));
    }
    if harness.instruction_files.contains(&name.as_ref()) {
        return None;
    }
    Some(format!("does not read {name}"))
}

/// Why the harness would not come upon a file of this format, if it would not.
pub(super) fn why_missed(
    dialect: Dialect,
    format: &FileFormat,
    path: &Path,
    places: &Places,
) -> Option<String> {
    let folders = searched_folders(dialect, format, places);
    let Some(inside) = folders.iter().find_map(|folder| path.strip_prefix(folder).ok()) else {
        return Some(where_it_looks(format, path.starts_with(&places.root)));
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !format.endings.iter().any(|ending| name.ends_with(ending)) {
        return Some(format!("reads only files that end in {}", format.endings.join(" or ")));
    }
    if inside.iter().count() > format.depth + 1 {
        return Some("does not look that many folders down".into());
    }
    None
}

fn searched_folders(dialect: Dialect, format: &FileFormat, places: &Places) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for base in places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root)) {
        folders.extend(format.project_folders.iter().map(|folder| base.join(folder)));
        if !dialect.harness().walks_up {
            break;
        }
    }
    for folder in format.user_folders {
        folders.push(match folder.strip_prefix(".config/") {
            Some(inside) => places.config_home.join(inside),
            None => places.home.join(folder),
        });
    }
    folders
}

/// Says that the harness does not look where a file is, and where it does.
fn where_it_looks(format: &FileFormat, is_in_project: bool) -> String {
    if is_in_project && let Some(own) = format.project_folders.first() {
        let for_copies = format.folder_for_copies();
        if *own == for_copies {
            return format!("does not look there; it reads {own}");
        }
        return format!(
            "does not look there; it reads {own}, and {for_copies}, where export writes"
        );
    }
    match format.user_folders.first() {
        Some(own) => format!("does not look there; it reads ~/{own}"),
        None => "does not look there".into(),
    }
}
