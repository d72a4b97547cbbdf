//! Reads the part of Starlark that Codex's `.rules` files are written in: calls and assignments
//! whose values are strings, lists and names. Anything else is an error, and nothing is run.

use std::collections::HashMap;

use serde_json::Value;

use crate::fields::Fields;

const MAX_DEPTH: usize = 16;
/// A name stands for a copy of its value, so a few lines could otherwise fill the memory.
const MAX_COPIED_BYTES: usize = 4 << 20;

pub(super) struct Call {
    pub function: String,
    /// An argument with no name is under its position, counted from 0.
    pub arguments: Fields,
}

/// Where a text leaves the part of Starlark that is read.
#[derive(Debug, thiserror::Error)]
#[error("{fault}")]
pub(super) struct SyntaxError {
    /// The line, counted from 1.
    pub line: usize,
    fault: Fault,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected `,` or `{closing}`")]
    NoSeparator { closing: char },
    #[error("`{name}` starts neither a call nor an assignment")]
    NotAStatement { name: String },
    #[error("lists are nested too deep")]
    TooDeep,
    #[error("`{name}` is not defined")]
    Undefined { name: String },
    #[error("`{name}` is too large")]
    TooLarge { name: String },
    #[error("a string never ends")]
    UnendedString,
}

/// The calls in a file, in order, with every name replaced by its value.
pub(super) fn calls(text: &str) -> Result<Vec<Call>, SyntaxError> {
    let mut parser = Parser { rest: text, names: HashMap::new(), copied_bytes: 0 };
    parser.statements().map_err(|fault| {
        let read = &text[..text.len() - parser.rest.len()];
        SyntaxError { line: read.matches('\n').count() + 1, fault }
    })
}

struct Parser<'a> {
    rest: &'a str,
    names: HashMap<&'a str, Value>,
    copied_bytes: usize,
}

impl<'a> Parser<'a> {
    fn statements(&mut self) -> Result<Vec<Call>, Fault> {
        let mut calls = Vec::new();
        loop {
            self.skip_blanks();
            if self.rest.is_empty() {
                return Ok(calls);
            }
            // A string by itself is a comment.
            if self.rest.starts_with(['"', '\'']) {
                self.string()?;
                continue;
            }
            let name = self.name().ok_or(Fault::Expected("a call"))?;
            if self.take('=') {
                let value = self.value(0)?;
                self.names.insert(name, value);
            } else if self.take('(') {
                calls.push(Call { function: name.into(), arguments: self.arguments()? });
            } else {
                return Err(Fault::NotAStatement { name: name.into() });
            }
        }
    }

    fn arguments(&mut self) -> Result<Fields, Fault> {
        let mut arguments = Fields::default();
        while !self.take(')') {
            let before = self.rest;
            let key = match self.name() {
                Some(name) if self.take('=') => name.to_string(),
                _ => {
                    self.rest = before;
                    arguments.0.len().to_string()
                }
            };
            arguments.0.insert(key, self.value(0)?);
            self.end_item(')')?;
        }
        Ok(arguments)
    }

    fn value(&mut self, depth: usize) -> Result<Value, Fault> {
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        if self.take('[') {
            let mut items = Vec::new();
            while !self.take(']') {
                items.push(self.value(depth + 1)?);
                self.end_item(']')?;
            }
            return Ok(items.into());
        }
        if self.rest.starts_with(['"', '\'']) {
            return self.string().map(Value::String);
        }
        let name = self.name().ok_or(Fault::Expected("a string or a list"))?;
        let value = self.names.get(name).ok_or_else(|| Fault::Undefined { name: name.into() })?;
        self.copied_bytes += value.to_string().len();
        if self.copied_bytes > MAX_COPIED_BYTES || depth + depth_of(value) > MAX_DEPTH {
            return Err(Fault::TooLarge { name: name.into() });
        }
        Ok(value.clone())
    }

    /// Takes the comma after an item, unless `closing` comes next.
    fn end_item(&mut self, closing: char) -> Result<(), Fault> {
        if self.take(',') || self.rest.starts_with(closing) {
            Ok(())
        } else {
            Err(Fault::NoSeparator { closing })
        }
    }

    fn string(&mut self) -> Result<String, Fault> {
        let mut quotes = ["\"\"\"", "'''", "\"", "'"].into_iter();
        let quote =
            quotes.find(|quote| self.rest.starts_with(quote)).ok_or(Fault::Expected("a string"))?;
        let mut letters = self.rest[quote.len()..].chars();
        let mut text = String::new();
        loop {
            if let Some(after) = letters.as_str().strip_prefix(quote) {
                self.rest = after;
                return Ok(text);
            }
            match letters.next().ok_or(Fault::UnendedString)? {
                '\n' if quote.len() == 1 => return Err(Fault::UnendedString),
                '\\' => match letters.next().ok_or(Fault::UnendedString)? {
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    '\n' => {}
                    letter @ ('\\' | '"' | '\'') => text.push(letter),
                    letter => text.extend(['\\', letter]),
                },
                letter => text.push(letter),
            }
        }
    }

    fn name(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let end = self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(name).filter(|name| !name.is_empty())
    }

    fn take(&mut self, wanted: char) -> bool {
        self.skip_blanks();
        let Some(rest) = self.rest.strip_prefix(wanted) else { return false };
        self.rest = rest;
        true
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
    }
}

fn depth_of(value: &Value) -> usize {
    value.as_array().map_or(0, |items| 1 + items.iter().map(depth_of).max().unwrap_or(0))
}
