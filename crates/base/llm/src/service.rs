//! The services that host models.
//!
//! [`SERVICES`] is the only list of them. Key lookup, the masking of keys, `login`, `models`,
//! `doctor` and the first run all follow from it.

use crate::models::{self, ModelInfo};
use crate::served::is_in_ollamas_cloud;
use crate::wire::{Wire, anthropic, chat, gemini, responses};

/// The built-in services, in the order in which a key in the environment picks one.
pub const SERVICES: &[Service] = &[
    Service {
        key_variables: &["ANTHROPIC_API_KEY"],
        base_url: Some("https://api.anthropic.com"),
        address_variable: Some("ANTHROPIC_BASE_URL"),
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        default_model: Some("claude-sonnet-5-5"),
        models: ModelTable::Own(models::ANTHROPIC),
        ..Service::hosted("anthropic", "Anthropic", &anthropic::Messages)
    },
    Service {
        key_variables: &["OPENAI_API_KEY"],
        base_url: Some("https://api.openai.com/v1"),
        address_variable: Some("OPENAI_BASE_URL"),
        address_form: AddressForm::CompleteUrl,
        default_model: Some("gpt-6.2-sol"),
        models: ModelTable::Own(models::OPENAI),
        ..Service::hosted("openai", "OpenAI", &responses::Responses)
    },
    Service {
        other_ids: &["gemini"],
        short_title: "Google",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        base_url: Some("https://generativelanguage.googleapis.com/v1beta"),
        address_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        version: Some("v1beta"),
        default_model: Some("gemini-3.8-flash"),
        models: ModelTable::Own(models::GOOGLE),
        ..Service::hosted("google", "Google Gemini", &gemini::Gemini)
    },
    Service {
        key_variables: &["OPENROUTER_API_KEY"],
        base_url: Some("https://openrouter.ai/api/v1"),
        default_model: Some("anthropic/claude-sonnet-5.5"),
        models: ModelTable::Resold,
        ..Service::hosted("openrouter", "OpenRouter", &chat::ChatCompletions)
    },
    Service {
        base_url: Some("http://127.0.0.1:11434/v1"),
        address_variable: Some("OLLAMA_HOST"),
        address_form: AddressForm::OllamaHost,
        hosting: Hosting::Ollama,
        ..Service::self_hosted("ollama", "Ollama")
    },
    Service {
        version: None,
        ..Service::self_hosted("openai-compatible", "OpenAI-compatible server")
    },
];

/// A company or a program that serves models over HTTP.
#[derive(Debug)]
pub struct Service {
    /// The name that comes before the slash in `service/model`.
    pub id: &'static str,
    /// Other names that people write before the slash.
    other_ids: &'static [&'static str],
    /// Its name in messages.
    pub title: &'static str,
    /// Its name in a list of services.
    pub short_title: &'static str,
    /// The environment variables that usually hold its key, in order of preference.
    pub key_variables: &'static [&'static str],
    /// Whether it refuses a request that has no key.
    pub needs_key: bool,
    /// Its usual address, if it has one.
    pub base_url: Option<&'static str>,
    /// The variable in which the service's own tools take another address.
    pub address_variable: Option<&'static str>,
    pub(crate) address_form: AddressForm,
    /// The variable in which those tools take a gateway's bearer token, in place of a key.
    pub token_variable: Option<&'static str>,
    /// The model that is used when only the service is named. A key in the environment picks only
    /// a service that has one.
    pub default_model: Option<&'static str>,
    pub(crate) wire: &'static dyn Wire,
    /// The path segment that is added to a base URL that names no API version.
    pub(crate) version: Option<&'static str>,
    pub(crate) hosting: Hosting,
    models: ModelTable,
}

/// How the value of a service's own address variable is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AddressForm {
    /// It is a URL, to which the API version is added if it names none.
    Url,
    /// It is a URL to which nothing is added, since some gateways' paths have no version.
    CompleteUrl,
    /// Its scheme, host and port are all optional.
    OllamaHost,
}

/// Who runs a service's server.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hosting {
    Vendor,
    /// The user runs it, and it is known to be Ollama.
    Ollama,
    /// The user runs it, and it has to be asked which program it is.
    User,
}

/// Which models a service is known to have.
#[derive(Clone, Copy, Debug)]
enum ModelTable {
    Own(&'static [ModelInfo]),
    /// It has every vendor's models, as `vendor/model`.
    Resold,
    /// Gremio has no list of its models.
    Unknown,
}

/// The families that agent files name without a version.
const CLAUDE_FAMILIES: [&str; 4] = ["sonnet", "opus", "haiku", "fable"];

impl Service {
    /// The defaults for the row of a service that a company runs.
    const fn hosted(id: &'static str, title: &'static str, wire: &'static dyn Wire) -> Self {
        Self {
            id,
            other_ids: &[],
            title,
            short_title: title,
            key_variables: &[],
            needs_key: true,
            base_url: None,
            address_variable: None,
            address_form: AddressForm::Url,
            token_variable: None,
            default_model: None,
            wire,
            version: Some("v1"),
            hosting: Hosting::Vendor,
            models: ModelTable::Unknown,
        }
    }

    /// The defaults for the row of a server that its user runs.
    const fn self_hosted(id: &'static str, title: &'static str) -> Self {
        Self {
            needs_key: false,
            hosting: Hosting::User,
            ..Self::hosted(id, title, &chat::ChatCompletions)
        }
    }

    /// The service with exactly this id.
    pub fn find(id: &str) -> Option<&'static Service> {
        SERVICES.iter().find(|service| service.id == id)
    }

    /// The service that a person means by `name`, which may be `gemini` for `google`.
    pub fn named(name: &str) -> Option<&'static Service> {
        SERVICES.iter().find(|service| service.id == name || service.other_ids.contains(&name))
    }

    /// Whether its users run the server themselves.
    pub fn is_self_hosted(&self) -> bool {
        self.hosting != Hosting::Vendor
    }

    /// Whether its models are other vendors', named as `vendor/model`.
    pub fn is_reseller(&self) -> bool {
        matches!(self.models, ModelTable::Resold)
    }

    /// Whether a model outside [`Self::known_models`] can be taken not to exist.
    pub fn has_complete_table(&self) -> bool {
        matches!(self.models, ModelTable::Own(_))
    }

    /// Whether a model runs on its user's own server. Ollama passes some on to its cloud.
    pub fn runs_itself(&self, model: &str) -> bool {
        self.is_self_hosted() && !is_in_ollamas_cloud(model)
    }

    /// The current models in the built-in table, under the ids that this service takes.
    pub fn known_models(&self) -> impl Iterator<Item = &'static ModelInfo> + use<> {
        self.table().iter().filter(|info| !info.retired)
    }

    /// Looks a model up in the built-in table. It also finds retired models, dated snapshots, and
    /// OpenRouter's `:variant` ids.
    pub fn model_info(&self, model: &str) -> Option<&'static ModelInfo> {
        let model = model.split_once(':').map_or(model, |(name, _variant)| name);
        let model = without_date(model.strip_prefix("models/").unwrap_or(model));
        let spelling = model.replace('.', "-");
        self.table().iter().find(|info| info.id.replace('.', "-") == spelling)
    }

    /// The id for a name found in agent files: `sonnet`, `Claude Opus 4.8`, `GPT-5.5 (copilot)`.
    /// A Claude version that is retired or not in the table gives the usual one of its family.
    pub fn alias(&self, alias: &str) -> Option<&'static str> {
        let wanted = words(alias.split(['(', '[']).next()?);
        let named = |info: &ModelInfo| words(info.id.rsplit('/').next().unwrap_or(info.id));
        if let Some(exact) = self.known_models().find(|info| named(info) == wanted) {
            return Some(exact.id);
        }
        let names: Vec<&String> =
            wanted.iter().filter(|word| word.parse::<u32>().is_err()).collect();
        let [family] = names[..] else { return None };
        if !CLAUDE_FAMILIES.contains(&family.as_str()) {
            return None;
        }
        self.known_models().find(|info| named(info).contains(family)).map(|info| info.id)
    }

    fn table(&self) -> &'static [ModelInfo] {
        match self.models {
            ModelTable::Own(table) => table,
            ModelTable::Resold => models::resold(),
            ModelTable::Unknown => &[],
        }
    }
}

/// The words that tell one model from another, in lower case.
fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| !matches!(word.as_str(), "" | "claude" | "preview")).collect()
}

/// Strips `-20251001` or `-2026-03-17`.
fn without_date(model: &str) -> &str {
    let strip = |shape: &str| {
        let (name, tail) = model.split_at_checked(model.len().checked_sub(shape.len())?)?;
        let fits = |(byte, slot): (u8, u8)| byte == slot || slot == b'#' && byte.is_ascii_digit();
        tail.bytes().zip(shape.bytes()).all(fits).then_some(name)
    };
    strip("-20######").or_else(|| strip("-20##-##-##")).unwrap_or(model)
}
