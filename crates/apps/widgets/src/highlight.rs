//! Syntax highlighting, a line at a time.

use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::text::{append, styled};
use crate::{Line, Style, Theme, harmless};

/// Some grammars take quadratic time over a line.
const LONGEST_LINE: usize = 500;
/// The bytes of one block that are highlighted; the rest is plain.
pub(crate) const BUDGET: usize = 24 * 1024;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

type Pick = fn(&Theme) -> Style;

/// For each scope from the innermost outwards, the first prefix that matches decides.
static RULES: LazyLock<Vec<(Scope, Pick)>> = LazyLock::new(|| {
    let rules: [(&str, Pick); 12] = [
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
    let each = |(names, pick): (&'static str, Pick)| {
        names.split(' ').filter_map(move |name| Some((Scope::new(name).ok()?, pick)))
    };
    rules.into_iter().flat_map(each).collect()
});

/// One unwrapped line for each line of `code`. `language` is a fence tag, an extension or a file
/// name; an unknown one, a very long line and the tail of a huge block are left plain.
///
/// The first use of a language compiles its patterns, for all threads.
pub fn highlight(theme: Theme, language: &str, code: &str) -> Vec<Line> {
    let mut highlighter = Highlighter::new(theme, language);
    harmless(code).lines().map(|line| highlighter.line(line)).collect()
}

#[derive(Clone)]
pub(crate) struct Highlighter {
    theme: Theme,
    state: Option<(ParseState, ScopeStack)>,
    budget: usize,
}

impl Highlighter {
    pub fn new(theme: Theme, language: &str) -> Self {
        let state = syntax(language).map(|syntax| (ParseState::new(syntax), ScopeStack::new()));
        Self { theme, state, budget: BUDGET }
    }

    /// `text` is the next line, already harmless and without its line end.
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
        let (parser, scopes) = self.state.as_mut().filter(|_| self.budget > 0)?;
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
    let rule = |scope: &Scope| RULES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(rule).map_or(theme.text, |(_, pick)| pick(theme))
}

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
