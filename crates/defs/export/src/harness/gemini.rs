//! Gemini CLI.

use gremio_catalog::{Agent, App, Instruction};
use serde_json::json;

use super::Writer;
use crate::access::Access;
use crate::body::Spelling;
use crate::item::Item;
use crate::job::{Job, slug};
use crate::markup::{self, Keys};
use crate::skill::Manual;
use crate::variables::Style;
use crate::{app, rule};

const SETTINGS: &str = ".gemini/settings.json";

pub(super) struct Gemini;

impl Writer for Gemini {
    fn agent(&self, job: &Job, agent: &Agent, access: &Access, item: &mut Item) -> Keys {
        if !slug(&agent.name).is_ascii() {
            item.lose("Gemini CLI refuses an agent whose name is not ASCII; rename it");
        }
        access.report_fine_rules(item);
        let tools = access.needs_list().then(|| access.list(job, item));
        if tools.as_ref().is_some_and(Vec::is_empty) {
            item.widen("an empty list of tools may be read as all of them");
        }
        markup::keys(json!({"tools": tools}))
    }

    fn app(&self, app: &App, _: &Job, item: &mut Item) -> Result<(), String> {
        let style = Style { has_defaults: false, ..Style::SHELL };
        // Every version takes `httpUrl` as streamable HTTP; older ones take `url` as SSE.
        let mut entry = app::entry(&app::respell(app, &style, item)?, "httpUrl", true, item);
        entry.extend(markup::keys(json!({
            "includeTools": app::names(&app.only),
            "excludeTools": app::names(&app.except),
            "timeout": app.start_timeout_ms.max(app.call_timeout_ms),
        })));
        item.set(SETTINGS, &["mcpServers", &app.name], entry.into());
        Ok(())
    }

    fn instructions(&self, job: &Job, files: &[&Instruction]) -> Vec<Item> {
        let Some((mut item, text)) = rule::joined(job, files) else { return Vec::new() };
        if rule::is_written(job, "GEMINI.md") {
            let import =
                |file: &&Instruction| format!("`@./{}`", job.inside(&file.origin.path).display());
            let imports: Vec<String> = files.iter().map(import).collect();
            item.leave_out(format!("GEMINI.md is yours; add {} to it", imports.join(" and ")));
        } else {
            item.write("GEMINI.md", markup::plain(&item.source, &text));
        }
        vec![item]
    }

    fn has_manual_skills(&self) -> bool {
        false
    }

    fn hide(&self, _: &Job, skill: &Manual, item: &mut Item) -> bool {
        item.list(SETTINGS, &["skills", "disabled"], skill.name);
        true
    }

    /// Its subagents cannot delegate.
    fn tools(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("read", "read_file"),
            ("grep", "grep_search"),
            ("glob", "glob"),
            ("edit", "replace"),
            ("write", "write_file"),
            ("bash", "run_shell_command"),
            ("webfetch", "web_fetch"),
            ("websearch", "google_web_search"),
            ("todo", "write_todos"),
            ("skill", "activate_skill"),
        ]
    }

    fn app_tool(&self, app: &str, tool: &str) -> Option<String> {
        Some(format!("mcp_{app}_{tool}"))
    }

    fn model(&self, maker: &str, id: &str) -> Option<String> {
        (maker == "google").then(|| id.into())
    }

    fn command_spelling(&self) -> Spelling {
        Spelling::Braces
    }
}
