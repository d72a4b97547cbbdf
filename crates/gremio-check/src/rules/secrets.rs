//! Credentials in files that are sent to models and shared, and how they are kept out of reports.

use std::collections::HashSet;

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
    /// Wider than what is reported, since hiding too much costs nothing.
    MAYBE = r#"(?i-u:key|secret|token|password|passwd|clave|authorization)\w*["']?\s*[:=]\s*["']?(?:Bearer |Basic )?([^\s"'`]{8,})"#
    r"|://[^\s/:@]+:([^\s/@]+)@|Bearer ([^\s]{8,})|([A-Za-z0-9+/_]{20,})");

const PLACEHOLDERS: [&str; 10] =
    ["example", "xxxx", "your", "1234", "abcd", "0000", "test", "fake", "dummy", "sample"];

fn is_random(text: &str) -> bool {
    let lower = text.to_lowercase();
    text.bytes().collect::<HashSet<_>>().len() >= 10
        && !PLACEHOLDERS.iter().any(|it| lower.contains(it))
}

/// A name such as `myAccessToken2` changes between letters and digits seldom; a key does all along.
fn is_mixed(text: &str) -> bool {
    text.as_bytes().windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit()).count()
        >= 6
}

pub(super) fn check(text: &str, flags: &mut Vec<Flag>) {
    let starts_word = |at: usize| !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
    let mut found: Vec<_> = TOKEN.find_iter(text).filter(|it| starts_word(it.start())).collect();
    let assigned = ASSIGNED.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    found.extend(assigned.filter(|it| is_mixed(it.as_str()) && !TOKEN.is_match(it.as_str())));
    for secret in found.into_iter().filter(|it| is_random(it.as_str())).take(50) {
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
    let spans: Vec<_> = TOKEN.find_iter(text).chain(maybe).map(|it| it.range()).collect();
    let is_hidden = |at| spans.iter().any(|span| span.contains(&at));
    text.char_indices().map(|(at, c)| if is_hidden(at) { '*' } else { c }).collect()
}
