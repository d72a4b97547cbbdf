//! Finds credentials in a text by their look, and masks them.
//!
//! `gremio check` reports them, and publishing refuses them. No setting bears on this.

use std::collections::HashSet;
use std::ops::Range;

use gremio_sys::text;
use regex::{Captures, Match};

use crate::pattern::pattern;

/// What to tell the author of a file that holds a credential.
pub const ADVICE: &str = "this looks like a credential, and the file is sent to models and shared; \
    revoke it, and read the new one from an environment variable";

/// More credentials than this in one text tell its author nothing new.
const MOST_REPORTED: usize = 50;

pattern!(
    /// The tokens of well-known services, and private keys.
    TOKEN = r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}"
    r"|glpat-[\w-]{20,}|sk-(?:ant|proj|or|svcacct)-[\w-]{30,}|sk-[A-Za-z0-9]{32,}"
    r"|[sr]k_live_[A-Za-z0-9]{20,}|xox[abprs]-\d[\w-]{20,}"
    r"|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|hf_[A-Za-z]{34}|pypi-AgE[\w-]{50,}"
    r"|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}|PRIVATE KEY-----\s+[A-Za-z0-9+/]{40,}"
);

pattern!(
    /// A long value after the name of a key, or after `Bearer`.
    ASSIGNED = r"(?i-u:api[_-]?key|secret|token|password|access_key)"
    r#"["']? ?[:=] ?["']?([\w+/-]{24,})|Bearer ([\w+/.-]{24,})"#
);

pattern!(
    /// A password after its label, or in an address.
    PASSWORD = r"(?:(?i-u:password|passwd|pwd|passphrase|secret|api[_-]?key|clave)|[cC]ontraseña)"
    r#"["'*]{0,2} ?[:=]\*{0,2} {0,8}["'`]?([^\s"'`,;]{11,}[^\s"'`,;.])"#
    r"|://[^\s/:@]*:([^\s/@]{10,})@"
);

pattern!(WORD = r"[A-Z]?[a-z]{3,}|[A-Z]{4,}");

pattern!(
    /// What may be a credential. It is wider than what is reported, since hiding too much costs
    /// nothing. The first three groups have a label, and the fourth is any long run of characters.
    SUSPECT = r"(?i-u:key|secret|token|password|passwd|clave|authorization)"
    r#"\w*["']?\s*[:=]\s*["']?(?:Bearer |Basic )?([^\s"'`]{8,})"#
    r"|://[^\s/:@]+:([^\s/@]+)@|Bearer ([^\s]{8,})|([A-Za-z0-9+/_]{20,})"
);

/// A value that holds one of these is an example.
const PLACEHOLDERS: [&str; 10] =
    ["example", "xxxx", "your", "1234", "abcd", "0000", "test", "fake", "dummy", "sample"];
/// A password that holds one of these is an example.
const EXAMPLE_PASSWORDS: [&str; 5] = ["password", "p@ss", "secret", "change", "123"];

/// Where the first 50 credentials in `text` are, in order.
pub fn find(text: &str) -> Vec<Range<usize>> {
    credentials(text).iter().take(MOST_REPORTED).map(Match::range).collect()
}

/// The lines, counted from 1, on which [`find`] finds a credential in a file's content. The file
/// may be in any encoding, or binary.
pub fn lines_in_file(bytes: &[u8]) -> Vec<usize> {
    let text = text::decode(bytes).unwrap_or_else(|| {
        let readable = String::from_utf8_lossy(bytes).replace(['\0', '\u{fffd}'], " ");
        text::with_line_feeds(&readable).into_owned()
    });
    let line_of = |span: &Range<usize>| text[..span.start].matches('\n').count() + 1;
    let mut lines: Vec<usize> = find(&text).iter().map(line_of).collect();
    lines.dedup();
    lines
}

/// `text` with a `*` for each character of whatever may be a credential.
pub(crate) fn masked(text: &str) -> String {
    let mut spans: Vec<Range<usize>> = TOKEN.find_iter(text).map(|token| token.range()).collect();
    spans.extend(credentials(text).iter().map(Match::range));
    for groups in SUSPECT.captures_iter(text) {
        let labelled = (1..4).find_map(|group| groups.get(group));
        let bare = groups.get(4).filter(|run| is_bare_key(text, run));
        spans.extend(labelled.or(bare).map(|value| value.range()));
    }
    let is_hidden = |at| spans.iter().any(|span| span.contains(&at));
    text.char_indices().map(|(at, c)| if is_hidden(at) { '*' } else { c }).collect()
}

/// Whether a run of characters with no label looks like a key, and not like a part of a path.
fn is_bare_key(text: &str, run: &Match) -> bool {
    is_mixed(run.as_str())
        && !text[..run.start()].ends_with('.')
        && run.as_str().matches('/').count() < 3
}

/// Every credential in `text`, in order and with no overlaps.
fn credentials(text: &str) -> Vec<Match<'_>> {
    let starts_word =
        |token: &Match| !text[..token.start()].ends_with(|c: char| c.is_ascii_alphanumeric());
    let mut found: Vec<Match> = TOKEN.find_iter(text).filter(starts_word).collect();
    for value in ASSIGNED.captures_iter(text).filter_map(captured_value) {
        if is_mixed(value.as_str()) && !TOKEN.is_match(value.as_str()) {
            found.push(value);
        }
    }
    for value in PASSWORD.captures_iter(text).filter_map(captured_value) {
        if is_password(value.as_str()) {
            found.push(value);
        }
    }
    found.retain(|value| is_random(value.as_str()));
    found.sort_by_key(Match::start);
    found.dedup_by(|later, earlier| later.start() < earlier.end());
    found
}

/// The value that either branch of a pattern captured.
fn captured_value(groups: Captures<'_>) -> Option<Match<'_>> {
    groups.get(1).or(groups.get(2))
}

fn is_random(text: &str) -> bool {
    let lower = text.to_lowercase();
    text.bytes().collect::<HashSet<_>>().len() >= 10
        && !PLACEHOLDERS.iter().any(|placeholder| lower.contains(placeholder))
}

/// A name such as `myAccessToken2` seldom changes between letters and digits. A key does all along.
fn is_mixed(text: &str) -> bool {
    let pairs = text.as_bytes().array_windows();
    pairs.filter(|[left, right]| left.is_ascii_digit() != right.is_ascii_digit()).count() >= 6
}

/// A password is shorter than a key, so it is told from a name or an example by how little of it
/// is words.
fn is_password(text: &str) -> bool {
    let is_code = text.starts_with(['$', '%', '@', '!', '#', '&'])
        || text.contains(|c: char| !c.is_ascii() || "{}()<>[]\\/.:".contains(c))
        || text.matches(['-', '_']).count() > 1;
    if is_code || !text.contains(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let pairs = text.as_bytes().array_windows();
    let changes = pairs.filter(|[left, right]| changes_class(*left, *right)).count();
    let words = WORD.find_iter(text).filter(|word| can_be_spoken(word.as_str()));
    let letters_in_words: usize = words.map(|word| word.len()).sum();
    let lower = text.to_lowercase();
    changes >= 3
        && 2 * letters_in_words < text.len()
        && !EXAMPLE_PASSWORDS.iter().any(|example| lower.contains(example))
}

/// Whether two neighbours go between a letter and a digit, or from lower case to upper case.
fn changes_class(left: u8, right: u8) -> bool {
    if !left.is_ascii_alphanumeric() || !right.is_ascii_alphanumeric() {
        return false;
    }
    left.is_ascii_digit() != right.is_ascii_digit()
        || (left.is_ascii_lowercase() && right.is_ascii_uppercase())
}

/// Whether at least a quarter of a word's letters are vowels.
fn can_be_spoken(word: &str) -> bool {
    4 * word.matches(|c| "aeiouAEIOU".contains(c)).count() >= word.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_found_in_a_file_of_any_size_and_encoding() {
        let token = ["gh", "p_", &"aB3dE6gH9jK2".repeat(3)].concat();
        let long = format!("{}{token} {token}\n", "An ordinary line.\r\n".repeat(40_000));
        assert_eq!(lines_in_file(long.as_bytes()), [40_001]);
        let wide = format!("\u{feff}one\n{token}");
        let wide: Vec<u8> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(lines_in_file(&wide), [2]);
        assert_eq!(lines_in_file(&[b"\0\0\xff\n\n", token.as_bytes(), b"\0"].concat()), [3]);
        assert!(lines_in_file(b"token = your-token-goes-here-0000000000").is_empty());
    }
}
