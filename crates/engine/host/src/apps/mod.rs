//! Apps: MCP servers, and their tools, resources and prompts in a thread.

mod content;
mod cost;
mod error;
mod handle;
mod launch;
mod listing;
mod names;
mod pool;
mod prompts;
mod search;
mod selection;
mod server;
mod tool;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

pub use cost::last_cost;
pub use error::AppError;
use futures_util::future::join_all;
use gremio_agent::composer::AppRequest;
use gremio_agent::{Tool, ToolContext};
use gremio_llm::Content;
pub use handle::{Contents, Handle};
pub use prompts::usage as prompt_usage;

use self::content::Rendered;
use self::pool::Pool;
use self::search::Search;
use self::selection::{AttachedApp, NamedTool};
use self::tool::AppTool;
use crate::Keys;
use crate::runner::Runner;
use crate::undo::Recorder;
use gremio_sys::lock;

pub(crate) struct Apps {
    pool: Arc<Pool>,
    recorder: Arc<Recorder>,
    /// The tools that turns hold, by name. The loop tells an unchanged tool by its `Arc`.
    tools: Mutex<HashMap<String, Vec<Weak<AppTool>>>>,
    /// The search tools, by their descriptions.
    searches: Mutex<HashMap<String, Arc<Search>>>,
}

/// How an app stands in this process.
#[derive(Clone, Debug, PartialEq)]
pub enum AppState {
    /// It starts when it is needed.
    Stopped,
    Running {
        tools: usize,
    },
    /// Its last start failed, for this reason.
    Failed(String),
}

impl Apps {
    pub fn new(runner: &Arc<Runner>, recorder: &Arc<Recorder>, keys: &Keys) -> Self {
        let pool = Arc::new(Pool::new(runner, keys));
        let recorder = recorder.clone();
        Self { pool, recorder, tools: Mutex::default(), searches: Mutex::default() }
    }

    pub fn state(&self, name: &str) -> AppState {
        let instances = self.pool.instances(name);
        if let Some(running) = instances.iter().find(|server| server.is_running()) {
            let tools = running.known_listing().map_or(0, |listing| listing.tools.len());
            return AppState::Running { tools };
        }
        let failure = instances.iter().find_map(|server| server.failure());
        failure.map_or(AppState::Stopped, AppState::Failed)
    }

    /// Starts, side by side, the attached apps whose tools are not known yet.
    pub async fn tools(&self, context: &ToolContext) -> Vec<Arc<dyn Tool>> {
        let attach_one = |(name, found): (String, _)| async move {
            let server = self.pool.server(context, &name)?;
            Ok::<_, AppError>(AttachedApp { listing: server.listing().await?, server, found })
        };
        let mut attached_apps = Vec::new();
        for result in join_all(selection::attached(context).into_iter().map(attach_one)).await {
            // One that failed at a call keeps its tools, so that the model can try again.
            let failure = result
                .as_ref()
                .map_or_else(|error| Some(error.to_string()), |app| app.server.failure());
            if let Some(failure) = failure {
                self.pool.report(context, &failure).await;
            }
            attached_apps.extend(result.ok());
        }
        let named_tools = selection::name_tools(context, &attached_apps);
        for tools in named_tools.chunk_by(|a, b| Arc::ptr_eq(&a.server, &b.server)) {
            let tokens = tools.iter().map(|tool| tool.entry.tokens).sum();
            cost::remember(context.places(), &tools[0].server.app.name, tokens);
        }
        let unlisted = named_tools.iter().filter(|tool| tool.is_usable && !tool.listed);
        let unlisted = unlisted.map(|tool| tool.server.app.name.as_str()).collect();
        let search =
            search::description(context, &unlisted).map(|description| self.search(description));
        search.into_iter().chain(named_tools.into_iter().map(|tool| self.tool(tool))).collect()
    }

    /// A person's own request, to which no rule about tools applies.
    pub async fn ask(
        &self,
        context: &ToolContext,
        request: &AppRequest,
    ) -> Result<Vec<Content>, AppError> {
        let blocks = match request {
            AppRequest::Prompt { app, name, arguments } => {
                prompts::expand(&*self.pool.server(context, app)?, name, arguments).await?
            }
            AppRequest::Resource { app, uri } => {
                let server = self.pool.server(context, app)?;
                let (link, _) = server.connect().await?;
                let read = server.answer(&link, link.client.read(uri)).await;
                read.map_err(|failure| AppError::Resource {
                    app: app.clone(),
                    uri: uri.clone(),
                    source: failure.into(),
                })?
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

    fn tool(&self, NamedTool { server, entry, listed, .. }: NamedTool) -> Arc<dyn Tool> {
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
