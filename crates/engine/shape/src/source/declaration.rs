//! What one line of source declares.

use super::language::{Language, Style};

/// What a declaration means for the lines inside it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// What it holds counts as top-level.
    Namespace,
    /// What it holds are members.
    Container,
    Other,
}

// Each of these is a list of words with spaces between them.
const MODIFIERS: &str = "pub export default declare public private protected internal fileprivate \
    open static final abstract sealed partial async unsafe extern \"C\" inline virtual override \
    const readonly data value annotation inner companion suspend operator infix lateinit case \
    implicit lazy local mutating enum class fun";
const CONTAINERS: &str = "class interface trait impl object struct record enum protocol extension \
    actor mixin module defmodule service";
const VARIABLES: &str = "const let var val static";
const STATEMENTS: &str = "if else for foreach while switch catch return throw new do try using \
    import package await yield case delete super this static_assert";

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// Splits `code` into its first word and the rest.
fn first_word(code: &str) -> (&str, &str) {
    let (word, rest) = code.split_at(code.find([' ', '\t', '<', '(']).unwrap_or(code.len()));
    (word, rest.trim_start())
}

/// What follows the brackets that `code` starts with.
fn after(code: &str, open: char, close: char) -> &str {
    let mut depth = 0;
    let end = code.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    });
    if code.starts_with(open) { end.map_or("", |end| code[end + 1..].trim_start()) } else { code }
}

/// The symbol that a line declares, such as `fn main`, and its role.
pub(super) fn declared(code: &str, language: Language, is_member: bool) -> Option<(String, Role)> {
    if language.style == Style::Sql {
        return created(code).map(|symbol| (symbol, Role::Other));
    }
    let mut code = code;
    loop {
        let (word, rest) = first_word(code);
        let (next, _) = first_word(rest);
        // In `const fn` and `enum class`, the first keyword only qualifies the second.
        let qualifies =
            !language.declares(word) || language.declares(next) || among("async unsafe", next);
        let is_annotation = word.starts_with('@') && !language.declares(word);
        if is_annotation || (word == "pub" && rest.starts_with('(')) {
            code = after(rest, '(', ')');
        } else if word == "template" {
            code = after(rest, '<', '>');
        } else if among(MODIFIERS, word) && qualifies && !rest.starts_with('(') {
            code = rest;
        } else {
            break;
        }
    }
    let (word, rest) = first_word(code);
    let returns_struct = language.is_c() && among("struct enum union", word) && code.contains('(');
    if language.declares(word) && !returns_struct {
        return by_keyword(word, rest, language, is_member);
    }
    let symbol = match language.style {
        Style::Typed => function(code, is_member).or_else(|| property(code).filter(|_| is_member)),
        Style::Script if is_member => function(code, true),
        Style::Shell => function(code, true).filter(|name| code.replace(' ', "").starts_with(name)),
        _ if language.name == "Python" && !is_member => constant(code),
        _ => None,
    };
    symbol.map(|symbol| (symbol, Role::Other))
}

/// Reads a declaration that starts with the keyword `word`.
fn by_keyword(
    word: &str,
    rest: &str,
    language: Language,
    is_member: bool,
) -> Option<(String, Role)> {
    let mut rest = after(rest, '<', '>');
    if word == "impl" {
        let target = rest.split(['{']).next()?.split(" where").next()?.trim();
        return Some((format!("impl {target}"), Role::Container));
    }
    if (is_member && among(VARIABLES, word)) || rest.contains("require(") {
        return None;
    }
    let mut receiver = String::new();
    if word == "func" && rest.starts_with('(') {
        let owner = rest.split([')', '[']).next()?.rsplit([' ', '*', '(']).next()?;
        receiver = format!("{owner}.");
        rest = after(rest, '(', ')');
    }
    if word == "typedef" {
        rest = match rest.split_once("(*") {
            Some((_, pointer)) => pointer,
            None => rest.trim_end_matches([';', '{', ' ']).rsplit([' ', '*']).next()?,
        };
    }
    let rest = rest.trim_start_matches(['*', '&']).trim_start_matches("mut ");
    let end = rest.find(|c| !is_name_part(c) && !".:?!\\-".contains(c)).unwrap_or(rest.len());
    let name = rest[..end].trim_end_matches(':');
    let role = match word {
        "namespace" => Role::Namespace,
        "module" if language.name == "Ruby" => Role::Namespace,
        _ if among(CONTAINERS, word) => Role::Container,
        _ => Role::Other,
    };
    let symbol = format!("{word} {receiver}{name}").trim_end().to_string();
    if name.is_empty() && role == Role::Other {
        return None;
    }
    Some((symbol, role))
}

/// Reads `Type name(`, or a bare `name(` where no call can stand.
fn function(code: &str, may_be_bare: bool) -> Option<String> {
    let (before, _) = code.split_once('(')?;
    let mut before = before.trim_end();
    if before.ends_with('>') {
        before = &before[..before.rfind('<')?];
    }
    let kind = before.trim_end_matches(|c| is_name_part(c) || matches!(c, ':' | '~' | '#'));
    let name = &before[kind.len()..];
    let (word, _) = first_word(code);
    let is_statement =
        among(STATEMENTS, word) || kind.contains(['=', '"', '{', '}']) || kind.ends_with('.');
    let is_macro = kind.is_empty() && !name.contains(char::is_lowercase);
    let is_declared = !kind.is_empty() || may_be_bare || !code.ends_with(';');
    if name.is_empty() || is_statement || is_macro || !is_declared {
        return None;
    }
    Some(format!("{name}()"))
}

/// Reads C#'s `Type Name { get; }`.
fn property(code: &str) -> Option<String> {
    let (before, _) = code.split_once(" { get")?;
    before.rsplit(' ').next().map(Into::into)
}

/// Reads Python's `NAME = …`.
fn constant(code: &str) -> Option<String> {
    let (before, _) = code.split_once('=')?;
    let name = before.split(':').next()?.trim();
    let is_constant =
        name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    (is_constant && !name.is_empty()).then(|| name.into())
}

/// Reads SQL's `CREATE TABLE name` and its like.
fn created(code: &str) -> Option<String> {
    let mut words = code.split([' ', '\t', '(', ';']).filter(|word| !word.is_empty());
    words.next().filter(|word| word.eq_ignore_ascii_case("create"))?;
    let kinds = "table view index function procedure trigger type schema sequence extension";
    let kind = words.by_ref().map(str::to_lowercase).find(|word| among(kinds, word))?;
    let name = words.find(|word| !among("if not exists concurrently", &word.to_lowercase()))?;
    Some(format!("{kind} {name}"))
}
