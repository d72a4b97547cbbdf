//! Cursor.

use gremio_catalog::{Agent, App};
use serde_json::json;

use super::Writer;
use crate::access::Access;
use crate::app;
use crate::item::Item;
use crate::job::Job;
use crate::markup::{self, Keys};
use crate::variables::Style;

pub(super) struct Cursor;

impl Writer for Cursor {
    fn agent(&self, _: &Job, _: &Agent, access: &Access, item: &mut Item) -> Keys {
        let reads_only = access.is_closed("edit") && access.is_closed("write");
        access.report_fine_rules(item);
        access.report_closed(if reads_only { &["edit", "write"] } else { &[] }, item);
        markup::keys(json!({"readonly": reads_only.then_some(true)}))
    }

    fn app(&self, app: &App, _: &Job, item: &mut Item) -> Result<(), String> {
        let entry = app::entry(&app::respell(app, &Style::EDITOR, item)?, "url", false, item);
        app::report_limits(app, item);
        item.set(".cursor/mcp.json", &["mcpServers", &app.name], entry.into());
        Ok(())
    }

    /// Cursor writes globs without quotes, though that is not YAML.
    fn rule_header(&self, globs: &[String]) -> String {
        let globs = globs.join(",").replace(char::is_control, "?");
        if globs.is_empty() {
            "alwaysApply: true\n".into()
        } else {
            format!("globs: {globs}\nalwaysApply: false\n")
        }
    }
}
