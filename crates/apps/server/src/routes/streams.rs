//! Server-sent events.

use std::convert::Infallible;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use gremio_rooms::{Event, Signal, Watch};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use super::rooms::In;
use crate::App;
use crate::caller::Caller;
use crate::refusal::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(room_events)).routes(routes!(personal_events))
}

/// The `data` of one server-sent event.
#[derive(ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it is only described")]
enum Streamed {
    Event(Box<Event>),
    Signal(Signal),
}

fn streamed(watch: Watch) -> impl IntoResponse {
    let items = stream::unfold(watch, async |mut watch| {
        let item = watch.next().await?;
        let event = sse::Event::default();
        let event = item.seq().into_iter().fold(event, |event, seq| event.id(seq.to_string()));
        Some((event.data(&item.json), watch))
    });
    // Some proxies hold a response's head until its body starts.
    let all =
        stream::iter([sse::Event::default().comment("")]).chain(items).map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(all).keep_alive(KeepAlive::default()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct After {
    /// The last event that you have; `Last-Event-ID` wins over it. By default, the latest.
    after: Option<u64>,
}

/// Follow a room
///
/// Each event comes once and in order, with its `seq` as `id`. Signals have none, and include your personal ones.
#[utoipa::path(get, path = "/api/rooms/{room}/events", params(In, After), responses((status = 200, body = Streamed, content_type = "text/event-stream")))]
async fn room_events(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Query(query): Query<After>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let after = crate::guard::text(&headers, "last-event-id")
        .and_then(|it| it.parse().ok())
        .or(query.after);
    Ok(streamed(server.watch(caller.0, Some(&at.room), after).await?))
}

/// Follow your mentions, and changes to your list of rooms
#[utoipa::path(get, path = "/api/events", responses((status = 200, body = Signal, content_type = "text/event-stream")))]
async fn personal_events(State(server): App, caller: Caller) -> Result<impl IntoResponse> {
    Ok(streamed(server.watch(caller.0, None, None).await?))
}
