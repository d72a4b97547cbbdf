//! The folder that a run writes: its plan, and agentskills.io's files for each trial.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use serde_json::json;

use crate::experiment::{Plan, Spot};
use crate::trial::{Status, Trial};
use crate::{Error, FORMAT, Result, cannot, digest, slug, write_json};

pub(crate) const PLAN: &str = "gremio-eval.json";
const TRIAL: &str = "trial.json";
pub(crate) const REPORTS: [&str; 3] = ["report.json", "junit.xml", "report.html"];

pub struct Results {
    pub folder: PathBuf,
    pub(crate) plan: Plan,
    _lock: File,
}

impl Results {
    pub(crate) fn home(places: &Places) -> PathBuf {
        places.data.join("evals")
    }

    /// The same command in the same project comes to the same folder, and so resumes.
    pub(crate) fn usual_folder(places: &Places, plan: &Plan) -> PathBuf {
        let suites = plan.suites.iter().flat_map(|suite| {
            let variants =
                suite.variants.iter().flat_map(|variant| [&variant.name, &variant.model]);
            variants.chain([&suite.path, &suite.name]).cloned()
        });
        let project = places.root.file_name().unwrap_or_default().to_string_lossy();
        let whole = format!("{} {:?}", places.root.display(), plan.shard);
        Self::home(places).join(format!(
            "{}-{}",
            slug(&project),
            &digest(suites.chain([whole]))[..8]
        ))
    }

    /// Keeps the trials of an unfinished run, unless `afresh`.
    pub(crate) fn open(folder: PathBuf, mut plan: Plan, afresh: bool) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        let lock = File::open(&folder).map_err(cannot("open", &folder))?;
        lock.try_lock().map_err(|_| {
            Error::Usage(format!(
                "another eval is writing to {}; wait for it, or pass --out",
                folder.display()
            ))
        })?;
        let earlier = folder.join(PLAN).exists().then(|| read_plan(&folder)).transpose()?;
        let owned: Vec<&String> =
            earlier.iter().flat_map(|it| &it.suites).map(|it| &it.folder).collect();
        let names = plan
            .suites
            .iter()
            .map(|suite| &suite.folder)
            .filter(|it| !owned.contains(it))
            .map(String::as_str);
        let paths = names
            .chain(REPORTS.into_iter().filter(|_| earlier.is_none()))
            .map(|it| folder.join(it));
        if let Some(path) = { paths }.find(|path| path.exists()) {
            return Err(Error::Usage(format!(
                "{} is not from an eval, and would be replaced; choose another folder",
                path.display()
            )));
        }
        let resumes = !afresh && earlier.as_ref().is_some_and(|earlier| !earlier.is_finished);
        for name in owned
            .into_iter()
            .filter(|name| !resumes || plan.suites.iter().all(|suite| suite.folder != **name))
        {
            remove(&folder.join(name))?;
        }
        plan.date = jiff::Timestamp::now().strftime("%F").to_string();
        write_json(&folder.join(PLAN), &plan)?;
        Ok(Self { folder, plan, _lock: lock })
    }

    /// Gathers the shards of one run.
    pub fn merge(shards: &[PathBuf], out: Option<PathBuf>, places: &Places) -> Result<Self> {
        let plans = shards.iter().map(|folder| read_plan(folder)).collect::<Result<Vec<_>>>()?;
        let first = plans.first().ok_or(Error::Usage("name the shards' folders".into()))?;
        if let Some(at) = plans.iter().position(|plan| plan.suites != first.suites) {
            let one = shards[0].display();
            let other = shards[at].display();
            return Err(Error::Usage(format!(
                "{one} and {other} ran different suites, skills, variants or models; run every shard with the same command on the same commit"
            )));
        }
        let plan = Plan { shard: None, is_finished: false, ..first.clone() };
        let folder =
            out.unwrap_or_else(|| Self::usual_folder(places, &plan).with_extension("merged"));
        if shards
            .iter()
            .any(|shard| gremio_catalog::resolve(shard) == gremio_catalog::resolve(&folder))
        {
            return Err(Error::Usage("--out is one of the shards; choose another folder".into()));
        }
        let merged = Self::open(folder, plan, true)?;
        for spot in merged.plan.spots() {
            let inside = merged.inside(spot);
            let key = merged.plan.key(spot);
            let found = shards
                .iter()
                .filter_map(|shard| Some((read_trial(&shard.join(&inside), &key)?.status, shard)));
            if let Some((_, shard)) = found.min_by_key(|(status, _)| *status == Status::Error) {
                let to = merged.folder.join(&inside);
                for file in crate::suite::File::all(
                    &gremio_catalog::resolve(&shard.join(&inside)),
                    &to,
                    |_| false,
                )
                .map_err(Error::Failed)?
                {
                    crate::write_file(&file.path, |out| out.write_all(&file.bytes()?))?;
                }
            }
        }
        Ok(merged)
    }

    fn inside(&self, spot: Spot) -> PathBuf {
        let suite = &self.plan.suites[spot.suite];
        let case = &suite.cases[spot.case].id;
        let variant = &suite.variants[spot.variant].name;
        let path = PathBuf::from_iter([
            suite.folder.clone(),
            format!("eval-{}", slug(case)),
            slug(variant),
        ]);
        if suite.runs == 1 { path } else { path.join(format!("run-{}", spot.run + 1)) }
    }

    pub(crate) fn folder_of(&self, spot: Spot) -> PathBuf {
        self.folder.join(self.inside(spot))
    }

    pub(crate) fn trial(&self, spot: Spot) -> Option<Trial> {
        read_trial(&self.folder_of(spot), &self.plan.key(spot))
    }

    /// Clears what an earlier attempt left, but for the replies that it paid for.
    pub(crate) fn begin(&self, spot: Spot) -> Result<PathBuf> {
        let folder = self.folder_of(spot);
        [TRIAL, "grading.json", "timing.json", "outputs"]
            .iter()
            .try_for_each(|it| remove(&folder.join(it)))?;
        fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        Ok(folder)
    }

    pub(crate) fn keep(&self, spot: Spot, mut trial: Trial) -> Result<()> {
        let folder = self.folder_of(spot);
        (trial.version, trial.key) = (FORMAT, self.plan.key(spot));
        if trial.status != Status::Error {
            let total = trial.checks.len();
            let passed = trial.checks.iter().filter(|check| check.passed).count();
            let summary = json!({"passed": passed, "failed": total - passed, "total": total, "pass_rate": trial.score()});
            write_json(
                &folder.join("grading.json"),
                &json!({"assertion_results": trial.checks, "summary": summary}),
            )?;
            let timing = json!({"total_tokens": trial.tokens(), "duration_ms": (trial.seconds * 1000.0) as u64});
            write_json(&folder.join("timing.json"), &timing)?;
        }
        // Last, since it marks the trial as done.
        write_json(&folder.join(TRIAL), &trial)?;
        match trial.status {
            Status::Error => Ok(()),
            _ => remove(&folder.join(crate::replay::FILE)),
        }
    }

    /// The next run here starts afresh.
    pub fn finish(&self) -> Result<()> {
        write_json(&self.folder.join(PLAN), &Plan { is_finished: true, ..self.plan.clone() })
    }
}

fn read_plan(folder: &Path) -> Result<Plan> {
    let file = folder.join(PLAN);
    let refuse = |cause: String| Error::Usage(format!("{} {cause}", file.display()));
    let bytes = fs::read(&file).map_err(|error| {
        refuse(format!("cannot be read ({error}); name the folder that `gremio eval --out` wrote"))
    })?;
    let plan: Plan = serde_json::from_slice(&bytes)
        .map_err(|error| refuse(format!("is damaged ({error}); remove its folder")))?;
    let is_sound = |it: &crate::experiment::PlannedSuite| {
        it.folder.split('-').all(|word| slug(word) == word)
            && !it.variants.is_empty()
            && it.runs <= 10_000
    };
    match plan.version {
        FORMAT
            if plan.suites.iter().all(is_sound)
                && plan.shard.is_none_or(|shard| shard.count > 0) =>
        {
            Ok(plan)
        }
        ..=FORMAT => Err(refuse("is damaged; remove its folder".into())),
        _ => Err(refuse("is from a newer gremio; upgrade, or choose another folder".into())),
    }
}

fn read_trial(folder: &Path, key: &str) -> Option<Trial> {
    let trial: Trial = serde_json::from_slice(&fs::read(folder.join(TRIAL)).ok()?).ok()?;
    (trial.key == key).then_some(trial)
}

/// A file, a link or a whole folder, if it exists.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.map_err(cannot("remove", path))
}
