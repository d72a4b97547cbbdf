//! A service, with the address and key at which to reach it.

use std::fmt;
use std::sync::Arc;

use gremio_sys::http::parse_url;
use reqwest::Url;

use crate::failure::{Explainer, Failure, OWN_ADDRESS_VARIABLE};
use crate::remote::{Remote, RetryPolicy};
use crate::secret::public_address;
use crate::served::ollama_address;
use crate::service::AddressForm;
use crate::transport::Transport;
use crate::{Provider, ProviderError, Secret, Service, wire};

const MAX_LIST_PAGES: usize = 20;

/// A service, with the address and key at which to reach it.
#[derive(Clone)]
pub struct Endpoint {
    /// The service whose wire format and models it has.
    pub service: &'static Service,
    /// An address that replaces the service's own.
    pub base_url: Option<String>,
    /// Whether `base_url` is the value of the service's own variable, and means what it does there.
    pub is_from_service_variable: bool,
    /// The API key, or a gateway's token.
    pub key: Option<Secret>,
    /// Whether `key` is a bearer token, whatever header the service takes its keys in.
    pub is_token: bool,
    /// The window that the user wants, for a server that can be asked for one.
    pub window: Option<u64>,
}

impl Endpoint {
    /// An endpoint at the service's own address, with no key.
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

    /// Does what [`Self::connect`] does, with other rules for trying again.
    pub fn connect_with(
        &self,
        model: &str,
        retry_policy: RetryPolicy,
    ) -> Result<Arc<dyn Provider>, ProviderError> {
        if model.trim().is_empty() {
            let id = self.service.id;
            return Err(ProviderError::Rejected(format!("no model is named; write {id}/MODEL")));
        }
        let (transport, explainer) = self.open()?;
        Ok(Arc::new(Remote::new(self, model, transport, explainer, retry_policy)))
    }

    /// Asks the service for the ids of its models, and sorts them. A failure is not retried.
    pub async fn models(&self) -> Result<Vec<String>, ProviderError> {
        let (transport, explainer) = self.open()?;
        self.list(&transport).await.map_err(|failure| explainer.explain(&failure))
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

    fn open(&self) -> Result<(Transport, Explainer), ProviderError> {
        let base = self.base()?;
        let key = self.checked_key()?;
        let mut explainer = Explainer::new(self.service, &base, key);
        explainer.address_variable = self.variable();
        explainer.token_variable = self.service.token_variable.filter(|_| self.is_token);
        let headers = wire::headers(self.service.wire, key, self.is_token)?;
        Ok((Transport::new(base, headers)?, explainer))
    }

    /// Where its requests go, without credentials, or `None` if it has no usable address.
    pub fn address(&self) -> Option<String> {
        self.base().ok().map(|url| public_address(&url))
    }

    /// The environment variable that holds the address, or that would.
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
        let form = if self.is_from_service_variable {
            self.service.address_form
        } else {
            AddressForm::Url
        };
        let text = if form == AddressForm::OllamaHost { ollama_address(text) } else { text.into() };
        let mut url = parse_url(&text).map_err(|why| {
            ProviderError::Rejected(format!("the base URL {why}; check {}", self.variable()))
        })?;
        let mut path = url.path().trim_end_matches('/').to_owned();
        let last = path.rsplit('/').next().unwrap_or_default();
        let versioned = matches!(last.as_bytes(), [b'v', b'0'..=b'9', ..]);
        let is_complete = versioned || form == AddressForm::CompleteUrl;
        if let Some(version) = self.service.version.filter(|_| !is_complete) {
            path.extend(["/", version]);
        }
        url.set_path(&path);
        Ok(url)
    }

    /// The key without surrounding space. It is an error if the key is needed and missing, or
    /// cannot be one.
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
        let advice = Explainer::key_advice(self.service);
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
