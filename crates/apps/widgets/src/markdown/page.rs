//! Where finished lines go: the margin of quotes and lists, and the gaps between blocks.

use crate::text::append;
use crate::{Line, Span, Theme, line_width, width, wrap};

/// A block that holds other blocks. `is_drawn` says whether a row of it has been drawn yet.
#[derive(Clone)]
pub enum Container {
    Quote {
        is_drawn: bool,
    },
    Item {
        is_drawn: bool,
        marker: Span,
        /// The marker's column in the source.
        marker_column: usize,
        /// The column in the source at which the item's text starts.
        text_column: usize,
        number: Option<u32>,
    },
}

/// The rendered lines, and the state that decides how the next one starts.
#[derive(Clone)]
pub struct Page {
    pub theme: Theme,
    pub width: usize,
    /// The final lines that have not been handed out yet.
    pub lines: Vec<Line>,
    /// The open quotes and items, outermost first.
    pub containers: Vec<Container>,
    /// Whether a blank line must come before the next. It waits for that line, so that a document
    /// neither starts nor ends with one.
    pub needs_gap: bool,
    has_started: bool,
}

impl Page {
    pub fn new(theme: Theme, width: usize) -> Self {
        let width = width.max(1);
        Self {
            theme,
            width,
            lines: vec![],
            containers: vec![],
            needs_gap: false,
            has_started: false,
        }
    }

    /// The columns left beside the margin.
    pub fn room(&self) -> usize {
        self.width - line_width(&self.margin())
    }

    /// Wraps a line to the room, and adds its rows.
    pub fn prose(&mut self, line: Line) {
        for row in wrap(line, self.room(), &Line::default()) {
            self.row(row);
        }
    }

    /// Adds a row, which already fits the room, after the margin.
    pub fn row(&mut self, row: Line) {
        self.draw_gap();
        let mut line = self.margin();
        for span in &row.spans {
            append(&mut line, &span.content, span.style);
        }
        self.lines.push(line);
        for Container::Quote { is_drawn } | Container::Item { is_drawn, .. } in &mut self.containers
        {
            *is_drawn = true;
        }
    }

    /// Adds a line of code, with no margin and no wrapping.
    pub fn code(&mut self, line: Line) {
        self.draw_marker();
        self.draw_gap();
        self.lines.push(line);
    }

    /// Gives an item's marker a row of its own, if no text has been drawn beside it.
    pub fn draw_marker(&mut self) {
        if matches!(self.containers.last(), Some(Container::Item { is_drawn: false, .. })) {
            self.row(Line::default());
        }
    }

    fn draw_gap(&mut self) {
        if self.needs_gap && self.has_started {
            let quoted =
                |container: &Container| matches!(container, Container::Quote { is_drawn: true });
            let depth = self.containers.iter().rposition(quoted).map_or(0, |index| index + 1);
            self.lines.push(self.margin_of(&self.containers[..depth]));
        }
        self.needs_gap = false;
        self.has_started = true;
    }

    fn margin(&self) -> Line {
        self.margin_of(&self.containers)
    }

    /// The margin inside these containers. Outer levels are left out once it would take over half
    /// of the width.
    fn margin_of(&self, containers: &[Container]) -> Line {
        let mut left = self.width / 2;
        let mut spans = Vec::new();
        for container in containers.iter().rev() {
            let span = match container {
                Container::Quote { .. } => Span::styled("│ ", self.theme.dim),
                Container::Item { is_drawn: false, marker, .. } => marker.clone(),
                Container::Item { marker, .. } => Span::raw(" ".repeat(width(&marker.content))),
            };
            let columns = width(&span.content);
            if columns > left {
                break;
            }
            left -= columns;
            spans.push(span);
        }
        spans.reverse();
        Line::from(spans)
    }
}
