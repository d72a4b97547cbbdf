//! Asks a server that its user runs what it makes of a model: above all, the size of its window.
//!
//! That size is a setting of the server, not a fact about the model, so no table can hold it.

mod llama_server;
mod lm_studio;
mod ollama;
mod size;

use std::time::Duration;

use gremio_sys::http::is_private;
use reqwest::Url;
use serde_json::Value;

pub(crate) use self::ollama::{address as ollama_address, is_in_cloud as is_in_ollamas_cloud};
use crate::Service;
use crate::failure::Failure;
use crate::service::Hosting;
use crate::transport::Transport;
use crate::wire::{join, list, text};

/// The window that is asked for where the server lets a client choose. A larger one costs
/// gigabytes.
const WANTED_WINDOW: u64 = 32_768;
/// A few files fill a window that is smaller than this.
const SMALL_WINDOW: u64 = 8192;
/// A server that reports a smaller window than this is not believed.
const LEAST_WINDOW: u64 = 256;
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// What a server says of a model. A hosted service says nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Served {
    /// The size of the context window in tokens. It is never more than the user's setting.
    pub window: Option<u64>,
    /// The model's number of parameters.
    pub parameters: Option<u64>,
    /// A warning or a hint for the user. A provider gives it only once.
    pub notice: Option<String>,
}

/// How far a provider may go to learn what is [`Served`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Preparation {
    /// The provider changes nothing on the server, and predicts the window that loading would give.
    Look,
    /// The provider has the server load the model, with a larger window where that can be asked
    /// for.
    Load,
}

/// What a [`Probe`] learnt.
#[derive(Clone, Default)]
pub(crate) struct ProbeResult {
    pub served: Served,
    /// Whether requests go to Ollama's own API, with the window in each.
    pub is_ollama: bool,
    /// Whether asking again could give a better answer.
    pub is_provisional: bool,
}

/// The questions that are put to one server about one model.
pub(crate) struct Probe<'a> {
    pub transport: &'a Transport,
    pub model: &'a str,
    /// The `context_window` setting.
    pub stated: Option<u64>,
    pub preparation: Preparation,
    pub load_timeout: Duration,
}

impl Probe<'_> {
    /// Asks the server. This never fails: a server that is down is reported by the request that
    /// follows.
    pub async fn run(&self, service: &Service) -> ProbeResult {
        let mut probed = if service.hosting == Hosting::Ollama {
            ollama::probe(self).await
        } else {
            self.compatible().await.unwrap_or_else(|failure| ProbeResult {
                is_provisional: is_temporary(&failure),
                ..self.unknown()
            })
        };
        probed.is_provisional |= self.preparation == Preparation::Look;
        let served = &mut probed.served;
        if let Some(real) = served.window
            && let Some(stated) = self.stated
        {
            served.window = Some(real.min(stated));
            served.notice = (real < stated).then(|| {
                format!(
                    "`context_window` is {stated}, but the server gives {} only {real} tokens, so \
                     gremio keeps within those",
                    self.model
                )
            });
        }
        probed
    }

    /// Asks an OpenAI-compatible server. Its list of models tells which program it is.
    async fn compatible(&self) -> Result<ProbeResult, Failure> {
        let entry = self.listed().await?;
        let owner = text(&entry["owned_by"]);
        let id = text(&entry["id"]);
        let is_ollamas =
            id.contains(':') && (owner == "library" || id.contains(&format!("{owner}/")));
        let served = match owner {
            "llamacpp" => llama_server::probe(self, entry.clone()).await,
            "organization_owner" => lm_studio::probe(self).await?,
            // Only vLLM and SGLang report this field.
            _ if entry["max_model_len"].is_u64() => {
                let window = tokens(&entry["max_model_len"]);
                let parameters = size::in_name(text(&entry["root"])).or(size::in_name(self.model));
                let notice = self.small_window_notice(
                    window,
                    None,
                    "restart it with a larger --max-model-len",
                );
                Served { window, parameters, notice }
            }
            _ if is_ollamas && !owner.is_empty() => return Ok(ollama::probe(self).await),
            _ => return Ok(self.unknown()),
        };
        Ok(ProbeResult { served, ..ProbeResult::default() })
    }

    /// The model's entry in the server's list, or null.
    async fn listed(&self) -> Result<Value, Failure> {
        let page = self.get(join(self.transport.base(), &["models"], [])).await?;
        let entries = list(&page["data"]);
        let is_named = |entry: &&Value| {
            let mut names = [&entry["id"]].into_iter().chain(list(&entry["aliases"]));
            names.any(|name| self.is_named(text(name)))
        };
        // A llama-server with one model answers to any name. vLLM's adapters have their parent's
        // window.
        let entry =
            entries.iter().find(is_named).or(entries.first().filter(|_| entries.len() == 1));
        let parent = entry.and_then(|entry| {
            entries
                .iter()
                .find(|other| entry["parent"].is_string() && other["id"] == entry["parent"])
        });
        Ok(parent.or(entry).cloned().unwrap_or_default())
    }

    fn is_named(&self, name: &str) -> bool {
        let short = name.strip_suffix(":latest").unwrap_or(name);
        name.eq_ignore_ascii_case(self.model) || short.eq_ignore_ascii_case(self.model)
    }

    /// What can be guessed of a server that does not say what it is. One on the internet is taken
    /// to be hosted, so its model is not treated as small.
    fn unknown(&self) -> ProbeResult {
        let parameters = size::in_name(self.model).filter(|_| is_private(self.transport.base()));
        ProbeResult { served: Served { parameters, ..Served::default() }, ..ProbeResult::default() }
    }

    /// A warning, when the server holds the model to a small window that its user could raise.
    fn small_window_notice(
        &self,
        window: Option<u64>,
        trained: Option<u64>,
        fix: &str,
    ) -> Option<String> {
        let window =
            window.filter(|window| *window < SMALL_WINDOW.min(trained.unwrap_or(u64::MAX)))?;
        Some(format!(
            "the server gives {} a window of only {window} tokens, which a few files fill; {fix}",
            self.model
        ))
    }

    /// The windows to ask for in turn, since the first may not fit the server's memory.
    fn attempts(wanted: u64, usual: u64) -> impl Iterator<Item = u64> {
        let halves = std::iter::successors(Some(wanted), |window| Some(window / 2));
        halves.take_while(move |window| *window > usual.max(LEAST_WINDOW))
    }

    /// A path of the server's own API, which is beside `/v1`.
    fn url(&self, path: &[&str]) -> Url {
        own_url(self.transport.base(), path)
    }

    async fn get(&self, url: Url) -> Result<Value, Failure> {
        self.transport.json(url, None, ANSWER_TIMEOUT).await
    }

    /// A request that is answered once the model is in memory.
    async fn load(&self, url: Url, body: Option<&Value>) -> Result<Value, Failure> {
        self.transport.json(url, body, self.load_timeout).await
    }
}

pub(crate) fn own_url(base: &Url, path: &[&str]) -> Url {
    let mut root = base.clone();
    root.set_path(base.path().strip_suffix("/v1").unwrap_or(base.path()));
    join(&root, path, [])
}

/// Whether the server is down or still starting.
fn is_temporary(failure: &Failure) -> bool {
    match failure {
        Failure::Unreachable(_) => true,
        Failure::Reported(report) => report.status == Some(503),
        _ => false,
    }
}

/// A window's size, capped so that no server can make a product overflow.
fn tokens(value: &Value) -> Option<u64> {
    value.as_u64().filter(|count| *count >= LEAST_WINDOW).map(|count| count.min(u32::MAX.into()))
}
