//! The first request of a turn, for the commands that look at it without a model.

use gremio_agent::composer::Message;
use gremio_agent::{DryRun, EventKind, Model, Status};
use gremio_host::{Choice, Models};
use gremio_llm::Service;
use gremio_session::Start;

use crate::failure::{Failure, Result};
use crate::{embedded, screen, setup};

/// Also returns the catalog, and whether a hosted model had to stand in for one that is not there.
pub fn dry_run(
    mut start: Start,
    prompt: &str,
) -> Result<(DryRun, std::sync::Arc<gremio_catalog::Catalog>, bool)> {
    let message = Message::compose(&start.catalog, prompt)?;
    if message.verb.is_some() || message.control.is_some() {
        return Err(Failure::usage("that is a verb, and no message for a model"));
    }
    let models = start.models()?;
    let events = std::mem::take(&mut start.events);
    let (model, stands_in) = unreached(&models, &start)?;
    let known = events.len();
    let (machine, options) = start.machine_with(models, model, &embedded::Models);
    let rehearsal = setup::block_on(async {
        Ok(gremio_agent::dry_run(machine, &options, events, message).await)
    })?;
    for event in &rehearsal.events[known..] {
        match &event.kind {
            EventKind::Notice { message } => screen::note(&format!("warning: {message}")),
            EventKind::TurnEnded(outcome) if outcome.status != Status::Done => {
                return Err(Failure::unfinished(outcome.error.as_deref().unwrap_or_default()));
            }
            _ => {}
        }
    }
    Ok((rehearsal, options.catalog, stands_in))
}

/// The model that a run would use, with no key asked for and nothing downloaded.
fn unreached(models: &Models, start: &Start) -> Result<(Model, bool)> {
    let describe = |service, name: &str| models.describe(service, name).map_err(Failure::usage);
    let choice = match &models.main {
        Choice::Remote { service, name } => return Ok((describe(service, name)?, false)),
        Choice::Embedded(choice) => choice,
    };
    if let Some(model) = embedded::on_disk(choice, &start.catalog) {
        return Ok((model, false));
    }
    let service = Service::find("openai-compatible")
        .ok_or_else(|| Failure::usage("there is no model; set GREMIO_MODEL"))?;
    let mut model = models.stand_in(service, "any").map_err(Failure::usage)?;
    model.window = start.catalog.settings.context_window.unwrap_or(model.window);
    Ok((model, true))
}
