//! Asks for a file as plain text. Inside a call's JSON string, a small model loses its line breaks
//! and quotes, and it cannot quote the exact text that `edit` needs.

use std::collections::HashSet;

use gremio_catalog::markdown;
use gremio_llm::{AnswerFormat, Reply, Stop};

use super::intent::Purpose;

const FENCE: &str = "```";

/// So many lines may change on the way, as an import list or a closing bracket does.
const INCIDENTAL_LINES: usize = 2;

#[derive(Default)]
pub(super) struct Target {
    /// With none, the model chooses the path of a new file.
    pub path: Option<String>,
    /// The file's present text.
    pub old: Option<String>,
    sibling: Option<String>,
}

pub(super) struct Written {
    pub path: String,
    pub content: String,
}

impl Target {
    /// Returns `None` for a file whose text could not stand inside a fenced block.
    pub fn new(path: &str, old: Option<String>, sibling: Option<String>) -> Option<Self> {
        let has_fences = old.as_ref().map_or(path.ends_with(".md"), |text| text.contains(FENCE));
        (!has_fences).then(|| Self { path: Some(path.into()), old, sibling })
    }

    pub fn instruction(&self) -> String {
        let Some(path) = &self.path else {
            return "Reply with the path of the new file on one line, and then its whole text in \
                a code block."
                .into();
        };
        if self.old.is_some() {
            return format!(
                "Reply with the whole of {path} in one code block, with this change made and the \
                 rest kept."
            );
        }
        let sibling = self.sibling.as_ref().map(|sibling| format!(", in the style of {sibling}"));
        format!("Reply with the new file {path} in one code block{}.", sibling.unwrap_or_default())
    }

    pub fn format(&self) -> AnswerFormat {
        AnswerFormat::File { path: self.path.clone() }
    }

    /// The file in a reply, or what is wrong with it.
    pub fn read(&self, reply: &Reply, purpose: Purpose) -> Result<Written, &'static str> {
        let text = reply.text();
        let mut blocks = markdown::code(&text);
        blocks.retain(|code| code.language.is_some());
        // A server that cannot enforce the format may add a command or an example.
        let block = blocks.into_iter().max_by_key(|code| code.content.len());
        let block = block.ok_or("it has no code block")?;
        let is_closed = text[block.range.start..].len() > block.content.len()
            && text[..block.range.end].ends_with(['`', '~']);
        if reply.stop == Stop::Length || !is_closed {
            return Err("it was cut short");
        }
        let stated = text[..block.range.start].split_whitespace().next_back();
        let stated = stated.map(|word| word.trim_matches(['`', '*', ':']));
        let path = self
            .path
            .as_deref()
            .or(stated.filter(|word| word.contains('.') && !word.ends_with('.')));
        let path = path.ok_or("it names no file")?;
        if block.content.trim().is_empty() {
            return Err("its code block is empty");
        }
        if let Some(old) = &self.old {
            check_copy(old, block.content, purpose)?;
        }
        Ok(Written { path: path.into(), content: block.content.into() })
    }
}

/// A small model often gives only the part that it changed, or changes nothing.
fn check_copy(old: &str, new: &str, purpose: Purpose) -> Result<(), &'static str> {
    if old.split_whitespace().eq(new.split_whitespace()) {
        return Err("it leaves the file as it was");
    }
    let lines = |text| -> HashSet<&str> { str::lines(text).map(str::trim).collect() };
    let old = lines(old);
    let new = lines(new);
    let lost = old.difference(&new).filter(|line| !line.is_empty()).count();
    let replaced = match purpose {
        Purpose::Change => new.difference(&old).count().min(old.len() / 2),
        _ => 0,
    };
    if lost > replaced + INCIDENTAL_LINES {
        return Err("it leaves out part of the file");
    }
    Ok(())
}
