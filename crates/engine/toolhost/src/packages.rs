//! The npm packages that a tools folder declares, installed in the cache and not in the project.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use gremio_catalog::Variables;
use gremio_sandbox::{Launch, Policy, Sandbox};
use gremio_sys::text;
use serde_json::{Map, Value, json};

use crate::{Runtime, assets, fingerprint};

/// This package is never installed, since gremio brings its own.
const HELPER: &str = "@opencode-ai/plugin";
/// The files beside `package.json` that affect what is installed.
const COMPANIONS: [&str; 3] = ["bun.lock", "package-lock.json", ".npmrc"];
const TIMEOUT: Duration = Duration::from_secs(600);

/// Why packages were not installed.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("cannot write {}: {source}", .folder.display())]
    Unwritable { folder: PathBuf, source: io::Error },
    #[error(transparent)]
    Start(Box<dyn std::error::Error + Send + Sync>),
    #[error("it took over ten minutes")]
    TimedOut,
    /// `log` is the start of what the installer printed.
    #[error("{log}")]
    Failed { log: String },
}

/// The dependencies of one `package.json`.
#[derive(Clone, Debug)]
pub struct Packages {
    pub manifest: PathBuf,
    dependencies: Map<String, Value>,
    /// Where they are installed. It is named after the dependencies and the lock files.
    folder: PathBuf,
}

impl Packages {
    /// The packages of the `package.json` in `tools`, or else beside it. Returns `None` if there
    /// are none.
    pub fn declared(tools: &Path, cache: &Path) -> Option<Self> {
        let read = |folder| Some((folder, fs::read(Path::join(folder, "package.json")).ok()?));
        let (home, bytes) = tools.ancestors().take(2).find_map(read)?;
        let manifest: Value = serde_json::from_slice(&bytes).ok()?;
        let mut dependencies = Map::new();
        for list in ["devDependencies", "dependencies"] {
            for (name, version) in manifest[list].as_object().into_iter().flatten() {
                if let Some(version) = version.as_str()
                    && name != HELPER
                {
                    dependencies.insert(name.clone(), with_absolute_path(version, home).into());
                }
            }
        }
        if dependencies.is_empty() {
            return None;
        }
        let locks = COMPANIONS.map(|name| fs::read(home.join(name)).unwrap_or_default());
        let name = fingerprint(locks.into_iter().chain(serde_json::to_vec(&dependencies)));
        let manifest = home.join("package.json");
        let folder = cache.join("tools/packages").join(name);
        Some(Self { manifest, dependencies, folder })
    }

    /// A text that changes when a package is added to, or replaced in, a `node_modules` that
    /// `tools` can see.
    pub fn stamp(tools: &Path) -> String {
        let folders =
            tools.ancestors().filter_map(|folder| folder.join("node_modules").metadata().ok());
        folders.map(|folder| format!("{}.{} ", folder.mtime(), folder.mtime_nsec())).collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.dependencies.keys().map(String::as_str).collect()
    }

    /// Their `node_modules`, once installed.
    pub fn installed(&self) -> Option<PathBuf> {
        Some(self.folder.join("node_modules")).filter(|folder| folder.is_dir())
    }

    /// Installs the packages without running their scripts. `policy` is changed so that the
    /// installer can write only its own folder.
    pub async fn install(
        &self,
        runtime: &Runtime,
        sandbox: &Sandbox,
        mut variables: Variables,
        policy: Option<Policy>,
    ) -> Result<(), InstallError> {
        let failed = |source| InstallError::Unwritable { folder: self.folder.clone(), source };
        let draft = assets::draft_of(&self.folder).map_err(failed)?;
        let directory = draft.path().join("packages");
        let log = draft.path().join("log");
        let downloads = draft.path().join("downloads").display().to_string();
        fs::create_dir(&directory).map_err(failed)?;
        let manifest = json!({"private": true, "dependencies": self.dependencies});
        fs::write(directory.join("package.json"), manifest.to_string()).map_err(failed)?;
        // Links stay links, so that they are read inside the sandbox, where a hidden file stays
        // hidden.
        let companions = COMPANIONS.map(|name| (self.manifest.with_file_name(name), name));
        for (path, name) in companions.iter().filter(|(path, _)| path.is_file()) {
            if path.is_symlink() {
                std::os::unix::fs::symlink(path, directory.join(name)).map_err(failed)?;
            } else {
                fs::copy(path, directory.join(name)).map_err(failed)?;
            }
        }
        let (program, options) = match runtime {
            Runtime::Bun(bun) => (bun.clone(), "install --ignore-scripts --no-progress"),
            Runtime::Node(node) => (
                node.with_file_name("npm"),
                "install --ignore-scripts --install-links --no-audit --no-fund \
                 --no-update-notifier",
            ),
        };
        for name in ["BUN_INSTALL_CACHE_DIR", "npm_config_cache"] {
            variables.insert(name.into(), downloads.clone());
        }
        let output = File::create(&log).map_err(failed)?;
        let launch = Launch {
            program,
            arguments: options.split(' ').map(String::from).collect(),
            directory: directory.clone(),
            variables,
            stdin: Stdio::null(),
            stdout: output.try_clone().map_err(failed)?.into(),
            stderr: output.into(),
            keeps_strays: false,
        };
        let policy = policy.map(|policy| Policy {
            project: draft.path().into(),
            edits: true,
            network: true,
            gatekeeper: policy.gatekeeper,
            read_only: vec![policy.project],
            hidden: policy.hidden,
            ..Policy::default()
        });
        let started = Instant::now();
        let spawned = sandbox.spawn(launch, policy.as_ref());
        let mut process = spawned.map_err(|error| InstallError::Start(error.into()))?;
        let waited = tokio::time::timeout(TIMEOUT, process.wait()).await;
        let status = waited.map_err(|_| InstallError::TimedOut)?;
        let succeeded = status.is_ok_and(|status| status.success());
        let packages = self.dependencies.len();
        tracing::debug!(packages, succeeded, elapsed = ?started.elapsed(), "an installer ended");
        if !succeeded {
            let log = text::one_line(&fs::read_to_string(log).unwrap_or_default(), 600);
            return Err(InstallError::Failed { log });
        }
        let _ = fs::remove_file(directory.join(".npmrc"));
        assets::publish(&directory, &self.folder).map_err(failed)
    }
}

/// A dependency's version. One that is a path from `home` becomes absolute, since the packages are
/// installed somewhere else.
fn with_absolute_path(version: &str, home: &Path) -> String {
    let path = match version.strip_prefix("file:") {
        Some(path) => path,
        None if version.starts_with('.') => version,
        None => return version.into(),
    };
    format!("file:{}", gremio_catalog::resolve(&home.join(path)).display())
}
