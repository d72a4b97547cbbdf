//! OpenAI Responses, used statelessly.

mod decode;
mod encode;

use reqwest::Url;

use super::{Decoder, Prompt, Wire, join, to_json};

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
}
