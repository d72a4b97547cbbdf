//! The server's people, invitations, tokens and metrics.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use gremio_rooms::{
    Invitation, Invitations, Invite, Link, Metrics, NewToken, People, Person, Role, Token, Tokens,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::app::{Part, Site};
use crate::caller::Caller;
use crate::refusal::Result;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(me))
        .routes(routes!(people))
        .routes(routes!(set_role, remove_person))
        .routes(routes!(invitations, invite))
        .routes(routes!(revoke_invitation))
        .routes(routes!(tokens, new_token))
        .routes(routes!(revoke_token))
        .routes(routes!(metrics))
}

#[derive(Serialize, ToSchema)]
#[schema(as = People)]
struct PeopleList {
    people: Vec<Person>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Invitations)]
struct InvitationList {
    invitations: Vec<Invitation>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Tokens)]
struct TokenList {
    tokens: Vec<Token>,
}

/// Who you are
#[utoipa::path(get, path = "/api/me", responses((status = 200, body = Person)))]
async fn me(caller: Caller) -> Json<Person> {
    Json(caller.session.person)
}

/// Everyone on this server
#[utoipa::path(get, path = "/api/people", responses((status = 200, body = PeopleList)))]
async fn people(State(people): Part<People>, _: Caller) -> Result<Json<PeopleList>> {
    Ok(Json(PeopleList { people: people.list().await? }))
}

#[derive(Deserialize, ToSchema)]
pub struct NewRole {
    pub role: Role,
}

/// Change someone's role on the server (owners)
#[utoipa::path(
    put,
    path = "/api/people/{name}",
    params(("name" = String, Path)),
    request_body = NewRole,
    responses((status = 204)),
)]
async fn set_role(
    State(people): Part<People>,
    caller: Caller,
    Path(name): Path<String>,
    Json(body): Json<NewRole>,
) -> Result<StatusCode> {
    people.set_role(&caller, &name, body.role).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove someone from the server, with their tokens and library (owners)
#[utoipa::path(
    delete,
    path = "/api/people/{name}",
    params(("name" = String, Path)),
    responses((status = 204)),
)]
async fn remove_person(
    State(people): Part<People>,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    people.remove(&caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The links that have not been used
#[utoipa::path(get, path = "/api/invitations", responses((status = 200, body = InvitationList)))]
async fn invitations(
    State(invitations): Part<Invitations>,
    caller: Caller,
) -> Result<Json<InvitationList>> {
    Ok(Json(InvitationList { invitations: invitations.list(&caller).await? }))
}

#[derive(Serialize, ToSchema)]
struct NewLink {
    #[serde(flatten)]
    link: Link,
    url: String,
}

/// Make a link that lets one person in, once (owners)
#[utoipa::path(
    post,
    path = "/api/invitations",
    request_body = Invite,
    responses((status = 201, body = NewLink)),
)]
async fn invite(
    State(invitations): Part<Invitations>,
    State(site): Part<Site>,
    caller: Caller,
    Json(body): Json<Invite>,
) -> Result<(StatusCode, Json<NewLink>)> {
    let link = invitations.create(&caller, body).await?;
    let url = crate::link(&site.url, &link.token);
    Ok((StatusCode::CREATED, Json(NewLink { link, url })))
}

/// Revoke a link
#[utoipa::path(
    delete,
    path = "/api/invitations/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
async fn revoke_invitation(
    State(invitations): Part<Invitations>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    invitations.revoke(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Your sessions and API tokens
#[utoipa::path(get, path = "/api/tokens", responses((status = 200, body = TokenList)))]
async fn tokens(State(tokens): Part<Tokens>, caller: Caller) -> Result<Json<TokenList>> {
    Ok(Json(TokenList { tokens: tokens.list(&caller).await? }))
}

#[derive(Deserialize, ToSchema)]
#[schema(as = TokenWish)]
struct TokenRequest {
    label: String,
    /// How many days it lasts: by default 365, and at most 3,650.
    days: Option<u64>,
}

/// Make an API token, which acts as you
#[utoipa::path(
    post,
    path = "/api/tokens",
    request_body = TokenRequest,
    responses((status = 201, body = NewToken)),
)]
async fn new_token(
    State(tokens): Part<Tokens>,
    caller: Caller,
    Json(body): Json<TokenRequest>,
) -> Result<(StatusCode, Json<NewToken>)> {
    Ok((StatusCode::CREATED, Json(tokens.create(&caller, &body.label, body.days).await?)))
}

/// Revoke a token, and end its streams
#[utoipa::path(
    delete,
    path = "/api/tokens/{id}",
    params(("id" = String, Path)),
    responses((status = 204)),
)]
async fn revoke_token(
    State(tokens): Part<Tokens>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    tokens.revoke(&caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// This node's figures, for Prometheus (owners)
#[utoipa::path(
    get,
    path = "/api/metrics",
    responses((status = 200, body = String, content_type = "text/plain")),
)]
async fn metrics(State(metrics): Part<Metrics>, caller: Caller) -> Result<String> {
    Ok(metrics.render(&caller).await?)
}
