//! Reads a command's words as an interpreter, its options and the script that it runs.

use gremio_runtimes::Language;

const PYTHON_VALUED: &str = "-W -X --check-hash-based-pycs";
const NODE_VALUED: &str = "-r --require --import --loader --experimental-loader -C --conditions \
    --env-file --preload --input-type";
const SHELL_VALUED: &str = "-o +o -O +O -eo -euo -euxo --rcfile";
/// The options of `uv run` that mean nothing once the environment is given.
const UV_IDLE: &str = "-q --quiet -s --script --no-project --frozen --locked --no-sync --isolated \
    --offline --active --";

#[derive(Debug, PartialEq)]
pub(super) enum Target {
    /// The word at this index names a file.
    File(usize),
    /// `python -m`.
    Module(String),
    /// Code from an argument or from standard input.
    Inline,
}

#[derive(Debug)]
pub(super) struct Invocation {
    /// `None` when the script is run by itself.
    pub interpreter: Option<(String, Language)>,
    /// How many words name the interpreter.
    pub leading: usize,
    pub target: Target,
    /// `uv run`'s `--with` and `--directory`.
    pub with: Vec<String>,
    pub directory: Option<String>,
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

impl Invocation {
    pub fn read(words: &[Option<String>]) -> Option<Self> {
        let word = |at: usize| words.get(at)?.as_deref();
        let program = word(0)?;
        let mut found = Self {
            interpreter: None,
            leading: 0,
            target: Target::File(0),
            with: Vec::new(),
            directory: None,
        };
        let Some(language) = Language::run_by(program) else {
            return program.contains('/').then_some(found);
        };
        let is_uv = program.rsplit('/').next() == Some("uv");
        found.interpreter = Some((if is_uv { "uv" } else { program }.into(), language));
        found.leading = if is_uv { found.after_uv(words)? } else { 1 };
        found.leading += usize::from(program.ends_with("bun") && word(1) == Some("run"));
        let mut at = found.leading;
        found.target = loop {
            if at >= words.len() {
                break Target::Inline;
            }
            match (language, word(at)?) {
                (_, "--version" | "--help" | "-V") => return None,
                (Language::Python, "-m") => break Target::Module(word(at + 1)?.into()),
                (Language::Python, "-c" | "-") => break Target::Inline,
                (Language::JavaScript, "-e" | "--eval" | "-p" | "--print" | "-") => {
                    break Target::Inline;
                }
                (Language::Python, option) if among(PYTHON_VALUED, option) => at += 2,
                (Language::JavaScript, option) if among(NODE_VALUED, option) => at += 2,
                (Language::Shell, option) if among(SHELL_VALUED, option) => at += 2,
                (_, option) if option.starts_with('-') => at += 1,
                _ => break Target::File(at),
            }
        };
        Some(found)
    }

    /// Where Python's own words start. With any other option, the command is left to uv.
    fn after_uv(&mut self, words: &[Option<String>]) -> Option<usize> {
        let word = |at: usize| words.get(at)?.as_deref();
        let mut at = 1;
        let mut runs = false;
        loop {
            let whole = word(at)?;
            let (option, joined) =
                whole.split_once('=').map_or((whole, None), |(a, b)| (a, Some(b)));
            let mut value = || {
                at += usize::from(joined.is_none());
                joined.or(word(at)).map(String::from)
            };
            match option {
                "run" if !runs => runs = true,
                "--with" | "-w" => self.with.extend(split_packages(&value()?)),
                "--directory" => self.directory = Some(value()?),
                "--project" => _ = value()?,
                _ if among(UV_IDLE, option) => {}
                "python" | "python3" if runs => return Some(at + 1),
                "-m" if runs => return Some(at),
                _ => return (runs && !option.starts_with('-')).then_some(at),
            }
            at += 1;
        }
    }
}

/// A comma parts two packages, unless it is inside extras or a version range.
fn split_packages(list: &str) -> Vec<String> {
    let mut packages: Vec<String> = Vec::new();
    for part in list.split(',').map(str::trim) {
        let is_open = |last: &str| last.contains('[') && !last.contains(']');
        match packages.last_mut() {
            Some(last) if is_open(last) || part.starts_with(['<', '>', '=', '!', '~']) => {
                last.extend([",", part])
            }
            _ => packages.push(part.into()),
        }
    }
    packages
}
