//! A member's library, and the marketplaces.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use gremio_rooms::{
    Definition, DefinitionKind, Libraries, LibraryView, MarketRequest, MarketResults, Marketplaces,
    Preview,
};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::app::Part;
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
async fn library(State(libraries): Part<Libraries>, caller: Caller) -> Result<Json<LibraryView>> {
    Ok(Json(libraries.view(&caller).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct DefinitionPath {
    kind: DefinitionKind,
    name: String,
}

/// Read one of them
#[utoipa::path(
    get,
    path = "/api/library/items/{kind}/{name}",
    params(DefinitionPath),
    responses((status = 200, body = Definition)),
)]
async fn definition(
    State(libraries): Part<Libraries>,
    caller: Caller,
    Path(path): Path<DefinitionPath>,
) -> Result<Json<Definition>> {
    Ok(Json(libraries.read(&caller, path.kind, &path.name).await?))
}

#[derive(Deserialize, ToSchema)]
struct Text {
    /// The whole file, with its frontmatter.
    text: String,
}

/// Write or edit one in your library
#[utoipa::path(
    put,
    path = "/api/library/items/{kind}/{name}",
    params(DefinitionPath),
    request_body = Text,
    responses((status = 204)),
)]
async fn write_definition(
    State(libraries): Part<Libraries>,
    caller: Caller,
    Path(path): Path<DefinitionPath>,
    Json(body): Json<Text>,
) -> Result<StatusCode> {
    libraries.write(&caller, path.kind, &path.name, body.text).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove one from your library, with your edits to it
#[utoipa::path(
    delete,
    path = "/api/library/items/{kind}/{name}",
    params(DefinitionPath),
    responses((status = 204)),
)]
async fn remove_definition(
    State(libraries): Part<Libraries>,
    caller: Caller,
    Path(path): Path<DefinitionPath>,
) -> Result<StatusCode> {
    libraries.remove(&caller, path.kind, &path.name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct EquipmentPath {
    agent: String,
    skill: String,
}

/// Have an agent load a skill in every room that you bring it to
#[utoipa::path(
    put,
    path = "/api/library/agents/{agent}/skills/{skill}",
    params(EquipmentPath),
    responses((status = 204)),
)]
async fn equip(
    State(libraries): Part<Libraries>,
    caller: Caller,
    Path(path): Path<EquipmentPath>,
) -> Result<StatusCode> {
    libraries.set_equipped(&caller, &path.agent, &path.skill, true).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Take an equipped skill off an agent
#[utoipa::path(
    delete,
    path = "/api/library/agents/{agent}/skills/{skill}",
    params(EquipmentPath),
    responses((status = 204)),
)]
async fn unequip(
    State(libraries): Part<Libraries>,
    caller: Caller,
    Path(path): Path<EquipmentPath>,
) -> Result<StatusCode> {
    libraries.set_equipped(&caller, &path.agent, &path.skill, false).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MarketQuery {
    /// What you need done. Without it, the first 100 are listed.
    q: Option<String>,
}

/// Search the marketplaces that the server's settings name
#[utoipa::path(
    get,
    path = "/api/library/market",
    params(MarketQuery),
    responses((status = 200, body = MarketResults)),
)]
async fn market(
    State(marketplaces): Part<Marketplaces>,
    caller: Caller,
    Query(query): Query<MarketQuery>,
) -> Result<Json<MarketResults>> {
    Ok(Json(marketplaces.search(&caller, &query.q.unwrap_or_default()).await?))
}

/// Add from a marketplace to your library
#[utoipa::path(
    post,
    path = "/api/library/add",
    request_body = MarketRequest,
    responses((status = 200, body = Preview)),
)]
async fn add(
    State(marketplaces): Part<Marketplaces>,
    caller: Caller,
    Json(request): Json<MarketRequest>,
) -> Result<Json<Preview>> {
    Ok(Json(marketplaces.add(&caller, request).await?))
}

/// Make your own copy, from a marketplace or from the cascade
#[utoipa::path(
    post,
    path = "/api/library/fork",
    request_body = MarketRequest,
    responses((status = 200, body = Preview)),
)]
async fn fork(
    State(marketplaces): Part<Marketplaces>,
    caller: Caller,
    Json(request): Json<MarketRequest>,
) -> Result<Json<Preview>> {
    Ok(Json(marketplaces.fork(&caller, request).await?))
}

/// Bring what you added up to date, keeping your edits
#[utoipa::path(
    post,
    path = "/api/library/update",
    request_body = MarketRequest,
    responses((status = 200, body = Preview)),
)]
async fn update(
    State(marketplaces): Part<Marketplaces>,
    caller: Caller,
    Json(request): Json<MarketRequest>,
) -> Result<Json<Preview>> {
    Ok(Json(marketplaces.update(&caller, request).await?))
}

/// Publish from your library to a marketplace
#[utoipa::path(
    post,
    path = "/api/library/publish",
    request_body = MarketRequest,
    responses((status = 200, body = Preview)),
)]
async fn publish(
    State(marketplaces): Part<Marketplaces>,
    caller: Caller,
    Json(request): Json<MarketRequest>,
) -> Result<Json<Preview>> {
    Ok(Json(marketplaces.publish(&caller, request).await?))
}
