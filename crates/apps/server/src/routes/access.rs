//! The server's people, invitations, tokens and metrics.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use gremio_rooms::{Invitation, Invite, Link, NewToken, Person, Role, Token};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{Routes, done, list};
use crate::App;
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

list!(People { people: Person });
list!(Invitations { invitations: Invitation });
list!(Tokens { tokens: Token });

/// Who you are
#[utoipa::path(get, path = "/api/me", responses((status = 200, body = Person)))]
async fn me(caller: Caller) -> Json<Person> {
    Json(caller.0.person)
}

/// Everyone on this server
#[utoipa::path(get, path = "/api/people", responses((status = 200, body = People)))]
async fn people(State(server): App, _: Caller) -> Result<Json<People>> {
    Ok(Json(People { people: server.people().await? }))
}

#[derive(Deserialize, ToSchema)]
pub struct NewRole {
    pub role: Role,
}

/// Change someone's role on the server (owners)
#[utoipa::path(put, path = "/api/people/{name}", params(("name" = String, Path)), request_body = NewRole, responses((status = 204)))]
async fn set_role(
    State(server): App,
    caller: Caller,
    Path(name): Path<String>,
    Json(body): Json<NewRole>,
) -> Result<StatusCode> {
    done(server.set_role(&caller, &name, body.role).await)
}

/// Remove someone from the server, with their tokens and library (owners)
#[utoipa::path(delete, path = "/api/people/{name}", params(("name" = String, Path)), responses((status = 204)))]
async fn remove_person(
    State(server): App,
    caller: Caller,
    Path(name): Path<String>,
) -> Result<StatusCode> {
    done(server.remove_person(&caller, &name).await)
}

/// The links that have not been used
#[utoipa::path(get, path = "/api/invitations", responses((status = 200, body = Invitations)))]
async fn invitations(State(server): App, caller: Caller) -> Result<Json<Invitations>> {
    Ok(Json(Invitations { invitations: server.invitations(&caller).await? }))
}

#[derive(Serialize, ToSchema)]
struct NewLink {
    #[serde(flatten)]
    link: Link,
    url: String,
}

/// Make a link that lets one person in, once (owners)
#[utoipa::path(post, path = "/api/invitations", request_body = Invite, responses((status = 201, body = NewLink)))]
async fn invite(
    State(server): App,
    caller: Caller,
    Json(body): Json<Invite>,
) -> Result<(StatusCode, Json<NewLink>)> {
    let link = server.invite(&caller, body).await?;
    Ok((
        StatusCode::CREATED,
        Json(NewLink { url: crate::link(&server.config.url, &link.token), link }),
    ))
}

/// Revoke a link
#[utoipa::path(delete, path = "/api/invitations/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn revoke_invitation(
    State(server): App,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    done(server.revoke_invitation(&caller, &id).await)
}

/// Your sessions and API tokens
#[utoipa::path(get, path = "/api/tokens", responses((status = 200, body = Tokens)))]
async fn tokens(State(server): App, caller: Caller) -> Result<Json<Tokens>> {
    Ok(Json(Tokens { tokens: server.tokens(&caller).await? }))
}

#[derive(Deserialize, ToSchema)]
struct TokenWish {
    label: String,
    /// By default 365, and at most 3,650.
    days: Option<u64>,
}

/// Make an API token, which acts as you
#[utoipa::path(post, path = "/api/tokens", request_body = TokenWish, responses((status = 201, body = NewToken)))]
async fn new_token(
    State(server): App,
    caller: Caller,
    Json(body): Json<TokenWish>,
) -> Result<(StatusCode, Json<NewToken>)> {
    Ok((StatusCode::CREATED, Json(server.new_token(&caller, &body.label, body.days).await?)))
}

/// Revoke a token, and end its streams
#[utoipa::path(delete, path = "/api/tokens/{id}", params(("id" = String, Path)), responses((status = 204)))]
async fn revoke_token(
    State(server): App,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode> {
    done(server.revoke_token(&caller, &id).await)
}

/// This node's figures, for Prometheus (owners)
#[utoipa::path(get, path = "/api/metrics", responses((status = 200, body = String, content_type = "text/plain")))]
async fn metrics(State(server): App, caller: Caller) -> Result<String> {
    Ok(server.metrics(&caller).await?)
}
