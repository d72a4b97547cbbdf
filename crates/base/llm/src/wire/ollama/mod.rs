//! Ollama's own chat API. Unlike its Chat Completions, it takes the size of the window, and can be
//! told to refuse a prompt that does not fit where it would drop the start.
//!
//! No service has this format from the start. A provider switches to it once it has found that its
//! server is Ollama.

mod decode;
mod encode;

use reqwest::Url;

use super::{Decoder, Prompt, Wire, to_json};
use crate::served::own_url;

#[derive(Debug)]
pub(crate) struct Ollama;

impl Wire for Ollama {
    fn reply_url(&self, base: &Url, _model: &str) -> Url {
        own_url(base, &["api", "chat"])
    }

    fn encode(&self, prompt: &Prompt) -> Vec<u8> {
        to_json(encode::encode(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::EventDecoder>::default()
    }
}
