//! Calls a person who is looking elsewhere: a bell, and the terminal's own desktop notification.

use gremio_catalog::Places;
use gremio_sys::text::one_line;
use gremio_widgets::harmless;

const BELL: &str = "\x07";
const MAX_CHARACTERS: usize = 160;

/// The escape sequences that ask a terminal for a notification.
#[derive(Clone, Copy)]
enum Osc {
    Nine,
    SevenSevenSeven,
}

/// A variable, the start of its value, and what the terminal that sets it understands. tmux
/// replaces `TERM` and `TERM_PROGRAM`, and keeps the others.
const TERMINALS: [(&str, &str, Osc); 14] = [
    ("TERM_PROGRAM", "iTerm", Osc::Nine),
    ("TERM_PROGRAM", "WezTerm", Osc::Nine),
    ("TERM_PROGRAM", "ghostty", Osc::Nine),
    ("TERM_PROGRAM", "WarpTerminal", Osc::Nine),
    ("TERM", "xterm-kitty", Osc::Nine),
    ("TERM", "xterm-ghostty", Osc::Nine),
    ("TERM", "foot", Osc::SevenSevenSeven),
    ("TERM", "rxvt-unicode", Osc::SevenSevenSeven),
    ("LC_TERMINAL", "iTerm", Osc::Nine),
    ("KITTY_WINDOW_ID", "", Osc::Nine),
    ("WEZTERM_PANE", "", Osc::Nine),
    ("GHOSTTY_RESOURCES_DIR", "", Osc::Nine),
    ("KONSOLE_VERSION", "", Osc::SevenSevenSeven),
    ("VTE_VERSION", "", Osc::SevenSevenSeven),
];

/// What to write to the terminal to show `text`, which may be anyone's. A terminal that is not
/// known gets only the bell, since it might print a sequence that it does not understand.
pub fn sequence(text: &str, places: &Places) -> String {
    let is_running_in = |(variable, start, _): &&(&str, &str, Osc)| {
        places.variable(variable).is_some_and(|value| value.starts_with(start))
    };
    let Some((.., osc)) = TERMINALS.iter().find(is_running_in) else { return BELL.into() };
    // A semicolon would start the sequence's next field.
    let text = harmless(&one_line(text, MAX_CHARACTERS)).replace(';', ",");
    let mut request = match osc {
        // A text that started with a number would be one of ConEmu's commands.
        Osc::Nine => format!("\x1b]9;gremio: {text}{BELL}"),
        Osc::SevenSevenSeven => format!("\x1b]777;notify;gremio;{text}{BELL}"),
    };
    if places.variable("TMUX").is_some() {
        request = format!("\x1bPtmux;{}\x1b\\", request.replace('\x1b', "\x1b\x1b"));
    }
    request + BELL
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn sent(text: &str, variables: &[(&str, &str)]) -> String {
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        sequence(text, &Places::new(variables.collect(), Path::new("/"), Path::new("/")))
    }

    #[test]
    fn each_terminal_gets_what_it_understands() {
        assert_eq!(sent("Done.", &[("TERM", "xterm")]), "\x07");
        assert_eq!(sent("Done.", &[("TERM", "foot")]), "\x1b]777;notify;gremio;Done.\x07\x07");
        assert_eq!(
            sent("Done.", &[("LC_TERMINAL", "iTerm2"), ("TMUX", "on")]),
            "\x1bPtmux;\x1b\x1b]9;gremio: Done.\x07\x1b\\\x07"
        );
    }

    #[test]
    fn no_text_ends_the_sequence_or_adds_a_field() {
        let sent = sent("a\x07\x1b\\\u{9c}\x18b;c\nd", &[("TERM", "xterm-kitty")]);
        assert_eq!(sent, "\x1b]9;gremio: a␇␛\\<U+009C>␘b,c d\x07\x07");
    }
}
