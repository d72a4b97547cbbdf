//! Anthropic Messages.

mod decode;
mod encode;

use reqwest::Url;
use serde_json::{Value, json};

use super::{Decoder, ModelPage, Prompt, SearchTool, Wire, ids_in_data, join, text, to_json};
use crate::SearchMode;

#[derive(Debug)]
pub(crate) struct Messages;

impl Wire for Messages {
    fn reply_url(&self, base: &Url, _model: &str) -> Url {
        join(base, &["messages"], [])
    }

    fn encode(&self, prompt: &Prompt) -> Vec<u8> {
        to_json(encode::encode(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::EventDecoder>::default()
    }

    fn search(&self, mode: SearchMode) -> Option<SearchTool> {
        // Later versions of the tool run code on the results, which not every model can.
        let tools = json!([{"type": "web_search_20250305", "name": "web_search", "max_uses": 3}]);
        (mode == SearchMode::Live)
            .then(|| SearchTool { fields: vec![("tools", tools)], price: 0.01 })
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    fn fixed_headers(&self) -> &'static [(&'static str, &'static str)] {
        // Version 2026-10-21 removes `temperature`, which agent files set.
        &[("anthropic-version", "2023-06-01")]
    }

    fn models_url(&self, base: &Url, cursor: Option<&str>) -> Url {
        let mut query = vec![("limit", "1000")];
        query.extend(cursor.map(|cursor| ("after_id", cursor)));
        join(base, &["models"], query)
    }

    fn read_models(&self, page: &Value) -> Option<ModelPage> {
        let next = if page["has_more"] == true { text(&page["last_id"]) } else { "" };
        Some(ModelPage::new(ids_in_data(page)?, next))
    }
}
