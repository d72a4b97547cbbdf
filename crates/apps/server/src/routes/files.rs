//! Attachments, uploads and exports. A file is only ever a download, so no browser runs it.

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use gremio_rooms::{
    Attachment, AttachmentKind, Attachments, Error, Event, ExportFormat, History, MAX_UPLOAD_BYTES,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{ItemPath, RoomPath, Routes};
use crate::app::Part;
use crate::caller::Caller;
use crate::refusal::Result;

/// The characters of a file's name that are escaped in a header.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');

pub fn routes() -> Routes {
    Routes::new().routes(routes!(upload, download)).routes(routes!(detach)).routes(routes!(export))
}

/// The bytes of a file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it is only described")]
pub(super) struct File(Vec<u8>);

/// The headers that make a browser save the answer as a file called `name`.
fn download_headers(name: &str, content_type: &str) -> [(&'static str, String); 2] {
    let name = utf8_percent_encode(name, ESCAPED);
    [
        ("content-type", content_type.into()),
        ("content-disposition", format!("attachment; filename*=UTF-8''{name}")),
    ]
}

/// Upload a file of up to 25 MiB, and attach it
#[utoipa::path(
    put,
    path = "/api/rooms/{room}/uploads/{name}",
    params(ItemPath),
    request_body(content = File, content_type = "application/octet-stream"),
    responses((status = 201, body = Attachment)),
)]
async fn upload(
    State(attachments): Part<Attachments>,
    caller: Caller,
    Path(path): Path<ItemPath>,
    body: Body,
) -> Result<(StatusCode, Json<Attachment>)> {
    let too_large = |_| Error::too_large("an upload may have 25 MiB, and must arrive whole");
    let bytes = async { to_bytes(body, MAX_UPLOAD_BYTES).await.map(Vec::from).map_err(too_large) };
    Ok((
        StatusCode::CREATED,
        Json(attachments.upload(&caller, &path.room, &path.name, bytes).await?),
    ))
}

/// Download an upload
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/uploads/{name}",
    params(ItemPath),
    responses((status = 200, body = File, content_type = "application/octet-stream")),
)]
async fn download(
    State(attachments): Part<Attachments>,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<impl IntoResponse> {
    let bytes = attachments.download(&caller, &path.room, &path.name).await?;
    Ok((download_headers(&path.name, "application/octet-stream"), bytes))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AttachmentQuery {
    kind: AttachmentKind,
    name: String,
}

/// Take something out of the room, for every agent; an upload is deleted
#[utoipa::path(
    delete,
    path = "/api/rooms/{room}/attachments",
    params(RoomPath, AttachmentQuery),
    responses((status = 204)),
)]
async fn detach(
    State(attachments): Part<Attachments>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Query(query): Query<AttachmentQuery>,
) -> Result<StatusCode> {
    attachments.detach(&caller, &path.room, query.kind, &query.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    format: Option<ExportFormat>,
}

/// A room's history, exported as JSON.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it is only described")]
struct ExportedRoom {
    id: String,
    title: String,
    events: Vec<Event>,
}

/// Download a room's history
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/export",
    params(RoomPath, ExportQuery),
    responses((
        status = 200,
        content((String = "text/markdown"), (ExportedRoom = "application/json")),
    )),
)]
async fn export(
    State(history): Part<History>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Query(query): Query<ExportQuery>,
) -> Result<impl IntoResponse> {
    let format = query.format.unwrap_or_default();
    let (extension, content_type) = match format {
        ExportFormat::Json => ("json", "application/json"),
        ExportFormat::Markdown => ("md", "text/markdown; charset=utf-8"),
    };
    let pieces = history.export(&caller, &path.room, format).await?;
    let name = format!("gremio-{}.{extension}", path.room);
    Ok((download_headers(&name, content_type), Body::from_stream(pieces)))
}
