//! Credentials in files that are sent to models and shared, and how they are kept out of reports.

use std::collections::HashSet;

use regex::Match;

use crate::finding::Flag;
use crate::pattern::pattern;

pattern!(TOKEN = r"(?:AKIA|ASIA)[A-Z0-9]{16}\b|gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,}|glpat-[\w-]{20,}"
    r"|sk-(?:ant|proj|or|svcacct)-[\w-]{30,}|sk-[A-Za-z0-9]{32,}|[sr]k_live_[A-Za-z0-9]{20,}|xox[abprs]-\d[\w-]{20,}"
    r"|AIza[\w-]{35}|npm_[A-Za-z0-9]{36}|hf_[A-Za-z]{34}|pypi-AgE[\w-]{50,}"
    r"|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}|PRIVATE KEY-----\s+[A-Za-z0-9+/]{40,}");

pattern!(
    ASSIGNED = r#"(?i-u:api[_-]?key|secret|token|password|access_key)["']? ?[:=] ?["']?([\w+/-]{24,})|Bearer ([\w+/.-]{24,})"#
);

pattern!(
    /// After its label, or in an address.
    PASSWORD = r#"(?:(?i-u:password|passwd|pwd|passphrase|secret|api[_-]?key|clave)|[cC]ontraseña)["'*]{0,2} ?[:=]\*{0,2} {0,8}["'`]?([^\s"'`,;]{11,}[^\s"'`,;.])"#
    r"|://[^\s/:@]*:([^\s/@]{10,})@");

pattern!(WORD = r"[A-Z]?[a-z]{3,}|[A-Z]{4,}");

pattern!(
    /// Wider than what is reported, since hiding too much costs nothing.
    MAYBE = r#"(?i-u:key|secret|token|password|passwd|clave|authorization)\w*["']?\s*[:=]\s*["']?(?:Bearer |Basic )?([^\s"'`]{8,})"#
    r"|://[^\s/:@]+:([^\s/@]+)@|Bearer ([^\s]{8,})|([A-Za-z0-9+/_]{20,})");

const PLACEHOLDERS: [&str; 10] =
    ["example", "xxxx", "your", "1234", "abcd", "0000", "test", "fake", "dummy", "sample"];

fn is_random(text: &str) -> bool {
    let lower = text.to_lowercase();
    text.bytes().collect::<HashSet<_>>().len() >= 10
        && !PLACEHOLDERS.iter().any(|placeholder| lower.contains(placeholder))
}

/// A name such as `myAccessToken2` changes between letters and digits seldom; a key does all along.
fn is_mixed(text: &str) -> bool {
    text.as_bytes()
        .windows(2)
        .filter(|window| window[0].is_ascii_digit() != window[1].is_ascii_digit())
        .count()
        >= 6
}

/// Shorter than a key, so it is told from a name or an example by how little of it is words.
fn is_password(text: &str) -> bool {
    let is_code = text.starts_with(['$', '%', '@', '!', '#', '&'])
        || text.contains(|c: char| !c.is_ascii() || "{}()<>[]\\/.:".contains(c))
        || text.matches(['-', '_']).count() > 1;
    let is_change = |pair: &&[u8]| {
        let a = pair[0];
        let b = pair[1];
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (a.is_ascii_digit() != b.is_ascii_digit()
                || a.is_ascii_lowercase() && b.is_ascii_uppercase())
    };
    let is_spoken =
        |word: &&str| 4 * word.matches(|c| "aeiouAEIOU".contains(c)).count() >= word.len();
    let words = WORD.find_iter(text).map(|it| it.as_str()).filter(is_spoken);
    !is_code
        && text.contains(|c: char| c.is_ascii_digit())
        && text.as_bytes().windows(2).filter(is_change).count() >= 3
        && 2 * words.map(str::len).sum::<usize>() < text.len()
        && !["password", "p@ss", "secret", "change", "123"]
            .iter()
            .any(|it| text.to_lowercase().contains(it))
}

fn credentials(text: &str) -> Vec<Match<'_>> {
    let starts_word = |at: usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let mut found: Vec<_> = TOKEN.find_iter(text).filter(|it| starts_word(it.start())).collect();
    let assigned = ASSIGNED.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    found.extend(assigned.filter(|it| is_mixed(it.as_str()) && !TOKEN.is_match(it.as_str())));
    let passwords = PASSWORD.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    found.extend(passwords.filter(|it| is_password(it.as_str())));
    found.retain(|it| is_random(it.as_str()));
    found.sort_by_key(Match::start);
    found.dedup_by(|later, earlier| later.start() < earlier.end());
    found
}

pub(super) fn check(text: &str, flags: &mut Vec<Flag>) {
    for secret in credentials(text).into_iter().take(50) {
        let message = "this looks like a credential, and the file is sent to models and shared; revoke \
                       it, and read the new one from an environment variable";
        flags.push(Flag::new("secret", secret.range(), message));
    }
}

/// `text` with a `*` for each character of whatever may be a credential.
pub(crate) fn masked(text: &str) -> String {
    let maybe = MAYBE.captures_iter(text).filter_map(|it| {
        let bare = it.get(4).filter(|it| {
            is_mixed(it.as_str())
                && !text[..it.start()].ends_with('.')
                && it.as_str().matches('/').count() < 3
        });
        (1..4).find_map(|group| it.get(group)).or(bare)
    });
    let spans: Vec<_> =
        TOKEN.find_iter(text).chain(maybe).chain(credentials(text)).map(|it| it.range()).collect();
    let is_hidden = |at| spans.iter().any(|span| span.contains(&at));
    text.char_indices().map(|(at, c)| if is_hidden(at) { '*' } else { c }).collect()
}
