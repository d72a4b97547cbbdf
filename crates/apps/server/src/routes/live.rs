//! What a browser sends as it happens: frames, and speech.

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use gremio_rooms::{Attachment, Error, MAX_SPEECH_BYTES, Shared};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::files::File;
use super::rooms::{In, Named};
use super::{Routes, done};
use crate::App;
use crate::caller::Caller;
use crate::refusal::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(share))
        .routes(routes!(put_frame, frame))
        .routes(routes!(transcribe))
}

#[derive(Deserialize, ToSchema)]
struct Sharing {
    what: Shared,
}

/// Start to share your camera or your screen
///
/// Then send a frame about once a second. It ends when anyone detaches it, or after 90 seconds with no frame.
#[utoipa::path(post, path = "/api/rooms/{room}/shares", params(In), request_body = Sharing, responses((status = 201, body = Attachment)))]
async fn share(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Json(body): Json<Sharing>,
) -> Result<(StatusCode, Json<Attachment>)> {
    Ok((StatusCode::CREATED, Json(server.share(&caller, &at.room, body.what).await?)))
}

/// Replace the frame of what you share; after a 404, stop capturing
#[utoipa::path(put, path = "/api/rooms/{room}/shares/{name}", params(Named), request_body(content = File, content_type = "application/octet-stream"), responses((status = 204)))]
async fn put_frame(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
    jpeg: Bytes,
) -> Result<StatusCode> {
    done(server.put_frame(&caller, &at.room, &at.name, jpeg.into()).await)
}

/// The latest frame of what someone shares, if it is under 10 seconds old
#[utoipa::path(get, path = "/api/rooms/{room}/shares/{name}", params(Named), responses((status = 200, body = File, content_type = "image/jpeg")))]
async fn frame(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
) -> Result<impl IntoResponse> {
    Ok(([("content-type", "image/jpeg")], server.frame(&caller, &at.room, &at.name).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Spoken {
    /// Such as `en` or `es`. By default, the server's setting, or else it is detected.
    language: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Heard {
    /// Empty if there was no speech.
    text: String,
}

/// The words in a WAV of up to 5 minutes and 12 MiB, which is not stored
#[utoipa::path(post, path = "/api/transcribe", params(Spoken), request_body(content = File, content_type = "application/octet-stream"), responses((status = 200, body = Heard)))]
async fn transcribe(
    State(server): App,
    caller: Caller,
    Query(spoken): Query<Spoken>,
    body: Body,
) -> Result<Json<Heard>> {
    let too_large =
        |_| Error::TooLarge("a recording may have 12 MiB; send it as 16 kHz mono".into());
    let wav = async { to_bytes(body, MAX_SPEECH_BYTES).await.map(Vec::from).map_err(too_large) };
    Ok(Json(Heard { text: server.transcribe(&caller, wav, spoken.language.as_deref()).await? }))
}
