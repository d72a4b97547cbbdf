//! Notices definitions that were added or changed while an agent works.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use gremio_sys::lock;

use crate::stamp::{CLOCK_LAG, changed_at, stamp};
use crate::{Catalog, Skill, ToolFile, doc, harness, parallel, resolve};

/// Every skill's file is looked at only this often for each skill, which is some twenty times the
/// cost of looking. A real model takes longer than that over any step.
const PAUSE_PER_SKILL: Duration = Duration::from_micros(50);

/// Up to this many skills and docs, all are looked at every time.
const FEW_SKILLS: usize = 20;
/// Besides the harnesses' own entries, these may appear in a scope's folder.
const OTHER_ENTRIES: [&str; 6] =
    ["skills", "agents", "tools", "gremio.toml", "opencode.json", "opencode.jsonc"];

/// The places whose change makes a catalog stale.
#[derive(Debug)]
pub(crate) struct Watch {
    since: SystemTime,
    /// Any change to these paths, or their removal, counts.
    pub paths: Vec<PathBuf>,
    /// Any change to these counts too, but they are looked at only as often as skills are.
    pub many: Vec<PathBuf>,
    /// Only a change to a harness's entry in these folders counts.
    pub layers: Vec<PathBuf>,
    last_thorough_look: Mutex<Instant>,
    /// The folders that were seen to hold no harness's entry, each with its stamp.
    without_definitions: Mutex<HashMap<PathBuf, u64>>,
}

impl Watch {
    /// Starts the clock, which must be done before anything is read.
    pub fn start() -> Self {
        Self {
            since: SystemTime::now() - CLOCK_LAG,
            paths: Vec::new(),
            many: Vec::new(),
            layers: Vec::new(),
            last_thorough_look: Instant::now().into(),
            without_definitions: Mutex::default(),
        }
    }

    /// Whether a folder holds a harness's entry. It is listed again only once it has changed.
    pub fn defines(&self, folder: &Path) -> bool {
        let now = stamp(folder);
        if lock(&self.without_definitions).get(folder) == Some(&now) {
            return false;
        }
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if harness::entry_names().any(|known| name.eq_ignore_ascii_case(known)) {
                return true;
            }
        }
        lock(&self.without_definitions).insert(folder.into(), now);
        false
    }

    /// Whether a path has changed or is gone.
    fn has_changed(&self, path: &Path) -> bool {
        changed_since(path, self.since) != Some(false)
    }

    /// Whether a scope's folder has a new or changed entry that may hold definitions.
    fn has_new_entry(&self, folder: &Path) -> bool {
        let is_new = |path: &Path| changed_since(path, self.since) == Some(true);
        let in_config = harness::Harness::all().filter_map(|harness| harness.config_folder);
        let mut entries = harness::entry_names().chain(OTHER_ENTRIES).chain(in_config);
        is_new(folder) && entries.any(|name| is_new(&folder.join(name)))
    }

    /// Whether it is time to look at each of so many skills. If so, the next pause starts.
    fn take_thorough_look(&self, skills: usize) -> bool {
        let mut last = lock(&self.last_thorough_look);
        let is_due = skills <= FEW_SKILLS || last.elapsed() >= PAUSE_PER_SKILL * skills as u32;
        if is_due {
            *last = Instant::now();
        }
        is_due
    }
}

/// Whether a path has changed since a moment, or `None` when it does not exist.
pub(crate) fn changed_since(path: &Path, since: SystemTime) -> Option<bool> {
    Some(changed_at(&path.metadata().ok()?) >= since)
}

impl Catalog {
    /// The catalog as it is on disk now, if that differs. `written` are the files that the agent
    /// has just written. In a trusted project, the tools among them are trusted too, if the agent
    /// `may_run` code.
    pub fn refreshed(&self, written: &[PathBuf], may_run: bool) -> Option<Self> {
        if !self.is_stale(written) {
            return None;
        }
        tracing::debug!("a definition has changed");
        let fresh = self.reloaded(self.trust.clone());
        if !may_run {
            return Some(fresh);
        }
        let waiting = fresh.tool_files().filter(|file| !file.trusted);
        let own = waiting.filter(|file| self.is_work_of_agent(file, written));
        let items: Vec<_> = own.filter_map(|file| file.trust_item(&self.places)).collect();
        let mut trust = self.trust.clone();
        Some(if trust.adopt(&self.places, &items) { self.reloaded(trust) } else { fresh })
    }

    /// Whether the agent wrote a tool, or a file that a trusted tool imports.
    fn is_work_of_agent(&self, file: &ToolFile, written: &[PathBuf]) -> bool {
        if written.contains(&resolve(&file.origin.path)) {
            return true;
        }
        written.iter().any(|path| file.sources.contains(path))
            && self.tool_files().any(|old| old.trusted && old.origin.path == file.origin.path)
    }

    /// Every custom tool's file: the shared ones, then those that skills and agents carry.
    pub fn tool_files(&self) -> impl Iterator<Item = &ToolFile> {
        let skills =
            self.skills.iter().chain(self.agents.iter().flat_map(|agent| &agent.own_skills));
        let agents = self.agents.iter().flat_map(|agent| &agent.own_tools);
        self.tools.iter().chain(skills.flat_map(|skill| &skill.tools)).chain(agents)
    }

    /// Whether a definition has changed on disk, or among the files that were just `written`.
    pub fn is_stale(&self, written: &[PathBuf]) -> bool {
        let watch = &self.watch;
        // A file that the agent wrote is never left waiting, if it may be a skill's or a doc.
        let is_thorough = watch.take_thorough_look(self.skills.len() + self.docs.len())
            || written.iter().any(|file| may_define(file));
        watch.layers.iter().any(|folder| watch.has_new_entry(folder))
            || watch.paths.iter().any(|path| watch.has_changed(path))
            || (is_thorough && self.has_changed_skills())
    }

    /// The catalog as it is on disk now, if a settings file may have come or changed.
    pub fn with_changed_settings(&self) -> Option<Self> {
        let has_changed = self.restrictions.files.iter().any(|file| self.watch.has_changed(file))
            || self.watch.layers.iter().any(|folder| self.watch.has_new_entry(folder));
        has_changed.then(|| self.reloaded(self.trust.clone()))
    }

    fn has_changed_skills(&self) -> bool {
        let has_changed = |path: &Path| self.watch.has_changed(path);
        let is_as_read = |skill: &Skill| {
            !has_changed(&skill.origin.path) && !skill.folder.as_deref().is_some_and(has_changed)
        };
        !parallel::all(&self.skills, is_as_read)
            || !parallel::all(&self.docs, is_as_read)
            || self.watch.many.iter().any(|path| has_changed(path))
    }
}

/// Whether a file's name is one that a definition could have.
fn may_define(file: &Path) -> bool {
    let path = file.to_string_lossy().to_lowercase();
    let mut endings = doc::ENDINGS.iter().chain(&[".mdc", "/openai.yaml", "/openai.yml"]);
    endings.any(|ending| path.ends_with(ending)) || path.contains("/tools/")
}
