//! The models that run inside the process: a chat model, an embedding model and Whisper.
//!
//! They exist only with the feature `local`. Without it, asking for one is an error.

#[cfg(not(feature = "local"))]
mod absent;
#[cfg(feature = "local")]
mod present;

use std::sync::Arc;

use gremio_agent::Model;
use gremio_catalog::{Places, Settings};
use gremio_host::Finder;

use crate::Cause;
use crate::voice::{Downloaded, Recogniser};

const HOSTED: &str =
    "for a hosted model or Ollama, set GREMIO_MODEL or a provider's key (see `gremio models`)";

/// A source of embedded models. [`BuiltIn`] is the real one, which a front end may restrict.
pub trait Embedded: Send + Sync {
    /// Loads the chat model whose name follows `local/`. It blocks while it downloads.
    fn open(
        &self,
        name: &str,
        places: &Places,
        settings: &Settings,
    ) -> Result<Model, EmbeddedError>;

    /// The chat models that gremio knows by name.
    fn listed(&self, places: &Places) -> Vec<EmbeddedModel>;

    /// A finder that matches by meaning too. It loads no model until a search needs one.
    fn finder(&self, places: &Places) -> Finder;

    /// Loads a size of Whisper, or a folder. It blocks while it downloads, and tells `report` how
    /// far it has got.
    fn recogniser(
        &self,
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> Result<Recogniser, EmbeddedError>;
}

/// A chat model that gremio knows by name.
pub struct EmbeddedModel {
    /// Its id, such as `local/NAME`.
    pub id: String,
    /// The size of its download.
    pub download_bytes: u64,
    /// Whether it is on this machine.
    pub downloaded: bool,
    /// Whether `local/default` can stand for it.
    pub may_be_default: bool,
}

/// Why an embedded model cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum EmbeddedError {
    /// This build has no chat model.
    #[error(
        "this gremio was built without the embedded model; set GREMIO_MODEL or a provider's key"
    )]
    NoChatModel,
    /// This build has no embedding model.
    #[error("this gremio was built without embedded models; install one with the `local` feature")]
    NoEncoder,
    /// This build has no speech model.
    #[error("this gremio was built without Whisper; set voice_url to a transcription endpoint")]
    NoWhisper,
    /// None of the default chat models can be used, so the person has to choose another.
    #[error("{0}\n{HOSTED}")]
    NoneUsable(#[source] Cause),
    /// The chat model could not be fetched.
    #[error("{0}\n{HOSTED}")]
    Fetch(#[source] Cause),
    /// What was asked for cannot be had, such as a language that Whisper does not know.
    #[error(transparent)]
    Refused(Cause),
    /// An embedding or speech model could not be fetched, loaded or run.
    #[error(transparent)]
    Failed(Cause),
}

impl EmbeddedError {
    /// Whether the request is at fault, so that trying again would not help.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::NoWhisper | Self::Fetch(_) | Self::Failed(_))
    }
}

/// What a person may be told while a model is fetched.
pub enum FetchEvent {
    /// A sentence to show.
    Notice(String),
    /// A download of this many bytes starts.
    Started(u64),
    /// This many bytes of the download have arrived.
    Progressed(u64),
    /// The fetch is over, whether or not it worked.
    Ended,
}

/// The embedded models of this build.
#[derive(Clone)]
pub struct BuiltIn {
    #[cfg_attr(not(feature = "local"), expect(dead_code))]
    show: Arc<dyn Fn(FetchEvent) + Send + Sync>,
}

impl BuiltIn {
    /// Tells `show` about downloads, and about the limits of a model that is loaded.
    pub fn showing(show: impl Fn(FetchEvent) + Send + Sync + 'static) -> Self {
        Self { show: Arc::new(show) }
    }

    /// Tells nobody anything.
    pub fn silent() -> Self {
        Self::showing(drop)
    }
}

/// The same places, but that nothing is downloaded in them.
pub fn offline(places: &Places) -> Places {
    let mut places = places.clone();
    places.variables.insert("GREMIO_OFFLINE".into(), "1".into());
    places
}
