//! Compares what should be there with the disk and the manifest, and makes up the difference.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use gremio_catalog::Dialect;
use gremio_catalog::exported::{self, MANIFEST, Record, digest, entry_digest};
use serde::Serialize;

use crate::item::{Content, Item, Output};
use crate::manifest::save;
use crate::settings::Settings;
use crate::{Target, disk};

#[derive(Debug, Serialize)]
pub struct Change {
    pub action: Action,
    pub path: PathBuf,
    /// Leads to an entry of a settings file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key: Vec<String>,
    /// Why it is blocked, and what to do.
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

type Place = (PathBuf, Vec<String>);

const EDITED: &str = "it was edited; move the change to its source, delete it and export again";
const FOREIGN: &str = "export did not write it; remove or rename it";

pub(crate) struct Plan<'a> {
    root: &'a Path,
    /// After an interruption a place has two records: either content is export's own.
    old: BTreeMap<Place, Vec<Record>>,
    new: Vec<Record>,
    /// The places whose fate is decided.
    settled: BTreeSet<Place>,
    changes: Vec<Change>,
    files: Vec<(&'a Path, &'a [u8], Option<u32>)>,
    stale: Vec<PathBuf>,
    settings: BTreeMap<PathBuf, Result<Settings, String>>,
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
            settled: BTreeSet::new(),
            changes: Vec::new(),
            files: Vec::new(),
            stale: Vec::new(),
            settings: BTreeMap::new(),
        };
        for record in records {
            plan.old.entry((record.path.clone(), record.key.clone())).or_default().push(record);
        }
        for target in targets {
            target.items.iter().for_each(|item| plan.add_item(target.harness, item));
        }
        let is_target = |to| targets.iter().any(|target| target.harness == to);
        for (place, records) in plan.old.clone() {
            if plan.settled.contains(&place) {
                continue;
            }
            if records.iter().all(|record| is_target(record.to) && !is_broken(&record.source)) {
                plan.retire(&place)
            } else {
                plan.new.extend(records)
            }
        }
        plan
    }

    fn add_item(&mut self, to: Dialect, item: &'a Item) {
        // A skill's side files must not land in a folder that is someone else's.
        let mut closed: Option<&Path> = None;
        for output in &item.outputs {
            let place = (output.path.clone(), output.key.clone());
            self.settled.insert(place.clone());
            if closed.is_some_and(|folder| output.path.starts_with(folder)) {
                self.keep_records(&place);
                continue;
            }
            let sha256 = output.content.digest();
            let compared = match &output.content {
                Content::File { bytes, mode } => {
                    self.compare_file(output, &place, &sha256, (bytes, *mode))
                }
                Content::Entry(_) | Content::Listed(_) => {
                    self.compare_entry(output, &place, &sha256)
                }
            };
            match compared {
                Ok(true) => {
                    let (path, key) = place;
                    let source = item.source.clone();
                    self.new.push(Record { to, path, key, source, sha256 });
                }
                Ok(false) => {}
                Err(reason) => {
                    closed = closed
                        .or(output.path.parent().filter(|_| output.path.ends_with("SKILL.md")));
                    self.keep_records(&place);
                    self.report(Action::Blocked, &place, Some(reason));
                }
            }
        }
    }

    /// Whether the place will be export's own. Fails with why it cannot be made as it should be.
    fn compare_file(
        &mut self,
        output: &'a Output,
        place: &Place,
        wanted: &str,
        (bytes, mode): (&'a [u8], Option<u32>),
    ) -> Result<bool, String> {
        let action = match disk::read(self.root, &output.path).map_err(|error| error.to_string())? {
            None => Action::Create,
            Some((found, found_mode)) => {
                let found = digest(&found);
                // Git keeps only this bit of a mode.
                let runs_alike = mode.is_none_or(|mode| (mode ^ found_mode) & 0o100 == 0);
                let is_ours =
                    self.old.contains_key(place) && disk::is_generated(self.root, &output.path);
                match found == wanted {
                    true if runs_alike => return Ok(true),
                    true => Action::Update,
                    false if is_ours && self.is_recorded(place, &found) => Action::Update,
                    false => return Err(if is_ours { EDITED } else { FOREIGN }.into()),
                }
            }
        };
        self.files.push((&output.path, bytes, mode));
        self.report(action, place, None);
        Ok(true)
    }

    fn compare_entry(
        &mut self,
        output: &Output,
        place: &Place,
        wanted: &str,
    ) -> Result<bool, String> {
        let by_hand = |why: &str| match &output.content {
            Content::Entry(value) | Content::Listed(value) => {
                format!("{why}; it should hold {value}")
            }
            Content::File { .. } => why.into(),
        };
        let action = match self.entry(place).map_err(|why| by_hand(&why))? {
            None => Action::Create,
            // What a person wrote stays theirs, even if export would write the same.
            Some(found) if found == wanted => return Ok(self.old.contains_key(place)),
            Some(found) if self.is_recorded(place, &found) => Action::Update,
            Some(_) if self.old.contains_key(place) => return Err(by_hand("it was edited")),
            Some(_) => return Err(by_hand("export did not write it")),
        };
        if !self.settings(&output.path)?.change(&output.key, Some(&output.content)) {
            return Err(by_hand("the file has no table for it; add it by hand"));
        }
        self.report(action, place, None);
        Ok(true)
    }

    /// Removes what is no longer wanted, if it is still as export wrote it.
    fn retire(&mut self, place: &Place) {
        let (path, key) = place;
        let found = match key.is_empty() {
            true if !disk::is_generated(self.root, path) => return,
            true => (disk::read(self.root, path).map_err(|error| error.to_string()))
                .map(|found| found.map(|(bytes, _)| digest(&bytes))),
            false => self.entry(place),
        };
        let reason = match found {
            Ok(Some(found)) if self.is_recorded(place, &found) => {
                if key.is_empty() {
                    self.stale.push(path.clone());
                } else if let Ok(settings) = self.settings(path) {
                    settings.change(key, None);
                }
                return self.report(Action::Remove, place, None);
            }
            Ok(Some(_)) if exported::is_marked(&self.root.join(path)) => {
                "it is stale but was edited; delete it, or its first comment to make it yours"
                    .into()
            }
            // An edited entry or side file is the person's from now on.
            Ok(_) => return,
            Err(reason) => reason,
        };
        self.keep_records(place);
        self.report(Action::Blocked, place, Some(reason));
    }

    fn settings(&mut self, path: &Path) -> Result<&mut Settings, String> {
        let read = || {
            let found = disk::read(self.root, path).map_err(|error| error.to_string())?;
            Settings::parse(path, found.unwrap_or_default().0)
        };
        self.settings.entry(path.into()).or_insert_with(read).as_mut().map_err(|why| why.clone())
    }

    fn entry(&mut self, (path, key): &Place) -> Result<Option<String>, String> {
        Ok(exported::entry(&self.settings(path)?.value, key).map(entry_digest))
    }

    fn is_recorded(&self, place: &Place, sha256: &str) -> bool {
        self.old.get(place).is_some_and(|all| all.iter().any(|record| record.sha256 == sha256))
    }

    fn keep_records(&mut self, place: &Place) {
        self.new.extend(self.old.get(place).into_iter().flatten().cloned());
    }

    fn report(&mut self, action: Action, (path, key): &Place, reason: Option<String>) {
        self.changes.push(Change { action, path: path.clone(), key: key.clone(), reason });
    }

    /// Fails if the manifest cannot be written, and then before anything else is.
    pub fn carry_out(mut self, dry_run: bool) -> io::Result<Vec<Change>> {
        let root = self.root;
        let manifest = Path::new(MANIFEST);
        let old: Vec<Record> = std::mem::take(&mut self.old).into_values().flatten().collect();
        if !dry_run {
            let paths = old.iter().map(|it| it.path.as_path()).chain([manifest]);
            let drafts: BTreeSet<PathBuf> =
                paths.map(|it| it.with_file_name(disk::DRAFT)).collect();
            for draft in &drafts {
                let _ = disk::remove(root, draft);
            }
        }
        if let Some(action) = save(root, self.new.clone(), true)? {
            self.report(action, &(manifest.into(), Vec::new()), None);
        }
        if dry_run || self.changes.iter().all(|change| change.action == Action::Blocked) {
            return Ok(self.changes);
        }
        // Whatever an interruption leaves on the disk is then on record.
        save(root, [old, self.new.clone()].concat(), false)?;
        let mut failures = BTreeMap::new();
        let mut attempt = |path: &Path, result: io::Result<()>| {
            failures.extend(result.err().map(|error| (path.to_path_buf(), error)));
        };
        // A skill's own file vouches for its side files, so it goes last.
        self.stale.sort_by_key(|path| path.ends_with("SKILL.md"));
        self.stale.iter().for_each(|path| attempt(path, disk::remove(root, path)));
        // Settings go before files, as they may keep a skill from the model.
        for (path, settings) in &self.settings {
            match settings.as_ref().ok().filter(|it| it.is_changed).map(Settings::text) {
                Some(Some(text)) => attempt(path, disk::write(root, path, text.as_bytes(), None)),
                Some(None) => attempt(path, disk::remove(root, path)),
                None => {}
            }
        }
        for (path, bytes, mode) in self.files {
            attempt(path, disk::write(root, path, bytes, mode));
        }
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
}
