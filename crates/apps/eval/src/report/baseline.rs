//! Saved scores that later runs must keep up with. A `report.json` is a baseline too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use serde::{Deserialize, Serialize};

use super::words::percent;
use super::{Bar, Report, SuiteReport};
use crate::suite::{Kind, text_of};
use crate::{Error, FORMAT, Result, write_json};

#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
    version: u32,
    suites: Vec<Saved>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    name: String,
    kind: Kind,
    /// Tells apart the suites of one name that two folders of a project may have.
    #[serde(default)]
    path: String,
    model: String,
    date: String,
    variants: Vec<SavedVariant>,
}

#[derive(Serialize, Deserialize)]
struct SavedVariant {
    name: String,
    passed: usize,
    failed: usize,
    errors: usize,
    pass_rate: Option<f64>,
    #[serde(default)]
    cases: Vec<SavedCase>,
}

#[derive(Serialize, Deserialize)]
struct SavedCase {
    id: String,
    #[serde(default)]
    text: String,
    passed: usize,
    failed: usize,
}

fn beside(suite: &str, places: &Places) -> PathBuf {
    places.root.join(suite).with_file_name("baseline.json")
}

fn load(file: &Path, places: &Places) -> Result<Baseline> {
    let refuse =
        |cause: String| Error::Usage(format!("the baseline {}: {cause}", places.show(file)));
    let text = text_of(file).map_err(refuse)?;
    let baseline: Baseline = serde_json::from_str(&text)
        .map_err(|error| refuse(format!("{error}; restore it, or remove it and save another")))?;
    if baseline.version > FORMAT {
        Err(refuse("it is from a newer gremio; upgrade".into()))
    } else {
        Ok(baseline)
    }
}

pub(super) fn read(bar: &Bar, suite: &str, places: &Places) -> Result<Option<Baseline>> {
    let own = Some(beside(suite, places)).filter(|it| it.exists() && !bar.ignores_baseline);
    bar.baseline
        .as_ref()
        .map(|baseline| places.cwd.join(baseline))
        .or(own)
        .map(|file| load(&file, places))
        .transpose()
}

impl Baseline {
    /// Only the cases that both have count. Unless `is_named`, so does only the same model.
    pub fn regression(
        &self,
        suite: &SuiteReport,
        tolerance: f64,
        is_named: bool,
    ) -> Option<String> {
        let same = self.suites.iter().filter(|it| it.name == suite.name && it.kind == suite.kind);
        let saved = same
            .filter(|it| is_named || it.model == suite.model)
            .max_by_key(|it| (it.path == suite.path, it.model == suite.model))?;
        let rate = |passed, failed| super::stats::share(passed, passed + failed);
        // Ids are often only places in a list, so a case is known by its words first.
        let before = &saved.variants.first()?.cases;
        let now = &suite.variants[0].cases;
        let shared = now.iter().filter_map(|case| {
            let old = before
                .iter()
                .filter(|it| it.text == case.text)
                .max_by_key(|it| it.id == case.id)?;
            Some((&case.id, rate(old.passed, old.failed)?, rate(case.passed, case.failed)?))
        });
        let shared: Vec<_> = shared.collect();
        let [before, now] = [0, 1].map(|side| {
            shared.iter().map(|it| [it.1, it.2][side]).sum::<f64>() / shared.len().max(1) as f64
        });
        let worse: Vec<&str> =
            shared.iter().filter(|it| it.2 < it.1).map(|it| it.0.as_str()).take(10).collect();
        (before - now > tolerance + 1e-9).then(|| {
            let before = percent(Some(before));
            let now = percent(Some(now));
            format!(
                "it regressed from {before} in the baseline of {} to {now}, in these cases: {}",
                saved.date,
                worse.join(", ")
            )
        })
    }
}

/// Into `file`, or else beside each suite. Scores of other suites and models stay. Returns the files.
pub fn save(report: &Report, file: Option<&Path>, places: &Places) -> Result<Vec<PathBuf>> {
    let mut files = BTreeMap::<PathBuf, Vec<&SuiteReport>>::new();
    for suite in &report.suites {
        files
            .entry(file.map_or(beside(&suite.path, places), |it| places.cwd.join(it)))
            .or_default()
            .push(suite);
    }
    let is_shared = file.is_some();
    for (file, suites) in &files {
        let mut all = if file.exists() { load(file, places)?.suites } else { Vec::new() };
        for suite in suites {
            let new: Saved = serde_json::from_value(serde_json::json!(suite))
                .map_err(|error| Error::Failed(error.to_string()))?;
            all.retain(|it| {
                (&it.name, it.kind, &it.model) != (&new.name, new.kind, &new.model)
                    || (is_shared && it.path != new.path)
            });
            all.push(new);
        }
        all.sort_by(|a, b| (&a.name, a.kind, &a.model).cmp(&(&b.name, b.kind, &b.model)));
        write_json(file, &Baseline { version: FORMAT, suites: all })?;
    }
    Ok(files.into_keys().collect())
}
