//! Where finished lines go: the margin of quotes and lists, and the gaps between blocks.

use crate::text::append;
use crate::{Line, Span, Theme, line_width, width, wrap};

#[derive(Clone)]
pub enum Container {
    Quote {
        drawn: bool,
    },
    Item {
        drawn: bool,
        marker: Span,
        /// The source columns of the marker and of the text.
        columns: (usize, usize),
        number: Option<u32>,
    },
}

#[derive(Clone)]
pub struct Page {
    pub theme: Theme,
    pub width: usize,
    pub lines: Vec<Line>,
    /// The open quotes and items, outermost first.
    pub containers: Vec<Container>,
    /// Whether a blank line is owed. It waits for what follows, so none leads or trails.
    pub gap: bool,
    started: bool,
}

impl Page {
    pub fn new(theme: Theme, width: usize) -> Self {
        let width = width.max(1);
        Self { theme, width, lines: vec![], containers: vec![], gap: false, started: false }
    }

    /// The columns left beside the margin.
    pub fn room(&self) -> usize {
        self.width - line_width(&self.margin())
    }

    pub fn prose(&mut self, line: Line) {
        for row in wrap(line, self.room(), &Line::default()) {
            self.row(row);
        }
    }

    /// `row` already fits the room.
    pub fn row(&mut self, row: Line) {
        self.pay_gap();
        let mut line = self.margin();
        for span in &row.spans {
            append(&mut line, &span.content, span.style);
        }
        self.lines.push(line);
        for Container::Quote { drawn } | Container::Item { drawn, .. } in &mut self.containers {
            *drawn = true;
        }
    }

    pub fn code(&mut self, line: Line) {
        self.draw_marker();
        self.pay_gap();
        self.lines.push(line);
    }

    /// Gives an item's marker a row of its own, if no text has brought it out.
    pub fn draw_marker(&mut self) {
        if matches!(self.containers.last(), Some(Container::Item { drawn: false, .. })) {
            self.row(Line::default());
        }
    }

    fn pay_gap(&mut self) {
        if self.gap && self.started {
            let quoted =
                |container: &Container| matches!(container, Container::Quote { drawn: true });
            let depth = self.containers.iter().rposition(quoted).map_or(0, |index| index + 1);
            self.lines.push(self.margin_of(&self.containers[..depth]));
        }
        (self.gap, self.started) = (false, true);
    }

    fn margin(&self) -> Line {
        self.margin_of(&self.containers)
    }

    /// Outer levels are left out once the margin would take over half of the width.
    fn margin_of(&self, containers: &[Container]) -> Line {
        let mut left = self.width / 2;
        let spans = containers.iter().rev().map_while(|container| {
            let span = match container {
                Container::Quote { .. } => Span::styled("│ ", self.theme.dim),
                Container::Item { drawn: false, marker, .. } => marker.clone(),
                Container::Item { marker, .. } => Span::raw(" ".repeat(width(&marker.content))),
            };
            left = left.checked_sub(width(&span.content))?;
            Some(span)
        });
        let mut spans: Vec<_> = spans.collect();
        spans.reverse();
        Line::from(spans)
    }
}
