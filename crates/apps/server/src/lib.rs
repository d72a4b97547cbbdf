//! The rooms' HTTP API and page. `gremio-rooms` decides what a request may do; this crate finds out
//! who sent it, and from where.

mod app;
mod caller;
mod cookies;
mod guard;
mod oidc;
mod openapi;
mod page;
#[cfg(test)]
mod page_types;
mod rates;
mod refusal;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use app::App;
use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state, map_response_with_state};
use axum::routing::get;
use axum::serve::ListenerExt;
use gremio_rooms::{Node, Report};
pub use oidc::Oidc;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;

/// The limit for the body of any request but an upload or a recording.
const MAX_BODY_BYTES: usize = 512 << 10;
/// Requests in flight get this long to finish, so a client that does not read holds nothing up.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Config {
    pub node: Arc<Node>,
    /// Where people reach the server.
    pub url: Url,
    /// How many requests each person may send in a second.
    pub rate: NonZeroU32,
    pub oidc: Option<Oidc>,
    pub report: Report,
}

/// The link for an invitation's token. The token is in the fragment, which no server's log holds.
pub fn link(url: &Url, token: &str) -> String {
    format!("{url}#join={token}")
}

/// Serves until `stopped`, which should end the streams, and then lets requests in flight finish.
pub async fn serve(
    config: Config,
    listener: TcpListener,
    stopped: impl Future<Output = ()>,
) -> io::Result<()> {
    let service = router(App::new(config))?.into_make_service_with_connect_info::<SocketAddr>();
    let listener = listener.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    });
    let closing = CancellationToken::new();
    let serving =
        axum::serve(listener, service).with_graceful_shutdown(closing.clone().cancelled_owned());
    let deadline = async {
        stopped.await;
        closing.cancel();
        tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
    };
    tokio::select! {
        result = serving => result,
        () = deadline => Ok(()),
    }
}

fn router(app: App) -> io::Result<Router> {
    let (routes, described_routes) = routes::all().split_for_parts();
    let description = Bytes::from(openapi::complete(described_routes).to_json()?);
    let describe = async move || ([("content-type", "application/json")], description);
    let routes = routes
        .route("/api/openapi.json", get(describe))
        .route("/", get(page::index))
        .route("/page/{*path}", get(page::file))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(app.clone());
    // These layers are around the routing too, so that what it refuses is treated like the rest.
    Ok(Router::new()
        .fallback_service(routes)
        .layer(from_fn_with_state(app.clone(), guard::check_origin))
        .layer(map_response_with_state(app, guard::finish))
        .layer(from_fn(guard::trace)))
}
