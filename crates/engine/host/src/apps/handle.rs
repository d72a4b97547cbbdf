//! An app as a person uses it, with no agent: looking inside, and signing in and out.

use std::sync::Arc;
use std::{fs, io, path::Path};

use gremio_catalog::Catalog;
use gremio_mcp::{Login, Prompt, Registration, Resource, Tool};

use super::pool::named;
use super::recipe::Recipe;
use super::server::Server;
use crate::Keys;
use crate::runner::Runner;

/// Dropping it stops the app.
pub struct Handle(Server);

pub struct Contents {
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Resource>,
}

impl Handle {
    /// Starts nothing. Fails if the app is unknown or untrusted, or its settings are wrong.
    pub fn new(catalog: &Catalog, name: &str) -> Result<Self, String> {
        let keys = Keys::load(&catalog.places);
        let runner = Arc::new(Runner::new(catalog, &keys));
        Server::new(named(catalog, name)?, catalog, &runner, &keys, None).map(Self)
    }

    pub fn name(&self) -> &str {
        &self.0.app.name
    }

    /// Asks the app itself, never the cache.
    pub async fn contents(&self) -> Result<Contents, String> {
        let (link, _) = self.0.connect().await?;
        let prompts = self.0.answer(&link, link.client.prompts()).await?;
        let resources = self.0.answer(&link, link.client.resources()).await?;
        let listing = self.0.listing().await?;
        let instructions = listing.instructions.clone();
        let tools = listing.tools.clone();
        Ok(Contents { instructions, tools, prompts, resources })
    }

    /// Fails with why the app has no sign-in.
    pub fn check_oauth(&self) -> Result<(), String> {
        self.oauth().map(drop)
    }

    pub fn is_signed_in(&self) -> bool {
        self.oauth().is_ok_and(|(_, file, _)| file.exists())
    }

    /// `visit` gets the address that the person must open. Waits until they have.
    pub async fn login(&self, visit: impl FnOnce(&str)) -> Result<(), String> {
        let (url, file, registration) = self.oauth()?;
        let login = Login::begin(url, file, registration, &self.0.secrets).await;
        let login = login.map_err(|error| self.0.explain(&error))?;
        visit(login.url());
        login.finish().await.map_err(|error| self.0.explain(&error))
    }

    /// Returns whether there were tokens to forget.
    pub fn logout(&self) -> Result<bool, String> {
        let (_, file, _) = self.oauth()?;
        match fs::remove_file(file) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(format!("cannot remove {}: {error}", file.display())),
        }
    }

    fn oauth(&self) -> Result<(&str, &Path, &Registration), String> {
        let name = self.name();
        let Recipe::Remote(remote, registration) = &self.0.recipe else {
            return Err(format!("the app `{name}` is a local program; give it its keys in `env`"));
        };
        let file = remote.token_file.as_deref().ok_or_else(|| {
            format!("the app `{name}` has an Authorization header or turns `oauth` off; remove that to use OAuth")
        })?;
        Ok((&remote.url, file, registration))
    }
}
