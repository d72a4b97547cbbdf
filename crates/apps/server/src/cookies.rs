//! The server's two cookies: a session's token, and a sign-in that waits for its provider.

use axum::http::HeaderMap;
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use gremio_rooms::Session;
use url::Url;

#[derive(Clone, Copy)]
pub enum CookieKind {
    Session,
    PendingSignIn,
}

/// The name and the value of a `Set-Cookie` header.
type SetCookie = (&'static str, String);

pub struct Cookies {
    port: u16,
    is_https: bool,
}

impl Cookies {
    pub fn new(url: &Url) -> Self {
        let port = url.port_or_known_default().unwrap_or_default();
        Self { port, is_https: url.scheme() == "https" }
    }

    pub fn read(&self, headers: &HeaderMap, kind: CookieKind) -> Option<String> {
        let name = self.name(kind);
        let lines = headers.get_all("cookie").iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(Cookie::split_parse_encoded).flatten();
        cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
    }

    pub fn set(&self, kind: CookieKind, value: &str) -> SetCookie {
        let lifetime = match kind {
            CookieKind::Session => Duration::days(Session::DAYS as i64),
            CookieKind::PendingSignIn => Duration::minutes(10),
        };
        self.header(kind, value, lifetime)
    }

    pub fn remove(&self, kind: CookieKind) -> SetCookie {
        self.header(kind, "", Duration::ZERO)
    }

    fn header(&self, kind: CookieKind, value: &str, lifetime: Duration) -> SetCookie {
        let cookie = Cookie::build((self.name(kind), value))
            .path("/api")
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.is_https)
            .max_age(lifetime);
        ("set-cookie", cookie.build().encoded().to_string())
    }

    /// The name holds the port, since browsers share cookies among a host's ports.
    fn name(&self, kind: CookieKind) -> String {
        match kind {
            CookieKind::Session => format!("gremio_session_{}", self.port),
            CookieKind::PendingSignIn => format!("gremio_pending_{}", self.port),
        }
    }
}
