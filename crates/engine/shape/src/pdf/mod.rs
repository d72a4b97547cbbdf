//! A PDF's shape, and its text by page.

mod font;
mod layout;
mod load;
mod page;

use std::path::Path;

use crate::budget::{self, clip, counted};
use crate::kind::{self, Binary};
use crate::{ContentError, ShapeError, head};
use load::Pdf;

/// How many pages a shape looks through for some text.
const SAMPLED_PAGES: usize = 5;

/// Which text of a PDF to give.
#[derive(Clone)]
pub struct Pages {
    /// A page or a range of them, counted from 1, such as `3`, `3-5` or `3-`. The default is all.
    pub range: Option<String>,
    /// The first line, counted from 1 at the top of the first of those pages.
    pub first: u64,
    /// The most lines to give.
    pub count: u64,
    /// The most bytes to give, though one line is always given.
    pub bytes: usize,
}

impl Pages {
    /// Each page's text under its number; `None` unless `path` is a PDF.
    pub fn of(&self, path: &Path) -> Result<Option<String>, ShapeError> {
        if !path.is_file()
            || Binary::of(&head::start(path)?, &kind::extension(path)) != Some(Binary::Pdf)
        {
            return Ok(None);
        }
        let pages = self.clone();
        Ok(Some(load::with(path, move |pdf| pages.of_document(pdf))?))
    }

    fn of_document(&self, pdf: &Pdf) -> Result<String, ContentError> {
        let total = pdf.pages.len();
        let (first_page, last_page) = self.bounds(total)?;
        let go_on = |page: usize| format!("[go on with pages \"{page}-{last_page}\"");
        let mut shown = String::new();
        let mut shown_lines = 0;
        let mut to_skip = self.first.saturating_sub(1) as usize;
        let mut has_text = false;
        for number in first_page..=last_page {
            let page = page::text(pdf, number);
            if !shown.is_empty() && pdf.is_out_of_time() {
                return Ok(format!("{shown}{}]", go_on(number)));
            }
            has_text |= !page.is_blank();
            let lines = page.lines();
            let skipped = to_skip.min(lines.len());
            to_skip -= skipped;
            if skipped == lines.len() {
                continue;
            }
            let mut text = format!("[page {number} of {total}]\n");
            for (index, line) in lines.iter().enumerate().skip(skipped) {
                let is_full = shown.len() + text.len() + line.len() >= self.bytes;
                if shown_lines > 0 && (is_full || shown_lines >= self.count) {
                    // A page is split only if it does not fit by itself.
                    return Ok(if shown.is_empty() {
                        format!("{text}{} and offset {}]", go_on(number), index + 1)
                    } else {
                        format!("{shown}{}]", go_on(number))
                    });
                }
                text += &format!("{line}\n");
                shown_lines += 1;
            }
            shown += &text;
        }
        if shown.is_empty() {
            return Err(ContentError::PastLastLine { offset: self.first });
        }
        if !has_text && (first_page, last_page) == (1, total) {
            return Err(ContentError::NoText);
        }
        Ok(shown)
    }

    /// The first page and the last. A range may run past the end.
    fn bounds(&self, total: usize) -> Result<(usize, usize), ContentError> {
        let range = self.range.as_deref().unwrap_or_default();
        let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
        let number = |text: &str, default| match text.trim() {
            "" => Some(default),
            digits => digits.parse().ok(),
        };
        match (number(first, 1), number(last, total)) {
            (Some(first), Some(last)) if (1..=last.min(total)).contains(&first) => {
                Ok((first, last.min(total)))
            }
            _ => Err(ContentError::NoSuchPages { total }),
        }
    }
}

pub(crate) fn describe(path: &Path) -> Result<String, ContentError> {
    load::with(path, |pdf| {
        let mut shape = counted(pdf.pages.len(), "page");
        if let Some(title) = pdf.title() {
            shape += &format!(", titled \"{}\"", clip(&title, 40));
        }
        let sampled = pdf.pages.len().min(SAMPLED_PAGES);
        let mut pages = (1..=sampled).map(|number| (number, page::text(pdf, number)));
        Ok(match pages.find(|(_, page)| !page.is_blank()) {
            Some((number, page)) => {
                let start = clip(&page.lines().join(" "), budget::BODY / 2);
                format!("{shape}\nPage {number} starts: {start}")
            }
            None => format!("{shape}\nNo text up to page {sampled}; it may be a scan."),
        })
    })
}
