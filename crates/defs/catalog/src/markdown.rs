//! Where the code is in a Markdown text.
//!
//! A CommonMark parser would not do: prompts wrap their sections in XML tags, and it sees neither
//! fences nor code spans inside those.

use std::ops::Range;

const MAX_WORD_BYTES: usize = 1024;

/// A fenced block or an inline span.
#[derive(Clone, Debug, PartialEq)]
pub struct Code<'a> {
    /// Where it is in the text, with its backticks or the fence lines.
    pub range: Range<usize>,
    pub content: &'a str,
    /// What follows the opening fence. An inline span has none.
    pub language: Option<&'a str>,
}

/// The fenced blocks and inline spans of `text`, in order.
pub fn code(text: &str) -> Vec<Code<'_>> {
    let mut found = Vec::new();
    let mut lines = lines(text);
    while let Some((start, line)) = lines.next() {
        let Some((fence, language)) = opening_fence(line) else {
            spans(line, start, &mut found);
            continue;
        };
        let closes = |line: &str| {
            let line = line.trim().trim_start_matches(['>', ' ']);
            line.starts_with(fence) && line.bytes().all(|byte| byte == fence.as_bytes()[0])
        };
        let (close, last) = lines.find(|(_, line)| closes(line)).unwrap_or((text.len(), ""));
        let range = start..close + last.trim_end().len();
        found.push(Code {
            range,
            content: &text[start + line.len()..close],
            language: Some(language),
        });
    }
    found
}

/// The piece of `code`, as returned by [`code`], that holds `offset`.
pub fn code_at<'a, 'b>(code: &'a [Code<'b>], offset: usize) -> Option<&'a Code<'b>> {
    let next = code.get(code.partition_point(|piece| piece.range.end <= offset))?;
    next.range.contains(&offset).then_some(next)
}

/// Each line, with its line end, and the offset where it starts.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |offset, line| {
        *offset += line.len();
        Some((*offset - line.len(), line))
    })
}

/// The [`lines`] that do not start inside any of `code`.
pub(crate) fn prose_lines<'a>(
    text: &'a str,
    code: &[Code],
) -> impl Iterator<Item = (usize, &'a str)> {
    lines(text).filter(|(offset, _)| code_at(code, *offset).is_none())
}

/// The fence that a line opens, and the language after it.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().trim_start_matches(['>', ' ']);
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let language = line.trim_start_matches(mark);
    let fence = &line[..line.len() - language.len()];
    (fence.len() >= 3 && !language.contains('`')).then_some((fence, language.trim()))
}

/// Adds the inline spans of a line that starts at `offset`. A run of backticks is closed by the
/// next run of the same length.
fn spans<'a>(line: &'a str, offset: usize, found: &mut Vec<Code<'a>>) {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let mut rest = runs.as_slice();
    while let [open, after @ ..] = rest {
        let Some(index) = after.iter().position(|run| run.len() == open.len()) else {
            rest = after;
            continue;
        };
        let close = &after[index];
        let range = offset + open.start..offset + close.end;
        found.push(Code { range, content: &line[open.end..close.start], language: None });
        rest = &after[index + 1..];
    }
}

/// The word after an `@` at `at`, unless the `@` is inside a word, as in an email address.
pub fn mention_at(text: &str, at: usize) -> Option<&str> {
    let before = text[..at].chars().next_back();
    if before.is_some_and(|c| c.is_alphanumeric() || "_`\\/@.-+".contains(c)) {
        return None;
    }
    let rest = text[at..].strip_prefix('@')?;
    if let Some(quoted) = rest.strip_prefix('"') {
        let (name, _) = quoted.split_once('"')?;
        return (!name.is_empty() && !name.contains('\n')).then_some(name);
    }
    let ends = |c: char| {
        c.is_whitespace() || matches!(c, '`' | ',' | ';' | '"' | '<' | '>' | '|' | '»' | '”' | '’')
    };
    let word = rest[..rest.ceil_char_boundary(MAX_WORD_BYTES)].split(ends).next()?;
    let bare = word.trim_end_matches(['.', ':', '!', '?', ')', '\'', '*']);
    (!bare.is_empty() && word.len() < MAX_WORD_BYTES).then_some(bare)
}

/// Every `@word` outside code and outside another's quotes, with the offset of its `@`.
pub fn mentions(text: &str) -> Vec<(usize, &str)> {
    if !text.contains('@') {
        return Vec::new();
    }
    let code = code(text);
    let mut mentions = Vec::new();
    let mut quoted_until = 0;
    for (at, _) in text.match_indices('@') {
        if at < quoted_until || code_at(&code, at).is_some() {
            continue;
        }
        let Some(word) = mention_at(text, at) else { continue };
        if text[at..].starts_with("@\"") {
            quoted_until = at + word.len() + "@\"\"".len();
        }
        mentions.push((at, word));
    }
    mentions
}

/// The first paragraph of prose, or else the first heading.
pub fn summary(text: &str) -> String {
    let is_prose =
        |line: &&str| line.contains(char::is_alphanumeric) && !line.starts_with(['#', '<']);
    let lines = || text.lines().map(str::trim).take_while(|line| opening_fence(line).is_none());
    let prose: Vec<&str> =
        lines().skip_while(|line| !is_prose(line)).take_while(is_prose).collect();
    let summary = if prose.is_empty() {
        lines().find(|line| line.starts_with('#')).unwrap_or("").replace('#', "")
    } else {
        prose.join(" ")
    };
    gremio_sys::text::one_line(&summary, 300)
}
