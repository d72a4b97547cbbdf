//! Markdown that people keep for themselves, such as `docs/front/tests.md`, and its sections.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::fields::Fields;
use crate::frontmatter::{self, Document};
use crate::loader::Loader;
use crate::skill::Stated;
use crate::source::{Holds, Layer};
use crate::{Dialect, Places, Scope, markdown, resolve, search};
use gremio_sys::text;

pub(crate) const ENDINGS: [&str; 3] = [".md", ".mdx", ".markdown"];

impl Loader<'_> {
    /// Notes the folders that the `docs` setting names, in each of the project's folders.
    pub fn add_docs(&mut self, layers: &[Layer]) {
        let written = self.settings.docs.clone().unwrap_or_else(|| vec!["docs".into()]);
        for layer in layers.iter().filter(|layer| layer.scope == Scope::Project) {
            for written in &written {
                let spellings = [written.clone(), capitalised(written), written.to_uppercase()];
                let paths = spellings.map(|it| self.places.absolute(&it, &layer.folder));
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

/// Its path from the project's root, or else from above its `folder`, without the ending.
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
pub(crate) fn stated(document: &Document) -> Stated {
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
    Stated {
        is_listed: description.is_some() || !paths.is_empty(),
        description: description.unwrap_or_else(title),
        model_invocable: !fields.closes("disable-model-invocation", true),
        user_invocable: true,
        paths,
        ..Stated::default()
    }
}

/// A heading and all that stands under it, deeper headings included.
#[derive(Clone, Debug, PartialEq)]
pub struct Section<'a> {
    pub title: &'a str,
    /// Unique in its document: what follows `#` in a link to it, without accents.
    pub anchor: String,
    pub level: usize,
    pub range: Range<usize>,
}

pub fn anchor(title: &str) -> String {
    let folded = search::fold(title);
    let words = folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(12).collect::<Vec<_>>().join("-")
}

/// In the order of their headings, written with `#` or underlined.
pub fn sections(text: &str) -> Vec<Section<'_>> {
    let code = markdown::code(text);
    let mut all = Vec::<Section>::new();
    let mut open = Vec::<usize>::new();
    let mut taken = std::collections::HashMap::new();
    let is_fenced = |at| markdown::code_at(&code, at).is_some_and(|it| it.language.is_some());
    let mut lines = markdown::lines(text).peekable();
    let mut follows_blank = true;
    while let Some((start, line)) = lines.next() {
        let next = lines.peek().map_or("", |(_, line)| line.trim_end());
        let underlined =
            |mark| follows_blank && next.len() >= 3 && next.bytes().all(|byte| byte == mark);
        let title = line.trim_start_matches('#');
        let level = match line.len() - title.len() {
            level @ 1..=6 if title.starts_with([' ', '\t']) => level,
            0 if underlined(b'=') => 1,
            0 if underlined(b'-') => 2,
            _ => 0,
        };
        follows_blank = line.trim().is_empty();
        let title = title.trim().trim_end_matches(" #").trim();
        let mut anchor = if level == 0 { String::new() } else { anchor(title) };
        if anchor.is_empty() || is_fenced(start) {
            continue;
        }
        while let Some(closed) = open.pop_if(|index| all[*index].level >= level) {
            all[closed].range.end = start;
        }
        if let earlier @ 1.. = *taken.entry(anchor.clone()).and_modify(|it| *it += 1).or_insert(0) {
            anchor += &format!("-{earlier}");
        }
        open.push(all.len());
        all.push(Section { title, anchor, level, range: start..text.len() });
    }
    all
}

/// The section that a heading names, or that starts with it.
pub fn section_named<'a>(sections: &'a [Section<'a>], heading: &str) -> Option<&'a Section<'a>> {
    let anchor = anchor(heading);
    let starts = || {
        sections.iter().find(|section| !anchor.is_empty() && section.anchor.starts_with(&anchor))
    };
    sections.iter().find(|section| section.anchor == anchor).or_else(starts)
}
