//! The part of a doc that enters a thread: all of a short one, and a section of a long one.

use std::ops::Range;

use gremio_catalog::doc::{self, Section};
use gremio_catalog::{Skill, tokens};
use gremio_sys::text;

use super::SkillError;
use crate::scope::TurnScope;

/// A doc of more tokens than this loads by section.
pub const LONG_DOC_TOKENS: u64 = 3000;
const MAX_OUTLINE_TOKENS: u64 = 400;

pub(super) struct Excerpt {
    /// The name under which it is loaded, which ends in `#section` for a part of a doc.
    pub name: String,
    pub text: String,
}

/// `wanted` is `#` and a section's heading, or else words to choose a section by.
pub(super) fn excerpt(
    scope: &TurnScope,
    doc: &Skill,
    body: &str,
    wanted: &str,
) -> Result<Excerpt, SkillError> {
    let limit = (scope.model.window / 8).min(LONG_DOC_TOKENS);
    let sections = doc::sections(body);
    let is_long = tokens::estimate(body) > limit;
    let heading = wanted.strip_prefix('#');
    let section = match heading {
        Some(heading) => {
            let missing = || SkillError::NoSection {
                doc: doc.name.clone(),
                heading: text::one_line(heading, 80),
                outline: outline(body, &sections),
            };
            Some(doc::section_named(&sections, heading).ok_or_else(missing)?)
        }
        None if is_long => best_section(body, &sections, wanted),
        None => None,
    };
    let range = section.map_or(0..body.len(), |section| section.range.clone());
    let mut text = body[range.clone()].trim_end().to_string();
    let is_cut = tokens::estimate(&text) > limit;
    if is_cut {
        let opening = before_subsections(body, &sections, &range);
        text = tokens::prefix(opening, limit).trim_end().into();
        if text.len() < opening.trim_end().len() {
            let file = scope.places.show(&doc.origin.path);
            text += &format!("\n[cut here; read {file} for the rest]");
        }
    }

    let mut to_outline = sections.clone();
    if heading.is_some() {
        let is_inside = |start: usize| range.start < start && start < range.end;
        to_outline.retain(|section| is_cut && is_inside(section.range.start));
    } else {
        to_outline.retain(|section| is_long && !is_whole_doc(section, body));
    }
    if !to_outline.is_empty() {
        text += &format!(
            "\n\nThis is a part of a long doc. Load a section as `{}#section`:{}",
            doc.name,
            outline(body, &to_outline)
        );
    }
    let name = match section {
        Some(section) => format!("{}#{}", doc.name, section.anchor),
        None => doc.name.clone(),
    };
    Ok(Excerpt { name, text })
}

/// A document's title heads all of it, and is no section to choose.
fn is_whole_doc(section: &Section, body: &str) -> bool {
    section.range.len() >= body.len()
}

/// The text of `range`, up to the next heading.
fn before_subsections<'a>(body: &'a str, sections: &[Section], range: &Range<usize>) -> &'a str {
    let starts = sections.iter().map(|section| section.range.start);
    let end = starts.filter(|start| *start > range.start).min().unwrap_or(range.end);
    &body[range.start..end]
}

/// Each section is ranked by its heading and its own text, without that of its subsections.
fn best_section<'a>(
    body: &str,
    sections: &'a [Section<'a>],
    words: &str,
) -> Option<&'a Section<'a>> {
    let mut texts = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let end = sections.get(index + 1).map_or(body.len(), |next| next.range.start);
        texts.push((section.title, &body[section.range.start..end]));
    }
    let mut ranked = gremio_search::rank(&texts, words).into_iter().map(|index| &sections[index]);
    ranked.find(|section| !is_whole_doc(section, body))
}

/// Lists as many levels of headings as fit.
fn outline(body: &str, sections: &[Section]) -> String {
    let top = sections.iter().map(|section| section.level).min().unwrap_or(1);
    let down_to = |level: usize| {
        let mut lines = String::new();
        for section in sections.iter().filter(|section| section.level <= level) {
            let indent = " ".repeat(section.level - top);
            let size = tokens::estimate(&body[section.range.clone()]);
            lines += &format!("\n{indent}#{} ({size} tokens)", section.anchor);
        }
        lines
    };
    for level in (top..=6).rev() {
        let lines = down_to(level);
        if tokens::estimate(&lines) <= MAX_OUTLINE_TOKENS {
            return lines;
        }
    }
    let all = down_to(top);
    let start = tokens::prefix(&all, MAX_OUTLINE_TOKENS);
    let whole_lines = start.rsplit_once('\n').map_or(start, |(whole_lines, _)| whole_lines);
    format!("{whole_lines}\nand more; give words as `arguments` to find one")
}
