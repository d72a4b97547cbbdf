//! The symbols of a source file, by its indentation and the first words of its lines.

mod declaration;
mod language;

use declaration::{Role, declared};
pub(crate) use language::Language;

use crate::budget::{self, BODY, OutlineLine};
use crate::head::Head;

/// Lists a file's symbols. Top-level ones come first, and members of classes fill what room is
/// left.
pub(crate) fn describe(head: &Head, language: Language) -> String {
    let (text, partial) = head.up_to(2 << 20);
    // The lines that enclose the current one: their indentation, and what they declare.
    let mut outer: Vec<(usize, Role)> = Vec::new();
    let mut symbols = Vec::new();
    let mut closer = None;
    for (line, number) in text.lines().zip(1..) {
        let line = &line[..line.floor_char_boundary(400)];
        let code = line.trim();
        let was_inside = closer.is_some();
        closer = language.left_open(code, closer);
        if was_inside || is_structureless(code, language) {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        outer.truncate(outer.partition_point(|(known, _)| *known < indent));
        let depth = outer.iter().filter(|(_, role)| *role == Role::Container).count();
        let is_visible = depth < 3 && outer.iter().all(|(_, role)| *role != Role::Other);
        let found = is_visible.then(|| declared(code, language, depth > 0)).flatten();
        outer.push((indent, found.as_ref().map_or(Role::Other, |(_, role)| *role)));
        if let Some((symbol, _)) = found {
            let text = format!("{}{number} {symbol}", "  ".repeat(depth));
            symbols.push(OutlineLine { depth, text });
        }
    }
    if symbols.is_empty() {
        return format!("No top-level symbols were found.{partial}");
    }
    let room = BODY - 8 - budget::cost(&partial);
    format!("Symbols, by line:\n{}{partial}", budget::outline(&symbols, room, "symbol"))
}

/// Whether a line is a comment, a lone brace or a label, whose indentation says nothing of what
/// encloses what.
fn is_structureless(code: &str, language: Language) -> bool {
    let starts = ["//", "/*", "*", "--", "{", ")", ">", ": ", "extends ", "implements "];
    code.is_empty()
        || starts.iter().any(|start| code.starts_with(start))
        || (code.starts_with('#')
            && !(language.is_c() && code.starts_with("#define "))
            && !code.contains('('))
        || code.starts_with("# ")
        || code.starts_with("#if")
        || matches!(code, "where" | "public:" | "protected:" | "private:" | "signals:")
}
