//! The files that hold restrictions, or that make a harness or an editor run code. Changing or
//! creating one takes a person's word.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::dialect::ignore_files;
use crate::harness::Harness;
use crate::{Agent, Catalog, Hook, HookEvent, Places, resolve};

/// All the guarded files and folders, as named from the folder that they apply to.
pub fn names() -> impl Iterator<Item = &'static str> {
    let of_harnesses = Harness::all().flat_map(|harness| harness.guarded).copied();
    ["gremio.toml"].into_iter().chain(of_harnesses).chain(ignore_files::names())
}

/// Whether `path` has the name of a file that lists what no model may see.
pub fn is_ignore_file(path: &Path) -> bool {
    ignore_files::names().any(|name| path.ends_with(name))
}

/// Whether `path` is, or lies in, something that has one of the [`names`], in any folder. Letter
/// case does not count, since on macOS it does not.
pub fn has_guarded_name(path: &Path) -> bool {
    let text = format!("{}/", path.to_string_lossy().to_lowercase());
    text.match_indices('/').any(|(slash, _)| {
        let rest = &text[slash + 1..];
        names().any(|name| rest.strip_prefix(name).is_some_and(|end| end.starts_with('/')))
    })
}

/// The [`names`] in the working directory and in each folder above it in the project.
pub fn standard_paths(places: &Places) -> Vec<PathBuf> {
    let folders = places.folders_up_to_root();
    folders.flat_map(|folder| names().map(|name| folder.join(name))).collect()
}

/// What is guarded in one catalog.
#[derive(Debug)]
pub(crate) struct Guarded {
    /// The project's files that restrictions were read from, and the scripts of its guard hooks.
    pub sources: Vec<PathBuf>,
    /// The agents that have limits, which a new file of the same name could shadow.
    limited_agents: Vec<String>,
    /// Where the sources and the standard paths lead, through links.
    targets: OnceLock<Vec<PathBuf>>,
}

impl Guarded {
    pub fn new(catalog: &Catalog) -> Self {
        let places = &catalog.places;
        let rules = catalog.rules.iter().filter(|rules| !rules.is_empty());
        let mut sources: Vec<PathBuf> = rules.map(|rules| rules.origin.path.clone()).collect();
        sources.extend(catalog.restrictions.files.iter().cloned());
        let mut limited_agents = Vec::new();
        for agent in catalog.agents.iter().filter(|agent| has_limits(agent)) {
            sources.push(agent.origin.path.clone());
            limited_agents.push(agent.name.clone());
        }
        let is_guard = |hook: &&Hook| hook.event == HookEvent::PreToolUse || hook.blocks_on_failure;
        for hook in catalog.hooks.iter().filter(is_guard) {
            sources.push(hook.origin.path.clone());
            sources.extend(files_named_by(hook, places));
        }
        sources.retain(|path| path.starts_with(&places.root));
        sources.sort();
        sources.dedup();
        Self { sources, limited_agents, targets: OnceLock::new() }
    }

    /// Whether a path, whose links have been resolved, is guarded.
    pub fn covers(&self, real: &Path, places: &Places) -> bool {
        if has_guarded_name(real) || self.would_shadow_agent(real) {
            return true;
        }
        let targets = self.targets.get_or_init(|| {
            let standard = standard_paths(places);
            standard.iter().chain(&self.sources).map(|path| resolve(path)).collect()
        });
        targets.iter().any(|target| real.starts_with(target))
    }

    fn would_shadow_agent(&self, real: &Path) -> bool {
        let folder = real.parent().and_then(Path::file_name).and_then(OsStr::to_str);
        let file = real.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let Some(name) =
            [".agent.md", ".md", ".toml"].iter().find_map(|end| file.strip_suffix(end))
        else {
            return false;
        };
        matches!(folder, Some("agent" | "agents"))
            && self.limited_agents.iter().any(|agent| agent.eq_ignore_ascii_case(name))
    }
}

fn has_limits(agent: &Agent) -> bool {
    agent.tools.is_some()
        || !agent.hooks.is_empty()
        || agent.rules.iter().any(|rules| !rules.is_empty())
}

/// The files that a hook's command names and does not write. They are guarded because a hook
/// whose script has changed waits for trust again, and until then it guards nothing.
fn files_named_by(hook: &Hook, places: &Places) -> Vec<PathBuf> {
    let command = hook.command.replace(['"', '\'', '{', '}'], "");
    let mut files = Vec::new();
    let mut is_written = false;
    for word in command.split_whitespace() {
        let path = places.root.join(word.trim_start_matches("$CLAUDE_PROJECT_DIR/"));
        if !is_written && path.is_file() {
            files.push(path.components().collect());
        }
        is_written = word.ends_with('>') || word == "tee" || word == "-a";
    }
    files
}
