//! What a browser sends as it happens: frames, and speech.

use axum::Json;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use gremio_rooms::{Attachment, Dictation, Error, MAX_SPEECH_BYTES, ShareKind, Shares};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::files::File;
use super::{ItemPath, RoomPath, Routes};
use crate::app::Part;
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
    what: ShareKind,
}

/// Start to share your camera or your screen
///
/// Then send a frame about once a second. It ends when anyone detaches it, or after 90 seconds with
/// no frame.
#[utoipa::path(
    post,
    path = "/api/rooms/{room}/shares",
    params(RoomPath),
    request_body = Sharing,
    responses((status = 201, body = Attachment)),
)]
async fn share(
    State(shares): Part<Shares>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Json(body): Json<Sharing>,
) -> Result<(StatusCode, Json<Attachment>)> {
    Ok((StatusCode::CREATED, Json(shares.start(&caller, &path.room, body.what).await?)))
}

/// Replace the frame of what you share; after a 404, stop capturing
#[utoipa::path(
    put,
    path = "/api/rooms/{room}/shares/{name}",
    params(ItemPath),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 204)),
)]
async fn put_frame(
    State(shares): Part<Shares>,
    caller: Caller,
    Path(path): Path<ItemPath>,
    jpeg: Bytes,
) -> Result<StatusCode> {
    shares.put_frame(&caller, &path.room, &path.name, jpeg.into()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The latest frame of what someone shares, if it is under 10 seconds old
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/shares/{name}",
    params(ItemPath),
    responses((status = 200, body = File, content_type = "image/jpeg")),
)]
async fn frame(
    State(shares): Part<Shares>,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<impl IntoResponse> {
    Ok(([("content-type", "image/jpeg")], shares.frame(&caller, &path.room, &path.name).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct TranscribeQuery {
    /// The language, such as `en` or `es`. By default it is the server's setting, or is detected.
    language: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Heard {
    /// The text is empty if there was no speech.
    text: String,
}

/// The words in a WAV of up to 5 minutes and 12 MiB, which is not stored
#[utoipa::path(
    post,
    path = "/api/transcribe",
    params(TranscribeQuery),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 200, body = Heard)),
)]
async fn transcribe(
    State(dictation): Part<Dictation>,
    caller: Caller,
    Query(query): Query<TranscribeQuery>,
    body: Body,
) -> Result<Json<Heard>> {
    let too_large = |_| Error::too_large("a recording may have 12 MiB; send it as 16 kHz mono");
    let wav = async { to_bytes(body, MAX_SPEECH_BYTES).await.map(Vec::from).map_err(too_large) };
    Ok(Json(Heard { text: dictation.transcribe(&caller, wav, query.language.as_deref()).await? }))
}
