//! Regular expressions that are built on first use.

use regex::Regex;

/// Builds an expression in which `\b`, `\w`, `\s` and `\d` are ASCII. The Unicode ones are slow to
/// build, and the Unicode `\b` takes the fast engine away from any text with an accent.
pub(crate) fn compile(source: &str) -> Regex {
    let ascii =
        [(r"\b", r"(?-u:\b)"), (r"\w", "[[:word:]]"), (r"\s", "[[:space:]]"), (r"\d", "[0-9]")];
    let source = ascii.iter().fold(source.to_string(), |text, (old, new)| text.replace(old, new));
    Regex::new(&source).expect("the patterns are constants")
}

/// Declares a static expression, from pieces that are joined.
macro_rules! pattern {
    ($(#[$comment:meta])* $name:ident = $($piece:literal)+) => {
        $(#[$comment])*
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| $crate::pattern::compile(concat!($($piece),+)));
    };
}
pub(crate) use pattern;

/// Whether a list that is separated by white space holds `word`.
pub(crate) fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}
