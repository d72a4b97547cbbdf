//! How export spells things for Gemini CLI.

use serde_json::json;

use super::SETTINGS;
use crate::harness::{ManualSkill, UnexportableApp, Writer};
use crate::writing::app::{self, Shape};
use crate::writing::markup::{self, Keys};
use crate::writing::{Access, Context, EMPTY_LIST, Item, VariableStyle, portable_name};
use crate::{Agent, App};

pub(super) struct GeminiWriter;

impl Writer for GeminiWriter {
    fn agent(&self, context: &Context, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        if !portable_name(&agent.name).is_ascii() {
            item.lose("Gemini CLI refuses an agent whose name is not ASCII; rename it");
        }
        access.report_fine_rules(item);
        let tools = access.list_if_needed(context, item);
        if tools.as_ref().is_some_and(Vec::is_empty) {
            item.widen(EMPTY_LIST);
        }
        markup::keys(json!({"tools": tools}))
    }

    fn app(&self, _: &Context, app: &App, item: &mut Item) -> Result<(), UnexportableApp> {
        let transport = app::respell(app, &VariableStyle::SHELL_WITHOUT_DEFAULTS, item)?;
        // Every version takes `httpUrl` as streamable HTTP, while older ones take `url` as SSE.
        let mut entry = app::entry(&transport, Shape { url_key: "httpUrl", has_cwd: true }, item);
        entry.extend(markup::keys(json!({
            "includeTools": markup::unless_empty(&app.only),
            "excludeTools": markup::unless_empty(&app.except),
            "timeout": app.start_timeout_ms.max(app.call_timeout_ms),
        })));
        item.set_entry(SETTINGS, &["mcpServers", &app.name], entry.into());
        Ok(())
    }

    fn has_manual_skills(&self) -> bool {
        false
    }

    fn hide_skill(&self, _: &Context, skill: &ManualSkill, item: &mut Item) -> bool {
        item.add_to_list(SETTINGS, &["skills", "disabled"], skill.name);
        true
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("mcp_{app}_{tool}"))
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        (maker == "google").then(|| id.into())
    }
}
