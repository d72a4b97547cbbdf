//! Gemini's `streamGenerateContent`.

mod decode;
mod encode;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Decoder, ModelPage, Prompt, SearchTool, Wire, join, list, text, to_json};
use crate::SearchMode;

#[derive(Debug)]
pub(crate) struct Gemini;

impl Wire for Gemini {
    fn reply_url(&self, base: &Url, model: &str) -> Url {
        let method = format!("{}:streamGenerateContent", bare_name(model));
        join(base, &["models", &method], [("alt", "sse")])
    }

    fn encode(&self, prompt: &Prompt) -> Vec<u8> {
        to_json(encode::encode(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::EventDecoder>::default()
    }

    fn search(&self, mode: SearchMode) -> Option<SearchTool> {
        let tools = json!([{"googleSearch": {}}]);
        (mode == SearchMode::Live)
            .then(|| SearchTool { fields: vec![("tools", tools)], price: 0.014 })
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-goog-api-key")
    }

    fn models_url(&self, base: &Url, cursor: Option<&str>) -> Url {
        let mut query = vec![("pageSize", "1000")];
        query.extend(cursor.map(|cursor| ("pageToken", cursor)));
        join(base, &["models"], query)
    }

    fn read_models(&self, page: &Value) -> Option<ModelPage> {
        let can_chat = |model: &&Value| {
            let methods = list(&model["supportedGenerationMethods"]);
            methods.iter().any(|method| method == "generateContent")
        };
        let models = page["models"].as_array()?.iter().filter(can_chat);
        let ids = models.map(|model| bare_name(text(&model["name"])));
        Some(ModelPage::new(ids, text(&page["nextPageToken"])))
    }
}

/// A model's name without `models/`. Google writes it both ways.
fn bare_name(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}
