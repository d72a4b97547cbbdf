//! Chooses the runtime and the packages of a JavaScript or TypeScript script.

use gremio_catalog::Problem;

use crate::environment::HOOK;
use crate::manifest::{self, Needs};
use crate::{Decision, Environment, RuntimeError, Runtimes, Script};

impl Runtimes<'_> {
    pub(crate) fn decide_javascript(
        &self,
        script: &Script,
        decision: &mut Decision,
    ) -> Result<(), RuntimeError> {
        self.add_node_packages(script, decision)?;
        decision.command = script.command_or(self.usual_runtime(script));
        let program = &mut decision.command[0];
        if program == "node" || program == "bun" {
            let path = self.programs.find(program).ok_or_else(|| RuntimeError::missing(program))?;
            // A setting may name another Bun than the one on PATH.
            if program == "bun" {
                *program = path.display().to_string();
            }
        }
        // The hook goes on the command line, since BUN_OPTIONS cannot hold a path with a space.
        if script.interpreter.unwrap_or(program).ends_with("bun") {
            for environment in &decision.environments {
                let hook = environment.folder.join(HOOK);
                decision.command.push(format!("--preload={}", hook.display()));
            }
        }
        Ok(())
    }

    /// Bun runs TypeScript and Node runs JavaScript, unless only the other is installed.
    fn usual_runtime(&self, script: &Script) -> &'static str {
        let extension = script.path.extension().unwrap_or_default();
        let is_typescript = extension.as_encoded_bytes().ends_with(b"ts");
        let choices = if is_typescript { ["bun", "node"] } else { ["node", "bun"] };
        choices.into_iter().find(|name| self.programs.find(name).is_some()).unwrap_or(choices[0])
    }

    /// Lets the script import the packages that it declares, if any.
    pub(crate) fn add_node_packages(
        &self,
        script: &Script,
        decision: &mut Decision,
    ) -> Result<(), RuntimeError> {
        // Bun would otherwise fetch whatever a script imports, unasked.
        decision.variables.prepend("BUN_OPTIONS", "--no-install", ' ');
        let needs =
            declared(script).map_err(|problem| RuntimeError::in_file(problem, self.places))?;
        let Some(needs) = needs else { return Ok(()) };
        let environment = Environment::new(&Self::store(self.places), needs);
        let quoted_hook = serde_json::Value::from(environment.folder.join(HOOK).to_string_lossy());
        decision.variables.set("GREMIO_SCRIPT_ROOT", script.root);
        decision.variables.prepend("NODE_OPTIONS", format!("--require {quoted_hook}"), ' ');
        decision.variables.prepend("NODE_PATH", environment.contents(), ':');
        decision.variables.prepend("PATH", environment.contents().join(".bin"), ':');
        decision.environments.push(environment);
        Ok(())
    }
}

/// The packages in the nearest `package.json` that lists any.
pub(crate) fn declared(script: &Script) -> Result<Option<Needs>, Problem> {
    for folder in script.folders() {
        let path = folder.join("package.json");
        if path.exists()
            && let Some(needs) = manifest::package_json(&path)?
        {
            return Ok(Some(needs));
        }
    }
    Ok(None)
}
