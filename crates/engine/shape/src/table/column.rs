//! A column's type, and its values in one spelling.
//!
//! Numbers and dates are written in one of two conventions. The continental one has a decimal comma
//! and puts the day first. The other has a decimal point and puts the month first.

use super::grid::Cell;
use super::{SAMPLE_ROWS, date, number};
use crate::budget::clip;

/// The ways in which people write that a value is missing.
const MISSING: [&str; 10] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n", "—"];

/// A column's type, and its first values.
pub(super) struct TypedColumn {
    pub kind: String,
    pub samples: Vec<String>,
}

pub(super) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|mark| text.eq_ignore_ascii_case(mark))
}

/// Whether `text` is a number, a date or a boolean, in either convention.
pub(super) fn is_value(text: &str) -> bool {
    let parses = |is_continental| {
        number::parse(text, is_continental).is_some() || date::parse(text, is_continental).is_some()
    };
    boolean(text, false).is_some() || parses(false) || parses(true)
}

fn boolean(text: &str, _is_continental: bool) -> Option<String> {
    ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word)).map(Into::into)
}

/// Reads a value, in the continental convention or not, and returns it in the usual spelling.
type Parse = fn(&str, bool) -> Option<String>;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Number,
    Date,
    Boolean,
}

/// A column that is nearly all of one family.
struct Reading {
    family: Family,
    /// Every cell, as it reads with a decimal point and the month first.
    plain: Vec<Option<String>>,
    /// Every cell, as it reads in the continental convention.
    continental: Vec<Option<String>>,
    /// Whether the column is continental, if one convention reads more cells than the other.
    is_continental: Option<bool>,
}

impl Reading {
    /// Finds the family that at least four in five of the values belong to.
    fn of(cells: &[&Cell]) -> Option<Self> {
        let present = cells.iter().filter(|cell| !is_missing(&cell.text)).count();
        if present == 0 {
            return None;
        }
        let families: [(Family, Parse); 3] = [
            (Family::Number, number::parse),
            (Family::Date, date::parse),
            (Family::Boolean, boolean),
        ];
        for (family, parse) in families {
            let read = |is_continental: bool| -> Vec<Option<String>> {
                cells
                    .iter()
                    .map(|cell| parse(&cell.text, is_continental && !cell.is_typed))
                    .collect()
            };
            let plain = read(false);
            let continental = read(true);
            let plain_count = plain.iter().flatten().count();
            let continental_count = continental.iter().flatten().count();
            if plain_count.max(continental_count) * 5 >= present * 4 {
                let is_continental = match continental_count.cmp(&plain_count) {
                    std::cmp::Ordering::Equal => None,
                    order => Some(order.is_gt()),
                };
                return Some(Self { family, plain, continental, is_continental });
            }
        }
        None
    }

    /// The place of the first cell that the two conventions read differently.
    fn first_difference(&self) -> Option<usize> {
        self.plain.iter().zip(&self.continental).position(|(one, other)| one != other)
    }
}

/// Whether the columns of `family` that show their convention are continental, if they agree.
fn shared_convention(readings: &[Option<Reading>], family: Family) -> Option<bool> {
    let alike = readings.iter().flatten().filter(|reading| reading.family == family);
    let mut shown = alike.filter_map(|reading| reading.is_continental);
    let first = shown.next()?;
    shown.all(|other| other == first).then_some(first)
}

/// Types named columns together, since one that shows how numbers are written settles the others.
/// Returns them with notes on what is ambiguous and on how values are written.
pub(super) fn read(
    columns: &[(String, Vec<&Cell>)],
    separator: Option<u8>,
) -> (Vec<TypedColumn>, Vec<String>) {
    let readings: Vec<Option<Reading>> =
        columns.iter().map(|(_, cells)| Reading::of(cells)).collect();
    let has_semicolons = separator == Some(b';');
    let mut typed = Vec::new();
    let mut doubts = Vec::new();
    let mut notes = Vec::new();
    for ((name, cells), reading) in columns.iter().zip(&readings) {
        let mut samples: Vec<String> =
            cells.iter().take(SAMPLE_ROWS).map(|cell| cell.text.clone()).collect();
        let Some(reading) = reading else {
            typed.push(TypedColumn { kind: untyped_kind(cells).into(), samples });
            continue;
        };
        let family = reading.family;
        let known = reading.is_continental.or_else(|| shared_convention(&readings, family));
        let unsure = match known {
            Some(_) => None,
            None => reading.first_difference().map(|at| &cells[at].text),
        };
        // Between commas, a point is a decimal point. Nothing else about `1.234` or `1,234` is
        // sure.
        let doubt =
            unsure.filter(|text| family == Family::Date || text.contains(',') || has_semicolons);
        let is_continental =
            known.unwrap_or(has_semicolons && unsure.is_some_and(|text| text.contains(',')));
        let values = if is_continental { &reading.continental } else { &reading.plain };
        if let Some(text) = doubt {
            let choice = match family {
                Family::Date => "day or month first",
                _ => "decimals or thousands",
            };
            doubts.push(format!("{} in {} is ambiguous ({choice})", clip(text, 14), clip(name, 8)));
        } else {
            respell(&mut samples, values);
            for (cell, value) in cells.iter().zip(values) {
                if value.is_some()
                    && !cell.is_typed
                    && let Some(note) = spelling(family, &cell.text, is_continental)
                {
                    add_note(&mut notes, note);
                }
            }
        }
        let kind = match doubt {
            Some(_) if family == Family::Number => "number".into(),
            _ => kind(family, cells, values),
        };
        typed.push(TypedColumn { kind, samples });
    }
    doubts.truncate(2);
    doubts.extend(notes);
    (typed, doubts)
}

/// Replaces each sample with its value in the usual spelling.
fn respell(samples: &mut [String], values: &[Option<String>]) {
    for (sample, value) in samples.iter_mut().zip(values) {
        match value {
            Some(value) => sample.clone_from(value),
            None if is_missing(sample) => sample.clear(),
            None => {}
        }
    }
}

/// Adds a note. Of two notes where one starts with the other, only the longer is kept.
fn add_note(notes: &mut Vec<String>, note: &str) {
    if !notes.iter().any(|known| known.starts_with(note)) {
        notes.retain(|known| !note.starts_with(known.as_str()));
        notes.push(note.into());
    }
}

fn untyped_kind(cells: &[&Cell]) -> &'static str {
    if cells.is_empty() {
        "unknown"
    } else if cells.iter().all(|cell| cell.text.is_empty()) {
        "empty"
    } else {
        "text"
    }
}

/// A column's type. It ends in `?` if values are missing, or says how many are of another type.
fn kind(family: Family, cells: &[&Cell], values: &[Option<String>]) -> String {
    let any = |marks: &[char]| values.iter().flatten().any(|value| value.contains(marks));
    let kind = match family {
        Family::Number if any(&['.', 'e', '%']) => "number",
        Family::Number => "integer",
        Family::Date if any(&[':']) => "datetime",
        Family::Date => "date",
        Family::Boolean => "boolean",
    };
    let unread = || cells.iter().zip(values).filter(|(_, value)| value.is_none());
    match (unread().count(), unread().filter(|(cell, _)| !is_missing(&cell.text)).count()) {
        (0, _) => kind.into(),
        (_, 0) => format!("{kind}?"),
        (_, others) => format!("{kind} ({others} not)"),
    }
}

fn spelling(family: Family, text: &str, is_continental: bool) -> Option<&'static str> {
    match family {
        Family::Number => number::spelling(text, is_continental),
        Family::Date => date::spelling(text, is_continental),
        Family::Boolean => None,
    }
}
