//! Findings as people read them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use gremio_catalog::{Places, Severity};
use rayon::prelude::*;

use crate::rules::invisible;
use crate::{Finding, Report, secrets};

/// How many characters of a line are shown before a span.
const LEAD: usize = 50;
/// How many characters of a line are shown in all.
const WIDTH: usize = 130;

/// The first line of a span, with no secret, and no character that a terminal hides or acts on.
#[derive(Clone, Debug)]
pub(crate) struct Excerpt {
    text: String,
    span: Range<usize>,
}

impl Excerpt {
    pub fn of(text: &str, span: &Range<usize>) -> Option<Self> {
        let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = text[start..].lines().next().filter(|line| !line.trim().is_empty())?;
        let first = text[start..span.start].chars().count();
        let last = first + text[span.clone()].chars().count();
        let skipped = first.saturating_sub(LEAD);
        let masked = secrets::masked(line);
        let mut shown = String::from(if skipped > 0 { "…" } else { "" });
        let mut span = shown.len()..shown.len();
        let mut characters = masked.chars().enumerate().skip(skipped);
        for (index, c) in characters.by_ref().take(WIDTH) {
            push_visible(c, &mut shown);
            if index < first {
                span.start = shown.len();
            }
            if index < last {
                span.end = shown.len();
            }
        }
        if characters.next().is_some() {
            shown.push('…');
        }
        Some(Self { text: shown, span })
    }
}

/// Adds a character to a text, as an escape if it could not be seen.
fn push_visible(c: char, into: &mut String) {
    if invisible::is_unseen(c) || c == '\n' {
        into.extend(c.escape_unicode())
    } else {
        into.push(c)
    }
}

fn visible(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        push_visible(c, &mut shown);
    }
    shown
}

impl Finding {
    /// The finding on one line that ends in a line feed, in the form that editors follow.
    pub fn brief(&self, places: &Places) -> String {
        let Self { line, column, code, message, .. } = self;
        let level = if self.severity == Severity::Error { "error" } else { "warning" };
        let path = places.show(&self.path);
        visible(&format!("{path}:{line}:{column}: {level}[{code}]: {message}")) + "\n"
    }

    fn drawn(&self, places: &Places) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(visible(&self.message)).id(self.code);
        let path = visible(&places.show(&self.path));
        let line = self.line;
        let draw = |group| Renderer::plain().term_width(2 * WIDTH).render(&[group]) + "\n\n";
        let Some(Excerpt { text, span }) = &self.excerpt else {
            return draw(title.element(Origin::path(&path).line(line).char_column(self.column)));
        };
        let mark = AnnotationKind::Primary.span(span.clone());
        let mark = mark.label(self.fixable.then_some("--fix repairs this"));
        let snippet = Snippet::source(text).path(&path).line_start(line).annotation(mark);
        // The renderer counts its column in the excerpt, which may be cut or have escapes.
        let place = |column: usize| format!("--> {path}:{line}:{column}\n");
        let counted = text[..span.start].chars().count() + 1;
        draw(title.element(snippet)).replacen(&place(counted), &place(self.column), 1)
    }
}

impl Report {
    /// Every problem, with its span underlined.
    pub fn drawn(&self, places: &Places) -> String {
        self.problems.par_iter().map(|finding| finding.drawn(places)).collect()
    }
}
