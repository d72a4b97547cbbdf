//! What needs no sign-in, and signing out.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use gremio_rooms::{Error, Invitations, Joined, Node, Tokens};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::Oidc;
use crate::app::{Part, Site};
use crate::caller::{Anonymous, Caller};
use crate::cookies::CookieKind;
use crate::oidc::{OidcError, Pending};
use crate::refusal::{Refusal, Result};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(about))
        .routes(routes!(health))
        .routes(routes!(join))
        .routes(routes!(logout))
        .routes(routes!(oidc_start))
        .routes(routes!(oidc_callback))
}

#[derive(Serialize, ToSchema)]
struct About {
    version: &'static str,
    /// Whether people can sign in with OpenID Connect.
    oidc: bool,
}

/// What this server is
#[utoipa::path(get, path = "/api/server", security(), responses((status = 200, body = About)))]
async fn about(State(site): Part<Site>) -> Json<About> {
    Json(About { version: env!("CARGO_PKG_VERSION"), oidc: site.oidc.is_some() })
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

/// Whether this node reaches its store, and is not stopping
#[utoipa::path(get, path = "/api/health", security(), responses((status = 200, body = Health)))]
async fn health(State(node): Part<Node>) -> Result<Json<Health>> {
    node.health().await?;
    Ok(Json(Health { status: "ok" }))
}

#[derive(Deserialize, ToSchema)]
struct Join {
    /// What follows `#join=` in a link.
    token: String,
    /// The name to have, which someone new needs.
    name: Option<String>,
}

/// Spend a link, and sign in
#[utoipa::path(
    post,
    path = "/api/join",
    security(),
    request_body = Join,
    responses((status = 200, body = Joined)),
)]
async fn join(
    State(invitations): Part<Invitations>,
    State(site): Part<Site>,
    _: Anonymous,
    Json(body): Json<Join>,
) -> Result<impl IntoResponse> {
    let joined = invitations.join(&body.token, body.name.as_deref()).await?;
    Ok(([site.cookies.set(CookieKind::Session, &joined.token)], Json(joined)))
}

/// Revoke the token that this request carries
#[utoipa::path(post, path = "/api/logout", responses((status = 204)))]
async fn logout(
    State(tokens): Part<Tokens>,
    State(site): Part<Site>,
    caller: Caller,
) -> Result<impl IntoResponse> {
    tokens.sign_out(&caller.session).await?;
    Ok((StatusCode::NO_CONTENT, [site.cookies.remove(CookieKind::Session)]))
}

fn require_oidc(site: &Site) -> Result<&Oidc> {
    let refusal = || Refusal::new(StatusCode::NOT_FOUND, "this server does not use OpenID Connect");
    site.oidc.as_ref().ok_or_else(refusal)
}

/// Tells the operator what went wrong. Returns what the person is told.
fn provider_failed(site: &Site, cause: OidcError) -> Error {
    let cause = gremio_sys::text::with_causes(cause);
    (site.report)(&format!("the identity provider failed: {cause}"));
    Error::unavailable(
        "the identity provider did not sign you in; try again, and see the server's log if this \
         lasts",
    )
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct StartQuery {
    /// The token of a link, for someone new.
    invitation: Option<String>,
}

/// Send a browser to the identity provider
#[utoipa::path(
    get,
    path = "/api/oidc/start",
    security(),
    params(StartQuery),
    responses((status = 303)),
)]
async fn oidc_start(
    State(site): Part<Site>,
    _: Anonymous,
    Query(query): Query<StartQuery>,
) -> Result<impl IntoResponse> {
    let begun = require_oidc(&site)?.begin(&site.url, query.invitation).await;
    let (url, pending) = begun.map_err(|cause| provider_failed(&site, cause))?;
    let pending = serde_json::to_string(&pending).map_err(Error::from)?;
    Ok(([site.cookies.set(CookieKind::PendingSignIn, &pending)], Redirect::to(url.as_str())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CallbackQuery {
    code: Option<String>,
    state: Option<String>,
}

/// Take a browser back from the identity provider
///
/// It goes on to the page: signed in, or to `#refused=REASON`, which is `stranger`, `link` or
/// `provider`.
#[utoipa::path(
    get,
    path = "/api/oidc/callback",
    security(),
    params(CallbackQuery),
    responses((status = 303)),
)]
async fn oidc_callback(
    State(invitations): Part<Invitations>,
    State(site): Part<Site>,
    _: Anonymous,
    headers: HeaderMap,
    Query(query): Query<CallbackQuery>,
) -> Result<impl IntoResponse> {
    let oidc = require_oidc(&site)?;
    let sign_in = async {
        let (pending, code) = match_callback(&site, &headers, query)?;
        let link = pending.invitation.clone();
        let identity = oidc.finish(&site.url, pending, code).await;
        let identity = identity.map_err(|cause| provider_failed(&site, cause))?;
        invitations.join_as(&identity, link.as_deref()).await
    };
    let mut cookies = vec![site.cookies.remove(CookieKind::PendingSignIn)];
    let fragment = match sign_in.await {
        Ok(joined) => {
            cookies.push(site.cookies.set(CookieKind::Session, &joined.token));
            joined.room.map_or("/".into(), |room| format!("/rooms/{room}"))
        }
        Err(Error::Forbidden(_)) => "refused=stranger".into(),
        Err(Error::Unauthenticated(_)) => "refused=link".into(),
        Err(error @ Error::Failed(_)) => return Err(error.into()),
        Err(_) => "refused=provider".into(),
    };
    Ok((AppendHeaders(cookies), Redirect::to(&format!("/#{fragment}"))))
}

/// The sign-in that this browser began, and the provider's code for it.
fn match_callback(
    site: &Site,
    headers: &HeaderMap,
    query: CallbackQuery,
) -> gremio_rooms::Result<(Pending, String)> {
    if let Some(cookie) = site.cookies.read(headers, CookieKind::PendingSignIn)
        && let Ok(pending) = serde_json::from_str::<Pending>(&cookie)
        && query.state.as_ref() == Some(&pending.state)
        && let Some(code) = query.code
    {
        return Ok((pending, code));
    }
    Err(Error::invalid("the provider's answer is not for a sign-in that this browser began"))
}
