//! The folder that a run writes: its plan, and agentskills.io's files for each trial.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use gremio_catalog::{Places, resolve};
use serde_json::json;

use crate::files::{create_folder, draft_name, remove, write_json, write_with};
use crate::names::{digest, slug};
use crate::plan::{Plan, PlannedSuite, TrialIndex};
use crate::replay::REPLIES_FILE;
use crate::suite::InputFile;
use crate::trial::{Status, Trial};
use crate::{Error, FORMAT, Result};

pub(crate) const PLAN_FILE: &str = "gremio-eval.json";
pub(crate) const GRADING_FILE: &str = "grading.json";
const TIMING_FILE: &str = "timing.json";
const TRIAL_FILE: &str = "trial.json";
/// The folder of a trial that holds the files which the agent wrote.
pub(crate) const OUTPUTS_FOLDER: &str = "outputs";
pub(crate) const REPORT_FILES: [&str; 3] = ["report.json", "junit.xml", "report.html"];
const MAX_RUNS: usize = 10_000;

/// Why a folder cannot be used for results, or shards cannot be merged.
#[derive(Debug, thiserror::Error)]
pub enum ResultsError {
    #[error("another eval is writing to {}; wait for it, or pass --out", .folder.display())]
    Busy { folder: PathBuf, source: fs::TryLockError },
    #[error("{} is not from an eval, and would be replaced; choose another folder", .0.display())]
    WouldReplace(PathBuf),
    #[error("--out holds the project; name a folder for the results alone")]
    OutHoldsProject,
    #[error("--out is one of the shards; choose another folder")]
    OutIsShard,
    #[error("name the shards' folders")]
    NoShards,
    #[error(
        "{} and {} ran different suites, skills, variants or models; run every shard with \
         the same command on the same commit",
        .one.display(),
        .other.display()
    )]
    ShardsDiffer { one: PathBuf, other: PathBuf },
    #[error(
        "{} cannot be read ({source}); name the folder that `gremio eval --out` wrote",
        .file.display()
    )]
    UnreadablePlan { file: PathBuf, source: io::Error },
    #[error("{} is damaged ({source}); remove its folder", .file.display())]
    UnparsablePlan { file: PathBuf, source: serde_json::Error },
    #[error("{} is damaged; remove its folder", .file.display())]
    UnsoundPlan { file: PathBuf },
    #[error("{} is from a newer gremio; upgrade, or choose another folder", .file.display())]
    NewerPlan { file: PathBuf },
}

/// An open folder of results. No other eval can write to it until this is dropped.
pub struct Results {
    pub folder: PathBuf,
    pub(crate) plan: Plan,
    _lock: File,
}

impl Results {
    /// The folder that holds the results of every run that names no other.
    pub(crate) fn home(places: &Places) -> PathBuf {
        places.data.join("evals")
    }

    /// The same command in the same project comes to the same folder, and so resumes.
    pub(crate) fn default_folder(places: &Places, plan: &Plan) -> PathBuf {
        let mut parts: Vec<&str> = Vec::new();
        for suite in &plan.suites {
            for variant in &suite.variants {
                parts.extend([variant.name.as_str(), &variant.model]);
            }
            parts.extend([suite.path.as_str(), &suite.name]);
        }
        let root_and_shard = format!("{} {:?}", places.root.display(), plan.shard);
        parts.push(&root_and_shard);
        let project = places.root.file_name().unwrap_or_default().to_string_lossy();
        Self::home(places).join(format!("{}-{}", slug(&project), &digest(parts)[..8]))
    }

    /// Opens a folder for `plan`. The trials of an unfinished run are kept, unless `afresh`.
    pub(crate) fn open(folder: PathBuf, mut plan: Plan, afresh: bool) -> Result<Self> {
        create_folder(&folder)?;
        let lock = File::open(&folder).map_err(Error::io("open", &folder))?;
        lock.try_lock().map_err(|source| ResultsError::Busy { folder: folder.clone(), source })?;
        let earlier =
            if folder.join(PLAN_FILE).exists() { Some(read_plan(&folder)?) } else { None };
        refuse_to_replace(&folder, &plan, earlier.as_ref())?;
        if let Some(earlier) = earlier {
            let resumes = !afresh && !earlier.is_finished;
            tracing::debug!(resumes, "the results' folder holds an earlier run");
            for suite in &earlier.suites {
                if !resumes || !has_folder(&plan, &suite.folder) {
                    remove(&folder.join(&suite.folder))?;
                }
            }
        }
        plan.date = jiff::Timestamp::now().strftime("%F").to_string();
        write_json(&folder.join(PLAN_FILE), &plan)?;
        Ok(Self { folder, plan, _lock: lock })
    }

    /// Gathers the shards of one run into `out`, or else into a folder of gremio's own.
    pub fn merge(shards: &[PathBuf], out: Option<PathBuf>, places: &Places) -> Result<Self> {
        let plans: Vec<Plan> =
            shards.iter().map(|shard| read_plan(shard)).collect::<Result<_, _>>()?;
        let first = plans.first().ok_or(ResultsError::NoShards)?;
        if let Some(position) = plans.iter().position(|plan| plan.suites != first.suites) {
            let other = shards[position].clone();
            return Err(ResultsError::ShardsDiffer { one: shards[0].clone(), other }.into());
        }
        let plan = Plan { shard: None, is_finished: false, ..first.clone() };
        let folder =
            out.unwrap_or_else(|| Self::default_folder(places, &plan).with_extension("merged"));
        if shards.iter().any(|shard| resolve(shard) == resolve(&folder)) {
            return Err(ResultsError::OutIsShard.into());
        }
        let merged = Self::open(folder, plan, true)?;
        for index in merged.plan.trials() {
            merged.copy_trial(index, shards)?;
        }
        tracing::debug!(shards = shards.len(), "merged the shards");
        Ok(merged)
    }

    /// Copies a trial from the first shard in which it passed or failed, or else from the first
    /// that has it at all.
    fn copy_trial(&self, index: TrialIndex, shards: &[PathBuf]) -> Result<()> {
        let relative = self.relative_folder(index);
        let key = self.plan.key(index);
        let candidates = shards.iter().filter_map(|shard| {
            let folder = shard.join(&relative);
            Some((read_trial(&folder, &key)?.status, folder))
        });
        let Some((_, from)) = candidates.min_by_key(|(status, _)| *status == Status::Error) else {
            return Ok(());
        };
        let files = InputFile::list(&resolve(&from), &self.folder.join(&relative), |_| false);
        for file in files.map_err(Error::ShardFiles)? {
            write_with(&file.path, |out| out.write_all(&file.bytes()?))?;
        }
        Ok(())
    }

    fn relative_folder(&self, index: TrialIndex) -> PathBuf {
        let suite = &self.plan.suites[index.suite];
        let mut path = PathBuf::from(&suite.folder);
        path.push(format!("eval-{}", slug(&suite.cases[index.case].id)));
        path.push(slug(&suite.variants[index.variant].name));
        if suite.runs != 1 {
            path.push(format!("run-{}", index.run + 1));
        }
        path
    }

    pub(crate) fn folder_of(&self, index: TrialIndex) -> PathBuf {
        self.folder.join(self.relative_folder(index))
    }

    /// The stored trial, if there is one and nothing that it depends on has changed.
    pub(crate) fn trial(&self, index: TrialIndex) -> Option<Trial> {
        read_trial(&self.folder_of(index), &self.plan.key(index))
    }

    /// Clears what an earlier attempt at a trial left, but for the replies that it paid for.
    /// Returns the trial's folder.
    pub(crate) fn begin_trial(&self, index: TrialIndex) -> Result<PathBuf> {
        let folder = self.folder_of(index);
        for name in [TRIAL_FILE, GRADING_FILE, TIMING_FILE] {
            remove(&folder.join(name))?;
            remove(&folder.join(draft_name(name)))?;
        }
        remove(&folder.join(OUTPUTS_FOLDER))?;
        create_folder(&folder)?;
        Ok(folder)
    }

    pub(crate) fn store_trial(&self, index: TrialIndex, mut trial: Trial) -> Result<()> {
        let folder = self.folder_of(index);
        trial.version = FORMAT;
        trial.key = self.plan.key(index);
        if trial.status == Status::Error {
            return write_json(&folder.join(TRIAL_FILE), &trial);
        }
        let total = trial.checks.len();
        let passed = trial.passed_checks();
        let summary = json!({
            "passed": passed,
            "failed": total - passed,
            "total": total,
            "pass_rate": trial.score(),
        });
        let grading = json!({"assertion_results": trial.checks, "summary": summary});
        write_json(&folder.join(GRADING_FILE), &grading)?;
        let milliseconds = (trial.seconds * 1000.0) as u64;
        let timing = json!({"total_tokens": trial.tokens(), "duration_ms": milliseconds});
        write_json(&folder.join(TIMING_FILE), &timing)?;
        // This file is written last, since it marks the trial as done.
        write_json(&folder.join(TRIAL_FILE), &trial)?;
        remove(&folder.join(REPLIES_FILE))
    }

    /// Marks the run as finished, so that the next run in this folder starts afresh.
    pub fn finish(&self) -> Result<()> {
        write_json(&self.folder.join(PLAN_FILE), &Plan { is_finished: true, ..self.plan.clone() })
    }
}

fn has_folder(plan: &Plan, name: &str) -> bool {
    plan.suites.iter().any(|suite| suite.folder == name)
}

/// Fails if `plan` would write over something in `folder` that the `earlier` run did not write.
fn refuse_to_replace(
    folder: &Path,
    plan: &Plan,
    earlier: Option<&Plan>,
) -> Result<(), ResultsError> {
    let mut new_names: Vec<&str> = plan.suites.iter().map(|suite| &*suite.folder).collect();
    match earlier {
        Some(earlier) => new_names.retain(|name| !has_folder(earlier, name)),
        None => new_names.extend(REPORT_FILES),
    }
    match new_names.into_iter().map(|name| folder.join(name)).find(|path| path.exists()) {
        Some(path) => Err(ResultsError::WouldReplace(path)),
        None => Ok(()),
    }
}

fn read_plan(folder: &Path) -> Result<Plan, ResultsError> {
    let file = folder.join(PLAN_FILE);
    let bytes = fs::read(&file)
        .map_err(|source| ResultsError::UnreadablePlan { file: file.clone(), source })?;
    let plan: Plan = serde_json::from_slice(&bytes)
        .map_err(|source| ResultsError::UnparsablePlan { file: file.clone(), source })?;
    if plan.version > FORMAT {
        return Err(ResultsError::NewerPlan { file });
    }
    let is_sound = plan.version == FORMAT
        && plan.suites.iter().all(is_sound_suite)
        && plan.shard.is_none_or(|shard| shard.count > 0);
    if !is_sound {
        return Err(ResultsError::UnsoundPlan { file });
    }
    Ok(plan)
}

/// A shard may come from anyone, and the folders that its plan names are written and removed.
fn is_sound_suite(suite: &PlannedSuite) -> bool {
    suite.folder.split('-').all(|word| slug(word) == word)
        && !suite.variants.is_empty()
        && suite.runs <= MAX_RUNS
}

fn read_trial(folder: &Path, key: &str) -> Option<Trial> {
    let bytes = fs::read(folder.join(TRIAL_FILE)).ok()?;
    serde_json::from_slice(&bytes).ok().filter(|trial: &Trial| trial.key == key)
}
