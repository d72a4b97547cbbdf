//! What earlier exports have given each harness of a source, and whether that is still current.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gremio_catalog::exported::{self, Manifest, Record, digest, entry_digest};
use gremio_catalog::harness::Harness;
use gremio_catalog::portability::{Assessment, Effect, Remark, Subject, assess};
use gremio_catalog::trust::Trust;
use gremio_catalog::writing::{Context, Item, ItemKind, Output, State};
use gremio_catalog::{Catalog, Dialect, Places, parse, text_file};
use serde::Serialize;

use crate::job::{Job, WIDER};
use crate::settings::SettingsFile;
use crate::{Options, disk, skill};

/// A harness's view of a source, with its exports taken into account.
#[derive(Debug, Serialize)]
pub struct Outlook {
    #[serde(flatten)]
    pub assessment: Assessment,
    /// What export has given the harness. It is `None` in a project with no exports, and where an
    /// export is yet to be made.
    pub export: Option<Delivery>,
}

/// What one harness has been given of one source. Paths are relative to the project's root.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Delivery {
    /// What the harness reads in place of the source.
    pub copy: Option<PathBuf>,
    /// The entries and files that name the source, or keep it from the model.
    pub settings: Vec<String>,
    /// Why those are not what export would write now, and what to do.
    pub stale: Option<String>,
    /// Why export writes nothing for it.
    pub left_out: Option<String>,
    /// Whether its `wider` took `--allow-wider`, and so was chosen.
    #[serde(skip)]
    pub is_wider_by_choice: bool,
    #[serde(skip)]
    losses: Vec<String>,
    #[serde(skip)]
    wider: Vec<String>,
}

/// What each harness has been given of each source.
#[derive(Default)]
pub struct Deliveries {
    /// The paths of the sources are absolute.
    by_harness_and_source: HashMap<(Dialect, PathBuf), Delivery>,
}

impl Deliveries {
    /// Compares what was exported of `sources` with what export would write now. It writes nothing,
    /// and costs nothing in a project with no manifest.
    pub fn of(places: &Places, harnesses: &[Dialect], sources: &HashSet<&Path>) -> Self {
        let root = &places.root;
        let mut deliveries = Self::default();
        let records = Manifest::read(root).unwrap_or_default().outputs;
        if records.is_empty() || harnesses.is_empty() {
            return deliveries;
        }
        let catalog = Catalog::of_project(root);
        let trust = Trust::stored(places);
        // The flags are not on record. With all of them, whatever was written has its counterpart.
        let options = Options { docs: true, allow_wider: true, dry_run: true };
        for &to in harnesses {
            let earlier = EarlierExports::of(root, to, &records);
            let job = Job { context: Context { catalog: &catalog, to }, trust: &trust, options };
            for item in job.translate(&|path| sources.contains(path)).items {
                let Some(delivery) = earlier.delivery(&item) else { continue };
                for source in item.joined.iter().chain([&item.source]) {
                    let key = (to, root.join(source));
                    deliveries.by_harness_and_source.insert(key, delivery.clone());
                }
            }
        }
        deliveries
    }

    fn get(&self, harness: Dialect, source: &Path) -> Option<&Delivery> {
        self.by_harness_and_source.get(&(harness, source.into()))
    }

    /// What a harness makes of a source, given what was exported of it for that harness.
    pub fn assess(&self, harness: Dialect, subject: &Subject, places: &Places) -> Outlook {
        let of_source = assess(harness, subject, places);
        let export = self.get(harness, subject.path).cloned();
        let Some(delivery) = export.as_ref().filter(|delivery| delivery.is_written()) else {
            return Outlook { assessment: of_source, export };
        };
        let remark = |effect, text: &String| {
            Remark::new(effect, text.strip_prefix(harness.title()).unwrap_or(text).trim_start())
        };
        let mut remarks: Vec<Remark> =
            delivery.wider.iter().map(|limit| remark(Effect::Widens, limit)).collect();
        if delivery.copy.is_none() && of_source.finds {
            let on_source = of_source.remarks.into_iter();
            remarks.extend(on_source.filter(|remark| !skill::is_about_manual_loading(remark)));
        } else {
            remarks.extend(delivery.losses.iter().map(|loss| remark(Effect::Differs, loss)));
        }
        Outlook { assessment: Assessment { harness, finds: true, reason: None, remarks }, export }
    }

    /// Is as [`Self::assess`], but a harness with nothing of its own may come upon another's copy.
    pub fn assess_with_others(
        &self,
        harness: Dialect,
        subject: &Subject,
        places: &Places,
    ) -> Outlook {
        let own = self.assess(harness, subject, places);
        if own.assessment.finds {
            return own;
        }
        let through_copy_for = |other: Dialect| {
            let Delivery { copy, stale, .. } = self.get(other, subject.path)?.clone();
            let path = places.root.join(copy.as_ref()?);
            let text = text_file::read(&path).ok()?;
            let document = parse(&path, &text).ok()?;
            let theirs = Subject { path: &path, dialect: other, document: &document, ..*subject };
            let assessment = assess(harness, &theirs, places);
            let export = Some(Delivery { copy, stale, ..Delivery::default() });
            assessment.finds.then_some(Outlook { assessment, export })
        };
        Dialect::HARNESSES.into_iter().find_map(through_copy_for).unwrap_or(own)
    }
}

impl Delivery {
    /// Whether anything of export's is on the disk for it.
    pub fn is_written(&self) -> bool {
        self.copy.is_some() || !self.settings.is_empty()
    }
}

/// The manifest's records for one harness.
struct EarlierExports<'a> {
    root: &'a Path,
    to: Dialect,
    by_source: HashMap<&'a Path, Vec<&'a Record>>,
    by_path: HashMap<&'a Path, Vec<&'a Record>>,
}

/// A file or an entry that export wrote, and that is still there.
struct Written<'a> {
    record: &'a Record,
    /// The digest of what is there now.
    found: String,
}

impl<'a> EarlierExports<'a> {
    fn of(root: &'a Path, to: Dialect, records: &'a [Record]) -> Self {
        let mut earlier = Self { root, to, by_source: HashMap::new(), by_path: HashMap::new() };
        for record in records.iter().filter(|record| record.to == to) {
            earlier.by_source.entry(&record.source).or_default().push(record);
            earlier.by_path.entry(&record.path).or_default().push(record);
        }
        earlier
    }

    /// The digest of a file or an entry, if it is there.
    fn digest_on_disk(&self, path: &Path, key: &[String]) -> Option<String> {
        let bytes = disk::read(self.root, path).ok()??.bytes;
        if key.is_empty() {
            return Some(digest(&bytes));
        }
        exported::entry(&SettingsFile::parse(path, bytes).ok()?.value, key).map(entry_digest)
    }

    /// What was written for the item's source, and in the places that the item wants.
    fn written_for(&self, item: &Item) -> Vec<Written<'a>> {
        let mut records = self.by_source.get(item.source.as_path()).cloned().unwrap_or_default();
        for Output { path, key, .. } in &item.outputs {
            let there = self.by_path.get(path.as_path()).into_iter().flatten();
            records
                .extend(there.filter(|record| record.key == *key && record.source != item.source));
        }
        let mut written = Vec::new();
        for record in records {
            let is_exports = !record.key.is_empty() || disk::is_generated(self.root, &record.path);
            if is_exports && let Some(found) = self.digest_on_disk(&record.path, &record.key) {
                written.push(Written { record, found });
            }
        }
        written
    }

    /// What the harness has of an item, or `None` if the item is yet to be exported.
    fn delivery(&self, item: &Item) -> Option<Delivery> {
        let written = self.written_for(item);
        let needs_permission = item.kind == ItemKind::Agent;
        let mut delivery = Delivery {
            is_wider_by_choice: needs_permission,
            losses: item.losses.clone(),
            wider: item.wider.clone(),
            ..Delivery::default()
        };
        for Written { record: Record { path, key, .. }, .. } in &written {
            if !key.is_empty() {
                delivery.settings.push(format!("`{}` in {}", key.join("."), path.display()));
            } else if !exported::is_marked(&self.root.join(path)) {
                continue;
            } else if is_manual_switch(path) {
                delivery.settings.push(path.display().to_string());
            } else {
                delivery.copy.get_or_insert(path.clone());
            }
        }
        delivery.settings.dedup();
        if delivery.is_written() {
            delivery.stale = self.advice_if_stale(item, &written);
        } else if item.state == State::LeftOut {
            delivery.left_out = item.losses.first().cloned();
        } else if needs_permission && item.state == State::Exported && !item.wider.is_empty() {
            delivery.left_out = Some(WIDER.into());
        } else if !item.outputs.is_empty() {
            return None;
        }
        Some(delivery)
    }

    /// What to do, if what was written is not what export would write now.
    fn advice_if_stale(&self, item: &Item, written: &[Written]) -> Option<String> {
        let is_current = |Output { path, key, content }: &Output| {
            self.digest_on_disk(path, key) == Some(content.digest())
        };
        let is_wanted = |Written { record, .. }: &Written| {
            item.outputs.iter().any(|output| output.path == record.path && output.key == record.key)
        };
        if item.outputs.iter().all(is_current) && written.iter().all(is_wanted) {
            return None;
        }
        let flag = match item.kind {
            ItemKind::Doc => " --docs",
            ItemKind::Agent if !item.wider.is_empty() => " --allow-wider",
            _ => "",
        };
        let export = format!("`gremio export --to {}{flag}`", self.to.id());
        // After an interruption a place has two records, and either is export's own.
        let is_edited = |one: &&Written| written.iter().all(|any| any.record.sha256 != one.found);
        let Some(edited) = written.iter().find(is_edited) else {
            return Some(format!("run {export}"));
        };
        let Record { path, key, .. } = edited.record;
        let entry = if key.is_empty() { String::new() } else { format!("`{}` in ", key.join(".")) };
        Some(format!(
            "{entry}{} was edited; move the change to its source, delete it and run {export}",
            path.display()
        ))
    }
}

/// Whether a file is one that keeps a skill from some harness's model, and so is no copy.
fn is_manual_switch(path: &Path) -> bool {
    let mut switches = Harness::all().filter_map(|harness| harness.manual_switch.as_ref());
    switches.any(|switch| path.ends_with(switch.file))
}
