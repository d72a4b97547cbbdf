//! The Llama and Qwen3 networks, from safetensors or GGUF.
//!
//! candle-transformers has both, but its models can only clear their KV cache, never cut it back
//! to a shared prefix, and cannot be stopped within a pass.

mod attention;
mod decoder;
mod dimensions;
mod guess;
mod layer;
mod math;
mod matrix;
#[cfg(target_arch = "x86_64")]
mod panels;
mod quantised;
mod weights;

pub(crate) use decoder::{Decoder, Watcher};
pub(crate) use dimensions::Dimensions;
pub(crate) use weights::{Location, Weights, gguf_number, gguf_text, map};
