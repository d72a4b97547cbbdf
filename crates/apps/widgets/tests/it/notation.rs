//! Lines as text for snapshots, and what must hold for every line.

use gremio_widgets::{Line, Span, line_width};
use ratatui_core::style::Modifier;

/// A styled span is written `‹style:text›`.
pub fn styled(lines: &[Line]) -> String {
    let line = |line: &Line| line.spans.iter().map(span).collect::<String>();
    lines.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn span(span: &Span) -> String {
    let mut marks = Vec::new();
    marks.extend(span.style.fg.map(|colour| colour.to_string().to_lowercase()));
    marks.extend(span.style.bg.map(|colour| format!("on{colour}")));
    let modifiers = [
        (Modifier::BOLD, "b"),
        (Modifier::DIM, "d"),
        (Modifier::ITALIC, "i"),
        (Modifier::UNDERLINED, "u"),
        (Modifier::CROSSED_OUT, "s"),
    ];
    let set = modifiers.iter().filter(|(modifier, _)| span.style.add_modifier.contains(*modifier));
    marks.extend(set.map(|(_, mark)| mark.to_string()));
    if marks.is_empty() { span.to_string() } else { format!("‹{}:{span}›", marks.join(",")) }
}

pub fn plain(lines: &[Line]) -> Vec<String> {
    lines.iter().map(Line::to_string).collect()
}

#[track_caller]
pub fn assert_fit(lines: &[Line], width: usize, source: &str) {
    for line in lines {
        assert!(line_width(line) <= width, "{line:?} is wider than {width}, from {source:?}");
        let is_control = |c: char| c.is_control() || c == '\u{202e}';
        let mut spans = line.spans.iter();
        assert!(!spans.any(|span| span.content.contains(is_control)), "{line:?}, from {source:?}");
    }
}
