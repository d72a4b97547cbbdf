//! Reads an agent's inputs from the list or the table under their heading.

use super::Input;
use super::sections::list_items;
use crate::search::fold;

/// How many labels such as "Required:" may stand before a name.
const MAX_LABELS: usize = 2;
/// The most words of a name that is marked, or that a separator ends.
const MAX_NAME_WORDS: usize = 4;
/// What may stand between a name and its description.
const SEPARATORS: [&str; 6] = [":", " - ", " – ", " — ", " (", " = "];
const OPTIONAL_WORDS: [&str; 7] =
    ["optional", "opcional", "por defecto", "default", "if provided", "if any", "si existe"];

pub(super) fn read(section: &str) -> Vec<Input> {
    let mut inputs = Vec::new();
    for (index, part) in format!("\n{section}").split("\n#").enumerate() {
        // A subheading such as "Optional" speaks for all that is under it.
        let are_optional = index > 0 && says_optional(part.lines().next().unwrap_or_default());
        for mut input in inputs_in(part) {
            input.required &= !are_optional;
            inputs.push(input);
        }
    }
    inputs
}

fn inputs_in(text: &str) -> Vec<Input> {
    let rows = table_rows(text);
    let items = list_items(text).into_iter().chain(rows.iter().map(String::as_str));
    let listed: Vec<Input> = items.filter_map(|item| read_item(item, 0)).collect();
    if !listed.is_empty() {
        return listed;
    }
    // Some people write one input to a line, without bullets.
    let lines = text.lines().filter(|line| starts_with_label(line));
    lines.filter_map(|line| read_item(line, 0)).collect()
}

fn starts_with_label(line: &str) -> bool {
    let is_key_and_value =
        line.split_once(':').is_some_and(|(name, rest)| !name.contains(' ') && !rest.is_empty());
    !line.starts_with("```") && (line.starts_with(['`', '*']) || is_key_and_value)
}

/// A table's rows, written as the items of a list.
fn table_rows(text: &str) -> Vec<String> {
    let mut rows = text.lines().filter(|line| line.starts_with('|')).map(cells_of);
    let header = rows.next().unwrap_or_default();
    let name_column = if header.first() == Some(&"#") { 1 } else { 0 };
    let required_column = header.iter().position(|title| says_required(title));
    let mut items = Vec::new();
    // The row after the header is its underline.
    for cells in rows.skip(1) {
        let Some(name) = cells.get(name_column) else { continue };
        let mut description = Vec::new();
        for (column, cell) in cells.iter().enumerate().skip(name_column + 1) {
            if Some(column) != required_column {
                description.push(*cell);
            }
        }
        let required = required_column.and_then(|column| cells.get(column));
        let is_optional = required.is_some_and(|cell| cell.eq_ignore_ascii_case("no"));
        let remark = if is_optional { " (optional)" } else { "" };
        items.push(format!("{name}: {}{remark}", description.join(" ")));
    }
    items
}

fn cells_of(row: &str) -> Vec<&str> {
    row.trim().trim_matches('|').split('|').map(str::trim).collect()
}

/// An item names an input when it starts with a short label. A sentence names none. `labels` counts
/// the labels such as "Required:" that came before `item`.
fn read_item(item: &str, labels: usize) -> Option<Input> {
    let split = split_name(item);
    // An item with nothing to set its name apart must be a single word.
    let most_words = if split.is_some() { MAX_NAME_WORDS } else { 1 };
    let (name, rest) = split.unwrap_or((item, ""));
    // In "**Required:** `file`", the label is not the name.
    let is_label = !name.contains(' ') && (says_required(name) || says_optional(name));
    if labels < MAX_LABELS && is_label && rest.contains('`') {
        let inner = read_item(rest.trim_start_matches([':', ' ']), labels + 1)?;
        return Some(Input { required: says_required(name), ..inner });
    }
    // A file that the agent is told to read is not the caller's to give.
    let is_file = name.contains('/') || name.trim_end_matches('.').contains('.');
    if is_file || name.starts_with("Optionally") {
        return None;
    }
    let name = name.split('(').next()?.trim_matches(|c: char| !c.is_alphanumeric());
    let words = name.split_whitespace().count();
    if words == 0 || words > most_words || ["ninguna", "none"].contains(&fold(name).as_str()) {
        return None;
    }
    Some(Input {
        name: name.into(),
        required: says_required(item) || !says_optional(item),
        description: rest.trim_start_matches([':', '-', '–', '—', '=', ' ']).trim().into(),
    })
}

/// The name that bold type, backticks or a separator sets apart at an item's start, and the rest.
fn split_name(item: &str) -> Option<(&str, &str)> {
    for mark in ["**", "__", "`"] {
        if let Some(marked) = item.strip_prefix(mark).and_then(|rest| rest.split_once(mark)) {
            return Some(marked);
        }
    }
    let separator = SEPARATORS.iter().filter_map(|separator| item.find(separator)).min()?;
    Some(item.split_at(separator))
}

fn says_required(text: &str) -> bool {
    let text = fold(text);
    let is_negated = |word: &str| {
        ["not ", "no ", "no es "].iter().any(|no| text.contains(&format!("{no}{word}")))
    };
    ["required", "obligatori", "requerid"]
        .iter()
        .any(|word| text.contains(word) && !is_negated(word))
}

pub(super) fn says_optional(text: &str) -> bool {
    let text = fold(text);
    OPTIONAL_WORDS.iter().any(|word| text.contains(word))
}
