//! Which of the project's files a trial gets.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use gremio_catalog::{Catalog, Origin, Places, Scope, resolve};
use gremio_checkout::Git;

use super::answers;
use crate::suite::Suite;
use crate::{Error, Result, Results};

const MAX_FILES: usize = 300_000;
const MAX_BYTES: u64 = 4 << 30;

pub(super) struct Sources {
    /// The files and links to copy, relative to the root.
    pub files: BTreeSet<PathBuf>,
    /// The folders that hold expected answers or earlier results.
    pub answer_folders: Vec<PathBuf>,
}

/// Lists what git tracks or would, as it is on disk, with the definitions and inputs that it
/// ignores.
pub(super) fn list(places: &Places, suites: &[&Suite], results_folder: &Path) -> Result<Sources> {
    let root = &places.root;
    let mut collector = Collector {
        root,
        excluded: [results_folder, &places.cache, &places.data, &places.config],
        files: BTreeSet::new(),
        bytes: 0,
    };
    for path in listed_by_git(places).unwrap_or_else(|| vec![root.clone()]) {
        collector.add_tree(&path, IgnoreRules::Heeded)?;
    }
    for path in always_wanted(root, suites) {
        collector
            .add_tree(outermost_link(&path, root).unwrap_or(&path), IgnoreRules::Disregarded)?;
    }

    let mut files = collector.files;
    let answers = answers::folders(root, &files, suites);
    files.retain(|file| !root.join(file).ancestors().any(|folder| answers.contains(folder)));
    let mut answer_folders = vec![results_folder.into(), Results::home(places)];
    answer_folders.extend(answers::with_history(&answers, places));
    Ok(Sources { files, answer_folders })
}

/// The paths that git tracks or would. There is no list outside a repository, or if git fails.
fn listed_by_git(places: &Places) -> Option<Vec<PathBuf>> {
    if !places.root.join(".git").exists() {
        return None;
    }
    let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listing = Git::new(&places.variables).run(&places.root, &arguments, b"").ok()?;
    let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Some(names.map(|name| places.root.join(OsStr::from_bytes(name))).collect())
}

/// The paths inside `root` that trials need even if git ignores them.
fn always_wanted(root: &Path, suites: &[&Suite]) -> BTreeSet<PathBuf> {
    let mut wanted = BTreeSet::new();
    for suite in suites {
        wanted.extend(project_definitions(&suite.catalog));
        wanted.extend(suite.include.iter().cloned());
    }
    wanted.retain(|path| path.starts_with(root) && path != root);
    wanted
}

/// The project's definitions and settings. People have git ignore their personal ones.
fn project_definitions(catalog: &Catalog) -> Vec<PathBuf> {
    let mut origins: Vec<&Origin> = catalog.searched.iter().map(|(_, origin)| origin).collect();
    origins.extend(catalog.instructions.iter().map(|instruction| &instruction.origin));
    origins.extend(catalog.rules.iter().map(|rule| &rule.origin));
    origins.extend(catalog.tools.iter().map(|tool| &tool.origin));
    origins.extend(catalog.apps.iter().map(|app| &app.origin));
    origins.extend(catalog.hooks.iter().map(|hook| &hook.origin));
    origins.retain(|origin| origin.scope == Scope::Project);

    let mut paths: Vec<PathBuf> = origins.iter().map(|origin| origin.path.clone()).collect();
    paths.extend(catalog.places.cwd.ancestors().map(|folder| folder.join("gremio.toml")));
    let restrictions = catalog.restrictions.files.iter();
    paths.extend(restrictions.filter(|path| path.starts_with(&catalog.places.root)).cloned());
    paths
}

/// The first link on the way from `root` to `path`, which is copied in place of what is behind it.
fn outermost_link<'a>(path: &'a Path, root: &Path) -> Option<&'a Path> {
    path.ancestors().take_while(|folder| *folder != root).filter(|path| path.is_symlink()).last()
}

#[derive(PartialEq)]
enum IgnoreRules {
    Heeded,
    Disregarded,
}

/// Gathers files until there are too many.
struct Collector<'a> {
    root: &'a Path,
    /// Gremio's own folders, which may lie inside the project.
    excluded: [&'a Path; 4],
    files: BTreeSet<PathBuf>,
    bytes: u64,
}

impl Collector<'_> {
    /// Adds a file or a link, or all that a folder holds.
    fn add_tree(&mut self, top: &Path, ignore_rules: IgnoreRules) -> Result<()> {
        let Ok(metadata) = top.symlink_metadata() else { return Ok(()) };
        if !metadata.is_dir() {
            return self.add(top, &metadata);
        }
        let walk = ignore::WalkBuilder::new(top)
            .standard_filters(false)
            .git_ignore(ignore_rules == IgnoreRules::Heeded)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        for entry in walk.flatten() {
            if let Ok(metadata) = entry.metadata() {
                self.add(entry.path(), &metadata)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, metadata: &Metadata) -> Result<()> {
        let is_copyable = metadata.is_file() || metadata.is_symlink();
        if !is_copyable || self.excluded.iter().any(|folder| path.starts_with(folder)) {
            return Ok(());
        }
        if self.files.insert(path.strip_prefix(self.root).unwrap_or(path).into()) {
            self.bytes += metadata.len();
        }
        if self.files.len() > MAX_FILES || self.bytes > MAX_BYTES {
            return Err(Error::ProjectTooLarge {
                root: self.root.into(),
                max_files: MAX_FILES,
                max_bytes: MAX_BYTES,
            });
        }
        Ok(())
    }
}

/// Copies the file, link or empty folder at `relative` from one tree to another.
pub(super) fn copy(from: &Path, to: &Path, relative: &Path) -> io::Result<()> {
    let target = to.join(relative);
    let copied = copy_entry(from, relative, &target);
    // Most files go into a folder that exists, so folders are made only after a failure.
    if let Err(error) = &copied
        && error.kind() == io::ErrorKind::NotFound
        && let Some(folder) = target.parent()
    {
        fs::create_dir_all(folder)?;
        return copy_entry(from, relative, &target);
    }
    copied
}

/// A file keeps its mode and its time.
fn copy_entry(from: &Path, relative: &Path, target: &Path) -> io::Result<()> {
    let source = from.join(relative);
    let metadata = source.symlink_metadata()?;
    if metadata.is_dir() {
        return fs::create_dir(target);
    }
    if metadata.is_symlink() {
        return symlink(link_destination(from, relative)?, target);
    }
    let mut old = File::open(&source)?;
    let mut new =
        OpenOptions::new().write(true).create_new(true).mode(metadata.mode()).open(target)?;
    io::copy(&mut old, &mut new)?;
    new.set_modified(metadata.modified()?)
}

/// A copied link leads where it did if that is outside the tree, and otherwise to the copy of that.
fn link_destination(tree: &Path, relative: &Path) -> io::Result<PathBuf> {
    let link = tree.join(relative);
    let written = link.read_link()?;
    let real = resolve(&link);
    let Ok(inside) = real.strip_prefix(tree) else { return Ok(real) };
    if written.is_relative() {
        return Ok(written);
    }
    let up_to_the_root: PathBuf = relative.iter().skip(1).map(|_| "..").collect();
    Ok(Path::new(".").join(up_to_the_root).join(inside))
}
