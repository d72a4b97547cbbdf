//! Compares what should be there with the disk and the manifest, and makes up the difference.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gremio_catalog::Dialect;
use gremio_catalog::exported::{self, MANIFEST, Record, digest, entry_digest};
use gremio_catalog::writing::{Content, Item};
use serde::Serialize;

use crate::manifest::save;
use crate::settings::{NoPlace, ParseError, SettingsFile};
use crate::{Target, disk};

/// One change to a file, or to an entry of a settings file.
#[derive(Debug, Serialize)]
pub struct Change {
    pub action: Action,
    pub path: PathBuf,
    /// The keys that lead to the entry. A whole file has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// Why the change is blocked, and what to do.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Remove,
    /// It should change, but is not export's to change, or could not be written.
    Blocked,
}

/// A file, or one entry of a settings file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    path: PathBuf,
    key: Vec<String>,
}

/// Why a place cannot be made as it should be.
#[derive(Clone, Debug, thiserror::Error)]
enum Obstacle {
    #[error("it was edited; move the change to its source, delete it and export again")]
    EditedFile,
    #[error("export did not write it; remove or rename it")]
    ForeignFile,
    #[error("it is stale but was edited; delete it, or its first comment to make it yours")]
    EditedStaleFile,
    #[error("it was edited")]
    EditedEntry,
    #[error("export did not write it")]
    ForeignEntry,
    #[error("the file has no table for it; add it by hand")]
    NoTable,
    // One settings file that cannot be read blocks each of its entries, so the cause is shared.
    #[error(transparent)]
    Unreadable(Rc<io::Error>),
    #[error(transparent)]
    Unparsable(Rc<ParseError>),
}

/// Whose a place is once it holds what export wants there.
enum Owner {
    Export,
    /// A person wrote the same thing there before export did.
    Person,
}

struct FileToWrite<'a> {
    path: &'a Path,
    bytes: &'a [u8],
    mode: Option<u32>,
}

/// The changes that bring a project's exports up to date.
pub(crate) struct Plan<'a> {
    root: &'a Path,
    /// The manifest as it is. After an interruption a place has two records, and either content is
    /// export's own.
    old: BTreeMap<Place, Vec<Record>>,
    /// The manifest as it will be.
    new: Vec<Record>,
    /// The places that some item wants.
    wanted: BTreeSet<Place>,
    changes: Vec<Change>,
    files_to_write: Vec<FileToWrite<'a>>,
    files_to_remove: Vec<PathBuf>,
    settings: BTreeMap<PathBuf, Result<SettingsFile, Obstacle>>,
}

impl<'a> Plan<'a> {
    /// The copies of a source that `is_broken` stay as they are until it is mended.
    pub fn new(
        root: &'a Path,
        records: Vec<Record>,
        targets: &'a [Target],
        is_broken: &dyn Fn(&Path) -> bool,
    ) -> Self {
        let mut plan = Self {
            root,
            old: BTreeMap::new(),
            new: Vec::new(),
            wanted: BTreeSet::new(),
            changes: Vec::new(),
            files_to_write: Vec::new(),
            files_to_remove: Vec::new(),
            settings: BTreeMap::new(),
        };
        for record in records {
            let place = Place { path: record.path.clone(), key: record.key.clone() };
            plan.old.entry(place).or_default().push(record);
        }
        for target in targets {
            for item in &target.items {
                plan.add_item(target.harness, item);
            }
        }
        let is_target = |to| targets.iter().any(|target| target.harness == to);
        for (place, records) in plan.old.clone() {
            if plan.wanted.contains(&place) {
                continue;
            }
            if !records.iter().all(|record| is_target(record.to) && !is_broken(&record.source)) {
                plan.new.extend(records);
            } else if let Err(obstacle) = plan.remove_if_unedited(&place) {
                plan.block(&place, obstacle.to_string());
            }
        }
        plan
    }

    fn add_item(&mut self, to: Dialect, item: &'a Item) {
        // A skill's side files must not land in a folder that is someone else's.
        let mut blocked_folder: Option<&Path> = None;
        for output in &item.outputs {
            let place = Place { path: output.path.clone(), key: output.key.clone() };
            self.wanted.insert(place.clone());
            if blocked_folder.is_some_and(|folder| output.path.starts_with(folder)) {
                self.keep_records(&place);
                continue;
            }
            let sha256 = output.content.digest();
            let outcome = match &output.content {
                Content::File { bytes, mode } => {
                    let file = FileToWrite { path: &output.path, bytes, mode: *mode };
                    self.add_file(file, &place, &sha256).map(|()| Owner::Export)
                }
                entry => self.add_entry(entry, &place, &sha256),
            };
            match (outcome, &output.content) {
                (Ok(Owner::Export), _) => {
                    let Place { path, key } = place;
                    self.new.push(Record { to, path, key, source: item.source.clone(), sha256 });
                }
                (Ok(Owner::Person), _) => {}
                (Err(obstacle), Content::File { .. }) => {
                    if output.path.ends_with("SKILL.md") {
                        blocked_folder = blocked_folder.or(output.path.parent());
                    }
                    self.block(&place, obstacle.to_string());
                }
                (Err(obstacle), Content::Entry(value) | Content::Listed(value)) => {
                    self.block(&place, format!("{obstacle}; it should hold {value}"));
                }
            }
        }
    }

    /// Plans to write a file, unless it is as it should be. `wanted` is the digest of its content.
    fn add_file(
        &mut self,
        file: FileToWrite<'a>,
        place: &Place,
        wanted: &str,
    ) -> Result<(), Obstacle> {
        let action = match read(self.root, file.path)? {
            None => Action::Create,
            Some(existing) => {
                let found = digest(&existing.bytes);
                // Git keeps only the bit of a mode that says whether a file can be run.
                let runs_alike = file.mode.is_none_or(|mode| (mode ^ existing.mode) & 0o100 == 0);
                if found != wanted {
                    self.check_unedited_file(place, &found)?;
                } else if runs_alike {
                    return Ok(());
                }
                Action::Update
            }
        };
        self.files_to_write.push(file);
        self.report(action, place, None);
        Ok(())
    }

    /// Fails unless export wrote the file, and wrote it with the digest that it has now.
    fn check_unedited_file(&self, place: &Place, found: &str) -> Result<(), Obstacle> {
        if !self.old.contains_key(place) || !disk::is_generated(self.root, &place.path) {
            return Err(Obstacle::ForeignFile);
        }
        if self.is_recorded(place, found) { Ok(()) } else { Err(Obstacle::EditedFile) }
    }

    /// Plans to set an entry, unless it is as it should be. `wanted` is the digest of `content`.
    fn add_entry(
        &mut self,
        content: &Content,
        place: &Place,
        wanted: &str,
    ) -> Result<Owner, Obstacle> {
        let was_exported = self.old.contains_key(place);
        let action = match self.entry_digest(place)? {
            None => Action::Create,
            Some(found) if found == wanted && was_exported => return Ok(Owner::Export),
            // What a person wrote stays theirs, even if export would write the same.
            Some(found) if found == wanted => return Ok(Owner::Person),
            Some(found) if self.is_recorded(place, &found) => Action::Update,
            Some(_) if was_exported => return Err(Obstacle::EditedEntry),
            Some(_) => return Err(Obstacle::ForeignEntry),
        };
        let settings = self.settings_file(&place.path)?;
        settings.change(&place.key, Some(content)).map_err(|NoPlace| Obstacle::NoTable)?;
        self.report(action, place, None);
        Ok(Owner::Export)
    }

    /// Plans to remove what is no longer wanted, if it is still as export wrote it.
    fn remove_if_unedited(&mut self, place: &Place) -> Result<(), Obstacle> {
        let Place { path, key } = place;
        let found = if !key.is_empty() {
            self.entry_digest(place)?
        } else if disk::is_generated(self.root, path) {
            read(self.root, path)?.map(|existing| digest(&existing.bytes))
        } else {
            None
        };
        let Some(found) = found else { return Ok(()) };
        if !self.is_recorded(place, &found) {
            if exported::is_marked(&self.root.join(path)) {
                return Err(Obstacle::EditedStaleFile);
            }
            // An edited entry or side file is the person's from now on.
            return Ok(());
        }
        if key.is_empty() {
            self.files_to_remove.push(path.clone());
        } else {
            // The entry was just found, so the file has a place for it.
            let _ = self.settings_file(path)?.change(key, None);
        }
        self.report(Action::Remove, place, None);
        Ok(())
    }

    /// A settings file, which is read at its first use.
    fn settings_file(&mut self, path: &Path) -> Result<&mut SettingsFile, Obstacle> {
        let root = self.root;
        let file = self.settings.entry(path.into()).or_insert_with(|| {
            let bytes = read(root, path)?.map(|existing| existing.bytes).unwrap_or_default();
            SettingsFile::parse(path, bytes).map_err(|error| Obstacle::Unparsable(error.into()))
        });
        file.as_mut().map_err(|obstacle| obstacle.clone())
    }

    /// The digest of an entry as it is on the disk, if it is there.
    fn entry_digest(&mut self, place: &Place) -> Result<Option<String>, Obstacle> {
        let settings = self.settings_file(&place.path)?;
        Ok(exported::entry(&settings.value, &place.key).map(entry_digest))
    }

    fn is_recorded(&self, place: &Place, sha256: &str) -> bool {
        self.old.get(place).into_iter().flatten().any(|record| record.sha256 == sha256)
    }

    fn keep_records(&mut self, place: &Place) {
        self.new.extend(self.old.get(place).into_iter().flatten().cloned());
    }

    /// Leaves a place as it is, on the disk and in the manifest, and says why.
    fn block(&mut self, place: &Place, reason: String) {
        self.keep_records(place);
        self.report(Action::Blocked, place, Some(reason));
    }

    fn report(&mut self, action: Action, place: &Place, reason: Option<String>) {
        let Place { path, key } = place.clone();
        self.changes.push(Change { action, path, key, reason });
    }

    /// Makes the changes. It fails if the manifest cannot be written, and then before anything else
    /// is.
    pub fn carry_out(mut self, dry_run: bool) -> io::Result<Vec<Change>> {
        let root = self.root;
        let old: Vec<Record> = std::mem::take(&mut self.old).into_values().flatten().collect();
        if !dry_run {
            let paths = old.iter().map(|record| record.path.as_path());
            disk::remove_drafts(root, paths.chain([Path::new(MANIFEST)]));
        }
        if let Some(action) = save(root, self.new.clone(), true)? {
            self.report(action, &Place { path: MANIFEST.into(), key: Vec::new() }, None);
        }
        if dry_run || self.changes.iter().all(|change| change.action == Action::Blocked) {
            return Ok(self.changes);
        }
        // With both sets of records, whatever an interruption leaves on the disk is on record.
        save(root, [old, self.new.clone()].concat(), false)?;
        let failures = self.change_files();
        for change in &mut self.changes {
            if let Some(error) = failures.get(&change.path) {
                change.action = Action::Blocked;
                change.reason = Some(format!("it cannot be changed: {error}; check its folder"));
            }
        }
        if failures.is_empty() {
            save(root, self.new, false)?;
        }
        Ok(self.changes)
    }

    /// Removes and writes every file, and returns the error of each that failed.
    fn change_files(&mut self) -> BTreeMap<PathBuf, io::Error> {
        let root = self.root;
        let mut failures = BTreeMap::new();
        let mut note_outcome = |path: &Path, outcome: io::Result<()>| {
            if let Err(error) = outcome {
                tracing::debug!(path = %path.display(), kind = ?error.kind(), "cannot change");
                failures.insert(path.to_path_buf(), error);
            }
        };
        // A skill's own file vouches for its side files, so it goes last.
        self.files_to_remove.sort_by_key(|path| path.ends_with("SKILL.md"));
        for path in &self.files_to_remove {
            note_outcome(path, disk::remove(root, path));
        }
        // Settings go before files, as they may keep a skill from the model.
        for (path, settings) in &self.settings {
            if let Ok(settings) = settings
                && settings.is_changed
            {
                let outcome = match settings.text() {
                    Some(text) => disk::write(root, path, text.as_bytes(), None),
                    None => disk::remove(root, path),
                };
                note_outcome(path, outcome);
            }
        }
        for FileToWrite { path, bytes, mode } in &self.files_to_write {
            note_outcome(path, disk::write(root, path, bytes, *mode));
        }
        failures
    }
}

fn read(root: &Path, path: &Path) -> Result<Option<disk::ExistingFile>, Obstacle> {
    disk::read(root, path).map_err(|error| Obstacle::Unreadable(error.into()))
}
