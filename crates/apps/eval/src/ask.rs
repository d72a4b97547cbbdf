//! Asks a model for one JSON object.

use gremio_agent::Model;
use gremio_llm::{AnswerFormat, Content, Message, ProviderError, Request};
use gremio_sys::text::one_line;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::names::digest;

/// Questions that start with the same bytes, up to this many, share the provider's cache.
const CACHE_KEY_BYTES: usize = 2000;

#[derive(Debug, thiserror::Error)]
pub enum AskError {
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(
        "{model} twice gave an answer that is not the JSON asked for ({source}): {}; use a \
         stronger model",
        one_line(.answer, 120)
    )]
    Unreadable { model: String, answer: String, source: AnswerError },
}

#[derive(Debug, thiserror::Error)]
pub enum AnswerError {
    #[error("it is empty")]
    Empty,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

/// Asks for an object that fits `schema`. The model gets one more try if its answer cannot be read,
/// or if `objection` returns a correction for it. A second answer that can be read is final.
pub(crate) async fn ask_for_json<T: DeserializeOwned>(
    model: &Model,
    system: &str,
    question: String,
    schema: Value,
    objection: impl Fn(&T) -> Option<&'static str>,
) -> Result<T, AskError> {
    let mut request = Request {
        system: system.into(),
        cache_key: digest([&question[..question.floor_char_boundary(CACHE_KEY_BYTES)]]),
        messages: vec![Message::User(vec![Content::text(question)])],
        answer_format: Some(AnswerFormat::JsonSchema(schema)),
        ..Request::default()
    };
    let reply = model.provider.complete(&request, &drop).await?;
    let correction = match first_object(&reply.text()) {
        Ok(value) => match objection(&value) {
            Some(correction) => correction.to_string(),
            None => return Ok(value),
        },
        Err(cause) => format!(
            "That is not the JSON object that was asked for: {cause}. Answer with it alone."
        ),
    };

    tracing::debug!(model = model.id, "asking again for a JSON answer");
    request.messages.push(Message::Assistant(reply));
    request.messages.push(Message::User(vec![Content::text(correction)]));
    let answer = model.provider.complete(&request, &drop).await?.text();
    first_object(&answer).map_err(|source| AskError::Unreadable {
        model: model.id.clone(),
        answer,
        source,
    })
}

/// Reads the first JSON object of an answer, whatever prose stands before or after it.
fn first_object<T: DeserializeOwned>(answer: &str) -> Result<T, AnswerError> {
    let start = answer.find('{').unwrap_or(0);
    let mut objects = serde_json::Deserializer::from_str(&answer[start..]).into_iter();
    Ok(objects.next().ok_or(AnswerError::Empty)??)
}
