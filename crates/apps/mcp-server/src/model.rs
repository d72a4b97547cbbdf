//! The model that agents run on, when there is one. Nothing else that is offered needs it.

use gremio_agent::Model;
use gremio_catalog::{Scope, Settings};
use gremio_host::{Choice, Keys, Models};
use gremio_session::embedded::offline;
use gremio_session::{Embedded, Loaded, absent_model};

use crate::Error;

/// Gives `loaded` its model, and returns whether that is a real one. It downloads nothing. A model
/// that cannot be used is only a note, unless `--model` asked for it.
pub fn choose(loaded: &mut Loaded, embedded: &dyn Embedded, note: fn(&str)) -> Result<bool, Error> {
    let error = match reach(loaded, embedded) {
        Ok(model) => {
            loaded.set_model(model);
            return Ok(true);
        }
        Err(error) => error,
    };
    if loaded.names_model() {
        return Err(error);
    }
    if loaded.models().is_err() {
        let keys = Keys::load(&loaded.catalog().places);
        let models = Models::new(keys, &Settings::default(), None);
        loaded.set_models(models.map_err(gremio_session::Error::from)?);
    }
    if loaded.catalog().agents.iter().any(|agent| agent.origin.scope != Scope::Builtin) {
        note(&format!("agents are not offered: {error}"));
    }
    loaded.set_model(absent_model());
    Ok(false)
}

fn reach(loaded: &mut Loaded, embedded: &dyn Embedded) -> Result<Model, Error> {
    let models = loaded.models()?;
    if !models.is_chosen() {
        return Err(gremio_session::Error::NoModel.into());
    }
    let Choice::Embedded(name) = &models.main else { return Ok(loaded.reach_model()?) };
    let catalog = loaded.catalog();
    let opened = embedded.open(name, &offline(&catalog.places), &catalog.settings);
    opened.map_err(|source| Error::NotDownloaded { name: name.clone(), source })
}
