//! Between a request and tokens: the prompt going in, and the reply coming out.
//!
//! An answer is called bound when its request has an `answer_format` that it must fit.

mod closing;
mod conversation;
mod grammar;
mod sampler;
mod template;
mod text_files;
mod transcript;
mod vocabulary;

pub(crate) use grammar::{Grammar, Grammars};
pub(crate) use sampler::{Sampler, is_looping};
pub(crate) use template::Template;
pub(crate) use text_files::TextFiles;
pub(crate) use transcript::{RemovedCall, Transcript};
pub(crate) use vocabulary::Vocabulary;

/// Qwen3 is trained to put a call between these tags, and other models are told to.
const CALL_OPEN: &str = "<tool_call>";
const CALL_CLOSE: &str = "</tool_call>";
