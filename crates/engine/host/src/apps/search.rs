//! `app_search`: how a model attaches an app, and finds tools among many.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::join_all;
use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::Action;
use gremio_llm::ToolSpec;
use gremio_sys::text;

use super::names::{self, SEARCH};
use super::pool::{self, Pool};
use super::selection::{self, AttachedApp, NamedTool};
use crate::capture::Capture;
use gremio_search::rank;

const MAX_FOUND: usize = 8;
const MAX_INSTRUCTIONS: usize = 2000;

pub(super) struct Search {
    pub description: String,
    pub pool: Arc<Pool>,
}

/// The apps that the model may ask for.
fn available(context: &ToolContext) -> Vec<String> {
    let catalog = context.catalog();
    let attached = selection::attached(context);
    let trusted = catalog.apps.iter().filter(|app| app.trusted).map(|app| app.name.clone());
    let mut names: Vec<String> = trusted
        .filter(|name| attached.contains_key(name) || names::is_open(context, name))
        .collect();
    names.sort();
    names
}

/// The tool's description, which is `None` when there is no app to ask for. `unlisted` have more
/// tools than are offered.
pub(super) fn description(context: &ToolContext, unlisted: &BTreeSet<&str>) -> Option<String> {
    let apps = Some(available(context)).filter(|apps| !apps.is_empty())?.join(", ");
    let mut text = format!("Get the tools of an app, or those that match query. Apps: {apps}.");
    if !unlisted.is_empty() {
        let names = Vec::from_iter(unlisted.iter().copied()).join(", ");
        text += &format!(" Attached, but with too many tools to list, so search: {names}.");
    }
    Some(text)
}

impl Tool for Search {
    fn name(&self) -> &str {
        SEARCH
    }

    fn spec(&self) -> ToolSpec {
        spec(SEARCH, &self.description, &[("app?", "string"), ("query?", "string")])
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let given = |names| {
            let text = arguments.optional_text(names)?;
            Ok::<_, ToolError>(text.filter(|text| !text.trim().is_empty()))
        };
        let app = given(&["app", "server", "name"])?;
        let query = given(&["query"])?;
        if app.is_none() && query.is_none() {
            return Err("give `app`, `query` or both".into());
        }
        let summary = Vec::from_iter(app.iter().chain(&query).cloned()).join(": ");
        let run = async move {
            let text = match app {
                Some(app) => self.in_one(context, &app, query.as_deref()).await?,
                None => self.in_all(context, &query.unwrap_or_default()).await?,
            };
            Ok(ToolOutput::text(Capture::for_turn(context).of(&text)))
        };
        Ok(Plan::new(summary, vec![Action::whole(SEARCH)], run))
    }
}

impl Search {
    async fn in_one(
        &self,
        context: &ToolContext,
        app: &str,
        query: Option<&str>,
    ) -> Result<String, ToolError> {
        let app = pool::named(&context.catalog(), app)?.name.clone();
        self.pool.server(context, &app)?;
        if !available(context).contains(&app) {
            return Err(
                format!("Permission denied: a rule refuses the tools of the app `{app}`.").into()
            );
        }
        let listing = self.pool.start(context, &app).await?;
        let is_new = !selection::attached(context).contains_key(&app);
        let named_tools = self.named_tools(context, std::slice::from_ref(&app));
        let tools: Vec<&NamedTool> =
            named_tools.iter().filter(|tool| tool.server.app.name == app).collect();
        let found = query.map(|query| best(&tools, query)).unwrap_or_default();
        attach(context, &app, &found).await?;
        let names =
            Vec::from_iter(tools.iter().map(|tool| tool.entry.spec.name.as_str())).join(", ");
        let mut text = if tools.is_empty() {
            format!("The app `{app}` has no tools for this agent.")
        } else if !found.is_empty() {
            report(&found)
        } else if tools.iter().all(|tool| tool.listed) {
            format!("You now have these tools: {names}.")
        } else {
            let start = if query.is_some() { "No tool matches. " } else { "" };
            format!(
                "{start}`{app}` has {} tools, too many to list. Give names or a need as `query`: \
                 {names}.",
                tools.len()
            )
        };
        if let Some(notes) = listing.instructions.as_ref().filter(|_| is_new) {
            text += &format!("\n\nThe app says: {}", text::one_line(notes, MAX_INSTRUCTIONS));
        }
        Ok(text)
    }

    /// Apps whose tools are not known yet are started only if the query names them, or if nothing
    /// else matches.
    async fn in_all(&self, context: &ToolContext, query: &str) -> Result<String, ToolError> {
        let apps = available(context);
        let unknown = || -> Vec<&String> {
            let listing = |app| self.pool.server(context, app).ok()?.known_listing();
            apps.iter().filter(|app| listing(app).is_none()).collect()
        };
        let mut failures = BTreeMap::new();
        for start_all in [false, true] {
            let mut starting = unknown();
            starting.retain(|app| {
                !failures.contains_key(app) && (start_all || !rank(&[(app, "")], query).is_empty())
            });

            let results = join_all(starting.iter().map(|app| self.pool.start(context, app))).await;
            let outcomes = starting.into_iter().zip(results);
            failures.extend(
                outcomes.filter_map(|(app, result)| Some((app, result.err()?.to_string()))),
            );
            let named_tools = self.named_tools(context, &apps);
            let found = best(&Vec::from_iter(&named_tools), query);
            if found.is_empty() {
                continue;
            }
            for app in BTreeSet::from_iter(found.iter().map(|tool| &tool.server.app.name)) {
                attach(context, app, &found).await?;
            }
            let mut lines = vec![report(&found)];
            for app in unknown() {
                let skipped = || format!("`{app}` was not searched; for that, give it as `app`.");
                lines.push(failures.remove(app).unwrap_or_else(skipped));
            }
            return Ok(lines.join("\n"));
        }
        let none = "No tool matches. Try other words, or give `app` alone to see its tools.";
        Ok(Vec::from_iter([none.into()].into_iter().chain(failures.into_values())).join("\n"))
    }

    /// The usable tools that the turn would have with `more` apps attached.
    fn named_tools(&self, context: &ToolContext, more: &[String]) -> Vec<NamedTool> {
        let mut apps = selection::attached(context);
        for app in more {
            apps.entry(app.clone()).or_default();
        }
        let attach_one = |(app, found): (String, _)| {
            let server = self.pool.server(context, &app).ok()?;
            Some(AttachedApp { listing: server.known_listing()?, server, found })
        };
        let mut named_tools = selection::name_tools(
            context,
            &Vec::from_iter(apps.into_iter().filter_map(attach_one)),
        );
        named_tools.retain(|tool| tool.is_usable);
        named_tools
    }
}

fn best<'a>(tools: &[&'a NamedTool], query: &str) -> Vec<&'a NamedTool> {
    let words: Vec<&str> = query.split([' ', ',']).collect();
    let is_named = |tool: &&NamedTool| {
        let own = Some(tool.entry.tool.as_str()).filter(|name| name.contains(['_', '-']));
        let names = tool.entry.key.split('|').chain([tool.entry.spec.name.as_str()]).chain(own);
        names.into_iter().any(|name| words.contains(&name))
    };
    let mut found: Vec<&NamedTool> = tools.iter().copied().filter(is_named).collect();
    if found.is_empty() {
        let specs =
            tools.iter().map(|tool| (&*tool.entry.spec.name, &*tool.entry.spec.description));
        found.extend(rank(&Vec::from_iter(specs), query).into_iter().map(|index| tools[index]));
    }
    found.truncate(MAX_FOUND);
    found
}

async fn attach(context: &ToolContext, app: &str, found: &[&NamedTool]) -> Result<(), ToolError> {
    let own =
        found.iter().filter(|tool| tool.server.app.name == app).map(|tool| tool.entry.tool.clone());
    Ok(context.attach_app(app, own.collect()).await?)
}

fn report(found: &[&NamedTool]) -> String {
    let line = |tool: &&NamedTool| {
        format!("\n{}: {}", tool.entry.spec.name, text::one_line(&tool.entry.spec.description, 100))
    };
    format!("You now have these tools:{}", String::from_iter(found.iter().map(line)))
}
