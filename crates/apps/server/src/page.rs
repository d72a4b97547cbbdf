//! The page's files, which are in the binary.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

#[derive(rust_embed::Embed)]
#[folder = "page"]
struct Files;

pub async fn index(headers: HeaderMap) -> Response {
    file(Path("index.html".into()), headers).await
}

pub async fn file(Path(path): Path<String>, headers: HeaderMap) -> Response {
    let kind = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    let Some(file) = Files::get(&path) else { return StatusCode::NOT_FOUND.into_response() };
    let tag = format!("\"{}\"", gremio_sys::text::hex(&file.metadata.sha256_hash()[..12]));
    let about = [("content-type", kind), ("cache-control", "no-cache"), ("etag", &tag)];
    if crate::guard::text(&headers, "if-none-match") == Some(&tag) {
        (StatusCode::NOT_MODIFIED, about).into_response()
    } else {
        (about, file.data).into_response()
    }
}
