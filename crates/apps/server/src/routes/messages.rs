//! Saying things, answering agents, and reading what was said.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use gremio_rooms::{
    Answer, Event, FoundEvent, History, MenuEntry, Menus, Page, Post, Posting, Receipt,
    TurnControls,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{ItemPath, RoomPath, Routes, list};
use crate::app::Part;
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
list!(Inbox { items: FoundEvent });
list!(Results { results: FoundEvent });

/// Send a message, or a verb such as `/rename`
///
/// If it names someone who is not in the room, nothing is sent, and the answer is a 409 with the
/// code `offer`.
#[utoipa::path(
    post,
    path = "/api/rooms/{room}/messages",
    params(RoomPath),
    request_body = Post,
    responses((status = 200, body = Receipt)),
)]
async fn post_message(
    State(posting): Part<Posting>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Json(body): Json<Post>,
) -> Result<Json<Receipt>> {
    Ok(Json(posting.post(&caller, &path.room, &body).await?))
}

/// A page of a room's events, the oldest first
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/log",
    params(RoomPath, Page),
    responses((status = 200, body = Events)),
)]
async fn log(
    State(history): Part<History>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Query(page): Query<Page>,
) -> Result<Json<Events>> {
    Ok(Json(Events { events: history.log(&caller, &path.room, &page).await? }))
}

#[derive(Deserialize, ToSchema)]
struct ReadTo {
    seq: u64,
}

/// Mark a room as read up to an event
#[utoipa::path(
    post,
    path = "/api/rooms/{room}/read",
    params(RoomPath),
    request_body = ReadTo,
    responses((status = 204)),
)]
async fn mark_read(
    State(history): Part<History>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Json(body): Json<ReadTo>,
) -> Result<StatusCode> {
    history.mark_read(&caller, &path.room, body.seq).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, ToSchema)]
struct Decision {
    answer: Answer,
    /// The agent is told the reason for a refusal.
    reason: Option<String>,
}

/// Answer an approval (the person that it is for, or an owner of the room)
#[utoipa::path(
    post,
    path = "/api/rooms/{room}/approvals/{name}",
    params(ItemPath),
    request_body = Decision,
    responses((status = 204)),
)]
async fn answer(
    State(controls): Part<TurnControls>,
    caller: Caller,
    Path(path): Path<ItemPath>,
    Json(body): Json<Decision>,
) -> Result<StatusCode> {
    controls.answer(&caller, &path.room, &path.name, body.answer, body.reason.as_deref()).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Interrupt an agent, and drop the messages that it has yet to answer
#[utoipa::path(
    post,
    path = "/api/rooms/{room}/agents/{name}/stop",
    params(ItemPath),
    responses((status = 204)),
)]
async fn stop_agent(
    State(controls): Part<TurnControls>,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    controls.stop_agent(&caller, &path.room, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MenuQuery {
    /// The word so far, with its `@` or `/`.
    #[param(pattern = "^[@/]")]
    q: String,
}

/// What a word could become in a room
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/menu",
    params(RoomPath, MenuQuery),
    responses((status = 200, body = Menu)),
)]
async fn room_menu(
    State(menus): Part<Menus>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Query(query): Query<MenuQuery>,
) -> Result<Json<Menu>> {
    Ok(Json(Menu { entries: menus.complete(&caller, Some(&path.room), &query.q).await? }))
}

/// What a word could become in a new room
#[utoipa::path(get, path = "/api/menu", params(MenuQuery), responses((status = 200, body = Menu)))]
async fn menu(
    State(menus): Part<Menus>,
    caller: Caller,
    Query(query): Query<MenuQuery>,
) -> Result<Json<Menu>> {
    Ok(Json(Menu { entries: menus.complete(&caller, None, &query.q).await? }))
}

/// The last 100 messages that name you and approvals that were for you
#[utoipa::path(get, path = "/api/inbox", responses((status = 200, body = Inbox)))]
async fn inbox(State(history): Part<History>, caller: Caller) -> Result<Json<Inbox>> {
    Ok(Json(Inbox { items: history.inbox(&caller).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SearchQuery {
    /// The words to find, of which there may be 8.
    q: String,
    /// The room to search. By default, all of your rooms are searched.
    room: Option<String>,
}

/// The last 100 messages that hold every word, whatever its case and accents
#[utoipa::path(
    get,
    path = "/api/search",
    params(SearchQuery),
    responses((status = 200, body = Results)),
)]
async fn search(
    State(history): Part<History>,
    caller: Caller,
    Query(query): Query<SearchQuery>,
) -> Result<Json<Results>> {
    Ok(Json(Results { results: history.search(&caller, &query.q, query.room.as_deref()).await? }))
}
