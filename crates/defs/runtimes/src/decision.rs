//! Which interpreter and which packages a script gets, and why.

use std::io;
use std::path::{Path, PathBuf};

use gremio_catalog::{Places, Problem};
use serde::Serialize;

use crate::language::shebang;
use crate::shims::Shims;
use crate::{Environment, Language, Programs, RuntimeError, Variables, javascript, python};

/// Decides how scripts are started on this machine.
pub struct Runtimes<'a> {
    pub(crate) places: &'a Places,
    pub programs: Programs,
}

/// A script that is about to run.
pub struct Script<'a> {
    /// Its absolute path. For code that has no file, this is any name in the folder where it runs.
    pub path: &'a Path,
    /// The skill's folder or the tools folder. Nothing above it is read.
    pub root: &'a Path,
    pub language: Language,
    /// The interpreter that a command named, if it named one.
    pub interpreter: Option<&'a str>,
    /// More Python packages, as `uv run --with` names them.
    pub with: &'a [String],
}

impl Script<'_> {
    /// Its own folder, and those above it up to its root.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.path.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root))
    }

    /// The interpreter that the command named, or else the words of its `#!` line, or else `usual`.
    pub(crate) fn command_or(&self, usual: &str) -> Vec<String> {
        match self.interpreter {
            Some(interpreter) => vec![interpreter.into()],
            None => {
                shebang(self.path).filter(|words| !words.is_empty()).unwrap_or(vec![usual.into()])
            }
        }
    }
}

/// Where a script's packages come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A cached environment with what it declares.
    Own,
    /// The project's virtualenv.
    Project,
    /// Whatever `PATH` has.
    System,
}

/// How to start a script.
#[derive(Debug)]
pub struct Decision {
    pub source: Source,
    /// Why it gets that source, in words for a person.
    pub reason: String,
    /// The interpreter and the options that go before the script.
    pub command: Vec<String>,
    pub variables: Variables,
    /// The environments that must be built before it starts.
    pub environments: Vec<Environment>,
    pub(crate) shims: Option<Shims>,
}

impl Decision {
    /// Writes the helper programs that `variables` point to.
    pub fn write_shims(&self) -> io::Result<()> {
        self.shims.as_ref().map_or(Ok(()), Shims::write)
    }
}

impl<'a> Runtimes<'a> {
    /// `bun` is the setting that names another Bun.
    pub fn new(places: &'a Places, bun: Option<&str>) -> Self {
        Self { places, programs: Programs::new(places, bun) }
    }

    /// The folder of every environment.
    pub fn store(places: &Places) -> PathBuf {
        places.cache.join("environments")
    }

    /// Says how to start a script. This only reads files.
    pub fn decide(&self, script: &Script) -> Result<Decision, RuntimeError> {
        let mut decision = Decision {
            source: Source::System,
            reason: "it declares no packages".into(),
            command: Vec::new(),
            variables: Variables::default(),
            environments: Vec::new(),
            shims: None,
        };
        decision.variables.set("PYTHONDONTWRITEBYTECODE", "1");
        match script.language {
            Language::Python => self.decide_python(script, &mut decision)?,
            Language::JavaScript => self.decide_javascript(script, &mut decision)?,
            Language::Shell => self.decide_shell(script, &mut decision)?,
        }
        if !decision.environments.is_empty() {
            let files = decision.environments.iter().map(Environment::declared_in);
            let names: Vec<String> = files.map(|file| name_of_declaration(file, script)).collect();
            decision.source = Source::Own;
            decision.reason = format!("declared in {}", names.join(", "));
        }
        tracing::debug!(
            language = ?script.language,
            source = ?decision.source,
            environments = decision.environments.len(),
            "chose a script's runtime"
        );
        Ok(decision)
    }

    /// The packages that a script declares, whatever programs this machine has.
    pub fn declared(&self, script: &Script) -> Result<Vec<String>, Problem> {
        let needs = match script.language {
            Language::JavaScript => javascript::declared(script)?,
            Language::Python | Language::Shell => python::declared(script)?,
        };
        Ok(needs.map(|needs| needs.packages).unwrap_or_default())
    }
}

fn name_of_declaration(file: &Path, script: &Script) -> String {
    if file == script.path {
        return "its PEP 723 header".into();
    }
    file.strip_prefix(script.root).unwrap_or(file).display().to_string()
}
