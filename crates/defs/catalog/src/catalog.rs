//! Everything that applies in one working directory.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::assembly::{self, Purpose};
use crate::expand::{self, Piece};
use crate::exported::ExportedCopies;
use crate::permission::RuleSet;
use crate::portability::Sort;
use crate::reload::Watch;
use crate::trust::{Trust, TrustItem};
use crate::{
    Agent, App, DisabledApp, Hook, Instruction, Kind, Origin, Places, Problem, Restrictions, Scope,
    Settings, SettingsError, Severity, Shadowed, Skill, ToolFile, builtin, find, is_env_file,
    resolve,
};

/// Every definition and setting that applies in one working directory. Skills, commands, docs and
/// agents are sorted by name.
#[derive(Debug)]
pub struct Catalog {
    pub places: Places,
    pub trust: Trust,
    pub skills: Vec<Skill>,
    pub commands: Vec<Skill>,
    pub docs: Vec<Skill>,
    pub agents: Vec<Agent>,
    /// The instruction files, from the widest scope to the most specific.
    pub instructions: Vec<Instruction>,
    /// The custom tools, the most specific first. Of two tools with one name, the first wins.
    pub tools: Vec<ToolFile>,
    pub apps: Vec<App>,
    /// The apps that a list of allowed, denied or disabled servers keeps from running.
    pub disabled_apps: Vec<DisabledApp>,
    /// The hooks of settings and plugins. Skills and agents hold their own.
    pub hooks: Vec<Hook>,
    pub restrictions: Restrictions,
    pub shadowed: Vec<Shadowed>,
    /// Exported copies whose source is gone. None of them is loaded.
    pub orphans: Vec<ExportedCopies>,
    /// Every folder that was looked for, whether or not it exists, with what it would hold.
    pub searched: Vec<(Sort, Origin)>,
    /// Skills that a setting switched off, each with the file that says so.
    pub disabled: Vec<(Skill, PathBuf)>,
    pub problems: Vec<Problem>,
    pub settings: Settings,
    /// The first setting that cannot be used. Nothing should run while there is one.
    pub settings_error: Option<SettingsError>,
    /// The rules of every settings file, from the widest scope to the most specific.
    pub rules: Vec<RuleSet>,
    /// The rules of the files that have changed since the run started. They can only restrict.
    pub(crate) changed_rules: Vec<RuleSet>,
    pub(crate) watch: Watch,
    /// The entries of [`Self::findable`] that have `paths`, which every step asks for.
    pub(crate) with_paths: OnceLock<Vec<usize>>,
    /// What was found to need trust while loading. Skills' bodies were not read then.
    pub(crate) loaded_trust_items: Vec<TrustItem>,
    /// The folders below the working directory whose definitions are included.
    pub(crate) below: BTreeSet<PathBuf>,
}

impl Catalog {
    /// The home directory in [`Self::of_project`].
    pub const NO_HOME: &str = "/dev/null/home";

    /// Reads every scope. It cannot fail: what is wrong with a file is among its `problems`.
    pub fn load(places: Places, trust: Trust) -> Self {
        assembly::assemble(places, trust, BTreeSet::new(), Purpose::Use)
    }

    /// What people wrote in the project's root, and nothing that export made of it. It is the same
    /// on every machine: nothing is trusted, and [`Places::home`] is a path that cannot exist.
    pub fn of_project(root: &Path) -> Self {
        let places = Places::new(Default::default(), Path::new(Self::NO_HOME), root);
        let places = Places { main_checkout: None, ..places };
        let trust = Trust::stored(&places);
        assembly::assemble(places, trust, BTreeSet::new(), Purpose::Export)
    }

    /// The catalog with what the folders that hold `files` define as well, if that is anything new.
    pub fn widened<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Option<Self> {
        let folders: BTreeSet<&Path> =
            files.into_iter().flat_map(|file| file.ancestors().skip(1)).collect();
        let mut below: BTreeSet<PathBuf> = folders
            .into_iter()
            .filter(|folder| self.is_unread_folder(folder) && self.watch.defines(folder))
            .map(PathBuf::from)
            .collect();
        if below.is_empty() {
            return None;
        }
        tracing::debug!(folders = below.len(), "a touched file lies below more definitions");
        below.extend(self.below.iter().cloned());
        Some(self.load_again(self.places.clone(), self.trust.clone(), below))
    }

    /// Whether a folder is the project's own, and has not been read for definitions.
    fn is_unread_folder(&self, folder: &Path) -> bool {
        let Ok(inside) = folder.strip_prefix(&self.places.root) else { return false };
        let is_foreign =
            |name: &OsStr| name == "node_modules" || name.as_encoded_bytes().starts_with(b".");
        !inside.iter().any(is_foreign)
            && !self.places.cwd.starts_with(folder)
            && !self.below.contains(folder)
    }

    /// The definitions as they are on disk now, under the same settings.
    pub fn reloaded(&self, trust: Trust) -> Self {
        self.load_again(self.places.clone(), trust, self.below.clone())
    }

    /// What applies in another checkout of the project, or for another member of a server, under
    /// the same settings.
    pub fn moved_to(&self, places: Places) -> Self {
        self.load_again(places, self.trust.clone(), BTreeSet::new())
    }

    /// Settings, rules, hooks and apps are fixed when a run starts, so that no agent can change its
    /// own. Only the rest is taken from the disk, and new rules as far as they restrict.
    fn load_again(&self, places: Places, trust: Trust, below: BTreeSet<PathBuf>) -> Self {
        let is_moved = places.root != self.places.root;
        let fresh = assembly::assemble(places, trust, below, Purpose::Use);
        let is_new = |set: &&RuleSet| {
            let is_from_below =
                fresh.below.iter().any(|folder| set.origin.path.starts_with(folder));
            !is_from_below && !self.rules.iter().any(|known| known.reads_like(set))
        };
        let changed_rules = if is_moved {
            self.changed_rules.clone()
        } else {
            fresh.rules.iter().filter(is_new).cloned().collect()
        };
        Self {
            changed_rules,
            settings: self.settings.clone(),
            rules: self.rules.clone(),
            hooks: self.hooks.clone(),
            apps: self.apps.clone(),
            disabled_apps: self.disabled_apps.clone(),
            restrictions: self.restrictions.clone(),
            ..fresh
        }
    }

    /// The problems to name at start, and how many more there are. All that are about restrictions
    /// come first and are never cut, and `most` others follow. Those with a `skipped` code are left
    /// out.
    pub fn problems_at_start(&self, most: usize, skipped: &[&str]) -> (Vec<&Problem>, usize) {
        let wanted = self.problems.iter().filter(|problem| !skipped.contains(&problem.code));
        let (mut shown, others): (Vec<&Problem>, Vec<&Problem>) =
            wanted.partition(|problem| problem.is_restriction);
        shown.extend(others.iter().take(most));
        (shown, others.len().saturating_sub(most))
    }

    /// Adds the apps that an editor hands over, in place of those of their names.
    pub fn add_given_apps(&mut self, given: &[App]) {
        let (allowed, disabled) = self.restrictions.partition_apps(given.to_vec(), &self.places);
        self.apps.retain(|app| allowed.iter().all(|given| given.name != app.name));
        self.apps.extend(allowed);
        self.disabled_apps.extend(disabled);
    }

    /// The skill or command that `/name` runs: the more specific, and in one folder the skill,
    /// except that OpenCode lets its commands win.
    pub fn invocable(&self, name: &str) -> Option<&Skill> {
        Self::preferred([find(&self.commands, name), find(&self.skills, name)], name)
    }

    /// Like [`Self::invocable`], but by its own name alone, which is quick among thousands.
    pub fn invocable_exactly(&self, name: &str) -> Option<&Skill> {
        let found = [&self.commands, &self.skills].map(|all| {
            let index = all.binary_search_by(|skill| skill.name.as_str().cmp(name)).ok()?;
            all.get(index)
        });
        Self::preferred(found, name)
    }

    fn preferred<'a>(found: [Option<&'a Skill>; 2], name: &str) -> Option<&'a Skill> {
        let rank = |skill: &&Skill| {
            let conventions = &skill.origin.dialect.harness().conventions;
            let yields = skill.kind == Kind::Command && !conventions.commands_win_over_skills;
            (!skill.user_invocable, skill.name != name, skill.origin.layer, yields)
        };
        found.into_iter().flatten().min_by_key(rank)
    }

    /// Finds an agent by any of its names.
    pub fn agent(&self, name: &str) -> Option<&Agent> {
        find(&self.agents, name)
    }

    /// Finds an agent that a file or a model names, perhaps by another harness's name for a
    /// built-in one.
    pub fn agent_meant(&self, name: &str) -> Option<&Agent> {
        find(&self.agents, name).or_else(|| find(&self.agents, builtin::agent_name(name)))
    }

    /// The agent that runs a skill in a thread of its own. One that is named but missing may have
    /// been a restriction, so the read-only agent stands in for it.
    pub fn fork_agent(&self, skill: &Skill) -> Option<&Agent> {
        self.agent_meant(skill.agent.as_deref().unwrap_or("general"))
            .or_else(|| self.agent("explore"))
    }

    /// The error that kept a file or folder of this name from loading.
    pub fn failure_of(&self, name: &str) -> Option<&Problem> {
        let is_named = |path: &Path| {
            let file = path.file_name().unwrap_or_default().to_string_lossy();
            file.split('.').next() == Some(name)
                || path.with_extension("").ends_with(name)
                || path.parent().is_some_and(|parent| parent.ends_with(name))
        };
        self.problems.iter().find(|problem| {
            (problem.severity == Severity::Error || problem.code == "not-an-agent")
                && is_named(&problem.path)
        })
    }

    /// What a skill's `allowed-tools`, `disallowed-tools`, `hosts` and `credentials` mean in this
    /// project.
    pub fn rules_of(&self, skill: &Skill) -> RuleSet {
        let mut rules = skill.tool_rules(&self.places);
        rules.allow_declared(&skill.access);
        let item = TrustItem::to_grant(skill, &self.places);
        rules.trusted = item.is_none_or(|item| self.trust.covers(&item));
        rules
    }

    /// Everything in the project that needs trust. This reads the body of every skill that may hold
    /// some.
    pub fn trust_items(&self) -> Vec<TrustItem> {
        let mut items = self.loaded_trust_items.clone();
        for agent in &self.agents {
            let Some(origin) = &agent.models_origin else { continue };
            for model in &agent.models {
                items.extend(TrustItem::to_use_model(origin, model, &self.places));
            }
        }
        let carried = self.agents.iter().flat_map(|agent| &agent.own_skills);
        let all = self.skills.iter().chain(&self.commands).chain(carried);
        for skill in all.filter(|skill| skill.origin.scope == Scope::Project) {
            items.extend(self.trust_items_of(skill));
        }
        items.sort_by(|one, other| (&one.path, &one.what).cmp(&(&other.path, &other.what)));
        items.dedup();
        items
    }

    fn trust_items_of(&self, skill: &Skill) -> Vec<TrustItem> {
        let places = &self.places;
        let mut items = Vec::new();
        if skill.grants() {
            items.extend(TrustItem::to_grant(skill, places));
        }
        if let Some(model) = &skill.model {
            items.extend(TrustItem::to_use_model(&skill.origin, model, places));
        }
        if skill.keeps_secrets_masked {
            return items;
        }
        let body = skill.body().unwrap_or_default();
        for piece in expand::expand(&body, &skill.syntax, "", &skill.variables(places)) {
            items.extend(match piece {
                Piece::Text(_) => None,
                Piece::Shell(shell) => TrustItem::to_run(skill, &shell.written, places),
                Piece::File { path, .. } => self
                    .referenced(skill, &path)
                    .and_then(|real| self.trust_item_to_include(skill, &real)),
            });
        }
        items
    }

    /// The trust that a skill needs to include a file. Its own files need none, wherever its folder
    /// is linked from.
    pub fn trust_item_to_include(&self, skill: &Skill, real: &Path) -> Option<TrustItem> {
        let is_own = skill.folder.as_ref().is_some_and(|folder| real.starts_with(folder));
        if is_own && !is_env_file(real) {
            return None;
        }
        TrustItem::to_read(&skill.origin, real, &self.places)
    }

    /// The real file or folder that an `@path` in a skill or command names, if there is one.
    pub fn referenced(&self, skill: &Skill, written: &str) -> Option<PathBuf> {
        let bases = skill.folder.iter().chain([&self.places.cwd, &self.places.root]);
        let mut paths = bases.map(|base| self.places.absolute(written, base));
        // `@test` is a tag more often than a folder, unless it is written as a path.
        let path = paths.find(|path| path.is_file() || (path.is_dir() && written.contains('/')))?;
        Some(resolve(&path))
    }
}
