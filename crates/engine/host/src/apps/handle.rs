//! An app as a person uses it, with no agent: looking inside, and signing in and out.

use std::sync::Arc;
use std::{fs, io, path::Path};

use super::AppError;
use gremio_catalog::Catalog;
use gremio_mcp::{Login, Prompt, Registration, Resource, Tool};

use super::launch::Launch;
use super::pool::named;
use super::server::Server;
use crate::Keys;
use crate::runner::Runner;

/// Dropping it stops the app.
pub struct Handle {
    server: Server,
}

pub struct Contents {
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Resource>,
}

impl Handle {
    /// Starts nothing. Fails if the app is unknown or untrusted, or its settings are wrong.
    pub fn new(catalog: &Catalog, name: &str) -> Result<Self, AppError> {
        let keys = Keys::load(&catalog.places);
        let runner = Arc::new(Runner::new(catalog, &keys));
        Ok(Self { server: Server::new(named(catalog, name)?, catalog, &runner, &keys, None)? })
    }

    pub fn name(&self) -> &str {
        &self.server.app.name
    }

    /// Asks the app itself, never the cache.
    pub async fn contents(&self) -> Result<Contents, AppError> {
        let (link, _) = self.server.connect().await?;
        let prompts = self.server.answer(&link, link.client.prompts()).await?;
        let resources = self.server.answer(&link, link.client.resources()).await?;
        let listing = self.server.listing().await?;
        let instructions = listing.instructions.clone();
        let tools = listing.tools.clone();
        Ok(Contents { instructions, tools, prompts, resources })
    }

    /// Fails with why the app has no sign-in.
    pub fn check_oauth(&self) -> Result<(), AppError> {
        self.oauth().map(drop)
    }

    pub fn is_signed_in(&self) -> bool {
        self.oauth().is_ok_and(|(_, file, _)| file.exists())
    }

    /// `visit` gets the address that the person must open. Waits until they have.
    pub async fn login(&self, visit: impl FnOnce(&str)) -> Result<(), AppError> {
        let (url, file, registration) = self.oauth()?;
        let login = Login::begin(url, file, registration, &self.server.secrets).await;
        let login = login.map_err(|error| AppError::Server(self.server.explain(&error)))?;
        visit(login.url());
        login.finish().await.map_err(|error| AppError::Server(self.server.explain(&error)))
    }

    /// Returns whether there were tokens to forget.
    pub fn logout(&self) -> Result<bool, AppError> {
        let (_, file, _) = self.oauth()?;
        match fs::remove_file(file) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(source) => Err(AppError::SignOut { file: file.into(), source }),
        }
    }

    fn oauth(&self) -> Result<(&str, &Path, &Registration), AppError> {
        let name = self.name();
        let Launch::Remote(remote, registration) = &self.server.launch else {
            return Err(AppError::NoSignIn(name.into()));
        };
        let file = remote.token_file.as_deref().ok_or_else(|| AppError::OauthIsOff(name.into()))?;
        Ok((&remote.url, file, registration))
    }
}
