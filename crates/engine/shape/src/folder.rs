//! A short tree of a folder.

use std::io;
use std::path::{Path, PathBuf};

use crate::budget::{self, clip, counted};

const MAX_ENTRIES: usize = 5000;
const MAX_FOLDERS: usize = 40;
const MAX_DEPTH: usize = 3;
/// A folder below the top shows at most this many entries, so that a large one leaves room for the
/// others.
const ENTRIES_PER_FOLDER: usize = 8;

struct Folder {
    path: PathBuf,
    depth: usize,
    /// The entries, with folders first and then by name.
    entries: Vec<FolderEntry>,
    /// Whether it has more entries than were read.
    is_cut: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FolderEntry {
    is_file: bool,
    path: PathBuf,
}

pub(crate) fn describe(path: &Path, may_show: &dyn Fn(&Path) -> bool) -> io::Result<String> {
    // The walker would show a folder that cannot be opened as an empty one.
    std::fs::read_dir(path)?;
    let mut folders = vec![Folder::list(path, 0, may_show)];
    let mut next = 0;
    while let Some(folder) = folders.get(next).filter(|folder| folder.depth + 1 < MAX_DEPTH) {
        let inner = folder.candidates().iter().filter(|entry| !entry.is_file);
        let inner = inner.take(MAX_FOLDERS - folders.len());
        let inner: Vec<_> =
            inner.map(|entry| Folder::list(&entry.path, folder.depth + 1, may_show)).collect();
        folders.extend(inner);
        next += 1;
    }
    let mut order = Vec::new();
    for folder in &folders {
        let places = folder.candidates().iter().enumerate();
        order.extend(places.map(|(place, entry)| (folder.depth, place, entry.path.as_path())));
    }
    order.sort();
    let order: Vec<&Path> = order.into_iter().map(|(.., path)| path).collect();
    let tree = budget::fit(budget::BODY, order.len(), |n| folders[0].draw(&folders, &order[..n]));
    Ok(format!("Folder, {}\n{tree}", folders[0].contents()))
}

impl Folder {
    /// Reads one folder. Links are named and not followed.
    fn list(path: &Path, depth: usize, may_show: &dyn Fn(&Path) -> bool) -> Self {
        let mut walk = ignore::WalkBuilder::new(path);
        walk.hidden(false).require_git(false).max_depth(Some(1));
        let found: Vec<_> = walk.build().flatten().skip(1).take(MAX_ENTRIES + 1).collect();
        let is_cut = found.len() > MAX_ENTRIES;
        let found = found.into_iter().take(MAX_ENTRIES);
        let mut entries: Vec<FolderEntry> = found
            .filter(|entry| entry.file_name() != ".git" && may_show(entry.path()))
            .map(|entry| FolderEntry {
                is_file: !entry.file_type().is_some_and(|kind| kind.is_dir()),
                path: entry.into_path(),
            })
            .collect();
        entries.sort();
        Self { path: path.into(), depth, entries, is_cut }
    }

    /// The entries that the tree may show.
    fn candidates(&self) -> &[FolderEntry] {
        let most = if self.depth == 0 { 100 } else { ENTRIES_PER_FOLDER };
        &self.entries[..self.entries.len().min(most)]
    }

    /// How many folders and files it holds, in words.
    fn contents(&self) -> String {
        let folders = self.entries.partition_point(|entry| !entry.is_file);
        let mut parts = Vec::new();
        for (count, noun) in [(folders, "folder"), (self.entries.len() - folders, "file")] {
            if count > 0 {
                parts.push(counted(count, noun));
            }
        }
        let bound = if self.is_cut { "over " } else { "" };
        if parts.is_empty() { "empty".into() } else { format!("{bound}{}", parts.join(", ")) }
    }

    fn draw(&self, folders: &[Folder], shown: &[&Path]) -> String {
        let indent = "  ".repeat(self.depth);
        let mut tree = String::new();
        let mut left = self.entries.len();
        for entry in self.candidates().iter().filter(|entry| shown.contains(&&*entry.path)) {
            let name = clip(&entry.path.file_name().unwrap_or_default().to_string_lossy(), 24);
            let rest = match folders.iter().find(|folder| folder.path == entry.path) {
                None if entry.is_file => "\n".into(),
                None => "/\n".into(),
                Some(inner)
                    if inner.entries.first().is_some_and(|entry| shown.contains(&&*entry.path)) =>
                {
                    format!("/\n{}", inner.draw(folders, shown))
                }
                Some(inner) => format!("/ ({})\n", inner.contents()),
            };
            tree += &format!("{indent}{name}{rest}");
            left -= 1;
        }
        if left > 0 {
            tree += &format!("{indent}and {left} more\n");
        }
        tree
    }
}
