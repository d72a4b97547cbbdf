//! Finds the placeholders of a body, and leaves alone what only looks like one.

use std::ops::Range;

use super::Syntax;
use crate::markdown::{self, Code};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Text(&'a str),
    Variable(&'a str),
    Slot { slot: Slot<'a>, written: &'a str },
    Shell { written: &'a str, inner: Vec<Token<'a>> },
    File(Vec<Token<'a>>),
}

/// A placeholder for arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot<'a> {
    /// All that was typed.
    All,
    /// `$2`: which argument that is depends on the dialect.
    Position(usize),
    /// `$ARGUMENTS[2]`, or a name from `arguments`: counted from 0.
    Index(usize),
    /// Codex's `$FILE`, given as `FILE=value`.
    Key(&'a str),
    /// Copilot's `${input:name}`.
    Input(&'a str),
}

impl Token<'_> {
    pub fn as_written(&self) -> String {
        match self {
            Self::Text(text) | Self::Variable(text) | Self::Slot { written: text, .. } => {
                text.to_string()
            }
            Self::Shell { written, .. } => format!("!`{written}`"),
            Self::File(inner) => {
                inner.iter().fold("@".into(), |text, token| text + &token.as_written())
            }
        }
    }
}

/// The languages of the fenced blocks in which `$1` may still be an argument.
const SHELLS: [&str; 8] = ["", "sh", "bash", "shell", "zsh", "console", "text", "markdown"];

/// How many bytes are searched for a closing brace or quote, so that the time stays linear.
const MAX_LOOKAHEAD: usize = 4096;

struct Scanner<'a> {
    text: &'a str,
    syntax: &'a Syntax,
    variables: &'a [(&'a str, String)],
    code: Vec<Code<'a>>,
    /// Where the programs of awk, Perl and sed are.
    awk: Vec<Range<usize>>,
}

pub(super) fn scan<'a>(
    text: &'a str,
    syntax: &'a Syntax,
    variables: &'a [(&'a str, String)],
) -> Vec<Token<'a>> {
    if !syntax.expands {
        return vec![Token::Text(text)];
    }
    Scanner { text, syntax, variables, code: markdown::code(text), awk: awk_programs(text) }
        .tokens(0..text.len(), true)
}

impl<'a> Scanner<'a> {
    /// Commands and files are recognised only at the `outermost` level, and so do not nest. Each
    /// method that this calls returns the token at an offset, and where that ends.
    fn tokens(&self, range: Range<usize>, outermost: bool) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        let mut from = range.start;
        for (offset, mark) in
            self.text[range.clone()].match_indices(['$', '\\', '{', '!', '@', '`'])
        {
            let at = range.start + offset;
            let found = match mark {
                _ if at < from => None,
                "$" | "{" => self.placeholder(at),
                "\\" => self.escape(at),
                "@" if outermost => self.file(at),
                _ if outermost => self.shell(at),
                _ => None,
            };
            if let Some((token, end)) = found.filter(|(_, end)| *end <= range.end) {
                tokens.extend([Token::Text(&self.text[from..at]), token]);
                from = end;
            }
        }
        tokens.push(Token::Text(&self.text[from..range.end]));
        tokens
    }

    /// `\$1` is a literal `$1`, and `\\$1` a backslash before an argument.
    fn escape(&self, at: usize) -> Option<(Token<'a>, usize)> {
        let after =
            self.text[at + 1..].strip_prefix('$').filter(|_| !self.text[..at].ends_with('\\'))?;
        let in_prose = markdown::code_at(&self.code, at).is_none();
        let escapes = matches!(self.placeholder(at + 1), Some((Token::Slot { .. }, _)))
            || (in_prose && after.starts_with(|c: char| c.is_ascii_digit()));
        escapes.then_some((Token::Text("$"), at + 2))
    }

    fn placeholder(&self, at: usize) -> Option<(Token<'a>, usize)> {
        let rest = &self.text[at..];
        let slot = |slot, length: usize| {
            Some((Token::Slot { slot, written: &rest[..length] }, at + length))
        };
        if rest.starts_with("{{args}}") && (self.syntax.has_braces() || self.syntax.is_command) {
            return slot(Slot::All, "{{args}}".len());
        }
        let after = rest.strip_prefix('$').filter(|_| !self.text[..at].ends_with('$'))?;
        let (name, length) = variable_name(after)?;
        if let Some((_, value)) = self.variables.iter().find(|(known, _)| *known == name) {
            return Some((Token::Variable(value), at + length));
        }
        if name == "ARGUMENTS" {
            return match bracketed_index(&rest[length..]) {
                Some((index, more)) => slot(Slot::Index(index), length + more),
                None => slot(Slot::All, length),
            };
        }
        if let Some(input) = name.strip_prefix("input:") {
            return slot(Slot::Input(input.split(':').next().unwrap_or_default()), length);
        }
        if let Some(index) = self.syntax.names.iter().position(|known| known == name) {
            return slot(Slot::Index(index), length);
        }
        if let [digit @ b'0'..=b'9'] = name.as_bytes() {
            let is_argument =
                self.syntax.positions && !self.is_price(at + length) && !self.is_sample(at);
            let position = Slot::Position(usize::from(digit - b'0'));
            return if is_argument { slot(position, length) } else { None };
        }
        let takes_keys = self.syntax.is_command && self.syntax.placeholders().has_keyed_arguments;
        let is_key =
            name.starts_with(|c: char| c.is_ascii_uppercase()) && name == name.to_uppercase();
        if takes_keys && is_key { slot(Slot::Key(name), length) } else { None }
    }

    /// Whether decimals follow the digit that ends at `end`, as in `$1.50`.
    fn is_price(&self, end: usize) -> bool {
        matches!(self.text.as_bytes()[end..], [b'.' | b',', b'0'..=b'9', ..])
    }

    /// In awk, SQL, Perl and the like, `$1` belongs to the language.
    fn is_sample(&self, at: usize) -> bool {
        let language = markdown::code_at(&self.code, at).and_then(|code| code.language);
        if language.is_some_and(|language| language != "!" && !SHELLS.contains(&language)) {
            return true;
        }
        let next_program = self.awk.partition_point(|program| program.end <= at);
        self.awk.get(next_program).is_some_and(|program| program.contains(&at))
    }

    fn shell(&self, at: usize) -> Option<(Token<'a>, usize)> {
        let code = markdown::code_at(&self.code, at);
        let (command, end) = match (code, self.text.as_bytes()[at..].get(..2)?) {
            (Some(code), b"``")
                if code.language == Some("!")
                    && self.text[code.range.start..at].trim_end().is_empty() =>
            {
                (code.content, code.range.end)
            }
            // Gemini's prompts wrap a command's output in a fence, so there it runs inside one too.
            (_, b"!{") if self.syntax.has_braces() && self.syntax.is_command => {
                let end = closing_brace(self.text, at + 1)?;
                (&self.text[at + 2..end], end + 1)
            }
            (None, b"!`") => {
                let span = markdown::code_at(&self.code, at + 1)?;
                let before = self.text[..at].chars().next_back();
                let anywhere =
                    self.syntax.placeholders().runs_shell_mid_word && self.syntax.is_command;
                if !anywhere && before.is_some_and(|c| !c.is_whitespace()) {
                    return None;
                }
                (span.content, span.range.end)
            }
            _ => return None,
        };
        let written = Some(command.trim()).filter(|command| !command.is_empty())?;
        Some((Token::Shell { written, inner: self.inside(written) }, end))
    }

    fn file(&self, at: usize) -> Option<(Token<'a>, usize)> {
        let (path, end) = if self.text[at..].starts_with("@{") && self.syntax.has_braces() {
            let end = closing_brace(self.text, at + 1)?;
            (self.text[at + 2..end].trim(), end + 1)
        } else {
            let path = markdown::mention_at(self.text, at)
                .filter(|_| markdown::code_at(&self.code, at).is_none())?;
            let quotes = if self.text[at + 1..].starts_with('"') { 2 } else { 0 };
            (path, at + 1 + path.len() + quotes)
        };
        Some((Token::File(self.inside(path)), end))
    }

    /// The tokens of `part`, which is a slice of the text.
    fn inside(&self, part: &str) -> Vec<Token<'a>> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.tokens(start..start + part.len(), false)
    }
}

/// The name in `$name` or `${name}`, given what follows the `$`, and the length of the whole.
fn variable_name(after_dollar: &str) -> Option<(&str, usize)> {
    if let Some(braced) = after_dollar.strip_prefix('{') {
        let end = braced.bytes().take(256).position(|byte| byte == b'}')?;
        return Some((&braced[..end], end + "${}".len()));
    }
    let end = after_dollar.find(|c: char| !c.is_alphanumeric() && c != '_');
    let word = &after_dollar[..end.unwrap_or(after_dollar.len())];
    // `$1Controller` holds an argument, while `$1k` and `$10` are prices.
    let name = match word.as_bytes() {
        [b'0'..=b'9', b'k' | b'K' | b'm' | b'M' | b'B'] => word,
        [b'0'..=b'9', next, ..] if !next.is_ascii_digit() => &word[..1],
        _ => word,
    };
    Some((name, name.len() + "$".len()))
}

/// The number in the `[2]` that `text` starts with, and the length of that with its brackets.
fn bracketed_index(text: &str) -> Option<(usize, usize)> {
    let inside = text.strip_prefix('[')?;
    let (digits, _) = inside[..inside.floor_char_boundary(32)].split_once(']')?;
    Some((digits.parse().ok()?, digits.len() + "[]".len()))
}

/// The offset of the brace that closes the one at `open`.
fn closing_brace(text: &str, open: usize) -> Option<usize> {
    let mut depth = 0;
    for (offset, byte) in text.bytes().enumerate().skip(open).take(MAX_LOOKAHEAD) {
        match byte {
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            return Some(offset);
        }
    }
    None
}

/// The quoted programs that follow `awk`, `perl` or `sed` on a line, in order and apart.
fn awk_programs(text: &str) -> Vec<Range<usize>> {
    let mut programs = Vec::new();
    for (at, name) in ["awk ", "perl ", "sed "].iter().flat_map(|name| text.match_indices(name)) {
        // `gawk` is an awk, but `used` is no sed.
        if name == "awk " || !text[..at].ends_with(char::is_alphabetic) {
            programs.extend(quoted_arguments(text, at));
        }
    }
    programs.sort_by_key(|program| program.start);
    programs.dedup_by(|next, last| {
        let overlaps = next.start <= last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    programs
}

/// What the command at `start` has in single quotes. An option may be quoted too, as in
/// `awk -F',' '{…}'`.
fn quoted_arguments(text: &str, start: usize) -> Vec<Range<usize>> {
    let ahead = text.bytes().enumerate().skip(start).take(MAX_LOOKAHEAD);
    let mut quotes = ahead.filter(|(_, byte)| *byte == b'\'').map(|(offset, _)| offset);
    let mut arguments = Vec::new();
    let mut from = start;
    while let (Some(open), Some(close)) = (quotes.next(), quotes.next()) {
        let between = &text[from..open];
        // The apostrophe of `user's` opens nothing.
        let word = between.rsplit(' ').next().unwrap_or_default();
        let is_apostrophe = !word.starts_with('-') && word.ends_with(char::is_alphanumeric);
        if is_apostrophe || between.contains(['\n', '|', '`', ';']) {
            break;
        }
        arguments.push(open..close);
        from = close;
    }
    arguments
}
