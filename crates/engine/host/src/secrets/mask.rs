//! Replaces secrets with masks such as `[redacted:DB_PASSWORD]`, in any text that is sent or
//! stored.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use gremio_catalog::secret::{self, MASK_START};
use gremio_catalog::text_file;
use gremio_catalog::{Places, Variables, stamp};

use super::env_file::{assignments, holds_secrets};
use super::unmask::Original;
use gremio_sys::lock;

/// The label of a URL's password that no variable or `.env` file is known to hold.
pub(super) const URL_PASSWORD: &str = "password";
const MAX_REMEMBERED_URLS: usize = 256;

pub(crate) struct Mask(Mutex<Known>);

#[derive(Default)]
pub(super) struct Known {
    /// It only grows, so a secret keeps its label, and stays masked when its file is gone.
    pub secrets: Vec<Secret>,
    /// The passwords that were masked only because they stood in a URL.
    pub url_passwords: Vec<Original>,
    /// The `.env` files, and the folders that may gain one. Each has its stamp when last read.
    watched: BTreeMap<PathBuf, u64>,
}

pub(super) struct Secret {
    pub label: String,
    value: String,
    /// Whether it is masked only after its name, since it could as well be a word in any text.
    is_common: bool,
}

/// One secret in a text.
pub(super) struct Span {
    pub range: Range<usize>,
    pub label: String,
}

impl Mask {
    /// Reads no file until there is a text to mask.
    pub fn new(places: &Places, variables: &Variables) -> Self {
        let mut known = Known::default();
        for (name, value) in variables {
            known.learn(name, value, secret::is_secret(name, value));
        }
        let folders = places.cwd.ancestors().take_while(|folder| folder.starts_with(&places.root));
        known.watched.extend(folders.map(|folder| (folder.to_owned(), 0)));
        Self(Mutex::new(known))
    }

    /// Reads these `.env` files now, and again whenever they change.
    pub fn watch(&self, files: &[PathBuf]) {
        let mut known = lock(&self.0);
        for file in files {
            known.watched.entry(file.clone()).or_default();
        }
        known.refresh();
    }

    pub(super) fn known(&self) -> MutexGuard<'_, Known> {
        let mut known = lock(&self.0);
        known.refresh();
        known
    }

    pub fn apply(&self, text: &mut String) {
        if let Some(masked) = self.known().masked(text) {
            *text = masked;
        }
    }

    /// The same for a command's output, which need not be text throughout.
    pub fn apply_to_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut known = self.known();
        let bytes = known.with_secrets_in_utf8(bytes);
        let mut output = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            let masked = known.masked(chunk.valid());
            output.extend_from_slice(masked.as_deref().unwrap_or(chunk.valid()).as_bytes());
            output.extend_from_slice(chunk.invalid());
        }
        output
    }
}

impl Known {
    /// A file in Windows-1252 spells an accented secret with other bytes.
    fn with_secrets_in_utf8<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for secret in self.secrets.iter().filter(|secret| !secret.value.is_ascii()) {
            let (spelled, ..) = encoding_rs::WINDOWS_1252.encode(&secret.value);
            let starts: Vec<usize> = memchr::memmem::find_iter(&bytes, &spelled).collect();
            for start in starts.into_iter().rev() {
                bytes.to_mut().splice(start..start + spelled.len(), secret.value.bytes());
            }
        }
        bytes
    }

    fn refresh(&mut self) {
        let mut pending: Vec<PathBuf> = self.watched.keys().cloned().collect();
        while let Some(path) = pending.pop() {
            let now = stamp(&path);
            if self.watched.insert(path.clone(), now) == Some(now) {
                continue;
            }
            if let Ok(entries) = path.read_dir() {
                let files = entries.flatten().map(|entry| entry.path());
                pending.extend(files.filter(|file| holds_secrets(file) && file.is_file()));
            } else {
                self.learn_file(&path);
            }
        }
    }

    fn learn_file(&mut self, file: &Path) {
        let Ok(content) = text_file::read(file) else { return };
        // A value that was copied from the example is a placeholder, which the model should see.
        let example = text_file::read(&file.with_file_name(".env.example")).unwrap_or_default();
        let examples = assignments(&example);
        for (name, value) in assignments(&content) {
            if !examples.contains(&(name, value)) {
                let is_secret = secret::is_secret(name, value)
                    || (is_random(value, 24)
                        && !secret::is_public_name(name)
                        && !value.contains('/'));
                self.learn(name, value, is_secret);
            }
        }
    }

    fn learn(&mut self, name: &str, value: &str, is_secret: bool) {
        let is_reference = value.starts_with("${") || value.starts_with("$(");
        if !is_secret {
            for range in secret::url_passwords(value) {
                if !is_common(&value[range.clone()]) {
                    self.add(format!("{name}.password"), &value[range]);
                }
            }
        } else if value.contains('\n') {
            // Tools put numbers before lines, so each line of a key must be found by itself.
            for (number, line) in (1..).zip(value.lines().map(str::trim)) {
                if line.len() >= 16 && !line.starts_with("-----") {
                    self.add(format!("{name}.{number}"), line);
                }
            }
        } else if !is_reference {
            self.add(name.into(), value);
        }
    }

    fn add(&mut self, label: String, value: &str) {
        let is_common = is_common(value);
        let is_same = |known: &Secret| known.value == value && (!is_common || known.label == label);
        if !self.secrets.iter().any(is_same) {
            self.secrets.push(Secret { label, value: value.into(), is_common });
        }
    }

    /// `None` if the text holds no secret.
    fn masked(&mut self, text: &str) -> Option<String> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return None;
        }
        let (masked, originals) = replace(text, &spans);
        for original in originals.into_iter().filter(|original| original.label == URL_PASSWORD) {
            self.remember(original);
        }
        Some(masked)
    }

    fn remember(&mut self, password: Original) {
        if !self.url_passwords.contains(&password) {
            self.url_passwords.insert(0, password);
            self.url_passwords.truncate(MAX_REMEMBERED_URLS);
        }
    }

    /// In order, and apart from each other and from the masks that are there already.
    pub fn spans(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        for secret in self.secrets.iter().filter(|secret| text.contains(&secret.value)) {
            for (start, value) in text.match_indices(&secret.value) {
                let range = start..start + value.len();
                if !secret.is_common || is_assigned_to(&secret.label, text, &range) {
                    spans.push(Span { range, label: secret.label.clone() });
                }
            }
        }
        spans.extend(assigned_secrets(text));
        spans.extend(authorizations(text));
        if text.contains("://") {
            let passwords = secret::url_passwords(text).into_iter();
            spans.extend(passwords.map(|range| Span { range, label: URL_PASSWORD.into() }));
        }
        if spans.is_empty() {
            return spans;
        }
        spans.sort_by_key(|span| (span.range.start, usize::MAX - span.range.end));
        let masks = masks_in(text);
        let mut apart: Vec<Span> = Vec::new();
        for span in spans {
            let next_mask = masks.partition_point(|mask| mask.range.end <= span.range.start);
            if masks.get(next_mask).is_some_and(|mask| mask.range.start < span.range.end) {
                continue;
            }
            match apart.last_mut() {
                Some(last) if span.range.start < last.range.end => {
                    last.range.end = last.range.end.max(span.range.end);
                }
                _ => apart.push(span),
            }
        }
        apart
    }
}

/// `text` with a mask for each of `spans`, and what each mask stands for.
pub(super) fn replace(text: &str, spans: &[Span]) -> (String, Vec<Original>) {
    let mut masked = String::with_capacity(text.len());
    let mut masks = Vec::new();
    let mut done = 0;
    for span in spans {
        masked += &text[done..span.range.start];
        let start = masked.len();
        masked += &format!("{MASK_START}:{}]", span.label);
        masks.push(Span { range: start..masked.len(), label: span.label.clone() });
        done = span.range.end;
    }
    masked += &text[done..];
    let original =
        |(span, mask): (&Span, &Span)| Original::new(&text[span.range.clone()], mask, &masked);
    let originals = spans.iter().zip(&masks).map(original).collect();
    (masked, originals)
}

/// Where `text` has something of the form `[redacted:LABEL]`.
pub(super) fn masks_in(text: &str) -> Vec<Span> {
    let mut masks = Vec::new();
    for (start, opening) in text.match_indices(MASK_START) {
        let Some(rest) = text[start + opening.len()..].strip_prefix(':') else { continue };
        let length = rest.find(|c: char| !c.is_alphanumeric() && !"_.-".contains(c));
        if let Some(length @ 1..) = length.filter(|length| rest[*length..].starts_with(']')) {
            let range = start..start + opening.len() + length + 2;
            masks.push(Span { range, label: rest[..length].into() });
        }
    }
    masks
}

/// Whether a value is as short or as plain as `postgres` or `1234`.
fn is_common(value: &str) -> bool {
    let is_word = value.chars().all(|c| c.is_ascii_lowercase());
    let is_number = value.chars().all(|c| c.is_ascii_digit());
    value.len() < 7 || ((is_word || is_number) && value.len() < 13)
}

fn is_random(value: &str, least_length: usize) -> bool {
    // A name such as `orders-2024-production` seldom changes between digits and letters.
    let changes = value.as_bytes().windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    });
    value.len() >= least_length && value.chars().all(is_in_token) && changes.count() >= 4
}

fn is_in_token(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=_-".contains(character)
}

/// Whether `name` and an `=` or a `:` stand just before `value`, which ends a word.
fn is_assigned_to(name: &str, text: &str, value: &Range<usize>) -> bool {
    let before = text[..value.start].trim_end_matches([' ', '\t', '"', '\'', '`']);
    let Some(before) = before.strip_suffix(['=', ':']) else { return false };
    before.trim_end_matches([' ', '\t', '"', '\'']).ends_with(name)
        && !text[value.end..].starts_with(char::is_alphanumeric)
}

/// Lines such as `API_KEY=…` from a file that is not known, as in git's history or a container.
fn assigned_secrets(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut done = 0;
    for (sign, _) in text.match_indices('=') {
        if sign < done {
            continue;
        }
        let is_in_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        let name = &text[text[..sign].trim_end_matches(is_in_name).len()..sign];
        if name.len() < 3 || !secret::is_secret_name(name) {
            continue;
        }
        let rest = text[sign + 1..].trim_start_matches(['"', '\'']);
        let length = rest.find(|c: char| !is_in_token(c) && c != '.').unwrap_or(rest.len());
        let start = text.len() - rest.len();
        done = start + length;
        if secret::is_token(&rest[..length]) || is_random(&rest[..length], 16) {
            spans.push(Span { range: start..done, label: name.into() });
        }
    }
    spans
}

/// The values of HTTP's `Authorization` header, which git's settings and `curl -v` show.
fn authorizations(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    for name in ["AUTHORIZATION: ", "Authorization: ", "authorization: "] {
        for (start, _) in text.match_indices(name) {
            let Some((scheme, rest)) = text[start + name.len()..].split_once(' ') else { continue };
            let length = rest.find(|c: char| !is_in_token(c) && c != '.').unwrap_or(rest.len());
            let value = &rest[..length];
            let is_known = ["basic", "bearer", "token"].contains(&&*scheme.to_lowercase());
            let is_placeholder = !value.contains(|c: char| c.is_ascii_lowercase())
                || !value.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase());
            if is_known && length >= 16 && !is_placeholder {
                let start = text.len() - rest.len();
                spans.push(Span { range: start..start + length, label: "authorization".into() });
            }
        }
    }
    spans
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub const VALUES: [&str; 4] = ["s3cr3t-value", "s3cr3t-value-2", "in-the-url-1", "hunter2"];

    pub fn known() -> Known {
        let mut known = Known::default();
        known.learn("API_KEY", VALUES[0], true);
        known.learn("LONGER_KEY", VALUES[1], true);
        known.learn("DATABASE_URL", "postgres://app:in-the-url-1@db/x", false);
        known.learn("API_KEY", VALUES[3], true);
        known.learn("DB_PASSWORD", "postgres", true);
        known
    }

    pub fn masked(known: &mut Known, text: &str) -> String {
        known.masked(text).unwrap_or(text.into())
    }

    /// Lines made of secrets and of all that could be taken for one.
    pub fn any_text(random: &mut fastrand::Rng) -> String {
        let others =
            ["DB_PASSWORD=", "postgres", "x://a:", "@b", "TOKEN=", "a1b2c3d4e5f6g7h8", "ñ"];
        let pieces = [&VALUES[..], &others, &[" ", " ", "\n", "\"", "[", "]"]].concat();
        (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    }

    #[test]
    fn a_common_word_is_masked_only_after_its_name() {
        let text = "DB_PASSWORD=postgres\n\"DB_PASSWORD\": \"postgres\"\nimage: postgres";
        let expected = "DB_PASSWORD=[redacted:DB_PASSWORD]\n\
                        \"DB_PASSWORD\": \"[redacted:DB_PASSWORD]\"\nimage: postgres";
        assert_eq!(masked(&mut known(), text), expected);
    }

    #[test]
    fn code_that_only_names_a_secret_is_left_alone() {
        let text = "TOKEN=$(cat f) API_KEY=your-key-goes-here MAX_TOKENS=100 KEY=os.environ.get(x)";
        assert_eq!(masked(&mut known(), text), text);
    }

    #[test]
    fn no_known_secret_survives_and_masks_are_not_masked_again() {
        let mut random = fastrand::Rng::with_seed(18);
        let mut known = known();
        for _ in 0..3000 {
            let text = any_text(&mut random);
            let once = masked(&mut known, &text);
            assert!(VALUES.iter().all(|value| !once.contains(value)), "{text:?} gave {once:?}");
            let twice = masked(&mut known, &once);
            let is_kept = |mask: &Span| twice.contains(&once[mask.range.clone()]);
            assert!(masks_in(&once).iter().all(is_kept), "{once:?} gave {twice:?}");
        }
    }
}
