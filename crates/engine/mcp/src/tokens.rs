//! The file that holds one server's OAuth tokens.

use std::path::{Path, PathBuf};
use std::{fs, io};

use async_trait::async_trait;
use gremio_sys::files::{self, Mode};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    StoredCredentials,
};
use serde::{Deserialize, Serialize};

use crate::Secrets;

#[derive(Clone)]
pub(crate) struct TokenFile {
    path: PathBuf,
    secrets: Secrets,
    /// The OAuth client's secret. It is saved beside the tokens, since refreshing them needs it.
    pub client_secret: Option<String>,
    /// The `WWW-Authenticate` header that led to the issuer, which nothing else may name.
    pub challenge: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    client_secret: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    challenge: Option<String>,
    credentials: StoredCredentials,
}

impl TokenFile {
    pub fn new(path: &Path, secrets: &Secrets) -> Self {
        let secrets = secrets.clone();
        let mut file = Self { path: path.into(), secrets, client_secret: None, challenge: None };
        if let Some(stored) = file.read() {
            file.client_secret = stored.client_secret;
            file.challenge = stored.challenge;
        }
        file
    }

    /// Makes what sends and refreshes the stored tokens, unless the server has changed its issuer
    /// since.
    pub async fn manager(self, url: &str) -> Result<AuthorizationManager, AuthError> {
        gremio_sys::tls::install_default();
        let mut manager = AuthorizationManager::new_allowing_private_addresses(url).await?;
        manager.set_credential_store(self.clone());
        if let Some(challenge) = self.challenge.as_deref() {
            let found = manager.resolve_metadata_from_challenge(Some(challenge)).await?;
            manager.set_metadata(found.metadata);
        }
        if manager.initialize_from_store().await?
            && let Some(Stored { client_secret: Some(secret), credentials, .. }) = self.read()
        {
            let client = OAuthClientConfig::new(credentials.client_id, url);
            manager.configure_client(client.with_client_secret(secret))?;
        }
        Ok(manager)
    }

    /// Reads the file. A damaged one counts as none, so that signing in again repairs it.
    fn read(&self) -> Option<Stored> {
        let stored = serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        self.note_secrets(&stored);
        Some(stored)
    }

    fn note_secrets(&self, stored: &Stored) {
        let tokens = serde_json::to_value(&stored.credentials.token_response).unwrap_or_default();
        let tokens = ["access_token", "refresh_token"].map(|name| tokens[name].as_str());
        let all = tokens.into_iter().chain([stored.client_secret.as_deref()]);
        for secret in all.flatten() {
            self.secrets.add(secret);
        }
    }

    fn failed(&self, error: io::Error) -> AuthError {
        AuthError::CredentialStoreError(format!("cannot write {}: {error}", self.path.display()))
    }
}

#[async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map(|stored| stored.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        tracing::debug!("storing new OAuth tokens");
        let client_secret = self.client_secret.clone();
        let challenge = self.challenge.clone();
        let stored = Stored { client_secret, challenge, credentials };
        self.note_secrets(&stored);
        let text = serde_json::to_string(&stored).map_err(|error| self.failed(error.into()))?;
        files::replace(&self.path, &text, Mode::Private).map_err(|error| self.failed(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failed(error)),
            _ => Ok(()),
        }
    }

    /// A refresh token may be good for one use, so two gremios must take turns.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let path = self.path.with_extension("lock");
        let locked = tokio::task::spawn_blocking(move || {
            let file = fs::File::create(path)?;
            file.lock().map(|()| file)
        });
        let file = locked.await.map_err(io::Error::other).flatten();
        Ok(Some(CredentialRefreshGuard::new(file.map_err(|error| self.failed(error))?)))
    }
}
