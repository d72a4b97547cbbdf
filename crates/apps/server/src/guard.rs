//! What every request and every answer passes through.

use std::time::Instant;

use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use gremio_rooms::{Error, Fault};
use url::{Host, Url};

use crate::MAX_BODY_BYTES;
use crate::app::{Part, Site};
use crate::refusal::{Cause, Refusal, Result};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'";

/// Every answer has these headers, unless its route set them.
const DEFAULT_HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, browsers would send the page's own requests with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// A header's value. One that is not ASCII is there, but empty.
pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Refuses a request that is addressed to another host name, or that another site sent.
pub async fn check_origin(
    State(site): Part<Site>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let Some(addressed) = own_address(request.headers(), &site.url) else {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this server does not answer to that host name; start it with --url to give it one",
        ));
    };
    if let Some(origin) = header_text(request.headers(), "origin")
        && ![&addressed, &site.url].iter().any(|own| own.origin().ascii_serialization() == origin)
    {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "requests from other sites are refused"));
    }
    if request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    // A change is carried through, and announced, even if its client leaves.
    let response = tokio::spawn(next.run(request)).await;
    response.map_err(|error| Error::from(Fault::Task(error)).into())
}

/// The address that a request was sent to, if it is one of this server's.
fn own_address(headers: &HeaderMap, public: &Url) -> Option<Url> {
    let host = header_text(headers, "host")?;
    let url = Url::parse(&format!("{}://{host}", public.scheme())).ok()?;
    // Another site can point a name of its own at this machine, but it cannot own an IP address.
    let is_own = match url.host()? {
        Host::Domain(name) => name == "localhost" || Some(name) == public.host_str(),
        Host::Ipv4(_) | Host::Ipv6(_) => true,
    };
    is_own.then_some(url)
}

/// Traces a request. Of its path, only the area is named, such as `rooms` in `/api/rooms/…`, since
/// the rest may hold what people wrote.
pub async fn trace(request: Request, next: Next) -> Response {
    if !tracing::enabled!(tracing::Level::DEBUG) {
        return next.run(request).await;
    }
    let started = Instant::now();
    let method = request.method().clone();
    let area = request.uri().path().split('/').nth(2).map(String::from);
    let response = next.run(request).await;
    tracing::debug!(
        %method,
        area = area.filter(|_| response.status() != StatusCode::NOT_FOUND),
        status = response.status().as_u16(),
        elapsed = ?started.elapsed(),
        "answered a request"
    );
    response
}

/// Gives an answer its headers, and tells the operator if the server failed in making it.
pub async fn finish(State(site): Part<Site>, mut response: Response) -> Response {
    let is_plain_text = header_text(response.headers(), "content-type")
        .is_none_or(|content_type| content_type.starts_with("text/plain"));
    if response.status().is_client_error() && is_plain_text {
        response = as_refusal(response).await;
    }
    if let Some(Cause(cause)) = response.extensions().get() {
        (site.report)(cause);
    }
    for (name, value) in DEFAULT_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Gives what the framework refused the shape of any other error.
async fn as_refusal(response: Response) -> Response {
    let (parts, body) = response.into_parts();
    let body = to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default();
    let message = String::from_utf8_lossy(&body);
    let refusal = match parts.status {
        StatusCode::PAYLOAD_TOO_LARGE => Refusal::new(parts.status, "a request may have 512 KiB"),
        StatusCode::UNPROCESSABLE_ENTITY => Refusal::new(StatusCode::BAD_REQUEST, message),
        status if message.is_empty() => {
            Refusal::new(status, "there is no such route; /api/openapi.json lists them")
        }
        status => Refusal::new(status, message),
    };
    let allow = parts.headers.get(header::ALLOW).map(|methods| [(header::ALLOW, methods.clone())]);
    (allow, refusal).into_response()
}
