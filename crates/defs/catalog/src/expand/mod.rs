//! The one pass that fills in a skill's or a command's body.
//!
//! It is pure: shell commands and files come back as [`Piece`]s for the caller to gate and resolve.
//! Nothing that is put in, whether an argument or a command's output, is ever scanned again.

mod arguments;
mod parts;
mod scan;
mod shell;

pub use parts::{Part, parts};
use scan::Token;
pub use shell::Shell;

use crate::fields::Fields;
use crate::harness::{Placeholders, Spelling};
use crate::{Dialect, Kind};

/// The placeholders that a definition has, by its folder's dialect and its own keys.
/// The default is a doc's, which has none.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Syntax {
    /// Whether it has any placeholders at all.
    expands: bool,
    dialect: Dialect,
    is_command: bool,
    /// Whether `$1` is an argument. In most skills it is a price or awk.
    positions: bool,
    /// The number of the first argument, when the file states it.
    first: Option<usize>,
    /// The names of its arguments, in order.
    names: Vec<String>,
}

impl Syntax {
    /// How the harness that the definition was written for fills it in.
    fn placeholders(&self) -> &'static Placeholders {
        &self.dialect.harness().placeholders
    }

    fn has_braces(&self) -> bool {
        self.placeholders().spelling == Spelling::Braces
    }

    pub fn new(kind: Kind, dialect: Dialect, fields: &Fields) -> Self {
        let is_command = kind == Kind::Command;
        let names = match fields.get("arguments").and_then(|value| value.as_array()) {
            Some(list) if list.iter().any(|entry| entry.is_object()) => {
                list.iter().filter_map(|entry| Fields::of(entry).text("name")).collect()
            }
            _ => fields.words("arguments"),
        };
        let positions = is_command || fields.any(&["arguments", "argument-hint"]).is_some();
        let first = fields.number("first-argument").map(|number| usize::from(number > 0.0));
        Self { expands: true, dialect, is_command, positions, first, names }
    }

    /// The first `$1` or the like in a skill that declares no arguments, where it stays as text.
    pub fn undeclared_position<'a>(&self, body: &'a str) -> Option<&'a str> {
        if !self.expands || self.positions {
            return None;
        }
        body.match_indices('$').find_map(|(at, _)| {
            let digits = body[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
            (digits > 0 && !body[..at].ends_with('\\')).then(|| &body[at..=at + digits])
        })
    }

    /// The number that names the first argument in this body.
    pub fn first_argument(&self, body: &str) -> usize {
        arguments::Arguments::new("", self, &scan::scan(body, self, &[])).first
    }
}

/// A stretch of an expanded body.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    /// A command, which the caller replaces with its output.
    Shell(Shell),
    /// A file, which the caller attaches if it exists. Its mention is already in the text.
    File {
        path: String,
        /// Whether the caller's arguments chose it, and not the author.
        from_arguments: bool,
    },
}

/// Fills in a body with the arguments that were `typed`. `variables` are the values of `${NAME}`.
pub fn expand(
    body: &str,
    syntax: &Syntax,
    typed: &str,
    variables: &[(&str, String)],
) -> Vec<Piece> {
    let tokens = scan::scan(body, syntax, variables);
    let arguments = arguments::Arguments::new(typed.trim(), syntax, &tokens);
    let fill =
        |tokens: &[Token]| tokens.iter().map(|token| arguments.text_of(token)).collect::<String>();
    let mut pieces = Vec::new();
    for token in &tokens {
        match token {
            Token::Shell { written, inner } => {
                pieces.push(Piece::Shell(Shell::new(written, inner, &arguments)))
            }
            Token::File(inner) => {
                let from_arguments = inner.iter().any(|token| matches!(token, Token::Slot { .. }));
                let path = fill(inner);
                push_text(&mut pieces, &format!("@{path}"));
                pieces.push(Piece::File { path, from_arguments });
            }
            token => push_text(&mut pieces, &arguments.text_of(token)),
        }
    }
    if let Some(unused) = arguments.unused() {
        push_text(&mut pieces, &format!("\n\nARGUMENTS: {unused}"));
    }
    pieces
}

/// The body with its variables alone filled in: what stays true whatever it was invoked with.
pub fn guidance(body: &str, syntax: &Syntax, variables: &[(&str, String)]) -> String {
    scan::scan(body, syntax, variables).iter().map(Token::as_written).collect()
}

fn push_text(pieces: &mut Vec<Piece>, text: &str) {
    match pieces.last_mut() {
        Some(Piece::Text(last)) => last.push_str(text),
        _ => pieces.push(Piece::Text(text.into())),
    }
}
