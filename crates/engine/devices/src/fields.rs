//! The fields of a line: JSON, CSV, `name=value` pairs or a bare number.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

static PAIRS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\p{L}[\w.]*)\s*[=:]\s*(-?\d+(?:\.\d+)?)(?:[^\d:.]|$)").expect("it is valid")
});

/// What one line holds.
pub(crate) struct Fields {
    /// The line's format. It is `None` when the fields are only a guess, which models are not told.
    pub format: Option<&'static str>,
    pub all: Vec<Field>,
}

pub(crate) struct Field {
    pub name: String,
    /// The field's value, if that is a number.
    pub value: Option<f64>,
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

/// The cells of a line, without the empty one that a last separator leaves.
fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let row = reader.records().flatten().next().unwrap_or_default();
    let mut cells: Vec<String> = row.iter().map(|cell| cell.trim().into()).collect();
    cells.pop_if(|cell| cell.is_empty());
    cells
}

fn is_name(cell: &str) -> bool {
    (1..=40).contains(&cell.len())
        && number(cell).is_none()
        && cell.matches(' ').count() <= 2
        && !cell.contains([':', '='])
}

/// Reads the lines of one stream.
pub(crate) struct Reader {
    /// Those of the stream's first lines that could be a header.
    headers: Vec<Header>,
}

struct Header {
    separator: u8,
    names: Vec<String>,
}

/// The separators that `line` holds.
fn separators(line: &str) -> impl Iterator<Item = u8> {
    [b'\t', b';', b','].into_iter().filter(|separator| line.as_bytes().contains(separator))
}

impl Reader {
    pub fn new(head: &[String]) -> Self {
        let mut headers = Vec::new();
        for line in head.iter().filter(|line| !line.contains('{')) {
            for separator in separators(line) {
                let names = cells(line, separator);
                if names.iter().all(|name| is_name(name)) {
                    headers.push(Header { separator, names });
                }
            }
        }
        Self { headers }
    }

    pub fn fields(&self, line: &str) -> Fields {
        if let Some(all) = json_fields(line) {
            return Fields { format: Some("JSON"), all };
        }
        if let Some(all) = separators(line).find_map(|separator| self.csv_fields(line, separator)) {
            return Fields { format: Some("CSV"), all };
        }
        let mut all = Vec::new();
        for pair in PAIRS.captures_iter(line) {
            all.push(Field { name: pair[1].into(), value: number(&pair[2]) });
        }
        if let Some(value) = number(line) {
            all.push(Field { name: "value".into(), value: Some(value) });
        }
        Fields { format: None, all }
    }

    /// A line is CSV if it has as many cells as a header, or if all its cells are numbers.
    fn csv_fields(&self, line: &str, separator: u8) -> Option<Vec<Field>> {
        let values = cells(line, separator);
        let fits =
            |header: &&Header| header.separator == separator && header.names.len() == values.len();
        let header = self.headers.iter().find(fits);
        let is_row = header.is_some() || values.iter().all(|value| number(value).is_some());
        if values.len() < 2 || !is_row {
            return None;
        }
        let mut fields = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let name = match header {
                Some(header) => header.names[index].clone(),
                None => format!("column {}", index + 1),
            };
            fields.push(Field { name, value: number(value) });
        }
        Some(fields)
    }
}

/// The object need not start the line, since a message of an MQTT filter starts with its topic.
fn json_fields(line: &str) -> Option<Vec<Field>> {
    let object: Map<String, Value> = serde_json::from_str(&line[line.find('{')?..]).ok()?;
    Some(object.into_iter().map(|(name, value)| Field { name, value: value.as_f64() }).collect())
}
