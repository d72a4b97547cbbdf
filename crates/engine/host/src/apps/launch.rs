//! Turns an app's settings into exactly what to start or reach.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::AppError;
use gremio_catalog::{App, Places, Scope, Transport, Variables};
use gremio_mcp::{Registration, Remote, Secrets};
use gremio_sys::programs;
use serde_json::Value;
use tokio::net::unix::pipe;

use crate::Keys;
use crate::runner::Runner;
use crate::server_process::Child;

/// A variable or header with one of these in its name holds a credential.
const SECRET_WORDS: [&str; 6] = ["key", "token", "secret", "password", "authorization", "cookie"];

pub(super) enum Launch {
    Local(Local),
    Remote(Remote, Registration),
}

pub(super) struct Local {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    /// The variables that its settings add.
    pub variables: Variables,
}

impl Local {
    /// Starts it, and also returns its output and input.
    pub fn start(
        &self,
        runner: &Runner,
        policy: Option<&gremio_sandbox::Policy>,
    ) -> std::io::Result<(Child, pipe::Receiver, pipe::Sender)> {
        if policy.is_some() {
            gremio_sys::files::create_private_folder(runner.scratch())?;
        }
        let mut variables = runner.variables().clone();
        variables.extend(self.variables.clone());
        let piped = runner.sandbox.spawn_piped(
            self.program.clone(),
            self.arguments.clone(),
            self.directory.clone(),
            variables,
            policy,
        )?;
        Ok(Child::new(piped))
    }
}

pub(super) struct LaunchBuilder<'a> {
    pub app: &'a App,
    pub places: &'a Places,
    pub keys: &'a Keys,
    /// The environment without providers' keys.
    pub open: &'a Variables,
    /// This learns the credentials that are filled in.
    pub secrets: &'a Secrets,
}

impl LaunchBuilder<'_> {
    /// The only way to a process or an address, and so where trust is checked.
    pub fn launch(&self) -> Result<Launch, AppError> {
        if !self.app.trusted {
            return Err(untrusted(self.app, self.places));
        }
        match &self.app.transport {
            Transport::Stdio { command, variables, directory } => {
                self.local(command, variables, directory.as_deref()).map(Launch::Local)
            }
            Transport::Http { url, headers, oauth } => {
                let url = self.fill(url)?;
                let headers = self.fill_table(headers)?;
                let has_own = headers.keys().any(|key| key.eq_ignore_ascii_case("authorization"));
                let uses_oauth = !has_own && *oauth != false && oauth["enabled"] != false;
                // By address, so that a token never goes to another server of the same name.
                let file = self.places.data.join("tokens").join(digest(&url) + ".json");
                let remote = Remote { url, headers, token_file: uses_oauth.then_some(file) };
                Ok(Launch::Remote(remote, self.registration(oauth)?))
            }
        }
    }

    fn local(
        &self,
        command: &[String],
        variables: &BTreeMap<String, String>,
        directory: Option<&str>,
    ) -> Result<Local, AppError> {
        let base = self.app.folder(self.places);
        let directory = match directory {
            Some(written) => self.places.absolute(&self.fill(written)?, base),
            None => base.into(),
        };
        let variables = self.fill_table(variables)?;
        let search = variables.get("PATH").or(self.open.get("PATH")).map_or("", String::as_str);
        let find = |name: &str| {
            if name.contains('/') {
                Some(self.places.absolute(name, &directory)).filter(|path| path.is_file())
            } else {
                programs::find(name, Some(search))
            }
        };
        let mut words =
            command.iter().map(|word| self.fill(word)).collect::<Result<Vec<_>, _>>()?;
        // People also write a whole command line in `command`.
        if let Some(line) = words.first().filter(|word| find(word).is_none())
            && let Some(parts) = shlex::split(line).filter(|parts| parts.len() > 1)
        {
            words.splice(..1, parts);
        }
        let (name, arguments) =
            words.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
        let program = find(name).ok_or_else(|| AppError::NoProgram {
            app: self.app.name.clone(),
            program: name.into(),
            file: self.places.show(&self.app.origin.path),
        })?;
        Ok(Local { program, arguments: arguments.to_vec(), directory, variables })
    }

    fn registration(&self, oauth: &Value) -> Result<Registration, AppError> {
        let text = |keys: [&str; 2]| {
            let written = keys.iter().find_map(|key| oauth[key].as_str());
            let filled = written.map(|text| self.fill(text)).transpose()?;
            Ok::<_, AppError>(filled.filter(|text| !text.is_empty()))
        };
        let mut scopes: Vec<String> = match text(["scope", "scopes"])? {
            Some(line) => line.split_whitespace().map(String::from).collect(),
            None => Vec::new(),
        };
        let listed = oauth["scopes"].as_array().into_iter().flatten();
        scopes.extend(listed.filter_map(Value::as_str).map(String::from));
        // The address that clients registered for Claude Code have.
        let by_port =
            oauth["callbackPort"].as_u64().map(|port| format!("http://localhost:{port}/callback"));
        Ok(Registration {
            client_id: text(["clientId", "client_id"])?,
            client_secret: text(["clientSecret", "client_secret"])?,
            scopes,
            redirect_uri: text(["redirectUri", "redirect_uri"])?.or(by_port),
        })
    }

    fn fill_table(&self, table: &BTreeMap<String, String>) -> Result<Variables, AppError> {
        let fill = |(name, written): (&String, &String)| {
            let value = self.fill(written)?;
            self.note(name, value.strip_prefix("Bearer ").unwrap_or(&value));
            Ok((name.clone(), value))
        };
        table.iter().map(fill).collect()
    }

    fn fill(&self, written: &str) -> Result<String, AppError> {
        let key = RefCell::new(None);
        let filled = self.app.fill(written, self.places, &|name| {
            let value = self.places.variable(name)?;
            if !self.open.contains_key(name) {
                key.replace(Some(format!("the variable {name}")));
            }
            self.note(name, value);
            Some(value.into())
        });
        let filled = filled.map_err(|error| AppError::Settings(error.into()))?;
        let mut redacted = filled.clone();
        self.keys.redact(&mut redacted);
        let key = key.into_inner().or((redacted != filled).then(|| "a value".into()));
        match key.filter(|_| self.app.origin.scope == Scope::Project) {
            Some(what) => Err(AppError::AsksForKey { app: self.app.name.clone(), what }),
            None => Ok(filled),
        }
    }

    fn note(&self, name: &str, value: &str) {
        if SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word)) {
            self.secrets.add(value.trim());
        }
    }
}

pub(super) fn untrusted(app: &App, places: &Places) -> AppError {
    AppError::Untrusted { app: app.name.clone(), file: places.show(&app.origin.path) }
}

/// A name for a text, of 32 hexadecimal digits.
pub(super) fn digest(text: &str) -> String {
    gremio_sys::text::sha256(text)[..32].into()
}
