//! Characters that a model reads and a person does not see.

use std::ops::Range;

use gremio_catalog::markdown;

use crate::finding::{Edit, Flag};

/// More than this many lines of one file say nothing new.
const MOST_LINES: usize = 20;

/// Whether a character can carry a hidden message, or show text in another order than it is
/// read.
fn is_deceptive(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || matches!(c, '\u{e0000}'..='\u{e007f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Whether a character takes no room and means nothing, so that it can be removed.
fn is_blank(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{180e}')
}

/// Whether a character joins or directs its neighbours, which emoji and many scripts need.
fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}'..='\u{200f}')
}

pub(crate) fn is_unseen(c: char) -> bool {
    is_deceptive(c) || is_blank(c) || is_joiner(c) || (c.is_control() && c != '\n' && c != '\t')
}

/// Whether a run of unseen characters has a use after `before`, as in a flag or a Persian word.
fn is_innocent(run: &str, before: Option<char>, after: Option<char>) -> bool {
    let is_foreign = |c: Option<char>| c.is_some_and(|c| c >= '\u{590}');
    let is_flag = before == Some('🏴') && run.ends_with('\u{e007f}') && run.chars().count() <= 7;
    let is_single = run.chars().count() == 1;
    let is_needed = |c| {
        is_joiner(c)
            || (matches!(c, '\u{e0100}'..='\u{e01ef}' | '\u{2066}'..='\u{2069}')
                && before.is_some_and(char::is_alphabetic))
    };
    is_flag
        || run == "\u{c}"
        || (is_single && run.starts_with(is_needed) && (is_foreign(before) || is_foreign(after)))
}

/// Only a body, which starts at `body_at`, is repaired: a key that is mended may start to grant.
pub(super) fn check(text: &str, body_at: Option<usize>, flags: &mut Vec<Flag>) {
    let is_plain =
        |line: &str| line.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t'));
    let lines = markdown::lines(text).filter(|(_, line)| !is_plain(line));
    flags.extend(lines.filter_map(|(at, line)| flag_line(at, line, body_at)).take(MOST_LINES));
}

/// The runs of unseen characters in a line that have no use there.
fn suspect_runs(line: &str) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut end = 0;
    while let Some(offset) = line[end..].find(is_unseen) {
        let start = end + offset;
        end = line[start..].find(|c| !is_unseen(c)).map_or(line.len(), |length| start + length);
        let before = line[..start].chars().next_back();
        let after = line[end..].chars().next();
        if !is_innocent(&line[start..end], before, after) {
            runs.push(start..end);
        }
    }
    runs
}

/// The one flag for a line, which starts at the offset `at`.
fn flag_line(at: usize, line: &str, body_at: Option<usize>) -> Option<Flag> {
    let runs = suspect_runs(line);
    let all = || runs.iter().flat_map(|run| line[run.clone()].chars());
    let first = runs.first()?;
    let count = all().count();
    let more =
        if count > 1 { format!(" and {} more on this line", count - 1) } else { String::new() };
    let name = format!("U+{:04X}{more}", u32::from(all().next()?));
    let span = at + first.start..at + first.end;
    if all().any(is_deceptive) {
        let message = format!(
            "{name} can hide instructions from a reader, or reorder what is shown; find out who \
             added it, and remove it"
        );
        return Some(Flag::new("hidden-text", span, message));
    }
    // People put one before a fence to nest it in another.
    let rest = line[first.end..].trim_start();
    if count == 1 && rest.starts_with("```") {
        return None;
    }
    // Without them, the line might come to run a command, attach a file, or open a block.
    let may_become_rule = line.contains('-') && !line.contains(char::is_alphanumeric);
    let keeps_secrets_masked = !line.contains(['!', '@', '$', '`', '~']) && !may_become_rule;
    let is_safe =
        keeps_secrets_masked && body_at.is_some_and(|body| at >= body) && all().all(is_blank);
    let whole = first.start..runs.last()?.end;
    let edit = Edit {
        text: line[whole.clone()].replace(is_blank, ""),
        span: at + whole.start..at + whole.end,
    };
    let message = format!("{name} cannot be seen, and breaks searches and commands; remove it");
    Some(Flag::new("invisible-character", span, message).repaired_by(is_safe.then_some(edit)))
}
