//! Findings as people read them.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use gremio_catalog::{Places, Severity};
use rayon::prelude::*;

use crate::rules::invisible;
use crate::{Finding, Report, secrets};

/// How many characters are shown before a span, and in all.
const LEAD: usize = 50;
const WIDTH: usize = 130;

/// The first line of a span, with no secret and no character that a terminal would hide or obey.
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
            show(c, &mut shown);
            span.start = if index < first { shown.len() } else { span.start };
            span.end = if index < last { shown.len() } else { span.end };
        }
        shown.extend(characters.next().map(|_| '…'));
        Some(Self { text: shown, span })
    }
}

fn show(c: char, into: &mut String) {
    if invisible::is_unseen(c) || c == '\n' {
        into.extend(c.escape_unicode())
    } else {
        into.push(c)
    }
}

fn shown(text: &str) -> String {
    let mut shown = String::new();
    text.chars().for_each(|c| show(c, &mut shown));
    shown
}

impl Finding {
    /// One line, with its end, in the form that editors follow.
    pub fn brief(&self, places: &Places) -> String {
        let Self { line, column, code, message, .. } = self;
        let level = if self.severity == Severity::Error { "error" } else { "warning" };
        let path = places.show(&self.path);
        shown(&format!("{path}:{line}:{column}: {level}[{code}]: {message}")) + "\n"
    }

    fn drawn(&self, places: &Places) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(shown(&self.message)).id(self.code);
        let path = shown(&places.show(&self.path));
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
