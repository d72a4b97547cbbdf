//! What each placeholder stands for, given what was typed.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::Syntax;
use super::scan::{Slot, Token};
use crate::portability::Sort;

pub(super) struct Arguments<'a> {
    typed: &'a str,
    words: Vec<String>,
    syntax: &'a Syntax,
    /// The number that names the first argument.
    pub first: usize,
    /// The `$N` that are arguments. A `$5` with no `$4` beside it is a price.
    pub positions: BTreeSet<usize>,
    /// The names of the `${input:name}` placeholders, in the order of their first use.
    pub inputs: Vec<&'a str>,
    /// Whether a placeholder has taken any of what was typed.
    used: Cell<bool>,
}

impl<'a> Arguments<'a> {
    pub fn new(typed: &'a str, syntax: &'a Syntax, tokens: &[Token<'a>]) -> Self {
        let mut slots = Vec::new();
        collect_slots(tokens, &mut slots);
        let counts_from_zero =
            slots.iter().any(|(slot, written)| *slot == Slot::Position(0) || written.contains('['));
        let usual_first =
            syntax.dialect.format(Sort::Command).and_then(|format| format.first_argument);
        let first = syntax.first.or(usual_first).unwrap_or(usize::from(!counts_from_zero));
        let words = split(typed);
        let has = |slot| slots.iter().any(|(known, _)| *known == slot);
        let mut positions = BTreeSet::new();
        for number in (first..10).filter(|number| has(Slot::Position(*number))) {
            let follows_another = number <= 1 || positions.contains(&(number - 1));
            let was_given = number <= 3 && number - first < words.len() && !has(Slot::All);
            if follows_another || was_given {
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

    /// The words that a slot stands for. With `None`, the slot is left as it is written.
    pub fn words_of(&self, slot: Slot) -> Option<Vec<String>> {
        let words = match slot {
            Slot::All if self.syntax.has_braces() => vec![self.typed.into()],
            Slot::All => self.words.clone(),
            Slot::Position(number) => self.words_at_position(number)?,
            Slot::Index(index) => match self.syntax.names.get(index) {
                Some(name) => self.given_as(name).or(self.word(index)).unwrap_or_default(),
                None => self.word(index)?,
            },
            Slot::Key(key) => self.given_as(key)?,
            Slot::Input(name) => self.words_of_input(name)?,
        };
        if !words.is_empty() {
            self.used.set(true);
        }
        Some(words)
    }

    /// In some harnesses, the highest position takes all that is left.
    pub fn takes_rest(&self, number: usize) -> bool {
        self.syntax.placeholders().last_takes_rest && self.positions.last() == Some(&number)
    }

    fn words_at_position(&self, number: usize) -> Option<Vec<String>> {
        let index = self.positions.get(&number)? - self.first;
        let given = if self.takes_rest(number) {
            self.words.get(index..).map(<[_]>::to_vec)
        } else {
            self.word(index)
        };
        if self.syntax.placeholders().keeps_unfilled {
            given
        } else {
            Some(given.unwrap_or_default())
        }
    }

    /// Inputs are given by name or else, if none of them is, by position.
    fn words_of_input(&self, name: &str) -> Option<Vec<String>> {
        if self.inputs.iter().any(|input| self.given_as(input).is_some()) {
            return self.given_as(name);
        }
        let index = self.inputs.iter().position(|input| *input == name)?;
        if self.inputs.len() == 1 && !self.typed.is_empty() {
            return Some(self.words.clone());
        }
        self.word(index)
    }

    fn word(&self, index: usize) -> Option<Vec<String>> {
        Some(vec![self.words.get(index)?.clone()])
    }

    /// The value that was typed as `key=value`.
    fn given_as(&self, key: &str) -> Option<Vec<String>> {
        let value = self.words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))?;
        Some(vec![value.to_string()])
    }

    /// The text that a token is replaced by.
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

/// Splits what was typed into words, which quotes group. Unlike a shell, this leaves `#12`,
/// `C:\dir` and the apostrophe of `it's` alone.
fn split(typed: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = typed;
    while !rest.is_empty() {
        let plain = rest.split(char::is_whitespace).next().unwrap_or(rest);
        // In `key="two words"`, the quotes start after the key.
        let key = match plain.find('=') {
            Some(equals) if !plain.starts_with(['"', '\'']) => &plain[..=equals],
            _ => "",
        };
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
