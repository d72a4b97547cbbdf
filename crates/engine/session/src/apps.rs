//! `/mcp`: the apps, and how each of them stands.

use gremio_agent::Attachment;
use gremio_catalog::App;
use gremio_host::apps::{AppState, Handle};
use gremio_sys::text::{count, one_line};

use crate::Session;

const NONE: &str =
    "No app is set up. Name MCP servers in `.mcp.json`, and `gremio app` lists them.";
const USAGE: &str = "`@name` attaches an app, and `gremio app show NAME` lists what it offers.";

impl Session {
    pub(crate) fn describe_apps(&self) -> String {
        let catalog = self.catalog();
        let mut lines: Vec<String> = catalog
            .apps
            .iter()
            .map(|app| format!("{}: {}", app.name, self.state_of(app)))
            .collect();
        for disabled in &catalog.disabled_apps {
            lines.push(format!("{}: switched off", disabled.app.name));
        }
        for problem in catalog.problems.iter().filter(|problem| problem.code == "invalid-app") {
            lines.push(format!("{}: {}", self.places().show(&problem.path), problem.message));
        }
        if lines.is_empty() {
            return NONE.into();
        }
        lines.push(USAGE.into());
        lines.join("\n")
    }

    fn state_of(&self, app: &App) -> String {
        if !app.trusted {
            return "waits for /trust".into();
        }
        let handle = match Handle::new(self.catalog(), &app.name) {
            Ok(handle) => handle,
            Err(error) => return format!("broken: {error}"),
        };
        let mut state = match self.machine.app_state(&app.name) {
            AppState::Stopped => "starts when needed".into(),
            AppState::Running { tools } => format!("running, with {}", count(tools, "tool")),
            AppState::Failed(reason) => return format!("failed: {}", one_line(&reason, 400)),
        };
        if handle.is_signed_in() {
            state += ", signed in";
        }
        if self.ledger.attachments().contains(&(Attachment::App, app.name.clone())) {
            state += ", attached";
        }
        state
    }
}
