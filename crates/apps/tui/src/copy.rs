//! `/copy`. The terminal reaches the clipboard over SSH too, but never says whether it did, so the
//! system's own program is given the text as well.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use gremio_catalog::Places;
use gremio_sys::programs;

/// Each program with its arguments, after the variable that says its desktop is there.
const PROGRAMS: [(Option<&str>, &str, &[&str]); 4] = [
    (None, "pbcopy", &[]),
    (Some("WAYLAND_DISPLAY"), "wl-copy", &[]),
    (Some("DISPLAY"), "xclip", &["-selection", "clipboard"]),
    (Some("DISPLAY"), "xsel", &["--clipboard", "--input"]),
];

/// Asks the terminal to copy the text, with OSC 52.
pub fn through_terminal(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    write!(out, "\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))?;
    out.flush()
}

/// Gives the text to the first program that takes it, and returns what to tell the person. It
/// blocks.
pub fn through_program(text: &str, places: &Places) -> String {
    let mut failure = "no clipboard program was found".to_string();
    for (desktop, name, arguments) in PROGRAMS {
        if desktop.is_some_and(|variable| places.variable(variable).is_none()) {
            continue;
        }
        let Some(program) = programs::find(name, places.variable("PATH")) else { continue };
        match feed(Command::new(program).args(arguments), text) {
            Ok(()) => return "Copied the last answer.".into(),
            Err(error) => failure = format!("`{name}` failed ({error})"),
        }
    }
    format!("Asked the terminal to copy the last answer, which not all do; {failure}.")
}

fn feed(program: &mut Command, text: &str) -> io::Result<()> {
    // Some of them stay behind to serve the clipboard, and must not hold the terminal.
    program.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = program.spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(text.as_bytes()));
    let status = child.wait()?;
    if status.success() { written } else { Err(io::Error::other(status.to_string())) }
}
