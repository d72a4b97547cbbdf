//! The embedded models of a build without the feature `local`, which has none.

use gremio_agent::Model;
use gremio_catalog::{Places, Settings};
use gremio_host::Finder;

use super::{BuiltIn, Embedded, EmbeddedError, EmbeddedModel};
use crate::voice::{Downloaded, Recogniser};

impl BuiltIn {
    /// Fails, since this build has no embedding model.
    pub fn fetch_encoder(&self, _: &str, _: &Places) -> Result<(), EmbeddedError> {
        Err(EmbeddedError::NoEncoder)
    }
}

impl Embedded for BuiltIn {
    fn open(&self, _: &str, _: &Places, _: &Settings) -> Result<Model, EmbeddedError> {
        Err(EmbeddedError::NoChatModel)
    }

    fn listed(&self, _: &Places) -> Vec<EmbeddedModel> {
        Vec::new()
    }

    fn finder(&self, _: &Places) -> Finder {
        Finder::default()
    }

    fn recogniser(
        &self,
        _: &str,
        _: &Places,
        _: Option<Downloaded>,
    ) -> Result<Recogniser, EmbeddedError> {
        Err(EmbeddedError::NoWhisper)
    }
}
