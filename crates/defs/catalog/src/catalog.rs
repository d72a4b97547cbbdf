//! Everything that applies in one working directory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cascade::settle;
use crate::expand::{self, Piece};
use crate::exported::ExportedCopies;
use crate::loader::{Loader, Switch};
use crate::permission::RuleSet;
use crate::portability::Sort;
use crate::reload::Watch;
use crate::source::Layer;
use crate::text_file;
use crate::trust::{Trust, TrustItem};
use crate::{
    Agent, App, Dialect, DisabledApp, Hook, Instruction, Origin, Places, Problem, Restrictions,
    Scope, Settings, SettingsError, Shadowed, Skill, ToolFile, ToolKind, agent, dialect, find,
    resolve,
};

/// Skills, commands, docs and agents are sorted by name.
#[derive(Debug)]
pub struct Catalog {
    pub places: Places,
    pub trust: Trust,
    pub skills: Vec<Skill>,
    pub commands: Vec<Skill>,
    pub docs: Vec<Skill>,
    pub agents: Vec<Agent>,
    /// From the widest scope to the most specific.
    pub instructions: Vec<Instruction>,
    /// The most specific first; of two tools with one name, the first wins.
    pub tools: Vec<ToolFile>,
    pub apps: Vec<App>,
    /// Those that a list of allowed, denied or disabled servers keeps from running.
    pub disabled_apps: Vec<DisabledApp>,
    /// Those of settings and plugins. Skills and agents hold their own.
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
    pub settings_error: Option<SettingsError>,
    /// The rules of every settings file, from the widest scope to the most specific.
    pub rules: Vec<RuleSet>,
    pub(crate) watch: Watch,
    /// The entries of [`Self::findable`] that have `paths`, which every step asks for.
    pub(crate) with_paths: std::sync::OnceLock<Vec<usize>>,
    powers: Vec<TrustItem>,
    below: BTreeSet<PathBuf>,
}

impl Catalog {
    /// The home directory in [`Self::of_project`].
    pub const NO_HOME: &str = "/dev/null/home";

    pub fn load(places: Places, trust: Trust) -> Self {
        Self::load_with(places, trust, BTreeSet::new())
    }

    /// The catalog with what the folders that hold `files` define as well, if that is anything new.
    pub fn widened<'a>(&self, files: impl IntoIterator<Item = &'a PathBuf>) -> Option<Self> {
        let Places { root, cwd, .. } = &self.places;
        let is_new = |folder: &&Path| {
            let borrowed = |name: &std::ffi::OsStr| {
                name == "node_modules" || name.as_encoded_bytes().starts_with(b".")
            };
            let inside = folder.strip_prefix(root).is_ok_and(|it| !it.iter().any(borrowed));
            inside && !cwd.starts_with(folder) && !self.below.contains(*folder)
        };
        let folders: BTreeSet<&Path> =
            files.into_iter().flat_map(|file| file.ancestors().skip(1)).collect();
        let mut below: BTreeSet<PathBuf> = folders
            .into_iter()
            .filter(is_new)
            .filter(|folder| self.watch.defines(folder))
            .map(PathBuf::from)
            .collect();
        (!below.is_empty()).then(|| {
            below.extend(self.below.iter().cloned());
            self.inherited_by(Self::load_with(self.places.clone(), self.trust.clone(), below))
        })
    }

    /// Under the same settings.
    pub fn reloaded(&self, trust: Trust) -> Self {
        self.inherited_by(Self::load_with(self.places.clone(), trust, self.below.clone()))
    }

    /// Settings, rules, hooks and apps are fixed when a run starts, so that no agent can change its own.
    fn inherited_by(&self, next: Self) -> Self {
        let Self { settings, rules, hooks, apps, disabled_apps, restrictions, .. } = self;
        Self {
            settings: settings.clone(),
            rules: rules.clone(),
            hooks: hooks.clone(),
            apps: apps.clone(),
            disabled_apps: disabled_apps.clone(),
            restrictions: restrictions.clone(),
            ..next
        }
    }

    /// What people wrote in the project's root, and nothing that export made of it. It is the same
    /// on every machine: nothing is trusted, and [`Places::home`] is a path that cannot exist.
    pub fn of_project(root: &Path) -> Self {
        let places = Places::new(Default::default(), Path::new(Self::NO_HOME), root);
        let places = Places { main_checkout: None, ..places };
        let trust = Trust::stored(&places);
        Self::assemble(places, trust, BTreeSet::new(), true)
    }

    fn load_with(places: Places, trust: Trust, below: BTreeSet<PathBuf>) -> Self {
        Self::assemble(places, trust, below, false)
    }

    fn assemble(places: Places, trust: Trust, below: BTreeSet<PathBuf>, for_export: bool) -> Self {
        let mut watch = Watch::start();
        let mut loader = Loader::new(&places, &trust);
        let mut layers = layers(&places, &below);
        layers.retain(|layer| !for_export || layer.scope == Scope::Project);
        loader.copies.hides_all = for_export;
        dialect::find_all(&mut loader, &layers);
        let variables = loader.settings.read_variables(&places);
        loader.add_docs(&layers);
        loader.read_sources();
        loader.skills.retain(|skill| !places.is_fenced_off(&skill.origin.path));
        let mut shadowed = Vec::new();
        let mut agents = agent::settle(&mut loader, &mut shadowed);
        correct_keys(&mut loader, &mut agents);
        let Loader { mut problems, mut settings, gate, rules, switches, pinned, seen, .. } = loader;
        drop(seen);
        let mut skills = settle(loader.skills, "skill", &mut shadowed);
        let mut commands = settle(loader.commands, "command", &mut shadowed);
        let mut docs = settle(loader.docs, "doc", &mut shadowed);
        let named = switches.iter().map(|(name, _, file)| (name, file));
        // A wider scope may name skills that other projects have, but a project knows its own.
        for (name, file) in named
            .chain(pinned.iter().map(|(name, file)| (name, file)))
            .filter(|(_, it)| it.ends_with("gremio.toml") && it.starts_with(&places.root))
        {
            if [&skills, &commands, &docs].iter().all(|all| find(all, name).is_none()) {
                let message = format!("there is no skill `{name}` to switch; check its spelling");
                problems.push(
                    Problem::warning(file, "unknown-skill", message)
                        .at(crate::config::line_of(file, name)),
                );
            }
        }
        let disabled = [&mut skills, &mut commands, &mut docs]
            .map(|all| switch(all, &switches, &pinned))
            .concat();
        // People give every harness the same servers, so a second entry is no news.
        let (apps, mut disabled_apps) = loader.restrictions.screen_apps(loader.apps, &places);
        let mut apps = settle(apps, "app", &mut Vec::new());
        apps.retain(|app| app.enabled);
        let idle: Vec<TrustItem> =
            disabled_apps.iter().filter_map(|disabled| disabled.app.power(&places)).collect();
        disabled_apps.retain(|disabled| apps.iter().all(|app| app.name != disabled.app.name));
        disabled_apps
            .sort_by_key(|disabled| (disabled.app.name.clone(), disabled.app.origin.layer));
        disabled_apps.dedup_by(|next, first| next.app.name == first.app.name);
        let Loader { tools, hooks, restrictions, searched, .. } = loader;
        watch.layers = layers
            .into_iter()
            .map(|layer| layer.folder)
            .chain([places.config_home.clone()])
            .collect();
        watch.many = loader.watched_sparingly;
        watch.paths = loader.watched;
        watch.paths.sort();
        watch.paths.dedup();
        watch.paths.retain(|path| !watch.layers.contains(path) && path.exists());
        let mut instructions = loader.instructions.all;
        // A folder below the working directory is the most specific of all for the files in it.
        let is_below = |file: &Instruction| below.iter().any(|it| file.origin.path.starts_with(it));
        instructions.sort_by_key(|instruction| {
            (is_below(instruction), usize::MAX - instruction.origin.layer)
        });

        settings.default_agent = settings.default_agent.or(loader.default_agent);
        let settings_error = loader.settings_error.or(variables.err());
        let mut powers = gate.powers;
        powers.retain(|power| !idle.contains(power));
        problems.extend(
            powers
                .iter()
                .filter(|power| !power.is_idle && !trust.covers(power))
                .map(TrustItem::problem),
        );
        problems.extend(shadowed.iter().map(|Shadowed { name, kind, origin, by }| {
            let winner = places.show(&by.path);
            let message =
                format!("the {kind} `{name}` is shadowed by {winner}; rename one to use both");
            Problem::warning(&origin.path, "shadowed", message)
        }));
        // Export is about to remove them.
        let orphans = if for_export { Vec::new() } else { loader.copies.orphans };
        problems.extend(orphans.iter().map(|orphan| orphan.problem(&places)));
        problems.sort_by(|a, b| (a.severity, &a.path, a.line).cmp(&(b.severity, &b.path, b.line)));
        problems.dedup();
        Self {
            places,
            trust,
            skills,
            commands,
            docs,
            agents,
            instructions,
            tools,
            apps,
            disabled_apps,
            hooks,
            restrictions,
            watch,
            shadowed,
            orphans,
            searched,
            disabled,
            problems,
            settings,
            settings_error,
            rules,
            with_paths: Default::default(),
            powers,
            below,
        }
    }

    /// The problems to name at start, and how many more there are. All that are about restrictions
    /// come first and are never cut; `most` others follow. Those with a `skipped` code are left out.
    pub fn problems_at_start(&self, most: usize, skipped: &[&str]) -> (Vec<&Problem>, usize) {
        let wanted = self.problems.iter().filter(|problem| !skipped.contains(&problem.code));
        let (mut shown, others): (Vec<&Problem>, Vec<&Problem>) =
            wanted.partition(|problem| problem.is_restriction);
        shown.extend(others.iter().take(most));
        (shown, others.len().saturating_sub(most))
    }

    /// Adds the apps that an editor hands over, in place of those of their names.
    pub fn add_given_apps(&mut self, given: &[App]) {
        let (allowed, disabled) = self.restrictions.screen_apps(given.to_vec(), &self.places);
        self.apps.retain(|app| allowed.iter().all(|given| given.name != app.name));
        self.apps.extend(allowed);
        self.disabled_apps.extend(disabled);
    }

    /// The skill or command that `/name` runs: the more specific, and in one folder the skill,
    /// except that OpenCode lets its commands win.
    pub fn invocable(&self, name: &str) -> Option<&Skill> {
        Self::preferred([find(&self.commands, name), find(&self.skills, name)], name)
    }

    /// The same by its own name alone, which is quick among thousands.
    pub fn invocable_exactly(&self, name: &str) -> Option<&Skill> {
        let both = [&self.commands, &self.skills];
        Self::preferred(
            both.map(|all| all.get(all.binary_search_by(|it| (*it.name).cmp(name)).ok()?)),
            name,
        )
    }

    fn preferred<'a>(found: [Option<&'a Skill>; 2], name: &str) -> Option<&'a Skill> {
        let rank = |skill: &&Skill| {
            let yields =
                skill.kind == crate::Kind::Command && skill.origin.dialect != Dialect::OpenCode;
            (!skill.user_invocable, skill.name != name, skill.origin.layer, yields)
        };
        found.into_iter().flatten().min_by_key(rank)
    }

    pub fn agent(&self, name: &str) -> Option<&Agent> {
        find(&self.agents, name)
    }

    /// For names from files and models, which may be another harness's for a built-in agent.
    pub fn agent_meant(&self, name: &str) -> Option<&Agent> {
        find(&self.agents, name).or_else(|| find(&self.agents, crate::builtin::meant(name)))
    }

    /// The agent that runs a skill in a thread of its own. One that is named but missing may have
    /// been a restriction, so the read-only agent stands in for it.
    pub fn fork_agent(&self, skill: &Skill) -> Option<&Agent> {
        self.agent_meant(skill.agent.as_deref().unwrap_or("general"))
            .or_else(|| self.agent("explore"))
    }

    /// What applies in another checkout of the project, or for another member of a server, under the same settings.
    pub fn moved_to(&self, places: Places) -> Self {
        self.inherited_by(Self::load(places, self.trust.clone()))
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
            (problem.severity == crate::Severity::Error || problem.code == "not-an-agent")
                && is_named(&problem.path)
        })
    }

    /// What a skill's `allowed-tools` and `disallowed-tools` mean in this project.
    pub fn rules_of(&self, skill: &Skill) -> RuleSet {
        let mut rules = skill.rules(&self.places);
        rules.trusted =
            TrustItem::to_allow(&rules, &self.places).is_none_or(|it| self.trust.covers(&it));
        rules
    }

    /// Everything in the project that needs trust. This reads the body of every skill that may hold some.
    pub fn trust_items(&self) -> Vec<TrustItem> {
        let places = &self.places;
        let mut powers = self.powers.clone();
        for agent in &self.agents {
            let Some(origin) = &agent.models_origin else { continue };
            let power = |model: &String| TrustItem::to_use_model(origin, model, places);
            powers.extend(agent.models.iter().filter_map(power));
        }
        let carried = self.agents.iter().flat_map(|agent| &agent.own_skills);
        let all = self.skills.iter().chain(&self.commands).chain(carried);
        for skill in all.filter(|skill| skill.origin.scope == Scope::Project) {
            powers.extend(
                skill.grants().then(|| TrustItem::to_allow(&skill.rules(places), places)).flatten(),
            );
            let model = skill.model.as_ref();
            powers.extend(
                model.and_then(|model| TrustItem::to_use_model(&skill.origin, model, places)),
            );
            let body =
                if skill.is_inert { String::new() } else { skill.body().unwrap_or_default() };
            for piece in expand::expand(&body, &skill.syntax, "", &skill.variables(places)) {
                powers.extend(match piece {
                    Piece::Text(_) => None,
                    Piece::Shell(shell) => TrustItem::to_run(skill, &shell.written, places),
                    Piece::File { path, .. } => self
                        .referenced(skill, &path)
                        .and_then(|real| self.power_to_include(skill, &real)),
                });
            }
        }
        powers.sort_by(|a, b| (&a.path, &a.what).cmp(&(&b.path, &b.what)));
        powers.dedup();
        powers
    }

    /// A skill's own files need no trust, wherever its folder is linked from.
    pub fn power_to_include(&self, skill: &Skill, real: &Path) -> Option<TrustItem> {
        let own = skill.folder.as_ref().is_some_and(|folder| real.starts_with(folder))
            && !crate::is_env_file(real);
        TrustItem::to_read(&skill.origin, real, &self.places).filter(|_| !own)
    }

    /// The real file or folder that an `@path` in a skill or command names, if there is one.
    pub fn referenced(&self, skill: &Skill, written: &str) -> Option<PathBuf> {
        let bases = skill.folder.iter().chain([&self.places.cwd, &self.places.root]);
        let mut paths = bases.map(|base| self.places.absolute(written, base));
        // `@test` is a tag more often than a folder, unless it is written as a path.
        paths
            .find(|path| path.is_file() || (path.is_dir() && written.contains('/')))
            .map(|it| resolve(&it))
    }
}

/// Checks the keys of every rule, now that the custom tools are known.
fn correct_keys(loader: &mut Loader, agents: &mut [Agent]) {
    let carried = agents.iter().flat_map(|agent| &agent.own_skills);
    let of_skills = loader.skills.iter().chain(carried).flat_map(|skill| &skill.tools);
    let of_agents = agents.iter().flat_map(|agent| &agent.own_tools);
    let files: Vec<&ToolFile> = loader.tools.iter().chain(of_skills).chain(of_agents).collect();
    let names: Vec<String> = files.iter().map(|file| file.name.clone()).collect();
    let modules: Vec<PathBuf> = files
        .iter()
        .filter(|file| file.kind != ToolKind::Script)
        .map(|file| file.origin.path.clone())
        .collect();
    // A plugin's tools, and the permissions that a module asks for, are known only once it runs,
    // but their names are in its text.
    let is_custom = |name: &str| {
        names.iter().any(|known| known == name)
            || modules
                .iter()
                .any(|path| text_file::read(path).is_ok_and(|code| code.contains(name)))
    };
    for rules in loader.rules.iter_mut().chain(agents.iter_mut().flat_map(|agent| &mut agent.rules))
    {
        rules.correct_keys(&is_custom, &mut loader.problems);
    }
}

/// From the widest scope to the most specific. Indexes leave a gap above the root for the folders
/// that hold the repository.
fn layers(places: &Places, below: &BTreeSet<PathBuf>) -> Vec<Layer> {
    let mut folders = vec![
        (Scope::Org, places.org.clone(), None),
        (Scope::User, places.user_scope().into(), None),
    ];
    let inside = |folder: &Path| folder.strip_prefix(&places.root).unwrap_or(folder).to_path_buf();
    folders.extend(
        below.iter().map(|it| (Scope::Project, it.clone(), Some(inside(it).display().to_string()))),
    );
    let mut chain: Vec<&Path> =
        places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root)).collect();
    chain.reverse();
    if let Some(main) = &places.main_checkout {
        let mirrored = chain.iter().map(|folder| main.join(inside(folder)).components().collect());
        folders.extend(mirrored.map(|folder| (Scope::Project, folder, None)));
    }
    folders.extend(chain.iter().map(|folder| (Scope::Project, folder.to_path_buf(), None)));
    let count = folders.len();
    let layer = |(position, (scope, folder, prefix))| Layer {
        index: 2 * (count - position),
        scope,
        folder,
        prefix,
    };
    folders.into_iter().enumerate().map(layer).collect()
}

/// Applies the pins and the last switch that names each skill, and takes out those that are off.
fn switch(
    skills: &mut Vec<Skill>,
    switches: &[(String, Switch, PathBuf)],
    pinned: &[(String, PathBuf)],
) -> Vec<(Skill, PathBuf)> {
    let mut disabled = Vec::new();
    skills.retain_mut(|skill| {
        let names = |name: &String| {
            let path = Path::new(name);
            let is_its_path = path.is_absolute()
                && [Some(path), path.parent()].contains(&skill.folder.as_deref());
            is_its_path || name.eq_ignore_ascii_case(&skill.name) || skill.aliases.contains(name)
        };
        let switch = switches.iter().rfind(|(name, ..)| names(name));
        skill.is_pinned = pinned.iter().any(|(name, _)| names(name));
        skill.is_listed |= skill.is_pinned;
        match switch {
            None | Some((_, Switch::On, _)) => {}
            Some((_, Switch::NameOnly, _)) => skill.name_only = true,
            Some((_, Switch::UserOnly, _)) => skill.model_invocable = false,
            Some((_, Switch::Off, file)) => {
                disabled.push((skill.clone(), file.clone()));
                return false;
            }
        }
        true
    });
    disabled
}
