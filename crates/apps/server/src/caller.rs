//! Who sent a request.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use gremio_rooms::{Error, Person, Session};

use crate::Server;
use crate::guard::text;
use crate::rates::Sender;
use crate::refusal::{Refusal, Result};

/// A request's signed-in sender. Naming it in a route is what makes the route private.
pub struct Caller(pub Session);

/// The sender of a request to a public route, limited by their address.
pub struct Stranger;

impl std::ops::Deref for Caller {
    type Target = Person;

    fn deref(&self) -> &Person {
        &self.0.person
    }
}

impl FromRequestParts<Arc<Server>> for Stranger {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self> {
        let address = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|it| it.ip());
        server.rates.check(Sender::Address(address)).map(|()| Self)
    }
}

impl FromRequestParts<Arc<Server>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self> {
        let scheme = text(&parts.headers, "authorization").and_then(|it| it.split_once(' '));
        let bearer = scheme
            .filter(|it| it.0.eq_ignore_ascii_case("bearer"))
            .map(|it| it.1.trim().to_string());
        // Browsers name the origin of every change, and the guard has checked it.
        let is_unvouched =
            bearer.is_none() && !parts.method.is_safe() && !parts.headers.contains_key("origin");
        let found = match bearer.or_else(|| server.read_cookie(&parts.headers, "session")) {
            Some(_) if is_unvouched => {
                return Err(Refusal::new(
                    StatusCode::FORBIDDEN,
                    "a cookie works only from the page; send `Authorization: Bearer TOKEN`",
                ));
            }
            Some(token) => server.authenticate(&token).await,
            None => {
                Err(Error::Unauthenticated("sign in, or send `Authorization: Bearer TOKEN`".into()))
            }
        };
        match found {
            Ok(session) => server
                .rates
                .check(Sender::Person(session.person.name.clone()))
                .map(|()| Self(session)),
            Err(error) => {
                Err(Stranger::from_request_parts(parts, server).await.err().unwrap_or(error.into()))
            }
        }
    }
}

impl Server {
    /// Browsers share cookies among a host's ports.
    fn cookie_name(&self, what: &str) -> String {
        format!("gremio_{what}_{}", self.config.url.port_or_known_default().unwrap_or_default())
    }

    pub(crate) fn read_cookie(&self, headers: &HeaderMap, what: &str) -> Option<String> {
        let name = self.cookie_name(what);
        let lines = headers.get_all("cookie").iter().filter_map(|it| it.to_str().ok());
        lines
            .flat_map(Cookie::split_parse_encoded)
            .flatten()
            .find(|it| it.name() == name)
            .map(|it| it.value().into())
    }

    /// An empty `value` removes it.
    pub(crate) fn set_cookie(
        &self,
        what: &str,
        value: &str,
        lasts: Duration,
    ) -> (&'static str, String) {
        let cookie = Cookie::build((self.cookie_name(what), value))
            .path("/api")
            .http_only(true)
            .same_site(SameSite::Lax);
        let cookie = cookie
            .secure(self.config.url.scheme() == "https")
            .max_age(if value.is_empty() { Duration::ZERO } else { lasts });
        ("set-cookie", cookie.build().encoded().to_string())
    }

    pub(crate) fn session_cookie(&self, token: &str) -> (&'static str, String) {
        self.set_cookie("session", token, Duration::days(Session::DAYS as i64))
    }
}
