//! `/help`

use gremio_session::verbs::FrontEnd;
use gremio_widgets::Line;

use crate::look::Look;

const KEYS: [(&str, &str); 16] = [
    ("@", "Refer to a skill, doc, file, agent or app"),
    ("/", "Run a verb, a command or a skill"),
    ("!", "Run a shell command, and show the model"),
    ("enter", "Send; during a turn, steer it"),
    ("ctrl+j", "New line; so do shift+enter and \\ enter"),
    ("tab", "Complete, or go to the next agent"),
    ("esc", "Interrupt; twice when idle, rewind"),
    ("ctrl+b", "Send the running command to the background"),
    ("↑ ↓ ctrl+r", "Walk the history, or search it"),
    ("backspace", "With nothing typed, choose a chip to remove"),
    ("ctrl+g", "Write in $EDITOR"),
    ("ctrl+v", "Paste an image"),
    ("ctrl+s", "Talk, once /voice is on"),
    ("ctrl+t", "Answer a question that waits behind a draft"),
    ("ctrl+o", "Open the whole transcript, and subagents'"),
    ("ctrl+c", "Clear, interrupt, or twice to leave"),
];

pub fn lines(look: Look) -> Vec<Line> {
    let row = |(name, about): (&str, &str)| {
        look.beside((&format!("{name:12}"), look.theme.accent), about, look.theme.text)
    };
    let verbs = FrontEnd::Terminal.verbs().into_iter().flat_map(|verb| {
        let hint = if verb.hint.is_empty() { String::new() } else { format!(" {}", verb.hint) };
        row((&format!("/{}", verb.name), &format!("{}{hint}", verb.about)))
    });
    KEYS.into_iter().flat_map(row).chain([Line::default()]).chain(verbs).collect()
}
