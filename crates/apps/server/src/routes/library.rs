//! A member's library, and the marketplaces.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use gremio_rooms::{Definition, LibraryView, Order, Preview, Sort, Stock};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{Routes, done};
use crate::App;
use crate::caller::Caller;
use crate::refusal::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(library))
        .routes(routes!(definition, write_definition, remove_definition))
        .routes(routes!(equip, unequip))
        .routes(routes!(market))
        .routes(routes!(add))
        .routes(routes!(fork))
        .routes(routes!(update))
        .routes(routes!(publish))
}

/// The skills, agents and commands that you can use
#[utoipa::path(get, path = "/api/library", responses((status = 200, body = LibraryView)))]
async fn library(State(server): App, caller: Caller) -> Result<Json<LibraryView>> {
    Ok(Json(server.shelf(&caller).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Which {
    kind: Sort,
    name: String,
}

/// Read one of them
#[utoipa::path(get, path = "/api/library/items/{kind}/{name}", params(Which), responses((status = 200, body = Definition)))]
async fn definition(
    State(server): App,
    caller: Caller,
    Path(at): Path<Which>,
) -> Result<Json<Definition>> {
    Ok(Json(server.definition(&caller, at.kind, &at.name).await?))
}

#[derive(Deserialize, ToSchema)]
struct Text {
    /// The whole file, with its frontmatter.
    text: String,
}

/// Write or edit one in your library
#[utoipa::path(put, path = "/api/library/items/{kind}/{name}", params(Which), request_body = Text, responses((status = 204)))]
async fn write_definition(
    State(server): App,
    caller: Caller,
    Path(at): Path<Which>,
    Json(body): Json<Text>,
) -> Result<StatusCode> {
    done(server.write_definition(&caller, at.kind, &at.name, body.text).await)
}

/// Remove one from your library, with your edits to it
#[utoipa::path(delete, path = "/api/library/items/{kind}/{name}", params(Which), responses((status = 204)))]
async fn remove_definition(
    State(server): App,
    caller: Caller,
    Path(at): Path<Which>,
) -> Result<StatusCode> {
    done(server.remove_definition(&caller, at.kind, &at.name).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct Pair {
    agent: String,
    skill: String,
}

/// Have an agent load a skill in every room that you bring it to
#[utoipa::path(put, path = "/api/library/agents/{agent}/skills/{skill}", params(Pair), responses((status = 204)))]
async fn equip(State(server): App, caller: Caller, Path(at): Path<Pair>) -> Result<StatusCode> {
    done(server.equip(&caller, &at.agent, &at.skill, true).await)
}

/// Take an equipped skill off an agent
#[utoipa::path(delete, path = "/api/library/agents/{agent}/skills/{skill}", params(Pair), responses((status = 204)))]
async fn unequip(State(server): App, caller: Caller, Path(at): Path<Pair>) -> Result<StatusCode> {
    done(server.equip(&caller, &at.agent, &at.skill, false).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// What you need done. With none, the first 100.
    q: Option<String>,
}

/// Search the marketplaces that the server's settings name
#[utoipa::path(get, path = "/api/library/market", params(Wanted), responses((status = 200, body = Stock)))]
async fn market(
    State(server): App,
    caller: Caller,
    Query(wanted): Query<Wanted>,
) -> Result<Json<Stock>> {
    Ok(Json(server.stock(&caller, &wanted.q.unwrap_or_default()).await?))
}

/// Add from a marketplace to your library
#[utoipa::path(post, path = "/api/library/add", request_body = Order, responses((status = 200, body = Preview)))]
async fn add(
    State(server): App,
    caller: Caller,
    Json(order): Json<Order>,
) -> Result<Json<Preview>> {
    Ok(Json(server.add(&caller, order).await?))
}

/// Make your own copy, from a marketplace or from the cascade
#[utoipa::path(post, path = "/api/library/fork", request_body = Order, responses((status = 200, body = Preview)))]
async fn fork(
    State(server): App,
    caller: Caller,
    Json(order): Json<Order>,
) -> Result<Json<Preview>> {
    Ok(Json(server.fork_definition(&caller, order).await?))
}

/// Bring what you added up to date, keeping your edits
#[utoipa::path(post, path = "/api/library/update", request_body = Order, responses((status = 200, body = Preview)))]
async fn update(
    State(server): App,
    caller: Caller,
    Json(order): Json<Order>,
) -> Result<Json<Preview>> {
    Ok(Json(server.update(&caller, order).await?))
}

/// Publish from your library to a marketplace
#[utoipa::path(post, path = "/api/library/publish", request_body = Order, responses((status = 200, body = Preview)))]
async fn publish(
    State(server): App,
    caller: Caller,
    Json(order): Json<Order>,
) -> Result<Json<Preview>> {
    Ok(Json(server.publish(&caller, order).await?))
}
