//! What the model asks for in a command's `access`.

use std::path::PathBuf;

use gremio_agent::{Arguments, ToolContext, ToolError};
use gremio_catalog::{credentials, resolve};
use gremio_sandbox::Destination;
use serde_json::Value;

const HTTPS_PORT: u16 = 443;

#[derive(Default)]
pub(super) struct Request {
    /// Whether it asks for the host's network itself, as a program that ignores proxies needs.
    pub network: bool,
    pub full: bool,
    pub credentials: Vec<String>,
    pub hosts: Vec<Destination>,
    /// The folders to write in and the sockets to use, with their links resolved.
    pub places: Vec<PathBuf>,
}

impl Request {
    pub fn read(arguments: &Arguments, context: &ToolContext) -> Result<Self, ToolError> {
        const NAMES: &[&str] = &["access", "sandbox_permissions"];
        let words = match arguments.get(NAMES) {
            Some(Value::Array(words)) => {
                words.iter().filter_map(Value::as_str).map(String::from).collect()
            }
            _ => {
                let text = arguments.optional_text(NAMES)?.unwrap_or_default();
                shlex::split(&text.replace(',', " ")).ok_or("`access` has an unclosed quote")?
            }
        };
        let mut request = Self {
            network: arguments.flag(&["network"])?,
            full: arguments.flag(&["dangerouslyDisableSandbox"])?,
            ..Self::default()
        };
        for word in &words {
            if word.starts_with(['/', '~', '.', '$']) {
                request.add_place(word, context);
            } else {
                word.split(['+', ' ']).try_for_each(|word| request.add_word(word, context))?;
            }
        }
        Ok(request)
    }

    fn add_place(&mut self, written: &str, context: &ToolContext) {
        let places = context.places();
        let real = resolve(&places.absolute(&written.replacen("$HOME", "~", 1), &places.cwd));
        match context.policy().credential_at(&real) {
            Some(credential) => self.credentials.push(credential.store.into()),
            None => self.places.push(real),
        }
    }

    fn add_word(&mut self, word: &str, context: &ToolContext) -> Result<(), ToolError> {
        match word {
            "full" | "require_escalated" => self.full = true,
            "network" => self.network = true,
            "" | "sandbox" | "default" | "use_default" => {}
            name if credentials::is_store(name) || context.places().variable(name).is_some() => {
                self.credentials.push(name.into());
            }
            _ => {
                let host = || Destination::new(word, HTTPS_PORT).filter(|_| word.contains('.'));
                self.hosts.push(Destination::parse(word).or_else(host).ok_or(format!(
                    "`access` has `{word}`; it takes a folder's path, a withheld credential's \
                     name, \"network\" or \"full\""
                ))?);
            }
        }
        Ok(())
    }
}
