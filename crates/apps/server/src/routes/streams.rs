//! Server-sent events.

use std::convert::Infallible;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use gremio_rooms::{ClientStream, Event, Signal, Streams};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{RoomPath, Routes};
use crate::app::Part;
use crate::caller::Caller;
use crate::guard::header_text;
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

fn server_sent_events(client_stream: ClientStream) -> impl IntoResponse {
    let items = stream::unfold(client_stream, async |mut client_stream| {
        let item = client_stream.next().await?;
        let mut event = sse::Event::default();
        if let Some(seq) = item.seq() {
            event = event.id(seq.to_string());
        }
        Some((event.data(&item.json), client_stream))
    });
    // Some proxies hold a response's head until its body starts.
    let opening_comment = stream::iter([sse::Event::default().comment("")]);
    let events = opening_comment.chain(items).map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StreamQuery {
    /// The last event that you have; `Last-Event-ID` wins over it. By default, it is the latest.
    after: Option<u64>,
}

/// Follow a room
///
/// Each event comes once and in order, with its `seq` as `id`. Signals have none, and include
/// your personal ones.
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/events",
    params(RoomPath, StreamQuery),
    responses((status = 200, body = Streamed, content_type = "text/event-stream")),
)]
async fn room_events(
    State(streams): Part<Streams>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Query(query): Query<StreamQuery>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let after =
        header_text(&headers, "last-event-id").and_then(|id| id.parse().ok()).or(query.after);
    Ok(server_sent_events(streams.open(caller.session, Some(&path.room), after).await?))
}

/// Follow your mentions, and changes to your list of rooms
#[utoipa::path(
    get,
    path = "/api/events",
    responses((status = 200, body = Signal, content_type = "text/event-stream")),
)]
async fn personal_events(
    State(streams): Part<Streams>,
    caller: Caller,
) -> Result<impl IntoResponse> {
    Ok(server_sent_events(streams.open(caller.session, None, None).await?))
}
