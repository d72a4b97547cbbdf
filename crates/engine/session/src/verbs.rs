//! What a leading `/` does when it names no skill or command.

use gremio_agent::composer::{ComposeError, Message, Operation};
use gremio_catalog::Catalog;

use crate::Error;

/// What a person's text turned out to be.
#[derive(Clone, Debug)]
pub struct Composed {
    pub message: Message,
    /// If this is set, it is to be carried out, and the message is not to be sent to a thread.
    pub control: Option<Control>,
}

impl From<Message> for Composed {
    fn from(message: Message) -> Self {
        Self { message, control: None }
    }
}

/// Why a text is neither a verb nor a message.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// A verb has the wrong arguments, and `form` shows the right ones.
    #[error("write it as `{form}`")]
    Usage { form: String },
    #[error(transparent)]
    Message(#[from] ComposeError),
}

impl InputError {
    /// Words the error for someone who has gremio's command line.
    pub(crate) fn with_advice(&self) -> String {
        match self {
            Self::Message(ComposeError::UnknownCommand { near: None, .. }) => {
                format!("{self}; `gremio list` shows them all")
            }
            _ => self.to_string(),
        }
    }
}

/// Reads a text from someone who has gremio's command line. It is never read as a shell command,
/// since a script's prompt may come from anyone.
pub fn compose(catalog: &Catalog, text: &str) -> Result<Composed, Error> {
    Ok(compose_among(catalog, text, &|_| false)?)
}

/// Reads a text in a room, where a mention that `is_taken` names someone or something that is there.
pub fn compose_among(
    catalog: &Catalog,
    text: &str,
    is_taken: &dyn Fn(&str) -> bool,
) -> Result<Composed, InputError> {
    let plain = Message::plain(text.trim());
    match parse(catalog, text.trim())? {
        Some(Parsed::Operation(operation)) => {
            Ok(Message { operation: Some(operation), ..plain }.into())
        }
        Some(Parsed::Control(control)) => Ok(Composed { message: plain, control: Some(control) }),
        None => match Message::read_among(catalog, text, is_taken) {
            Ok(message) => Ok(message.into()),
            Err(ComposeError::UnknownCommand { name, .. }) => {
                let verbs = VERBS.map(|verb| verb.name);
                Err(ComposeError::unknown_command(catalog, &name, &verbs).into())
            }
            Err(error) => Err(error.into()),
        },
    }
}

/// Reads `!command`, for a front end where a person types. Gives `None` for any other text.
pub fn shell(text: &str) -> Option<Message> {
    let command = text.strip_prefix('!')?.trim();
    if command.is_empty() {
        return None;
    }
    let operation = Some(Operation::Shell { command: command.into() });
    Some(Message { operation, ..Message::plain(text.trim()) })
}

/// Done by whoever holds the thread open. An empty argument asks for a choice.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    New,
    Threads(String),
    Fork,
    Undo {
        force: bool,
    },
    Redo {
        force: bool,
    },
    Model(String),
    Agent(String),
    Skills(Option<(SkillChange, String)>),
    Detach,
    Context,
    Export(String),
    Watch(String),
    Trust,
    /// With the words that follow it.
    Voice(String),
    Help,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkillChange {
    On,
    Off,
    Equip,
    Unequip,
    /// Which of the others.
    Ask,
}

pub struct VerbInfo {
    pub name: &'static str,
    pub hint: &'static str,
    pub about: &'static str,
}

const fn info(name: &'static str, hint: &'static str, about: &'static str) -> VerbInfo {
    VerbInfo { name, hint, about }
}

pub const VERBS: [VerbInfo; 18] = [
    info("new", "", "Start a new thread"),
    info("threads", "[id]", "Go to another thread"),
    info("model", "[provider/model]", "Change the model"),
    info("agent", "[name]", "Change the agent"),
    info("skills", "[on|off|equip|unequip name]", "Switch a skill, or equip this agent with it"),
    info("context", "", "Show where the window goes"),
    info("compact", "[what to keep]", "Summarise the thread to make room"),
    info("detach", "[name]", "Take a skill, doc, file, app or device out of the thread"),
    info("undo", "[force]", "Put back the files that the last turn changed"),
    info("redo", "[force]", "Bring back what the last undo took away"),
    info("fork", "", "Go on in a copy of this thread"),
    info("rename", "<title>", "Give this thread a title"),
    info("export", "[file]", "Write this thread as Markdown"),
    info(
        "watch",
        gremio_devices::WatchRequest::HINT,
        "Wake the agent when a device prints something",
    ),
    info("voice", "[off|hands-free|aloud|en|es|auto]", "Speak instead of typing"),
    info("trust", "", "Let this project's tools, hooks and apps run"),
    info("help", "", "Show the keys and the verbs"),
    info("quit", "", "Leave"),
];

/// What other harnesses call them.
const ALIASES: [(&str, &str); 8] = [
    ("clear", "new"),
    ("resume", "threads"),
    ("sessions", "threads"),
    ("models", "model"),
    ("agents", "agent"),
    ("unload", "detach"),
    ("exit", "quit"),
    ("q", "quit"),
];

/// Before a verb's name, it reaches the verb though a skill or command has that name.
pub const OWN: &str = "gremio:";

enum Parsed {
    Operation(Operation),
    Control(Control),
}

fn parse(catalog: &Catalog, text: &str) -> Result<Option<Parsed>, InputError> {
    let Some(rest) = text.strip_prefix('/') else { return Ok(None) };
    let (written, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let lower = written.to_lowercase();
    let rest = rest.trim();
    let name = lower.strip_prefix(OWN).unwrap_or(&lower);
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, name)| name);
    let Some(verb) = VERBS.iter().find(|verb| verb.name == name) else { return Ok(None) };
    if catalog.invocable(written).is_some() {
        return Ok(None);
    }
    let bare = |text: &str| text.trim().trim_start_matches('@').trim_matches('"').to_string();
    let usage = || InputError::Usage { form: format!("/{name} {}", verb.hint).trim_end().into() };
    let control = match (name, rest) {
        ("compact", focus) => {
            return Ok(Some(Parsed::Operation(Operation::Compact { focus: focus.into() })));
        }
        ("detach", "") => Control::Detach,
        ("detach", name) => {
            return Ok(Some(Parsed::Operation(Operation::Detach { name: bare(name) })));
        }
        ("rename", title) if !title.is_empty() => {
            let title = gremio_sys::text::one_line(title, 100);
            return Ok(Some(Parsed::Operation(Operation::Rename { title })));
        }
        ("threads", id) => Control::Threads(id.into()),
        ("model", id) => Control::Model(id.into()),
        ("agent", name) => Control::Agent(bare(name)),
        ("export", file) => Control::Export(bare(file)),
        ("undo", "" | "force" | "--force") => Control::Undo { force: !rest.is_empty() },
        ("redo", "" | "force" | "--force") => Control::Redo { force: !rest.is_empty() },
        ("skills", "") => Control::Skills(None),
        ("skills", _) => {
            let (word, name) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            Control::Skills(Some(match (word.to_lowercase().as_str(), bare(name)) {
                ("on" | "off" | "equip" | "unequip", name) if name.is_empty() => {
                    return Err(usage());
                }
                ("on", name) => (SkillChange::On, name),
                ("off", name) => (SkillChange::Off, name),
                ("equip", name) => (SkillChange::Equip, name),
                ("unequip", name) => (SkillChange::Unequip, name),
                _ => (SkillChange::Ask, bare(rest)),
            }))
        }
        ("new", "") => Control::New,
        ("fork", "") => Control::Fork,
        ("context", "") => Control::Context,
        ("watch", words) => Control::Watch(words.into()),
        ("trust", "") => Control::Trust,
        ("voice", words) => Control::Voice(words.to_lowercase()),
        ("help", _) => Control::Help,
        ("quit", "") => Control::Quit,
        _ => return Err(usage()),
    };
    Ok(Some(Parsed::Control(control)))
}
