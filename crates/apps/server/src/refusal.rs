//! The one shape of every error.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use gremio_rooms::{Error, Offer};
use serde::Serialize;
use utoipa::ToSchema;

pub type Result<T> = std::result::Result<T, Refusal>;

/// The answer to any request that fails.
#[derive(Serialize, ToSchema)]
pub struct Refusal {
    /// What went wrong, in English, for a person to read.
    error: String,
    /// One of `invalid`, `unauthenticated`, `forbidden`, `not_found`, `conflict`, `name_needed`,
    /// `name_taken`, `offer`, `too_large`, `rate_limited` and `unavailable`.
    code: &'static str,
    /// Who could be invited. This comes with the code `offer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    offer: Option<Box<Offer>>,
    #[serde(skip)]
    status: StatusCode,
    #[serde(skip)]
    cause: Option<Cause>,
}

/// What failed, which only the operator is told.
#[derive(Clone)]
pub struct Cause(pub String);

impl Refusal {
    pub fn new(status: StatusCode, error: impl ToString) -> Self {
        let code = match status.as_u16() {
            401 => "unauthenticated",
            403 => "forbidden",
            404 => "not_found",
            409 => "conflict",
            413 => "too_large",
            429 => "rate_limited",
            500.. => "unavailable",
            _ => "invalid",
        };
        Self { error: error.to_string(), code, offer: None, status, cause: None }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let with = |status| Self::new(status, &error);
        match &error {
            Error::Invalid(_) => with(StatusCode::BAD_REQUEST),
            Error::Unauthenticated(_) => with(StatusCode::UNAUTHORIZED),
            Error::Forbidden(_) => with(StatusCode::FORBIDDEN),
            Error::NotFound(_) => with(StatusCode::NOT_FOUND),
            Error::Conflict(_) => with(StatusCode::CONFLICT),
            Error::NameNeeded => Self { code: "name_needed", ..with(StatusCode::CONFLICT) },
            Error::NameTaken(_) => Self { code: "name_taken", ..with(StatusCode::CONFLICT) },
            Error::Offer(offer) => Self {
                code: "offer",
                offer: Some(offer.clone().into()),
                ..with(StatusCode::CONFLICT)
            },
            Error::TooLarge(_) => with(StatusCode::PAYLOAD_TOO_LARGE),
            Error::TooMany(_) => with(StatusCode::TOO_MANY_REQUESTS),
            Error::Unavailable(_) => with(StatusCode::SERVICE_UNAVAILABLE),
            Error::Failed(cause) => Self {
                cause: Some(Cause(cause.to_string())),
                ..Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "the server's storage failed; try again, and see its log if this lasts",
                )
            },
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(mut self) -> Response {
        let header = match self.status {
            StatusCode::UNAUTHORIZED => Some([("www-authenticate", "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS => Some([("retry-after", "1")]),
            _ => None,
        };
        (self.status, header, self.cause.take().map(axum::Extension), Json(self)).into_response()
    }
}
