//! Which of the project's files a trial gets.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use gremio_catalog::{Catalog, Places, Scope, resolve};
use gremio_checkout::Git;
use gremio_sys::text::{size, thousands};

use super::answers;
use crate::suite::Suite;
use crate::{Error, Result, Results};

const MAX_FILES: usize = 300_000;
const MAX_BYTES: u64 = 4 << 30;

pub(super) struct Sources {
    /// Files and links, relative to the root.
    pub files: BTreeSet<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

/// What git tracks or would, as it is on disk, with the definitions and inputs that it ignores.
pub(super) fn list(places: &Places, suites: &[&Suite], results: &Path) -> Result<Sources> {
    let root = &places.root;
    let arguments = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let listing = root
        .join(".git")
        .exists()
        .then(|| Git::new(&places.variables).run(root, &arguments, b"").ok());
    let mut tops: Vec<(PathBuf, bool)> = match listing.flatten() {
        Some(listing) => {
            let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
            names.map(|name| (root.join(OsStr::from_bytes(name)), true)).collect()
        }
        None => vec![(root.clone(), true)],
    };
    let wanted = suites
        .iter()
        .flat_map(|suite| definitions(&suite.catalog).chain(suite.include.iter().cloned()));
    let wanted: BTreeSet<PathBuf> =
        wanted.filter(|it| it.starts_with(root) && it != root).collect();
    // A link on the way is copied in place of what lies behind it.
    let reached = |path: PathBuf| {
        path.ancestors()
            .take_while(|folder| folder != root)
            .filter(|folder| folder.is_symlink())
            .last()
            .map_or(path.clone(), PathBuf::from)
    };
    tops.extend(wanted.into_iter().map(|path| (reached(path), false)));

    let own =
        [results.to_path_buf(), places.cache.clone(), places.data.clone(), places.config.clone()];
    let mut files = BTreeSet::new();
    let mut bytes = 0;
    let mut add = |path: &Path, metadata: fs::Metadata| {
        let is_wanted = (metadata.is_file() || metadata.is_symlink())
            && !own.iter().any(|it| path.starts_with(it));
        if is_wanted && files.insert(path.strip_prefix(root).unwrap_or(path).to_path_buf()) {
            bytes += metadata.len();
        }
        if files.len() > MAX_FILES || bytes > MAX_BYTES {
            Err(Error::Usage(format!(
                "{} is too large to copy for a trial: the limits are {} files and {}; list what is built or downloaded in .gitignore",
                root.display(),
                thousands(MAX_FILES as u64),
                size(MAX_BYTES)
            )))
        } else {
            Ok(())
        }
    };
    for (top, heeds_ignores) in tops {
        match top.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => {
                let mut walk = ignore::WalkBuilder::new(&top);
                walk.standard_filters(false).git_ignore(heeds_ignores).require_git(false);
                for entry in walk.filter_entry(|it| it.file_name() != ".git").build().flatten() {
                    entry.metadata().map_or(Ok(()), |metadata| add(entry.path(), metadata))?;
                }
            }
            Ok(metadata) => add(&top, metadata)?,
            Err(_) => {}
        }
    }

    let answers = answers::folders(root, &files, suites);
    files.retain(|file| !root.join(file).ancestors().any(|folder| answers.contains(folder)));
    let mut hidden = vec![results.into(), Results::home(places)];
    hidden.extend(answers::with_their_history(&answers, places));
    Ok(Sources { files, hidden })
}

/// People have git ignore their personal ones.
fn definitions(catalog: &Catalog) -> impl Iterator<Item = PathBuf> {
    let origins = catalog.searched.iter().map(|(_, origin)| origin);
    let origins = origins.chain(catalog.instructions.iter().map(|instruction| &instruction.origin));
    let origins = origins.chain(catalog.rules.iter().map(|rule| &rule.origin));
    let origins = origins.chain(catalog.tools.iter().map(|tool| &tool.origin));
    let origins = origins.chain(catalog.apps.iter().map(|app| &app.origin));
    let origins = origins.chain(catalog.hooks.iter().map(|hook| &hook.origin));
    let settings = catalog.places.cwd.ancestors().map(|folder| folder.join("gremio.toml"));
    let restrictions = catalog.restrictions.files.iter();
    let restrictions = restrictions.filter(|path| path.starts_with(&catalog.places.root)).cloned();
    let settings = settings.chain(restrictions);
    origins.filter(|it| it.scope == Scope::Project).map(|it| it.path.clone()).chain(settings)
}

/// Keeps a file's mode and time. A link leads where it did, or to the copy of that.
pub(super) fn copy(from: &Path, to: &Path, inside: &Path) -> io::Result<()> {
    let source = from.join(inside);
    let target = to.join(inside);
    let attempt = || {
        let metadata = source.symlink_metadata()?;
        if metadata.is_dir() {
            return fs::create_dir(&target);
        }
        if metadata.is_symlink() {
            let written = source.read_link()?;
            let real = resolve(&source);
            let up: PathBuf = inside.iter().skip(1).map(|_| "..").collect();
            return match real.strip_prefix(from) {
                Ok(_) if written.is_relative() => symlink(written, &target),
                Ok(inside) => symlink(Path::new(".").join(up).join(inside), &target),
                Err(_) => symlink(real, &target),
            };
        }
        let mut old = File::open(&source)?;
        let mut new =
            OpenOptions::new().write(true).create_new(true).mode(metadata.mode()).open(&target)?;
        io::copy(&mut old, &mut new)?;
        new.set_modified(metadata.modified()?)
    };
    attempt().or_else(|error| match (error.kind(), target.parent()) {
        (io::ErrorKind::NotFound, Some(folder)) => {
            fs::create_dir_all(folder).and_then(|()| attempt())
        }
        _ => Err(error),
    })
}
