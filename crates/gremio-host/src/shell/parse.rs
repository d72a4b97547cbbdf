//! From tree-sitter's syntax tree to a flat list of commands and redirections.

use std::path::Path;

use tree_sitter::{Node, Parser};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word {
    /// Without quotes and escapes, and with `~` and `$HOME` filled in.
    pub text: String,
    /// Whether `text` is exactly what the program gets.
    pub is_literal: bool,
    /// Whether wildcards are all that stand between it and that.
    pub is_pattern: bool,
}

#[derive(Debug)]
pub(super) enum Step {
    Command {
        assignments: Vec<String>,
        words: Vec<Word>,
    },
    Read(Word),
    Write(Word),
    EnterSubshell,
    LeaveSubshell,
    /// Text that may run something, and that the parser cannot vouch for.
    Unknown(String),
}

#[derive(Default)]
pub(super) struct Parsed {
    pub steps: Vec<Step>,
    pub ends_in_background: bool,
    pub starts_jobs: bool,
}

pub(super) fn parse(line: &str, home: &Path) -> Parsed {
    // Bash joins these lines before it splits words; the grammar would split a word at one.
    let line = &line.replace("\\\n", "");
    let mut parser = Parser::new();
    let tree = parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()
        .and_then(|()| parser.parse(line, None));
    let Some(tree) = tree else {
        return Parsed { steps: vec![Step::Unknown(line.into())], ..Parsed::default() };
    };
    let (root, source) = (tree.root_node(), Source { line, home });
    let last = root.children(&mut root.walk()).filter(|node| node.kind() != "comment").last();
    let mut parsed = Parsed {
        ends_in_background: last.is_some_and(|node| node.kind() == "&"),
        ..Parsed::default()
    };
    if root.has_error() {
        parsed.steps.push(Step::Unknown(line.into()));
    }
    // An explicit stack, since the line decides how deep the tree is.
    let mut pending = vec![Some((root, ""))];
    while let Some(next) = pending.pop() {
        let Some((node, parent)) = next else {
            parsed.steps.push(Step::LeaveSubshell);
            continue;
        };
        if ["subshell", "command_substitution", "process_substitution"].contains(&node.kind()) {
            parsed.steps.push(Step::EnterSubshell);
            pending.push(None);
        }
        parsed.steps.extend(source.step(node, parent));
        parsed.starts_jobs |= node.kind() == "&";
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev().map(|child| Some((child, node.kind()))));
    }
    parsed
}

struct Source<'a> {
    line: &'a str,
    home: &'a Path,
}

impl Source<'_> {
    fn text(&self, node: Node) -> &str {
        self.line.get(node.byte_range()).unwrap_or_default()
    }

    fn step(&self, node: Node, parent: &str) -> Option<Step> {
        let text = self.text(node);
        match node.kind() {
            _ if !node.is_named() => None,
            "command" => Some(self.command(node)),
            "declaration_command" | "unset_command" => {
                let words = text.split_whitespace().map(|text| Word {
                    text: text.into(),
                    is_literal: true,
                    is_pattern: false,
                });
                Some(Step::Command { assignments: Vec::new(), words: words.collect() })
            }
            "variable_assignment" if !["command", "declaration_command"].contains(&parent) => {
                Some(Step::Command { assignments: vec![text.into()], words: Vec::new() })
            }
            "file_redirect" => {
                let target = node
                    .child_by_field_name("destination")
                    .filter(|it| it.kind() != "process_substitution")?;
                let operator = text.get(..target.start_byte() - node.start_byte())?.trim();
                let word = self.word(target);
                let duplicates = operator.ends_with('&')
                    && word.text.chars().all(|c| c.is_ascii_digit() || c == '-');
                (!duplicates).then(|| {
                    if operator.contains('>') { Step::Write(word) } else { Step::Read(word) }
                })
            }
            // The grammar misses some substitutions, such as backticks in a here-document.
            "word" | "string_content" | "regex" | "extglob_pattern" if hides_command(text) => {
                Some(Step::Unknown(text.into()))
            }
            "heredoc_redirect" => {
                let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
                let child = |kind| children.iter().copied().find(|child| child.kind() == kind);
                let (start, body) = (self.text(child("heredoc_start")?), child("heredoc_body")?);
                let parts: Vec<Node> = body.named_children(&mut body.walk()).collect();
                let parsed = parts.iter().filter(|part| part.kind() != "heredoc_content");
                let unparsed = parsed.fold(self.text(body).to_string(), |rest, part| {
                    rest.replacen(self.text(*part), "", 1)
                });
                (!start.contains(['\'', '"', '\\']) && hides_command(&unparsed))
                    .then(|| Step::Unknown(self.text(body).into()))
            }
            // Inside backticks, escaped backticks nest.
            "command_substitution" if text.starts_with('`') && text.contains("\\`") => {
                Some(Step::Unknown(text.into()))
            }
            _ => None,
        }
    }

    fn command(&self, node: Node) -> Step {
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        let assignments = children
            .iter()
            .filter(|it| it.kind() == "variable_assignment")
            .map(|it| self.text(*it).into());
        let mut words: Vec<Node> = node.child_by_field_name("name").into_iter().collect();
        words.extend(node.children_by_field_name("argument", &mut node.walk()));
        // In `rm >log -rf x`, the grammar takes the last two words for more of the redirection.
        let mut owner = node;
        while let Some(parent) = owner.parent().filter(|it| {
            ["pipeline", "list", "negated_command"].contains(&it.kind())
                && it.end_byte() == node.end_byte()
        }) {
            owner = parent;
        }
        let statement = owner.parent().filter(|parent| parent.kind() == "redirected_statement");
        for redirect in statement.iter().flat_map(|it| {
            it.children_by_field_name("redirect", &mut it.walk()).collect::<Vec<_>>()
        }) {
            words.extend(
                redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1),
            );
            words.extend(redirect.children_by_field_name("argument", &mut redirect.walk()));
        }
        Step::Command {
            assignments: assignments.collect(),
            words: words.into_iter().map(|it| self.word(it)).collect(),
        }
    }

    fn word(&self, node: Node) -> Word {
        let (written, home) = (self.text(node), self.home.to_string_lossy());
        let (mut text, mut rest) =
            match written.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/')) {
                Some(rest) => (home.to_string(), rest),
                None => (String::new(), written),
            };
        let (mut quote, mut expands, mut has_wildcards) = (None, false, false);
        while let Some(character) = rest.chars().next() {
            let after_home = ["${HOME}", "$HOME"].iter().find_map(|name| rest.strip_prefix(name));
            rest = &rest[character.len_utf8()..];
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (Some('\''), _) => text.push(character),
                (None, '\'' | '"') => quote = Some(character),
                (_, '\\') => {
                    let escaped = rest
                        .chars()
                        .next()
                        .filter(|next| quote.is_none() || "$`\"\\".contains(*next));
                    text.push(escaped.unwrap_or('\\'));
                    rest = &rest[escaped.map_or(0, char::len_utf8)..];
                }
                (_, '$')
                    if let Some(after) = after_home.filter(|it| {
                        !it.starts_with(|c: char| c.is_alphanumeric() || c == '_')
                    }) =>
                {
                    text += &home;
                    rest = after;
                }
                _ => {
                    expands |= (character == '$' && !rest.is_empty()) || character == '`';
                    expands |= quote.is_none()
                        && (character == '(' || (character == '{' && rest.contains([',', '.'])));
                    has_wildcards |= quote.is_none()
                        && ("*?".contains(character) || (character == '[' && rest.contains(']')));
                    text.push(character);
                }
            }
        }
        Word { text, is_literal: !expands && !has_wildcards, is_pattern: has_wildcards && !expands }
    }
}

fn hides_command(text: &str) -> bool {
    let unescaped = text.replace("\\\\", "").replace("\\`", "").replace("\\$", "");
    unescaped.contains('`') || unescaped.contains("$(")
}
