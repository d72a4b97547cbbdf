//! Reads frontmatter as the agentskills.io reference validator does.
//!
//! It cuts the file at the first two `---` wherever they stand, and hands that to StrictYAML, which
//! keeps every scalar as text and refuses much that YAML allows.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use serde_saphyr::granit_parser::{Parser, ScalarStyle, Scanner, StrInput, TokenType};

/// A top-level key and its text; `None` for a list or a map.
pub(super) type Entry = (String, Option<String>);

/// A list or a map that is being read.
#[derive(Default)]
struct Block {
    keys: HashSet<String>,
    /// The column of the maps that are its values.
    indent: Option<usize>,
}

/// Fails with the line and the reason.
pub(super) fn read(path: &Path, text: &str) -> Result<Vec<Entry>, (usize, String)> {
    let mut start = [0; 3];
    let is_plain = std::fs::File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok();
    if !is_plain || start != *b"---" {
        let fix = if text.starts_with("---") {
            "save it as UTF-8 without a byte order mark"
        } else {
            "put the frontmatter first"
        };
        return Err((1, format!("the file does not start with `---`; {fix}")));
    }
    let unclosed = || (1, "the frontmatter never ends; close it with `---`".into());
    let (yaml, _) = text[3..].split_once("---").ok_or_else(unclosed)?;
    let is_refused =
        |c: char| (c.is_control() && !"\t\n\u{85}".contains(c)) || "\u{fffe}\u{ffff}".contains(c);
    if let Some(index) = yaml.lines().position(|line| line.contains(is_refused)) {
        return Err((index + 1, "the frontmatter holds a control character; remove it".into()));
    }
    if let Some(error) = Parser::new_from_str(yaml).find_map(Result::err) {
        let is_cut = !yaml.ends_with('\n');
        let fix = if is_cut {
            "it ends at the first `---`, even inside a value"
        } else {
            "put the value in quotes"
        };
        return Err((
            error.marker().line(),
            format!("the frontmatter is not valid YAML ({}); {fix}", error.info()),
        ));
    }
    entries(yaml)
}

fn entries(yaml: &str) -> Result<Vec<Entry>, (usize, String)> {
    let mut entries = Vec::<Entry>::new();
    let mut open = Vec::<Block>::new();
    let mut is_key = false;
    let mut is_value = false;
    let mut last_end = 0;
    for token in Scanner::new(StrInput::new(yaml)).flatten() {
        let (span, kind) = token.into_parts();
        let refuse = |reason: &str| Err((span.start.line(), reason.to_string()));
        let bytes = span.byte_range().unwrap_or(last_end..last_end);
        let between = yaml.get(last_end..bytes.start).unwrap_or_default();
        if between.lines().any(|line| line.split('#').next().is_some_and(|it| it.contains('\t'))) {
            return refuse("a tab stands between values; use spaces");
        }
        last_end = last_end.max(bytes.end);
        let nests = matches!(
            kind,
            TokenType::BlockMappingStart { .. }
                | TokenType::BlockSequenceStart { .. }
                | TokenType::BlockEntry { .. }
        );
        if let Some((_, value)) = entries.last_mut().filter(|_| nests) {
            *value = None;
        }
        match &kind {
            TokenType::FlowSequenceStart { .. } | TokenType::FlowMappingStart { .. } => {
                return refuse(
                    "`[…]` and `{…}` are refused; put the value in quotes, or write one item a line",
                );
            }
            TokenType::Anchor { .. } | TokenType::Alias { .. } | TokenType::Tag { .. } => {
                return refuse(
                    "YAML's anchors, aliases and tags are refused; put the value in quotes",
                );
            }
            TokenType::BlockMappingStart { .. } => {
                let column = span.start.col();
                if is_value
                    && open.last_mut().is_some_and(|it| *it.indent.get_or_insert(column) != column)
                {
                    return refuse("this map is not indented as the one before it; align them");
                }
                open.push(Block::default());
            }
            TokenType::BlockSequenceStart { .. } => open.push(Block::default()),
            TokenType::BlockEnd { .. } => drop(open.pop()),
            TokenType::Scalar { value, style, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if is_plain && yaml.get(bytes).is_some_and(|it| it.contains('\t')) {
                    return refuse(
                        "a tab stands in a value; use spaces, or put the value in quotes",
                    );
                }
                if is_key && open.last_mut().is_some_and(|it| !it.keys.insert(value.to_string())) {
                    return refuse("this key is stated twice; keep one");
                }
                match entries.last_mut() {
                    _ if open.len() != 1 => {}
                    _ if is_key => entries.push((value.to_string(), Some(String::new()))),
                    Some((_, Some(text))) => *text = value.to_string(),
                    _ => {}
                }
            }
            _ => {}
        }
        is_key = matches!(kind, TokenType::Key { .. });
        is_value = matches!(kind, TokenType::Value { .. });
    }
    if entries.is_empty() {
        Err((1, "the frontmatter has no keys; add `name` and `description`".into()))
    } else {
        Ok(entries)
    }
}
