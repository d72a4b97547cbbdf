//! Apps: MCP servers, and their tools, resources and prompts in a thread.

mod content;
mod cost;
mod handle;
mod listing;
mod names;
mod offer;
mod pool;
mod process;
mod prompts;
mod recipe;
mod search;
mod server;
mod tool;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

pub use cost::last_cost;
use futures_util::future::join_all;
use gremio_agent::composer::AppRequest;
use gremio_agent::{Tool, ToolContext};
use gremio_llm::Content;
pub use handle::{Contents, Handle};
pub use prompts::usage as prompt_usage;

use self::content::Rendered;
use self::offer::{Offer, Placed};
use self::pool::Pool;
use self::search::Search;
use self::tool::AppTool;
use crate::Keys;
use crate::runner::{Runner, lock};
use crate::undo::Recorder;

pub(crate) struct Apps {
    pool: Arc<Pool>,
    recorder: Arc<Recorder>,
    /// The tools that turns hold, by name. The loop tells an unchanged tool by its `Arc`.
    tools: Mutex<HashMap<String, Vec<Weak<AppTool>>>>,
    /// By description.
    searches: Mutex<HashMap<String, Arc<Search>>>,
}

impl Apps {
    pub fn new(runner: &Arc<Runner>, recorder: &Arc<Recorder>, keys: &Keys) -> Self {
        let (tools, searches) = Default::default();
        let pool = Arc::new(Pool::new(runner, keys));
        let recorder = recorder.clone();
        Self { pool, recorder, tools, searches }
    }

    /// Starts, side by side, the attached apps whose tools are not known yet.
    pub async fn tools(&self, context: &ToolContext) -> Vec<Arc<dyn Tool>> {
        let offer = |(name, found): (String, _)| async move {
            let server = self.pool.server(context, &name)?;
            Ok::<_, String>(Offer { listing: server.listing().await?, server, found })
        };
        let mut offers = Vec::new();
        for result in join_all(offer::attached(context).into_iter().map(offer)).await {
            // One that failed at a call keeps its tools, so that the model can try again.
            let failure =
                result.as_ref().map_or_else(|it| Some(it.clone()), |it| it.server.failure());
            if let Some(failure) = failure {
                self.pool.report(context, &failure).await;
            }
            offers.extend(result.ok());
        }
        let placed = offer::place(context, &offers);
        for tools in placed.chunk_by(|a, b| Arc::ptr_eq(&a.server, &b.server)) {
            let tokens = tools.iter().map(|tool| tool.entry.tokens).sum();
            cost::remember(context.places(), &tools[0].server.app.name, tokens);
        }
        let unlisted = placed.iter().filter(|it| it.usable && !it.listed);
        let unlisted = unlisted.map(|it| it.server.app.name.as_str()).collect();
        let search = search::description(context, &unlisted).map(|it| self.search(it));
        search.into_iter().chain(placed.into_iter().map(|it| self.tool(it))).collect()
    }

    /// A person's own request, to which no rule about tools applies.
    pub async fn ask(
        &self,
        context: &ToolContext,
        request: &AppRequest,
    ) -> Result<Vec<Content>, String> {
        let blocks = match request {
            AppRequest::Prompt { app, name, arguments } => {
                prompts::expand(&*self.pool.server(context, app)?, name, arguments).await?
            }
            AppRequest::Resource { app, uri } => {
                let server = self.pool.server(context, app)?;
                let (link, _) = server.connect().await?;
                let read = server.answer(&link, link.client.read(uri)).await;
                read.map_err(|failure| format!("cannot read `@{app}:{uri}`: {failure}"))?
            }
        };
        Ok(Rendered::of(blocks).into_content(context))
    }

    fn search(&self, description: String) -> Arc<dyn Tool> {
        let create = |description: &String| {
            Arc::new(Search { description: description.clone(), pool: self.pool.clone() })
        };
        lock(&self.searches).entry(description).or_insert_with_key(create).clone()
    }

    fn tool(&self, Placed { server, entry, listed, .. }: Placed) -> Arc<dyn Tool> {
        let mut tools = lock(&self.tools);
        let known = tools.entry(entry.spec.name.clone()).or_default();
        known.retain(|tool| tool.strong_count() > 0);
        let same = known.iter().filter_map(Weak::upgrade).find(|tool| {
            Arc::ptr_eq(&tool.server, &server) && tool.listed == listed && tool.entry == entry
        });
        let tool: Arc<AppTool> = same.unwrap_or_else(|| {
            let tool = Arc::new(AppTool { entry, listed, server, recorder: self.recorder.clone() });
            known.push(Arc::downgrade(&tool));
            tool
        });
        tool
    }
}
