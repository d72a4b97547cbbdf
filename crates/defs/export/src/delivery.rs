//! What earlier exports have given each harness of a source, and whether that is still current.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use gremio_catalog::exported::{self, Manifest, Record, digest, entry_digest};
use gremio_catalog::portability::{Assessment, Effect, Remark, Subject, assess};
use gremio_catalog::text_file;
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Dialect, Places, parse};
use serde::Serialize;

use crate::item::{Item, Output, State};
use crate::job::{Job, WIDER};
use crate::settings::Settings;
use crate::{Options, disk, skill};

/// A harness's view of a source, with its exports taken into account.
#[derive(Debug, Serialize)]
pub struct Outlook {
    #[serde(flatten)]
    pub assessment: Assessment,
    /// `None` in a project with no exports, and where an export is yet to be made.
    pub export: Option<Delivery>,
}

/// Paths are relative to the project's root.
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

/// By harness and source.
#[derive(Default)]
pub struct Deliveries(HashMap<(Dialect, PathBuf), Delivery>);

impl Deliveries {
    /// Writes nothing, and costs nothing in a project with no manifest.
    pub fn of(places: &Places, harnesses: &[Dialect], sources: &HashSet<&Path>) -> Self {
        let root = &places.root;
        let mut all = HashMap::new();
        let records = Manifest::read(root).unwrap_or_default().outputs;
        if records.is_empty() || harnesses.is_empty() {
            return Self(all);
        }
        let catalog = Catalog::of_project(root);
        let trust = Trust::stored(places);
        // The flags are not on record. With all of them, whatever was written has its counterpart.
        let options = Options { docs: true, allow_wider: true, dry_run: true };
        for &to in harnesses {
            let past = Past::of(root, to, &records);
            let job = Job { catalog: &catalog, trust: &trust, to, options };
            for item in job.translate(&|path| sources.contains(path)).items {
                let Some(delivery) = past.delivery(&item) else { continue };
                let sources = item.joined.iter().chain([&item.source]);
                all.extend(sources.map(|source| ((to, root.join(source)), delivery.clone())));
            }
        }
        Self(all)
    }

    pub fn assess(&self, harness: Dialect, subject: &Subject, places: &Places) -> Outlook {
        let mut assessment = assess(harness, subject, places);
        let export = self.0.get(&(harness, subject.path.into())).cloned();
        if let Some(delivery) = export.as_ref().filter(|export| export.is_written()) {
            let remark = |effect, text: &String| {
                let message = text.strip_prefix(harness.title()).unwrap_or(text).trim_start();
                Remark { effect, key: None, message: message.into() }
            };
            let mut remarks: Vec<_> =
                delivery.wider.iter().map(|it| remark(Effect::Widens, it)).collect();
            if delivery.copy.is_none() && assessment.finds {
                remarks.extend(
                    assessment.remarks.into_iter().filter(|remark| !skill::is_about_switch(remark)),
                );
            } else {
                remarks.extend(delivery.losses.iter().map(|loss| remark(Effect::Differs, loss)));
            }
            assessment = Assessment { harness, finds: true, reason: None, remarks };
        }
        Outlook { assessment, export }
    }

    /// As [`Self::assess`], and a harness with nothing of its own may come upon another's copy.
    pub fn assess_with_others(
        &self,
        harness: Dialect,
        subject: &Subject,
        places: &Places,
    ) -> Outlook {
        let through = |other: &Dialect| {
            let Delivery { copy, stale, .. } = self.0.get(&(*other, subject.path.into()))?.clone();
            let path = places.root.join(copy.as_ref()?);
            let text = text_file::read(&path).ok()?;
            let document = parse(&path, &text).ok()?;
            let theirs = Subject { path: &path, dialect: *other, document: &document, ..*subject };
            let assessment = Some(assess(harness, &theirs, places)).filter(|it| it.finds)?;
            Some(Outlook {
                assessment,
                export: Some(Delivery { copy, stale, ..Delivery::default() }),
            })
        };
        let own = self.assess(harness, subject, places);
        if own.assessment.finds {
            own
        } else {
            Dialect::HARNESSES.iter().find_map(through).unwrap_or(own)
        }
    }
}

impl Delivery {
    /// Whether anything of export's is on the disk for it.
    pub fn is_written(&self) -> bool {
        self.copy.is_some() || !self.settings.is_empty()
    }
}

/// The manifest's records for one harness.
struct Past<'a> {
    root: &'a Path,
    to: Dialect,
    by_source: HashMap<&'a Path, Vec<&'a Record>>,
    by_path: HashMap<&'a Path, Vec<&'a Record>>,
}

impl<'a> Past<'a> {
    fn of(root: &'a Path, to: Dialect, records: &'a [Record]) -> Self {
        let mut past = Self { root, to, by_source: HashMap::new(), by_path: HashMap::new() };
        for record in records.iter().filter(|record| record.to == to) {
            past.by_source.entry(&record.source).or_default().push(record);
            past.by_path.entry(&record.path).or_default().push(record);
        }
        past
    }

    /// The digest of what is there.
    fn found(&self, path: &Path, key: &[String]) -> Option<String> {
        let (bytes, _) = disk::read(self.root, path).ok()??;
        if key.is_empty() {
            return Some(digest(&bytes));
        }
        exported::entry(&Settings::parse(path, bytes).ok()?.value, key).map(entry_digest)
    }

    /// Those of its source, and of the places that it wants, with what is there now.
    fn records(&self, item: &Item) -> Vec<(&'a Record, String)> {
        let mut all = self.by_source.get(&*item.source).cloned().unwrap_or_default();
        for Output { path, key, .. } in &item.outputs {
            let there = self.by_path.get(&**path).into_iter().flatten();
            all.extend(there.filter(|it| it.key == *key && it.source != item.source));
        }
        all.retain(|it| !it.key.is_empty() || disk::is_generated(self.root, &it.path));
        all.into_iter().filter_map(|it| Some((it, self.found(&it.path, &it.key)?))).collect()
    }

    fn delivery(&self, item: &Item) -> Option<Delivery> {
        let records = self.records(item);
        let is_gated = item.kind == "agent";
        let mut delivery = Delivery {
            is_wider_by_choice: is_gated,
            losses: item.losses.clone(),
            wider: item.wider.clone(),
            ..Delivery::default()
        };
        for (Record { path, key, .. }, _) in &records {
            if !key.is_empty() {
                delivery.settings.push(format!("`{}` in {}", key.join("."), path.display()));
            } else if !exported::is_marked(&self.root.join(path)) {
                continue;
            } else if path.ends_with("agents/openai.yaml") {
                delivery.settings.push(path.display().to_string());
            } else {
                delivery.copy.get_or_insert(path.clone());
            }
        }
        delivery.settings.dedup();
        if delivery.is_written() {
            delivery.stale = self.staleness(item, &records);
        } else if item.state == State::LeftOut {
            delivery.left_out = item.losses.first().cloned();
        } else if is_gated && item.state == State::Exported && !item.wider.is_empty() {
            delivery.left_out = Some(WIDER.into());
        } else if !item.outputs.is_empty() {
            return None;
        }
        Some(delivery)
    }

    fn staleness(&self, item: &Item, records: &[(&Record, String)]) -> Option<String> {
        let is_current = |Output { path, key, content }: &Output| {
            self.found(path, key) == Some(content.digest())
        };
        let is_wanted = |record: &Record| {
            item.outputs.iter().any(|output| output.path == record.path && output.key == record.key)
        };
        if item.outputs.iter().all(is_current) && records.iter().all(|(it, _)| is_wanted(it)) {
            return None;
        }
        let docs = if item.kind == "doc" { " --docs" } else { "" };
        let wider =
            if item.kind == "agent" && !item.wider.is_empty() { " --allow-wider" } else { "" };
        let export = format!("`gremio export --to {}{docs}{wider}`", self.to.id());
        // After an interruption a place has two records, and either is export's own.
        let edited =
            records.iter().find(|(_, found)| records.iter().all(|(it, _)| it.sha256 != *found));
        Some(match edited {
            Some((Record { path, key, .. }, _)) => {
                let entry =
                    if key.is_empty() { String::new() } else { format!("`{}` in ", key.join(".")) };
                format!(
                    "{entry}{} was edited; move the change to its source, delete it and run {export}",
                    path.display()
                )
            }
            None => format!("run {export}"),
        })
    }
}
