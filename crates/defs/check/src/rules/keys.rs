//! Frontmatter that gremio reads as it was meant and other harnesses do not, and slips in its keys.

use gremio_catalog::fields::same_key;
use gremio_catalog::frontmatter::strict;
use gremio_catalog::harness::Harness;
use gremio_catalog::portability::Sort;
use gremio_catalog::{markdown, parse};
use serde_json::Value;

use crate::definition::Definition;
use crate::finding::{Edit, Flag};
use crate::pattern::lists;

/// The keys whose values are free text, and so may be put in quotes.
const PROSE_KEYS: [&str; 3] = ["description", "when_to_use", "argument-hint"];
/// Gremio's own keys and the specification's. Each harness's are in its formats.
const OWN_KEYS: &str = "license compatibility metadata allowed-tools inputs output output-schema \
    contract first-argument globs isolation skills hosts credentials";

pub(super) fn check(file: &Definition, is_chosen_by_model: bool, flags: &mut Vec<Flag>) {
    if let Some(problem) = &file.document.repaired {
        // A harness that could not parse the file before would start to obey its grants, or would
        // show a manual skill to its model.
        let grants = file.fields.any(&["allowed-tools", "hooks", "permissionMode"]).is_some();
        let is_manual = file.target.sort == Sort::Skill && !is_chosen_by_model;
        let edit = if grants || is_manual { None } else { quote_invalid_lines(file) };
        flags.push(Flag::of(problem.clone(), file.text).repaired_by(edit));
    } else {
        check_cut_description(file, flags);
    }
    for key in file.fields.0.keys() {
        if let Some(meant) = key_meant_by(file, key) {
            let message = format!("no harness reads `{key}`; did you mean `{meant}`?");
            let mut span = file.line_of(key);
            if file.text[span.start..].starts_with(key) {
                span.end = span.start + key.len();
            }
            flags.push(Flag::new("misspelled-key", span, message));
        }
    }
}

/// Every key that gremio or some harness reads.
fn known_keys() -> impl Iterator<Item = &'static str> {
    let formats = Harness::all().flat_map(|harness| harness.formats);
    formats.flat_map(|format| format.keys).copied().chain(OWN_KEYS.split(' '))
}

/// The known key that an unknown one is a slip for, unless the file has that key too.
fn key_meant_by(file: &Definition, key: &str) -> Option<&'static str> {
    if known_keys().any(|known| same_key(known, key)) {
        return None;
    }
    let letters = |text: &str| text.replace(['-', '_'], "").to_lowercase();
    known_keys().filter(|known| file.fields.get(known).is_none()).find(|known| {
        // Short words are a letter apart by chance, as `mode` and `model` are.
        let allowed_slips = match known.len() {
            10.. => 2,
            6.. => 1,
            _ => 0,
        };
        strsim::damerau_levenshtein(&letters(known), &letters(key)) <= allowed_slips
    })
}

/// The line with its value in quotes, if that value is one line of plain prose.
fn with_quotes(file: &Definition, line: &str) -> Option<String> {
    let (key, rest) = line.split_once(':')?;
    let value = rest.trim();
    let is_prose = PROSE_KEYS.iter().any(|known| same_key(known, key));
    let is_whole_value = file.fields.get(key).and_then(Value::as_str) == Some(value);
    if !is_prose || !is_whole_value || value.is_empty() {
        return None;
    }
    let (before, after) = rest.split_once(value)?;
    let before = if before.is_empty() { " " } else { before };
    Some(if value.contains(['"', '\\']) {
        format!("{key}:{before}'{}'{after}", value.replace('\'', "''"))
    } else {
        format!("{key}:{before}\"{value}\"{after}")
    })
}

/// One edit that quotes every bad line, and only if the whole frontmatter is then valid.
fn quote_invalid_lines(file: &Definition) -> Option<Edit> {
    let mut repaired = String::new();
    // The lines before the first change stay as they are, so it starts at one offset in both texts.
    let mut start = None;
    let mut old_end = 0;
    let mut new_end = 0;
    for (at, whole) in markdown::lines(&file.text[..file.body_at]) {
        let line = whole.trim_end_matches('\n');
        match with_quotes(file, line) {
            Some(quoted) if strict(line).ok() != strict(&quoted).ok() => {
                repaired += &quoted;
                start.get_or_insert(at);
                old_end = at + line.len();
                new_end = repaired.len();
            }
            _ => repaired += line,
        }
        repaired.push('\n');
    }
    let start = start?;
    if parse(&file.target.path, &repaired).ok()?.repaired.is_some() {
        return None;
    }
    Some(Edit { span: start..old_end, text: repaired[start..new_end].into() })
}

/// Flags a description that YAML ends at a `#`.
fn check_cut_description(file: &Definition, flags: &mut Vec<Flag>) {
    let value = file.value_of("description");
    let written = &file.text[value.clone()];
    let Some(hash) = written.find(" #") else { return };
    // A hash and a space start a comment that was meant as one.
    let is_meant = lists("# ##", written[hash..].split_whitespace().next().unwrap_or_default());
    if is_meant || !file.description.starts_with(written) {
        return;
    }
    let line = file.line_of("description");
    let edit = with_quotes(file, &file.text[line.clone()]).map(|text| Edit { span: line, text });
    let message = "to YAML this `#` starts a comment, so other harnesses lose the rest of the \
                   description; put the value in quotes";
    let flag = Flag::new("cut-description", value.start + hash + 1..value.end, message);
    flags.push(flag.repaired_by(edit));
}
