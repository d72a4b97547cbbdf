//! Claude Code.

use std::sync::LazyLock;

use std::path::Path;

use gremio_catalog::permission::{Reach, Verdict};
use gremio_catalog::{Agent, App};
use serde_json::json;

use super::Writer;
use crate::access::{Access, app_tool};
use crate::app;
use crate::item::Item;
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::variables::Style;

pub(super) struct Claude;

impl Writer for Claude {
    fn agent(&self, job: &Job, _: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        let others = access.limits_on_other_tools().map(|clause| {
            let is_whole = clause.reach == Reach::Any && clause.verdict == Verdict::Deny;
            let (app, tool) = app_tool(job, &clause.key).filter(|_| is_whole)?;
            self.app_tool(app, tool).filter(|_| tool == "*" || !tool.contains('*'))
        });
        let Some(mut denied) = others.collect::<Option<Vec<_>>>().filter(|_| !access.has_list())
        else {
            let tools = access.list(job, item);
            if tools.is_empty() {
                item.widen("an empty list of tools may be read as all of them");
            }
            return markup::keys(json!({"tools": tools.join(", ")}));
        };
        denied.extend(access.closed().iter().filter_map(|tool| self.tool(tool)).map(String::from));
        denied.extend(access.is_closed("edit").then(|| "NotebookEdit".into()));
        markup::keys(json!({"disallowedTools": (!denied.is_empty()).then(|| denied.join(", "))}))
    }

    fn app(&self, app: &App, _: &Job, item: &mut Item) -> Result<(), String> {
        let entry = app::entry(&app::respell(app, &Style::SHELL, item)?, "url", false, item);
        app::report_limits(app, item);
        item.set(".mcp.json", &["mcpServers", &app.name], app::typed(entry).into());
        Ok(())
    }

    fn rule_header(&self, globs: &[String]) -> String {
        markup::yaml(&markup::keys(json!({"paths": app::names(globs)})))
    }

    fn tools(&self) -> &'static [(&'static str, &'static str)] {
        static NAMES: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
            let rows = gremio_catalog::tools::ALL.iter();
            let builtin = rows.filter_map(|tool| Some((tool.name, tool.claude.as_ref()?.name)));
            builtin.chain([("websearch", "WebSearch")]).collect()
        });
        &NAMES
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("mcp__{app}__{tool}"))
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        let is_alias = ["sonnet", "opus", "haiku", "fable"].contains(&id);
        (maker == "anthropic" || is_alias).then(|| id.into())
    }

    fn builtin_agent(&self, name: &str) -> Option<String> {
        let names = [("explore", "Explore"), ("plan", "Plan")];
        Some(
            names
                .iter()
                .find(|(ours, _)| *ours == name)
                .map_or("general-purpose", |it| it.1)
                .into(),
        )
    }

    fn catalog_entry(&self, name: &str, description: &str, _: &Path) -> String {
        format!("- {name}: {description}\n")
    }
}
