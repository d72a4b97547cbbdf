//! Syntax highlighting, a line at a time.

use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::text::{append, styled};
use crate::{Line, Style, Theme, harmless};

/// A line of more bytes than this stays plain, since some grammars take quadratic time over a line.
const LONGEST_LINE: usize = 500;
/// The bytes of one block that are highlighted; the rest is plain.
pub(crate) const BUDGET: usize = 24 * 1024;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

type StyleOf = fn(&Theme) -> Style;

/// The style for each prefix of a scope's name. Scopes are tried from the innermost outwards, and
/// the first prefix that matches decides.
static RULES: LazyLock<Vec<(Scope, StyleOf)>> = LazyLock::new(|| {
    let rules: [(&str, StyleOf); 12] = [
        ("comment", |theme| theme.syntax.comment),
        ("keyword.operator.word keyword.operator.logical.python", |theme| theme.syntax.keyword),
        ("keyword.operator meta.interpolation meta.template.expression", |theme| theme.text),
        ("keyword storage variable.language", |theme| theme.syntax.keyword),
        ("string markup.raw", |theme| theme.syntax.string),
        ("constant support.constant entity.other.attribute-name", |theme| theme.syntax.constant),
        (
            "entity.name.function entity.name.tag support.function support.macro variable.function",
            |theme| theme.syntax.function,
        ),
        ("markup.heading markup.bold entity.name.section", |theme| theme.bold),
        ("entity.name entity.other support.type support.class", |theme| theme.syntax.kind),
        ("markup.inserted", |theme| theme.good),
        ("markup.deleted", |theme| theme.bad),
        ("meta.diff", |theme| theme.dim),
    ];
    let mut by_scope = Vec::new();
    for (names, style_of) in rules {
        for scope in names.split(' ').flat_map(Scope::new) {
            by_scope.push((scope, style_of));
        }
    }
    by_scope
});

/// One unwrapped line for each line of `code`. `language` is a fence tag, an extension or a file
/// name; an unknown one, a very long line and the tail of a huge block are left plain.
///
/// The first use of a language compiles its patterns, for all threads.
pub fn highlight(theme: Theme, language: &str, code: &str) -> Vec<Line> {
    let mut highlighter = Highlighter::new(theme, language);
    harmless(code).lines().map(|line| highlighter.line(line)).collect()
}

/// Highlights the lines of one block of code, in order.
#[derive(Clone)]
pub(crate) struct Highlighter {
    theme: Theme,
    /// The parser's state, or `None` if the language is unknown or highlighting has stopped.
    state: Option<(ParseState, ScopeStack)>,
    /// The bytes that may still be highlighted.
    budget: usize,
}

impl Highlighter {
    pub fn new(theme: Theme, language: &str) -> Self {
        let state = syntax(language).map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
        Self { theme, state, budget: BUDGET }
    }

    /// Highlights the next line, which is already harmless and has no line end.
    pub fn line(&mut self, text: &str) -> Line {
        if text.len() <= LONGEST_LINE {
            self.budget = self.budget.saturating_sub(text.len() + 1);
            match self.parse(text) {
                Some(line) => return line,
                None => self.state = None,
            }
        }
        styled(text, self.theme.text)
    }

    fn parse(&mut self, text: &str) -> Option<Line> {
        if self.budget == 0 {
            return None;
        }
        let (parser, scopes) = self.state.as_mut()?;
        let ended = format!("{text}\n");
        let changes = parser.parse_line(&ended, &SYNTAXES).ok()?;
        let mut line = Line::default();
        for (range, change) in ScopeRangeIterator::new(&changes, &ended) {
            scopes.apply(change).ok()?;
            if !range.is_empty() {
                let piece = ended.get(range)?.trim_end_matches('\n');
                append(&mut line, piece, style(&self.theme, scopes));
            }
        }
        Some(line)
    }
}

fn style(theme: &Theme, scopes: &ScopeStack) -> Style {
    for scope in scopes.as_slice().iter().rev() {
        for (prefix, style_of) in RULES.iter() {
            if prefix.is_prefix_of(*scope) {
                return style_of(theme);
            }
        }
    }
    theme.text
}

/// The grammar for a fence tag, an extension or a file name.
fn syntax(language: &str) -> Option<&'static SyntaxReference> {
    let name = language.rsplit(['/', '\\']).next()?;
    let extension = name.rsplit('.').next()?.to_ascii_lowercase();
    let token = match extension.as_str() {
        "" | "text" | "plain" | "plaintext" => return None,
        "shell" | "console" | "shellscript" => "bash",
        "golang" => "go",
        "python3" => "py",
        "csharp" => "cs",
        "objc" => "m",
        "jsx" => "tsx",
        "mjs" | "cjs" | "node" => "js",
        "jsonc" | "json5" | "jsonl" => "json",
        "docker" => "dockerfile",
        other => other,
    };
    SYNTAXES.find_syntax_by_extension(name).or_else(|| SYNTAXES.find_syntax_by_token(token))
}
