//! Reads tokens and literals from the front of a text.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 64;
/// Gemma's delimiters, inside which nothing is escaped.
const VERBATIM_QUOTES: [&str; 2] = ["<|\"|>", "<escape>"];
const QUOTES: [&str; 4] = ["\"\"\"", "'''", "\"", "'"];

/// The one value that `text` holds, written as JSON or as a Python literal.
pub fn parse_literal(text: &str) -> Option<Value> {
    let mut cursor = Cursor::new(text);
    let value = cursor.value()?;
    cursor.is_at_end().then_some(value)
}

/// A position in a text. Methods that look for a token skip white space first. After a method has
/// returned `None`, the position is undefined.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    /// Whether `token` comes next.
    pub fn sees(&self, token: &str) -> bool {
        self.rest.trim_start().starts_with(token)
    }

    /// Moves past `token`, if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        self.rest = rest;
        true
    }

    /// Moves past whichever of `tokens` comes next, and returns it.
    pub fn eat_any(&mut self, tokens: &[&'static str]) -> Option<&'static str> {
        tokens.iter().copied().find(|token| self.eat(token))
    }

    /// Does what [`Self::eat`] does, in a form that `?` can stop at.
    pub fn expect(&mut self, token: &str) -> Option<()> {
        if self.eat(token) { Some(()) } else { None }
    }

    /// Moves past the next `token`, and returns what came before it.
    pub fn until(&mut self, token: &str) -> Option<&'a str> {
        let (before, rest) = self.rest.split_once(token)?;
        self.rest = rest;
        Some(before)
    }

    /// Reads the name of a tool or an argument.
    pub fn name(&mut self) -> Option<&'a str> {
        self.run_of(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
    }

    fn run_of(&mut self, belongs: impl Fn(char) -> bool) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let (run, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.rest = rest;
        (!run.is_empty()).then_some(run)
    }

    /// Reads JSON, and what models write in its place: Python's quotes and constants, keys without
    /// quotes, trailing commas, and line breaks inside strings. An unclosed value is never closed.
    pub fn value(&mut self) -> Option<Value> {
        self.value_at(0)
    }

    fn value_at(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.eat("{") {
            return self.pairs(":", "}", depth).map(Value::Object);
        }
        if self.eat("[") {
            let mut items = Vec::new();
            self.separated("]", |cursor| cursor.value_at(depth + 1).map(|item| items.push(item)))?;
            return Some(Value::Array(items));
        }
        if self.sees_string() {
            return self.string().map(Value::String);
        }
        match self.run_of(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '+' | '.'))? {
            "true" | "True" => Some(Value::Bool(true)),
            "false" | "False" => Some(Value::Bool(false)),
            "null" | "None" => Some(Value::Null),
            number => number.parse().ok().map(Value::Number),
        }
    }

    /// Reads keys and values with `sign` between them, up to and including `closer`.
    pub fn pairs(&mut self, sign: &str, closer: &str, depth: usize) -> Option<Map<String, Value>> {
        let mut pairs = Map::new();
        self.separated(closer, |cursor| {
            let key = if cursor.sees_string() { cursor.string()? } else { cursor.name()?.into() };
            cursor.expect(sign)?;
            pairs.insert(key, cursor.value_at(depth + 1)?);
            Some(())
        })?;
        Some(pairs)
    }

    /// Reads items that commas separate, up to and including `closer`.
    pub fn separated(
        &mut self,
        closer: &str,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        while !self.eat(closer) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(closer);
            }
        }
        Some(())
    }

    fn sees_string(&self) -> bool {
        VERBATIM_QUOTES.iter().chain(&QUOTES).any(|quote| self.sees(quote))
    }

    pub fn string(&mut self) -> Option<String> {
        if let Some(quote) = self.eat_any(&VERBATIM_QUOTES) {
            return self.until(quote).map(String::from);
        }
        let quote = self.eat_any(&QUOTES)?;
        let mut string = String::new();
        while !self.rest.starts_with(quote) {
            match self.character()? {
                '\\' => self.escape(&mut string)?,
                plain => string.push(plain),
            }
        }
        self.rest = &self.rest[quote.len()..];
        Some(string)
    }

    fn character(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn escape(&mut self, string: &mut String) -> Option<()> {
        match self.character()? {
            'n' => string.push('\n'),
            't' => string.push('\t'),
            'r' => string.push('\r'),
            'b' => string.push('\u{8}'),
            'f' => string.push('\u{c}'),
            'u' => {
                let mut units = vec![self.code_unit()?];
                if (0xd800..0xdc00).contains(&units[0]) {
                    self.rest = self.rest.strip_prefix("\\u")?;
                    units.push(self.code_unit()?);
                }
                string.push_str(&String::from_utf16(&units).ok()?);
            }
            itself @ ('\\' | '"' | '\'' | '/') => string.push(itself),
            // An unknown escape keeps its backslash, as in Python, so that `\d` in a pattern
            // arrives whole.
            other => string.extend(['\\', other]),
        }
        Some(())
    }

    fn code_unit(&mut self) -> Option<u16> {
        let (digits, rest) = self.rest.split_at_checked(4)?;
        self.rest = rest;
        u16::from_str_radix(digits, 16).ok()
    }
}
