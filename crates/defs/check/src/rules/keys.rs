//! Frontmatter that gremio reads as it was meant and other harnesses do not, and slips in its keys.

use gremio_catalog::fields::same_key;
use gremio_catalog::frontmatter::strict;
use gremio_catalog::{Dialect, markdown};
use serde_json::Value;

use crate::definition::Definition;
use crate::finding::{Edit, Flag};
use crate::pattern::lists;

const PROSE: &str = "description when_to_use argument-hint";
/// Gremio's own and the specification's. The harnesses' are in their profiles.
const OWN: &str = "license compatibility metadata allowed-tools inputs output output-schema contract \
    first-argument globs isolation skills";

pub(super) fn check(file: &Definition, is_offered: bool, flags: &mut Vec<Flag>) {
    // A harness that could not parse these before would start to obey them.
    let grants =
        ["allowed-tools", "hooks", "permissionMode"].iter().any(|it| file.fields.get(it).is_some());
    let is_manual = file.target.sort == gremio_catalog::portability::Sort::Skill && !is_offered;
    if let Some(problem) = &file.document.repaired {
        let edit = quote_invalid(file).filter(|_| !grants && !is_manual);
        flags.push(Flag::of(problem.clone(), file.text).repaired_by(edit));
    } else {
        cut_description(file, flags);
    }
    for key in file.fields.0.keys() {
        if let Some(meant) = meant(file, key) {
            let message = format!("no harness reads `{key}`; did you mean `{meant}`?");
            let start = file.line_of(key).start;
            let span = if file.text[start..].starts_with(key) {
                start..start + key.len()
            } else {
                file.line_of(key)
            };
            flags.push(Flag::new("misspelled-key", span, message));
        }
    }
}

fn meant(file: &Definition, key: &str) -> Option<&'static str> {
    let readings =
        Dialect::HARNESSES.iter().filter_map(|harness| harness.profile()).flat_map(|it| it.sorts);
    let known = || readings.clone().map(|it| it.keys).chain([OWN]).flat_map(str::split_whitespace);
    if known().any(|it| same_key(it, key)) {
        return None;
    }
    let letters = |text: &str| text.replace(['-', '_'], "").to_lowercase();
    // Short words are a letter apart by chance, as `mode` and `model` are.
    let slips = |known: &str| {
        [(10, 2), (6, 1), (0, 0)].iter().find(|it| known.len() >= it.0).map_or(0, |it| it.1)
    };
    let is_near = |it: &&str| strsim::damerau_levenshtein(&letters(it), &letters(key)) <= slips(it);
    known().filter(|it| file.fields.get(it).is_none()).find(is_near)
}

/// The line with its value in quotes, if that is one line of plain prose.
fn quoted(file: &Definition, line: &str) -> Option<String> {
    let (key, rest) = line.split_once(':')?;
    let value = rest.trim();
    let is_prose = PROSE.split(' ').any(|known| same_key(known, key));
    let read = file.fields.get(key).and_then(Value::as_str).filter(|_| is_prose)?;
    let (lead, trail) = rest.split_once(value).filter(|_| read == value && !value.is_empty())?;
    let lead = if lead.is_empty() { " " } else { lead };
    Some(if value.contains(['"', '\\']) {
        format!("{key}:{lead}'{}'{trail}", value.replace('\'', "''"))
    } else {
        format!("{key}:{lead}\"{value}\"{trail}")
    })
}

/// One edit over every bad line, and only if the whole block is then valid.
fn quote_invalid(file: &Definition) -> Option<Edit> {
    let mut head = String::new();
    let mut edits = Vec::new();
    for (at, whole) in markdown::lines(&file.text[..file.body_at]) {
        let line = whole.trim_end_matches('\n');
        let new = quoted(file, line).filter(|new| strict(line).ok() != strict(new).ok());
        head.extend([new.as_deref().unwrap_or(line), "\n"]);
        edits.extend(
            new.map(|new| (at..at + line.len(), head.len() - 1 - new.len()..head.len() - 1)),
        );
    }
    let is_valid =
        gremio_catalog::parse(&file.target.path, &head).is_ok_and(|it| it.repaired.is_none());
    let first = edits.first().filter(|_| is_valid)?;
    let last = edits.last()?;
    Some(Edit { span: first.0.start..last.0.end, text: head[first.1.start..last.1.end].into() })
}

fn cut_description(file: &Definition, flags: &mut Vec<Flag>) {
    let line = file.line_of("description");
    let value = file.value_of("description");
    let written = &file.text[value.clone()];
    let Some(hash) = written.find(" #").filter(|_| file.description.starts_with(written)) else {
        return;
    };
    // A hash and a space start a comment that was meant as one.
    if !lists("# ##", written[hash..].split_whitespace().next().unwrap_or_default()) {
        let edit = quoted(file, &file.text[line.clone()]).map(|text| Edit { span: line, text });
        let message = "to YAML this `#` starts a comment, so other harnesses lose the rest of the \
                       description; put the value in quotes";
        flags.push(
            Flag::new("cut-description", value.start + hash + 1..value.end, message)
                .repaired_by(edit),
        );
    }
}
