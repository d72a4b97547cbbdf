//! Puts back the imports that a small model drops when it copies a file. It writes them before the
//! code that needs them, and often stops too soon.

/// An import starts with one of these.
const OPENINGS: [&str; 4] = ["import ", "from ", "use ", "using "];
/// The word after one of these is a name that the file defines.
const DEFINITIONS: &str =
    "class interface record enum struct trait type def fn func function const let var";

/// These may stand above a file's first import.
const PREAMBLES: [&str; 6] = ["package ", "namespace ", "#", "//", "<?", "\"\"\""];

/// `new` with each import of `original` whose name it uses, and neither imports nor defines.
pub(super) fn restore(original: &str, new: &str) -> String {
    let mut pieces = statements(new);
    let original = statements(original);
    let imports: Vec<&str> = original.into_iter().filter(|piece| is_import(piece)).collect();
    for (index, import) in imports.iter().enumerate() {
        let names = names(import);
        let (imported, code): (Vec<&str>, Vec<&str>) =
            pieces.iter().partition(|piece| is_import(piece));
        let imported: Vec<&str> = imported.into_iter().flat_map(identifiers).collect();
        let code: Vec<&str> = code.into_iter().flat_map(identifiers).collect();
        let is_defined = |name: &&str| {
            let defines = |pair: &[&str]| {
                pair[1] == *name && DEFINITIONS.split(' ').any(|keyword| keyword == pair[0])
            };
            imported.contains(name) || code.windows(2).any(defines)
        };
        if names.iter().any(|name| code.contains(name)) && !names.iter().any(is_defined) {
            pieces.insert(position(&pieces, &imports[..index]), import);
        }
    }
    pieces.concat()
}

/// `text` without the imports that bring in only `name`.
pub(super) fn without(text: &str, name: &str) -> String {
    let is_its_import = |piece: &&str| is_import(piece) && names(piece) == [name];
    statements(text).into_iter().filter(|piece| !is_its_import(piece)).collect()
}

/// Where an import goes: after the last of the `earlier` ones, or else at the top of the code.
fn position(pieces: &[&str], earlier: &[&str]) -> usize {
    let is_preamble = |piece: &&&str| {
        piece.trim().is_empty() || PREAMBLES.iter().any(|start| piece.starts_with(start))
    };
    if let Some(last_earlier) = pieces.iter().rposition(|piece| earlier.contains(piece)) {
        return last_earlier + 1;
    }
    let first_import = pieces.iter().position(|piece| is_import(piece));
    first_import.unwrap_or_else(|| pieces.iter().take_while(is_preamble).count())
}

/// The lines of a text, with each import that spans several as one.
fn statements(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (offset, line) in gremio_catalog::markdown::lines(text) {
        let piece = &text[start..offset + line.len()];
        let is_open = piece.matches(['(', '{']).count() > piece.matches([')', '}']).count();
        if !(is_import(piece) && is_open) {
            pieces.push(piece);
            start += piece.len();
        }
    }
    pieces.push(&text[start..]);
    pieces
}

fn is_import(statement: &str) -> bool {
    let is_require = statement.starts_with("const ") && statement.contains("= require(");
    statement.ends_with('\n')
        && (is_require || OPENINGS.iter().any(|word| statement.starts_with(word)))
}

/// The names that an import brings in.
fn names(import: &str) -> Vec<&str> {
    let list = match import.split_once(" import ") {
        Some((_, list)) => list,
        None => import.split(" from ").next().unwrap_or(import),
    };
    let list = list.split("= require(").next().unwrap_or(list);
    let items =
        list.split(',').filter(|item| !item.trim_end().trim_end_matches(';').ends_with('*'));
    items.filter_map(|item| identifiers(item).last()).collect()
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::restore;

    #[test]
    fn an_import_that_is_needed_goes_back_in_its_place() {
        for (original, new, expected) in [
            (
                "import a.B;\nimport a.C;\nimport a.D;\nimport a.E;\n",
                "package p;\n\nimport a.B;\nimport a.E;\n\nclass X { B b; C c; E e; }\n",
                "package p;\n\nimport a.B;\nimport a.C;\nimport a.E;\n\n\
                 class X { B b; C c; E e; }\n",
            ),
            (
                "import re\nfrom x import (\n  a,\n  b,\n)\n",
                "\"\"\"Doc.\"\"\"\n\nre.sub(b)\n",
                "\"\"\"Doc.\"\"\"\n\nimport re\nfrom x import (\n  a,\n  b,\n)\nre.sub(b)\n",
            ),
            (
                "import { a as b } from \"./c.js\";\n",
                "b();\n",
                "import { a as b } from \"./c.js\";\nb();\n",
            ),
            (
                "const fs = require(\"node:fs\");\n",
                "fs.x();\n",
                "const fs = require(\"node:fs\");\nfs.x();\n",
            ),
        ] {
            assert_eq!(restore(original, new), expected);
        }
    }

    #[test]
    fn a_name_that_is_unused_imported_or_defined_gets_none() {
        for new in
            ["y = 1\n", "from z import (\n  Cart,\n)\nCart()\n", "class Cart: pass\n", "c()\n"]
        {
            assert_eq!(restore("from c import Cart\nimport y.*;\n", new), new);
        }
    }
}
