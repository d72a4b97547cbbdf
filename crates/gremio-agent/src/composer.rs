//! Decides what `@` and `/` mean in a person's message, for every front end.

use std::path::PathBuf;

use gremio_catalog::{Agent, Catalog, Mode, Scope, Skill, find, markdown, near_misses};

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    /// Piped input and the like, which follows the text and is never searched for mentions.
    pub appended: String,
    /// The skill or command of a leading `/name`, and its arguments.
    pub invocation: Option<(Skill, String)>,
    /// In place of a request to the model.
    pub verb: Option<Verb>,
    /// Skills and docs, each with the `#section` that was named, if any.
    pub skills: Vec<(Skill, String)>,
    /// The subagents that get the message in place of the thread's own agent.
    pub agents: Vec<Agent>,
    pub files: Vec<FileMention>,
    /// The apps whose tools join the thread.
    pub apps: Vec<String>,
    pub app_requests: Vec<AppRequest>,
    /// What the person should know about how it was read.
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    /// `/compact`, with what the summary should keep.
    Compact { focus: String },
    /// `/detach name`, of a skill, a doc, a file or an app.
    Detach { name: String },
}

#[derive(Clone, Debug, PartialEq)]
pub enum AppRequest {
    /// `/app:name arguments`, or Claude Code's `/mcp__app__name`. It becomes the message.
    Prompt { app: String, name: String, arguments: String },
    /// `@app:uri`
    Resource { app: String, uri: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileMention {
    pub path: PathBuf,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// `@file`
    Shape,
    /// `@!file`
    Whole,
    /// `@file#L10-40`
    Lines(usize, usize),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ComposeError(String);

/// The catalog that a message is read against: with the definitions of the folders that a thread has
/// `touched`, and of those that the message names, as `/apps/web:deploy` does.
pub fn widened(catalog: Catalog, text: &str, mut touched: Vec<PathBuf>) -> Catalog {
    let names =
        text.split_whitespace().filter_map(|word| word.strip_prefix(['/', '@'])?.split_once(':'));
    touched.extend(names.map(|(folder, name)| catalog.places.root.join(folder).join(name)));
    catalog.widened(&touched).unwrap_or(catalog)
}

impl Message {
    /// A message that means only what it says.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn compose(catalog: &Catalog, text: &str) -> Result<Self, ComposeError> {
        let mut message = Self::plain(text.trim());
        if let Some(verb) = verb(catalog, text.trim())? {
            return Ok(Self { verb: Some(verb), ..message });
        }
        match app_prompt(catalog, text.trim()) {
            Some(request) => message.app_requests.push(request),
            None => message.invocation = invocation(catalog, text.trim())?,
        }
        for (at, word) in markdown::mentions(text.trim()) {
            let is_known = message.add_mention(catalog, word, at == 0);
            if !is_known && at == 0 {
                check_addressee(catalog, word)?;
            }
        }
        Ok(message)
    }

    /// A word that names nothing, such as a decorator, is left alone and gives false. Only one that
    /// `leads` the message can be a primary agent, since `@build` and `@plan` are common words.
    fn add_mention(&mut self, catalog: &Catalog, word: &str, leads: bool) -> bool {
        // `@Service` is an annotation, even beside a skill called `service`.
        let is_annotation = |name: &str| {
            name != word && word.starts_with(char::is_uppercase) && !word.contains('-')
        };
        let skill = find(&catalog.skills, word).filter(|it| !is_annotation(&it.name));
        let agent = catalog
            .agent(word)
            .filter(|it| (leads || it.mode != Mode::Primary) && !is_annotation(&it.name));
        if let Some(skill) = skill {
            if agent.is_some() {
                self.notices.push(format!("`@{word}` is a skill and an agent; the skill was taken. For the agent, use --agent"));
            }
            self.add_skill(skill, "");
        } else if let Some((doc, section)) = doc_mention(catalog, word) {
            self.add_skill(doc, section);
        } else if let Some(agent) = agent {
            if !self.agents.iter().any(|known| known.name == agent.name) {
                self.agents.push(agent.clone());
            }
        } else if let Some(app) = find(&catalog.apps, word).filter(|it| !is_annotation(&it.name)) {
            self.apps.push(app.name.clone());
        } else if let Some((app, uri)) =
            word.split_once(':').and_then(|(app, uri)| Some((find(&catalog.apps, app)?, uri)))
        {
            self.app_requests.push(AppRequest::Resource { app: app.name.clone(), uri: uri.into() });
        } else if let Some(file) = file_mention(catalog, word) {
            if !self.files.contains(&file) {
                self.files.push(file);
            }
        } else {
            let is_path = word
                .rsplit_once('/')
                .is_some_and(|(_, name)| name.contains('.') && !name.contains('@'));
            let reason = unavailable(catalog, word)
                .or(is_path.then(|| "names no file, so it was sent as text".into()));
            self.notices.extend(reason.map(|reason| format!("`@{word}` {reason}")));
            return false;
        }
        true
    }

    fn add_skill(&mut self, skill: &Skill, section: &str) {
        if !self.skills.iter().any(|known| known.0.name == skill.name && known.1 == section) {
            self.skills.push((skill.clone(), section.into()));
        }
    }
}

/// A skill or command of the same name comes first.
fn verb(catalog: &Catalog, text: &str) -> Result<Option<Verb>, ComposeError> {
    let Some(rest) = text.strip_prefix('/') else { return Ok(None) };
    let (name, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let verb = match (name.to_lowercase().as_str(), rest.trim()) {
        ("compact", focus) => Ok(Verb::Compact { focus: focus.into() }),
        ("detach" | "unload", "") => {
            Err(ComposeError(format!("`/{name}` needs the name of a skill, doc, file or app")))
        }
        ("detach" | "unload", name) => {
            Ok(Verb::Detach { name: name.trim_start_matches('@').trim_matches('"').into() })
        }
        _ => return Ok(None),
    };
    catalog.invocable(name).is_none().then_some(verb).transpose()
}

/// `@docs/tests` and `@docs/tests#mocks`. With its ending it is a file, unless a section follows.
fn doc_mention<'a>(catalog: &'a Catalog, word: &'a str) -> Option<(&'a Skill, &'a str)> {
    let (name, section) = word.split_at(word.find('#').unwrap_or(word.len()));
    let is_file = file_mention(catalog, word).is_some_and(|file| file.path.is_file());
    Some((catalog.doc(name).filter(|_| !is_file && !name.ends_with('/'))?, section))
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
            match near_misses(names, name).first() {
                Some(near) => format!("is not a skill or command; did you mean `/{near}`?"),
                None => {
                    "is not a skill or command; `gremio list` shows those that there are".into()
                }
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

fn file_mention(catalog: &Catalog, word: &str) -> Option<FileMention> {
    let range = word.rsplit_once("#L").and_then(|(path, range)| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some((
            path.trim_start_matches('!'),
            Part::Lines(first.parse().ok()?, last.trim_start_matches('L').parse().ok()?),
        ))
    });
    let whole = word.strip_prefix('!').map(|path| (path, Part::Whole));
    let (written, part) = range.or(whole).unwrap_or((word, Part::Shape));
    let places = &catalog.places;
    let mut paths =
        [&places.cwd, &places.root].into_iter().map(|base| places.absolute(written, base));
    paths.find(|path| path.exists()).map(|path| FileMention { path, part })
}
