//! The model that a turn runs on.

mod choice;

use std::sync::Arc;

pub use choice::{ModelRequest, UnreachableModel};
use gremio_llm::{ModelSize, Preparation, Provider, Service, Sink};

/// A model, with the provider through which it is reached.
#[derive(Clone)]
pub struct Model {
    /// Its name, as `provider/name`.
    pub id: String,
    /// Its context window, in tokens. For a model that its user serves, this is a guess until
    /// [`Model::prepare`] has run.
    pub window: u64,
    /// Its number of parameters, once [`Model::prepare`] has run. It is `None` for a hosted model,
    /// and when nothing says.
    pub parameters: Option<u64>,
    pub provider: Arc<dyn Provider>,
}

impl Model {
    pub fn size(&self) -> ModelSize {
        self.parameters.map_or(ModelSize::Large, ModelSize::of)
    }

    /// Whether it needs the help that small models get. A tiny model is small too.
    pub(crate) fn is_small(&self) -> bool {
        self.size() < ModelSize::Large
    }

    pub(crate) fn is_tiny(&self) -> bool {
        self.size() == ModelSize::Tiny
    }

    /// Whether it runs inside this process, and so decodes under a grammar.
    pub fn is_embedded(&self) -> bool {
        self.id.starts_with("local/")
    }

    /// Whether it runs in this process, or on a server of the user's.
    pub fn is_local(&self) -> bool {
        let service = Service::find(self.provider_id());
        self.is_embedded() || service.is_some_and(|service| service.runs_itself(&self.id))
    }

    /// The most bytes of one file that a message may hold: about a third of a small window.
    pub fn inline_limit(&self) -> usize {
        (self.window * 4 / 3).clamp(2_000, 120_000) as usize
    }

    /// The most bytes that one tool result may hold: about a quarter of a small window.
    pub(crate) fn output_limit(&self) -> usize {
        self.window.clamp(2_000, 30_000) as usize
    }

    /// Takes the window and the size that its server gives. Returns what a person should know.
    pub async fn prepare(&mut self, preparation: Preparation, sink: Sink<'_>) -> Option<String> {
        let served = self.provider.prepare(preparation, sink).await;
        self.window = served.window.unwrap_or(self.window);
        self.parameters = served.parameters.or(self.parameters);
        served.notice
    }

    fn provider_id(&self) -> &str {
        self.id.split('/').next().unwrap_or_default()
    }

    /// Whether it is a hosted model at a provider that `other`'s requests do not already go to.
    fn is_hosted_apart_from(&self, other: &Self) -> bool {
        !self.is_local() && (other.is_local() || self.provider_id() != other.provider_id())
    }
}
