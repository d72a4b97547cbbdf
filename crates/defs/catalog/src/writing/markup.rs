//! Generated files as text, in which a person's words can never become syntax.

use std::path::Path;

use serde_json::{Map, Value};

use crate::exported::MARK;

/// The keys of some frontmatter, or of an entry in settings, in order.
pub type Keys = Map<String, Value>;

/// The entries of a JSON object, less those that are null or an empty table.
pub fn keys(object: Value) -> Keys {
    let Value::Object(mut keys) = object else { return Keys::new() };
    keys.retain(|_, value| !value.is_null() && !value.as_object().is_some_and(Map::is_empty));
    keys
}

/// `None` for an empty list, so that [`keys`] leaves its key out.
pub fn unless_empty(list: &[String]) -> Option<&[String]> {
    if list.is_empty() { None } else { Some(list) }
}

/// The text of the comment that marks a file as generated from `source`. The path is as it is on
/// disk, but for what could end the comment or the frontmatter, or import a file.
pub fn mark(source: &Path) -> String {
    let mut shown = String::new();
    for c in source.to_string_lossy().chars() {
        let is_syntax = match c {
            '-' => shown.ends_with("--"),
            '@' => shown.is_empty() || shown.ends_with(' '),
            '<' | '>' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => true,
            c => c.is_control() || (c.is_whitespace() && c != ' '),
        };
        if is_syntax {
            shown.extend(c.escape_unicode());
        } else {
            shown.push(c);
        }
    }
    format!("{MARK} from {shown}. Edit that file.")
}

/// A generated Markdown file with frontmatter.
pub fn markdown(source: &Path, yaml: &str, body: &str) -> String {
    format!("---\n# {}\n{yaml}---\n\n{body}\n", mark(source))
}

/// A generated Markdown file that can have no frontmatter.
pub(crate) fn plain(source: &Path, body: &str) -> String {
    format!("<!-- {} -->\n\n{body}\n", mark(source))
}
