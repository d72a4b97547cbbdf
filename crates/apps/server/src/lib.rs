//! The rooms' HTTP API and page. What a request may do is `gremio-rooms`'s to say; this crate says
//! who sent it, and from where.

mod caller;
mod guard;
mod oidc;
mod openapi;
mod page;
mod rates;
mod refusal;
mod routes;

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn_with_state, map_response_with_state};
use axum::routing::get;
use axum::serve::ListenerExt;
use gremio_rooms::{Report, Rooms};
pub use oidc::Oidc;
use tokio::net::TcpListener;
use url::Url;

/// Of any request but an upload.
const MAX_BODY_BYTES: usize = 512 << 10;

pub struct Config {
    pub rooms: Rooms,
    /// Where people reach it.
    pub url: Url,
    /// Requests a second, for each person.
    pub rate: NonZeroU32,
    pub oidc: Option<Oidc>,
    pub report: Report,
}

struct Server {
    config: Config,
    rates: rates::Rates,
}

type App = axum::extract::State<Arc<Server>>;

impl std::ops::Deref for Server {
    type Target = Rooms;

    fn deref(&self) -> &Rooms {
        &self.config.rooms
    }
}

/// The link that spends an invitation's token. It is in the fragment, which no server's log holds.
pub fn link(url: &Url, token: &str) -> String {
    format!("{url}#join={token}")
}

/// Serves until `stopped`, which should end the streams, and then lets requests in flight finish.
pub async fn serve(
    config: Config,
    listener: TcpListener,
    stopped: impl Future<Output = ()>,
) -> io::Result<()> {
    let server = Arc::new(Server { rates: rates::Rates::new(config.rate), config });
    let (router, api) = routes::all().split_for_parts();
    let description = axum::body::Bytes::from(openapi::completed(api).to_json()?);
    let router = router
        .route(
            "/api/openapi.json",
            get(async move || ([("content-type", "application/json")], description)),
        )
        .route("/", get(page::index))
        .route("/page/{*path}", get(page::file))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(server.clone());
    // Around the routing too, so that what it refuses is worded and guarded like the rest.
    let router = axum::Router::new()
        .fallback_service(router)
        .layer(from_fn_with_state(server.clone(), guard::admit))
        .layer(map_response_with_state(server, guard::finish));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let closing = tokio_util::sync::CancellationToken::new();
    let serving = axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>());
    let serving = serving.with_graceful_shutdown(closing.clone().cancelled_owned());
    let deadline = async {
        stopped.await;
        closing.cancel();
        // A client that does not read must not keep the server up.
        tokio::time::sleep(Duration::from_secs(5)).await;
    };
    tokio::select! {
        result = serving => result,
        () = deadline => Ok(()),
    }
}
