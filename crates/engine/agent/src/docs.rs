//! The part of a doc that enters a thread: all of a short one, and a section of a long one.

use gremio_catalog::doc::{self, Section};
use gremio_catalog::{Skill, tokens};
use gremio_sys::text;

use crate::Turn;

/// Past this, a doc loads by section.
pub const LONG_DOC_TOKENS: u64 = 3000;
const MAX_OUTLINE_TOKENS: u64 = 400;

impl Turn {
    /// The name under which it is loaded, and its text. `wanted` is `#` and a section's heading, or
    /// else words to choose a section by.
    pub(crate) fn excerpt(
        &self,
        doc: &Skill,
        body: &str,
        wanted: &str,
    ) -> Result<(String, String), String> {
        let limit = (self.model.window / 8).min(LONG_DOC_TOKENS);
        let sections = doc::sections(body);
        let is_long = tokens::estimate(body) > limit;
        let section = match wanted.strip_prefix('#') {
            Some(heading) => Some(doc::section_named(&sections, heading).ok_or_else(|| {
                let heading = text::one_line(heading, 80);
                format!(
                    "`{}` has no section `{heading}`; it has:{}",
                    doc.name,
                    outline(body, &sections)
                )
            })?),
            None if is_long => best(body, &sections, wanted),
            None => None,
        };
        let range = section.map_or(0..body.len(), |section| section.range.clone());
        let mut text = body[range.clone()].trim_end().to_string();
        let is_cut = tokens::estimate(&text) > limit;
        if is_cut {
            // Up to its first subsection. A document's title is no section of it.
            let starts = sections.iter().map(|section| section.range.start);
            let end = starts.filter(|start| *start > range.start).min().unwrap_or(range.end);
            let own = &body[range.start..end];
            text = tokens::prefix(own, limit).trim_end().into();
            if text.len() < own.trim_end().len() {
                text += &format!(
                    "\n[cut here; read {} for the rest]",
                    self.places.show(&doc.origin.path)
                );
            }
        }
        let is_inside = |it: &&Section| range.start < it.range.start && it.range.start < range.end;
        let more: Vec<Section> = match (is_cut, wanted.starts_with('#')) {
            (true, true) => sections.iter().filter(is_inside).cloned().collect(),
            (_, false) if is_long => sections
                .iter()
                .filter(|section| section.range.len() < body.len())
                .cloned()
                .collect(),
            _ => Vec::new(),
        };
        if !more.is_empty() {
            let name = &doc.name;
            text += &format!(
                "\n\nThis is a part of a long doc. Load a section as `{name}#section`:{}",
                outline(body, &more)
            );
        }
        Ok((section.map_or(doc.name.clone(), |it| format!("{}#{}", doc.name, it.anchor)), text))
    }
}

/// By its heading and its own text, without that of its subsections.
fn best<'a>(body: &str, sections: &'a [Section<'a>], words: &str) -> Option<&'a Section<'a>> {
    let own = |(at, section): (usize, &'a Section)| {
        let end = sections.get(at + 1).map_or(body.len(), |next| next.range.start);
        (section.title, &body[section.range.start..end])
    };
    let all: Vec<(&str, &str)> = sections.iter().enumerate().map(own).collect();
    let ranked = gremio_search::rank(&all, words).into_iter().map(|at| &sections[at]);
    ranked.into_iter().find(|section| section.range.len() < body.len())
}

/// As many levels of headings as fit.
fn outline(body: &str, sections: &[Section]) -> String {
    let top = sections.iter().map(|section| section.level).min().unwrap_or(1);
    let down_to = |level: usize| -> String {
        let line = |it: &Section| {
            let indent = " ".repeat(it.level - top);
            let size = tokens::estimate(&body[it.range.clone()]);
            format!("\n{indent}#{} ({size} tokens)", it.anchor)
        };
        sections.iter().filter(|section| section.level <= level).map(line).collect()
    };
    let fits = |text: &String| tokens::estimate(text) <= MAX_OUTLINE_TOKENS;
    (top..=6).rev().map(down_to).find(fits).unwrap_or_else(|| {
        let all = down_to(top);
        let start = tokens::prefix(&all, MAX_OUTLINE_TOKENS);
        let lines = start.rsplit_once('\n').map_or(start, |(whole, _)| whole);
        format!("{lines}\nand more; give words as `arguments` to find one")
    })
}
