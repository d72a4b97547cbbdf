//! Decides what `@` and `/` mean in a person's message, for every front end.

mod mention;
mod verb;

use std::ops::Range;
use std::path::PathBuf;

use gremio_catalog::{Agent, Catalog, Scope, Skill, find, markdown, near_misses};
use mention::Meaning;
pub use mention::{FileMention, Part, unambiguous, written};
pub use verb::{Control, OWN, SkillChange, VERBS, Verb, VerbInfo};

use crate::Segment;

/// `@ventas.csv` was meant for a file, where `@app.route` was not.
pub(crate) const FILE_ENDINGS: &str = "csv tsv xlsx parquet json jsonl yaml yml toml xml md txt pdf png jpg sql rs py js ts tsx java kt go cs rb php html css sh";

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    /// Piped input and the like, which follows the text and is never searched for mentions.
    pub appended: String,
    /// In a room: who wrote it, and what others have said since this agent last listened.
    pub speaker: Option<String>,
    pub overheard: Option<Segment>,
    /// The skill or command of a leading `/name`, and its arguments.
    pub invocation: Option<(Skill, String)>,
    /// In place of a request to the model.
    pub verb: Option<Verb>,
    /// In place of anything that a thread does: it is not to be sent to one.
    pub control: Option<Control>,
    /// Skills and docs, each with the `#section` that was named, if any.
    pub skills: Vec<(Skill, String)>,
    /// The subagents that get the message in place of the thread's own agent.
    pub agents: Vec<Agent>,
    pub files: Vec<FileMention>,
    /// The apps whose tools join the thread.
    pub apps: Vec<String>,
    pub devices: Vec<String>,
    pub app_requests: Vec<AppRequest>,
    /// What a front end holds that is no file here, such as a pasted image or an unsaved buffer.
    pub attachments: Vec<Segment>,
    pub ambiguities: Vec<Ambiguity>,
    /// What the person should know about how it was read.
    pub notices: Vec<String>,
}

/// A mention with several meanings. The first was taken, unless the front end asks and composes again.
#[derive(Clone, Debug, PartialEq)]
pub struct Ambiguity {
    pub word: String,
    /// Of the mention in the message's text.
    pub range: Range<usize>,
    /// Each meaning's kind, and the mention that has no other.
    pub choices: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AppRequest {
    /// `/app:name arguments`, or Claude Code's `/mcp__app__name`. It becomes the message.
    Prompt { app: String, name: String, arguments: String },
    /// `@app:uri`
    Resource { app: String, uri: String },
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ComposeError(String);

/// The catalog that a message is read against: with the definitions of the folders that a thread has
/// `touched`, and of those that the message names, as `/apps/web:deploy` does. `None` if they add nothing.
pub fn widened(catalog: &Catalog, text: &str, mut touched: Vec<PathBuf>) -> Option<Catalog> {
    let names =
        text.split_whitespace().filter_map(|word| word.strip_prefix(['/', '@'])?.split_once(':'));
    touched.extend(names.map(|(folder, name)| catalog.places.root.join(folder).join(name)));
    catalog.widened(&touched)
}

impl Message {
    /// A message that means only what it says.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// `!command`, for a front end where a person types. `None` for any other text.
    pub fn shell(text: &str) -> Option<Self> {
        let command = text.strip_prefix('!').map(str::trim).filter(|it| !it.is_empty())?.into();
        Some(Self { verb: Some(Verb::Shell { command }), ..Self::plain(text.trim()) })
    }

    /// Puts pasted text where its placeholder stands, so that it is never searched for mentions.
    pub fn fill(&mut self, placeholder: &str, content: &str) {
        let more = match (&mut self.invocation, &mut self.verb) {
            (Some((_, text)), _)
            | (_, Some(Verb::Shell { command: text } | Verb::Compact { focus: text })) => {
                Some(text)
            }
            _ => None,
        };
        more.into_iter()
            .chain([&mut self.text])
            .for_each(|text| *text = text.replace(placeholder, content));
    }

    pub fn compose(catalog: &Catalog, text: &str) -> Result<Self, ComposeError> {
        Self::compose_among(catalog, text, &|_| false)
    }

    /// The same in a room, where a mention that `is_taken` names someone or something that is there.
    pub fn compose_among(
        catalog: &Catalog,
        text: &str,
        is_taken: &dyn Fn(&str) -> bool,
    ) -> Result<Self, ComposeError> {
        let mut message = Self::plain(text.trim());
        match verb::parse(catalog, text.trim())? {
            Some(verb::Parsed::Verb(verb)) => return Ok(Self { verb: Some(verb), ..message }),
            Some(verb::Parsed::Control(it)) => return Ok(Self { control: Some(it), ..message }),
            None => {}
        }
        match app_prompt(catalog, text.trim()) {
            Some(request) => message.app_requests.push(request),
            None => message.invocation = invocation(catalog, text.trim())?,
        }
        for (at, word) in markdown::mentions(text.trim()) {
            let is_known = is_taken(word) || message.add_mention(catalog, word, at);
            if !is_known && at == 0 {
                check_addressee(catalog, word)?;
            }
        }
        Ok(message)
    }

    /// A word that names nothing, such as a decorator, is left alone and gives false.
    fn add_mention(&mut self, catalog: &Catalog, word: &str, at: usize) -> bool {
        let meanings = mention::meanings(catalog, word, at == 0);
        if let [first, second, ..] = &meanings[..] {
            let choice = |it: &Meaning| (it.kind(), written(&format!("{}:{word}", it.kind())));
            let choices: Vec<_> = meanings.iter().map(choice).collect();
            let first = first.kind();
            let second = second.kind();
            let other = &choices[1].1;
            self.notices.push(format!("`@{word}` could be the {first} or the {second}; the {first} was taken. For the {second}, write {other}"));
            let quotes = if self.text[at..].starts_with("@\"") { 2 } else { 0 };
            self.ambiguities.push(Ambiguity {
                word: word.into(),
                range: at..at + 1 + word.len() + quotes,
                choices,
            });
        }
        match meanings.into_iter().next() {
            Some(Meaning::Skill(skill)) => self.add_skill(skill, ""),
            Some(Meaning::Doc(doc, section)) => self.add_skill(doc, section),
            Some(Meaning::Agent(agent)) if self.agents.iter().any(|it| it.name == agent.name) => {}
            Some(Meaning::Agent(agent)) => self.agents.push(agent.clone()),
            Some(Meaning::App(app)) => self.apps.push(app.name.clone()),
            Some(Meaning::Device(device)) => self.devices.push(device.name.clone()),
            Some(Meaning::Resource(app, uri)) => self
                .app_requests
                .push(AppRequest::Resource { app: app.name.clone(), uri: uri.into() }),
            Some(Meaning::File(file)) if self.files.contains(&file) => {}
            Some(Meaning::File(file)) => self.files.push(file),
            None => {
                let is_path = word
                    .rsplit_once('/')
                    .is_some_and(|(_, name)| name.contains('.') && !name.contains('@'))
                    || word.rsplit_once('.').is_some_and(|(_, end)| {
                        FILE_ENDINGS.split(' ').any(|it| end.eq_ignore_ascii_case(it))
                    });
                let reason = unavailable(catalog, word)
                    .or(is_path.then(|| "names no file, so it was sent as text".into()));
                self.notices.extend(reason.map(|reason| format!("`@{word}` {reason}")));
                return false;
            }
        }
        true
    }

    fn add_skill(&mut self, skill: &Skill, section: &str) {
        if !self.skills.iter().any(|known| known.0.name == skill.name && known.1 == section) {
            self.skills.push((skill.clone(), section.into()));
        }
    }
}

/// A message that was meant for a reviewer must not go to an agent that can edit.
fn check_addressee(catalog: &Catalog, word: &str) -> Result<(), ComposeError> {
    let own = catalog.agents.iter().filter(|agent| agent.origin.scope != Scope::Builtin);
    let near = near_misses(own.map(|agent| agent.name.as_str()), word);
    match (catalog.failure_of(word).and(unavailable(catalog, word)), near.first()) {
        (Some(reason), _) => Err(ComposeError(format!("`@{word}` {reason}"))),
        (None, Some(near)) if !word.starts_with(char::is_uppercase) => {
            Err(ComposeError(format!("`@{word}` is no agent; did you mean `@{near}`?")))
        }
        _ => Ok(()),
    }
}

fn app_prompt(catalog: &Catalog, text: &str) -> Option<AppRequest> {
    let rest = text.strip_prefix('/')?;
    let (word, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let (app, name) =
        word.strip_prefix("mcp__").map_or(word.split_once(':'), |it| it.split_once("__"))?;
    let app = find(&catalog.apps, app).filter(|_| catalog.invocable(word).is_none())?.name.clone();
    Some(AppRequest::Prompt { app, name: name.into(), arguments: arguments.trim().into() })
}

fn invocation(catalog: &Catalog, text: &str) -> Result<Option<(Skill, String)>, ComposeError> {
    let Some(rest) = text.strip_prefix('/') else { return Ok(None) };
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_name =
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
    let reason = match (catalog.invocable(name), unavailable(catalog, name)) {
        (Some(skill), _) if skill.user_invocable => {
            return Ok(Some((skill.clone(), arguments.trim().into())));
        }
        (Some(_), _) => format!("sets `user-invocable: false`; attach it with `@{name}` instead"),
        (None, Some(reason)) => reason,
        // A message may start with a path.
        _ if !is_name || std::path::Path::new("/").join(name).exists() => return Ok(None),
        _ => {
            let names = catalog.commands.iter().chain(&catalog.skills).map(|it| it.name.as_str());
            let names = names.chain(VERBS.iter().map(|verb| verb.name));
            match near_misses(names, name).first() {
                Some(near) => format!("is not a skill or command; did you mean `/{near}`?"),
                None => "is not a skill or command; `gremio list` shows them all".into(),
            }
        }
    };
    Err(ComposeError(format!("`/{name}` {reason}")))
}

/// Why a skill of this name, which exists on disk, cannot be used.
fn unavailable(catalog: &Catalog, name: &str) -> Option<String> {
    let places = &catalog.places;
    if let Some((_, file)) = catalog.disabled.iter().find(|(skill, _)| skill.name == name) {
        return Some(format!("is switched off in {}", places.show(file)));
    }
    catalog
        .failure_of(name)
        .map(|problem| format!("did not load: {} {}", places.show(&problem.path), problem.message))
}
