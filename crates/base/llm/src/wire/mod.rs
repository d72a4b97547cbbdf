//! The wire formats: how a request is written for a server, and how its answer is read.
//!
//! Each format is one module with a type that implements [`Wire`]. None of them does any I/O.

pub(crate) mod anthropic;
pub(crate) mod chat;
pub(crate) mod gemini;
pub(crate) mod ollama;
pub(crate) mod responses;

use std::borrow::Cow;
use std::fmt::Debug;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use crate::draft::ReplyDraft;
use crate::failure::Failure;
use crate::repair::{Block, Turn, is_blank};
use crate::unsupported::UnsupportedFeatures;
use crate::{ModelInfo, ProviderError, Request, SearchMode, Service};

/// A wire format. The defaults are what OpenAI does.
pub(crate) trait Wire: Debug + Sync {
    /// The address to which a request for `model` is posted.
    fn reply_url(&self, base: &Url, model: &str) -> Url;

    /// The body of a request.
    fn encode(&self, prompt: &Prompt) -> Vec<u8>;

    /// A decoder for one reply.
    fn decoder(&self) -> Box<dyn Decoder>;

    /// How to ask for the vendor's own web search in this mode, if it has that.
    fn search(&self, _mode: SearchMode) -> Option<SearchTool> {
        None
    }

    /// The header that carries a key, if it is not sent as a bearer token.
    fn key_header(&self) -> Option<&'static str> {
        None
    }

    /// The headers that every request has.
    fn fixed_headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Whether a model gets the ids of its own calls back, whatever characters they hold.
    fn keeps_own_call_ids(&self) -> bool {
        false
    }

    /// The address of the page of the list of models that `cursor` names, or of the first.
    fn models_url(&self, base: &Url, _cursor: Option<&str>) -> Url {
        join(base, &["models"], [])
    }

    /// Reads one page of the list of models. Returns `None` if `page` is no such thing.
    fn read_models(&self, page: &Value) -> Option<ModelPage> {
        Some(ModelPage::new(ids_in_data(page)?, ""))
    }
}

/// A vendor's own web search.
pub(crate) struct SearchTool {
    /// The fields that it sets in a request.
    pub fields: Vec<(&'static str, Value)>,
    /// The list price of one search in US dollars, besides its tokens.
    pub price: f64,
}

/// All that an encoder may depend on.
pub(crate) struct Prompt<'a> {
    pub service: &'static Service,
    pub model: &'a str,
    pub info: Option<&'static ModelInfo>,
    pub request: &'a Request,
    /// The repaired history, which replaces `request.messages`.
    pub turns: Vec<Turn<'a>>,
    /// The temperature that this model takes, which replaces `request.temperature`.
    pub temperature: Option<f64>,
    pub unsupported: &'a UnsupportedFeatures,
    /// The window to ask for, on a wire that can.
    pub window: Option<u64>,
}

impl Prompt<'_> {
    fn system(&self) -> Option<&str> {
        Some(self.request.system.as_str()).filter(|text| !is_blank(text))
    }

    /// Whether to tell the server to call no tool. Servers refuse a tool choice that comes without
    /// tools.
    fn forbids_calls(&self) -> bool {
        self.request.text_only && !self.request.tools.is_empty()
    }
}

/// How much of a reply has been read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Completeness {
    /// The reply is cut short if the body ends here.
    Partial,
    /// Nothing is missing if the body ends here, but more may follow.
    Whole,
    /// The last event has come.
    Ended,
}

/// Reads the events of one reply. It ignores events and fields that it does not know, as every
/// vendor asks.
pub(crate) trait Decoder: Send {
    /// Adds what `event` says to `draft`.
    fn event(&mut self, event: &Value, draft: &mut ReplyDraft) -> Result<Completeness, Failure>;

    /// Whether `[DONE]` may end a reply that is still `Partial`.
    fn accepts_done(&self, _draft: &ReplyDraft) -> bool {
        false
    }

    /// Whether each line is an event, where the others have server-sent events.
    fn reads_lines(&self) -> bool {
        false
    }
}

/// One page of a service's list of models.
pub(crate) struct ModelPage {
    pub ids: Vec<String>,
    /// The cursor of the next page.
    pub next: Option<String>,
}

impl ModelPage {
    /// Keeps the ids that can be shown. `next` is empty on the last page.
    fn new<'a>(ids: impl Iterator<Item = &'a str>, next: &str) -> Self {
        let ids = ids.filter(|id| !id.is_empty() && !id.contains(char::is_control));
        let next = if next.is_empty() { None } else { Some(next.into()) };
        Self { ids: ids.map(String::from).collect(), next }
    }
}

/// The ids in a list of the form `{"data": [{"id": …}]}`. Ollama sends `null` for an empty one.
fn ids_in_data(page: &Value) -> Option<impl Iterator<Item = &str>> {
    Some(list(page.get("data")?).iter().map(|model| text(&model["id"])))
}

/// The headers of every request in the format `wire`. Keys travel only here, never in a URL.
pub(crate) fn headers(
    wire: &dyn Wire,
    key: Option<&str>,
    is_token: bool,
) -> Result<HeaderMap, ProviderError> {
    let mut headers = HeaderMap::new();
    for &(name, value) in wire.fixed_headers() {
        headers.insert(name, HeaderValue::from_static(value));
    }
    let Some(key) = key else { return Ok(headers) };
    let (name, value) = match wire.key_header() {
        Some(name) if !is_token => (name, key.to_owned()),
        _ => ("authorization", format!("Bearer {key}")),
    };
    let mut value = HeaderValue::try_from(value)
        .map_err(|_| ProviderError::Auth("the API key cannot be sent in a header".into()))?;
    value.set_sensitive(true);
    headers.insert(name, value);
    Ok(headers)
}

pub(crate) fn to_json(body: impl Serialize) -> Vec<u8> {
    serde_json::to_vec(&body).expect("every map in a request has string keys")
}

/// `base` with more path segments and query parameters.
pub(crate) fn join<'a>(
    base: &Url,
    path: &[&str],
    query: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Url {
    let mut url = base.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    for (name, value) in query {
        url.query_pairs_mut().append_pair(name, value);
    }
    url
}

/// A string, or `""` for anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// An array, or an empty one for anything else.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A count of tokens, capped so that no server can make a sum overflow.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}

fn data_url(media_type: &str, data: &str) -> String {
    format!("data:{media_type};base64,{data}")
}

fn has_image(blocks: &[Block]) -> bool {
    blocks.iter().any(|block| matches!(block, Block::Image { .. }))
}

/// The text among `blocks`, as paragraphs.
fn paragraphs<'a>(blocks: &[Block<'a>]) -> Cow<'a, str> {
    if let [Block::Text(only)] = blocks {
        return Cow::Borrowed(only);
    }
    let texts = blocks.iter().filter_map(|block| match block {
        Block::Text(text) => Some(*text),
        Block::Image { .. } => None,
    });
    texts.collect::<Vec<_>>().join("\n\n").into()
}
