//! Markdown that people keep for themselves, such as `docs/front/tests.md`, and its sections.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gremio_sys::text;

use crate::fields::Fields;
use crate::frontmatter::{self, Document};
use crate::loader::Loader;
use crate::skill::SkillMetadata;
use crate::source::{Holds, Layer};
use crate::{Dialect, Places, Scope, markdown, resolve, search};

pub(crate) const ENDINGS: [&str; 3] = [".md", ".mdx", ".markdown"];

impl Loader<'_> {
    /// Notes the folders that the `docs` setting names, in each of the project's folders.
    pub fn add_docs(&mut self, layers: &[Layer]) {
        let written = self.settings.docs.clone().unwrap_or_else(|| vec!["docs".into()]);
        for layer in layers.iter().filter(|layer| layer.scope == Scope::Project) {
            for written in &written {
                let spellings = [written.clone(), capitalised(written), written.to_uppercase()];
                let paths = spellings.map(|name| self.places.absolute(&name, &layer.folder));
                let Some(path) = paths.into_iter().find(|path| path.exists()) else { continue };
                let is_users = self.settings.docs_are_users && !path.starts_with(&layer.folder);
                let scope = if is_users { Scope::User } else { layer.scope };
                let layer = Layer { scope, prefix: None, ..layer.clone() };
                if self.admits(&layer.origin(Dialect::Standard, &path), &resolve(&path)) {
                    self.add(&layer, Dialect::Standard, Holds::Docs, path);
                }
            }
        }
    }
}

fn capitalised(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect()
}

/// A doc's name is its path from the project's root, or else from above its `folder`, without the
/// ending.
pub(crate) fn name(path: &Path, folder: &Path, places: &Places) -> String {
    let bases = [&places.root, places.project(), folder.parent().unwrap_or(folder)];
    let inside = bases.into_iter().find_map(|base| path.strip_prefix(base).ok());
    let bare: PathBuf = inside.unwrap_or(path).with_extension("");
    crate::cascade::tidy_name(&bare.to_string_lossy())
}

/// Docs are written for other programs too, so frontmatter that gremio cannot read is only text.
pub(crate) fn parse<'a>(path: &Path, text: &'a str) -> Document<'a> {
    frontmatter::parse(path, text).unwrap_or(Document {
        fields: None,
        body: text.trim(),
        repaired: None,
    })
}

/// A doc is only read: none of a skill's keys that run or permit anything apply to it.
pub(crate) fn metadata(document: &Document) -> SkillMetadata {
    let none = Fields::default();
    let fields = document.fields.as_ref().unwrap_or(&none);
    let description = fields.text("description");
    let paths = crate::globs::stated(fields);
    let title = || {
        let first = sections(document.body).into_iter().next();
        let title = fields.text("title").or(first.map(|section| section.title.into()));
        let summary = Some(markdown::summary(document.body));
        let mut both: Vec<String> = [title, summary].into_iter().flatten().collect();
        both.dedup();
        text::one_line(&both.join(". "), 200)
    };
    SkillMetadata {
        is_listed: description.is_some() || !paths.is_empty(),
        description: description.unwrap_or_else(title),
        model_invocable: !fields.closes("disable-model-invocation", true),
        user_invocable: true,
        paths,
        ..SkillMetadata::default()
    }
}

/// A heading and all that stands under it, deeper headings included.
#[derive(Clone, Debug, PartialEq)]
pub struct Section<'a> {
    pub title: &'a str,
    /// What follows `#` in a link to it, without accents. It is unique in its document.
    pub anchor: String,
    pub level: usize,
    pub range: Range<usize>,
}

/// The anchor that a heading has if no earlier one has taken it.
pub fn anchor(title: &str) -> String {
    let folded = search::fold(title);
    let words = folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(12).collect::<Vec<_>>().join("-")
}

/// The sections of a text, in the order of their headings, written with `#` or underlined.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let code = markdown::code(text);
    let is_fenced = |at| markdown::code_at(&code, at).is_some_and(|code| code.language.is_some());
    let mut all = Vec::<Section>::new();
    // These are the indexes of the sections whose end has not come yet.
    let mut open = Vec::<usize>::new();
    let mut uses_of_anchor = HashMap::<String, usize>::new();
    let mut lines = markdown::lines(text).peekable();
    let mut follows_blank = true;
    while let Some((start, line)) = lines.next() {
        let next = lines.peek().map_or("", |(_, line)| line.trim_end());
        let level = heading_level(line, next, follows_blank);
        follows_blank = line.trim().is_empty();
        let Some(level) = level else { continue };
        let title = line.trim_start_matches('#').trim().trim_end_matches(" #").trim();
        let mut anchor = anchor(title);
        if anchor.is_empty() || is_fenced(start) {
            continue;
        }
        while let Some(closed) = open.pop_if(|index| all[*index].level >= level) {
            all[closed].range.end = start;
        }
        let earlier_uses = uses_of_anchor.entry(anchor.clone()).or_default();
        if *earlier_uses > 0 {
            anchor += &format!("-{earlier_uses}");
        }
        *earlier_uses += 1;
        open.push(all.len());
        all.push(Section { title, anchor, level, range: start..text.len() });
    }
    all
}

/// The level of the heading that `line` is, given the line after it.
fn heading_level(line: &str, next: &str, follows_blank: bool) -> Option<usize> {
    let is_underlined =
        |mark| follows_blank && next.len() >= 3 && next.bytes().all(|byte| byte == mark);
    let title = line.trim_start_matches('#');
    match line.len() - title.len() {
        level @ 1..=6 if title.starts_with([' ', '\t']) => Some(level),
        0 if is_underlined(b'=') => Some(1),
        0 if is_underlined(b'-') => Some(2),
        _ => None,
    }
}

/// The section that a heading names, or that starts with it.
pub fn section_named<'a>(sections: &'a [Section<'a>], heading: &str) -> Option<&'a Section<'a>> {
    let anchor = anchor(heading);
    let starts = || {
        sections.iter().find(|section| !anchor.is_empty() && section.anchor.starts_with(&anchor))
    };
    sections.iter().find(|section| section.anchor == anchor).or_else(starts)
}
