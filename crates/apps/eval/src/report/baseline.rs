//! Saved scores that later runs must keep up with. A `report.json` is a baseline too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use serde::{Deserialize, Serialize};

use super::stats::share;
use super::wording::percent;
use super::{PassCriteria, Report, Score, SuiteReport};
use crate::files::write_json;
use crate::suite::{Kind, ReadTextError, read_text};
use crate::{Error, FORMAT, Result};

const MAX_CASES_NAMED: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error(transparent)]
    Text(#[from] ReadTextError),
    #[error("{0}; restore it, or remove it and save another")]
    Json(#[from] serde_json::Error),
    #[error("it is from a newer gremio; upgrade")]
    Newer,
}
#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
    version: u32,
    suites: Vec<SavedSuite>,
}

#[derive(Serialize, Deserialize)]
struct SavedSuite {
    name: String,
    kind: Kind,
    /// The path tells apart the suites of one name that two folders of a project may have.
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

impl SavedSuite {
    fn of(suite: &SuiteReport) -> Self {
        Self {
            name: suite.name.clone(),
            kind: suite.kind,
            path: suite.path.clone(),
            model: suite.model.clone(),
            date: suite.date.clone(),
            variants: suite.variants.iter().map(SavedVariant::of).collect(),
        }
    }

    /// What a baseline is sorted by, and holds one score for.
    fn identity(&self) -> (&str, Kind, &str) {
        (&self.name, self.kind, &self.model)
    }
}

impl SavedVariant {
    fn of(score: &Score) -> Self {
        let cases = score.cases.iter().map(|case| SavedCase {
            id: case.id.clone(),
            text: case.text.clone(),
            passed: case.passed,
            failed: case.failed,
        });
        Self {
            name: score.name.clone(),
            passed: score.passed,
            failed: score.failed,
            errors: score.errors,
            pass_rate: score.pass_rate,
            cases: cases.collect(),
        }
    }
}

/// The baseline beside a suite, whose path counts from the project's root.
fn beside(suite: &str, places: &Places) -> PathBuf {
    places.root.join(suite).with_file_name("baseline.json")
}

fn parse(file: &Path) -> Result<Baseline, BaselineError> {
    let baseline: Baseline = serde_json::from_str(&read_text(file)?)?;
    if baseline.version > FORMAT {
        return Err(BaselineError::Newer);
    }
    Ok(baseline)
}

fn load(file: &Path, places: &Places) -> Result<Baseline> {
    parse(file).map_err(|source| Error::Baseline { path: places.show(file), source })
}

/// The baseline that a suite is held to, if there is one.
pub(super) fn read(
    criteria: &PassCriteria,
    suite: &str,
    places: &Places,
) -> Result<Option<Baseline>> {
    let own = beside(suite, places);
    match &criteria.baseline {
        Some(named) => load(&places.cwd.join(named), places).map(Some),
        None if own.exists() && !criteria.ignores_baseline => load(&own, places).map(Some),
        None => Ok(None),
    }
}

impl Baseline {
    /// Says how a suite fell behind, if it did by more than `tolerance`. Only the cases that both
    /// have count. Unless the person named this baseline, so do only scores of the same model.
    pub fn regression(
        &self,
        suite: &SuiteReport,
        tolerance: f64,
        is_named: bool,
    ) -> Option<String> {
        let saved = self
            .suites
            .iter()
            .filter(|saved| saved.name == suite.name && saved.kind == suite.kind)
            .filter(|saved| is_named || saved.model == suite.model)
            .max_by_key(|saved| (saved.path == suite.path, saved.model == suite.model))?;
        let old_cases = &saved.variants.first()?.cases;
        let mut compared = 0_usize;
        let mut old_total = 0.0;
        let mut new_total = 0.0;
        let mut worse = Vec::new();
        for case in &suite.variants[0].cases {
            // Ids are often only places in a list, so a case is known by its words first.
            let same_words = old_cases.iter().filter(|old| old.text == case.text);
            if let Some(old) = same_words.max_by_key(|old| old.id == case.id)
                && let Some(old_rate) = share(old.passed, old.passed + old.failed)
                && let Some(new_rate) = share(case.passed, case.passed + case.failed)
            {
                compared += 1;
                old_total += old_rate;
                new_total += new_rate;
                if new_rate < old_rate && worse.len() < MAX_CASES_NAMED {
                    worse.push(case.id.as_str());
                }
            }
        }
        let before = old_total / compared.max(1) as f64;
        let now = new_total / compared.max(1) as f64;
        if before - now <= tolerance + super::ROUNDING_ERROR {
            return None;
        }
        Some(format!(
            "it regressed from {} in the baseline of {} to {}, in these cases: {}",
            percent(Some(before)),
            saved.date,
            percent(Some(now)),
            worse.join(", ")
        ))
    }
}

/// Saves a report's scores into `file`, or else beside each suite, and returns the files. The
/// scores of other suites and models stay.
pub fn save(report: &Report, file: Option<&Path>, places: &Places) -> Result<Vec<PathBuf>> {
    let mut files = BTreeMap::<PathBuf, Vec<SavedSuite>>::new();
    for suite in &report.suites {
        let path = match file {
            Some(file) => places.cwd.join(file),
            None => beside(&suite.path, places),
        };
        files.entry(path).or_default().push(SavedSuite::of(suite));
    }
    // One file for the whole project may hold suites of one name from several folders.
    let is_shared = file.is_some();
    for (path, new_suites) in &mut files {
        let mut suites = if path.exists() { load(path, places)?.suites } else { Vec::new() };
        for new in new_suites.drain(..) {
            suites.retain(|old| {
                old.identity() != new.identity() || (is_shared && old.path != new.path)
            });
            suites.push(new);
        }
        suites.sort_by(|one, other| one.identity().cmp(&other.identity()));
        write_json(path, &Baseline { version: FORMAT, suites })?;
    }
    Ok(files.into_keys().collect())
}
