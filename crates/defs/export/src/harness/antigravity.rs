//! Antigravity.

use gremio_catalog::{Agent, App, Mode};
use serde_json::json;

use super::Writer;
use crate::access::{Access, TOOLS};
use crate::app;
use crate::item::Item;
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::variables::Style;

pub(super) struct Antigravity;

impl Writer for Antigravity {
    fn agent(&self, job: &Job, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        // An agent that lists no tools has none.
        let all = || TOOLS.iter().filter_map(|tool| self.tool(tool)).map(String::from).collect();
        let tools = if access.needs_list() { access.list(job, item) } else { all() };
        markup::keys(json!({
            "tools": tools,
            "mainAgent": (agent.mode == Mode::Subagent).then_some(false),
            "subagent": (agent.mode == Mode::Primary).then_some(false),
        }))
    }

    fn app(&self, app: &App, _: &Job, item: &mut Item) -> Result<(), String> {
        let style = Style { has_defaults: false, ..Style::SHELL };
        let mut entry = app::entry(&app::respell(app, &style, item)?, "serverUrl", true, item);
        if entry.values().any(|value| value.to_string().contains("${")) {
            item.lose("Antigravity is not known to fill in variables");
        }
        entry.extend(markup::keys(json!({"disabledTools": app::names(&app.except)})));
        let mut rest = app.clone();
        rest.except.clear();
        app::report_limits(&rest, item);
        item.set(".agents/mcp_config.json", &["mcpServers", &app.name], entry.into());
        Ok(())
    }

    fn rule_header(&self, globs: &[String]) -> String {
        markup::yaml(&markup::keys(match globs {
            [] => json!({"trigger": "always_on"}),
            globs => json!({"trigger": "glob", "globs": globs.join(",")}),
        }))
    }

    fn tools(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("read", "view_file"),
            ("grep", "grep_search"),
            ("glob", "find_by_name"),
            ("edit", "replace_file_content"),
            ("write", "write_to_file"),
            ("bash", "run_command"),
            ("webfetch", "read_url_content"),
            ("websearch", "search_web"),
            ("task", "invoke_subagent"),
        ]
    }
}
