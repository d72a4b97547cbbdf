//! What a leading `/` does when it names no skill or command.

mod prompts;
mod table;

use gremio_agent::composer::{ComposeError, Message, Operation};
use gremio_catalog::Catalog;
use gremio_host::Rewind;
pub(crate) use table::aliases;
pub use table::{FrontEnd, VerbInfo};

use crate::Error;

/// What a person's text turned out to be.
#[derive(Clone, Debug)]
pub struct Composed {
    /// The message. For a verb, it is the one that follows the verb, or else only its text.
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
    Usage {
        /// The verb with its hint.
        form: String,
    },
    /// The message names something that cannot be used.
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

/// Reads a text in a room, where a mention that `is_taken` names someone or something that is
/// there.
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
        Some(Parsed::Prompt(message)) => Ok(Message { text: plain.text, ..*message }.into()),
        Some(Parsed::Control(control, arguments)) => {
            let message = match control {
                Control::SideQuestion => Message::plain(arguments),
                Control::Plan => message_ending(catalog, &plain.text, arguments)?,
                Control::Until(_) => {
                    let task = arguments.split_once('\n').map_or("", |(_, task)| task.trim());
                    message_ending(catalog, &plain.text, task)?
                }
                _ => plain,
            };
            Ok(Composed { message, control: Some(control) })
        }
        None => match Message::read_among(catalog, text, is_taken) {
            Ok(message) => Ok(message.into()),
            Err(ComposeError::UnknownCommand { name, .. }) => {
                let verbs: Vec<&str> =
                    FrontEnd::Terminal.verbs().iter().map(|verb| verb.name).collect();
                Err(ComposeError::unknown_command(catalog, &name, &verbs).into())
            }
            Err(error) => Err(error.into()),
        },
    }
}

/// Reads the message that is the `end` of a verb's `whole` text.
fn message_ending(catalog: &Catalog, whole: &str, end: &str) -> Result<Message, ComposeError> {
    let mut message = Message::read(catalog, end)?;
    // A front end settles an ambiguous mention in the text that was typed.
    let start = whole.len() - end.len();
    for ambiguity in &mut message.ambiguities {
        ambiguity.range = start + ambiguity.range.start..start + ambiguity.range.end;
    }
    Ok(message)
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

/// A verb that the holder of a thread carries out. An empty argument asks for a choice.
#[derive(Clone, Debug, PartialEq)]
pub enum Control {
    /// Starts a new thread.
    New,
    /// Goes to the thread whose id starts with this.
    Threads(String),
    /// Goes on in a copy of the thread.
    Fork,
    /// Puts back the files that the last turn changed.
    Undo {
        /// Whether later edits are overwritten too.
        force: bool,
    },
    /// Brings back what the last undo took away.
    Redo {
        /// Whether later edits are overwritten too.
        force: bool,
    },
    /// Offers the turns that can be rewound.
    ChooseTurn,
    /// Offers what can be taken back of the last turns.
    ChooseRewind {
        /// How many turns.
        turns: usize,
    },
    /// Takes the talk, the files or both back to before an earlier turn.
    Rewind(Rewind),
    /// Shows what the thread changed.
    Diff {
        /// Only in this turn, where the last is 1.
        back: Option<usize>,
    },
    /// Changes to the plan agent, and sends it the message if there is one.
    Plan,
    /// Asks the message of the model, outside the thread.
    SideQuestion,
    /// Has the agent work until this check passes, on the message if there is one.
    Until(String),
    /// Says what the thread has used.
    Cost,
    /// Copies the last answer.
    Copy,
    /// Lists the apps.
    Apps,
    /// Changes to this model.
    Model(String),
    /// Changes to this agent.
    Agent(String),
    /// Makes a change to the skill of this name.
    Skills(Option<(SkillChange, String)>),
    /// Offers what can be taken out of the thread.
    Detach,
    /// Shows where the window goes.
    Context,
    /// Writes the thread to this file.
    Export(String),
    /// Starts or ends the watch that these words describe.
    Watch(String),
    /// Lists the jobs, or does what these words say with one.
    Jobs(String),
    /// Lists what has been allowed for always, or takes back the grant that says this.
    Permissions(Option<String>),
    /// Offers to trust the project.
    Trust,
    /// Sets speech up as these words say.
    Voice(String),
    /// Shows the help.
    Help,
    /// Leaves.
    Quit,
}

impl Control {
    /// The name of its verb.
    pub fn name(&self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Threads(_) => "threads",
            Self::Fork => "fork",
            Self::Undo { .. } => "undo",
            Self::Redo { .. } => "redo",
            Self::ChooseTurn | Self::ChooseRewind { .. } | Self::Rewind(_) => "rewind",
            Self::Diff { .. } => "diff",
            Self::Plan => "plan",
            Self::SideQuestion => "btw",
            Self::Until(_) => "until",
            Self::Cost => "cost",
            Self::Copy => "copy",
            Self::Apps => "mcp",
            Self::Model(_) => "model",
            Self::Agent(_) => "agent",
            Self::Skills(_) => "skills",
            Self::Detach => "detach",
            Self::Context => "context",
            Self::Export(_) => "export",
            Self::Watch(_) => "watch",
            Self::Jobs(_) => "jobs",
            Self::Permissions(_) => "permissions",
            Self::Trust => "trust",
            Self::Voice(_) => "voice",
            Self::Help => "help",
            Self::Quit => "quit",
        }
    }

    /// What a person is told who types it in an editor, if editors lack it.
    pub fn refusal_in_editor(&self) -> Option<&'static str> {
        table::refusal_in_editor(self.name())
    }
}

/// What `/skills` does to a skill.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkillChange {
    /// Switches it on.
    On,
    /// Switches it off.
    Off,
    /// Has the agent load it each time it runs.
    Equip,
    /// Has the agent load it only when it is needed.
    Unequip,
    /// Asks which of the other changes to make.
    Ask,
}

/// Before a verb's name, it reaches the verb though a skill or command has that name.
pub const OWN: &str = "gremio:";

enum Parsed<'a> {
    Operation(Operation),
    /// A verb that stands for a prompt.
    Prompt(Box<Message>),
    /// A verb, with its arguments.
    Control(Control, &'a str),
}

fn parse<'a>(catalog: &Catalog, text: &'a str) -> Result<Option<Parsed<'a>>, InputError> {
    let Some(rest) = text.strip_prefix('/') else { return Ok(None) };
    let (written, rest) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let lower = written.to_lowercase();
    let rest = rest.trim();
    let Some(verb) = table::find(lower.strip_prefix(OWN).unwrap_or(&lower)) else {
        return Ok(None);
    };
    // A skill or command of the same name wins.
    if catalog.invocable(written).is_some() {
        return Ok(None);
    }
    if let Some(operation) = operation(verb.name, rest) {
        return Ok(Some(Parsed::Operation(operation)));
    }
    if let Some(message) = prompts::message(&catalog.places, verb.name, rest) {
        return Ok(Some(Parsed::Prompt(Box::new(message))));
    }
    match control(verb.name, rest) {
        Some(control) => Ok(Some(Parsed::Control(control, rest))),
        None => Err(InputError::Usage { form: verb.form() }),
    }
}

/// What the thread itself does for a verb with these arguments, if anything.
fn operation(verb: &str, arguments: &str) -> Option<Operation> {
    match (verb, arguments) {
        ("compact", focus) => Some(Operation::Compact { focus: focus.into() }),
        (_, "") => None,
        ("detach", name) => Some(Operation::Detach { name: bare(name) }),
        ("rename", title) => {
            Some(Operation::Rename { title: gremio_sys::text::one_line(title, 100) })
        }
        _ => None,
    }
}

/// Returns `None` if the verb does not take these arguments.
fn control(verb: &str, arguments: &str) -> Option<Control> {
    Some(match (verb, arguments) {
        ("new", "") => Control::New,
        ("threads", id) => Control::Threads(id.into()),
        ("fork", "") => Control::Fork,
        ("undo", "" | "force" | "--force") => Control::Undo { force: !arguments.is_empty() },
        ("redo", "" | "force" | "--force") => Control::Redo { force: !arguments.is_empty() },
        ("rewind", "") => Control::ChooseTurn,
        ("rewind", _) => rewind(&arguments.to_lowercase())?,
        ("diff", "") => Control::Diff { back: None },
        ("diff", back) => Control::Diff { back: Some(turn_count(back)?) },
        ("plan", _) => Control::Plan,
        ("btw" | "until", "") => return None,
        ("btw", _) => Control::SideQuestion,
        ("until", _) => Control::Until(arguments.lines().next()?.trim().into()),
        ("cost", "") => Control::Cost,
        ("copy", "") => Control::Copy,
        ("mcp", "") => Control::Apps,
        ("model", id) => Control::Model(id.into()),
        ("agent", name) => Control::Agent(bare(name)),
        ("skills", "") => Control::Skills(None),
        ("skills", _) => Control::Skills(Some(skill_change(arguments)?)),
        ("detach", "") => Control::Detach,
        ("context", "") => Control::Context,
        ("export", file) => Control::Export(bare(file)),
        ("watch", words) => Control::Watch(words.into()),
        ("jobs", words) => Control::Jobs(words.into()),
        ("permissions", "") => Control::Permissions(None),
        ("permissions", _) => {
            Control::Permissions(Some(arguments.strip_prefix("revoke ")?.trim().into()))
        }
        ("trust", "") => Control::Trust,
        ("voice", words) => Control::Voice(words.to_lowercase()),
        ("help", _) => Control::Help,
        ("quit", "") => Control::Quit,
        _ => return None,
    })
}

fn rewind(arguments: &str) -> Option<Control> {
    let mut words: Vec<&str> =
        arguments.split_whitespace().map(|word| word.trim_start_matches("--")).collect();
    let force = words.pop_if(|word| *word == "force").is_some();
    let turns = turn_count(words.first()?)?;
    let what = match words[1..] {
        [] if !force => return Some(Control::ChooseRewind { turns }),
        [] => "both",
        [what @ ("talk" | "files" | "both")] => what,
        _ => return None,
    };
    Some(Control::Rewind(Rewind { turns, talk: what != "files", files: what != "talk", force }))
}

fn turn_count(word: &str) -> Option<usize> {
    word.parse().ok().filter(|turns| *turns > 0)
}

fn skill_change(arguments: &str) -> Option<(SkillChange, String)> {
    let (word, name) = arguments.split_once(char::is_whitespace).unwrap_or((arguments, ""));
    let change = match word.to_lowercase().as_str() {
        "on" => SkillChange::On,
        "off" => SkillChange::Off,
        "equip" => SkillChange::Equip,
        "unequip" => SkillChange::Unequip,
        _ => return Some((SkillChange::Ask, bare(arguments))),
    };
    let name = bare(name);
    (!name.is_empty()).then_some((change, name))
}

/// A name without the `@` and the quotes of a mention.
fn bare(text: &str) -> String {
    text.trim().trim_start_matches('@').trim_matches('"').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verb_of_the_terminal_is_carried_out_and_editors_offer_or_decline_it() {
        let in_editor = FrontEnd::Editor.verbs();
        for verb in FrontEnd::Terminal.verbs() {
            let is_offered = in_editor.iter().any(|offered| offered.name == verb.name);
            match control(verb.name, "").or_else(|| control(verb.name, "word")) {
                Some(control) => {
                    assert_eq!(control.name(), verb.name);
                    assert_eq!(control.refusal_in_editor().is_none(), is_offered, "{verb:?}");
                }
                None => {
                    let is_prompt = matches!(verb.name, "review" | "init");
                    assert!(is_prompt || operation(verb.name, "word").is_some(), "{verb:?}");
                    assert!(is_offered, "{verb:?}");
                }
            }
        }
    }

    #[test]
    fn a_rewind_happens_only_when_it_says_how_far_and_with_what() {
        let rewinds =
            |talk, files, force| Some(Control::Rewind(Rewind { turns: 2, talk, files, force }));
        assert_eq!(control("rewind", "2"), Some(Control::ChooseRewind { turns: 2 }));
        assert_eq!(control("rewind", "2 Talk"), rewinds(true, false, false));
        assert_eq!(control("rewind", "2 --files --force"), rewinds(false, true, true));
        assert_eq!(control("rewind", "2 force"), rewinds(true, true, true));
        for wrong in ["0", "-1", "talk", "force", "2 all", "2 talk files"] {
            assert_eq!(control("rewind", wrong), None, "{wrong}");
        }
    }

    #[test]
    fn an_alias_finds_its_verb_and_a_rooms_verb_is_not_the_terminals() {
        assert_eq!(table::find("clear").map(|verb| verb.name), Some("new"));
        assert_eq!(table::find("invite"), None);
        assert_eq!(FrontEnd::Room.verbs()[0].form(), "/invite <name> [viewer]");
    }
}
