//! Turns a recording into text, with the embedded Whisper or an endpoint.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use gremio_audio::wav;
use gremio_catalog::{Catalog, Places, VoiceSettings};
use gremio_host::Keys;
use gremio_sys::lock;

use super::endpoint::Endpoint;
use super::error::{Result, VoiceError};
use crate::{Embedded, EmbeddedError};

const DEFAULT_SIZE: &str = "base";
const DEFAULT_REMOTE_MODEL: &str = "whisper-1";

/// A speech model inside the process. It takes up to 30 seconds of samples and a language, and
/// gives up once the flag is set.
pub type Recogniser = Box<
    dyn Fn(&[f32], Option<&str>, &AtomicBool) -> std::result::Result<String, EmbeddedError> + Send,
>;
/// A function that is told the bytes that are downloaded so far, and the bytes in all.
pub type Downloaded = Arc<dyn Fn(u64, u64) + Send + Sync>;

/// Turns recordings into text. Its clones share one model, which is loaded when it is first needed
/// and takes one recording at a time. None of its methods blocks the runtime.
#[derive(Clone)]
pub struct Transcriber {
    model: String,
    language: Option<String>,
    endpoint: Option<Endpoint>,
    places: Arc<Places>,
    embedded: Arc<dyn Embedded>,
    report: Option<Downloaded>,
    loaded: Arc<Mutex<Option<Recogniser>>>,
}

/// Stops the work of a future that is dropped.
struct StopOnDrop {
    flag: Arc<AtomicBool>,
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.flag.store(true, Ordering::Relaxed);
    }
}

impl Transcriber {
    /// Follows the catalog's `voice_*` settings.
    pub fn new(catalog: &Catalog, embedded: Arc<dyn Embedded>) -> Self {
        let VoiceSettings { model, url, language, .. } = catalog.settings.voice.clone();
        let default = if url.is_some() { DEFAULT_REMOTE_MODEL } else { DEFAULT_SIZE };
        Self {
            model: model.unwrap_or(default.into()),
            language,
            endpoint: url.map(|url| Endpoint { url, keys: Keys::load(&catalog.places) }),
            places: Arc::new(catalog.places.clone()),
            embedded,
            report: None,
            loaded: Arc::default(),
        }
    }

    /// Tells `report` of a download, for a front end that draws the bar itself.
    pub fn reporting(self, report: Downloaded) -> Self {
        Self { report: Some(report), ..self }
    }

    /// What transcribes, and where the sound goes.
    pub fn describe(&self) -> String {
        match &self.endpoint {
            Some(endpoint) => format!("{} at {}", self.model, endpoint.host()),
            None => format!("Whisper {} on this machine", self.model),
        }
    }

    /// Downloads and loads the model now, so that the first recording need not wait for it.
    pub async fn prepare(&self) -> Result<()> {
        if self.endpoint.is_some() { Ok(()) } else { self.with_model(|_| Ok(())).await }
    }

    /// The words in a WAV file, which are none if nobody speaks in it.
    ///
    /// It may be mono or stereo, from 8 to 192 kHz, within [`super::MAX_BYTES`] and
    /// [`super::MAX_SECONDS`]. `language` is a code such as `es` or `es-MX`, or `auto`; with `None`
    /// the setting decides. Dropping the future stops the work.
    pub async fn transcribe(&self, wav: Vec<u8>, language: Option<&str>) -> Result<String> {
        let samples = blocking(move || Ok(wav::decode(&wav)?)).await?;
        self.transcribe_samples(samples, language).await
    }

    /// The words in what a [`super::Microphone`] recorded.
    pub async fn transcribe_samples(
        &self,
        samples: Vec<f32>,
        language: Option<&str>,
    ) -> Result<String> {
        let language = match language {
            Some(written) => VoiceSettings::language_code(written).map_err(|wanted| {
                let written = gremio_sys::text::one_line(written, 40);
                VoiceError::Language { written, source: wanted.into() }
            })?,
            None => self.language.clone(),
        };
        // Given silence or noise, Whisper makes words up, wherever it runs.
        let speech = blocking(move || Ok(gremio_audio::speech(&samples))).await?;
        let text = match &self.endpoint {
            _ if speech.is_empty() => String::new(),
            Some(endpoint) => {
                let wav = blocking(move || Ok(wav::encode(&speech)?)).await?;
                endpoint.transcribe(wav, &self.model, language).await?
            }
            None => {
                let stop = StopOnDrop { flag: Arc::default() };
                let flag = stop.flag.clone();
                let work = move |recognise: &Recogniser| {
                    let mut texts = Vec::new();
                    for passage in gremio_audio::passages(&speech) {
                        texts.push(recognise(passage, language.as_deref(), &flag)?);
                    }
                    Ok(texts.join(" "))
                };
                self.with_model(work).await?
            }
        };
        Ok(tidied(&text))
    }

    async fn with_model<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Recogniser) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { model, places, embedded, report, loaded, .. } = self.clone();
        blocking(move || match &mut *lock(&loaded) {
            Some(recogniser) => work(recogniser),
            none => work(none.insert(embedded.recogniser(&model, &places, report)?)),
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let broke = |source| VoiceError::BrokeDown { work: "transcribing", source };
    tokio::task::spawn_blocking(work).await.map_err(broke)?
}

/// One line, which a composer cannot take for a verb or a shell command.
fn tidied(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let line = line.trim_start_matches(['!', '/', ' ']);
    if line.contains(char::is_alphanumeric) { line.into() } else { String::new() }
}
