//! What one line of source declares.

use super::language::{Language, Style};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// What it holds counts as top-level.
    Namespace,
    /// What it holds are members.
    Container,
    Other,
}

const MODIFIERS: &str = "pub export default declare public private protected internal fileprivate \
    open static final abstract sealed partial async unsafe extern \"C\" inline virtual override const \
    readonly data value annotation inner companion suspend operator infix lateinit case implicit lazy \
    local mutating enum class fun";
const CONTAINERS: &str = "class interface trait impl object struct record enum protocol extension \
    actor mixin module defmodule service";
const VARIABLES: &str = "const let var val static";
const STATEMENTS: &str = "if else for foreach while switch catch return throw new do try using import \
    package await yield case delete super this static_assert";

fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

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

pub(super) fn declared(code: &str, language: Language, is_member: bool) -> Option<(String, Role)> {
    if language.style == Style::Sql {
        return created(code).map(|symbol| (symbol, Role::Other));
    }
    let mut code = code;
    loop {
        let (word, rest) = first_word(code);
        let next = first_word(rest).0;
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
        (receiver, rest) = (format!("{owner}."), after(rest, '(', ')'));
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
    (!name.is_empty() || role != Role::Other).then_some((symbol, role))
}

/// `Type name(`, or a bare `name(` where no call can stand.
fn function(code: &str, may_be_bare: bool) -> Option<String> {
    let before = code.split_once('(')?.0.trim_end();
    let before = if before.ends_with('>') { before.rsplit_once('<')?.0 } else { before };
    let kind = before.trim_end_matches(|c| is_name_part(c) || matches!(c, ':' | '~' | '#'));
    let name = &before[kind.len()..];
    let is_statement = among(STATEMENTS, first_word(code).0)
        || kind.contains(['=', '"', '{', '}'])
        || kind.ends_with('.');
    let is_macro = kind.is_empty() && !name.contains(char::is_lowercase);
    let is_declared = !kind.is_empty() || may_be_bare || !code.ends_with(';');
    (!name.is_empty() && !is_statement && !is_macro && is_declared).then(|| format!("{name}()"))
}

/// C#'s `Type Name { get; }`.
fn property(code: &str) -> Option<String> {
    code.split_once(" { get")?.0.rsplit(' ').next().map(Into::into)
}

fn constant(code: &str) -> Option<String> {
    let name = code.split_once('=')?.0.split(':').next()?.trim();
    let is_constant =
        name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    (is_constant && !name.is_empty()).then(|| name.into())
}

fn created(code: &str) -> Option<String> {
    let mut words = code.split([' ', '\t', '(', ';']).filter(|word| !word.is_empty());
    words.next().filter(|word| word.eq_ignore_ascii_case("create"))?;
    let kinds = "table view index function procedure trigger type schema sequence extension";
    let kind = words.by_ref().map(str::to_lowercase).find(|word| among(kinds, word))?;
    let name = words.find(|word| !among("if not exists concurrently", &word.to_lowercase()))?;
    Some(format!("{kind} {name}"))
}
