//! Runs scripts with the interpreter and packages that they declare.

mod build;
mod checkup;
mod invocation;
mod line;
mod missing;

use std::path::{Path, PathBuf};

pub use build::Consent;
pub(crate) use build::is_offline;
pub use checkup::{Checkup, EnvironmentState, ProgramState, ScriptState};
use gremio_agent::ToolError;
use gremio_catalog::{Catalog, Places, resolve};
use gremio_runtimes::{Language, Runtimes, Script};
use gremio_sandbox::Policy;
use gremio_toolhost::Runtime;
pub(crate) use line::Line;
pub(crate) use missing::missing_programs;

use crate::runner::Runner;

/// How to start a script: `program`, then `arguments`, then the script's own.
#[derive(Debug)]
pub struct Prepared {
    pub program: PathBuf,
    /// The interpreter's options and the script.
    pub arguments: Vec<String>,
    /// To lay over the runner's variables.
    pub variables: Vec<(String, String)>,
}

impl Runner {
    /// Readies a script of a skill or of a tools folder. `consent` is asked once for each
    /// environment that must be downloaded. A file in no known language is run as it is. An error
    /// is a whole sentence for a model or a person.
    pub async fn prepare_script<Answer: Future<Output = Result<(), ToolError>>>(
        &self,
        catalog: &Catalog,
        script: &Path,
        consent: impl Fn(Consent) -> Answer,
    ) -> Result<Prepared, ToolError> {
        let path = resolve(script);
        let Some(language) = Language::of(&path) else {
            return Ok(Prepared { program: path, arguments: Vec::new(), variables: Vec::new() });
        };
        let places = &catalog.places;
        let mut folders =
            path.ancestors().skip(1).take_while(|folder| !places.root.starts_with(folder));
        let root = folders
            .find(|folder| folder.join("SKILL.md").is_file())
            .or(path.parent())
            .unwrap_or(&path);
        let runtimes = runtimes(catalog);
        let decision =
            runtimes.decide(&Script { path: &path, root, language, interpreter: None, with: &[] });
        let decision = decision.map_err(|error| error.to_string())?;
        self.provide(&runtimes, places, &decision, &[], &consent).await?;
        let variables = decision.variables.over(self.variables());
        let mut words = decision.command.into_iter().chain([path.display().to_string()]);
        let name = words.next().unwrap_or_default();
        // A program that is not found keeps its name, for `PATH` to resolve.
        let program = runtimes.programs.find(&name).unwrap_or(name.into());
        Ok(Prepared { program, arguments: words.collect(), variables })
    }
}

/// Scripts get the same Bun as custom tools, even one that gremio fetched.
fn runtimes(catalog: &Catalog) -> Runtimes<'_> {
    let places = &catalog.places;
    let setting = catalog.settings.bun.clone();
    let found = || match Runtime::bun(None, places) {
        Ok(Some(Runtime::Bun(program))) => Some(program.display().to_string()),
        _ => None,
    };
    Runtimes::new(places, setting.or_else(found).as_deref())
}

/// Keeps built environments read-only where a command could otherwise write to the cache.
pub(crate) fn protect(policy: &mut Policy, places: &Places) {
    let store = Runtimes::store(places);
    if policy.writable.iter().chain([&policy.project]).any(|folder| store.starts_with(folder)) {
        // The sandbox would set aside a protected folder that appeared while a command ran.
        let _ = std::fs::create_dir_all(&store);
        policy.read_only.push(store);
    }
}
