//! Chat Completions, as OpenRouter, Ollama, llama-server, vLLM and others speak it.

mod decode;
mod encode;

use reqwest::Url;

pub(super) use self::decode::EventDecoder;
pub(super) use self::encode::encode;
use super::{Decoder, Prompt, Wire, join, to_json};

#[derive(Debug)]
pub(crate) struct ChatCompletions;

impl Wire for ChatCompletions {
    fn reply_url(&self, base: &Url, _model: &str) -> Url {
        join(base, &["chat", "completions"], [])
    }

    fn encode(&self, prompt: &Prompt) -> Vec<u8> {
        to_json(encode(prompt))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<EventDecoder>::default()
    }

    /// Kimi writes ids such as `functions.read:0`, and misbehaves unless it gets them back.
    fn keeps_own_call_ids(&self) -> bool {
        true
    }
}
