//! Values as text, and bytes as text with plain line ends.

use std::borrow::Cow;
use std::error::Error;

use sha2::{Digest, Sha256};

use crate::encoding::Charset;

/// Text in any encoding, with `\n` line ends and no byte order mark; `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<String> {
    decode_as(Charset::of(bytes), bytes)
}

/// The same, for a caller that also needs to know the charset.
pub fn decode_as(charset: Charset, bytes: &[u8]) -> Option<String> {
    let text = charset.decode(bytes);
    (!text.contains('\0')).then(|| with_line_feeds(&text).into_owned())
}

/// `text` with every line end as `\n`.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// A size in the unit that suits it, such as `12 KiB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} bytes"),
        1024..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

/// `text` on one line, cut to `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if line.len() > limit.saturating_mul(4) {
            break;
        }
        line.extend([if line.is_empty() { "" } else { " " }, word]);
    }
    if line.chars().nth(limit).is_none() {
        return line;
    }
    line.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of `bytes`, as 64 hexadecimal digits.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// A name for a list of texts, of up to 64 hexadecimal `digits`. Where each part ends counts too.
pub fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>, digits: usize) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex(&hash.finalize())[..digits].into()
}

/// A number with commas, such as `12,345`.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A number with its noun, such as `1 file` or `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Alternatives as a phrase, such as `a, b or c`.
pub fn one_of(choices: &[&str]) -> String {
    match choices {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => choices.concat(),
    }
}

/// An error followed by each of its causes, with colons between them.
pub fn with_causes(error: impl Error) -> String {
    messages(&error).join(": ")
}

/// What the innermost cause says.
pub fn root_cause(error: impl Error) -> String {
    messages(&error).pop().unwrap_or_default()
}

fn messages(error: &dyn Error) -> Vec<String> {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect()
}

/// The words of `name` joined by hyphens, in at most `limit` characters. A word is made of
/// letters, digits and the characters in `kept`.
pub fn slug(name: &str, kept: &str, limit: usize) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && !kept.contains(c));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    words.join("-").chars().take(limit).collect()
}
