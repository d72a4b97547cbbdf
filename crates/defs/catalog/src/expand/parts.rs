//! A body's placeholders by what they mean, for writing them in another dialect.

use super::Syntax;
use super::arguments::Arguments;
use super::scan::{self, Slot, Token};

/// A stretch of a body, by its meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    /// All that was typed.
    Arguments,
    /// One argument, counted from 0. With `takes_rest`, it stands for the later ones too.
    Argument {
        index: usize,
        name: Option<String>,
        takes_rest: bool,
    },
    Shell(Vec<Part>),
    File(Vec<Part>),
}

/// Splits a body into its parts. `variables` are filled in, and escapes are undone.
pub fn parts(body: &str, syntax: &Syntax, variables: &[(&str, String)]) -> Vec<Part> {
    let tokens = scan::scan(body, syntax, variables);
    // With enough words, every number that can be a position is one.
    convert(&tokens, syntax, &Arguments::new("a b c d", syntax, &tokens))
}

fn convert(tokens: &[Token], syntax: &Syntax, arguments: &Arguments) -> Vec<Part> {
    let mut parts = Vec::new();
    for token in tokens {
        let part = match token {
            Token::Slot { slot, .. } => meaning(*slot, syntax, arguments),
            Token::Shell { inner, .. } => Some(Part::Shell(convert(inner, syntax, arguments))),
            Token::File(inner) => Some(Part::File(convert(inner, syntax, arguments))),
            Token::Text("") => continue,
            Token::Text(_) | Token::Variable(_) => None,
        };
        match (part, parts.last_mut()) {
            (Some(part), _) => parts.push(part),
            (None, Some(Part::Text(text))) => text.push_str(&token.as_written()),
            (None, _) => parts.push(Part::Text(token.as_written())),
        }
    }
    parts
}

fn meaning(slot: Slot, syntax: &Syntax, arguments: &Arguments) -> Option<Part> {
    let named = |index, name| Part::Argument { index, name, takes_rest: false };
    Some(match slot {
        Slot::All => Part::Arguments,
        Slot::Position(number) => Part::Argument {
            index: arguments.positions.get(&number)? - arguments.first,
            name: None,
            takes_rest: arguments.takes_rest(number),
        },
        Slot::Index(index) => named(index, syntax.names.get(index).cloned()),
        Slot::Input(_) if arguments.inputs.len() == 1 => Part::Arguments,
        Slot::Input(name) => {
            named(arguments.inputs.iter().position(|input| *input == name)?, Some(name.into()))
        }
        Slot::Key(_) => return None,
    })
}
