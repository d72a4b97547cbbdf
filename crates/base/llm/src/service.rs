//! The services that host models.

use crate::models::{self, ModelInfo};
use crate::served::is_in_ollamas_cloud;
use crate::wire::Wire;

#[derive(Debug)]
pub struct Service {
    /// What comes before the slash in `service/model`.
    pub id: &'static str,
    pub title: &'static str,
    /// The environment variables that usually hold its key, in order of preference.
    pub key_variables: &'static [&'static str],
    pub needs_key: bool,
    pub base_url: Option<&'static str>,
    /// The variable in which the service's own tools take another address.
    pub address_variable: Option<&'static str>,
    /// The variable in which they take a gateway's bearer token, in place of a key.
    pub token_variable: Option<&'static str>,
    pub default_model: Option<&'static str>,
    pub(crate) wire: Wire,
    /// The path segment added to a base URL that names no API version.
    pub(crate) version: Option<&'static str>,
    pub(crate) catalog: Catalog,
}

/// Which models a service is known to have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Catalog {
    Own(&'static [ModelInfo]),
    /// Every vendor's, as `vendor/model`.
    Resold,
    /// Whatever its owner installed.
    Unknown,
}

/// In the order in which a key in the environment picks one.
pub const SERVICES: &[Service] = &[
    Service {
        id: "anthropic",
        title: "Anthropic",
        key_variables: &["ANTHROPIC_API_KEY"],
        needs_key: true,
        base_url: Some("https://api.anthropic.com"),
        address_variable: Some("ANTHROPIC_BASE_URL"),
        token_variable: Some("ANTHROPIC_AUTH_TOKEN"),
        default_model: Some("claude-sonnet-5-5"),
        wire: Wire::Anthropic,
        version: Some("v1"),
        catalog: Catalog::Own(models::ANTHROPIC),
    },
    Service {
        id: "openai",
        title: "OpenAI",
        key_variables: &["OPENAI_API_KEY"],
        needs_key: true,
        base_url: Some("https://api.openai.com/v1"),
        address_variable: Some("OPENAI_BASE_URL"),
        token_variable: None,
        default_model: Some("gpt-6.2-sol"),
        wire: Wire::Responses,
        version: Some("v1"),
        catalog: Catalog::Own(models::OPENAI),
    },
    Service {
        id: "google",
        title: "Google Gemini",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        needs_key: true,
        base_url: Some("https://generativelanguage.googleapis.com/v1beta"),
        address_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        token_variable: None,
        default_model: Some("gemini-3.8-flash"),
        wire: Wire::Gemini,
        version: Some("v1beta"),
        catalog: Catalog::Own(models::GOOGLE),
    },
    Service {
        id: "openrouter",
        title: "OpenRouter",
        key_variables: &["OPENROUTER_API_KEY"],
        needs_key: true,
        base_url: Some("https://openrouter.ai/api/v1"),
        address_variable: None,
        token_variable: None,
        default_model: Some("anthropic/claude-sonnet-5.5"),
        wire: Wire::Chat,
        version: Some("v1"),
        catalog: Catalog::Resold,
    },
    Service {
        id: "ollama",
        title: "Ollama",
        key_variables: &[],
        needs_key: false,
        base_url: Some("http://127.0.0.1:11434/v1"),
        address_variable: Some("OLLAMA_HOST"),
        token_variable: None,
        default_model: None,
        wire: Wire::Chat,
        version: Some("v1"),
        catalog: Catalog::Unknown,
    },
    Service {
        id: "openai-compatible",
        title: "OpenAI-compatible server",
        key_variables: &[],
        needs_key: false,
        base_url: None,
        address_variable: None,
        token_variable: None,
        default_model: None,
        wire: Wire::Chat,
        version: None,
        catalog: Catalog::Unknown,
    },
];

const CLAUDE_FAMILIES: [&str; 4] = ["sonnet", "opus", "haiku", "fable"];

impl Service {
    pub fn find(id: &str) -> Option<&'static Service> {
        SERVICES.iter().find(|service| service.id == id)
    }

    /// Whether its users run the server themselves.
    pub fn is_self_hosted(&self) -> bool {
        matches!(self.catalog, Catalog::Unknown)
    }

    /// Whether a model runs on its user's own server. Ollama passes some on to its cloud.
    pub fn runs_itself(&self, model: &str) -> bool {
        self.is_self_hosted() && !is_in_ollamas_cloud(model)
    }

    /// The current models in the built-in table, under the ids that this service takes.
    pub fn known_models(&self) -> impl Iterator<Item = &'static ModelInfo> + use<> {
        self.table().iter().filter(|info| !info.retired)
    }

    /// Also answers for retired models, dated snapshots, and OpenRouter's `:variant` ids.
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
        let exact = self.known_models().find(|info| named(info) == wanted);
        let newest = || {
            let mut names = wanted.iter().filter(|word| word.parse::<u32>().is_err());
            let family = names.next().filter(|word| CLAUDE_FAMILIES.contains(&word.as_str()))?;
            names.next().is_none().then_some(())?;
            self.known_models().find(|info| named(info).contains(family))
        };
        exact.or_else(newest).map(|info| info.id)
    }

    fn table(&self) -> &'static [ModelInfo] {
        match self.catalog {
            Catalog::Own(table) => table,
            Catalog::Resold => models::resold(),
            Catalog::Unknown => &[],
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
