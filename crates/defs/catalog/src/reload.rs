//! Notices definitions that were added or changed while an agent works.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use crate::stamp::{CLOCK_LAG, changed_at, stamp};
use crate::{Catalog, Skill, ToolFile, dialect, resolve, shelf};

/// Every skill's file is looked at only this often for each skill, which is some twenty times the
/// cost of looking. A real model takes longer than that over any step.
const PAUSE_PER_SKILL: Duration = Duration::from_micros(50);

#[derive(Debug)]
pub(crate) struct Watch {
    since: SystemTime,
    /// Any change to these, or their removal, counts.
    pub paths: Vec<PathBuf>,
    /// The same, but looked at only as often as skills are.
    pub many: Vec<PathBuf>,
    /// Only a change to a harness's entry in these counts.
    pub layers: Vec<PathBuf>,
    last_thorough: Mutex<Instant>,
    /// The folders that were seen to hold no harness's entry, each with its stamp.
    barren: Mutex<HashMap<PathBuf, u64>>,
}

impl Watch {
    /// To be made before anything is read.
    pub fn start() -> Self {
        Self {
            since: SystemTime::now() - CLOCK_LAG,
            paths: Vec::new(),
            many: Vec::new(),
            layers: Vec::new(),
            last_thorough: Instant::now().into(),
            barren: Mutex::default(),
        }
    }

    /// Whether a folder holds a harness's entry. It is listed again only once it has changed.
    pub fn defines(&self, folder: &Path) -> bool {
        let now = stamp(folder);
        if self.barren.lock().is_ok_and(|barren| barren.get(folder) == Some(&now)) {
            return false;
        }
        let mut names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
        let defines = names.any(|name| dialect::entries().any(|it| name.eq_ignore_ascii_case(it)));
        if !defines && let Ok(mut barren) = self.barren.lock() {
            barren.insert(folder.into(), now);
        }
        defines
    }
}

/// `None` when it does not exist.
pub(crate) fn changed_since(path: &Path, since: SystemTime) -> Option<bool> {
    Some(changed_at(&path.metadata().ok()?) >= since)
}

impl Catalog {
    /// The catalog as it is on disk now, if that differs. `written` are the files that the agent has
    /// just written: in a trusted project, the tools among them are trusted too if it `may_run` code.
    pub fn refreshed(&self, written: &[PathBuf], may_run: bool) -> Option<Self> {
        let fresh = self.is_stale(written).then(|| self.reloaded(self.trust.clone()))?;
        let was_trusted = |file: &ToolFile| {
            self.tool_files().any(|old| old.trusted && old.origin.path == file.origin.path)
        };
        let is_its_work = |file: &&ToolFile| {
            written.iter().any(|path| {
                *path == resolve(&file.origin.path)
                    || (was_trusted(file) && file.sources.contains(path))
            })
        };
        let own = fresh.tool_files().filter(|file| may_run && !file.trusted).filter(is_its_work);
        let powers = own.filter_map(|file| file.power(&self.places)).collect::<Vec<_>>();
        let mut trust = self.trust.clone();
        Some(if trust.adopt(&self.places, &powers) { self.reloaded(trust) } else { fresh })
    }

    /// The shared ones, then those that skills and agents carry.
    pub fn tool_files(&self) -> impl Iterator<Item = &ToolFile> {
        let skills =
            self.skills.iter().chain(self.agents.iter().flat_map(|agent| &agent.own_skills));
        let agents = self.agents.iter().flat_map(|agent| &agent.own_tools);
        self.tools.iter().chain(skills.flat_map(|skill| &skill.tools)).chain(agents)
    }

    /// Whether a definition has changed on disk, or among the files that were just `written`.
    pub fn is_stale(&self, written: &[PathBuf]) -> bool {
        let Watch { since, paths, many, layers, last_thorough, .. } = &self.watch;
        let changed = |path: &Path| changed_since(path, *since) != Some(false);
        let gained = |folder: &PathBuf| {
            let mut entries = dialect::entries()
                .chain(["skills", "agents", "tools", "opencode"])
                .map(|name| folder.join(name));
            changed_since(folder, *since) == Some(true)
                && entries.any(|it| changed_since(&it, *since) == Some(true))
        };
        let count = self.skills.len() + self.docs.len();
        let is_due = last_thorough.lock().is_ok_and(|mut last| {
            let is_due = last.elapsed() >= PAUSE_PER_SKILL * count as u32 || count <= 20;
            *last = if is_due { Instant::now() } else { *last };
            is_due
        });
        // A file that the agent wrote is never left waiting, if it may be a skill's or a doc.
        let is_due = is_due || written.iter().any(|file| self.may_define(file));
        let is_as_read = |skill: &Skill| {
            !changed(&skill.origin.path) && !skill.folder.as_deref().is_some_and(changed)
        };
        let all_as_read = || {
            shelf::all(&self.skills, is_as_read)
                && shelf::all(&self.docs, is_as_read)
                && !many.iter().any(|path| changed(path))
        };
        layers.iter().any(gained)
            || paths.iter().any(|path| changed(path))
            || (is_due && !all_as_read())
    }

    fn may_define(&self, file: &Path) -> bool {
        let text = file.to_string_lossy().to_lowercase();
        let ends = |ending: &&str| text.ends_with(*ending);
        crate::doc::ENDINGS.iter().chain(&[".mdc", "/openai.yaml", "/openai.yml"]).any(ends)
            || text.contains("/tools/")
    }
}
