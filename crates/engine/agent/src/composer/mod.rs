//! Decides which definitions and files `@` and `/` name in a person's message, for every front end.
//!
//! Verbs such as `/compact` are not known here. A front end looks for those first, and turns the
//! ones that act on a thread into [`Operation`]s.

mod mention;
mod message;

use std::path::{Path, PathBuf};

use gremio_catalog::{Catalog, Scope, Skill, find, markdown, near_misses};
use mention::Meaning;
pub use mention::{FileMention, Part, unambiguous, written};
pub use message::{Ambiguity, AppRequest, Message, Operation};

/// By these endings, `@ventas.csv` was meant for a file, where `@app.route` was not.
pub(crate) const FILE_ENDINGS: [&str; 30] = [
    "csv", "tsv", "xlsx", "parquet", "json", "jsonl", "yaml", "yml", "toml", "xml", "md", "txt",
    "pdf", "png", "jpg", "sql", "rs", "py", "js", "ts", "tsx", "java", "kt", "go", "cs", "rb",
    "php", "html", "css", "sh",
];

/// Why a message cannot be sent as it is written.
#[derive(Debug, thiserror::Error)]
pub enum ComposeError {
    /// `near` is the name that was most likely meant.
    #[error("`/{name}` is not a skill or command{}", did_you_mean(near.as_deref()))]
    UnknownCommand { name: String, near: Option<String> },
    #[error("`/{name}` sets `user-invocable: false`; attach it with `@{name}` instead")]
    NotInvocable { name: String },
    /// `written` is the name with its `/` or `@`.
    #[error("`{written}` {source}")]
    Unavailable { written: String, source: Unavailable },
    #[error("`@{name}` is no agent; did you mean `@{near}`?")]
    UnknownAgent { name: String, near: String },
}

/// Why a definition that exists on disk cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("is switched off in {file}")]
    SwitchedOff { file: String },
    #[error("did not load: {file} {problem}")]
    Broken { file: String, problem: String },
}

impl ComposeError {
    /// Says that `/name` is unknown. What was meant may be a skill, a command, or one of the front
    /// end's own `verbs`.
    pub fn unknown_command(catalog: &Catalog, name: &str, verbs: &[&str]) -> Self {
        let definitions = catalog.commands.iter().chain(&catalog.skills);
        let names = definitions.map(|skill| skill.name.as_str()).chain(verbs.iter().copied());
        let near = near_misses(names, name).first().map(|near| near.to_string());
        Self::UnknownCommand { name: name.into(), near }
    }
}

fn did_you_mean(near: Option<&str>) -> String {
    near.map(|near| format!("; did you mean `/{near}`?")).unwrap_or_default()
}

/// The catalog that a message is read against. It has the definitions of the folders that a thread
/// has `touched`, and of those that the message names, as `/apps/web:deploy` does. Gives `None` if
/// they add nothing.
pub fn widened(catalog: &Catalog, text: &str, mut touched: Vec<PathBuf>) -> Option<Catalog> {
    for word in text.split_whitespace() {
        if let Some(name) = word.strip_prefix(['/', '@'])
            && let Some((folder, name)) = name.split_once(':')
        {
            touched.push(catalog.places.root.join(folder).join(name));
        }
    }
    catalog.widened(&touched)
}

impl Message {
    /// Reads a person's text, and finds what its `/name` and its mentions mean.
    pub fn read(catalog: &Catalog, text: &str) -> Result<Self, ComposeError> {
        Self::read_among(catalog, text, &|_| false)
    }

    /// [`Self::read`] for a room, where a mention that `is_taken` names someone or something that
    /// is there.
    pub fn read_among(
        catalog: &Catalog,
        text: &str,
        is_taken: &dyn Fn(&str) -> bool,
    ) -> Result<Self, ComposeError> {
        let text = text.trim();
        let mut message = Self::plain(text);
        if let Some(command) = text.strip_prefix('/') {
            let (name, arguments) =
                command.split_once(char::is_whitespace).unwrap_or((command, ""));
            let arguments = arguments.trim();
            if let Some(request) = app_prompt(catalog, name, arguments) {
                message.app_requests.push(request);
            } else if let Some(skill) = invoked(catalog, name)? {
                message.invocation = Some((skill.clone(), arguments.into()));
            }
        }
        for (at, word) in markdown::mentions(text) {
            let is_known = is_taken(word) || message.add_mention(catalog, word, at);
            if !is_known && at == 0 {
                check_addressee(catalog, word)?;
            }
        }
        Ok(message)
    }

    /// Returns whether the word names anything. One that does not, such as a decorator, is left
    /// alone.
    fn add_mention(&mut self, catalog: &Catalog, word: &str, at: usize) -> bool {
        let meanings = mention::meanings(catalog, word, at == 0);
        self.note_ambiguity(word, at, &meanings);
        let Some(meaning) = meanings.into_iter().next() else {
            if let Some(reason) = unavailable(catalog, word) {
                self.notices.push(format!("`@{word}` {reason}"));
            } else if looks_like_path(word) {
                self.notices.push(format!("`@{word}` names no file, so it was sent as text"));
            }
            return false;
        };
        match meaning {
            Meaning::Skill(skill) => self.add_skill(skill, ""),
            Meaning::Doc(doc, section) => self.add_skill(doc, section),
            Meaning::Agent(agent) => {
                if self.agents.iter().all(|known| known.name != agent.name) {
                    self.agents.push(agent.clone());
                }
            }
            Meaning::App(app) => self.apps.push(app.name.clone()),
            Meaning::Device(device) => self.devices.push(device.name.clone()),
            Meaning::Resource(app, uri) => {
                let request = AppRequest::Resource { app: app.name.clone(), uri: uri.into() };
                self.app_requests.push(request);
            }
            Meaning::File(file) => {
                if !self.files.contains(&file) {
                    self.files.push(file);
                }
            }
        }
        true
    }

    fn note_ambiguity(&mut self, word: &str, at: usize, meanings: &[Meaning]) {
        let choice = |kind: &'static str| (kind, written(&format!("{kind}:{word}")));
        let choices: Vec<_> = meanings.iter().map(Meaning::kind).map(choice).collect();
        let [(first, _), (second, other_mention), ..] = &choices[..] else { return };
        self.notices.push(format!(
            "`@{word}` could be the {first} or the {second}; the {first} was taken. For the \
             {second}, write {other_mention}"
        ));
        let quotes = if self.text[at..].starts_with("@\"") { 2 } else { 0 };
        let range = at..at + 1 + word.len() + quotes;
        self.ambiguities.push(Ambiguity { word: word.into(), range, choices });
    }

    fn add_skill(&mut self, skill: &Skill, section: &str) {
        let is_same = |(known, known_section): &(Skill, String)| {
            known.name == skill.name && known_section == section
        };
        if !self.skills.iter().any(is_same) {
            self.skills.push((skill.clone(), section.into()));
        }
    }
}

fn looks_like_path(word: &str) -> bool {
    let is_in_folder =
        word.rsplit_once('/').is_some_and(|(_, name)| name.contains('.') && !name.contains('@'));
    let has_known_ending = word.rsplit_once('.').is_some_and(|(_, ending)| {
        FILE_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
    });
    is_in_folder || has_known_ending
}

/// Fails if a leading mention that names nothing was likely meant for an agent. A message that was
/// meant for a reviewer must not go to an agent that can edit.
fn check_addressee(catalog: &Catalog, word: &str) -> Result<(), ComposeError> {
    if catalog.failure_of(word).is_some()
        && let Some(source) = unavailable(catalog, word)
    {
        return Err(ComposeError::Unavailable { written: format!("@{word}"), source });
    }
    if word.starts_with(char::is_uppercase) {
        return Ok(());
    }
    let own = catalog.agents.iter().filter(|agent| agent.origin.scope != Scope::Builtin);
    match near_misses(own.map(|agent| agent.name.as_str()), word).first() {
        Some(near) => Err(ComposeError::UnknownAgent { name: word.into(), near: near.to_string() }),
        None => Ok(()),
    }
}

/// The app's prompt that `/command` names, unless a skill or command has that name.
fn app_prompt(catalog: &Catalog, command: &str, arguments: &str) -> Option<AppRequest> {
    let (app, name) = match command.strip_prefix("mcp__") {
        Some(qualified) => qualified.split_once("__")?,
        None => command.split_once(':')?,
    };
    let app = find(&catalog.apps, app)?;
    if catalog.invocable(command).is_some() {
        return None;
    }
    let arguments = arguments.into();
    Some(AppRequest::Prompt { app: app.name.clone(), name: name.into(), arguments })
}

/// The skill or command that `/name` invokes. Gives `None` if the message just starts with a path.
fn invoked<'a>(catalog: &'a Catalog, name: &str) -> Result<Option<&'a Skill>, ComposeError> {
    if let Some(skill) = catalog.invocable(name) {
        if !skill.user_invocable {
            return Err(ComposeError::NotInvocable { name: name.into() });
        }
        return Ok(Some(skill));
    }
    if let Some(source) = unavailable(catalog, name) {
        return Err(ComposeError::Unavailable { written: format!("/{name}"), source });
    }
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    if !is_name || Path::new("/").join(name).exists() {
        return Ok(None);
    }
    Err(ComposeError::unknown_command(catalog, name, &[]))
}

fn unavailable(catalog: &Catalog, name: &str) -> Option<Unavailable> {
    let places = &catalog.places;
    if let Some((_, file)) = catalog.disabled.iter().find(|(skill, _)| skill.name == name) {
        return Some(Unavailable::SwitchedOff { file: places.show(file) });
    }
    let problem = catalog.failure_of(name)?;
    Some(Unavailable::Broken { file: places.show(&problem.path), problem: problem.message.clone() })
}
