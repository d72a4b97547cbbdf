//! Who sent a request.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use gremio_rooms::{Error, Person, Session};

use crate::app::App;
use crate::cookies::CookieKind;
use crate::guard::header_text;
use crate::rates::Sender;
use crate::refusal::{Refusal, Result};

/// A request's signed-in sender. Naming it in a route is what makes the route private.
pub struct Caller {
    pub session: Session,
}

/// The sender of a request to a public route, whose rate is limited by their address.
pub struct Anonymous;

impl std::ops::Deref for Caller {
    type Target = Person;

    fn deref(&self) -> &Person {
        &self.session.person
    }
}

impl FromRequestParts<App> for Anonymous {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        app.site.rates.check(Sender::Address(peer.map(|peer| peer.ip())))?;
        Ok(Self)
    }
}

impl FromRequestParts<App> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let session = match token_of(parts, app)? {
            Some(token) => app.node.tokens.authenticate(&token).await,
            None => Err(Error::unauthenticated("sign in, or send `Authorization: Bearer TOKEN`")),
        };
        match session {
            Ok(session) => {
                app.site.rates.check(Sender::Person(session.person.name.clone()))?;
                Ok(Self { session })
            }
            Err(error) => {
                // A failed attempt counts against the sender's address.
                Anonymous::from_request_parts(parts, app).await?;
                Err(error.into())
            }
        }
    }
}

/// The token in a request's `Authorization` header, or else in its cookie.
fn token_of(parts: &Parts, app: &App) -> Result<Option<String>> {
    if let Some(token) = bearer_token(&parts.headers) {
        return Ok(Some(token.into()));
    }
    let token = app.site.cookies.read(&parts.headers, CookieKind::Session);
    // Browsers name the origin of every change, and the guard has checked it.
    let is_change_with_no_origin = !parts.method.is_safe() && !parts.headers.contains_key("origin");
    if token.is_some() && is_change_with_no_origin {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "a cookie works only from the page; send `Authorization: Bearer TOKEN`",
        ));
    }
    Ok(token)
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
