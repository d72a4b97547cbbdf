//! GitHub Copilot: VS Code and the command line.

use std::path::Path;

use gremio_catalog::portability::Sort;
use gremio_catalog::{Agent, App, Mode};
use serde_json::json;

use super::Writer;
use crate::access::Access;
use crate::body::Spelling;
use crate::item::Item;
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::variables::Style;
use crate::{app, rule};

pub(super) struct Copilot;

impl Writer for Copilot {
    fn agent(&self, job: &Job, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        markup::keys(json!({
            "tools": access.needs_list().then(|| access.list(job, item)),
            "user-invocable": (agent.hidden || agent.mode == Mode::Subagent).then_some(false),
            "disable-model-invocation": (agent.mode == Mode::Primary).then_some(true),
        }))
    }

    fn app(&self, app: &App, _: &Job, item: &mut Item) -> Result<(), String> {
        let is_from = |file: &str, item: &Item| item.source == Path::new(file);
        if !is_from(".vscode/mcp.json", item) {
            let entry = app::entry(&app::respell(app, &Style::EDITOR, item)?, "url", true, item);
            app::report_limits(app, item);
            item.set(".vscode/mcp.json", &["servers", &app.name], app::typed(entry).into());
        }
        if !is_from(".mcp.json", item) && !is_from(".github/mcp.json", item) {
            let mut entry = app::entry(&app::respell(app, &Style::SHELL, item)?, "url", true, item);
            entry
                .insert("tools".into(), app::names(&app.only).map_or(json!(["*"]), |it| json!(it)));
            item.set(".github/mcp.json", &["mcpServers", &app.name], app::typed(entry).into());
        }
        Ok(())
    }

    /// Its command line reads `GEMINI.md`, but VS Code needs a copy.
    fn instruction_files(&self, job: &Job) -> Vec<&'static str> {
        rule::file_names(job).filter(|name| *name != "GEMINI.md").collect()
    }

    fn rule_header(&self, globs: &[String]) -> String {
        let globs = if globs.is_empty() { "**".into() } else { globs.join(",") };
        markup::yaml(&markup::keys(json!({"applyTo": globs})))
    }

    fn tools(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("read", "read"),
            ("grep", "search"),
            ("glob", "search"),
            ("edit", "edit"),
            ("write", "edit"),
            ("bash", "execute"),
            ("webfetch", "web"),
            ("websearch", "web"),
            ("task", "agent"),
            ("todo", "todo"),
        ]
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("{app}/{tool}"))
    }

    fn builtin_agent(&self, name: &str) -> Option<String> {
        let names = [("explore", "ask"), ("plan", "plan")];
        Some(names.iter().find(|(ours, _)| *ours == name).map_or("agent", |it| it.1).into())
    }

    fn command_spelling(&self) -> Spelling {
        Spelling::Inputs
    }

    fn ending(&self, sort: Sort) -> Option<&'static str> {
        match sort {
            Sort::Agent => Some(".agent.md"),
            Sort::Command => Some(".prompt.md"),
            _ => None,
        }
    }
}
