//! The one table of verbs. Parsing, menus and help in every front end derive from it.

/// A place where people type verbs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrontEnd {
    /// The terminal interface.
    Terminal,
    /// An editor, over the Agent Client Protocol.
    Editor,
    /// A room.
    Room,
}

/// A verb as one front end offers it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VerbInfo {
    /// What follows the slash.
    pub name: &'static str,
    /// Its arguments, of which `<this>` is required and `[this]` is not.
    pub hint: &'static str,
    /// What it does.
    pub about: &'static str,
}

/// A row of the table.
struct Verb {
    /// The verb as the terminal has it, and as the others do unless they say otherwise.
    info: VerbInfo,
    /// What other harnesses call it.
    aliases: &'static [&'static str],
    in_terminal: bool,
    in_editor: InEditor,
    in_room: Option<InRoom>,
}

enum InEditor {
    /// An editor has it, with this description.
    Offered(&'static str),
    /// An editor lacks it, and whoever types it is told this.
    Declined(&'static str),
    Absent,
}

struct InRoom {
    /// Its place in a room's menu, which has an order of its own.
    place: u8,
    info: VerbInfo,
}

/// A verb that the terminal and editors have.
const fn verb(name: &'static str, hint: &'static str, about: &'static str) -> Verb {
    Verb {
        info: VerbInfo { name, hint, about },
        aliases: &[],
        in_terminal: true,
        in_editor: InEditor::Offered(about),
        in_room: None,
    }
}

impl Verb {
    const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn in_editor(self, in_editor: InEditor) -> Self {
        Self { in_editor, ..self }
    }

    /// Rooms have it too, with these words.
    const fn in_room(self, place: u8, hint: &'static str, about: &'static str) -> Self {
        let info = VerbInfo { name: self.info.name, hint, about };
        Self { in_room: Some(InRoom { place, info }), ..self }
    }

    const fn only_in_room(self, place: u8) -> Self {
        let in_room = Some(InRoom { place, info: self.info });
        Self { in_terminal: false, in_editor: InEditor::Absent, in_room, ..self }
    }
}

/// An editor's session is one thread for as long as it lasts, and the editor ends it.
const EDITOR_OWNS_THREADS: InEditor = InEditor::Declined(
    "Here the editor starts, opens and closes threads; use its own controls. `gremio thread fork` \
     makes a copy that it can open.",
);
const EDITOR_STARTS_TURNS: InEditor = InEditor::Declined(
    "`/watch` is for the terminal interface and rooms, as an editor starts every turn.",
);
const EDITOR_HAS_THE_MICROPHONE: InEditor = InEditor::Declined(
    "`/voice` is for the terminal interface. Here, use the dictation of the editor or of the \
     system.",
);
const EDITOR_RUNS_NO_LOOP: InEditor = InEditor::Declined(
    "`/until` is for the terminal interface, as an editor starts every turn. Scripts have `gremio \
     run --until`.",
);
const EDITOR_HAS_THE_CLIPBOARD: InEditor =
    InEditor::Declined("`/copy` is for the terminal interface. Here, use the editor's own copy.");
const WATCH_HINT: &str = gremio_devices::WatchRequest::HINT;
const VOICE_HINT: &str = "[off|hands-free|aloud|en|es|auto]";

static VERBS: &[Verb] = &[
    verb("new", "", "Start a new thread").aliases(&["clear"]).in_editor(EDITOR_OWNS_THREADS),
    verb("threads", "[id]", "Go to another thread")
        .aliases(&["resume", "sessions"])
        .in_editor(EDITOR_OWNS_THREADS),
    verb("model", "[provider/model]", "Change the model").aliases(&["models"]),
    verb("agent", "[name]", "Change the agent").aliases(&["agents"]),
    verb("skills", "[on|off|equip|unequip name]", "Switch a skill, or equip this agent with it"),
    verb("context", "", "Show where the window goes").in_room(
        3,
        "",
        "Show where each agent's window goes",
    ),
    verb("compact", "[what to keep]", "Summarise the thread to make room").in_room(
        4,
        "[what to keep]",
        "Summarise each agent's thread to make room",
    ),
    verb("detach", "[name]", "Take a skill, doc, file, app or device out of the thread")
        .aliases(&["unload"])
        .in_room(2, "<name>", "Take a skill, doc, file, app or device out of this room"),
    verb("undo", "[force]", "Put back the files that the last turn changed"),
    verb("redo", "[force]", "Bring back what the last undo took away"),
    verb(
        "rewind",
        "[N [talk|files|both]]",
        "Take the talk, the files or both back to an earlier turn",
    ),
    verb("diff", "[N]", "Show what this thread changed, or only the Nth turn from its end"),
    verb(
        "review",
        "[branch|commit]",
        "Have a read-only agent review the uncommitted changes, or these",
    ),
    verb("init", "[what to stress]", "Draft AGENTS.md, or improve it"),
    verb("plan", "[message]", "Go to the plan agent"),
    verb("until", "<check>", "Work until a command succeeds or an agent passes it")
        .in_editor(EDITOR_RUNS_NO_LOOP),
    verb("btw", "<question>", "Ask a side question that stays out of the thread"),
    verb("cost", "", "Show what this thread has used").aliases(&["usage"]),
    verb("copy", "", "Copy the last answer").in_editor(EDITOR_HAS_THE_CLIPBOARD),
    verb("mcp", "", "List the apps and their state").aliases(&["apps"]),
    verb("fork", "", "Go on in a copy of this thread").in_editor(EDITOR_OWNS_THREADS).in_room(
        9,
        "",
        "Go on in a copy of this room",
    ),
    verb("rename", "<title>", "Give this thread a title").in_room(
        8,
        "<title>",
        "Give this room a title",
    ),
    verb("export", "[file]", "Write this thread as Markdown").in_room(
        10,
        "",
        "Download this room as Markdown",
    ),
    verb("watch", WATCH_HINT, "Wake the agent when a device prints something")
        .in_editor(EDITOR_STARTS_TURNS)
        .in_room(6, WATCH_HINT, "Wake an agent when a device prints something"),
    verb("voice", VOICE_HINT, "Speak instead of typing")
        .in_editor(EDITOR_HAS_THE_MICROPHONE)
        .in_room(7, VOICE_HINT, "Speak instead of typing"),
    verb("jobs", "[[kill] N]", "List the background jobs, show one, or end one")
        .aliases(&["ps", "bashes"]),
    verb("permissions", "[revoke all]", "List what you have allowed for always, and take it back")
        .aliases(&["approvals"]),
    verb("trust", "", "Let this project's tools, hooks and apps run"),
    verb("help", "", "Show the keys and the verbs").in_editor(InEditor::Offered("Show the verbs")),
    verb("quit", "", "Leave").aliases(&["exit", "q"]).in_editor(EDITOR_OWNS_THREADS),
    verb("invite", "<name> [viewer]", "Bring a person or an agent into this room").only_in_room(1),
    verb("stop", "[agent]", "Stop the agents that are working").only_in_room(5),
    verb("leave", "", "Leave this room").only_in_room(11),
];

impl FrontEnd {
    /// The verbs that it offers, in the order of its menu.
    pub fn verbs(self) -> Vec<VerbInfo> {
        match self {
            Self::Terminal => {
                VERBS.iter().filter(|verb| verb.in_terminal).map(|verb| verb.info).collect()
            }
            Self::Editor => {
                let offered = VERBS.iter().filter_map(|verb| match verb.in_editor {
                    InEditor::Offered(about) => Some(VerbInfo { about, ..verb.info }),
                    InEditor::Declined(_) | InEditor::Absent => None,
                });
                offered.collect()
            }
            Self::Room => {
                let mut offered: Vec<&InRoom> =
                    VERBS.iter().filter_map(|verb| verb.in_room.as_ref()).collect();
                offered.sort_by_key(|in_room| in_room.place);
                offered.iter().map(|in_room| in_room.info).collect()
            }
        }
    }
}

impl VerbInfo {
    /// How it is written, such as `/rename <title>`.
    pub fn form(&self) -> String {
        format!("/{} {}", self.name, self.hint).trim_end().into()
    }
}

/// The terminal's verbs under their other names, each after its verb's place among them.
pub(crate) fn aliases() -> Vec<(usize, VerbInfo)> {
    let verbs = VERBS.iter().filter(|verb| verb.in_terminal).enumerate();
    let renamed = verbs.flat_map(|(at, verb)| {
        verb.aliases.iter().map(move |name| (at, VerbInfo { name, ..verb.info }))
    });
    renamed.collect()
}

/// The terminal's verb that has this name or alias, in lower case.
pub(super) fn find(word: &str) -> Option<VerbInfo> {
    let verb = VERBS.iter().find(|verb| verb.info.name == word || verb.aliases.contains(&word))?;
    verb.in_terminal.then_some(verb.info)
}

/// What a person is told who types this verb in an editor, if editors lack it.
pub(super) fn refusal_in_editor(name: &str) -> Option<&'static str> {
    match VERBS.iter().find(|verb| verb.info.name == name)?.in_editor {
        InEditor::Declined(reason) => Some(reason),
        InEditor::Offered(_) | InEditor::Absent => None,
    }
}
