//! The fields of a line: JSON, CSV, `name=value` pairs or a bare number.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

static PAIRS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\p{L}[\w.]*)\s*[=:]\s*(-?\d+(?:\.\d+)?)(?:[^\d:.]|$)").expect("it is valid")
});

pub(crate) struct Fields {
    /// `None` for what is only guessed at, which models are not told.
    pub format: Option<&'static str>,
    /// With its value, if that is a number.
    pub all: Vec<(String, Option<f64>)>,
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite())
}

/// Without the empty one that a last separator leaves.
fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .buffer_capacity(256)
        .from_reader(line.as_bytes());
    let row = reader.records().flatten().next().unwrap_or_default();
    let mut cells: Vec<String> = row.iter().map(|it| it.trim().into()).collect();
    cells.pop_if(|it| it.is_empty());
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
    /// Those of its first lines that could be a header, each with its separator.
    headers: Vec<(u8, Vec<String>)>,
}

fn separators(line: &str) -> impl Iterator<Item = u8> {
    [b'\t', b';', b','].into_iter().filter(|it| line.as_bytes().contains(it))
}

impl Reader {
    pub fn new(head: &[String]) -> Self {
        let lines = head.iter().filter(|line| !line.contains('{'));
        let rows = lines.flat_map(|line| separators(line).map(|it| (it, cells(line, it))));
        Self { headers: rows.filter(|(_, names)| names.iter().all(|name| is_name(name))).collect() }
    }

    pub fn fields(&self, line: &str) -> Fields {
        // A message of an MQTT filter starts with its topic.
        let object = line
            .find('{')
            .and_then(|at| serde_json::from_str::<Map<String, Value>>(&line[at..]).ok());
        if let Some(object) = object {
            return Fields {
                format: Some("JSON"),
                all: object.into_iter().map(|(name, value)| (name, value.as_f64())).collect(),
            };
        }
        for (separator, values) in separators(line).map(|it| (it, cells(line, it))) {
            let names = self
                .headers
                .iter()
                .find(|header| header.0 == separator && header.1.len() == values.len());
            if values.len() > 1
                && (names.is_some() || values.iter().all(|value| number(value).is_some()))
            {
                let name =
                    |at: usize| names.map_or(format!("column {}", at + 1), |it| it.1[at].clone());
                return Fields {
                    format: Some("CSV"),
                    all: values.iter().enumerate().map(|(at, it)| (name(at), number(it))).collect(),
                };
            }
        }
        let pairs = PAIRS.captures_iter(line).map(|it| (it[1].to_string(), number(&it[2])));
        Fields {
            format: None,
            all: pairs.chain(number(line).map(|it| ("value".into(), Some(it)))).collect(),
        }
    }
}
