//! Saying things, answering agents, and reading what was said.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use gremio_rooms::{Answer, Event, Found, MenuEntry, Page, Post, Receipt};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::rooms::{In, Named};
use super::{Routes, done, list};
use crate::App;
use crate::caller::Caller;
use crate::refusal::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(post_message))
        .routes(routes!(log))
        .routes(routes!(mark_read))
        .routes(routes!(answer))
        .routes(routes!(stop_agent))
        .routes(routes!(room_menu))
        .routes(routes!(menu))
        .routes(routes!(inbox))
        .routes(routes!(search))
}

list!(Events { events: Event });
list!(Menu { entries: MenuEntry });
list!(Inbox { items: Found });
list!(Results { results: Found });

/// Send a message, or a verb such as `/rename`
///
/// If it names someone who is not in the room, nothing is sent, and the answer is a 409 with the code `offer`.
#[utoipa::path(post, path = "/api/rooms/{room}/messages", params(In), request_body = Post, responses((status = 200, body = Receipt)))]
async fn post_message(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Json(body): Json<Post>,
) -> Result<Json<Receipt>> {
    Ok(Json(server.post(&caller, &at.room, &body).await?))
}

/// A page of a room's events, the oldest first
#[utoipa::path(get, path = "/api/rooms/{room}/log", params(In, Page), responses((status = 200, body = Events)))]
async fn log(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Query(page): Query<Page>,
) -> Result<Json<Events>> {
    Ok(Json(Events { events: server.log(&caller, &at.room, &page).await? }))
}

#[derive(Deserialize, ToSchema)]
struct ReadTo {
    seq: u64,
}

/// Mark a room as read up to an event
#[utoipa::path(post, path = "/api/rooms/{room}/read", params(In), request_body = ReadTo, responses((status = 204)))]
async fn mark_read(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Json(body): Json<ReadTo>,
) -> Result<StatusCode> {
    done(server.mark_read(&caller, &at.room, body.seq).await)
}

#[derive(Deserialize, ToSchema)]
struct Decision {
    answer: Answer,
    /// The agent is told it.
    reason: Option<String>,
}

/// Answer an approval (the person that it is for, or an owner of the room)
#[utoipa::path(post, path = "/api/rooms/{room}/approvals/{name}", params(Named), request_body = Decision, responses((status = 204)))]
async fn answer(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
    Json(body): Json<Decision>,
) -> Result<StatusCode> {
    done(server.answer(&caller, &at.room, &at.name, body.answer, body.reason.as_deref()).await)
}

/// Interrupt an agent, and drop the messages that it has yet to answer
#[utoipa::path(post, path = "/api/rooms/{room}/agents/{name}/stop", params(Named), responses((status = 204)))]
async fn stop_agent(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
) -> Result<StatusCode> {
    done(server.stop_agent(&caller, &at.room, &at.name).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Typed {
    /// The word so far, with its `@` or `/`.
    #[param(pattern = "^[@/]")]
    q: String,
}

/// What a word could become in a room
#[utoipa::path(get, path = "/api/rooms/{room}/menu", params(In, Typed), responses((status = 200, body = Menu)))]
async fn room_menu(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Query(typed): Query<Typed>,
) -> Result<Json<Menu>> {
    Ok(Json(Menu { entries: server.menu(&caller, Some(&at.room), &typed.q).await? }))
}

/// What a word could become in a new room
#[utoipa::path(get, path = "/api/menu", params(Typed), responses((status = 200, body = Menu)))]
async fn menu(
    State(server): App,
    caller: Caller,
    Query(typed): Query<Typed>,
) -> Result<Json<Menu>> {
    Ok(Json(Menu { entries: server.menu(&caller, None, &typed.q).await? }))
}

/// The last 100 messages that name you and approvals that were for you
#[utoipa::path(get, path = "/api/inbox", responses((status = 200, body = Inbox)))]
async fn inbox(State(server): App, caller: Caller) -> Result<Json<Inbox>> {
    Ok(Json(Inbox { items: server.inbox(&caller).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Search {
    /// Up to 8 words.
    q: String,
    /// By default, all of yours.
    room: Option<String>,
}

/// The last 100 messages that hold every word, whatever its case and accents
#[utoipa::path(get, path = "/api/search", params(Search), responses((status = 200, body = Results)))]
async fn search(
    State(server): App,
    caller: Caller,
    Query(search): Query<Search>,
) -> Result<Json<Results>> {
    Ok(Json(Results { results: server.search(&caller, &search.q, search.room.as_deref()).await? }))
}
