//! The project's files, as the menu names them.

use gremio_catalog::Places;

use super::Names;

/// The most files that are listed. Any other is still reached by typing its folder.
const MAX_FILES: usize = 300_000;
const MAX_IN_FOLDER: usize = 5_000;

/// Paths from the working directory, the shallowest first. A folder's name ends in `/`.
#[derive(Default)]
pub struct Files {
    pub(super) paths: Vec<String>,
    pub(super) names: Names,
}

impl Files {
    /// Lists all that git does not ignore. It blocks.
    pub fn find(places: &Places) -> Self {
        let walk = gremio_host::walk_project(&places.root, places);
        let depth = places.cwd.strip_prefix(&places.root).map_or(0, |below| below.iter().count());
        let up = "../".repeat(depth);
        let name = |entry: ignore::DirEntry| {
            let end = if entry.file_type()?.is_dir() { "/" } else { "" };
            let (up, base) = if entry.path().starts_with(&places.cwd) {
                ("", &places.cwd)
            } else {
                (&*up, &places.root)
            };
            let inside =
                entry.path().strip_prefix(base).ok()?.to_str().filter(|path| !path.is_empty())?;
            Some(format!("{up}{inside}{end}"))
        };
        Self::of(walk.build().flatten().filter_map(name).take(MAX_FILES).collect())
    }

    /// What is directly in the folder that `typed` names, wherever that is.
    pub(super) fn beside(typed: &str, places: &Places) -> Self {
        let Some(folder) = typed.rfind('/').map(|at| &typed[..=at]) else { return Self::default() };
        let entries =
            std::fs::read_dir(places.absolute(folder, &places.cwd)).into_iter().flatten().flatten();
        let name = |entry: std::fs::DirEntry| {
            let is_folder = entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
            Some(format!(
                "{folder}{}{}",
                entry.file_name().to_str()?,
                if is_folder { "/" } else { "" }
            ))
        };
        Self::of(entries.take(MAX_IN_FOLDER).filter_map(name).collect())
    }

    fn of(mut paths: Vec<String>) -> Self {
        // A mention cannot hold a quote or a line feed.
        paths.retain(|path| !path.contains(['"', '\n']));
        paths.sort_unstable();
        paths.sort_by_cached_key(|path| {
            (path.starts_with('.'), path.trim_end_matches('/').matches('/').count())
        });
        let mut names = Names::default();
        for path in &paths {
            names.push(path);
        }
        Self { paths, names }
    }
}
