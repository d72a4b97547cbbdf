//! One thing that happened in a thread, and how it is drawn.

use gremio_agent::Change;
use gremio_catalog::contract::{Finding, PassFail};
use gremio_sys::text::count;
use gremio_widgets::{Line, Markdown, diff, highlight};

use crate::look::{Look, brief};

/// The most lines of each kind that a folded cell shows.
const MESSAGE_LINES: usize = 14;
const DIFF_LINES: usize = 40;
const LAST_LINES: usize = 4;
const OUTPUT_LINES: usize = 40;

#[derive(Clone, Debug)]
pub enum Cell {
    /// A person's message.
    Said(String),
    /// A reply, in Markdown.
    Text(String),
    Thought(String),
    Call(Call),
    /// A person's own command.
    Ran {
        command: String,
        output: String,
        is_error: bool,
    },
    /// A skill, doc, file or app that joined the thread.
    Joined {
        kind: &'static str,
        name: String,
        by: String,
        tokens: Option<u64>,
    },
    /// The result of the `todo` tool.
    Todo(String),
    Subagent {
        agent: String,
        task: String,
        outcome: String,
    },
    Verdict {
        agent: String,
        verdict: PassFail,
        findings: Vec<Finding>,
    },
    Note(Tone, String),
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub tool: String,
    pub summary: String,
    pub output: String,
    pub is_error: bool,
    pub change: Option<Change>,
    /// Whether a person has already seen its diff, on approving it.
    pub was_shown: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Aside,
    Plain,
    Warning,
    Error,
}

impl Cell {
    /// Neighbours that are both brief have no empty line between them.
    pub fn is_brief(&self) -> bool {
        matches!(
            self,
            Self::Call(_)
                | Self::Joined { .. }
                | Self::Subagent { .. }
                | Self::Note(Tone::Aside | Tone::Warning, _)
        )
    }

    /// Unless `whole`, calls are folded to a line and what is long is cut.
    pub fn lines(&self, look: Look, whole: bool) -> Vec<Line> {
        let theme = look.theme;
        let limited = |lines, limit| if whole { lines } else { first(lines, limit, look) };
        match self {
            Self::Said(text) => {
                limited(look.beside(("› ", theme.accent), text, theme.bold), MESSAGE_LINES)
            }
            Self::Text(text) => Markdown::render(theme, look.width, text),
            Self::Thought(text) if whole => look.plain(text.trim(), theme.dim.italic()),
            Self::Thought(_) => Vec::new(),
            Self::Call(call) => call.lines(look, whole),
            Self::Ran { command, output, is_error } => {
                let mark = ("! ", if *is_error { theme.bad } else { theme.accent });
                let output =
                    output.lines().map(|line| Line::from(crate::look::span(line, theme.text)));
                [look.beside(mark, command, theme.bold), limited(output.collect(), OUTPUT_LINES)]
                    .concat()
            }
            Self::Joined { kind, name, by, tokens } => {
                let tokens = tokens
                    .map(|tokens| format!(" · ~{} tokens", brief(tokens)))
                    .unwrap_or_default();
                let head = [("◆ ", theme.accent), (*kind, theme.bold), (" ", theme.text)];
                vec![look.folded(&head, name, &[(&format!(" · {by}{tokens}"), theme.dim)])]
            }
            Self::Todo(list) => checklist(list, look),
            Self::Subagent { agent, task, outcome } => {
                let head = [("▸ ", theme.accent), (agent.as_str(), theme.bold), (" ", theme.text)];
                vec![look.folded(&head, task, &[(&format!(" · {outcome}"), theme.dim)])]
            }
            Self::Verdict { agent, verdict, findings } => {
                let (word, style) = match verdict {
                    PassFail::Pass => (" PASS ", theme.good),
                    PassFail::Fail => (" FAIL ", theme.bad),
                };
                let total = if findings.is_empty() {
                    String::new()
                } else {
                    format!(" · {}", count(findings.len(), "finding"))
                };
                let mut lines = vec![look.line(&[
                    (word, style.bold().reversed()),
                    (&format!(" {agent}{total}"), theme.dim),
                ])];
                for Finding { file, start, end, description } in findings {
                    let end = if end > start { format!("-{end}") } else { String::new() };
                    lines.extend(look.beside(
                        ("  ", theme.text),
                        &format!("{file}:{start}{end}"),
                        theme.code,
                    ));
                    lines.extend(look.beside(("    ", theme.text), description, theme.text));
                }
                lines
            }
            Self::Note(Tone::Aside, text) => look.beside(("· ", theme.dim), text, theme.dim),
            Self::Note(Tone::Plain, text) => look.plain(text, theme.text),
            Self::Note(Tone::Warning, text) => {
                look.beside(("warning: ", theme.warning), text, theme.text)
            }
            Self::Note(Tone::Error, text) => look.beside(("error: ", theme.bad), text, theme.text),
        }
    }
}

impl Call {
    /// Whether it puts a question to the person, which is shown in its place.
    pub fn asks(&self) -> bool {
        matches!(self.tool.as_str(), "question" | "present_plan")
    }

    fn lines(&self, look: Look, whole: bool) -> Vec<Line> {
        let theme = look.theme;
        let (mark, mark_style) =
            if self.is_error { ("✗ ", theme.bad) } else { ("● ", theme.good) };
        let patch = self.change.as_ref().and_then(|change| change.patch.as_deref());
        let signed =
            |sign| patch.unwrap_or_default().lines().filter(|line| line.starts_with(sign)).count();
        let size = match (patch, self.output.lines().count()) {
            (Some(_), _) => format!(" · +{} -{}", signed('+'), signed('-')),
            (None, lines @ 2..) if !self.is_error => format!(" · {lines} lines"),
            _ => String::new(),
        };
        let head = [(mark, mark_style), (self.tool.as_str(), theme.bold), (" ", theme.text)];
        let mut lines = if whole {
            look.beside((&format!("{mark}{} ", self.tool), theme.bold), &self.summary, theme.text)
        } else {
            vec![look.folded(&head, &self.summary, &[(&size, theme.dim)])]
        };
        let said = |text: &str| look.beside(("  ", theme.dim), text, theme.dim);
        match &self.change {
            Some(change) if whole => lines.extend(change_lines(change, look)),
            Some(Change { patch: Some(patch), .. }) if !self.was_shown => {
                // Only what will be shown is highlighted.
                let (start, rest) = patch
                    .split_at(patch.split_inclusive('\n').take(DIFF_LINES).map(str::len).sum());
                lines.extend(diff(theme, look.width, &self.summary, start));
                if !rest.is_empty() {
                    lines.push(more(rest.lines().count(), look));
                }
            }
            None if whole => lines.extend(said(self.output.trim_end())),
            // A command's last lines say how it ended; any other failure starts with its cause.
            None if self.tool == "bash"
                && self.output != "[no output]"
                && (!self.is_error || self.output.ends_with(']')) =>
            {
                let last: Vec<&str> = self.output.lines().rev().take(LAST_LINES).collect();
                lines.extend(
                    last.iter()
                        .rev()
                        .map(|line| look.line(&[("  ", theme.dim), (line, theme.dim)])),
                );
            }
            None if self.is_error => lines.extend(first(
                said(gremio_catalog::tokens::prefix(&self.output, 400)),
                LAST_LINES,
                look,
            )),
            _ => {}
        }
        lines
    }
}

pub fn change_lines(change: &Change, look: Look) -> Vec<Line> {
    match change.patch.as_deref() {
        None => look.plain("  The file is binary, or too large to compare.", look.theme.dim),
        Some("") => look.plain("  No line changes.", look.theme.dim),
        Some(patch) => diff(look.theme, look.width, &change.path.to_string_lossy(), patch),
    }
}

/// What a person is asked to approve, with nothing left out.
pub fn asked(tool: &str, summary: &str, change: Option<&Change>, look: Look) -> Vec<Line> {
    let mark = format!("? {tool} ");
    match (tool, change) {
        ("bash", _) => {
            [look.plain(&mark, look.theme.warning.bold()), highlight(look.theme, "bash", summary)]
                .concat()
        }
        (_, change) => {
            let head = look.beside((&mark, look.theme.warning.bold()), summary, look.theme.text);
            [head, change.map(|change| change_lines(change, look)).unwrap_or_default()].concat()
        }
    }
}

pub fn checklist(list: &str, look: Look) -> Vec<Line> {
    let theme = look.theme;
    let line = |line: &str| match line.split_at_checked(4) {
        Some(("[x] ", item)) => look.beside(("  ✓ ", theme.good), item, theme.dim),
        Some(("[>] ", item)) => look.beside(("  ▸ ", theme.accent), item, theme.bold),
        Some(("[ ] ", item)) => look.beside(("  ○ ", theme.dim), item, theme.text),
        _ => vec![look.line(&[("● ", theme.good), ("todo ", theme.bold), (line, theme.dim)])],
    };
    list.lines().flat_map(line).collect()
}

fn first(mut lines: Vec<Line>, limit: usize, look: Look) -> Vec<Line> {
    if lines.len() > limit + 1 {
        let rest = lines.split_off(limit);
        lines.push(more(rest.len(), look));
    }
    lines
}

fn more(lines: usize, look: Look) -> Line {
    look.line(&[(&format!("  … {} (ctrl+o)", count(lines, "more line")), look.theme.dim)])
}
