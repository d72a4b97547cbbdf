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
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    let Some(file) = Files::get(&path) else { return StatusCode::NOT_FOUND.into_response() };
    let etag = format!("\"{}\"", gremio_sys::text::hex(&file.metadata.sha256_hash()[..12]));
    let file_headers =
        [("content-type", content_type), ("cache-control", "no-cache"), ("etag", &etag)];
    if crate::guard::header_text(&headers, "if-none-match") == Some(&etag) {
        (StatusCode::NOT_MODIFIED, file_headers).into_response()
    } else {
        (file_headers, file.data).into_response()
    }
}
