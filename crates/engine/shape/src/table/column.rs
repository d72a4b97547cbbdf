//! A column's type, and its values in one spelling.

use super::grid::Cell;
use super::{SAMPLE_ROWS, date, number};
use crate::budget::clip;

const MISSING: [&str; 10] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n", "—"];

pub(super) struct Read {
    pub kind: String,
    pub samples: Vec<String>,
}

pub(super) fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|mark| text.eq_ignore_ascii_case(mark))
}

pub(super) fn is_value(text: &str) -> bool {
    let reads = |way| [number::parse(text, way), date::parse(text, way)];
    boolean(text, false).is_some()
        || [false, true].into_iter().flat_map(reads).any(|it| it.is_some())
}

fn boolean(text: &str, _: bool) -> Option<String> {
    ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word)).map(Into::into)
}

/// Reads a value in one of two ways: with a decimal comma or not, with the day first or not.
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
    /// Every cell, read in each of the two ways.
    ways: [Vec<Option<String>>; 2],
    /// The way that reads more cells, if one does.
    proven: Option<bool>,
}

impl Reading {
    fn of(cells: &[&Cell]) -> Option<Self> {
        let present = cells.iter().filter(|cell| !is_missing(&cell.text)).count();
        let families: [(Family, Parse); 3] = [
            (Family::Number, number::parse),
            (Family::Date, date::parse),
            (Family::Boolean, boolean),
        ];
        families.into_iter().find_map(|(family, parse)| {
            let read = |way: bool| {
                cells.iter().map(|cell| parse(&cell.text, way && !cell.is_typed)).collect()
            };
            let ways: [Vec<Option<String>>; 2] = [read(false), read(true)];
            let [plain, other] = ways.each_ref().map(|way| way.iter().flatten().count());
            let is_most = present > 0 && plain.max(other) * 5 >= present * 4;
            is_most.then(|| Self {
                family,
                ways,
                proven: (plain != other).then_some(other > plain),
            })
        })
    }
}

/// Reads named columns together, since one that shows how numbers are written settles the others.
pub(super) fn read(
    columns: &[(String, Vec<&Cell>)],
    separator: Option<u8>,
) -> (Vec<Read>, Vec<String>) {
    let readings: Vec<Option<Reading>> =
        columns.iter().map(|(_, cells)| Reading::of(cells)).collect();
    let elsewhere = |family: Family| {
        let alike = readings.iter().flatten().filter(|reading| reading.family == family);
        let mut proven = alike.filter_map(|reading| reading.proven);
        proven.next().filter(|first| proven.all(|way| way == *first))
    };
    let mut read = Vec::new();
    let mut doubts = Vec::new();
    let mut notes = Vec::<String>::new();
    for ((name, cells), reading) in columns.iter().zip(&readings) {
        let mut samples: Vec<String> =
            cells.iter().take(SAMPLE_ROWS).map(|cell| cell.text.clone()).collect();
        let Some(reading @ Reading { family, ways, .. }) = reading else {
            let kind = if cells.iter().all(|cell| cell.text.is_empty()) { "empty" } else { "text" };
            read.push(Read {
                kind: if cells.is_empty() { "unknown" } else { kind }.into(),
                samples,
            });
            continue;
        };
        let known = reading.proven.or_else(|| elsewhere(*family));
        let unsure = (0..cells.len()).find(|at| known.is_none() && ways[0][*at] != ways[1][*at]);
        let unsure = unsure.map(|at| &cells[at].text);
        // Between commas, a point is a decimal point. Nothing else about `1.234` or `1,234` is sure.
        let doubt = unsure.filter(|text| {
            *family == Family::Date || text.contains(',') || separator == Some(b';')
        });
        let way = known.unwrap_or(
            separator == Some(b';') && unsure.is_some_and(|unsure| unsure.contains(',')),
        );
        let values = &ways[usize::from(way)];
        if let Some(text) = doubt {
            let choice = match family {
                Family::Date => "day or month first",
                _ => "decimals or thousands",
            };
            doubts.push(format!("{} in {} is ambiguous ({choice})", clip(text, 14), clip(name, 8)));
        } else {
            for (sample, value) in samples.iter_mut().zip(values) {
                match value {
                    Some(value) => sample.clone_from(value),
                    None if is_missing(sample) => sample.clear(),
                    None => {}
                }
            }
            let spelled =
                cells.iter().zip(values).filter(|(cell, value)| value.is_some() && !cell.is_typed);
            for note in spelled.filter_map(|(cell, _)| spelling(*family, &cell.text, way)) {
                if !notes.iter().any(|known| known.starts_with(note)) {
                    notes.retain(|known| !note.starts_with(known.as_str()));
                    notes.push(note.into());
                }
            }
        }
        let kind = match doubt {
            Some(_) if *family == Family::Number => "number".into(),
            _ => kind(*family, cells, values),
        };
        read.push(Read { kind, samples });
    }
    doubts.truncate(2);
    doubts.extend(notes);
    (read, doubts)
}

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

fn spelling(family: Family, text: &str, way: bool) -> Option<&'static str> {
    match family {
        Family::Number => number::spelling(text, way),
        Family::Date => date::spelling(text, way),
        Family::Boolean => None,
    }
}
