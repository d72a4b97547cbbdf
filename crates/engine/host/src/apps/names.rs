//! The names of apps' tools: the one that a model sees, and those that rules and agents use.

use std::collections::HashSet;

use gremio_agent::ToolContext;
use gremio_catalog::builtin_tools;
use gremio_catalog::permission::{OUTSIDE, wildcard};

use super::launch::digest;

pub(super) const SEARCH: &str = "app_search";
/// The strictest provider's limit.
const MAX_LENGTH: usize = 64;
/// A tool's name that only a rule about all of an app's tools can match.
const ANY_TOOL: &str = "\u{1}";

pub(super) fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_', "_")
}

/// A name that every provider accepts and that is not in `taken`, to which it is added.
pub(super) fn unique(app: &str, tool: &str, taken: &mut HashSet<String>) -> String {
    let mut name = plain(&format!("{app}_{tool}"));
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    let is_reserved = [SEARCH, OUTSIDE, "skill_search", "device_write"].contains(&name.as_str());
    if name.len() > MAX_LENGTH || is_reserved || taken.contains(&name) {
        name.truncate(MAX_LENGTH - 9);
        name = format!("{name}_{}", &digest(&format!("{app}\n{tool}"))[..8]);
    }
    taken.insert(name.clone());
    name
}

/// Every harness's spelling of a tool, joined by `|`.
pub(super) fn key(app: &str, tool: &str) -> String {
    let written = (app.replace('|', "_"), tool.replace('|', "_"));
    let mut all: Vec<String> = Vec::new();
    for (app, tool) in [written, (plain(app), plain(tool))] {
        let spellings = [
            format!("{app}_{tool}"),
            format!("mcp__{app}__{tool}"),
            format!("mcp__{app}"),
            format!("mcp_{app}_{tool}"),
            format!("{app}/{tool}"),
        ];
        for spelling in spellings {
            if !all.contains(&spelling) {
                all.push(spelling);
            }
        }
    }
    all.join("|")
}

/// Whether the agent's rules and its list of tools let it use a tool with this key.
pub(super) fn is_usable(context: &ToolContext, key: &str) -> bool {
    let covers = |entry: &String| key.split('|').any(|name| wildcard(entry, name, false));
    context.agent().tools.as_ref().is_none_or(|list| list.iter().any(covers))
        && !context.policy().hides(key)
}

/// False when the agent is denied the app's tools as a whole.
pub(super) fn is_open(context: &ToolContext, app: &str) -> bool {
    !context.policy().hides(&key(app, ANY_TOOL))
}

/// Whether the agent's file asks for the app: its `tools` name some of the app's, or its rules
/// leave it the app's tools and no way to attach them.
pub(super) fn is_wanted(context: &ToolContext, app: &str) -> bool {
    let Some(list) = &context.agent().tools else {
        return context.policy().hides(SEARCH)
            && context.policy().hides(&key(ANY_TOOL, ANY_TOOL))
            && is_open(context, app);
    };
    let prefixes = key(app, "");
    let names = |entry: &String| {
        prefixes.split('|').any(|prefix| {
            wildcard(entry, prefix, false)
                || (prefix.ends_with(['_', '/']) && entry.starts_with(prefix))
        })
    };
    list.iter().filter(|entry| builtin_tools(entry).is_empty() && *entry != SEARCH).any(names)
}
