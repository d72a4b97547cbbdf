//! Keys, and keeping them out of text.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;

const MASK: &str = "[redacted]";

/// A key. It has no `Display` or `Serialize`, and its `Debug` hides it.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    /// Wraps a key.
    pub fn new(key: impl Into<String>) -> Self {
        Self(key.into())
    }

    /// The key itself, which must never be shown or logged.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// Masks every form in which a server could echo an endpoint's credentials.
pub(crate) struct Redactor {
    /// The longest comes first, so that one that holds another is masked whole.
    secrets: Vec<String>,
}

impl Redactor {
    /// Placeholder keys such as `x` are masked only as whole words, or nothing would be legible.
    const SHORTEST_REAL_KEY: usize = 8;

    pub fn new(key: Option<&str>, url: &Url) -> Self {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = url.username();
        let password = url.password().unwrap_or_default();
        let query = url.query().unwrap_or_default().split('&');
        let values = query.filter_map(|pair| Some(pair.split_once('=')?.1));
        let mut secrets: Vec<String> = key.into_iter().map(String::from).collect();
        for written in values.chain([user, password]) {
            secrets.extend([written.to_owned(), decode(written)]);
        }
        if !user.is_empty() || !password.is_empty() {
            secrets.push(BASE64_STANDARD.encode(format!("{}:{}", decode(user), decode(password))));
        }
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = if secret.len() >= Self::SHORTEST_REAL_KEY {
                text.replace(secret, MASK)
            } else {
                mask_word(&text, secret)
            };
        }
        text
    }
}

fn mask_word(text: &str, word: &str) -> String {
    let mut masked = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            masked.extend([&text[copied..start], MASK]);
            copied = end;
        }
    }
    masked + &text[copied..]
}

/// `url` without the places that may hold credentials: user, password and query.
pub(crate) fn public_address(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}
