//! Reads the assignments of a `.env` file.
//!
//! Each dotenv library has a dialect of its own and rejects some lines of the others. A rejected
//! line would be a secret that goes unmasked, so this takes any line with a name and a value.

use std::path::Path;

use gremio_catalog::is_env_file;

/// These are read without a question, since they are mostly settings.
const OTHER_NAMES: [&str; 5] = [".envrc", ".npmrc", ".yarnrc.yml", ".pypirc", ".dev.vars"];

/// Whether the secrets that a file assigns are masked.
pub(crate) fn holds_secrets(file: &Path) -> bool {
    is_env_file(file) || OTHER_NAMES.iter().any(|name| file.ends_with(name))
}

/// Names and values, with each value as it is written between its quotes.
pub(super) fn assignments(text: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let line_length = rest.find('\n').map_or(rest.len(), |end| end + 1);
        let mut length = line_length;
        if let Some((name, value_start)) = name_in(&rest[..line_length]) {
            let (value, value_length) = value_at(&rest[value_start..]);
            found.push((name, value));
            length = length.max(value_start + value_length);
        }
        rest = &rest[length..];
    }
    found
}

/// The name that a line assigns to, and where its value starts. People keep old keys in comments,
/// so those count too.
fn name_in(line: &str) -> Option<(&str, usize)> {
    // Npm puts a registry's address before the name.
    let unscoped = line.strip_prefix("//").and_then(|scoped| scoped.split_once("/:"));
    let (left, right) = unscoped.map_or(line, |(_, rest)| rest).split_once(['=', ':'])?;
    let name = left.trim_start_matches(['#', ' ', '\t']).trim_start_matches("export ").trim();
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c));
    let value_start = line.len() - right.trim_start_matches([' ', '\t']).len();
    (is_name && !name.is_empty()).then_some((name, value_start))
}

/// The value at the start of `text`, and how much of `text` it takes up.
fn value_at(text: &str) -> (&str, usize) {
    if let Some(quote) = text.chars().next().filter(|c| "\"'`".contains(*c))
        && let Some(length) = quoted_length(&text[1..], quote)
    {
        return (&text[1..=length], length + 2);
    }
    let line = text.lines().next().unwrap_or_default();
    let value = line.split(" #").next().unwrap_or_default();
    (value.trim_matches([' ', '\t', '"', '\'']), line.len())
}

/// `None` if the quote is never closed, or is "closed" by the one that opens a later value.
fn quoted_length(text: &str, quote: char) -> Option<usize> {
    let is_escaped = |position: usize| quote == '"' && text[..position].ends_with('\\');
    let (length, _) = text.match_indices(quote).find(|(position, _)| !is_escaped(*position))?;
    let after = text[length + 1..].lines().next().unwrap_or_default().trim();
    let ends_line = after.is_empty() || after.starts_with('#');
    (ends_line || !text[..length].contains('\n')).then_some(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_dialects_lines_are_read() {
        let text = "A=1 # why\r\nexport B = 'x y' \n# C=old\nnot a line\nD=\"one\ntwo\"\nE: yaml\n\
                    F=\"unclosed\nG=\"a\\\"b\"\nH=\nI=''\n";
        let expected = [
            ("A", "1"),
            ("B", "x y"),
            ("C", "old"),
            ("D", "one\ntwo"),
            ("E", "yaml"),
            ("F", "unclosed"),
            ("G", "a\\\"b"),
            ("H", ""),
            ("I", ""),
        ];
        assert_eq!(assignments(text), expected);
    }

    #[test]
    fn no_text_makes_it_fail_or_lose_a_later_line() {
        let mut random = fastrand::Rng::with_seed(18);
        let pieces = ["A", "=", ":", "\"", "'", "\\", "\n", " ", "#", "ñ", "\r"];
        for _ in 0..2000 {
            let noise: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let text = format!("{noise}\nLAST=\"value\"\n");
            assert_eq!(assignments(&text).last(), Some(&("LAST", "value")), "{text:?}");
        }
    }
}
