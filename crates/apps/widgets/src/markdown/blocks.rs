//! Groups source lines into blocks, as CommonMark does but without looking ahead.

use std::mem::take;

use super::MOST_HELD_PROSE;
use super::inline::inline;
use super::markers::{self, Fence, Item, indent, unindent};
use super::page::{Container, Page};
use super::table::Table;
use crate::highlight::Highlighter;
use crate::text::styled;
use crate::{Span, Theme};

/// Markers nested deeper than this are text, which bounds the work for a line.
const DEEPEST: usize = 16;

/// The open block that holds text, and no other blocks.
#[derive(Clone, Default)]
enum Leaf {
    #[default]
    None,
    Paragraph(String),
    Html,
    Table(Table),
    Code {
        fence: Fence,
        indent: usize,
        highlighter: Box<Highlighter>,
    },
}

/// The blocks that are open, and the page that they are drawn on.
#[derive(Clone)]
pub struct Blocks {
    pub page: Page,
    leaf: Leaf,
}

impl Blocks {
    pub fn new(theme: Theme, width: usize) -> Self {
        Self { page: Page::new(theme, width), leaf: Leaf::None }
    }

    pub fn in_fence(&self) -> bool {
        matches!(self.leaf, Leaf::Code { .. })
    }

    /// Takes the next source line, which is harmless and has no line end.
    pub fn line(&mut self, line: &str) {
        let (mut depth, mut rest) = self.continued_containers(line);
        if depth == self.page.containers.len() && self.code_line(rest) {
            return;
        }
        let mut opened_item = false;
        while indent(rest) < 4 && depth < DEEPEST {
            let offset = indent(rest);
            let text = unindent(rest, 3);
            let container = if let Some(after) = markers::quote(text) {
                rest = after;
                Container::Quote { is_drawn: false }
            } else if let Some(item) = markers::item(text) {
                rest = item.rest;
                self.item(depth, offset, &item)
            } else {
                break;
            };
            self.close_to(depth);
            opened_item = matches!(container, Container::Item { .. });
            self.page.containers.push(container);
            depth += 1;
        }
        // A marker with nothing after it is not a blank line: its text may follow on the next.
        if !(opened_item && rest.trim().is_empty()) {
            self.leaf_line(depth, rest);
        }
    }

    /// Takes more of a line whose start was forced out. Nothing in it counts as a marker.
    pub fn rest_of_line(&mut self, text: &str) {
        if self.in_fence() {
            self.page.code(styled(text, self.page.theme.text));
        } else if !text.trim().is_empty() {
            self.close_leaf();
            self.leaf = Leaf::Paragraph(text.to_owned());
        }
    }

    pub fn flush_paragraph(&mut self) {
        if matches!(self.leaf, Leaf::Paragraph(_)) {
            self.close_leaf();
        }
    }

    pub fn close(&mut self) {
        self.close_to(0);
    }

    /// How many of the open containers `line` stays in, and what is left of it.
    fn continued_containers<'a>(&self, mut line: &'a str) -> (usize, &'a str) {
        for (depth, container) in self.page.containers.iter().enumerate() {
            line = match *container {
                Container::Quote { .. } => match markers::quote(unindent(line, 3)) {
                    Some(rest) => rest,
                    None => return (depth, line),
                },
                // CommonMark wants the text's column, but models nest by two spaces under `1. `.
                Container::Item { marker_column, text_column, .. }
                    if indent(line) >= marker_column + 2 || indent(line) == line.len() =>
                {
                    unindent(line, text_column)
                }
                Container::Item { .. } => return (depth, line),
            };
        }
        (self.page.containers.len(), line)
    }

    /// Gives `line` to the open fenced block, and returns whether there is one.
    fn code_line(&mut self, line: &str) -> bool {
        let Leaf::Code { fence, indent, highlighter } = &mut self.leaf else { return false };
        if fence.is_closed_by(unindent(line, 3)) {
            self.close_leaf();
        } else {
            self.page.code(highlighter.line(unindent(line, *indent)));
        }
        true
    }

    /// The container for a list item at `depth`, whose marker is in the column `offset`.
    fn item(&self, depth: usize, offset: usize, item: &Item) -> Container {
        // A list written as 1, 1, 1 counts up; any other number is the author's to choose.
        let number = match (item.number, self.page.containers.get(depth)) {
            (Some(1), Some(Container::Item { number: Some(last), .. })) => Some(last + 1),
            (number, _) => number,
        };
        let check = item.done.map(|done| if done { "[x] " } else { "[ ] " });
        let is_item = |outer: &&Container| matches!(outer, Container::Item { .. });
        let level = self.page.containers[..depth].iter().filter(is_item).count();
        let marker = match (number, check) {
            (Some(number), _) => format!("{number}. {}", check.unwrap_or("")),
            (None, Some(check)) => check.to_owned(),
            (None, None) if level % 2 == 0 => "• ".to_owned(),
            (None, None) => "◦ ".to_owned(),
        };
        let marker = Span::styled(marker, self.page.theme.dim);
        Container::Item {
            is_drawn: false,
            marker,
            marker_column: offset,
            text_column: offset + item.width,
            number,
        }
    }

    /// Takes what is left of a line after the markers of its `depth` containers.
    fn leaf_line(&mut self, depth: usize, line: &str) {
        let theme = self.page.theme;
        let text = unindent(line, 3);
        let is_in_same_container = depth == self.page.containers.len();
        if text.trim().is_empty() {
            self.close_to(depth);
            self.page.draw_marker();
            self.page.needs_gap = true;
        } else if let Some((fence, language)) = Fence::open(text) {
            self.close_to(depth);
            self.page.draw_marker();
            self.page.needs_gap = true;
            let highlighter = Box::new(Highlighter::new(theme, language));
            self.leaf = Leaf::Code { fence, indent: indent(line), highlighter };
        } else if let Some((level, title)) = markers::heading(text) {
            self.close_to(depth);
            self.heading(level, title);
        } else if is_in_same_container && self.extend_leaf(line) {
            // The open leaf has taken the line.
        } else if markers::is_rule(text) {
            self.close_to(depth);
            self.page.row(styled(&"─".repeat(self.page.room()), theme.dim));
        } else if markers::opens_html(text) {
            self.close_to(depth);
            self.leaf = Leaf::Html;
            self.page.prose(styled(line, theme.text));
        } else if is_in_same_container && let Leaf::Paragraph(held) = &mut self.leaf {
            held.push('\n');
            held.push_str(text.trim_start());
            if held.len() > MOST_HELD_PROSE {
                self.close_leaf();
            }
        } else {
            // Line ends are kept, so an unindented line leaves its list: no lazy continuation.
            self.close_to(depth);
            if indent(line) >= 4 {
                self.page.code(styled(unindent(line, 4), theme.text));
            } else {
                self.leaf = Leaf::Paragraph(text.to_owned());
            }
        }
    }

    /// Whether `line` went on with a table or HTML, or changed what the paragraph is.
    fn extend_leaf(&mut self, line: &str) -> bool {
        let theme = self.page.theme;
        match &mut self.leaf {
            Leaf::Html => self.page.prose(styled(line, theme.text)),
            Leaf::Table(table) if line.contains('|') => {
                if table.is_full() {
                    table.draw(&mut self.page);
                }
                table.push(&theme, line);
            }
            Leaf::Paragraph(held) => {
                let (above, last) = held.rsplit_once('\n').unwrap_or(("", held));
                if let Some(table) = Table::open(&theme, last, line) {
                    held.truncate(above.len());
                    self.close_leaf();
                    self.leaf = Leaf::Table(table);
                } else if let Some(level) = markers::underline(unindent(line, 3)) {
                    let title = take(held);
                    self.leaf = Leaf::None;
                    self.heading(level, &title);
                } else {
                    return false;
                }
            }
            _ => return false,
        }
        true
    }

    fn heading(&mut self, level: usize, title: &str) {
        let theme = self.page.theme;
        let style = match level {
            1 => theme.accent.bold().underlined(),
            2 => theme.accent.bold(),
            3 => theme.bold,
            _ => theme.bold.italic(),
        };
        if self.page.containers.is_empty() {
            self.page.needs_gap = true;
        }
        self.page.prose(inline(&theme, style, title));
    }

    /// Closes the leaf, and all but the outermost `depth` containers.
    fn close_to(&mut self, depth: usize) {
        self.close_leaf();
        while self.page.containers.len() > depth {
            self.page.draw_marker();
            self.page.containers.pop();
        }
    }

    fn close_leaf(&mut self) {
        let theme = self.page.theme;
        match take(&mut self.leaf) {
            Leaf::Paragraph(text) if !text.is_empty() => {
                self.page.prose(inline(&theme, theme.text, &text));
            }
            Leaf::Table(mut table) => table.draw(&mut self.page),
            Leaf::Code { .. } => self.page.needs_gap = true,
            Leaf::Paragraph(_) | Leaf::Html | Leaf::None => {}
        }
    }
}
