//! How export spells things for Claude Code.

use std::path::Path;

use gremio_sys::yaml;
use serde_json::json;

use super::{APPS_FILE, HARNESS};
use crate::harness::{UnexportableApp, Writer};
use crate::permission::{Reach, Verdict};
use crate::writing::app::{self, Shape};
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, EMPTY_LIST, Item, VariableStyle};
use crate::{Agent, App};

pub(super) struct ClaudeWriter;

impl ClaudeWriter {
    /// The `disallowedTools` that keep all of an agent's limits, or `None` if only a list of the
    /// tools that it has can keep them.
    fn denied_tools(&self, context: &Context, access: &Access) -> Option<Vec<String>> {
        if access.has_list() {
            return None;
        }
        let mut denied = Vec::new();
        for clause in access.limits_on_other_tools() {
            let (app, tool) = context.split_app_tool(&clause.key)?;
            let denies_all_calls = clause.reach == Reach::Any && clause.verdict == Verdict::Deny;
            let is_pattern = tool != "*" && tool.contains('*');
            if !denies_all_calls || is_pattern {
                return None;
            }
            denied.push(self.app_tool(app, tool)?);
        }
        let closed = access.closed_tools();
        denied.extend(closed.iter().filter_map(|tool| HARNESS.tool(tool)).map(String::from));
        if access.is_closed("edit") {
            denied.push("NotebookEdit".into());
        }
        Some(denied)
    }
}

impl Writer for ClaudeWriter {
    fn agent(&self, context: &Context, _: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        if let Some(denied) = self.denied_tools(context, access) {
            let denied = markup::unless_empty(&denied).map(|names| names.join(", "));
            return markup::keys(json!({"disallowedTools": denied}));
        }
        let tools = access.list(context, item);
        if tools.is_empty() {
            item.widen(EMPTY_LIST);
        }
        markup::keys(json!({"tools": tools.join(", ")}))
    }

    /// Other harnesses give these two other values.
    fn copies_agent_key(&self, key: &str) -> bool {
        key != "color" && key != "mcpServers"
    }

    fn app(&self, _: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let transport = app::respell(app, &VariableStyle::SHELL, item)?;
        let entry = app::entry(&transport, Shape { url_key: "url", has_cwd: false }, item);
        app::report_lost_filters(app, item);
        app::report_lost_timeouts(app, item);
        item.set_entry(APPS_FILE, &["mcpServers", &app.name], app::with_type(entry).into());
        Ok(())
    }

    fn rule_header(&self, globs: &[String]) -> String {
        yaml::mapping(&markup::keys(json!({"paths": markup::unless_empty(globs)})))
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("mcp__{app}__{tool}"))
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        let is_alias = ["sonnet", "opus", "haiku", "fable"].contains(&id);
        (maker == "anthropic" || is_alias).then(|| id.into())
    }

    fn builtin_agent(&self, name: &str) -> Option<String> {
        let counterpart = match name {
            "explore" => "Explore",
            "plan" => "Plan",
            _ => "general-purpose",
        };
        Some(counterpart.into())
    }

    fn catalog_entry(&self, name: &str, description: &str, _: &Path) -> String {
        format!("- {name}: {description}\n")
    }
}
