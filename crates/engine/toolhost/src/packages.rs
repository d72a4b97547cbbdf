//! The npm packages that a tools folder declares, installed in the cache and not in the project.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use gremio_catalog::Variables;
use gremio_sandbox::{Launch, Policy, Sandbox};
use gremio_sys::text;
use serde_json::{Map, Value, json};

use crate::{Runtime, assets, fingerprint};

/// Gremio brings its own.
const HELPER: &str = "@opencode-ai/plugin";
const COMPANIONS: [&str; 3] = ["bun.lock", "package-lock.json", ".npmrc"];
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct Packages {
    pub manifest: PathBuf,
    dependencies: Map<String, Value>,
    /// Named after the dependencies and the lock files.
    folder: PathBuf,
}

impl Packages {
    /// Those of the `package.json` in `tools`, or else beside it. `None` if there are none.
    pub fn declared(tools: &Path, cache: &Path) -> Option<Self> {
        let read = |folder| Some((folder, fs::read(Path::join(folder, "package.json")).ok()?));
        let (home, bytes) = tools.ancestors().take(2).find_map(read)?;
        let manifest: Value = serde_json::from_slice(&bytes).ok()?;
        let lists = ["devDependencies", "dependencies"].map(|key| manifest[key].as_object());
        let anchored = |(name, version): (&String, &Value)| {
            let written = version.as_str()?;
            let path =
                written.strip_prefix("file:").or(written.starts_with('.').then_some(written));
            let path = path.map(|it| gremio_catalog::resolve(&home.join(it)));
            let version = path.map_or(written.into(), |it| format!("file:{}", it.display()));
            (name != HELPER).then(|| (name.clone(), Value::from(version)))
        };
        let dependencies: Map<_, _> =
            lists.into_iter().flatten().flatten().filter_map(anchored).collect();
        let locks = COMPANIONS.map(|name| fs::read(home.join(name)).unwrap_or_default());
        let name = fingerprint(locks.into_iter().chain(serde_json::to_vec(&dependencies)));
        let manifest = home.join("package.json");
        let folder = cache.join("tools/packages").join(name);
        (!dependencies.is_empty()).then_some(Self { manifest, dependencies, folder })
    }

    /// Changes when a package is added to, or replaced in, a `node_modules` that `tools` can see.
    pub fn stamp(tools: &Path) -> String {
        let folders =
            tools.ancestors().filter_map(|folder| folder.join("node_modules").metadata().ok());
        folders.map(|it| format!("{}.{} ", it.mtime(), it.mtime_nsec())).collect()
    }

    pub fn names(&self) -> Vec<&str> {
        self.dependencies.keys().map(String::as_str).collect()
    }

    /// Their `node_modules`, once installed.
    pub fn installed(&self) -> Option<PathBuf> {
        Some(self.folder.join("node_modules")).filter(|folder| folder.is_dir())
    }

    /// Runs no package's scripts. `policy` is changed to let it write its own folder alone.
    pub async fn install(
        &self,
        runtime: &Runtime,
        sandbox: &Sandbox,
        mut variables: Variables,
        policy: Option<Policy>,
    ) -> Result<(), String> {
        let failed = |error| format!("cannot write {}: {error}", self.folder.display());
        let draft = assets::draft_of(&self.folder).map_err(failed)?;
        let directory = draft.path().join("packages");
        let log = draft.path().join("log");
        let downloads = draft.path().join("downloads").display().to_string();
        fs::create_dir(&directory).map_err(failed)?;
        let manifest = json!({"private": true, "dependencies": self.dependencies});
        fs::write(directory.join("package.json"), manifest.to_string()).map_err(failed)?;
        // As links, they are read inside the sandbox, where a hidden file stays hidden.
        let companions = COMPANIONS.map(|name| (self.manifest.with_file_name(name), name));
        for (path, name) in companions.iter().filter(|(path, _)| path.is_file()) {
            match path.is_symlink() {
                true => std::os::unix::fs::symlink(path, directory.join(name)),
                false => fs::copy(path, directory.join(name)).map(drop),
            }
            .map_err(failed)?;
        }
        let (program, options) = match runtime {
            Runtime::Bun(bun) => (bun.clone(), "install --ignore-scripts --no-progress"),
            Runtime::Node(node) => (
                node.with_file_name("npm"),
                "install --ignore-scripts --install-links --no-audit --no-fund --no-update-notifier",
            ),
        };
        variables.extend(
            ["BUN_INSTALL_CACHE_DIR", "npm_config_cache"].map(|it| (it.into(), downloads.clone())),
        );
        let output = File::create(&log).map_err(failed)?;
        let launch = Launch {
            program,
            arguments: options.split(' ').map(String::from).collect(),
            directory: directory.clone(),
            variables,
            stdin: Stdio::null(),
            stdout: output.try_clone().map_err(failed)?.into(),
            stderr: output.into(),
        };
        let policy = policy.map(|policy| Policy {
            project: draft.path().into(),
            edits: true,
            network: true,
            only_reads: false,
            writable: Vec::new(),
            read_only: vec![policy.project],
            hidden: policy.hidden,
        });
        let mut process =
            sandbox.spawn(launch, policy.as_ref()).map_err(|error| error.to_string())?;
        let status = tokio::time::timeout(TIMEOUT, process.wait()).await;
        if !status.map_err(|_| "it took over ten minutes")?.is_ok_and(|it| it.success()) {
            return Err(text::one_line(&fs::read_to_string(log).unwrap_or_default(), 600));
        }
        let _ = fs::remove_file(directory.join(".npmrc"));
        assets::publish(&directory, &self.folder).map_err(failed)
    }
}
