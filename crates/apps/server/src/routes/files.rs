//! Attachments, uploads and exports. A file is only ever a download, so no browser runs it.

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use gremio_rooms::{Attachment, AttachmentKind, Error, Export, MAX_UPLOAD_BYTES};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::rooms::{In, Named};
use super::{Routes, done};
use crate::App;
use crate::caller::Caller;
use crate::refusal::Result;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-');

pub fn routes() -> Routes {
    Routes::new().routes(routes!(upload, download)).routes(routes!(detach)).routes(routes!(export))
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it is only described")]
pub(super) struct File(Vec<u8>);

fn saved_as(name: &str, kind: &str) -> [(&'static str, String); 2] {
    [
        ("content-type", kind.into()),
        (
            "content-disposition",
            format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(name, ESCAPED)),
        ),
    ]
}

/// Upload a file of up to 25 MiB, and attach it
#[utoipa::path(put, path = "/api/rooms/{room}/uploads/{name}", params(Named), request_body(content = File, content_type = "application/octet-stream"), responses((status = 201, body = Attachment)))]
async fn upload(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
    body: Body,
) -> Result<(StatusCode, Json<Attachment>)> {
    let too_large = |_| Error::TooLarge("an upload may have 25 MiB, and must arrive whole".into());
    let bytes = async { to_bytes(body, MAX_UPLOAD_BYTES).await.map(Vec::from).map_err(too_large) };
    Ok((StatusCode::CREATED, Json(server.upload(&caller, &at.room, &at.name, bytes).await?)))
}

/// Download an upload
#[utoipa::path(get, path = "/api/rooms/{room}/uploads/{name}", params(Named), responses((status = 200, body = File, content_type = "application/octet-stream")))]
async fn download(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
) -> Result<impl IntoResponse> {
    Ok((
        saved_as(&at.name, "application/octet-stream"),
        server.download(&caller, &at.room, &at.name).await?,
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Which {
    kind: AttachmentKind,
    name: String,
}

/// Take something out of the room, for every agent; an upload is deleted
#[utoipa::path(delete, path = "/api/rooms/{room}/attachments", params(In, Which), responses((status = 204)))]
async fn detach(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Query(which): Query<Which>,
) -> Result<StatusCode> {
    done(server.detach(&caller, &at.room, which.kind, &which.name).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct As {
    format: Option<Export>,
}

/// Download a room's history
#[utoipa::path(get, path = "/api/rooms/{room}/export", params(In, As), responses((status = 200, content((String = "text/markdown"), (Object = "application/json")))))]
async fn export(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Query(query): Query<As>,
) -> Result<impl IntoResponse> {
    let format = query.format.unwrap_or_default();
    let (ending, kind) = if format == Export::Json {
        ("json", "application/json")
    } else {
        ("md", "text/markdown; charset=utf-8")
    };
    let pieces = server.export(&caller, &at.room, format).await?;
    Ok((saved_as(&format!("gremio-{}.{ending}", at.room), kind), Body::from_stream(pieces)))
}
