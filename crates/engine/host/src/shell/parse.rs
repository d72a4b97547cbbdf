//! From tree-sitter's syntax tree to a flat list of commands and redirections.

use std::path::Path;

use gremio_catalog::markdown;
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

impl Word {
    /// Whether the files that it names can be told before the line runs.
    pub fn is_known(&self) -> bool {
        self.is_literal || self.is_pattern
    }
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
}

/// `line` without its continuations, and the offsets in that text at which they stood. Bash joins
/// these lines before it splits words; the grammar would split a word at one.
pub(super) fn join_lines(line: &str) -> (String, Vec<usize>) {
    let mut joined = String::new();
    let mut cuts = Vec::new();
    for part in line.split_inclusive('\n') {
        let is_escaped = |text: &&str| (text.len() - text.trim_end_matches('\\').len()) % 2 == 1;
        let continued = part.strip_suffix("\\\n").filter(|text| !is_escaped(text));
        joined += continued.unwrap_or(part);
        cuts.extend(continued.map(|_| joined.len()));
    }
    (joined, cuts)
}

pub(super) fn parse(written: &str, home: &Path) -> Parsed {
    let (line, cuts) = &join_lines(written);
    let mut parser = Parser::new();
    let tree = parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()
        .and_then(|()| parser.parse(line, None));
    let Some(tree) = tree else {
        return Parsed { steps: vec![Step::Unknown(line.into())], ..Parsed::default() };
    };
    let root = tree.root_node();
    let source = Source { written, line, cuts, home };
    let last = root.children(&mut root.walk()).filter(|node| node.kind() != "comment").last();
    let mut parsed = Parsed {
        ends_in_background: last.is_some_and(|node| node.kind() == "&"),
        ..Parsed::default()
    };
    let mut is_misread = root.has_error();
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
        is_misread |= source.is_misread(node);
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev().map(|child| Some((child, node.kind()))));
    }
    if is_misread {
        parsed.steps.insert(0, Step::Unknown(written.into()));
    }
    parsed
}

struct Source<'a> {
    written: &'a str,
    /// What the grammar was given, and where that was cut, as [`join_lines`] returns them.
    line: &'a str,
    cuts: &'a [usize],
    home: &'a Path,
}

impl Source<'_> {
    fn text(&self, node: Node) -> &str {
        self.line.get(node.byte_range()).unwrap_or_default()
    }

    /// Whether bash would end `node` somewhere else, and so run what the tree holds as mere text.
    fn is_misread(&self, node: Node) -> bool {
        let was_joined = || self.cuts_to(node.start_byte()) < self.cuts_to(node.end_byte());
        let has_gap = |with: &[char]| {
            let children: Vec<Node> = node.children(&mut node.walk()).collect();
            let gap = |pair: &[Node]| self.line.get(pair[0].end_byte()..pair[1].start_byte());
            children.windows(2).filter_map(gap).any(|gap| gap.contains(with))
        };
        match node.kind() {
            // A backslash continues neither a comment, nor one in the script of `sh -c '…'`.
            "comment" => was_joined(),
            "raw_string" => {
                was_joined() && ["#", "<<"].iter().any(|mark| self.text(node).contains(mark))
            }
            "heredoc_redirect" => self.ends_as_in_bash(node) != Some(true),
            // When a part is missing, the grammar reads on past the end of a word or a line.
            "word" => self.text(node).contains('\n'),
            "simple_expansion" => self.text(node).trim_start().contains(char::is_whitespace),
            "variable_assignment" | "concatenation" | "translated_string" => {
                has_gap(&[' ', '\t', '\n'])
            }
            "command"
            | "declaration_command"
            | "unset_command"
            | "file_redirect"
            | "herestring_redirect"
            | "redirected_statement" => has_gap(&['\n']),
            _ => false,
        }
    }

    fn cuts_to(&self, offset: usize) -> usize {
        self.cuts.partition_point(|cut| *cut <= offset)
    }

    /// A here-document ends at the first line that is its delimiter and nothing more.
    fn ends_as_in_bash(&self, heredoc: Node) -> Option<bool> {
        let children: Vec<Node> = heredoc.children(&mut heredoc.walk()).collect();
        let child = |kind| children.iter().copied().find(|child| child.kind() == kind);
        let start = child("heredoc_start")?;
        let end = child("heredoc_end")?;
        let delimiter = self.text(start).replace(['\'', '"', '\\'], "");
        let from = start.end_byte() + self.line.get(start.end_byte()..)?.find('\n')?;
        let last = end.end_byte().checked_sub(1)?;
        // Under a quoted delimiter, no lines are joined.
        let as_written = |offset: usize| offset + 2 * self.cuts_to(offset);
        let (text, from, last) = if delimiter == self.text(start) {
            (self.line, from + 1, last)
        } else {
            (self.written, as_written(from) + 1, as_written(last))
        };
        let tabs: &[char] = if child("<<-").is_some() { &['\t'] } else { &[] };
        let (at, line) = markdown::lines(text.get(from..)?)
            .find(|(_, line)| line.trim_end_matches('\n').trim_start_matches(tabs) == delimiter)?;
        Some(from + at + line.trim_end_matches('\n').len() == last + 1)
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
                    .filter(|destination| destination.kind() != "process_substitution")?;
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
                let start = self.text(child("heredoc_start")?);
                let body = child("heredoc_body")?;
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
            .filter(|child| child.kind() == "variable_assignment")
            .map(|child| self.text(*child).into());
        let mut words: Vec<Node> = node.child_by_field_name("name").into_iter().collect();
        words.extend(node.children_by_field_name("argument", &mut node.walk()));
        // In `rm >log -rf x`, the grammar takes the last two words for more of the redirection.
        let mut owner = node;
        while let Some(parent) = owner.parent().filter(|parent| {
            ["pipeline", "list", "negated_command"].contains(&parent.kind())
                && parent.end_byte() == node.end_byte()
        }) {
            owner = parent;
        }
        let statement = owner.parent().filter(|parent| parent.kind() == "redirected_statement");
        for redirect in statement.iter().flat_map(|parent| {
            parent.children_by_field_name("redirect", &mut parent.walk()).collect::<Vec<_>>()
        }) {
            words.extend(
                redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1),
            );
            words.extend(redirect.children_by_field_name("argument", &mut redirect.walk()));
        }
        Step::Command {
            assignments: assignments.collect(),
            words: words.into_iter().map(|word| self.word(word)).collect(),
        }
    }

    fn word(&self, node: Node) -> Word {
        let written = self.text(node);
        let home = self.home.to_string_lossy();
        let (mut text, mut rest) =
            match written.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
            {
                Some(rest) => (home.to_string(), rest),
                None => (String::new(), written),
            };
        let mut quote = None;
        let mut expands = false;
        let mut has_wildcards = false;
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
                    if let Some(after) = after_home.filter(|after| {
                        !after.starts_with(|c: char| c.is_alphanumeric() || c == '_')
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
