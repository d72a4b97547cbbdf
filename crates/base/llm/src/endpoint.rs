//! A service, with the address and key at which to reach it.

use std::fmt;
use std::sync::Arc;

use reqwest::Url;

use crate::failure::{Failure, OWN_ADDRESS_VARIABLE, Reporter};
use crate::remote::{Remote, RetryPolicy};
use crate::secret::public_address;
use crate::served::ollama_address;
use crate::transport::Transport;
use crate::{Provider, ProviderError, Secret, Service};
use gremio_sys::http::parse_url;

const MAX_LIST_PAGES: usize = 20;

#[derive(Clone)]
pub struct Endpoint {
    pub service: &'static Service,
    /// Replaces the service's own address.
    pub base_url: Option<String>,
    /// Whether `base_url` is the value of the service's own variable, and means what it does there.
    pub is_from_service_variable: bool,
    pub key: Option<Secret>,
    /// Whether `key` is a bearer token, whatever header the service takes its keys in.
    pub is_token: bool,
    /// The window that the user wants, for a server that can be asked for one.
    pub window: Option<u64>,
}

impl Endpoint {
    /// At the service's own address, with no key.
    pub fn new(service: &'static Service) -> Self {
        Self {
            service,
            base_url: None,
            is_from_service_variable: false,
            key: None,
            is_token: false,
            window: None,
        }
    }

    /// A provider for `model`, which retries by itself. No I/O is done until it is first used.
    pub fn connect(&self, model: &str) -> Result<Arc<dyn Provider>, ProviderError> {
        self.connect_with(model, RetryPolicy::default())
    }

    pub fn connect_with(
        &self,
        model: &str,
        patience: RetryPolicy,
    ) -> Result<Arc<dyn Provider>, ProviderError> {
        if model.trim().is_empty() {
            let id = self.service.id;
            return Err(ProviderError::Rejected(format!("no model is named; write {id}/MODEL")));
        }
        let (transport, reporter) = self.open()?;
        Ok(Arc::new(Remote::new(self, model, transport, reporter, patience)))
    }

    /// The service's own list of model ids, sorted. It is tried once.
    pub async fn models(&self) -> Result<Vec<String>, ProviderError> {
        let (transport, reporter) = self.open()?;
        self.list(&transport).await.map_err(|failure| reporter.explain(&failure))
    }

    async fn list(&self, transport: &Transport) -> Result<Vec<String>, Failure> {
        let wire = self.service.wire;
        let mut ids = Vec::new();
        let mut cursor = None;
        for _ in 0..MAX_LIST_PAGES {
            let page = transport.get(wire.models_url(transport.base(), cursor.as_deref())).await?;
            let page = wire.read_models(&page).ok_or_else(|| Failure::Foreign(page.to_string()))?;
            ids.extend(page.ids);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    fn open(&self) -> Result<(Transport, Reporter), ProviderError> {
        let base = self.base()?;
        let key = self.checked_key()?;
        let reporter = Reporter::new(self.service, &base, key).naming(self.variable());
        let reporter = reporter.with_token(self.service.token_variable.filter(|_| self.is_token));
        Ok((Transport::new(base, self.service.wire.headers(key, self.is_token)?)?, reporter))
    }

    /// Where its requests go, without credentials. `None` if it has no address that can be used.
    pub fn address(&self) -> Option<String> {
        self.base().ok().map(|url| public_address(&url))
    }

    fn variable(&self) -> &'static str {
        let own = self.service.address_variable.filter(|_| self.is_from_service_variable);
        own.unwrap_or(OWN_ADDRESS_VARIABLE)
    }

    /// The base URL, ending in the API version where the service has one.
    fn base(&self) -> Result<Url, ProviderError> {
        let given = self.base_url.as_deref().filter(|url| !url.trim().is_empty());
        let text = given.or(self.service.base_url).ok_or_else(|| {
            ProviderError::Rejected(format!(
                "{} needs an address; set GREMIO_BASE_URL, such as http://127.0.0.1:8080/v1",
                self.service.id
            ))
        })?;
        let text = match self.variable() {
            "OLLAMA_HOST" => ollama_address(text),
            _ => text.into(),
        };
        let mut url = parse_url(&text).map_err(|why| {
            ProviderError::Rejected(format!("the base URL {why}; check {}", self.variable()))
        })?;
        let mut path = url.path().trim_end_matches('/').to_owned();
        let last = path.rsplit('/').next().unwrap_or_default();
        let versioned = matches!(last.as_bytes(), [b'v', b'0'..=b'9', ..]);
        // OpenAI's clients add nothing to their variable, and some gateways' paths have no version.
        let is_complete = versioned || self.variable() == "OPENAI_BASE_URL";
        if let Some(version) = self.service.version.filter(|_| !is_complete) {
            path.extend(["/", version]);
        }
        url.set_path(&path);
        Ok(url)
    }

    fn checked_key(&self) -> Result<Option<&str>, ProviderError> {
        let key = self.key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty());
        let problem = match key {
            None if self.service.needs_key => "is missing",
            Some(key) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                "holds a space, a line break or a character outside ASCII"
            }
            _ => return Ok(key),
        };
        let title = self.service.title;
        let advice = Reporter::key_advice(self.service);
        Err(ProviderError::Auth(format!("the API key for {title} {problem}; {advice}")))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("service", &self.service.id)
            .field("base_url", &self.address())
            .field("key", &self.key)
            .finish()
    }
}
