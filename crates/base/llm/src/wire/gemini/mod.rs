//! Gemini's `streamGenerateContent`.

mod decode;
mod encode;

pub(super) use decode::Events;
pub(super) use encode::encode;

/// Google writes a model's name both with and without its collection.
pub(super) fn bare_name(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}
