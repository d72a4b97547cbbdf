//! Which interpreter and which packages a script gets, and why.

use std::path::{Path, PathBuf};
use std::{fs, io};

use gremio_catalog::{Places, Problem};
use serde::Serialize;

use crate::environment::HOOK;
use crate::language::{shebang, text_of};
use crate::manifest::Needs;
use crate::programs::missing;
use crate::shims::Shims;
use crate::{Environment, Language, Programs, Variables, header, manifest, requirements};

/// How many files are looked at for those that a shell script names.
const MAX_FILES: usize = 2000;

pub struct Runtimes<'a> {
    pub(crate) places: &'a Places,
    pub programs: Programs,
}

pub struct Script<'a> {
    /// Absolute. For code that has no file, any name in the folder where it runs.
    pub path: &'a Path,
    /// The skill's folder or the tools folder. Nothing above it is read.
    pub root: &'a Path,
    pub language: Language,
    /// The interpreter that a command named, if it named one.
    pub interpreter: Option<&'a str>,
    /// More Python packages, as `uv run --with` names them.
    pub with: &'a [String],
}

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

#[derive(Debug)]
pub struct Decision {
    pub source: Source,
    pub reason: String,
    /// The interpreter and the options that go before the script.
    pub command: Vec<String>,
    pub variables: Variables,
    /// All must be built before it starts.
    pub environments: Vec<Environment>,
    shims: Option<Shims>,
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

    /// Only reads files. Fails with a malformed file's name and line, or with a missing program.
    pub fn decide(&self, script: &Script) -> Result<Decision, String> {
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
            Language::Python => self.python(script, &mut decision)?,
            Language::JavaScript => self.javascript(script, &mut decision)?,
            Language::Shell => self.shell(script, &mut decision)?,
        }
        let declares = |it: &Environment| match it.declared_in() {
            file if file == script.path => "its PEP 723 header".to_string(),
            file => file.strip_prefix(script.root).unwrap_or(file).display().to_string(),
        };
        let files: Vec<String> = decision.environments.iter().map(declares).collect();
        if !files.is_empty() {
            (decision.source, decision.reason) =
                (Source::Own, format!("declared in {}", files.join(", ")));
        }
        Ok(decision)
    }

    /// The packages that a script declares, whatever programs this machine has.
    pub fn declared(&self, script: &Script) -> Result<Vec<String>, Problem> {
        let needs = match script.language {
            Language::JavaScript => {
                nearest(script, |it| if_present(&it.join("package.json"), manifest::package_json))
            }
            _ => self.python_needs(script),
        };
        Ok(needs?.map(|needs| needs.packages).unwrap_or_default())
    }

    fn python(&self, script: &Script, decision: &mut Decision) -> Result<(), String> {
        let python = self.choose_python(script, decision)?;
        // `python3.12` or a path is a choice, which only a declaration overrules.
        let chosen = script.interpreter.filter(|it| !["python", "python3", "uv"].contains(it));
        let program = match (chosen, python) {
            (Some(chosen), _) if decision.environments.is_empty() => chosen.into(),
            (_, Some(python)) => python.display().to_string(),
            // By name, so that a virtualenv activated earlier in the line counts.
            _ if self.programs.find("python3").is_some() => "python3".into(),
            _ => self
                .programs
                .find("python")
                .map(|_| "python".into())
                .ok_or_else(|| missing("python3"))?,
        };
        decision.command.push(program);
        if script.interpreter.is_none()
            && let Some(words) =
                shebang(script.path).filter(|it| it.first().is_some_and(|it| it.contains("python")))
        {
            decision.command.extend(words.into_iter().skip(1));
        }
        Ok(())
    }

    /// Activates the virtualenv that the script gets, if any, and returns its interpreter.
    fn choose_python(
        &self,
        script: &Script,
        decision: &mut Decision,
    ) -> Result<Option<PathBuf>, String> {
        let mut needs = self.python_needs(script).map_err(|error| self.describe(&error))?;
        if !script.with.is_empty() {
            script.with.iter().try_for_each(|it| requirements::check(it))?;
            let needs =
                needs.get_or_insert_with(|| Needs::of_python(script.path, Vec::new(), None));
            needs.packages.extend_from_slice(script.with);
            needs.inputs[0].1.extend(script.with.iter().map(|it| format!("\n{it}")));
        }
        let venv = if let Some(needs) = needs {
            // The skill's own package is imported from where it lies, since installing it writes there.
            if needs.file.ends_with("pyproject.toml") {
                let folders = [needs.file.with_file_name(""), needs.file.with_file_name("src")];
                folders
                    .iter()
                    .filter(|folder| folder.is_dir())
                    .for_each(|folder| decision.variables.import_from(folder));
            }
            let environment = Environment::new(&Self::store(self.places), needs);
            let venv = environment.contents();
            decision.environments.push(environment);
            venv
        } else if let Some(venv) = self.project_venv() {
            decision.source = Source::Project;
            decision.reason += &format!(", and the project has {}", self.places.show(&venv));
            venv
        } else {
            decision.reason += ", and the project has no virtualenv";
            return Ok(None);
        };
        decision.variables.set("VIRTUAL_ENV", &venv);
        decision.variables.prepend("PATH", venv.join("bin"), ':');
        Ok(Some(venv.join("bin/python")))
    }

    fn python_needs(&self, script: &Script) -> Result<Option<Needs>, Problem> {
        if script.language == Language::Python
            && let Some(needs) = header::read(script.path, &text_of(script.path))?
        {
            return Ok(Some(needs));
        }
        nearest(script, |folder| {
            let project = if_present(&folder.join("pyproject.toml"), manifest::pyproject)?;
            let listed = if_present(&folder.join("requirements.txt"), |it| {
                requirements::read(it, script.root)
            })?;
            Ok(match (listed, project) {
                (Some(listed), Some(project)) => Some(Needs { python: project.python, ..listed }),
                (listed, project) => listed.or(project),
            })
        })
    }

    fn project_venv(&self) -> Option<PathBuf> {
        let Places { cwd, root, main_checkout, .. } = self.places;
        let folders = cwd
            .ancestors()
            .take_while(|folder| folder.starts_with(root))
            .chain(main_checkout.as_deref());
        let named = folders.flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
        named
            .chain(self.places.variable("VIRTUAL_ENV").map(|it| cwd.join(it)))
            .find(|venv| venv.join("pyvenv.cfg").is_file() && venv.join("bin/python").exists())
    }

    fn javascript(&self, script: &Script, decision: &mut Decision) -> Result<(), String> {
        self.add_node_packages(script, decision)?;
        let is_typed = script
            .path
            .extension()
            .is_some_and(|extension| extension.as_encoded_bytes().ends_with(b"ts"));
        let usual = if is_typed { ["bun", "node"] } else { ["node", "bun"] };
        let found =
            usual.into_iter().find(|it| self.programs.find(it).is_some()).unwrap_or(usual[0]);
        decision.command = match script.interpreter {
            Some(interpreter) => vec![interpreter.into()],
            None => shebang(script.path).filter(|it| !it.is_empty()).unwrap_or(vec![found.into()]),
        };
        let program = &mut decision.command[0];
        if ["node", "bun"].contains(&program.as_str()) {
            let path = self.programs.find(program).ok_or_else(|| missing(program))?;
            if program == "bun" {
                *program = path.display().to_string();
            }
        }
        // BUN_OPTIONS cannot hold a path with a space.
        if script.interpreter.unwrap_or(program).ends_with("bun") {
            let preload =
                |it: &Environment| format!("--preload={}", it.folder.join(HOOK).display());
            decision.command.extend(decision.environments.iter().map(preload));
        }
        Ok(())
    }

    fn add_node_packages(&self, script: &Script, decision: &mut Decision) -> Result<(), String> {
        // Bun would otherwise fetch whatever a script imports, unasked.
        decision.variables.prepend("BUN_OPTIONS", "--no-install", ' ');
        let needs =
            nearest(script, |it| if_present(&it.join("package.json"), manifest::package_json));
        let Some(needs) = needs.map_err(|error| self.describe(&error))? else { return Ok(()) };
        let environment = Environment::new(&Self::store(self.places), needs);
        let hook = serde_json::Value::from(environment.folder.join(HOOK).to_string_lossy());
        decision.variables.set("GREMIO_SCRIPT_ROOT", script.root);
        decision.variables.prepend("NODE_OPTIONS", format!("--require {hook}"), ' ');
        decision.variables.prepend("NODE_PATH", environment.contents(), ':');
        decision.variables.prepend("PATH", environment.contents().join(".bin"), ':');
        decision.environments.push(environment);
        Ok(())
    }

    /// A shell script gets what its folder declares, and each Python script that it names its own.
    fn shell(&self, script: &Script, decision: &mut Decision) -> Result<(), String> {
        decision.command = match script.interpreter {
            Some(interpreter) => vec![interpreter.into()],
            None => shebang(script.path).filter(|it| !it.is_empty()).unwrap_or(vec!["bash".into()]),
        };
        let python = self.choose_python(script, decision)?.or_else(|| self.programs.python());
        let mut own = Vec::new();
        let mut with_packages = script.path.to_path_buf();
        for (path, language) in named_by(script) {
            if language == Language::JavaScript {
                with_packages = path;
            } else if language == Language::Python {
                let called =
                    self.decide(&Script { path: &path, language, interpreter: None, ..*script })?;
                for environment in called.environments {
                    own.push((path.clone(), environment.contents().join("bin/python")));
                    if decision.environments.iter().all(|it| it.folder != environment.folder) {
                        decision.environments.push(environment);
                    }
                }
            }
        }
        self.add_node_packages(&Script { path: &with_packages, ..*script }, decision)?;
        if let Some(python) = python {
            let uv = self.programs.find("uv");
            let shims = Shims::new(&Self::store(self.places), &own, &python, uv.as_deref());
            decision.variables.prepend("PATH", &shims.folder, ':');
            decision.shims = Some(shims);
        }
        Ok(())
    }

    fn describe(&self, problem: &Problem) -> String {
        format!("{}:{}: {}", self.places.show(&problem.path), problem.line, problem.message)
    }
}

type Found = Result<Option<Needs>, Problem>;

fn if_present(path: &Path, read: impl Fn(&Path) -> Found) -> Found {
    if path.exists() { read(path) } else { Ok(None) }
}

/// The first declaration on the way from the script's folder up to its root.
fn nearest(script: &Script, read: impl Fn(&Path) -> Found) -> Found {
    let mut folders =
        script.path.ancestors().skip(1).take_while(|folder| folder.starts_with(script.root));
    folders.find_map(|folder| read(folder).transpose()).transpose()
}

/// The scripts under the root whose file names this one holds, and those that shell scripts among
/// them hold in turn.
fn named_by(script: &Script) -> Vec<(PathBuf, Language)> {
    let mut files = Vec::new();
    let mut folders = vec![script.root.to_path_buf()];
    while let Some(folder) = folders.pop().filter(|_| files.len() < MAX_FILES) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|it| it.is_dir()) {
                files.push((name, entry.path()));
            } else if !name.starts_with('.') && !["node_modules", "venv"].contains(&name.as_str()) {
                folders.push(entry.path());
            }
        }
    }
    files.sort();
    let mut named = Vec::new();
    let mut texts = vec![text_of(script.path)];
    while let Some(text) = texts.pop() {
        let is_part = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let holds = |name: &str| {
            text.match_indices(name).any(|(at, _)| {
                !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part)
            })
        };
        for (_, path) in files.extract_if(.., |(name, _)| holds(name)) {
            let Some(language) = Language::of(&path) else { continue };
            texts.extend((language == Language::Shell).then(|| text_of(&path)));
            named.push((path, language));
        }
    }
    named
}
