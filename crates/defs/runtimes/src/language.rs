//! What a script is written in.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Serialize;

/// This many bytes are enough for any header, and for the names of the scripts that a shell script
/// calls.
const READ_BYTES: u64 = 1 << 20;

/// A language whose scripts may declare packages. JavaScript includes TypeScript.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    JavaScript,
    Shell,
}

impl Language {
    /// The language of an interpreter, named by itself or by its path.
    pub fn run_by(program: &str) -> Option<Self> {
        let name = program.rsplit('/').next()?;
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" | "uv" => Some(Self::Python),
            "node" | "nodejs" | "bun" | "tsx" => Some(Self::JavaScript),
            "sh" | "bash" | "zsh" | "dash" => Some(Self::Shell),
            _ => None,
        }
    }

    /// The language of a script, by its `#!` line, or without one by its extension.
    pub fn of(script: &Path) -> Option<Self> {
        if let Some(words) = shebang(script) {
            return Self::run_by(words.first()?);
        }
        match script.extension()?.to_str()? {
            "py" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" => Some(Self::JavaScript),
            "sh" | "bash" => Some(Self::Shell),
            _ => None,
        }
    }
}

fn start_of(script: &Path, limit: u64) -> String {
    let mut bytes = Vec::new();
    // Opening a pipe would block. What cannot be read is left for the interpreter to report.
    if script.is_file() {
        let _ = File::open(script).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    }
    gremio_sys::text::decode(&bytes).unwrap_or_default()
}

pub(crate) fn text_of(script: &Path) -> String {
    start_of(script, READ_BYTES)
}

/// The interpreter and the options of a script's `#!` line, without `env`.
pub(crate) fn shebang(script: &Path) -> Option<Vec<String>> {
    let text = start_of(script, 256);
    let words = text.lines().next()?.strip_prefix("#!")?.split_whitespace();
    let is_env =
        |word: &&str| word.ends_with("/env") || word.starts_with('-') || word.contains('=');
    Some(words.skip_while(is_env).map(String::from).collect())
}
