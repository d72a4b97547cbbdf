//! What every request and every answer passes through.

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::{Host, Url};

use crate::refusal::{Cause, Refusal, Result};
use crate::{App, MAX_BODY_BYTES};

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, browsers would send the page's own requests with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|it| it.to_str().unwrap_or_default())
}

pub async fn admit(State(server): App, request: Request, next: Next) -> Result<Response> {
    let public = &server.config.url;
    let headers = request.headers();
    let own = text(headers, "host")
        .and_then(|host| Url::parse(&format!("{}://{host}", public.scheme())).ok());
    // Another site can point a name of its own at this machine, but it cannot own an address.
    let is_ours = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || Some(name) == public.host_str(),
        host => host.is_some(),
    };
    let Some(own) = own.filter(is_ours) else {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this server does not answer to that host name; start it with --url to give it one",
        ));
    };
    let is_ours =
        |origin: &str| [&own, public].iter().any(|it| it.origin().ascii_serialization() == origin);
    if !text(headers, "origin").is_none_or(is_ours) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
    }
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    // A change is carried through, and announced, even if its client leaves.
    tokio::spawn(next.run(request))
        .await
        .map_err(|error| gremio_rooms::Error::Failed(error.to_string()).into())
}

pub async fn finish(State(server): App, mut response: Response) -> Response {
    let is_plain =
        text(response.headers(), "content-type").is_none_or(|it| it.starts_with("text/plain"));
    if response.status().is_client_error() && is_plain {
        response = reworded(response).await;
    }
    if let Some(Cause(cause)) = response.extensions().get() {
        (server.config.report)(cause);
    }
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Gives what the framework refused the shape of any other error.
async fn reworded(response: Response) -> Response {
    let (parts, body) = response.into_parts();
    let said = to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default();
    let refusal = match parts.status {
        StatusCode::PAYLOAD_TOO_LARGE => Refusal::new(parts.status, "a request may have 512 KiB"),
        StatusCode::UNPROCESSABLE_ENTITY => {
            Refusal::new(StatusCode::BAD_REQUEST, String::from_utf8_lossy(&said))
        }
        status if said.is_empty() => {
            Refusal::new(status, "there is no such route; /api/openapi.json lists them")
        }
        status => Refusal::new(status, String::from_utf8_lossy(&said)),
    };
    (parts.headers.get(header::ALLOW).map(|it| [(header::ALLOW, it.clone())]), refusal)
        .into_response()
}
