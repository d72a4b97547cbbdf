//! The theme and the width, and the few shapes of line that everything is made of.

use gremio_catalog::Catalog;
use gremio_sys::text;
use gremio_widgets::{Line, Shade, Span, Style, Theme, cut, harmless, wrap};

#[derive(Clone, Copy)]
pub struct Look {
    pub theme: Theme,
    pub width: usize,
}

/// `auto` uses the terminal's own palette, unless `COLORFGBG` says what the background is.
pub fn theme(catalog: &Catalog) -> Theme {
    let background =
        || catalog.places.variable("COLORFGBG")?.rsplit(';').next()?.parse::<u8>().ok();
    Theme::new(match (catalog.settings.theme.as_deref(), background()) {
        _ if catalog.places.variable("NO_COLOR").is_some() => Shade::Plain,
        (Some("light"), _) | (None, Some(7 | 15)) => Shade::Light,
        (Some("dark"), _) | (None, Some(0 | 8)) => Shade::Dark,
        _ => Shade::Auto,
    })
}

/// Makes one harmless line of anyone's text.
pub fn span(text: &str, style: Style) -> Span {
    Span::styled(harmless(text).replace('\n', " "), style)
}

/// A number in a few characters, such as `842`, `9.1k`, `200k` or `1.0M`.
pub fn brief(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        1000..9950 => format!("{:.1}k", number as f64 / 1e3),
        9950..999_500 => format!("{:.0}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}

impl Look {
    /// A line of these parts, cut to the width.
    pub fn line(&self, parts: &[(&str, Style)]) -> Line {
        cut(parts.iter().map(|(text, style)| span(text, *style)).collect(), self.width)
    }

    /// A line whose `middle` is cut so that `tail` shows.
    pub fn folded(&self, head: &[(&str, Style)], middle: &str, tail: &[(&str, Style)]) -> Line {
        let mut line = self.line(head);
        let tail = self.line(tail);
        line.push_span(span(&text::one_line(middle, self.width), self.theme.text));
        let mut line = cut(line, self.width.saturating_sub(tail.width()).max(self.width / 2));
        line.spans.extend(tail.spans);
        cut(line, self.width)
    }

    /// All of `text`, wrapped beside a mark such as `› `.
    pub fn beside(&self, mark: (&str, Style), text: &str, style: Style) -> Vec<Line> {
        let (mark, mark_style) = mark;
        let indent = " ".repeat(gremio_widgets::width(mark));
        let hanging = Line::raw(indent.clone());
        let mut lines = Vec::new();
        for row in harmless(text).split('\n') {
            let start =
                if lines.is_empty() { span(mark, mark_style) } else { Span::raw(indent.clone()) };
            lines.extend(wrap(Line::from(vec![start, span(row, style)]), self.width, &hanging));
        }
        lines
    }

    pub fn plain(&self, text: &str, style: Style) -> Vec<Line> {
        self.beside(("", style), text, style)
    }

    pub fn rule(&self) -> Line {
        Line::styled("─".repeat(self.width.saturating_sub(1)), self.theme.dim)
    }
}
