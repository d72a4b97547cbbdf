//! Turns files into a run's tools, and remembers them from one step to the next.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::{Places, Problem, Skill, ToolFile, ToolKind};
use gremio_sys::text;
use gremio_toolhost::{Contents, Definition, Fault, FaultKind, provider_name};

use super::Shared;
use super::caller::Caller;
use super::describe::{self, Describer};
use super::installer::{ModuleEnvironment, folder_of};
use super::tool::CustomTool;

/// A file, and the skill that carries it.
pub(super) type Source<'a> = (&'a ToolFile, Option<&'a str>);

pub(super) fn files_of(skill: &Skill) -> impl Iterator<Item = Source<'_>> {
    skill.tools.iter().map(|file| (file, Some(skill.name.as_str())))
}

pub(super) struct ToolCache {
    known: tokio::sync::Mutex<HashMap<PathBuf, Known>>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Known {
    version: String,
    tools: Vec<Arc<CustomTool>>,
    problems: Vec<Problem>,
}

impl ToolCache {
    pub fn new(shared: Shared) -> Self {
        Self { known: Default::default(), shared: Arc::new(shared) }
    }

    /// The tools of `files` by name, where the first file wins. It may run any of them.
    pub async fn load(
        &self,
        files: &[Source<'_>],
        caller: Caller<'_>,
    ) -> (Vec<Arc<CustomTool>>, Vec<Problem>) {
        let mut known = self.known.lock().await;
        let mut describer = Describer::new(&self.shared, caller);
        let mut folders = HashMap::new();
        let mut tools = BTreeMap::new();
        let mut problems = Vec::new();
        for &(file, skill) in files {
            let environment = (file.kind != ToolKind::Script).then(|| {
                &*folders
                    .entry(folder_of(file))
                    .or_insert_with(|| ModuleEnvironment::of(file, caller))
            });
            let version = environment.map_or(file.digest.clone(), |environment| {
                describe::version(file, environment, caller)
            });
            let entry = known.entry(file.origin.path.clone()).or_default();
            if entry.version != version {
                let contents = match environment {
                    Some(environment) => describer.module(file, environment, skill.is_some()).await,
                    None => describe::script(file, skill.is_some()),
                };
                *entry = Known { version, ..self.adopt((file, skill), contents, entry, caller) };
            }
            problems.extend(entry.problems.iter().cloned());
            for tool in &entry.tools {
                let name = &tool.definition.name;
                let (winner, first) = tools.entry(name.clone()).or_insert((tool.clone(), file));
                let is_copy = first.digest == file.digest && winner.definition == tool.definition;
                if !is_copy {
                    let winner = caller.places().show(&first.origin.path);
                    let message = format!(
                        "the tool `{name}` is shadowed by {winner}; rename one to use both"
                    );
                    problems.push(Problem::warning(&file.origin.path, "shadowed", message));
                }
            }
        }
        (tools.into_values().map(|(tool, _)| tool).collect(), problems)
    }

    /// Keeps each of the `old` tools that still reads the same, and with it the provider's cache.
    fn adopt(&self, source: Source, contents: Contents, old: &Known, caller: Caller) -> Known {
        let Contents { tools, mut faults } = contents;
        let mut new = Known::default();
        for definition in tools {
            let definition = match provider_name(&definition.name) {
                Ok(name) => Definition { name, ..definition },
                Err(why) => {
                    faults.push(Fault::new(why.to_string()));
                    continue;
                }
            };
            let same = old.tools.iter().find(|tool| tool.definition == definition).cloned();
            new.tools.push(
                same.unwrap_or_else(|| Arc::new(CustomTool::new(definition, source, &self.shared))),
            );
        }
        new.problems =
            faults.into_iter().map(|fault| problem(fault, source.0, caller.places())).collect();
        new
    }
}

fn problem(fault: Fault, file: &ToolFile, places: &Places) -> Problem {
    let own = &file.origin.path;
    let mut message = text::one_line(&fault.message, 1000);
    if fault.kind == FaultKind::Package {
        message += "; install it, or list it in a package.json beside the tools folder";
    }
    let path = fault.file.filter(|path| *path != gremio_catalog::resolve(own));
    if path.as_ref().is_some_and(|path| path != own) {
        message += &format!(" (so {} did not load)", places.show(own));
    }
    let path = path.as_ref().unwrap_or(own);
    match fault.kind {
        FaultKind::Unused => Problem::warning(path, "unsupported", message),
        _ => Problem::error(path, "tool", message).at(fault.line.unwrap_or(1)),
    }
}
