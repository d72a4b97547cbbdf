//! The shell line that fills an environment's folder.

use std::path::Path;

use crate::environment::DOWNLOADS;
use crate::programs::missing;
use crate::{Environment, Runtimes, how_to_install, index, quote};

/// Each would send packages elsewhere, or bring another environment's in.
const UNSET: &str = "VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME UV_PYTHON UV_SYSTEM_PYTHON \
    PIP_USER PIP_TARGET PIP_PREFIX NODE_OPTIONS NODE_PATH";

/// Exits with 1 unless this Python is in the range given. It uses the `packaging` that pip carries.
const IN_RANGE: &str = "import platform, sys; from pip._vendor.packaging.specifiers import SpecifierSet; \
    sys.exit(not SpecifierSet(sys.argv[1]).contains(platform.python_version(), True))";

fn word(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

fn or_say(command: String, advice: &str) -> String {
    format!("{command} || {{ echo {}; exit 1; }}", quote(advice))
}

impl Runtimes<'_> {
    /// A line to run in the environment's folder, and the variables to add. Fails with the program
    /// that is missing.
    pub fn recipe(
        &self,
        environment: &Environment,
    ) -> Result<(String, Vec<(String, String)>), String> {
        let downloads = environment.folder.join(DOWNLOADS).display().to_string();
        let caches = ["UV_CACHE_DIR", "PIP_CACHE_DIR", "BUN_INSTALL_CACHE_DIR"];
        let mut variables = Vec::from(caches.map(|name| (name.to_string(), downloads.clone())));
        variables.push(("PATH".into(), self.programs.path()));
        let steps = if environment.is_python {
            self.python_steps(environment, &mut variables)?
        } else {
            vec![self.node_step(environment, &downloads)?]
        };
        Ok((format!("set -e\nunset {UNSET}\n{}", steps.join("\n")), variables))
    }

    fn python_steps(
        &self,
        environment: &Environment,
        variables: &mut Vec<(String, String)>,
    ) -> Result<Vec<String>, String> {
        let range = environment.needs.python.as_deref();
        let constraints =
            if environment.has_input("constraints.txt") { "-c constraints.txt" } else { "" };
        let (mut steps, install) = if let Some(uv) = self.programs.find("uv") {
            let (settings, no_index) = index::for_uv(self.places);
            variables.extend(settings);
            let uv = word(&uv);
            let wanted = quote(range.unwrap_or("3"));
            let create = format!(
                "{uv} venv -q --no-project --no-python-downloads --python-preference system --python {wanted} venv"
            );
            let no_index = if no_index { "--no-index" } else { "" };
            (
                vec![or_say(
                    create,
                    &format!("To get such a Python, run `uv python install {wanted}`."),
                )],
                format!(
                    "{uv} pip install -q --python venv/bin/python --compile-bytecode {no_index}"
                ),
            )
        } else {
            let python = self.programs.python().ok_or_else(|| missing("python3"))?;
            let get_uv = how_to_install("uv").unwrap_or_default();
            let advice = format!("This Python cannot make a virtualenv. uv can: {get_uv}.");
            let mut steps = vec![or_say(format!("{} -m venv venv", word(&python)), &advice)];
            steps.extend(range.map(|range| {
                let advice = format!(
                    "{} is not Python {range}. uv can find or fetch one: {get_uv}.",
                    python.display()
                );
                or_say(format!("venv/bin/python -c {} {}", quote(IN_RANGE), quote(range)), &advice)
            }));
            (steps, "venv/bin/python -m pip install -q --no-user --no-input --disable-pip-version-check".into())
        };
        if !environment.packages().is_empty() {
            steps.push(format!("{install} -r requirements.txt {constraints}"));
        }
        Ok(steps)
    }

    /// npm, unless it is missing or the only lock file is Bun's.
    fn node_step(&self, environment: &Environment, downloads: &str) -> Result<String, String> {
        let for_bun =
            environment.has_input("bun.lock") && !environment.has_input("package-lock.json");
        match (self.programs.find("npm"), self.programs.find("bun")) {
            (npm, Some(bun)) if npm.is_none() || for_bun => {
                Ok(format!("{} install --ignore-scripts --no-progress", word(&bun)))
            }
            (Some(npm), _) => Ok(format!(
                "{} install --prefix . --cache {} --ignore-scripts --no-global --no-audit --no-fund \
                 --no-update-notifier --loglevel error",
                word(&npm),
                quote(downloads)
            )),
            _ => Err(missing("npm")),
        }
    }
}
