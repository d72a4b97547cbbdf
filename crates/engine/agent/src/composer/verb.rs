//! What a leading `/` does when it names no skill or command.

use gremio_catalog::Catalog;

use super::ComposeError;

/// Done to a thread by the thread itself, in a turn with no request of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    /// With what the summary should keep.
    Compact {
        focus: String,
    },
    /// A skill, a doc, a file, an app or a device.
    Detach {
        name: String,
    },
    Rename {
        title: String,
    },
    /// A person's own command line, which no rule or sandbox binds. No text is ever read as one by
    /// [`super::Message::compose`], since a script's prompt may come from anyone.
    Shell {
        command: String,
    },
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

pub(super) enum Parsed {
    Verb(Verb),
    Control(Control),
}

pub(super) fn parse(catalog: &Catalog, text: &str) -> Result<Option<Parsed>, ComposeError> {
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
    let usage =
        || ComposeError(format!("write it as `{}`", format!("/{name} {}", verb.hint).trim_end()));
    let control = match (name, rest) {
        ("compact", focus) => return Ok(Some(Parsed::Verb(Verb::Compact { focus: focus.into() }))),
        ("detach", "") => Control::Detach,
        ("detach", name) => return Ok(Some(Parsed::Verb(Verb::Detach { name: bare(name) }))),
        ("rename", title) if !title.is_empty() => {
            let title = gremio_sys::text::one_line(title, 100);
            return Ok(Some(Parsed::Verb(Verb::Rename { title })));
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
