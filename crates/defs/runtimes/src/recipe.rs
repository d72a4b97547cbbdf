//! The shell line that fills an environment's folder.

use std::path::Path;

use crate::environment::DOWNLOADS;
use crate::launch::quote_path;
use crate::{Environment, RuntimeError, Runtimes, how_to_install, index, quote};

/// Each of these variables would send packages elsewhere, or bring another environment's in.
const UNSET: &str = "VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME UV_PYTHON UV_SYSTEM_PYTHON \
    PIP_USER PIP_TARGET PIP_PREFIX NODE_OPTIONS NODE_PATH";
const CACHE_VARIABLES: [&str; 3] = ["UV_CACHE_DIR", "PIP_CACHE_DIR", "BUN_INSTALL_CACHE_DIR"];

/// This program exits with 1 unless its Python is in the range that it is given. It uses the
/// `packaging` that pip carries.
const IN_RANGE: &str = "import platform, sys; \
    from pip._vendor.packaging.specifiers import SpecifierSet; \
    sys.exit(not SpecifierSet(sys.argv[1]).contains(platform.python_version(), True))";
const PIP_INSTALL: &str =
    "venv/bin/python -m pip install -q --no-user --no-input --disable-pip-version-check";

/// How to fill an environment's folder.
#[derive(Debug)]
pub struct Recipe {
    /// The shell line to run in that folder.
    pub line: String,
    /// The variables to add for it.
    pub variables: Vec<(String, String)>,
}

impl Recipe {
    fn add_step(&mut self, command: &str) {
        self.line.push('\n');
        self.line += command;
    }

    /// Adds a step that prints `advice` if it fails.
    fn add_step_with_advice(&mut self, command: &str, advice: &str) {
        self.add_step(&format!("{command} || {{ echo {}; exit 1; }}", quote(advice)));
    }
}

impl Runtimes<'_> {
    /// How to build an environment with the installers that this machine has.
    pub fn recipe(&self, environment: &Environment) -> Result<Recipe, RuntimeError> {
        let downloads = environment.folder.join(DOWNLOADS).display().to_string();
        let mut variables = Vec::from(CACHE_VARIABLES.map(|name| (name.into(), downloads.clone())));
        variables.push(("PATH".into(), self.programs.path()));
        let mut recipe = Recipe { line: format!("set -e\nunset {UNSET}"), variables };
        if environment.is_python {
            self.add_python_steps(environment, &mut recipe)?;
        } else {
            recipe.add_step(&self.node_step(environment, &downloads)?);
        }
        Ok(recipe)
    }

    fn add_python_steps(
        &self,
        environment: &Environment,
        recipe: &mut Recipe,
    ) -> Result<(), RuntimeError> {
        let needs = &environment.needs;
        let range = needs.python.as_deref();
        let install = match self.programs.find("uv") {
            Some(uv) => self.create_with_uv(&uv, range, recipe),
            None => self.create_with_python(range, recipe)?,
        };
        if !needs.packages.is_empty() {
            let constraints =
                if needs.has_input("constraints.txt") { "-c constraints.txt" } else { "" };
            recipe.add_step(&format!("{install} -r requirements.txt {constraints}"));
        }
        Ok(())
    }

    /// Adds the step that makes the virtualenv, and returns the command that installs into it.
    fn create_with_uv(&self, uv: &Path, range: Option<&str>, recipe: &mut Recipe) -> String {
        let settings = index::for_uv(self.places);
        recipe.variables.extend(settings.variables);
        let uv = quote_path(uv);
        let wanted = quote(range.unwrap_or("3"));
        let create = format!(
            "{uv} venv -q --no-project --no-python-downloads --python-preference system \
             --python {wanted} venv"
        );
        let advice = format!("To get such a Python, run `uv python install {wanted}`.");
        recipe.add_step_with_advice(&create, &advice);
        let no_index = if settings.no_index { "--no-index" } else { "" };
        format!("{uv} pip install -q --python venv/bin/python --compile-bytecode {no_index}")
    }

    /// Adds the steps that make the virtualenv and check its version, and returns the command that
    /// installs into it.
    fn create_with_python(
        &self,
        range: Option<&str>,
        recipe: &mut Recipe,
    ) -> Result<String, RuntimeError> {
        let python = self.programs.python().ok_or_else(|| RuntimeError::missing("python3"))?;
        let get_uv = how_to_install("uv").unwrap_or_default();
        let advice = format!("This Python cannot make a virtualenv. uv can: {get_uv}.");
        recipe.add_step_with_advice(&format!("{} -m venv venv", quote_path(&python)), &advice);
        if let Some(range) = range {
            let check = format!("venv/bin/python -c {} {}", quote(IN_RANGE), quote(range));
            let python = python.display();
            let advice =
                format!("{python} is not Python {range}. uv can find or fetch one: {get_uv}.");
            recipe.add_step_with_advice(&check, &advice);
        }
        Ok(PIP_INSTALL.into())
    }

    /// The step uses npm, unless that is missing or the only lock file is Bun's.
    fn node_step(
        &self,
        environment: &Environment,
        downloads: &str,
    ) -> Result<String, RuntimeError> {
        let needs = &environment.needs;
        let is_for_bun = needs.has_input("bun.lock") && !needs.has_input("package-lock.json");
        let npm = self.programs.find("npm");
        if (npm.is_none() || is_for_bun)
            && let Some(bun) = self.programs.find("bun")
        {
            return Ok(format!("{} install --ignore-scripts --no-progress", quote_path(&bun)));
        }
        let npm = npm.ok_or_else(|| RuntimeError::missing("npm"))?;
        Ok(format!(
            "{} install --prefix . --cache {} --ignore-scripts --no-global --no-audit --no-fund \
             --no-update-notifier --loglevel error",
            quote_path(&npm),
            quote(downloads)
        ))
    }
}
