//! Chat Completions, as OpenRouter, Ollama, llama-server, vLLM and others speak it.

mod decode;
mod encode;

pub(super) use decode::Events;
pub(super) use encode::encode;
