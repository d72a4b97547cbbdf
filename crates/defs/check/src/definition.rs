//! One parsed file, as the rules see it.

use std::cell::OnceCell;
use std::ops::Range;

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::frontmatter::Document;
use gremio_catalog::markdown::{self, Code};
use gremio_catalog::portability::Sort;
use gremio_catalog::{Origin, Scope};

use crate::language;
use crate::project::Project;
use crate::target::Target;

pub(crate) struct Definition<'a> {
    pub target: &'a Target,
    pub project: &'a Project,
    pub text: &'a str,
    pub document: &'a Document<'a>,
    pub fields: &'a Fields,
    /// Where the body starts in `text`. With no body, it is the length of `text`.
    pub body_at: usize,
    pub name: String,
    pub description: String,
    code: OnceCell<Vec<Code<'a>>>,
    prose: OnceCell<String>,
}

impl<'a> Definition<'a> {
    pub fn new(
        target: &'a Target,
        project: &'a Project,
        text: &'a str,
        document: &'a Document<'a>,
        fields: &'a Fields,
    ) -> Self {
        let body = document.body;
        let body_at = if body.is_empty() { text.len() } else { text.trim_end().len() - body.len() };
        let name = fields.text("name").unwrap_or_else(|| target.name());
        let description = fields.text("description").unwrap_or_default();
        let code = OnceCell::new();
        let prose = OnceCell::new();
        Self { target, project, text, document, fields, body_at, name, description, code, prose }
    }

    pub fn origin(&self) -> Origin {
        let Target { path, dialect, .. } = self.target;
        Origin { path: path.clone(), scope: Scope::Project, dialect: *dialect, layer: 0 }
    }

    /// The body, or the value of the key that holds it in a TOML file.
    pub fn prompt(&self) -> &'a str {
        if !self.document.body.is_empty() {
            return self.document.body;
        }
        let keyed = self.fields.any(&["prompt", "system", "developer_instructions", "template"]);
        keyed.and_then(|value| value.as_str()).unwrap_or_default()
    }

    /// The code in the prompt.
    pub fn code(&self) -> &[Code<'a>] {
        self.code.get_or_init(|| markdown::code(self.prompt()))
    }

    /// The prompt without its fenced blocks, folded.
    pub fn prose(&self) -> &str {
        self.prose.get_or_init(|| {
            let mut kept = String::new();
            let mut from = 0;
            for block in self.code().iter().filter(|code| code.language.is_some()) {
                kept += &self.prompt()[from..block.range.start];
                from = block.range.end;
            }
            language::fold(&(kept + &self.prompt()[from..]))
        })
    }

    /// Whether the rules about prose can judge the prompt.
    pub fn is_in_known_language(&self) -> bool {
        language::is_known(self.prompt(), &self.description)
    }

    /// A span of the prompt, as a span of the file.
    pub fn in_body(&self, span: Range<usize>) -> Range<usize> {
        if self.document.body.is_empty() {
            self.head()
        } else {
            self.body_at + span.start..self.body_at + span.end
        }
    }

    /// The line that states a top-level key, and the offset of its value.
    fn find_key(&self, key: &str) -> Option<(Range<usize>, usize)> {
        markdown::lines(&self.text[..self.body_at]).find_map(|(at, line)| {
            let (name, rest) = line.split_once([':', '='])?;
            if !same_key(name.trim_end().trim_matches(['"', '\'']), key) {
                return None;
            }
            let end = at + line.trim_end().len();
            let value_start = at + line.len() - rest.trim_start().len();
            Some((at..end, value_start.min(end)))
        })
    }

    /// The line of a key, or else the first of the file.
    pub fn line_of(&self, key: &str) -> Range<usize> {
        let first = || 0..self.text.find('\n').unwrap_or(self.text.len());
        self.find_key(key).map_or_else(first, |(line, _)| line)
    }

    /// What follows a key on its line, or else as [`Self::line_of`].
    pub fn value_of(&self, key: &str) -> Range<usize> {
        let value = self.find_key(key).map(|(line, start)| start..line.end);
        // The value of a block scalar is on the lines below.
        let is_text =
            |span: &Range<usize>| !matches!(&self.text[span.clone()], "" | "|" | ">" | "|-" | ">-");
        value.filter(is_text).unwrap_or_else(|| self.line_of(key))
    }

    /// Where `part` of a key's value is written.
    pub fn part_of(&self, key: &str, part: &str) -> Range<usize> {
        let start = self.find_key(key).map(|(_, start)| start);
        let found =
            start.and_then(|start| Some(start + self.text[start..self.body_at].find(part)?));
        found.map_or_else(|| self.value_of(key), |at| at..at + part.len())
    }

    /// Where a remark on the whole definition points.
    pub fn head(&self) -> Range<usize> {
        self.line_of(if self.find_key("name").is_some() { "name" } else { "description" })
    }

    /// Whether this is an agent that other agents hand work to, and not one that talks with a
    /// person.
    pub fn is_delegate(&self) -> bool {
        let is_off = |key| self.fields.flag(key) == Some(false);
        let folder = self.target.folder();
        let conventions = &self.target.dialect.harness().conventions;
        let is_primary = self.fields.says("mode", "primary")
            || folder.ends_with("modes")
            || folder.ends_with("mode")
            || is_off("subagent")
            || (conventions.agents_are_for_people && !is_off("user-invocable"));
        self.target.sort == Sort::Agent && !is_primary && !self.patches_builtin()
    }

    /// Whether it has the name of a built-in agent, so that it may only change some of its keys.
    pub fn patches_builtin(&self) -> bool {
        crate::pattern::lists("build plan explore general title summary compaction", &self.name)
    }
}
