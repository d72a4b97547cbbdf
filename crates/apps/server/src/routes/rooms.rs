//! Rooms, and who is in them.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use gremio_rooms::{Context, ContextWindows, Members, Room, RoomLine, Rooms};
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::access::NewRole;
use super::{ItemPath, RoomPath, Routes, list};
use crate::app::Part;
use crate::caller::Caller;
use crate::refusal::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_rooms, create_room))
        .routes(routes!(get_room, rename_room, delete_room))
        .routes(routes!(fork_room))
        .routes(routes!(context))
        .routes(routes!(set_member, remove_member))
        .routes(routes!(add_agent, remove_agent))
}

list!(RoomLines { rooms: RoomLine });

/// Your rooms, the latest first
#[utoipa::path(get, path = "/api/rooms", responses((status = 200, body = RoomLines)))]
async fn list_rooms(State(rooms): Part<Rooms>, caller: Caller) -> Result<Json<RoomLines>> {
    Ok(Json(RoomLines { rooms: rooms.list(&caller).await? }))
}

#[derive(Deserialize, ToSchema)]
struct NewRoom {
    title: String,
    /// The agents to bring. By default, the room gets the project's default agent.
    agents: Option<Vec<String>>,
}

/// Make a room, which you own
#[utoipa::path(
    post,
    path = "/api/rooms",
    request_body = NewRoom,
    responses((status = 201, body = Room)),
)]
async fn create_room(
    State(rooms): Part<Rooms>,
    caller: Caller,
    Json(body): Json<NewRoom>,
) -> Result<(StatusCode, Json<Room>)> {
    Ok((StatusCode::CREATED, Json(rooms.create(&caller, &body.title, body.agents).await?)))
}

/// A room as it is now
#[utoipa::path(
    get,
    path = "/api/rooms/{room}",
    params(RoomPath),
    responses((status = 200, body = Room)),
)]
async fn get_room(
    State(rooms): Part<Rooms>,
    caller: Caller,
    Path(path): Path<RoomPath>,
) -> Result<Json<Room>> {
    Ok(Json(rooms.get(&caller, &path.room).await?))
}

#[derive(Deserialize, ToSchema)]
struct NewTitle {
    title: String,
}

/// Rename a room
#[utoipa::path(
    patch,
    path = "/api/rooms/{room}",
    params(RoomPath),
    request_body = NewTitle,
    responses((status = 204)),
)]
async fn rename_room(
    State(rooms): Part<Rooms>,
    caller: Caller,
    Path(path): Path<RoomPath>,
    Json(body): Json<NewTitle>,
) -> Result<StatusCode> {
    rooms.rename(&caller, &path.room, &body.title).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete a room and all that it holds (its owners)
#[utoipa::path(delete, path = "/api/rooms/{room}", params(RoomPath), responses((status = 204)))]
async fn delete_room(
    State(rooms): Part<Rooms>,
    caller: Caller,
    Path(path): Path<RoomPath>,
) -> Result<StatusCode> {
    rooms.delete(&caller, &path.room).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Copy a room, with its people, agents and history
#[utoipa::path(
    post,
    path = "/api/rooms/{room}/fork",
    params(RoomPath),
    responses((status = 201, body = Room)),
)]
async fn fork_room(
    State(rooms): Part<Rooms>,
    caller: Caller,
    Path(path): Path<RoomPath>,
) -> Result<(StatusCode, Json<Room>)> {
    Ok((StatusCode::CREATED, Json(rooms.fork(&caller, &path.room).await?)))
}

/// Where each agent's window goes
#[utoipa::path(
    get,
    path = "/api/rooms/{room}/context",
    params(RoomPath),
    responses((status = 200, body = Context)),
)]
async fn context(
    State(windows): Part<ContextWindows>,
    caller: Caller,
    Path(path): Path<RoomPath>,
) -> Result<Json<Context>> {
    Ok(Json(windows.of_room(&caller, &path.room).await?))
}

/// Invite someone who is on the server, or change their role here (its owners)
#[utoipa::path(
    put,
    path = "/api/rooms/{room}/people/{name}",
    params(ItemPath),
    request_body = NewRole,
    responses((status = 204)),
)]
async fn set_member(
    State(members): Part<Members>,
    caller: Caller,
    Path(path): Path<ItemPath>,
    Json(body): Json<NewRole>,
) -> Result<StatusCode> {
    members.set_person(&caller, &path.room, &path.name, body.role).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Leave, or remove someone (its owners)
#[utoipa::path(
    delete,
    path = "/api/rooms/{room}/people/{name}",
    params(ItemPath),
    responses((status = 204)),
)]
async fn remove_member(
    State(members): Part<Members>,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    members.remove_person(&caller, &path.room, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Bring an agent, which runs with your library
#[utoipa::path(
    put,
    path = "/api/rooms/{room}/agents/{name}",
    params(ItemPath),
    responses((status = 204)),
)]
async fn add_agent(
    State(members): Part<Members>,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    members.add_agent(&caller, &path.room, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove an agent
#[utoipa::path(
    delete,
    path = "/api/rooms/{room}/agents/{name}",
    params(ItemPath),
    responses((status = 204)),
)]
async fn remove_agent(
    State(members): Part<Members>,
    caller: Caller,
    Path(path): Path<ItemPath>,
) -> Result<StatusCode> {
    members.remove_agent(&caller, &path.room, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}
