//! The one way to build an HTTP client.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::{ClientBuilder, Url, redirect};

use crate::tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a text is no address. It does not quote the text, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("is invalid: {0}")]
    Invalid(#[source] url::ParseError),
    #[error("must start with http:// or https://")]
    Scheme,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("the URL {0}")]
    Url(#[from] UrlError),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
}

/// A client for requests to `url`. It reads no file and follows no redirect.
///
/// It uses the proxy named in the environment, unless `url` is on this machine. That choice is
/// made once, so build another client to follow a redirect to another host.
pub fn client(url: &str) -> Result<ClientBuilder, ClientError> {
    let url = parse_url(url)?;
    let tls = tls::config()?;
    let builder = reqwest::Client::builder()
        .user_agent(concat!("gremio/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls)
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .tcp_nodelay(true);
    Ok(if is_loopback(&url) { builder.no_proxy() } else { builder })
}

/// The message of the error completes "the URL …".
pub fn parse_url(text: &str) -> Result<Url, UrlError> {
    let text = text.trim();
    match text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase()).as_deref() {
        Some("http" | "https") => Url::parse(text).map_err(UrlError::Invalid),
        _ => Err(UrlError::Scheme),
    }
}

/// Whether `url` is on this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        // Local servers often announce themselves as 0.0.0.0, which reaches this machine.
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// Whether `url` is on this machine or its local network.
pub fn is_private(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_near = match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(address)) => address.is_private(),
        Ok(IpAddr::V6(address)) => address.is_unique_local(),
        Err(_) => !host.contains('.') || host.ends_with(".local") || host.ends_with(".internal"),
    };
    is_near || is_loopback(url)
}

/// The variable that names a proxy for `url`, if one is set. `NO_PROXY` may still exempt it.
pub fn proxy_variable(url: &Url) -> Option<&'static str> {
    let by_scheme = match url.scheme() {
        "https" => ["HTTPS_PROXY", "https_proxy"],
        _ => ["HTTP_PROXY", "http_proxy"],
    };
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    by_scheme
        .into_iter()
        .chain(["ALL_PROXY", "all_proxy"])
        .find(is_set)
        .filter(|_| !is_loopback(url))
}
