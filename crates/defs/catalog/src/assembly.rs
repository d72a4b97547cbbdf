//! Builds a [`Catalog`]: decides which folders are read, and settles what was found in them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::cascade::keep_most_specific;
use crate::harness::finder;
use crate::loader::{Loader, Switch};
use crate::reload::Watch;
use crate::source::Layer;
use crate::trust::{Trust, TrustItem};
use crate::{
    Agent, App, Catalog, DisabledApp, Instruction, Places, Problem, Scope, Shadowed, Skill,
    ToolFile, ToolKind, agent, agreed, config, find, text_file,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Purpose {
    Use,
    /// Only the project is read, and none of the copies that export made.
    Export,
}

/// `below` are the folders under the working directory to read as well.
pub(crate) fn assemble(
    places: Places,
    trust: Trust,
    below: BTreeSet<PathBuf>,
    purpose: Purpose,
) -> Catalog {
    let started = Instant::now();
    let mut watch = Watch::start();
    let mut layers = layers(&places, &below);
    let mut loader = Loader::new(&places, &trust);
    if purpose == Purpose::Export {
        layers.retain(|layer| layer.scope == Scope::Project);
        loader.copies.hides_all = true;
    }

    // Settings come first, since they say where docs are.
    finder::find_all(&mut loader, &layers);
    let invalid_variable = loader.settings.read_variables(&places).err();
    loader.add_docs(&layers);
    loader.read_sources();
    loader.skills.retain(|skill| !places.is_hidden_by_limits(&skill.origin.path));

    let mut shadowed = Vec::new();
    let mut agents = agent::build_all(&mut loader, &mut shadowed);
    correct_keys(&mut loader, &mut agents);
    let Loader { mut problems, mut settings, gate, rules, switches, pinned, seen, .. } = loader;
    // With thousands of skills, this lowers the peak of memory.
    drop(seen);
    let mut skills = keep_most_specific(loader.skills, "skill", &mut shadowed);
    let mut commands = keep_most_specific(loader.commands, "command", &mut shadowed);
    let mut docs = keep_most_specific(loader.docs, "doc", &mut shadowed);
    let carried = agents.iter_mut().flat_map(|agent| &mut agent.own_skills);
    let all_skills = skills.iter_mut().chain(&mut commands).chain(carried);
    agreed::withhold_the_rest(all_skills, &places, &mut problems);
    let switches = Switches { switches, pinned };
    problems.extend(switches.unknown_names([&skills, &commands, &docs], &places));
    let disabled = [&mut skills, &mut commands, &mut docs].map(|all| switches.apply(all)).concat();

    let (apps, refused_apps) = loader.restrictions.partition_apps(loader.apps, &places);
    // An app that may not run anyway needs no trust.
    let moot: Vec<TrustItem> =
        refused_apps.iter().filter_map(|refused| refused.app.trust_item(&places)).collect();
    let mut trust_items = gate.items;
    trust_items.retain(|item| !moot.contains(item));
    let (apps, disabled_apps) = one_app_for_each_name(apps, refused_apps);

    watch.layers = layers.into_iter().map(|layer| layer.folder).collect();
    watch.layers.push(places.config_home.clone());
    watch.many = loader.watched_sparingly;
    watch.paths = loader.watched;
    watch.paths.extend(loader.restrictions.files.iter().cloned());
    watch.paths.sort();
    watch.paths.dedup();
    watch.paths.retain(|path| !watch.layers.contains(path) && path.exists());

    // Export is about to remove the orphans, so it does not report them.
    let orphans = if purpose == Purpose::Export { Vec::new() } else { loader.copies.orphans };
    let waiting = trust_items.iter().filter(|item| !item.is_idle && !trust.covers(item));
    problems.extend(waiting.map(TrustItem::problem));
    problems.extend(shadowed.iter().map(|shadowed| shadowed_problem(shadowed, &places)));
    problems.extend(orphans.iter().map(|orphan| orphan.problem(&places)));
    problems.sort_by(|one, other| {
        (one.severity, &one.path, one.line).cmp(&(other.severity, &other.path, other.line))
    });
    problems.dedup();

    settings.default_agent = settings.default_agent.or(loader.default_agent);
    tracing::debug!(
        ?purpose,
        skills = skills.len(),
        commands = commands.len(),
        docs = docs.len(),
        agents = agents.len(),
        apps = apps.len(),
        problems = problems.len(),
        elapsed = ?started.elapsed(),
        "loaded the catalog"
    );
    Catalog {
        instructions: widest_first(loader.instructions.all, &below),
        tools: loader.tools,
        hooks: loader.hooks,
        restrictions: loader.restrictions,
        searched: loader.searched,
        settings_error: loader.settings_error.or(invalid_variable),
        loaded_trust_items: trust_items,
        with_paths: Default::default(),
        places,
        trust,
        skills,
        commands,
        docs,
        agents,
        apps,
        disabled_apps,
        watch,
        shadowed,
        orphans,
        disabled,
        problems,
        settings,
        rules,
        changed_rules: Vec::new(),
        below,
    }
}

/// The folders to read, from the widest scope to the most specific.
fn layers(places: &Places, below: &BTreeSet<PathBuf>) -> Vec<Layer> {
    let layer = |scope, folder: PathBuf| Layer { index: 0, scope, folder, prefix: None };
    let inside = |folder: &Path| folder.strip_prefix(&places.root).unwrap_or(folder).to_path_buf();
    let mut layers =
        vec![layer(Scope::Org, places.org.clone()), layer(Scope::User, places.user_scope().into())];
    for folder in below {
        let prefix = Some(inside(folder).display().to_string());
        layers.push(Layer { prefix, ..layer(Scope::Project, folder.clone()) });
    }
    let mut root_to_cwd: Vec<&Path> = places.folders_up_to_root().collect();
    root_to_cwd.reverse();
    if let Some(main) = &places.main_checkout {
        for folder in &root_to_cwd {
            layers.push(layer(Scope::Project, main.join(inside(folder)).components().collect()));
        }
    }
    layers.extend(root_to_cwd.iter().map(|folder| layer(Scope::Project, folder.to_path_buf())));
    // The most specific has the lowest index. The odd ones are left for what ranks just below a
    // layer, such as the folders that hold the repository.
    for (position, layer) in layers.iter_mut().rev().enumerate() {
        layer.index = 2 * (position + 1);
    }
    layers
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
        let mentions_it = |path: &PathBuf| text_file::read(path).is_ok_and(|js| js.contains(name));
        names.iter().any(|known| known == name) || modules.iter().any(mentions_it)
    };
    let rules_of_agents = agents.iter_mut().flat_map(|agent| &mut agent.rules);
    for rules in loader.rules.iter_mut().chain(rules_of_agents) {
        rules.correct_keys(&is_custom, &mut loader.problems);
    }
}

/// What the settings say of single skills. Each entry ends with the file that holds it.
struct Switches {
    switches: Vec<(String, Switch, PathBuf)>,
    pinned: Vec<(String, PathBuf)>,
}

impl Switches {
    /// Warns of the names in a project's `gremio.toml` that no skill has. A wider scope may name
    /// skills that other projects have.
    fn unknown_names(&self, lists: [&[Skill]; 3], places: &Places) -> Vec<Problem> {
        let switched = self.switches.iter().map(|(name, _, file)| (name, file));
        let pinned = self.pinned.iter().map(|(name, file)| (name, file));
        let mut problems = Vec::new();
        for (name, file) in switched.chain(pinned) {
            let is_projects = file.ends_with("gremio.toml") && file.starts_with(&places.root);
            if is_projects && lists.iter().all(|skills| find(skills, name).is_none()) {
                let message = format!("there is no skill `{name}` to switch; check its spelling");
                let problem = Problem::warning(file, "unknown-skill", message);
                problems.push(problem.at(config::line_of(file, name)));
            }
        }
        problems
    }

    /// Applies the pins, and the last switch that names each skill. The skills that are off are
    /// taken out and returned, each with the file that says so.
    fn apply(&self, skills: &mut Vec<Skill>) -> Vec<(Skill, PathBuf)> {
        let mut disabled = Vec::new();
        skills.retain_mut(|skill| {
            skill.is_pinned = self.pinned.iter().any(|(name, _)| is_name_of(name, skill));
            skill.is_listed |= skill.is_pinned;
            match self.switches.iter().rfind(|(name, ..)| is_name_of(name, skill)) {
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
}

/// A setting names a skill by its name, an alias, or the path of its folder or its file.
fn is_name_of(name: &str, skill: &Skill) -> bool {
    let path = Path::new(name);
    let folder = skill.folder.as_deref();
    let is_its_path = path.is_absolute() && (folder == Some(path) || folder == path.parent());
    is_its_path
        || name.eq_ignore_ascii_case(&skill.name)
        || skill.aliases.iter().any(|alias| alias == name)
}

/// Keeps the most specific app of each name. A refused app is listed only if no other has its name.
fn one_app_for_each_name(
    allowed: Vec<App>,
    mut refused: Vec<DisabledApp>,
) -> (Vec<App>, Vec<DisabledApp>) {
    // People give every harness the same servers, so a second entry is not reported as shadowed.
    let mut apps = keep_most_specific(allowed, "app", &mut Vec::new());
    apps.retain(|app| app.enabled);
    refused.retain(|refused| apps.iter().all(|app| app.name != refused.app.name));
    refused.sort_by_key(|refused| (refused.app.name.clone(), refused.app.origin.layer));
    refused.dedup_by(|next, first| next.app.name == first.app.name);
    (apps, refused)
}

fn widest_first(mut instructions: Vec<Instruction>, below: &BTreeSet<PathBuf>) -> Vec<Instruction> {
    instructions.sort_by_key(|instruction| {
        let origin = &instruction.origin;
        // A folder below the working directory is the most specific of all for the files in it.
        let is_below = below.iter().any(|folder| origin.path.starts_with(folder));
        (is_below, std::cmp::Reverse(origin.layer))
    });
    instructions
}

fn shadowed_problem(shadowed: &Shadowed, places: &Places) -> Problem {
    let Shadowed { name, kind, origin, by } = shadowed;
    let winner = places.show(&by.path);
    let message = format!("the {kind} `{name}` is shadowed by {winner}; rename one to use both");
    Problem::warning(&origin.path, "shadowed", message)
}
