//! Custom tools for their authors: listed and called without a model, a key or a thread.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use gremio_catalog::permission::{NETWORK, Verdict};
use gremio_catalog::{Origin, Problem, ToolFile, ToolKind, near_misses};
use gremio_toolhost::provider_name;
use serde::Serialize;
use serde_json::Value;

use super::CustomTools;
use super::cache::{Source, ToolCache, files_of};
use super::caller::{Caller, Person};
use super::tool::{CallError, CustomTool, Reply};
use crate::Keys;
use crate::runner::Runner;
use crate::undo::Recorder;

pub struct StandaloneTools {
    cache: ToolCache,
    person: Person,
}

#[derive(Serialize)]
pub struct Listing {
    pub tools: Vec<Listed>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    #[serde(flatten)]
    pub origin: Origin,
    pub kind: ToolKind,
    /// The skill that must be loaded for a model to have it.
    pub skill: Option<String>,
}

impl StandaloneTools {
    pub fn new(person: Person) -> Self {
        let places = &person.catalog.places;
        let runner = Arc::new(Runner::new(&person.catalog, &Keys::load(places)));
        let recorder = Arc::new(Recorder::new(places, runner.variables().clone(), false));
        Self { cache: CustomTools::new(&runner, &recorder).cache, person }
    }

    fn files(&self) -> impl Iterator<Item = Source<'_>> {
        let catalog = &self.person.catalog;
        catalog
            .tools
            .iter()
            .map(|file| (file, None))
            .chain(catalog.skills.iter().flat_map(files_of))
            .chain(catalog.agents.iter().flat_map(|agent| {
                let own = agent.own_tools.iter().map(|file| (file, None));
                own.chain(agent.own_skills.iter().flat_map(files_of))
            }))
    }

    /// Files that wait for trust are among the problems.
    pub async fn list(&self) -> Listing {
        let (trusted, waiting): (Vec<_>, Vec<_>) = self.files().partition(|(file, _)| file.trusted);
        let (tools, mut problems) = self.cache.load(&trusted, Caller::Person(&self.person)).await;
        let trust_items =
            waiting.iter().filter_map(|(file, _)| file.trust_item(&self.person.catalog.places));
        problems.extend(trust_items.map(|item| item.problem()));
        let listed = |tool: &Arc<CustomTool>| Listed {
            name: tool.definition.name.clone(),
            description: tool.definition.description.clone(),
            parameters: tool.definition.parameters.clone(),
            origin: tool.file.origin.clone(),
            kind: tool.file.kind,
            skill: tool.skill.clone(),
        };
        Listing { tools: tools.iter().map(listed).collect(), problems }
    }

    /// With `network`, the person has given the tool the network, unless a rule denies it.
    pub async fn call(
        &self,
        name: &str,
        arguments: Value,
        network: bool,
    ) -> Result<Reply, CallError> {
        let tool = self.find(name).await?;
        let caller = Caller::Person(&self.person);
        tool.wants_network.store(network, Ordering::Relaxed);
        let invalid = |why| CallError::Invalid(format!("invalid arguments for `{name}`: {why}"));
        let call = tool.prepare(arguments, caller).map_err(|error| invalid(error.to_string()))?;
        if let Some(caveat) = tool.shared.runner.caveat() {
            caller.notice(&caveat).await;
        }
        let mut actions = call.access.actions.clone();
        actions.retain(|action| {
            let is_given = network && action.key == NETWORK;
            !is_given || self.person.policy.judge(action).verdict == Verdict::Deny
        });
        caller.authorize(name, "call it", &actions).await?;
        call.run().await.map_err(|error| match error {
            CallError::Invalid(why) => invalid(why),
            failed => failed,
        })
    }

    /// Naming a tool is consent for the one file that is named after it.
    async fn find(&self, name: &str) -> Result<Arc<CustomTool>, CallError> {
        let caller = Caller::Person(&self.person);
        let likeliest =
            self.files().filter_map(|source| Some((stem_length(source.0, name)?, source)));
        // Of equals, `min_by_key` takes the first, which is the most specific.
        let named =
            likeliest.min_by_key(|(length, _)| usize::MAX - length).map(|(_, source)| source);
        let trusted: Vec<Source> = self.files().filter(|(file, _)| file.trusted).collect();
        let mut names = Vec::new();
        let mut failure = None;
        for (index, files) in [named.as_slice(), &trusted].into_iter().enumerate() {
            let (tools, problems) = self.cache.load(files, caller).await;
            if let Some(tool) = tools.iter().find(|tool| tool.definition.name == name) {
                return Ok(tool.clone());
            }
            names.extend(tools.iter().map(|tool| tool.definition.name.clone()));
            failure = failure.or(problems.into_iter().next().filter(|_| index == 0));
        }
        if let Some(Problem { path, line, message, .. }) = failure {
            return Err(CallError::Failed(format!(
                "{}:{line}: {message}",
                caller.places().show(&path)
            )));
        }
        let hint = match near_misses(names.iter().map(String::as_str), name).first() {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`gremio tool list` shows those that there are".into(),
        };
        Err(CallError::Invalid(format!("there is no tool `{name}`; {hint}")))
    }
}

/// How much of `name` is the name of `file`, if the file could hold such a tool.
fn stem_length(file: &ToolFile, name: &str) -> Option<usize> {
    let stem = provider_name(&file.name).ok()?;
    let rest = name.strip_prefix(&stem)?;
    let could_hold = match file.kind {
        ToolKind::Module => rest.is_empty() || rest.starts_with('_'),
        ToolKind::Script | ToolKind::Plugin => rest.is_empty(),
    };
    could_hold.then_some(stem.len())
}
