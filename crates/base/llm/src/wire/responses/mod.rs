//! OpenAI Responses, used statelessly.

mod decode;
mod encode;

pub(super) use decode::Events;
pub(super) use encode::encode;
