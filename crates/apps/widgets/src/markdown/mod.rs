//! Markdown that is drawn while it arrives.
//!
//! A printed line cannot be taken back, and pulldown-cmark parses only whole documents. So blocks
//! are recognised here, a source line at a time, and pulldown-cmark reads the text inside them.

mod blocks;
mod inline;
mod markers;
mod page;
mod table;

use std::mem::take;

use crate::{Line, Theme, harmless};
use blocks::Blocks;

/// The bytes of prose held back before they are forced out.
const MOST_HELD_PROSE: usize = 4 * 1024;
/// The same limit for a line of code. It is higher, since a forced break would change what is
/// copied.
const MOST_HELD_CODE: usize = 64 * 1024;

/// A renderer that gives the same lines however its text is split into pushes. Code is not wrapped,
/// and starts in the first column even inside a list, so that it can be copied. All else fits the
/// width.
#[derive(Clone)]
pub struct Markdown {
    blocks: Blocks,
    /// The source line that has not ended yet.
    partial: String,
    /// Whether the start of that line was forced out.
    is_continued: bool,
}

impl Markdown {
    pub fn new(theme: Theme, width: usize) -> Self {
        Self { blocks: Blocks::new(theme, width), partial: String::new(), is_continued: false }
    }

    /// Changes the width for every line that is not yet final.
    pub fn set_width(&mut self, width: usize) {
        self.blocks.page.width = width.max(1);
    }

    /// Adds text, and returns the lines that are now final.
    pub fn push(&mut self, text: &str) -> Vec<Line> {
        for c in text.chars() {
            if c == '\n' {
                self.end_line();
                continue;
            }
            let limit = if self.blocks.in_fence() { MOST_HELD_CODE } else { MOST_HELD_PROSE };
            if self.partial.len() >= limit {
                self.force_out();
            }
            self.partial.push(c);
        }
        take(&mut self.blocks.page.lines)
    }

    /// The unfinished rest, as it would look now.
    pub fn pending(&self) -> Vec<Line> {
        let mut rest = self.clone();
        // Half a marker would flicker as text before it turns into a fence, a rule or a list.
        if rest.partial.chars().all(|c| " `~-=*_#|:".contains(c)) {
            rest.partial.clear();
        }
        rest.finish()
    }

    /// Ends the document, and returns the lines that `push` has not returned.
    pub fn finish(mut self) -> Vec<Line> {
        if !self.partial.is_empty() {
            self.end_line();
        }
        self.blocks.close();
        self.blocks.page.lines
    }

    /// Renders a whole document at once.
    pub fn render(theme: Theme, width: usize, text: &str) -> Vec<Line> {
        let mut markdown = Self::new(theme, width);
        let mut lines = markdown.push(text);
        lines.extend(markdown.finish());
        lines
    }

    fn end_line(&mut self) {
        let line = take(&mut self.partial);
        self.feed(line.strip_suffix('\r').unwrap_or(&line));
        self.is_continued = false;
    }

    /// Renders the start of an overlong line, up to a late sentence end or space if it has one.
    fn force_out(&mut self) {
        let mut head = take(&mut self.partial);
        let near_end = |offset: &usize| *offset > head.len() / 2;
        let sentence = head.rfind(". ").map(|stop| stop + 1).filter(near_end);
        if let Some(space) = sentence.or_else(|| head.rfind(' ').filter(near_end)) {
            self.partial = head.split_off(space + 1);
        }
        self.feed(&head);
        self.blocks.flush_paragraph();
        self.is_continued = true;
    }

    fn feed(&mut self, text: &str) {
        let text = harmless(text);
        if self.is_continued { self.blocks.rest_of_line(&text) } else { self.blocks.line(&text) }
    }
}
