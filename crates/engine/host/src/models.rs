//! Turns a model's name, or the lack of one, into a model that can be asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use gremio_agent::Model;
use gremio_catalog::{Settings, near_misses};
use gremio_llm::{
    Endpoint, Provider, ProviderError, Reply, Request, SERVICES, Secret, Service, Sink,
};

use crate::Keys;
use crate::address_owners::Owners;

/// The window of a model that is not in the table, and whose server does not say.
const ASSUMED_WINDOW: u64 = 128_000;

/// Makes the provider of a model, from what follows the slash in its id.
pub type Connect = Arc<dyn Fn(&str) -> Arc<dyn Provider> + Send + Sync>;

/// The providers that an embedder added, by their names in lower case.
pub type Providers = BTreeMap<String, Connect>;

/// Why a model cannot be chosen or reached.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(
        "`{id}` names no provider{}; write PROVIDER/MODEL with one of: {}",
        near.as_ref().map(|near| format!(" (did you mean `{near}`?)")).unwrap_or_default(),
        known.join(", ")
    )]
    UnknownProvider { id: String, near: Option<String>, known: Vec<String> },
    #[error("`{id}` names no model; write {provider}/MODEL")]
    NoName { id: String, provider: String },
    #[error("a base URL is set, but no model; set GREMIO_MODEL, as in openai-compatible/NAME")]
    AddressWithoutModel,
    #[error(
        "GREMIO_BASE_URL may be the address of {usual} or of {main}; set GREMIO_MODEL to the model \
         that it is for, or unset it"
    )]
    AmbiguousAddress { usual: &'static str, main: &'static str },
    #[error(
        "{file} sets `base_url` but no `model`, so nothing says that the address is for {usual}; \
         add the `model` that it is for to that file"
    )]
    AddressWithoutOwner { file: String, usual: &'static str },
    #[error("that is the name of a local model, and has no provider")]
    LocalNameWithoutProvider,
    /// An agent's file names a provider that gremio does not have.
    #[error("gremio does not know that provider")]
    UnknownToAgent,
    #[error("`{0}` cannot name a provider; use a word with no slash that no built-in one has")]
    BadProviderName(String),
    #[error("an embedded model can only be the main model")]
    Embedded,
    /// The provider lacks a key or an address.
    #[error(transparent)]
    Provider(#[from] ProviderError),
}

/// A model that has been named, and not yet reached.
#[derive(Clone, Debug)]
pub enum Choice {
    /// A model of a built-in provider.
    Remote { service: &'static Service, name: String },
    /// A model of a provider that an embedder added.
    Added { provider: String, name: String },
    /// A model that runs in this process, by what follows `local/`.
    Embedded(String),
}

impl Choice {
    /// Reads `provider/name`, where the provider is a built-in one.
    pub fn parse(id: &str) -> Result<Self, ModelError> {
        Self::parse_among(id, &Providers::new())
    }

    fn parse_among(id: &str, added: &Providers) -> Result<Self, ModelError> {
        let (provider, name) = id.trim().split_once('/').unwrap_or((id.trim(), ""));
        let provider = provider.to_lowercase();
        let name_or_default = if name.is_empty() { "default" } else { name };
        if provider == "local" {
            return Ok(Self::Embedded(name_or_default.into()));
        }
        if added.contains_key(&provider) {
            return Ok(Self::Added { provider, name: name_or_default.into() });
        }
        let Some(service) = Service::named(&provider) else {
            let built_in = SERVICES.iter().map(|service| service.id).chain(["local"]);
            let known: Vec<String> =
                built_in.map(String::from).chain(added.keys().cloned()).collect();
            let near = near_misses(known.iter().map(String::as_str), &provider);
            let near = near.first().map(ToString::to_string);
            return Err(ModelError::UnknownProvider { id: id.into(), near, known });
        };
        let Some(name) = (if name.is_empty() { service.default_model } else { Some(name) }) else {
            return Err(ModelError::NoName { id: id.into(), provider });
        };
        // A family's name stands for one of its models; any other id is sent as written.
        let family = service.alias(name).filter(|_| name.chars().all(char::is_alphabetic));
        Ok(Self::Remote { service, name: family.unwrap_or(name).into() })
    }

    /// Reads a name as a person writes it, which may be one of the `[models]` setting's.
    pub(crate) fn named(id: &str, settings: &Settings) -> Result<Self, ModelError> {
        Self::parse(mapped(id, settings))
    }

    pub(crate) fn service(&self) -> Option<&'static Service> {
        match self {
            Self::Remote { service, .. } => Some(service),
            Self::Added { .. } | Self::Embedded(_) => None,
        }
    }

    pub fn id(&self) -> String {
        match self {
            Self::Remote { service, name } => format!("{}/{name}", service.id),
            Self::Added { provider, name } => format!("{provider}/{name}"),
            Self::Embedded(name) => format!("local/{name}"),
        }
    }
}

/// What the `[models]` setting maps a name to, or else the name itself.
fn mapped<'a>(id: &'a str, settings: &'a Settings) -> &'a str {
    settings.models.get(&id.to_lowercase()).map_or(id, String::as_str)
}

/// The models that the user's keys, settings and providers can reach.
#[derive(Clone)]
pub struct Models {
    pub keys: Keys,
    settings: Settings,
    owners: Owners,
    added: Providers,
    pub main: Choice,
    is_chosen: bool,
    /// What the models that agents' files name pass through.
    pub wrapper: Option<Wrapper>,
}

pub type Wrapper = Arc<dyn Fn(Model) -> Model + Send + Sync>;

impl Models {
    /// Chooses the main model. If the settings name none, it is `earlier`, which a continued thread
    /// ran on; then the default of the first provider with a key in the environment; then of one
    /// with a stored key; and last the embedded model.
    pub fn new(keys: Keys, settings: &Settings, earlier: Option<&str>) -> Result<Self, ModelError> {
        Self::with_providers(keys, settings, earlier, Providers::new())
    }

    /// Does the same as [`Self::new`], with providers beside the built-in ones.
    pub fn with_providers(
        keys: Keys,
        settings: &Settings,
        earlier: Option<&str>,
        added: Providers,
    ) -> Result<Self, ModelError> {
        // With a built-in provider's name, some of an added one's requests would go to the vendor.
        for name in added.keys() {
            let is_taken = name == "local" || Service::named(name).is_some();
            if is_taken || name.is_empty() || name.contains('/') {
                return Err(ModelError::BadProviderName(name.clone()));
            }
        }
        let keyed = |has_key: &dyn Fn(&Service) -> bool| {
            SERVICES
                .iter()
                .find(|service| service.default_model.is_some() && has_key(service))
                .map(|service| service.id)
        };
        let named = settings.model.as_deref().or(earlier.filter(|id| !id.is_empty()));
        let id = named
            .or_else(|| keyed(&|service| keys.variable(service).is_some()))
            .or_else(|| keyed(&|service| keys.is_stored(service)));
        if id.is_none() && settings.base_url.is_some() {
            return Err(ModelError::AddressWithoutModel);
        }
        let is_chosen = id.is_some();
        let id = id.unwrap_or("local");
        let main = Choice::parse_among(mapped(id, settings), &added)?;
        let owners = Owners::of(settings, &main)?;
        Ok(Self { keys, settings: settings.clone(), owners, added, main, is_chosen, wrapper: None })
    }

    /// Whether a setting, a key or an earlier thread chose the main model.
    pub fn is_chosen(&self) -> bool {
        self.is_chosen
    }

    /// A name as a person types it, which may be one of the `[models]` setting's.
    pub fn choose(&self, id: &str) -> Result<Choice, ModelError> {
        Choice::parse_among(mapped(id, &self.settings), &self.added)
    }

    /// The model that an agent would run on, only to be looked at. An embedded one gives `None`.
    pub fn stand_in_for(&self, agent: &gremio_catalog::Agent) -> Option<Model> {
        let Choice::Remote { service, name } = &self.main else { return None };
        let main = self.stand_in(service, name).ok()?;
        let own = agent.models.iter().find_map(|name| self.resolve(name, &main).ok().flatten());
        Some(own.unwrap_or(main))
    }

    /// Whether the service has the key and the address that it needs.
    pub fn is_ready(&self, service: &'static Service) -> bool {
        self.connect(service, "any").is_ok()
    }

    fn is_main(&self, service: &Service) -> bool {
        self.main.service().is_some_and(|main| main.id == service.id)
    }

    /// An address in gremio's own settings outranks the one in the service's variable.
    pub fn endpoint(&self, service: &'static Service) -> Endpoint {
        let own = self.owners.addresses.get(service.id).cloned();
        let key = self.key(service);
        Endpoint {
            is_from_service_variable: own.is_none() && self.keys.address(service).is_some(),
            base_url: own.or(self.keys.address(service).map(String::from)),
            is_token: key
                .as_ref()
                .is_some_and(|(source, _)| Some(*source) == service.token_variable),
            key: key.map(|(_, key)| key),
            ..Endpoint::new(service)
        }
    }

    fn key(&self, service: &Service) -> Option<(&'static str, Secret)> {
        // With both addresses set, the token was written for the one that is not in use.
        let takes_token =
            self.owners.addresses.contains_key(service.id) != self.keys.address(service).is_some();
        self.keys.of(service, self.owners.general_key == Some(service.id), takes_token)
    }

    /// The name of the variable whose key the service is sent, or `stored`.
    pub fn key_source(&self, service: &Service) -> Option<&'static str> {
        self.key(service).map(|(source, _)| source)
    }

    /// The model that `choice` names, unless it is an embedded one. This does no I/O.
    pub fn connect_to(&self, choice: &Choice) -> Result<Model, ModelError> {
        let (provider, name) = match choice {
            Choice::Remote { service, name } => return Ok(self.connect(service, name)?),
            Choice::Added { provider, name } => (provider, name),
            Choice::Embedded(_) => return Err(ModelError::Embedded),
        };
        let id = choice.id();
        let Some(connect) = self.added.get(provider) else {
            let known = self.added.keys().cloned().collect();
            return Err(ModelError::UnknownProvider { id, near: None, known });
        };
        let stated = self.settings.context_window.filter(|_| id == self.main.id());
        let window = stated.unwrap_or(ASSUMED_WINDOW);
        Ok(Model { id, window, parameters: None, provider: connect(name) })
    }

    /// A model of a built-in provider. This does no I/O.
    pub fn connect(&self, service: &'static Service, name: &str) -> Result<Model, ProviderError> {
        self.model_at(self.endpoint(service), name)
    }

    /// A model whose requests are only to be looked at, so that it needs no key or address. A
    /// server that the user runs is still asked for its window.
    pub fn describe(&self, service: &'static Service, name: &str) -> Result<Model, ProviderError> {
        if service.is_self_hosted()
            && let Ok(model) = self.connect(service, name)
        {
            return Ok(model);
        }
        self.stand_in(service, name)
    }

    /// A model that is never asked anything.
    pub fn stand_in(&self, service: &'static Service, name: &str) -> Result<Model, ProviderError> {
        let base_url = Some("http://unused.invalid".into());
        let key = Some(Secret::new("unused"));
        let model = self.model_at(Endpoint { base_url, key, ..Endpoint::new(service) }, name)?;
        Ok(Model { provider: Arc::new(Unasked(model.provider)), ..model })
    }

    fn model_at(&self, mut endpoint: Endpoint, name: &str) -> Result<Model, ProviderError> {
        let service = endpoint.service;
        let id = format!("{}/{name}", service.id);
        let known = service.model_info(name).map(|info| info.window);
        let stated = self
            .settings
            .context_window
            .filter(|_| id == self.main.id() || (known.is_none() && self.is_main(service)));
        let window = stated.or(known).unwrap_or(ASSUMED_WINDOW);
        endpoint.window = stated;
        let provider = endpoint.connect(name)?;
        Ok(Model { provider, id, window, parameters: None })
    }

    /// A name from an agent's file: a setting's key, an id, or an alias on the caller's provider.
    /// See [`gremio_agent::Host::model`].
    pub(crate) fn resolve(
        &self,
        wanted: &str,
        caller: &Model,
    ) -> Result<Option<Model>, ModelError> {
        let mapped = self.settings.models.get(&wanted.to_lowercase());
        let id = mapped.map_or(wanted, String::as_str);
        if id == caller.id || id == "inherit" {
            return Ok(Some(caller.clone()));
        }
        // A tag, as in `qwen3:8b`, marks a name of Ollama's. Bedrock's names end in a number.
        let is_tagged = id.rsplit_once(':').is_some_and(|(_, tag)| tag.parse::<u32>().is_err());
        if is_tagged && !id.contains('/') && !caller.is_local() {
            return Err(ModelError::LocalNameWithoutProvider);
        }
        let has_provider = id.contains('/') || id == "local";
        let stated = if has_provider { self.stated(id, mapped.is_some(), caller)? } else { None };
        let model = stated.or_else(|| {
            let service = Service::find(caller.id.split('/').next()?)?;
            self.connect(service, known(service, id.rsplit('/').next()?)?).ok()
        });
        Ok(match &self.wrapper {
            Some(wrap) => model.map(|model| wrap(model)),
            None => model,
        })
    }

    /// The model that `provider/name` states. It fails where another model must not stand in.
    fn stated(
        &self,
        id: &str,
        is_mapped: bool,
        caller: &Model,
    ) -> Result<Option<Model>, ModelError> {
        let choice = Choice::parse_among(id, &self.added);
        match choice.map_err(|_| ModelError::UnknownToAgent)? {
            added @ Choice::Added { .. } => self.connect_to(&added).map(Some),
            Choice::Embedded(_) if caller.is_embedded() => Ok(None),
            Choice::Embedded(_) => Err(ModelError::Embedded),
            Choice::Remote { service, name } if service.is_self_hosted() => {
                Ok(Some(self.connect(service, &name)?))
            }
            Choice::Remote { service, name } => {
                // Where gremio has a table of the provider's models, a name outside it is unknown.
                let is_open = is_mapped || !service.has_complete_table();
                let name = if is_open { Some(&*name) } else { known(service, &name) };
                Ok(name.and_then(|name| self.connect(service, name).ok()))
            }
        }
    }
}

/// Shows requests as its provider would send them, and touches no network.
struct Unasked(Arc<dyn Provider>);

#[async_trait]
impl Provider for Unasked {
    async fn complete(&self, _: &Request, _: Sink<'_>) -> Result<Reply, ProviderError> {
        Err(ProviderError::Rejected(
            "this model only stands in for another; set GREMIO_MODEL".into(),
        ))
    }

    fn can_search(&self, mode: gremio_llm::SearchMode) -> bool {
        self.0.can_search(mode)
    }

    fn show(&self, request: &Request) -> Result<String, ProviderError> {
        self.0.show(request)
    }
}

fn known<'a>(service: &Service, name: &'a str) -> Option<&'a str> {
    service.alias(name).or(service.model_info(name).map(|_| name))
}
