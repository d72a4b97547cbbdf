//! Rooms, and who is in them.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use gremio_rooms::{Context, Room, RoomLine};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::access::NewRole;
use super::{Routes, done, list};
use crate::App;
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct In {
    /// The room's id.
    pub room: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct Named {
    /// The room's id.
    pub room: String,
    pub name: String,
}

/// Your rooms, the latest first
#[utoipa::path(get, path = "/api/rooms", responses((status = 200, body = RoomLines)))]
async fn list_rooms(State(server): App, caller: Caller) -> Result<Json<RoomLines>> {
    Ok(Json(RoomLines { rooms: server.list(&caller).await? }))
}

#[derive(Deserialize, ToSchema)]
struct NewRoom {
    title: String,
    /// By default, the project's default agent.
    agents: Option<Vec<String>>,
}

/// Make a room, which you own
#[utoipa::path(post, path = "/api/rooms", request_body = NewRoom, responses((status = 201, body = Room)))]
async fn create_room(
    State(server): App,
    caller: Caller,
    Json(body): Json<NewRoom>,
) -> Result<(StatusCode, Json<Room>)> {
    Ok((StatusCode::CREATED, Json(server.create(&caller, &body.title, body.agents).await?)))
}

/// A room as it is now
#[utoipa::path(get, path = "/api/rooms/{room}", params(In), responses((status = 200, body = Room)))]
async fn get_room(State(server): App, caller: Caller, Path(at): Path<In>) -> Result<Json<Room>> {
    Ok(Json(server.room(&caller, &at.room).await?))
}

#[derive(Deserialize, ToSchema)]
struct NewTitle {
    title: String,
}

/// Rename a room
#[utoipa::path(patch, path = "/api/rooms/{room}", params(In), request_body = NewTitle, responses((status = 204)))]
async fn rename_room(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
    Json(body): Json<NewTitle>,
) -> Result<StatusCode> {
    done(server.rename(&caller, &at.room, &body.title).await)
}

/// Delete a room and all that it holds (its owners)
#[utoipa::path(delete, path = "/api/rooms/{room}", params(In), responses((status = 204)))]
async fn delete_room(State(server): App, caller: Caller, Path(at): Path<In>) -> Result<StatusCode> {
    done(server.delete(&caller, &at.room).await)
}

/// Copy a room, with its people, agents and history
#[utoipa::path(post, path = "/api/rooms/{room}/fork", params(In), responses((status = 201, body = Room)))]
async fn fork_room(
    State(server): App,
    caller: Caller,
    Path(at): Path<In>,
) -> Result<(StatusCode, Json<Room>)> {
    Ok((StatusCode::CREATED, Json(server.fork(&caller, &at.room).await?)))
}

/// Where each agent's window goes
#[utoipa::path(get, path = "/api/rooms/{room}/context", params(In), responses((status = 200, body = Context)))]
async fn context(State(server): App, caller: Caller, Path(at): Path<In>) -> Result<Json<Context>> {
    Ok(Json(server.context(&caller, &at.room).await?))
}

/// Invite someone who is on the server, or change their role here (its owners)
#[utoipa::path(put, path = "/api/rooms/{room}/people/{name}", params(Named), request_body = NewRole, responses((status = 204)))]
async fn set_member(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
    Json(body): Json<NewRole>,
) -> Result<StatusCode> {
    done(server.set_member(&caller, &at.room, &at.name, body.role).await)
}

/// Leave, or remove someone (its owners)
#[utoipa::path(delete, path = "/api/rooms/{room}/people/{name}", params(Named), responses((status = 204)))]
async fn remove_member(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
) -> Result<StatusCode> {
    done(server.remove_member(&caller, &at.room, &at.name).await)
}

/// Bring an agent, which runs with your library
#[utoipa::path(put, path = "/api/rooms/{room}/agents/{name}", params(Named), responses((status = 204)))]
async fn add_agent(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
) -> Result<StatusCode> {
    done(server.add_agent(&caller, &at.room, &at.name).await)
}

/// Remove an agent
#[utoipa::path(delete, path = "/api/rooms/{room}/agents/{name}", params(Named), responses((status = 204)))]
async fn remove_agent(
    State(server): App,
    caller: Caller,
    Path(at): Path<Named>,
) -> Result<StatusCode> {
    done(server.remove_agent(&caller, &at.room, &at.name).await)
}
