//! The model that agents run on, when there is one. Nothing else that is offered needs it.

use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::Model;
use gremio_catalog::{Catalog, Scope};
use gremio_host::{Choice, Keys, Models};
use gremio_llm::{Provider, ProviderError, Reply, Request, Sink};
use gremio_session::{Embedded, Error, Result, Start};

const UNSET: &str = "no model is set; set GREMIO_MODEL or a provider's key, or run `gremio login`";

/// Downloads nothing. A model that cannot be used is a note, unless `--model` asked for it.
pub fn choose(
    start: &mut Start,
    embedded: &dyn Embedded,
    note: fn(&str),
) -> Result<(Models, Option<Model>)> {
    let (models, model) = match start.models() {
        Ok(models) => {
            let model = reach(&models, &mut start.catalog, embedded);
            (models, model)
        }
        Err(error) => {
            let models = Models::new(Keys::load(&start.catalog.places), &Default::default(), None);
            (models.map_err(|error| Error::Usage(error.to_string()))?, Err(error.to_string()))
        }
    };
    if let Err(reason) = &model {
        if start.overrides.model.is_some() {
            return Err(Error::Usage(reason.clone()));
        }
        if start.catalog.agents.iter().any(|agent| agent.origin.scope != Scope::Builtin) {
            note(&format!("agents are not offered: {reason}"));
        }
    }
    Ok((models, model.ok()))
}

fn reach(
    models: &Models,
    catalog: &mut Catalog,
    embedded: &dyn Embedded,
) -> std::result::Result<Model, String> {
    match &models.main {
        _ if !models.is_chosen() => Err(UNSET.into()),
        Choice::Remote { service, name } => {
            models.connect(service, name).map_err(|error| error.to_string())
        }
        Choice::Embedded(choice) => {
            let variables = catalog.places.variables.clone();
            catalog.places.variables.insert("GREMIO_OFFLINE".into(), "1".into());
            let opened = embedded.open(choice, catalog);
            catalog.places.variables = variables;
            opened.map_err(|_| {
                format!(
                    "local/{choice} is not on this machine; run `gremio models download {choice}`"
                )
            })
        }
    }
}

pub fn absent() -> Model {
    Model { id: "none".into(), window: 0, parameters: None, provider: Arc::new(Absent) }
}

struct Absent;

#[async_trait]
impl Provider for Absent {
    async fn complete(
        &self,
        _: &Request,
        _: Sink<'_>,
    ) -> std::result::Result<Reply, ProviderError> {
        Err(ProviderError::Rejected(UNSET.into()))
    }

    fn show(&self, _: &Request) -> std::result::Result<String, ProviderError> {
        Err(ProviderError::Rejected(UNSET.into()))
    }
}
