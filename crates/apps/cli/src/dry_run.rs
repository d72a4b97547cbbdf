//! The first request of a turn, for the commands that look at it without a model.

use gremio_agent::{DryRun, EventKind, Model, Status};
use gremio_catalog::Catalog;
use gremio_host::{Choice, Models};
use gremio_llm::Service;
use gremio_session::verbs::{self, Composed};
use gremio_session::{Loaded, VerbError};

use crate::failure::{Failure, Result};
use crate::{embedded, screen, setup};

/// Also returns whether a hosted model had to stand in for one that is not there.
pub fn dry_run(mut loaded: Loaded, prompt: &str) -> Result<(DryRun, bool)> {
    let Composed { message, control } = verbs::compose(loaded.catalog(), prompt)?;
    if message.operation.is_some() || control.is_some() {
        return Err(Failure::usage(VerbError::NotAMessage));
    }
    let models = loaded.models()?;
    let (model, stands_in) = unreached_model(&models, loaded.catalog())?;
    loaded.set_model(model);
    let history = loaded.take_history();
    let known = history.len();
    let turn = setup::block_on(async { Ok(loaded.open().await?.dry_run(history, message).await) })?;
    for event in &turn.events[known..] {
        match &event.kind {
            EventKind::Notice { message } => screen::note(&format!("warning: {message}")),
            EventKind::TurnEnded(outcome) if outcome.status != Status::Done => {
                return Err(Failure::unfinished(outcome.error.as_deref().unwrap_or_default()));
            }
            _ => {}
        }
    }
    Ok((turn, stands_in))
}

/// The model that a run would use, with no key asked for and nothing downloaded.
fn unreached_model(models: &Models, catalog: &Catalog) -> Result<(Model, bool)> {
    let name = match &models.main {
        Choice::Remote { service, name } => {
            return Ok((models.describe(service, name).map_err(Failure::usage)?, false));
        }
        added @ Choice::Added { .. } => return Ok((models.connect_to(added)?, false)),
        Choice::Embedded(name) => name,
    };
    if let Some(model) = embedded::on_disk(name, catalog) {
        return Ok((model, false));
    }
    let service = Service::find("openai-compatible")
        .ok_or_else(|| Failure::usage("there is no model; set GREMIO_MODEL"))?;
    let mut model = models.stand_in(service, "any").map_err(Failure::usage)?;
    model.window = catalog.settings.context_window.unwrap_or(model.window);
    Ok((model, true))
}
