//! `websearch`: through the service in the settings, or else through the model's provider.

mod findings;
mod searxng;

use findings::Findings;
use gremio_agent::{Arguments, Model, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::{Action, NETWORK, Policy, Verdict};
use gremio_catalog::{Agent, Catalog, Problem, Scope};
use gremio_llm::{SearchMode, ToolSpec};
use gremio_sandbox::Destination;
use gremio_sys::text;
use reqwest::Url;

use crate::capture::Capture;
use crate::connections::action_of;
use crate::{Keys, Models};

const NAME: &str = "websearch";
const MAX_QUERY_BYTES: usize = 500;

pub(crate) struct Websearch;

/// Who searches.
enum Engine {
    Service(Url),
    Provider(SearchMode),
}

/// Why the web cannot be searched.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error(
        "its model has no web search of its own; set `search_url` to a SearXNG server (a \
         project's waits for `gremio trust`), or use a model of Anthropic, OpenAI or Google"
    )]
    NoEngine,
    #[error("{setting} allows only a cached search; use a model of OpenAI, which has one")]
    OnlyCached { setting: String },
    #[error("`search_url` {0}; correct it")]
    BadAddress(gremio_sys::http::UrlError),
    #[error("it is refused by {rule}; change that rule")]
    Denied { rule: String },
}

impl Engine {
    fn choose(catalog: &Catalog, policy: &Policy, model: Option<&Model>) -> Result<Self, Obstacle> {
        let check = |action: Action| {
            let ruling = policy.judge(&action);
            if ruling.verdict == Verdict::Deny {
                return Err(Obstacle::Denied { rule: ruling.reason });
            }
            Ok(())
        };
        for key in [NAME, NETWORK].into_iter().filter(|key| policy.hides(key)) {
            check(Action::whole(key))?;
        }
        let of_provider = |mode| {
            let can_search = model.is_some_and(|model| model.provider.can_search(mode));
            can_search.then_some(Self::Provider(mode))
        };
        if let Some(setting) = catalog.restrictions.no_live_search.clone() {
            return of_provider(SearchMode::Cached).ok_or(Obstacle::OnlyCached { setting });
        }
        let Some(address) = &catalog.settings.search_url else {
            return of_provider(SearchMode::Live).ok_or(Obstacle::NoEngine);
        };
        let url = gremio_sys::http::parse_url(address).map_err(Obstacle::BadAddress)?;
        check(Destination::of_url(&url).as_ref().map_or(Action::whole(NETWORK), action_of))?;
        Ok(Self::Service(url))
    }

    fn of_turn(context: &ToolContext) -> Result<Self, Obstacle> {
        Self::choose(&context.catalog(), &context.policy(), Some(context.model()))
    }

    async fn search(self, query: &str, context: &ToolContext) -> Result<Findings, ToolError> {
        let mode = match self {
            Self::Service(url) => return searxng::search(url, query, context).await,
            Self::Provider(mode) => mode,
        };
        let prompt = format!(
            "Search the web for this, and say briefly what the pages say, with exact names, \
             versions and dates: {query}"
        );
        let reply = context.ask_with_search(NAME, prompt, mode).await?;
        let digest = reply.text();
        let searched = reply.searched.unwrap_or_default();
        Ok(Findings { sources: searched.sources, digest, failure: searched.error })
    }
}

impl Tool for Websearch {
    fn name(&self) -> &str {
        NAME
    }

    fn spec(&self) -> ToolSpec {
        spec(NAME, "Search the web.", &[("query", "string")])
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn obstacle(&self, context: &ToolContext) -> Option<String> {
        Engine::of_turn(context).err().map(|obstacle| obstacle.to_string())
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        // On one short line, all that would be sent is in the question that a person is asked.
        let query = text::one_line(&arguments.text(&["query", "q", "search_query"])?, usize::MAX);
        if query.is_empty() || query.len() > MAX_QUERY_BYTES {
            return Err(format!("`query` must have from 1 to {MAX_QUERY_BYTES} bytes").into());
        }
        let engine = Engine::of_turn(context).map_err(|obstacle| obstacle.to_string())?;
        Ok(Plan::new(query.clone(), vec![Action::whole(NAME)], async move {
            let findings = engine.search(&query, context).await?;
            let text = findings.report(&context.policy())?;
            Ok(ToolOutput::text(Capture::for_turn(context).of(&text)))
        }))
    }
}

/// A warning for each agent whose file lists `websearch`, and that would run without it.
pub fn agents_without_search(catalog: &Catalog) -> Vec<Problem> {
    let lists_it = |agent: &&Agent| {
        agent.origin.scope != Scope::Builtin
            && agent.tools.iter().flatten().any(|tool| tool == NAME)
    };
    let models = std::cell::LazyCell::new(|| {
        Models::new(Keys::load(&catalog.places), &catalog.settings, None).ok()
    });
    let warning = |agent: &Agent| {
        let model = models.as_ref().and_then(|models| models.stand_in_for(agent));
        let obstacle =
            Engine::choose(catalog, &Policy::new(catalog, agent), model.as_ref()).err()?;
        let message = format!("`{}` would run without `{NAME}`: {obstacle}", agent.name);
        Some(Problem::warning(&agent.origin.path, "unusable-tool", message))
    };
    catalog.agents.iter().filter(lists_it).filter_map(warning).collect()
}
