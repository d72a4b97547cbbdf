//! Ollama's own chat API. Unlike its Chat Completions, it takes the size of the window, and can be
//! told to refuse a prompt that does not fit where it would drop the start.

mod decode;
mod encode;

pub(super) use decode::Events;
pub(super) use encode::encode;
