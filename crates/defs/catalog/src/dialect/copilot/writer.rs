//! How export spells things for Copilot.

use std::path::Path;

use gremio_sys::yaml;
use serde_json::json;

use super::{COMMAND_LINE_APPS, EDITOR_APPS};
use crate::harness::{UnexportableApp, Writer};
use crate::writing::app::{self, Shape};
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, Item, VariableStyle};
use crate::{Agent, App, Mode};

pub(super) struct CopilotWriter;

impl Writer for CopilotWriter {
    fn agent(&self, context: &Context, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        access.report_fine_rules(item);
        markup::keys(json!({
            "tools": access.list_if_needed(context, item),
            "user-invocable": (agent.hidden || agent.mode == Mode::Subagent).then_some(false),
            "disable-model-invocation": (agent.mode == Mode::Primary).then_some(true),
        }))
    }

    fn app(&self, _: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let shape = Shape { url_key: "url", has_cwd: true };
        if item.source != Path::new(EDITOR_APPS) {
            let transport = app::respell(app, &VariableStyle::EDITOR, item)?;
            let entry = app::with_type(app::entry(&transport, shape, item));
            app::report_lost_filters(app, item);
            app::report_lost_timeouts(app, item);
            item.set_entry(EDITOR_APPS, &["servers", &app.name], entry.into());
        }
        // Its command line reads `.mcp.json` too.
        if item.source != Path::new(".mcp.json") && item.source != Path::new(COMMAND_LINE_APPS) {
            let transport = app::respell(app, &VariableStyle::SHELL, item)?;
            let mut entry = app::with_type(app::entry(&transport, shape, item));
            let tools = if app.only.is_empty() { json!(["*"]) } else { json!(app.only) };
            entry.insert("tools".into(), tools);
            item.set_entry(COMMAND_LINE_APPS, &["mcpServers", &app.name], entry.into());
        }
        Ok(())
    }

    /// Its editor and its command line have a file each.
    fn reads_own_apps(&self) -> bool {
        false
    }

    /// Its command line reads `GEMINI.md`, but VS Code needs a copy.
    fn instruction_files(&self, context: &Context) -> Vec<&'static str> {
        let mut names = context.shared_instruction_files();
        names.retain(|name| *name != "GEMINI.md");
        names
    }

    fn rule_header(&self, globs: &[String]) -> String {
        let globs = if globs.is_empty() { "**".into() } else { globs.join(",") };
        yaml::entry("applyTo", &globs.into())
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("{app}/{tool}"))
    }

    fn builtin_agent(&self, name: &str) -> Option<String> {
        let counterpart = match name {
            "explore" => "ask",
            "plan" => "plan",
            _ => "agent",
        };
        Some(counterpart.into())
    }
}
