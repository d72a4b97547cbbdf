//! Chooses the interpreter and the virtualenv of a Python script.

use std::path::PathBuf;

use gremio_catalog::Problem;

use crate::language::{shebang, text_of};
use crate::manifest::Needs;
use crate::{
    Decision, Environment, Language, RuntimeError, Runtimes, Script, Source, header, manifest,
    requirements,
};

impl Runtimes<'_> {
    pub(crate) fn decide_python(
        &self,
        script: &Script,
        decision: &mut Decision,
    ) -> Result<(), RuntimeError> {
        let of_virtualenv = self.activate_virtualenv(script, decision)?;
        // `python3.12` or a path is a choice, which only a declaration overrules.
        let chosen = script.interpreter.filter(|name| !["python", "python3", "uv"].contains(name));
        let program = match (chosen, of_virtualenv) {
            (Some(chosen), _) if decision.environments.is_empty() => chosen.into(),
            (_, Some(python)) => python.display().to_string(),
            (_, None) => self.name_of_python()?.into(),
        };
        decision.command.push(program);
        if script.interpreter.is_none()
            && let Some([interpreter, options @ ..]) = shebang(script.path).as_deref()
            && interpreter.contains("python")
        {
            decision.command.extend_from_slice(options);
        }
        Ok(())
    }

    /// The system's Python is run by name, so that a virtualenv which was activated earlier in the
    /// line counts.
    fn name_of_python(&self) -> Result<&'static str, RuntimeError> {
        let found =
            ["python3", "python"].into_iter().find(|name| self.programs.find(name).is_some());
        found.ok_or_else(|| RuntimeError::missing("python3"))
    }

    /// Activates the virtualenv that the script gets, if any, and returns its interpreter.
    pub(crate) fn activate_virtualenv(
        &self,
        script: &Script,
        decision: &mut Decision,
    ) -> Result<Option<PathBuf>, RuntimeError> {
        let mut needs =
            declared(script).map_err(|problem| RuntimeError::in_file(problem, self.places))?;
        for requirement in script.with {
            requirements::check(requirement)?;
            let needs =
                needs.get_or_insert_with(|| Needs::of_python(script.path, Vec::new(), None));
            needs.add_requirement(requirement);
        }
        let venv = if let Some(needs) = needs {
            self.add_own_virtualenv(needs, decision)
        } else if let Some(venv) = self.project_virtualenv() {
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

    /// Gives the script a cached environment, and returns the folder of its virtualenv.
    fn add_own_virtualenv(&self, needs: Needs, decision: &mut Decision) -> PathBuf {
        // The skill's own package is imported from where it lies, since installing it writes there.
        if needs.file.ends_with("pyproject.toml") {
            for folder in [needs.file.with_file_name(""), needs.file.with_file_name("src")] {
                if folder.is_dir() {
                    decision.variables.import_from(&folder);
                }
            }
        }
        let environment = Environment::new(&Self::store(self.places), needs);
        let venv = environment.contents();
        decision.environments.push(environment);
        venv
    }

    fn project_virtualenv(&self) -> Option<PathBuf> {
        let places = self.places;
        let folders = places.folders_up_to_root().chain(places.main_checkout.as_deref());
        let usual = folders.flat_map(|folder| [".venv", "venv"].map(|name| folder.join(name)));
        let active = places.variable("VIRTUAL_ENV").map(|path| places.cwd.join(path));
        usual
            .chain(active)
            .find(|venv| venv.join("pyvenv.cfg").is_file() && venv.join("bin/python").exists())
    }
}

/// The Python packages that a script's header declares, or else the nearest folder's files.
pub(crate) fn declared(script: &Script) -> Result<Option<Needs>, Problem> {
    if script.language == Language::Python
        && let Some(needs) = header::read(script.path, &text_of(script.path))?
    {
        return Ok(Some(needs));
    }
    for folder in script.folders() {
        let pyproject = folder.join("pyproject.toml");
        let project = if pyproject.exists() { manifest::pyproject(&pyproject)? } else { None };
        let list = folder.join("requirements.txt");
        let listed = if list.exists() { requirements::read(&list, script.root)? } else { None };
        match (listed, project) {
            (Some(listed), Some(project)) => {
                return Ok(Some(Needs { python: project.python, ..listed }));
            }
            (Some(needs), None) | (None, Some(needs)) => return Ok(Some(needs)),
            (None, None) => {}
        }
    }
    Ok(None)
}
