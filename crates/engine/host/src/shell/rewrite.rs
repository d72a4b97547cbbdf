//! Changes the first words of chosen commands in a shell line, and leaves every other byte alone.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use gremio_runtimes::quote;
use tree_sitter::{Node, Parser};

use super::parse::{self, Step, Word};
use super::wrappers::{self, Wrapped};
use super::{MAX_NESTING, joined};

/// One program with its arguments, out of any wrapper such as `timeout`.
pub(crate) struct Command<'a> {
    /// With the line's own variables filled in; `None` for a word that is only known when it runs.
    pub words: Vec<Option<String>>,
    /// Where it runs, if that can be told.
    pub folder: Option<&'a Path>,
    /// The files that the line has redirected output to by then.
    pub written: &'a [PathBuf],
}

pub(crate) struct Edit {
    /// Shell text that takes the place of the first `dropped` words.
    pub prefix: String,
    pub dropped: usize,
    /// A later word, and the path to put there.
    pub moved: Option<(usize, PathBuf)>,
}

type Editor<'a> = &'a mut dyn FnMut(&Command) -> Option<Edit>;
type Changes = Vec<(Range<usize>, String)>;

/// `variables` are set for the whole line.
pub(crate) fn rewrite(
    line: &str,
    places: &Places,
    variables: &[(String, String)],
    edit: Editor,
) -> String {
    let variables = variables.iter().cloned().collect();
    let folder = Some(places.cwd.clone());
    Rewriter { home: &places.home, folder, variables, written: Vec::new(), edit }.line(line, 0)
}

struct Rewriter<'a, 'b> {
    home: &'a Path,
    folder: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    written: Vec<PathBuf>,
    edit: Editor<'b>,
}

impl Rewriter<'_, '_> {
    fn line(&mut self, line: &str, nesting: usize) -> String {
        let mut spans = spans(line).into_iter();
        let mut outer = Vec::new();
        let mut changes = Vec::new();
        for step in parse::parse(line, self.home).steps {
            match step {
                Step::Command { assignments, words } if words.is_empty() => {
                    for assignment in &assignments {
                        self.assign(assignment);
                    }
                }
                Step::Command { words, .. } => {
                    let spans = spans.next().unwrap_or_default();
                    self.command(&words, &spans, nesting, &mut changes);
                }
                Step::Write(word) => {
                    let path = self.folder.as_ref().map(|folder| folder.join(&word.text));
                    self.written.extend(path);
                }
                Step::EnterSubshell => outer.push(self.folder.clone()),
                Step::LeaveSubshell => self.folder = outer.pop().flatten(),
                Step::Read(_) | Step::Unknown(_) => {}
            }
        }
        changes.sort_by_key(|(span, _)| (span.start, span.end));
        let mut text = String::new();
        let mut copied = 0;
        for (span, new) in changes {
            // A change inside a word that was replaced has nothing left to apply to.
            if let Some(kept) = line.get(copied..span.start) {
                text.extend([kept, &new]);
                copied = span.end;
            }
        }
        text + &line[copied..]
    }

    fn command(
        &mut self,
        words: &[Word],
        spans: &[Range<usize>],
        nesting: usize,
        changes: &mut Changes,
    ) {
        let Some((name, arguments)) = words.split_first().filter(|_| nesting <= MAX_NESTING) else {
            return;
        };
        let program = name.text.rsplit('/').next().unwrap_or_default();
        let inner = match wrappers::unwrap(program, arguments) {
            Wrapped::Transparent(inner) => vec![inner],
            Wrapped::Commands(all) => all,
            Wrapped::Line(line) => {
                let folder = self.folder.clone();
                let new = self.line(&line, nesting + 1);
                self.folder = folder;
                let alone = words.iter().position(|word| word.text == line).map(|at| at..at + 1);
                let tail = || {
                    (1..words.len())
                        .map(|at| at..words.len())
                        .find(|range| joined(&words[range.clone()]) == line)
                };
                let held =
                    alone.or_else(tail).and_then(|range| spans.get(range)).filter(|_| new != line);
                let texts = [quote(&new)].into_iter().chain(std::iter::repeat(String::new()));
                return changes.extend(held.unwrap_or_default().iter().cloned().zip(texts));
            }
            Wrapped::Unknown => return,
            Wrapped::Nothing => return self.simple(words, spans, changes),
        };
        for inner in inner {
            let at = words.iter().position(|word| std::ptr::eq(word, inner.as_ptr()));
            let spans = at.and_then(|at| spans.get(at..)).unwrap_or_default();
            self.command(inner, spans, nesting + 1, changes);
        }
    }

    fn simple(&mut self, words: &[Word], spans: &[Range<usize>], changes: &mut Changes) {
        match words[0].text.as_str() {
            "export" | "readonly" | "local" | "declare" => {
                return words[1..].iter().for_each(|word| self.assign(&word.text));
            }
            "cd" | "pushd" | "popd" => {
                let target =
                    words[1..].iter().find(|word| word.text == "-" || !word.text.starts_with('-'));
                let target = match target {
                    None if words[0].text == "cd" => Some(self.home.display().to_string()),
                    target => {
                        target.and_then(|target| self.value(target)).filter(|target| target != "-")
                    }
                };
                self.folder = target.and_then(|target| {
                    if target.starts_with('/') {
                        Some(target.into())
                    } else {
                        Some(self.folder.as_ref()?.join(target))
                    }
                });
                return;
            }
            _ => {}
        }
        let words = words.iter().take(spans.len()).map(|word| self.value(word)).collect();
        let command = Command { words, folder: self.folder.as_deref(), written: &self.written };
        let Some((edit, first)) = (self.edit)(&command).zip(spans.first()) else { return };
        changes.push((first.start..first.start, edit.prefix + " "));
        changes.extend(spans[..edit.dropped].iter().map(|span| (span.clone(), String::new())));
        changes.extend(
            edit.moved.map(|(at, path)| (spans[at].clone(), quote(&path.to_string_lossy()))),
        );
    }

    fn assign(&mut self, assignment: &str) {
        let Some((name, written)) = assignment.split_once('=') else { return };
        let value = match parse::parse(&format!(": {written}"), self.home).steps.first() {
            Some(Step::Command { words, .. }) if words.len() == 2 => self.value(&words[1]),
            _ => None,
        };
        self.variables.remove(name);
        self.variables.extend(value.map(|value| (name.into(), value)));
    }

    fn value(&self, word: &Word) -> Option<String> {
        if word.is_literal {
            return Some(word.text.clone());
        }
        let mut parts = word.text.split('$');
        let mut text = parts.next()?.to_string();
        for part in parts {
            let end = part.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(part.len());
            let (name, rest) = match part.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => part.split_at(end),
            };
            let folder =
                self.folder.as_ref().filter(|_| name == "PWD").and_then(|folder| folder.to_str());
            text.extend([self.variables.get(name).map(String::as_str).or(folder)?, rest]);
        }
        Some(text).filter(|text| !text.contains(['*', '?', '[', '{', '(', '`']))
    }
}

/// Where in `line` the words of each command lie, in the order of [`parse::parse`]'s commands.
fn spans(line: &str) -> Vec<Vec<Range<usize>>> {
    // The parser sees the line without its continuations.
    let (joined, cuts) = parse::join_lines(line);
    let original = |node: Node| {
        let Range { start, end } = node.byte_range();
        let end = end + 2 * cuts.partition_point(|cut| *cut < end);
        (start + 2 * cuts.partition_point(|cut| *cut <= start)).min(end)..end
    };
    let mut parser = Parser::new();
    let language = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok();
    let Some(tree) = language.and_then(|()| parser.parse(joined, None)) else {
        return Vec::new();
    };
    let mut all = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        if node.is_named()
            && ["command", "declaration_command", "unset_command"].contains(&node.kind())
        {
            let mut words: Vec<Node> = node.child_by_field_name("name").into_iter().collect();
            words.extend(node.children_by_field_name("argument", &mut node.walk()));
            all.push(words.into_iter().map(original).collect());
        }
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev());
    }
    all
}
