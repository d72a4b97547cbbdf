//! The stable codes. Their table is the text in `codes/`, from which `docs/check` is written too.

use std::sync::LazyLock;

use gremio_catalog::fields::same_key;
use serde::Serialize;

/// One kind of problem, with its page of the manual.
#[derive(Debug, Serialize)]
pub struct Code {
    pub name: &'static str,
    /// Its default: `error`, `warning`, `off`, or `varies` when each problem has its own severity.
    pub level: &'static str,
    pub summary: &'static str,
    pub details: &'static str,
}

/// Every code. In the tables, an entry is `## NAME LEVEL`, a line of summary, and the details.
static ALL: LazyLock<Vec<Code>> = LazyLock::new(|| {
    let tables = [include_str!("codes/rules.txt"), include_str!("codes/loader.txt")];
    let code = |entry: &'static str| {
        let (head, rest) = entry.trim_start_matches("## ").split_once('\n')?;
        let (name, level) = head.split_once(' ')?;
        let (summary, details) = rest.split_once('\n')?;
        Some(Code { name, level, summary, details: details.trim() })
    };
    tables.into_iter().flat_map(|table| table.split("\n## ")).filter_map(code).collect()
});

impl Code {
    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// The code of this name, whatever its letter case and separators.
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|code| same_key(code.name, name))
    }

    /// Its page of the manual, in Markdown.
    pub fn page(&self) -> String {
        let Self { name, level, summary, details } = self;
        let level = match *level {
            "varies" => "an error when the file or a part of it is not in use, otherwise a warning",
            level => level,
        };
        format!("# {name}\n\n{summary}\n\n{details}\n\nDefault: {level}.\n")
    }
}
