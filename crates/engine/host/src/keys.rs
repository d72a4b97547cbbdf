//! Providers' keys: where they come from, and keeping them out of everything else.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use gremio_catalog::text_file;
use gremio_catalog::{Places, Variables};
use gremio_llm::{SERVICES, Secret, Service};
use serde::{Deserialize, Serialize};

/// These variables are secret whichever provider is in use.
const OWN_VARIABLES: [&str; 6] = [
    "GREMIO_API_KEY",
    "GREMIO_DATABASE_URL",
    "GREMIO_OIDC_CLIENT_SECRET",
    "GREMIO_VOICE_API_KEY",
    "GREMIO_WEBHOOK_URL",
    "HF_TOKEN",
];
/// A shorter key, such as `x` for a local server, would match ordinary text.
const SHORTEST_SECRET: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("that is not a key: it is empty, or has spaces or accents; paste it again")]
pub struct NotAKey;

/// The keys in the environment, and those that `gremio login` stored.
#[derive(Clone)]
pub struct Keys {
    variables: Variables,
    stored: BTreeMap<String, String>,
    /// The addresses in the services' own variables, by the service's id.
    addresses: BTreeMap<&'static str, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    keys: BTreeMap<String, String>,
}

impl Keys {
    pub fn file(places: &Places) -> PathBuf {
        places.config.join("keys.json")
    }

    pub fn load(places: &Places) -> Self {
        let stored = fs::read(Self::file(places)).ok();
        let stored = stored.and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
        let names = SERVICES
            .iter()
            .flat_map(|service| service.key_variables.iter().chain(&service.token_variable))
            .chain(&OWN_VARIABLES)
            // In rooms it opens the server's own database. Elsewhere it is the user's to give.
            .chain(places.library().map(|_| &"PGPASSWORD"));
        let variables =
            names.filter_map(|name| Some((name.to_string(), places.variable(name)?.trim().into())));
        let address = |service: &Service| {
            Some((service.id, places.variable(service.address_variable?)?.trim().to_string()))
        };
        Self {
            variables: variables.collect(),
            stored: stored.unwrap_or_default().keys,
            addresses: SERVICES.iter().filter_map(address).collect(),
        }
    }

    /// The address in the service's own variable.
    pub(crate) fn address(&self, service: &Service) -> Option<&str> {
        self.addresses.get(service.id).map(String::as_str)
    }

    /// A key as it was pasted, without what came along.
    pub fn tidied(pasted: &str) -> Result<&str, NotAKey> {
        let key = pasted.trim().trim_matches(['"', '\'', '\u{feff}']);
        if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()) {
            Ok(key)
        } else {
            Err(NotAKey)
        }
    }

    /// Stores a key, or with `None` forgets it.
    pub fn store(places: &Places, service: &Service, key: Option<&str>) -> io::Result<()> {
        text_file::update_private(&Self::file(places), |old| {
            let mut stored = Stored { version: 1, ..serde_json::from_str(old).unwrap_or_default() };
            stored.keys.remove(service.id);
            stored.keys.extend(key.map(|key| (service.id.into(), key.into())));
            Ok(serde_json::to_string_pretty(&stored)? + "\n")
        })
    }

    /// The variable that holds the service's key.
    pub fn variable(&self, service: &Service) -> Option<&'static str> {
        self.variable_for(service, self.address(service).is_some())
    }

    /// A token is a gateway's, so it counts only when the requests go to one.
    fn variable_for(&self, service: &Service, takes_token: bool) -> Option<&'static str> {
        let token = service.token_variable.filter(|_| takes_token);
        let mut names = token.into_iter().chain(service.key_variables.iter().copied());
        names.find(|name| self.variables.contains_key(*name))
    }

    pub fn is_stored(&self, service: &Service) -> bool {
        self.stored.contains_key(service.id)
    }

    /// A service's key, and where it comes from: a variable's name, or `stored`.
    pub(crate) fn of(
        &self,
        service: &Service,
        owns_general_key: bool,
        takes_token: bool,
    ) -> Option<(&'static str, Secret)> {
        let general = owns_general_key.then_some("GREMIO_API_KEY");
        let mut names = general.into_iter().chain(self.variable_for(service, takes_token));
        let variable = names.find_map(|name| Some((name, self.variables.get(name)?)));
        let (source, key) = variable.or_else(|| Some(("stored", self.stored.get(service.id)?)))?;
        Some((source, Secret::new(key)))
    }

    /// The key for the transcription endpoint at `url`. OpenAI's key goes only where its requests
    /// do.
    pub fn for_voice(&self, url: &str) -> Option<Secret> {
        let openai = Service::find("openai").filter(|openai| {
            let address = self.address(openai).unwrap_or("https://api.openai.com");
            url.starts_with(&format!("{}/", address.trim_end_matches('/')))
        });
        let own = self.variables.get("GREMIO_VOICE_API_KEY").map(Secret::new);
        own.or_else(|| self.of(openai?, false, false).map(|(_, key)| key))
    }

    fn secrets(&self) -> impl Iterator<Item = &String> {
        self.variables
            .values()
            .chain(self.stored.values())
            .filter(|secret| secret.len() >= SHORTEST_SECRET)
    }

    pub fn redact(&self, text: &mut String) {
        for secret in self.secrets() {
            if text.contains(secret) {
                *text = text.replace(secret, "[redacted]");
            }
        }
    }

    /// The environment of a tool's process: no key, under its own name or any other.
    pub fn scrub(&self, variables: &Variables) -> Variables {
        let mut kept = variables.clone();
        kept.retain(|name, value| {
            let is_secret = self.variables.contains_key(name)
                || self.secrets().any(|secret| value.contains(secret));
            !is_secret && name != "GREMIO_BASE_URL"
        });
        kept
    }
}
