//! What differs between languages.

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Every declaration starts with a keyword.
    Keywords,
    /// Functions start with their type, as in C and Java.
    Typed,
    /// Methods are a bare name before brackets.
    Script,
    /// Functions may be `name() {`.
    Shell,
    Sql,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Language {
    pub name: &'static str,
    pub(super) style: Style,
    /// The words that declare something, with spaces between.
    keywords: &'static str,
}

const C: &str =
    "struct class union enum namespace typedef concept #define @interface @implementation";
const SCRIPT: &str = "function function* class interface type enum namespace module const let var";

impl Language {
    pub fn of(extension: &str) -> Option<Self> {
        use Style::*;
        let (name, style, keywords) = match extension {
            "rs" => (
                "Rust",
                Keywords,
                "fn struct enum union trait impl mod type const static macro_rules!",
            ),
            "py" | "pyi" | "pyw" => ("Python", Keywords, "def class type"),
            "js" | "jsx" | "mjs" | "cjs" => ("JavaScript", Script, SCRIPT),
            "ts" | "tsx" | "mts" | "cts" => ("TypeScript", Script, SCRIPT),
            "java" => ("Java", Typed, "class interface enum record @interface"),
            "kt" | "kts" => {
                ("Kotlin", Keywords, "fun class interface object enum typealias val var")
            }
            "scala" => ("Scala", Keywords, "def class trait object enum type val var given"),
            "groovy" => ("Groovy", Typed, "def class interface enum trait"),
            "go" => ("Go", Keywords, "func type const var"),
            "c" | "h" => ("C", Typed, C),
            "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "cu" => ("C++", Typed, C),
            "cs" => ("C#", Typed, "class interface enum struct record namespace"),
            "dart" => ("Dart", Typed, "class enum mixin extension typedef"),
            "rb" | "rake" => ("Ruby", Keywords, "def class module"),
            "php" => ("PHP", Keywords, "function class interface trait enum namespace const"),
            "swift" => (
                "Swift",
                Keywords,
                "func class struct enum protocol extension actor typealias let var",
            ),
            "ex" | "exs" => ("Elixir", Keywords, "defmodule def defp defmacro defprotocol defimpl"),
            "lua" => ("Lua", Keywords, "function"),
            "pl" | "pm" => ("Perl", Keywords, "sub package"),
            "zig" => ("Zig", Keywords, "fn const var"),
            "proto" => ("Protocol Buffers", Keywords, "message enum service rpc"),
            "sh" | "bash" | "zsh" | "ksh" => ("Shell", Shell, "function"),
            "sql" => ("SQL", Sql, ""),
            _ => return None,
        };
        Some(Self { name, style, keywords })
    }

    pub(super) fn declares(self, word: &str) -> bool {
        !word.is_empty() && self.keywords.split(' ').any(|keyword| keyword == word)
    }

    pub(super) fn is_c(self) -> bool {
        self.keywords == C
    }

    /// What would end the comment or string that is still open after `code`. `closer` is the same
    /// for the line before.
    pub(super) fn left_open(
        self,
        code: &str,
        closer: Option<&'static str>,
    ) -> Option<&'static str> {
        if let Some(closer) = closer {
            return (!code.contains(closer)).then_some(closer);
        }
        if code.starts_with("//") || code.starts_with("# ") {
            return None;
        }
        let is_odd = |mark: &&str| code.matches(*mark).count() % 2 == 1;
        let quoted = |mark: &&str| {
            ['"', '\''].iter().any(|quote| code.contains(&format!("{quote}{mark}{quote}")))
        };
        let marks: &[&str] = match self.name {
            "Python" => &["\"\"\"", "'''"],
            "Go" | "JavaScript" | "TypeScript" => &["`"],
            "Rust" if code.contains("r#\"") && !code.contains("\"#") => return Some("\"#"),
            "Java" | "Kotlin" | "Scala" | "Swift" | "C#" | "Elixir" => &["\"\"\""],
            _ => &[],
        };
        let is_comment =
            self.style != Style::Shell && code.starts_with("/*") && !code.contains("*/");
        if is_comment {
            Some("*/")
        } else {
            marks.iter().copied().filter(is_odd).find(|mark| !quoted(mark))
        }
    }
}
