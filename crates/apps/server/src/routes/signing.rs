//! What needs no sign-in, and signing out.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use cookie::time::Duration;
use gremio_rooms::{Error, Joined};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::Routes;
use crate::caller::{Caller, Stranger};
use crate::oidc::{OidcError, Pending};
use crate::refusal::{Refusal, Result};
use crate::{App, Oidc, Server};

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
async fn about(State(server): App) -> Json<About> {
    Json(About { version: env!("CARGO_PKG_VERSION"), oidc: server.config.oidc.is_some() })
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
}

/// Whether this node reaches its store, and is not stopping
#[utoipa::path(get, path = "/api/health", security(), responses((status = 200, body = Health)))]
async fn health(State(server): App) -> Result<Json<Health>> {
    server.health().await?;
    Ok(Json(Health { status: "ok" }))
}

#[derive(Deserialize, ToSchema)]
struct Join {
    /// What follows `#join=` in a link.
    token: String,
    /// Needed by someone new.
    name: Option<String>,
}

/// Spend a link, and sign in
#[utoipa::path(post, path = "/api/join", security(), request_body = Join, responses((status = 200, body = Joined)))]
async fn join(
    State(server): App,
    _: Stranger,
    Json(body): Json<Join>,
) -> Result<impl IntoResponse> {
    let joined = server.join(&body.token, body.name.as_deref()).await?;
    Ok(([server.session_cookie(&joined.token)], Json(joined)))
}

/// Revoke the token that this request carries
#[utoipa::path(post, path = "/api/logout", responses((status = 204)))]
async fn logout(State(server): App, caller: Caller) -> Result<impl IntoResponse> {
    server.sign_out(&caller.0).await?;
    Ok((StatusCode::NO_CONTENT, [server.session_cookie("")]))
}

impl Server {
    fn oidc(&self) -> Result<&Oidc> {
        self.config.oidc.as_ref().ok_or_else(|| {
            Refusal::new(StatusCode::NOT_FOUND, "this server does not use OpenID Connect")
        })
    }

    fn provider_failed(&self, cause: OidcError) -> Error {
        let cause = gremio_sys::text::with_causes(cause);
        (self.config.report)(&format!("the identity provider failed: {cause}"));
        Error::Unavailable("the identity provider did not sign you in; try again, and see the server's log if this lasts".into())
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Start {
    /// The token of a link, for someone new.
    invitation: Option<String>,
}

/// Send a browser to the identity provider
#[utoipa::path(get, path = "/api/oidc/start", security(), params(Start), responses((status = 303)))]
async fn oidc_start(
    State(server): App,
    _: Stranger,
    Query(start): Query<Start>,
) -> Result<impl IntoResponse> {
    let begun = server.oidc()?.begin(&server.config.url, start.invitation).await;
    let (url, pending) = begun.map_err(|cause| server.provider_failed(cause))?;
    let pending = serde_json::to_string(&pending).map_err(Error::from)?;
    Ok((
        [server.set_cookie("pending", &pending, Duration::minutes(10))],
        Redirect::to(url.as_str()),
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Callback {
    code: Option<String>,
    state: Option<String>,
}

/// Take a browser back from the identity provider
///
/// It goes on to the page: signed in, or to `#refused=REASON`, which is `stranger`, `link` or `provider`.
#[utoipa::path(get, path = "/api/oidc/callback", security(), params(Callback), responses((status = 303)))]
async fn oidc_callback(
    State(server): App,
    _: Stranger,
    headers: HeaderMap,
    Query(back): Query<Callback>,
) -> Result<impl IntoResponse> {
    let oidc = server.oidc()?;
    let pending = server
        .read_cookie(&headers, "pending")
        .and_then(|it| serde_json::from_str::<Pending>(&it).ok());
    let sign_in = async {
        let (pending, code) = pending
            .filter(|it| Some(&it.state) == back.state.as_ref())
            .zip(back.code)
            .ok_or(Error::Invalid(String::new()))?;
        let invitation = pending.invitation.clone();
        let identity = oidc
            .finish(&server.config.url, pending, code)
            .await
            .map_err(|cause| server.provider_failed(cause))?;
        server
            .join_as(&identity.subject, &identity.name, invitation.as_deref(), identity.is_welcome)
            .await
    };
    let mut cookies = vec![server.set_cookie("pending", "", Duration::ZERO)];
    let fragment = match sign_in.await {
        Ok(joined) => {
            cookies.push(server.session_cookie(&joined.token));
            joined.room.map_or("/".into(), |room| format!("/rooms/{room}"))
        }
        Err(Error::Forbidden(_)) => "refused=stranger".into(),
        Err(Error::Unauthenticated(_)) => "refused=link".into(),
        Err(error @ Error::Failed(_)) => return Err(error.into()),
        Err(_) => "refused=provider".into(),
    };
    Ok((AppendHeaders(cookies), Redirect::to(&format!("/#{fragment}"))))
}
