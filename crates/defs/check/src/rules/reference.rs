//! Reads frontmatter as the agentskills.io reference validator does.
//!
//! It cuts the file at the first two `---` wherever they stand, and hands that to StrictYAML, which
//! keeps every scalar as text and refuses much that YAML allows.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_saphyr::granit_parser::{Parser, ScalarStyle, Scanner, StrInput, TokenType};

/// A top-level key with its value.
pub(super) struct Field {
    pub key: String,
    /// The value, unless it is a list or a map.
    pub text: Option<String>,
}

/// Why the validator refuses a file, and what to do about it.
pub(super) struct Refusal {
    pub line: usize,
    pub reason: String,
}

impl Refusal {
    pub fn at(line: usize, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into() }
    }
}

/// A list or a map that is being read.
#[derive(Default)]
struct Block {
    keys: HashSet<String>,
    /// The column of the maps that are its values.
    indent: Option<usize>,
}

/// Reads the frontmatter of the file at `path`, whose decoded content is `text`.
pub(super) fn read(path: &Path, text: &str) -> Result<Vec<Field>, Refusal> {
    let mut start = [0; 3];
    let has_start = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    if !has_start || start != *b"---" {
        let fix = if text.starts_with("---") {
            "save it as UTF-8 without a byte order mark"
        } else {
            "put the frontmatter first"
        };
        return Err(Refusal::at(1, format!("the file does not start with `---`; {fix}")));
    }
    let Some((yaml, _)) = text[3..].split_once("---") else {
        return Err(Refusal::at(1, "the frontmatter never ends; close it with `---`"));
    };
    let is_refused =
        |c: char| (c.is_control() && !"\t\n\u{85}".contains(c)) || "\u{fffe}\u{ffff}".contains(c);
    if let Some(index) = yaml.lines().position(|line| line.contains(is_refused)) {
        return Err(Refusal::at(index + 1, "the frontmatter holds a control character; remove it"));
    }
    if let Some(error) = Parser::new_from_str(yaml).find_map(Result::err) {
        let fix = if yaml.ends_with('\n') {
            "put the value in quotes"
        } else {
            "it ends at the first `---`, even inside a value"
        };
        let reason = format!("the frontmatter is not valid YAML ({}); {fix}", error.info());
        return Err(Refusal::at(error.marker().line(), reason));
    }
    let fields = read_fields(yaml)?;
    if fields.is_empty() {
        return Err(Refusal::at(1, "the frontmatter has no keys; add `name` and `description`"));
    }
    Ok(fields)
}

/// Reads valid YAML, and refuses what StrictYAML does not allow.
fn read_fields(yaml: &str) -> Result<Vec<Field>, Refusal> {
    let mut fields = Vec::<Field>::new();
    let mut open = Vec::<Block>::new();
    let mut is_key = false;
    let mut is_value = false;
    let mut last_end = 0;
    for token in Scanner::new(StrInput::new(yaml)).flatten() {
        let (span, kind) = token.into_parts();
        let refuse = |reason: &str| Err(Refusal::at(span.start.line(), reason));
        let bytes = span.byte_range().unwrap_or(last_end..last_end);
        if has_tab_outside_comments(yaml.get(last_end..bytes.start).unwrap_or_default()) {
            return refuse("a tab stands between values; use spaces");
        }
        last_end = last_end.max(bytes.end);
        let nests = matches!(
            kind,
            TokenType::BlockMappingStart { .. }
                | TokenType::BlockSequenceStart { .. }
                | TokenType::BlockEntry { .. }
        );
        if nests && let Some(field) = fields.last_mut() {
            field.text = None;
        }
        match &kind {
            TokenType::FlowSequenceStart { .. } | TokenType::FlowMappingStart { .. } => {
                return refuse(
                    "`[…]` and `{…}` are refused; put the value in quotes, or write one item a \
                     line",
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
                    && let Some(parent) = open.last_mut()
                    && *parent.indent.get_or_insert(column) != column
                {
                    return refuse("this map is not indented as the one before it; align them");
                }
                open.push(Block::default());
            }
            TokenType::BlockSequenceStart { .. } => open.push(Block::default()),
            TokenType::BlockEnd { .. } => {
                open.pop();
            }
            TokenType::Scalar { value, style, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if is_plain && yaml.get(bytes).is_some_and(|written| written.contains('\t')) {
                    return refuse(
                        "a tab stands in a value; use spaces, or put the value in quotes",
                    );
                }
                if is_key
                    && let Some(block) = open.last_mut()
                    && !block.keys.insert(value.to_string())
                {
                    return refuse("this key is stated twice; keep one");
                }
                if open.len() != 1 {
                    // Only the top level is kept.
                } else if is_key {
                    fields.push(Field { key: value.to_string(), text: Some(String::new()) });
                } else if let Some(Field { text: Some(text), .. }) = fields.last_mut() {
                    *text = value.to_string();
                }
            }
            _ => {}
        }
        is_key = matches!(kind, TokenType::Key { .. });
        is_value = matches!(kind, TokenType::Value { .. });
    }
    Ok(fields)
}

fn has_tab_outside_comments(text: &str) -> bool {
    text.lines().any(|line| line.split('#').next().unwrap_or_default().contains('\t'))
}
