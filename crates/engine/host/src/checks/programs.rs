//! Chooses the language servers or the formatters for a file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use gremio_agent::ToolContext;
use gremio_catalog::{Checker, CheckerKind, FillError, Places, resolve};
use gremio_sys::programs;
use serde_json::{Value, json};

use super::usual::{self, Usual};
use super::{Edited, notify_once};
use crate::runner::Runner;
use crate::secrets::Withheld;

/// Where a project installs programs for itself.
const OWN_FOLDERS: [&str; 3] = ["node_modules/.bin", ".venv/bin", "venv/bin"];

/// A program that is installed, as it is to be run for one file.
#[derive(Clone, Debug)]
pub(super) struct Program {
    pub kind: CheckerKind,
    pub name: String,
    pub path: PathBuf,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    /// It runs here, and a server takes this for the project.
    pub folder: PathBuf,
    pub language: String,
    pub uses_stdin: bool,
    pub initialization: Value,
    pub settings: Value,
}

impl Program {
    pub fn title(&self) -> String {
        self.kind.title(&self.name)
    }
}

/// Why a program that is wanted does not run.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("{title} needs `{program}`, which is not installed; install it, or disable the entry")]
    Missing { title: String, program: String },
    #[error("{title} is the project's own {path}, which waits for `gremio trust`")]
    Untrusted { title: String, path: String },
    #[error("{title} in {file} is ignored; give it both `command` and `extensions`")]
    Incomplete { title: String, file: String },
    #[error(transparent)]
    Unfilled(#[from] FillError),
}

/// All that the settings name for the file, or else the first usual one that is installed.
pub(super) async fn choose(
    kind: CheckerKind,
    runner: &Runner,
    context: &ToolContext,
    edited: &Edited,
) -> Vec<Program> {
    if !edited.is_for_programs(context) {
        return Vec::new();
    }
    let places = context.places();
    let above = edited.real.ancestors().skip(1);
    let search = Search {
        kind,
        runner,
        context,
        places,
        name: edited.real.file_name().unwrap_or_default().to_string_lossy().to_lowercase(),
        folders: above.take_while(|folder| folder.starts_with(&places.root)).collect(),
    };
    let mut chosen = Vec::new();
    for found in search.all() {
        match found {
            Ok(program) => chosen.push(program),
            Err(unusable) => notify_once(runner, context, &unusable.to_string()).await,
        }
    }
    chosen
}

struct Search<'a> {
    kind: CheckerKind,
    runner: &'a Runner,
    context: &'a ToolContext,
    places: &'a Places,
    /// The file's name, in lower case.
    name: String,
    /// The folders from the file's own up to the project's root.
    folders: Vec<&'a Path>,
}

impl Search<'_> {
    fn all(&self) -> Vec<Result<Program, Unusable>> {
        let catalog = self.context.catalog();
        let checkers = match self.kind {
            CheckerKind::Server => &catalog.settings.language_servers,
            CheckerKind::Formatter => &catalog.settings.formatters,
        };
        if checkers.is_off {
            return Vec::new();
        }
        let enabled = checkers.named.iter().filter(|entry| !entry.is_disabled);
        let mut found: Vec<_> = enabled.filter_map(|entry| self.named(entry).transpose()).collect();
        // These programs run the project's code, which an agent with no shell could have written.
        if found.iter().any(Result::is_ok) || self.context.policy().hides("bash") {
            return found;
        }
        for usual in usual::all(self.kind) {
            if checkers.named.iter().any(|entry| entry.name == usual.name) {
                continue;
            }
            match self.usual(usual) {
                Ok(None) => {}
                // That a server is not installed is the common case, and no news.
                Err(Unusable::Missing { .. }) if self.kind == CheckerKind::Server => {}
                Err(unusable) => found.push(Err(unusable)),
                Ok(Some(program)) => {
                    found.push(Ok(program));
                    break;
                }
            }
        }
        found
    }

    fn has_extension(&self, extension: &str) -> bool {
        self.name.strip_suffix(extension).is_some_and(|stem| stem.is_empty() || stem.ends_with('.'))
    }

    fn usual(&self, usual: &Usual) -> Result<Option<Program>, Unusable> {
        let Some(extension) = usual.extensions.split(' ').find(|end| self.has_extension(end))
        else {
            return Ok(None);
        };
        let folder = usual.folder_in(&self.folders);
        if folder.is_none() && !usual.needs_no_sign {
            return Ok(None);
        }
        let command = self.command_of(usual);
        self.program(usual.name, command, folder, extension).map(Some)
    }

    fn command_of(&self, usual: &Usual) -> Vec<String> {
        let word = |word: &str| match word {
            "$EDITION" => usual::rust_edition(&self.folders),
            _ => word.into(),
        };
        usual.command.split(' ').map(word).collect()
    }

    fn named(&self, entry: &Checker) -> Result<Option<Program>, Unusable> {
        let usual = usual::all(self.kind).iter().find(|usual| usual.name == entry.name);
        let incomplete = || Unusable::Incomplete {
            title: self.kind.title(&entry.name),
            file: self.places.show(&entry.origin.path),
        };
        let extensions: Vec<&str> = if entry.extensions.is_empty() {
            usual.ok_or_else(incomplete)?.extensions.split(' ').collect()
        } else {
            entry.extensions.keys().map(String::as_str).collect()
        };
        let Some(extension) = extensions.into_iter().find(|end| self.has_extension(end)) else {
            return Ok(None);
        };
        let all = self.runner.variables();
        let open = Withheld::under(&self.context.policy(), self.places, all).environment(all);
        let fill = |text: &String| entry.fill(text, self.places, &|name| open.get(name).cloned());
        let command = if entry.command.is_empty() {
            self.command_of(usual.ok_or_else(incomplete)?)
        } else {
            entry.command.iter().map(fill).collect::<Result<_, _>>()?
        };
        // An entry's own command may have paths in it, which start at the root.
        let in_use = usual.filter(|_| entry.command.is_empty());
        let folder = in_use.and_then(|usual| usual.folder_in(&self.folders));
        let mut program = self.program(&entry.name, command, folder, extension)?;
        for (name, value) in &entry.variables {
            program.variables.insert(name.clone(), fill(value)?);
        }
        if let Some(Some(language)) = entry.extensions.get(extension) {
            program.language.clone_from(language);
        }
        program.uses_stdin = entry.uses_stdin || in_use.is_some();
        if !entry.initialization.is_null() {
            program.initialization = entry.initialization.clone();
        }
        if !entry.settings.is_null() {
            program.settings = entry.settings.clone();
        }
        Ok(Some(program))
    }

    fn program(
        &self,
        name: &str,
        mut command: Vec<String>,
        folder: Option<PathBuf>,
        extension: &str,
    ) -> Result<Program, Unusable> {
        let path = self.locate(name, command.remove(0))?;
        let mut program = Program {
            kind: self.kind,
            name: name.into(),
            path,
            arguments: command,
            variables: BTreeMap::new(),
            folder: folder.unwrap_or_else(|| self.places.root.clone()),
            language: usual::language(extension).into(),
            uses_stdin: true,
            initialization: Value::Null,
            settings: Value::Null,
        };
        // Without its environment, every package that a project imports would seem to be missing.
        if program.language == "python"
            && let Some(python) = programs::find_in("python", self.own_folders())
        {
            program.settings = json!({"python": {"pythonPath": python}});
        }
        // Its `cargo check` would build the whole project anew, and no edit could wait for that.
        if program.path.ends_with("rust-analyzer") {
            program.initialization = json!({"checkOnSave": false});
        }
        Ok(program)
    }

    fn own_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().flat_map(|folder| OWN_FOLDERS.map(|own| folder.join(own)))
    }

    /// The project's own copy comes first, since it has the version that the project is used to.
    fn locate(&self, name: &str, program: String) -> Result<PathBuf, Unusable> {
        let title = self.kind.title(name);
        let root = &self.places.root;
        let path = self.runner.variables().get("PATH").map(String::as_str);
        let (preferred, other) = if program.contains('/') {
            let path = self.places.absolute(&program, root);
            (programs::is_program(&path).then_some(path), None)
        } else {
            (programs::find_in(&program, self.own_folders()), programs::find(&program, path))
        };
        let Some(preferred) = preferred else {
            return other.ok_or(Unusable::Missing { title, program });
        };
        let is_trusted = self.context.catalog().trust.is_given();
        if is_trusted || !(preferred.starts_with(root) || resolve(&preferred).starts_with(root)) {
            return Ok(preferred);
        }
        other.ok_or_else(|| Unusable::Untrusted { title, path: self.places.show(&preferred) })
    }
}
