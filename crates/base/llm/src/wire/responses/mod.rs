//! OpenAI Responses, used statelessly.

mod decode;
mod encode;

use reqwest::Url;
use serde_json::json;

use super::{Decoder, Prompt, SearchTool, Wire, join, to_json};
use crate::SearchMode;

#[derive(Debug)]
pub(crate) struct Responses;

impl Wire for Responses {
    fn reply_url(&self, base: &Url, _model: &str) -> Url {
        join(base, &["responses"], [])
    }

    fn encode(&self, prompt: &Prompt) -> Vec<u8> {
        to_json(encode::encode(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::EventDecoder>::default()
    }

    fn search(&self, mode: SearchMode) -> Option<SearchTool> {
        let tool = json!({"type": "web_search", "external_web_access": mode == SearchMode::Live});
        // Without `include`, only the pages that the model cites are named.
        let include = json!(["web_search_call.action.sources"]);
        Some(SearchTool {
            fields: vec![("tools", json!([tool])), ("include", include)],
            price: 0.01,
        })
    }
}
