//! What each placeholder stands for, given what was typed.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::Syntax;
use super::scan::{Slot, Token};
use crate::Dialect;

pub(super) struct Arguments<'a> {
    typed: &'a str,
    words: Vec<String>,
    syntax: &'a Syntax,
    /// The number that names the first argument.
    pub first: usize,
    /// The `$N` that are arguments. A `$5` with no `$4` beside it is a price.
    pub positions: BTreeSet<usize>,
    pub inputs: Vec<&'a str>,
    used: Cell<bool>,
}

impl<'a> Arguments<'a> {
    pub fn new(typed: &'a str, syntax: &'a Syntax, tokens: &[Token<'a>]) -> Self {
        let mut slots = Vec::new();
        collect_slots(tokens, &mut slots);
        let counts_from_zero =
            slots.iter().any(|(slot, written)| *slot == Slot::Position(0) || written.contains('['));
        let first = syntax.first.unwrap_or(match syntax.dialect {
            Dialect::Claude => 0,
            Dialect::OpenCode | Dialect::Codex => 1,
            _ => usize::from(!counts_from_zero),
        });
        let words = split(typed);
        let has = |slot| slots.iter().any(|(known, _)| *known == slot);
        let mut positions = BTreeSet::new();
        for number in (first..10).filter(|number| has(Slot::Position(*number))) {
            let follows = number <= 1 || positions.contains(&(number - 1));
            if follows || (number <= 3 && number - first < words.len() && !has(Slot::All)) {
                positions.insert(number);
            }
        }
        let mut inputs = Vec::new();
        for (slot, _) in &slots {
            if let Slot::Input(name) = slot
                && !inputs.contains(name)
            {
                inputs.push(name);
            }
        }
        Self { typed, words, syntax, first, positions, inputs, used: Cell::new(false) }
    }

    /// The words that a slot stands for; `None` leaves it as written.
    pub fn words_of(&self, slot: Slot) -> Option<Vec<String>> {
        let word = |index: usize| self.words.get(index).map(|word| vec![word.clone()]);
        let keyed = |key: &str| {
            self.words
                .iter()
                .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
                .map(|it| vec![it.to_string()])
        };
        let words = match slot {
            Slot::All if self.syntax.dialect == Dialect::Gemini => Some(vec![self.typed.into()]),
            Slot::All => Some(self.words.clone()),
            Slot::Position(number) => {
                let index = self.positions.get(&number)? - self.first;
                // In OpenCode the highest position takes all that is left.
                let takes_rest = self.syntax.dialect == Dialect::OpenCode
                    && self.positions.last() == Some(&number);
                let given = if takes_rest {
                    self.words.get(index..).map(<[_]>::to_vec)
                } else {
                    word(index)
                };
                given.or((self.syntax.dialect != Dialect::Claude).then(Vec::new))
            }
            Slot::Index(index) => {
                let name = self.syntax.names.get(index);
                name.and_then(|name| keyed(name)).or(word(index)).or(name.map(|_| Vec::new()))
            }
            Slot::Key(key) => keyed(key),
            Slot::Input(name) => keyed(name).or_else(|| {
                match self.inputs.iter().position(|input| *input == name)? {
                    _ if self.inputs.iter().any(|other| keyed(other).is_some()) => None,
                    0 if self.inputs.len() == 1 && !self.typed.is_empty() => {
                        Some(self.words.clone())
                    }
                    index => word(index),
                }
            }),
        };
        self.used.set(self.used.get() || words.as_ref().is_some_and(|words| !words.is_empty()));
        words
    }

    pub fn text_of(&self, token: &Token) -> String {
        match token {
            Token::Slot { slot, written } => match (self.words_of(*slot), slot) {
                (Some(_), Slot::All) => self.typed.into(),
                (Some(words), _) => words.join(" "),
                (None, _) => written.to_string(),
            },
            other => other.as_written(),
        }
    }

    /// What was typed, if no placeholder has taken any of it.
    pub fn unused(&self) -> Option<&str> {
        (!self.used.get() && !self.typed.is_empty()).then_some(self.typed)
    }
}

fn collect_slots<'a>(tokens: &[Token<'a>], slots: &mut Vec<(Slot<'a>, &'a str)>) {
    for token in tokens {
        match token {
            Token::Slot { slot, written } => slots.push((*slot, written)),
            Token::Shell { inner, .. } | Token::File(inner) => collect_slots(inner, slots),
            Token::Text(_) | Token::Variable(_) => {}
        }
    }
}

/// Quotes group words. Unlike a shell, it leaves `#12`, `C:\dir` and the apostrophe of `it's` alone.
fn split(typed: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = typed;
    while !rest.is_empty() {
        let plain = rest.split(char::is_whitespace).next().unwrap_or(rest);
        let key = plain
            .find('=')
            .filter(|_| !plain.starts_with(['"', '\'']))
            .map_or("", |at| &plain[..=at]);
        let value = &rest[key.len()..];
        let quoted =
            ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.split_once(*quote));
        let (word, after) = match quoted {
            Some((inside, after)) => (format!("{key}{inside}"), after),
            None => (plain.to_string(), &rest[plain.len()..]),
        };
        words.push(word);
        rest = after.trim_start();
    }
    words
}
