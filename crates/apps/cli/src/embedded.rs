//! The embedded models: fetching them with a progress bar, and saying what they are good for.

#[cfg(not(feature = "local"))]
pub use absent::{fetch_encoder, finder, listed, on_disk, open, recogniser, with_bar};
use gremio_catalog::{Catalog, Places};
use gremio_session::voice::{Downloaded, Recogniser};
use gremio_session::{Embedded, EmbeddedModel};
#[cfg(feature = "local")]
pub use present::{fetch_encoder, finder, listed, on_disk, open, recogniser, with_bar};

pub struct Models;

impl Embedded for Models {
    fn open(&self, choice: &str, catalog: &Catalog) -> gremio_session::Result<gremio_agent::Model> {
        open(choice, catalog).map_err(|failure| match failure.exit {
            crate::failure::Exit::Usage => gremio_session::Error::Usage(failure.message),
            _ => gremio_session::Error::Failed(failure.message),
        })
    }

    fn listed(&self, places: &Places) -> Vec<EmbeddedModel> {
        listed(places)
    }

    fn finder(&self, places: &Places) -> gremio_host::Finder {
        finder(places)
    }

    fn recogniser(
        &self,
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> gremio_session::Result<Recogniser> {
        recogniser(model, places, report)
    }
}

#[cfg(feature = "local")]
mod present {
    use std::cell::OnceCell;
    use std::sync::atomic::{AtomicU64, Ordering};
    use std::sync::{Arc, Mutex};

    use gremio_agent::Model;
    use gremio_catalog::{Catalog, Places};
    use gremio_host::{Finder, Report};
    use gremio_llm::ModelSize;
    use gremio_local::{Encoder, Hub, LocalError, ModelFiles, Progress, SHORT_LIST, Whisper};
    use gremio_session::Error;
    use gremio_session::voice::{Downloaded, Recogniser};
    use gremio_sys::text::size;
    use indicatif::{ProgressBar, ProgressStyle};

    use crate::failure::{Failure, Result};
    use crate::screen;

    fn hub(places: &Places) -> Hub {
        let home = || places.home.display().to_string();
        Hub::new(&|name| places.variable(name).map(String::from).or((name == "HOME").then(home)))
    }

    pub fn listed(places: &Places) -> Vec<super::EmbeddedModel> {
        let hub = hub(places);
        let entry = |model: &gremio_local::Listed| super::EmbeddedModel {
            id: format!("local/{}", model.name),
            download_bytes: model.download_bytes,
            downloaded: hub.is_cached(model),
            may_be_default: model.can_change_files(),
        };
        SHORT_LIST.iter().map(entry).collect()
    }

    /// `choice` is what follows `local/`. Blocks while it downloads.
    pub fn open(choice: &str, catalog: &Catalog) -> Result<Model> {
        let fetched = downloading(|report| hub(&catalog.places).fetch(choice, report));
        let hosted = "for a hosted model or Ollama, set GREMIO_MODEL or a provider's key \
            (see `gremio models`)";
        let files = fetched.map_err(|error| match error {
            // Running the command again would not help: the person has to choose.
            LocalError::NoneUsable { .. } => Failure::usage(format!("{error}\n{hosted}")),
            _ => Failure::unfinished(format!("{error}\n{hosted}")),
        })?;
        let download = SHORT_LIST
            .iter()
            .find(|listed| listed.name == files.name)
            .map_or(files.bytes, |listed| listed.download_bytes);
        screen::note(&format!(
            "Using the embedded model {} ({} download). It is too small for {}; {hosted}.",
            files.name,
            size(download),
            files.too_small_for()
        ));
        let model = model(files, catalog);
        if model.size() == ModelSize::Tiny && !catalog.settings.all_tools {
            screen::note("It gets no write, edit or bash unless GREMIO_ALL_TOOLS=1.");
        }
        Ok(model)
    }

    /// The same without a word, if it needs no download.
    pub fn on_disk(choice: &str, catalog: &Catalog) -> Option<Model> {
        let mut places = catalog.places.clone();
        places.variables.insert("GREMIO_OFFLINE".into(), "1".into());
        Some(model(hub(&places).fetch(choice, Arc::new(drop)).ok()?, catalog))
    }

    fn model(mut files: ModelFiles, catalog: &Catalog) -> Model {
        if let Some(window) = catalog.settings.context_window {
            files.window = window.min(files.trained_window);
        }
        let id = format!("local/{}", files.name);
        let parameters = Some(files.parameters);
        Model { id, window: files.window, parameters, provider: files.into_provider() }
    }

    /// Loads no model until a search needs one.
    pub fn finder(places: &Places) -> Finder {
        let hub = hub(places);
        Finder::new(Box::new(move |model| {
            let encoder = hub.find_encoder(model).and_then(|folder| Encoder::load(&folder));
            Ok(Arc::new(encoder.map_err(|error| error.to_string())?))
        }))
    }

    /// Blocks while it downloads.
    pub fn fetch_encoder(model: &str, places: &Places) -> Result<()> {
        let fetched = downloading(|report| hub(places).fetch_encoder(model, report));
        fetched.map(drop).map_err(Failure::unfinished)
    }

    /// Blocks while it downloads.
    pub fn recogniser(
        model: &str,
        places: &Places,
        report: Option<Downloaded>,
    ) -> gremio_session::Result<Recogniser> {
        let explain = |error| match error {
            LocalError::UnknownLanguage { .. } => Error::Usage(error.to_string()),
            _ => Error::Failed(error.to_string()),
        };
        let fetch = |report| hub(places).fetch_whisper(model, report);
        let total = AtomicU64::new(0);
        let folder = match report {
            None => downloading(fetch),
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

    /// Shows a bar if `work` reports that there is something to do.
    pub fn with_bar<T>(title: &str, work: impl FnOnce(Report) -> T) -> T {
        let bar = OnceCell::new();
        let start = |total| new_bar(total, "{msg} {wide_bar} {pos}/{len}, {eta} left");
        let outcome = work(&|done, total| {
            if total > 0 {
                let bar = bar.get_or_init(|| start(total as u64).with_message(title.to_string()));
                bar.set_position(done as u64);
            }
        });
        bar.get().inspect(|bar| bar.finish_and_clear());
        outcome
    }

    fn downloading<T>(fetch: impl FnOnce(Arc<dyn Fn(Progress) + Send + Sync>) -> T) -> T {
        let bar = Arc::new(Mutex::new(ProgressBar::hidden()));
        let shown = bar.clone();
        let fetched = fetch(Arc::new(move |progress| {
            shown.lock().iter_mut().for_each(|bar| show(&progress, bar));
        }));
        bar.lock().iter().for_each(|bar| bar.finish_and_clear());
        fetched
    }

    fn new_bar(length: u64, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template);
        ProgressBar::new(length).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
    }

    fn show(progress: &Progress, bar: &mut ProgressBar) {
        match progress {
            Progress::Skipped { name, reason } => {
                bar.suspend(|| screen::note(&format!("Passing over {name}: {reason}")))
            }
            Progress::Downloading { name, bytes } => {
                bar.finish_and_clear();
                screen::note(&format!("Downloading {name} ({})", size(*bytes)));
                *bar = new_bar(*bytes, "{wide_bar} {bytes}/{total_bytes}, {eta} left");
            }
            Progress::Downloaded { bytes } => bar.set_position(*bytes),
        }
    }
}

#[cfg(not(feature = "local"))]
mod absent {
    use gremio_catalog::{Catalog, Places};
    use gremio_host::{Finder, Report};
    use gremio_session::voice::{Downloaded, Recogniser};

    use crate::failure::{Failure, Result};

    pub fn recogniser(
        _: &str,
        _: &Places,
        _: Option<Downloaded>,
    ) -> gremio_session::Result<Recogniser> {
        Err(gremio_session::Error::Failed(
            "this gremio was built without Whisper; set voice_url to a transcription endpoint"
                .into(),
        ))
    }

    pub fn finder(_: &Places) -> Finder {
        Finder::default()
    }

    pub fn fetch_encoder(_: &str, _: &Places) -> Result<()> {
        Err(Failure::usage(
            "this gremio was built without embedded models; install one with the `local` feature",
        ))
    }

    pub fn with_bar<T>(_: &str, work: impl FnOnce(Report) -> T) -> T {
        work(&|_, _| {})
    }

    pub fn listed(_: &Places) -> Vec<super::EmbeddedModel> {
        Vec::new()
    }

    pub fn on_disk(_: &str, _: &Catalog) -> Option<gremio_agent::Model> {
        None
    }

    pub fn open(_: &str, _: &Catalog) -> Result<gremio_agent::Model> {
        Err(Failure::usage(
            "this gremio was built without the embedded model; set GREMIO_MODEL or a \
             provider's key",
        ))
    }
}
