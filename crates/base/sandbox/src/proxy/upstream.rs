//! The user's own proxy, which admitted connections go through as they would outside the sandbox.

use std::collections::BTreeMap;
use std::io;

use http::Uri;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tower_service::Service;

use super::request::{Kind, Request};
use super::{CONNECT_TIMEOUT, Stream};

const SSH_PORT: u16 = 22;

pub(crate) struct Upstream {
    matcher: Matcher,
    /// What only `ALL_PROXY` says. SSH ignores the variables for the web, whose proxies seldom
    /// carry it.
    for_ssh: Matcher,
}

impl Upstream {
    pub fn named_in(variables: &BTreeMap<String, String>) -> Self {
        let value = |name: &str| {
            let found = variables.get(&name.to_uppercase()).or(variables.get(name));
            found.cloned().unwrap_or_default()
        };
        let common = || Matcher::builder().all(value("all_proxy")).no(value("no_proxy"));
        let matcher = common().http(value("http_proxy")).https(value("https_proxy")).build();
        Self { matcher, for_ssh: common().build() }
    }

    /// Returns `None` if the request is not for a proxy.
    pub(super) async fn connect(&self, request: &Request) -> io::Result<Option<Box<dyn Stream>>> {
        let destination = &request.destination;
        let is_plain = matches!(request.kind, Kind::Plain { .. });
        let scheme = if is_plain { "http" } else { "https" };
        let target: Uri = format!("{scheme}://{destination}").parse().map_err(io::Error::other)?;
        let matcher = if destination.port == SSH_PORT { &self.for_ssh } else { &self.matcher };
        let Some(proxy) = matcher.intercept(&target).filter(|_| !destination.is_local()) else {
            return Ok(None);
        };
        let through = through(&proxy, target, request).await.map_err(|error| {
            let cause = gremio_sys::text::with_causes(&*error);
            io::Error::other(format!("the proxy {} failed: {cause}", proxy.uri()))
        });
        through.map(Some)
    }
}

async fn through(
    proxy: &Intercept,
    target: Uri,
    request: &Request,
) -> Result<Box<dyn Stream>, Box<dyn std::error::Error + Send + Sync>> {
    let address = proxy.uri().clone();
    let mut server: Box<dyn Stream> = match address.scheme_str() {
        Some("socks4" | "socks4a") => {
            Box::new(SocksV4::new(address, tcp()).call(target).await?.into_inner())
        }
        Some("socks5" | "socks5h") => {
            let mut socks = SocksV5::new(address, tcp());
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            Box::new(socks.call(target).await?.into_inner())
        }
        // Many proxies allow `CONNECT` only to the port of HTTPS.
        _ if request.body().is_some() => {
            let mut server = TokioIo::new(tcp_or_tls()?.call(address).await?);
            let login = proxy
                .basic_auth()
                .map(|login| [b"Proxy-Authorization: ", login.as_bytes(), b"\r\n"].concat());
            server.write_all(&request.head_for_proxy(&login.unwrap_or_default())).await?;
            return Ok(Box::new(server));
        }
        _ => {
            let mut tunnel = Tunnel::new(address, tcp_or_tls()?);
            if let Some(login) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(login.clone());
            }
            Box::new(TokioIo::new(tunnel.call(target).await?))
        }
    };
    server.write_all(&request.head_for_server()).await?;
    Ok(server)
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector
}

fn tcp_or_tls() -> io::Result<HttpsConnector<HttpConnector>> {
    let mut tls = gremio_sys::tls::config().map_err(io::Error::other)?;
    tls.alpn_protocols.clear();
    let builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    Ok(builder.enable_http1().wrap_connector(tcp()))
}
