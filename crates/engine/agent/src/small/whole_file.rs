//! Asks for a file as plain text. Inside a call's JSON string, a small model loses its line breaks
//! and quotes, and it cannot quote the exact text that `edit` needs.

use std::collections::HashSet;
use std::path::Path;

use gremio_catalog::markdown;
use gremio_llm::{AnswerFormat, Reply, Stop};
use similar::{DiffTag, TextDiff};

use super::imports;
use super::intent::Purpose;

const FENCE: &str = "```";
const SHELLS: [&str; 4] = ["sh", "bash", "shell", "console"];

/// So many lines may change on the way, as an import list or a closing bracket does.
const INCIDENTAL_LINES: usize = 2;

/// A file that the model is to write.
#[derive(Default)]
pub(super) struct Target {
    /// If there is no path, the model chooses one for a new file.
    pub path: Option<String>,
    /// The file's present text, if it exists.
    pub old: Option<String>,
    sibling: Option<Sibling>,
}

/// The file that a new one should resemble.
#[derive(Clone)]
pub(super) struct Sibling {
    pub path: String,
    pub text: String,
}

/// The file that a reply gives, with gremio's repairs.
pub(super) struct Written {
    pub path: String,
    pub content: String,
    /// How many lines the model left out that were put back.
    pub restored_lines: usize,
}

impl Target {
    /// Returns `None` for a file whose text could not stand inside a fenced block.
    pub fn new(path: &str, old: Option<String>, sibling: Option<Sibling>) -> Option<Self> {
        let has_fences = match &old {
            Some(text) => text.contains(FENCE),
            None => path.ends_with(".md"),
        };
        if has_fences { None } else { Some(Self { path: Some(path.into()), old, sibling }) }
    }

    /// What the model is told to reply with.
    pub fn instruction(&self) -> String {
        let Some(path) = &self.path else {
            return "Reply with `File:` and the name of the new file on one line, and then with \
                its whole text in a code block."
                .into();
        };
        if self.old.is_some() {
            return format!(
                "Reply with the whole of {path} in one code block, with this change made and the \
                 rest kept."
            );
        }
        let sibling =
            self.sibling.as_ref().map(|sibling| format!(", in the style of {}", sibling.path));
        format!("Reply with the new file {path} in one code block{}.", sibling.unwrap_or_default())
    }

    pub fn format(&self) -> AnswerFormat {
        AnswerFormat::File { path: self.path.clone() }
    }

    /// Puts a file that the model gave in another way in a fenced block. With no grammar to hold
    /// it, a model may use the tags that it was shown files in, or none.
    fn fenced(&self, text: String) -> String {
        if text.contains(FENCE) {
            return text;
        }
        let code = match inside_file_tags(&text) {
            Some(code) => code,
            None if self.looks_like_the_file(&text) => &text,
            None => return text,
        };
        format!("{FENCE}\n{}\n{FENCE}", code.trim_matches('\n'))
    }

    /// Bare text counts only if it begins and ends as the file that it was to follow.
    fn looks_like_the_file(&self, text: &str) -> bool {
        let followed = self.old.as_ref().or(self.sibling.as_ref().map(|sibling| &sibling.text));
        followed.is_some_and(|followed| {
            followed.split_whitespace().next() == text.split_whitespace().next()
                && followed.trim_end().chars().next_back() == text.trim_end().chars().next_back()
        })
    }

    /// The file in a reply, or what the model is told is wrong with it. Paths start from `cwd`.
    pub fn read(
        &self,
        reply: &Reply,
        purpose: Purpose,
        cwd: &Path,
    ) -> Result<Written, &'static str> {
        let text = self.fenced(reply.text());
        let mut blocks = markdown::code(&text);
        // A server cannot enforce the format, so its model may give a command or an example too.
        let is_script = self.path.as_ref().is_none_or(|path| path.ends_with("sh"));
        let is_file = |language: &str| is_script || !SHELLS.contains(&language);
        blocks.retain(|code| code.language.is_some_and(is_file));
        let longest = blocks.into_iter().max_by_key(|code| code.content.len());
        let block = longest.ok_or("it has no code block")?;
        let is_closed = text[block.range.start..].len() > block.content.len()
            && text[..block.range.end].ends_with(['`', '~']);
        if reply.stop == Stop::Length || !is_closed {
            return Err("it was cut short");
        }
        let path = match &self.path {
            Some(path) => path,
            None => stated_path(&text[..block.range.start]).ok_or("it names no file")?,
        };
        if self.old.is_none() && cwd.join(path).exists() {
            return Err("that file exists already");
        }
        if block.content.trim().is_empty() {
            return Err("its code block is empty");
        }
        let content = self.repaired(block.content, purpose)?;
        let restored_lines = content.lines().count() - block.content.lines().count();
        Ok(Written { path: path.into(), content, restored_lines })
    }

    /// The model's text, with the lines put back that it should not have left out.
    fn repaired(&self, content: &str, purpose: Purpose) -> Result<String, &'static str> {
        let Some(old) = &self.old else {
            return Ok(match &self.sibling {
                Some(sibling) => imports::restore(&sibling.text.replace("\r\n", "\n"), content),
                None => content.into(),
            });
        };
        let old = old.replace("\r\n", "\n");
        let content = imports::restore(&old, content);
        check_copy(&old, &content, purpose)?;
        if purpose == Purpose::Change {
            return Ok(content);
        }
        Ok(restore_dropped_lines(&old, &content))
    }
}

fn inside_file_tags(text: &str) -> Option<&str> {
    let (_, from_attributes) = text.split_once("<file")?;
    let (_, from_content) = from_attributes.split_once(">\n")?;
    let (content, _) = from_content.rsplit_once("</file>")?;
    Some(content)
}

/// The last word before a code block, if it looks like a file's name.
fn stated_path(before_block: &str) -> Option<&str> {
    let word = before_block.split_whitespace().next_back()?.trim_matches(['`', '*', ':']);
    (word.contains('.') && !word.ends_with('.')).then_some(word)
}

/// A small model often gives only the part that it changed, or changes nothing.
fn check_copy(old: &str, new: &str, purpose: Purpose) -> Result<(), &'static str> {
    if old.split_whitespace().eq(new.split_whitespace()) {
        return Err("it leaves the file as it was");
    }
    let old = distinct_lines(old);
    let new = distinct_lines(new);
    let replaced = match purpose {
        Purpose::Change => new.difference(&old).count().min(old.len() / 2),
        _ => 0,
    };
    if old.difference(&new).count() > replaced + INCIDENTAL_LINES {
        return Err("it leaves out part of the file");
    }
    Ok(())
}

/// A request to add something is no reason for a line to go, with nothing in its place.
fn restore_dropped_lines(old: &str, new: &str) -> String {
    let kept = distinct_lines(new);
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let mut restored = String::new();
    for change in TextDiff::from_slices(&old_lines, &new_lines).ops() {
        let removed = old_lines[change.old_range()].concat();
        if change.tag() == DiffTag::Delete && !distinct_lines(&removed).is_subset(&kept) {
            restored += removed.strip_suffix('\n').unwrap_or(&removed);
            restored.push('\n');
        }
        restored += &new_lines[change.new_range()].concat();
    }
    restored
}

fn distinct_lines(text: &str) -> HashSet<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}
