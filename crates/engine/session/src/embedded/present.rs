//! Fetches and loads the embedded models with `gremio-local`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gremio_agent::Model;
use gremio_catalog::{Places, Settings};
use gremio_host::Finder;
use gremio_llm::ModelSize;
use gremio_local::{Encoder, Hub, Listed, LocalError, Progress, SHORT_LIST, Whisper};
use gremio_sys::text::size;

use super::{BuiltIn, Embedded, EmbeddedError, EmbeddedModel, FetchEvent, HOSTED};
use crate::voice::{Downloaded, Recogniser};

fn hub(places: &Places) -> Hub {
    Hub::new(&|name| match places.variable(name) {
        Some(value) => Some(value.into()),
        None => (name == "HOME").then(|| places.home.display().to_string()),
    })
}

impl BuiltIn {
    /// Downloads an embedding model, and blocks meanwhile.
    pub fn fetch_encoder(&self, model: &str, places: &Places) -> Result<(), EmbeddedError> {
        let fetched = self.with_progress(|report| hub(places).fetch_encoder(model, report));
        fetched.map(drop).map_err(|error| EmbeddedError::Failed(error.into()))
    }

    fn with_progress<T>(&self, fetch: impl FnOnce(Arc<dyn Fn(Progress) + Send + Sync>) -> T) -> T {
        let show = self.show.clone();
        let fetched = fetch(Arc::new(move |progress| match progress {
            Progress::Skipped { name, reason } => {
                show(FetchEvent::Notice(format!("Passing over {name}: {reason}")));
            }
            Progress::Downloading { name, bytes } => {
                show(FetchEvent::Ended);
                show(FetchEvent::Notice(format!("Downloading {name} ({})", size(bytes))));
                show(FetchEvent::Started(bytes));
            }
            Progress::Downloaded { bytes } => show(FetchEvent::Progressed(bytes)),
        }));
        (self.show)(FetchEvent::Ended);
        fetched
    }

    fn notice(&self, text: String) {
        (self.show)(FetchEvent::Notice(text));
    }
}

impl Embedded for BuiltIn {
    fn open(
        &self,
        name: &str,
        places: &Places,
        settings: &Settings,
    ) -> Result<Model, EmbeddedError> {
        let fetched = self.with_progress(|report| hub(places).fetch(name, report));
        let mut files = fetched.map_err(|error| match error {
            LocalError::NoneUsable { .. } => EmbeddedError::NoneUsable(error.into()),
            _ => EmbeddedError::Fetch(error.into()),
        })?;
        let listed = SHORT_LIST.iter().find(|listed| listed.name == files.name);
        self.notice(format!(
            "Using the embedded model {} ({} download). It is too small for {}; {HOSTED}.",
            files.name,
            size(listed.map_or(files.bytes, |listed| listed.download_bytes)),
            files.too_small_for()
        ));
        if let Some(window) = settings.context_window {
            files.window = window.min(files.trained_window);
        }
        let model = Model {
            id: format!("local/{}", files.name),
            window: files.window,
            parameters: Some(files.parameters),
            provider: files.into_provider(),
        };
        if model.size() == ModelSize::Tiny && !settings.all_tools {
            self.notice("It gets no write, edit or bash unless GREMIO_ALL_TOOLS=1.".into());
        }
        Ok(model)
    }

    fn listed(&self, places: &Places) -> Vec<EmbeddedModel> {
        let hub = hub(places);
        let describe = |model: &Listed| EmbeddedModel {
            id: format!("local/{}", model.name),
            download_bytes: model.download_bytes,
            downloaded: hub.is_cached(model),
            may_be_default: model.can_change_files(),
        };
        SHORT_LIST.iter().map(describe).collect()
    }

    fn finder(&self, places: &Places) -> Finder {
        let hub = hub(places);
        Finder::new(Box::new(move |model| {
            let encoder = hub.find_encoder(model).and_then(|folder| Encoder::load(&folder));
            Ok(Arc::new(encoder?))
        }))
    }

    fn recogniser(
        &self,
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> Result<Recogniser, EmbeddedError> {
        let explain = |error| match error {
            LocalError::UnknownLanguage { .. } => EmbeddedError::Refused(error.into()),
            _ => EmbeddedError::Failed(error.into()),
        };
        let fetch = |report| hub(places).fetch_whisper(model, report);
        let total = AtomicU64::new(0);
        let folder = match report {
            None => self.with_progress(fetch),
            Some(report) => fetch(Arc::new(move |progress| match progress {
                Progress::Downloading { bytes, .. } => total.store(bytes, Ordering::Relaxed),
                Progress::Downloaded { bytes } => report(bytes, total.load(Ordering::Relaxed)),
                Progress::Skipped { .. } => {}
            })),
        };
        let whisper = folder.and_then(|folder| Whisper::load(&folder)).map_err(explain)?;
        Ok(Box::new(move |samples, language, stop| {
            whisper.transcribe(samples, language, stop).map_err(explain)
        }))
    }
}
