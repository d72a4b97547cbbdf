//! Apps: the MCP servers of the project's settings.

use gremio_catalog::App;
use gremio_catalog::writing::{Item, ItemKind, State};

use crate::job::Job;

pub(crate) fn export(job: &Job, app: &App) -> Item {
    let mut item = job.context.item(ItemKind::App, &app.name, &app.origin);
    // An app that a definition describes is last in the cascade.
    let is_brought_by_definition = app.origin.layer == usize::MAX;
    if job.is_own(&app.origin) && job.writer().reads_own_apps() {
        item.state = State::InPlace;
    } else if is_brought_by_definition {
        item.leave_out("one agent or skill brings it, and settings would give it to all");
    } else if let Err(reason) = job.writer().app(&job.context, app, &mut item) {
        item.leave_out(reason.to_string());
    } else {
        job.note_if_untrusted(app.trust_item(&job.context.catalog.places), &mut item);
        job.refuse_if_wider(&mut item);
    }
    item
}
