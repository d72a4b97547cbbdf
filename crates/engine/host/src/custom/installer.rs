//! What a module needs besides its own code: a runtime and its packages, fetched with consent.

use gremio_agent::ToolError;
use gremio_catalog::permission::Action;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gremio_catalog::ToolFile;
use gremio_catalog::permission::{NETWORK, UNSANDBOXED};
use gremio_sandbox::{Backend, Policy};
use gremio_toolhost::{Packages, Runtime, Start, bun};

use super::caller::Caller;
use crate::connections::AllButDenied;
use crate::runner::Runner;
use crate::secrets::Withheld;

/// What is on this machine for the modules of one folder.
pub(super) struct ModuleEnvironment {
    bun: Result<Option<Runtime>, ToolError>,
    packages: Option<Packages>,
    installed: Option<PathBuf>,
    /// Changes when any of the above does, or a `node_modules` in sight.
    pub version: String,
}

pub(super) fn folder_of(file: &ToolFile) -> &Path {
    file.origin.path.parent().unwrap_or(&file.origin.path)
}

impl ModuleEnvironment {
    pub fn of(file: &ToolFile, caller: Caller) -> Self {
        let places = caller.places();
        let folder = folder_of(file);
        let bun = Runtime::bun(caller.catalog().settings.bun.as_deref(), places)
            .map_err(|error| error.to_string().into());
        let packages = Packages::declared(folder, &places.cache);
        let installed = packages.as_ref().and_then(Packages::installed);
        let version = format!("{bun:?} {installed:?} {}", Packages::stamp(folder));
        Self { bun, packages, installed, version }
    }

    /// Whether installing what the folder declares could cure a missing package.
    pub fn can_install(&self) -> bool {
        self.packages.is_some() && self.installed.is_none()
    }
}

/// Each step is tried once a run for each agent, whatever the number of files that wait for it.
#[derive(Default)]
pub(super) struct Installer {
    tried: tokio::sync::Mutex<HashMap<String, Result<(), ToolError>>>,
}

impl Installer {
    /// How to start a host for `file`. Offers to fetch Bun if nothing can run it.
    pub async fn start(
        &self,
        file: &ToolFile,
        environment: &ModuleEnvironment,
        policy: Option<Policy>,
        caller: Caller<'_>,
    ) -> Result<Start, ToolError> {
        let places = caller.places();
        Ok(Start {
            runtime: self.runtime(file, environment, caller).await?,
            packages: environment.installed.clone(),
            directory: places.cwd.clone(),
            cache: places.cache.clone(),
            policy,
        })
    }

    async fn runtime(
        &self,
        file: &ToolFile,
        environment: &ModuleEnvironment,
        caller: Caller<'_>,
    ) -> Result<Runtime, ToolError> {
        let places = caller.places();
        let found =
            environment.bun.clone()?.or_else(|| Runtime::node_for(&file.origin.path, places));
        if let Some(runtime) = found {
            return Ok(runtime);
        }
        let summary = format!("download Bun {} from the npm registry", bun::VERSION);
        let fetch = async {
            online(caller)?;
            caller.authorize(&file.name, &summary, &[Action::whole(NETWORK)]).await?;
            bun::fetch(places).await.map(drop).map_err(|error| error.to_string().into())
        };
        let missing = "it needs Bun: put `bun` on PATH, or let gremio download it";
        self.once(&summary, caller, fetch).await.map_err(|why| format!("{missing} ({why})"))?;
        let fetched = Runtime::bun(None, places).map_err(|error| error.to_string())?;
        fetched.ok_or_else(|| missing.into())
    }

    /// Installs the packages that the folder of `file` declares.
    pub async fn install(
        &self,
        file: &ToolFile,
        environment: &ModuleEnvironment,
        runner: &Runner,
        caller: Caller<'_>,
    ) -> Result<(), ToolError> {
        let Some(packages) = &environment.packages else { return Ok(()) };
        let runtime = self.runtime(file, environment, caller).await?;
        let places = caller.places();
        let manifest = places.show(&packages.manifest);
        let summary = format!("install {} for {manifest}", packages.names().join(", "));
        let install = async {
            online(caller)?;
            let confined = runner.sandbox.backend() != Backend::None;
            let mut actions = vec![Action::whole(NETWORK)];
            actions.extend((!confined).then(|| Action::whole(UNSANDBOXED)));
            caller.authorize(&file.name, &summary, &actions).await?;
            let withheld = Withheld::for_installs(places, runner.variables());
            let mut policy = confined.then(|| runner.confinement.base(places));
            if let Some(policy) = &mut policy {
                withheld.hide_in(policy);
                policy.gatekeeper = AllButDenied::under(&caller.policy());
            }
            let variables = withheld.environment(runner.variables());
            let installed = packages.install(&runtime, &runner.sandbox, variables, policy).await;
            installed.map_err(|error| error.to_string().into())
        };
        let outcome = self.once(&format!("{packages:?}"), caller, install).await;
        outcome.map_err(|why| format!("could not {summary}: {why}").into())
    }

    /// Runs `step` unless it has been tried, and gives its first result.
    pub async fn once(
        &self,
        name: &str,
        caller: Caller<'_>,
        step: impl Future<Output = Result<(), ToolError>>,
    ) -> Result<(), ToolError> {
        let key = format!("{} {name}", caller.context().agent);
        let mut tried = self.tried.lock().await;
        if !tried.contains_key(&key) {
            tried.insert(key.clone(), step.await);
        }
        tried[&key].clone()
    }
}

fn online(caller: Caller) -> Result<(), ToolError> {
    if crate::environments::is_offline(caller.places()) {
        return Err("GREMIO_OFFLINE is set".into());
    }
    Ok(())
}
