//! The wire formats. Each has a pure `encode` and a decoder state machine.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use std::borrow::Cow;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use crate::concession::UnsupportedFeatures;
use crate::draft::Draft;
use crate::failure::Failure;
use crate::repair::{Block, Turn, is_blank};
use crate::served::own_url;
use crate::{ModelInfo, ProviderError, Request, Service};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wire {
    Anthropic,
    Responses,
    Gemini,
    Chat,
    /// No service has it from the start: a survey of the server switches to it from `Chat`.
    Ollama,
}

/// All that an encoder may depend on.
pub(crate) struct Prompt<'a> {
    pub service: &'static Service,
    pub model: &'a str,
    pub info: Option<&'static ModelInfo>,
    pub request: &'a Request,
    /// Stands for `request.messages`.
    pub turns: Vec<Turn<'a>>,
    /// Stands for `request.temperature`.
    pub temperature: Option<f64>,
    pub concessions: &'a UnsupportedFeatures,
    /// The window to ask for, on a wire that can.
    pub window: Option<u64>,
}

impl Prompt<'_> {
    fn system(&self) -> Option<&str> {
        Some(self.request.system.as_str()).filter(|text| !is_blank(text))
    }

    /// Servers refuse a tool choice that comes without tools.
    fn forbids_calls(&self) -> bool {
        self.request.text_only && !self.request.tools.is_empty()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Progress {
    Partial,
    /// Nothing is missing if the body ends here, but more may follow.
    Whole,
    Ended,
}

/// Events and fields that a decoder does not know are ignored, as every vendor asks.
pub(crate) trait Decoder: Send {
    fn event(&mut self, event: &Value, draft: &mut Draft) -> Result<Progress, Failure>;

    /// Whether `[DONE]` may end a reply that is still `Partial`.
    fn accepts_done(&self, _draft: &Draft) -> bool {
        false
    }

    /// Whether each line is an event, where the others have server-sent events.
    fn reads_lines(&self) -> bool {
        false
    }
}

pub(crate) struct ModelPage {
    pub ids: Vec<String>,
    pub next: Option<String>,
}

impl Wire {
    pub fn encode(self, prompt: &Prompt) -> Vec<u8> {
        let body = match self {
            Self::Anthropic => serde_json::to_vec(&anthropic::encode(prompt)),
            Self::Responses => serde_json::to_vec(&responses::encode(prompt)),
            Self::Gemini => serde_json::to_vec(&gemini::encode(prompt)),
            Self::Chat => serde_json::to_vec(&chat::encode(prompt)),
            Self::Ollama => serde_json::to_vec(&ollama::encode(prompt)),
        };
        body.expect("every map in a request has string keys")
    }

    pub fn decoder(self) -> Box<dyn Decoder> {
        match self {
            Self::Anthropic => Box::<anthropic::Events>::default(),
            Self::Responses => Box::<responses::Events>::default(),
            Self::Gemini => Box::<gemini::Events>::default(),
            Self::Chat => Box::<chat::Events>::default(),
            Self::Ollama => Box::<ollama::Events>::default(),
        }
    }

    /// Keys travel in headers only, never in a URL.
    pub fn headers(self, key: Option<&str>, is_token: bool) -> Result<HeaderMap, ProviderError> {
        let mut headers = HeaderMap::new();
        if self == Self::Anthropic {
            // Version 2026-10-21 removes `temperature`, which agent files set.
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let (name, scheme) = match self {
            Self::Anthropic if !is_token => ("x-api-key", ""),
            Self::Gemini if !is_token => ("x-goog-api-key", ""),
            _ => ("authorization", "Bearer "),
        };
        if let Some(key) = key {
            let mut value = HeaderValue::try_from(format!("{scheme}{key}")).map_err(|_| {
                ProviderError::Auth("the API key cannot be sent in a header".into())
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    pub fn reply_url(self, base: &Url, model: &str) -> Url {
        match self {
            Self::Anthropic => join(base, &["messages"], []),
            Self::Responses => join(base, &["responses"], []),
            Self::Chat => join(base, &["chat", "completions"], []),
            Self::Ollama => own_url(base, &["api", "chat"]),
            Self::Gemini => {
                let method = format!("{}:streamGenerateContent", gemini::bare_name(model));
                join(base, &["models", &method], [("alt", "sse")])
            }
        }
    }

    pub fn models_url(self, base: &Url, cursor: Option<&str>) -> Url {
        let (size, after) = match self {
            Self::Anthropic => ("limit", "after_id"),
            Self::Gemini => ("pageSize", "pageToken"),
            Self::Responses | Self::Chat | Self::Ollama => return join(base, &["models"], []),
        };
        join(base, &["models"], [(size, "1000")].into_iter().chain(cursor.map(|at| (after, at))))
    }

    pub fn read_models(self, page: &Value) -> Option<ModelPage> {
        let (ids, next): (Vec<&str>, _) = if self == Self::Gemini {
            let chats = |model: &&Value| {
                list(&model["supportedGenerationMethods"]).iter().any(|it| it == "generateContent")
            };
            let models = page["models"].as_array()?.iter().filter(chats);
            let ids = models.map(|model| gemini::bare_name(text(&model["name"])));
            (ids.collect(), text(&page["nextPageToken"]))
        } else {
            // Ollama sends `null` when nothing is installed.
            let ids = list(page.get("data")?).iter().map(|model| text(&model["id"]));
            let more = self == Self::Anthropic && page["has_more"] == true;
            (ids.collect(), if more { text(&page["last_id"]) } else { "" })
        };
        let ids = ids.into_iter().filter(|id| !id.is_empty() && !id.contains(char::is_control));
        let next = Some(next.to_owned()).filter(|next| !next.is_empty());
        Some(ModelPage { ids: ids.map(String::from).collect(), next })
    }
}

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
