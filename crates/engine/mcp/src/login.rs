//! Signing in: the authorization code flow with PKCE and a redirect to this machine (RFC 8252).

use std::path::Path;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use reqwest::{StatusCode, Url};
use rmcp::transport::auth::{AuthorizationManager, AuthorizationRequest, AuthorizationSession};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::tokens::TokenFile;
use crate::{Error, Secrets};

const MAX_REQUEST_BYTES: u64 = 64 << 10;
const CHALLENGE_TIMEOUT: Duration = Duration::from_secs(10);

/// What the settings say about the OAuth client. Without an id, gremio registers itself.
#[derive(Clone, Default)]
pub struct Registration {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// The scopes to ask for. If there are none, those that the server names are used.
    pub scopes: Vec<String>,
    /// An `http` address on this machine. Without one, any free port is used.
    pub redirect_uri: Option<String>,
}

/// A sign-in that waits for a person to visit [`url`](Self::url).
pub struct Login {
    session: AuthorizationSession,
    listener: TcpListener,
    redirect: Url,
    secrets: Secrets,
}

impl Login {
    /// Finds out how to sign in to the server at `url`, and starts to listen for the browser.
    pub async fn begin(
        url: &str,
        token_file: &Path,
        registration: &Registration,
        secrets: &Secrets,
    ) -> Result<Self, Error> {
        let failed = |error| Error::of_sign_in(error).redacted(secrets);
        let (listener, redirect) = listen(registration.redirect_uri.as_deref()).await?;
        gremio_sys::tls::install_default();
        let mut manager =
            AuthorizationManager::new_allowing_private_addresses(url).await.map_err(failed)?;
        let challenge = challenge_of(url).await;
        let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await;
        manager.set_metadata(found.map_err(failed)?.metadata);
        let scopes = match &registration.scopes[..] {
            [] => manager.select_initial_scopes(&[]).await,
            scopes => scopes.to_vec(),
        };
        let (id, secret) = match &registration.client_id {
            Some(id) => (id.clone(), registration.client_secret.clone()),
            None => {
                let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("gremio", redirect.as_str(), &scopes).await;
                let client = client.map_err(|error| {
                    let fix =
                        "if it uses OAuth, register a client with it and set `oauth.clientId`";
                    Error::SignIn(format!("{error}; {fix}")).redacted(secrets)
                })?;
                (client.client_id, client.client_secret)
            }
        };
        let mut request = AuthorizationRequest::new(redirect.as_str())
            .with_initial_scope_selection()
            .with_scopes(scopes)
            .with_preregistered_client(id);
        request.client_secret = secret.clone();
        let mut file = TokenFile::new(token_file, secrets);
        file.client_secret = secret;
        file.challenge = challenge;
        manager.set_credential_store(file);
        let session = AuthorizationSession::new(manager, request)
            .await
            .map_err(|(_, error)| failed(error))?;
        // The address goes to the system's opener, which would also run other schemes' handlers.
        if !["http://", "https://"].iter().any(|scheme| session.auth_url.starts_with(scheme)) {
            return Err(Error::SignIn("its sign-in page is not a web address".into()));
        }
        Ok(Self { session, listener, redirect, secrets: secrets.clone() })
    }

    /// The page that the person must visit.
    pub fn url(&self) -> &str {
        &self.session.auth_url
    }

    /// Waits for the browser to come back, and stores the tokens.
    pub async fn finish(self) -> Result<(), Error> {
        let state = Url::parse(self.url()).ok().and_then(|url| parameter(&url, "state"));
        // Browsers open spare connections and leave them silent, so all are read at once.
        let mut visits = JoinSet::new();
        loop {
            let (mut stream, url) = tokio::select! {
                accepted = self.listener.accept() => {
                    let (stream, _) = accepted.map_err(|error| Error::SignIn(error.to_string()))?;
                    visits.spawn(read_request(stream, self.redirect.clone()));
                    continue;
                }
                Some(visit) = visits.join_next() => match visit {
                    Ok(Some(visit)) => visit,
                    _ => continue,
                },
            };
            if url.path() != self.redirect.path() || parameter(&url, "state") != state {
                respond(&mut stream, "404 Not Found", "This is not the sign-in in progress.").await;
                continue;
            }
            let result = self.exchange(&url).await.map_err(|error| error.redacted(&self.secrets));
            tracing::debug!(succeeded = result.is_ok(), "a sign-in ended");
            let page = match result {
                Ok(()) => "You are signed in. You can close this tab.",
                Err(_) => "The sign-in failed. The terminal says why.",
            };
            respond(&mut stream, "200 OK", page).await;
            return result;
        }
    }

    /// Trades the code in the browser's request for tokens.
    async fn exchange(&self, url: &Url) -> Result<(), Error> {
        if let Some(code) = parameter(url, "error") {
            let reason = parameter(url, "error_description").unwrap_or(code);
            return Err(Error::SignIn(format!("the request was turned down ({reason})")));
        }
        self.session.handle_callback_url(url.as_str()).await.map(drop).map_err(Error::of_sign_in)
    }
}

/// What the server asks of a client with no token, if that says where or for what to sign in.
/// The SDK asks with a GET, which a server may answer with 405 and no challenge.
async fn challenge_of(url: &str) -> Option<String> {
    let http = gremio_sys::http::client(url).ok()?.timeout(CHALLENGE_TIMEOUT).build().ok()?;
    let ping = http
        .post(url)
        .header(ACCEPT, "application/json, text/event-stream")
        .header(CONTENT_TYPE, "application/json")
        .body(r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#);
    let response =
        ping.send().await.ok().filter(|response| response.status() == StatusCode::UNAUTHORIZED)?;
    let headers = response.headers().get_all(WWW_AUTHENTICATE);
    let all: Vec<&str> = headers.iter().filter_map(|header| header.to_str().ok()).collect();
    let challenge = all.join(", ");
    let is_useful = challenge.contains("resource_metadata=") || challenge.contains("scope=");
    is_useful.then_some(challenge)
}

/// Listens at the `written` redirect address or at a free port, and returns the address.
async fn listen(written: Option<&str>) -> Result<(TcpListener, Url), Error> {
    let is_local = |url: &Url| {
        url.scheme() == "http" && matches!(url.host_str(), Some("localhost" | "127.0.0.1"))
    };
    let redirect = Url::parse(written.unwrap_or("http://127.0.0.1:0/callback")).ok();
    let mut redirect = redirect.filter(is_local).ok_or_else(|| {
        Error::SignIn("`redirectUri` must start with http://127.0.0.1 or http://localhost".into())
    })?;
    let port = redirect.port().unwrap_or(80);
    let failed = |error| Error::SignIn(format!("cannot listen on port {port}: {error}"));
    let listener = TcpListener::bind(("127.0.0.1", port)).await.map_err(failed)?;
    let _ = redirect.set_port(Some(listener.local_addr().map_err(failed)?.port()));
    Ok((listener, redirect))
}

async fn read_request(mut stream: TcpStream, base: Url) -> Option<(TcpStream, Url)> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    // Closing a socket with unread headers would reset it before the page arrives.
    while !lines.next_line().await.ok()??.is_empty() {}
    let url = base.join(first.strip_prefix("GET ")?.split(' ').next()?).ok()?;
    Some((stream, url))
}

async fn respond(stream: &mut TcpStream, status: &str, text: &str) {
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n\
         connection: close\r\n\r\n{text}",
        text.len()
    );
    let _ = stream.write_all(response.as_bytes()).await;
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
