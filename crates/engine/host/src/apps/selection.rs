//! Works out which apps a turn has, what their tools are called, and which fit the token budget.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use gremio_agent::ToolContext;
use gremio_catalog::find;

use super::listing::Listing;
use super::names::{self, SEARCH};
use super::server::Server;
use super::tool::ToolDescription;

pub(super) struct AttachedApp {
    pub server: Arc<Server>,
    pub listing: Arc<Listing>,
    /// The tools that searches have found in this thread, by the app's names for them.
    pub found: BTreeSet<String>,
}

pub(super) struct NamedTool {
    pub server: Arc<Server>,
    pub entry: ToolDescription,
    /// This is false when the agent's rules or its list of tools rule it out.
    pub is_usable: bool,
    pub listed: bool,
}

/// The turn's apps, each with the tools found by search.
pub(super) fn attached(context: &ToolContext) -> BTreeMap<String, BTreeSet<String>> {
    let catalog = context.catalog();
    let mut apps = BTreeMap::<String, BTreeSet<String>>::new();
    for (name, found) in context.attached_apps() {
        let name = find(&catalog.apps, &name).map_or(name, |app| app.name.clone());
        apps.entry(name).or_default().extend(found);
    }
    for app in catalog.apps.iter().filter(|app| names::is_wanted(context, &app.name)) {
        apps.entry(app.name.clone()).or_default();
    }
    apps
}

/// `attached_apps` are sorted by app. An app is listed whole or not at all, the smallest first.
pub(super) fn name_tools(context: &ToolContext, attached_apps: &[AttachedApp]) -> Vec<NamedTool> {
    let mut taken = HashSet::new();
    let mut apps: Vec<Vec<NamedTool>> = Vec::new();
    for AttachedApp { server, listing, found } in attached_apps {
        let name = |mut entry: ToolDescription| {
            entry.spec.name = names::unique(&server.app.name, &entry.tool, &mut taken);
            let is_usable = names::is_usable(context, &entry.key);
            NamedTool {
                server: server.clone(),
                listed: found.contains(&entry.tool),
                is_usable,
                entry,
            }
        };
        apps.push(ToolDescription::all(&server.app.name, listing).into_iter().map(name).collect());
    }
    let cost = |tools: &[NamedTool]| -> u64 {
        tools.iter().filter(|tool| tool.is_usable).map(|tool| tool.entry.tokens).sum()
    };
    let mut room = if names::is_usable(context, SEARCH) {
        context.catalog().settings.limits.app_tool_tokens
    } else {
        // An agent that cannot search would never find the rest.
        u64::MAX
    };
    let mut by_cost: Vec<&mut Vec<NamedTool>> = apps.iter_mut().collect();
    by_cost.sort_by_key(|tools| cost(tools));
    for tools in by_cost {
        let Some(left) = room.checked_sub(cost(tools)) else { break };
        for tool in tools {
            tool.listed = true;
        }
        room = left;
    }
    apps.into_iter().flatten().collect()
}
