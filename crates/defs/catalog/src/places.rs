//! The folders that gremio works from, derived from the environment and the working directory.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::file_names::spelled;

/// How many links are followed in one path, which is Linux's own limit.
const MAX_LINKS: u8 = 40;

/// The environment's variables.
pub type Variables = BTreeMap<String, String>;

/// Where gremio works and keeps its files. Every path is absolute, with links resolved.
#[derive(Clone, Debug)]
pub struct Places {
    pub variables: Variables,
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// The git root, or the working directory outside a repository. A repository that is the
    /// home folder, or holds it, does not count for the folders in the home.
    pub root: PathBuf,
    /// The main checkout, if the project is a linked worktree. Untracked definitions exist only
    /// there.
    pub main_checkout: Option<PathBuf>,
    /// The folder of the org's settings and definitions.
    pub org: PathBuf,
    /// `XDG_CONFIG_HOME`, which other harnesses' folders hang from too.
    pub config_home: PathBuf,
    /// The folder of the user's `gremio.toml`, keys and trust.
    pub config: PathBuf,
    /// The folder of threads.
    pub data: PathBuf,
    /// The folder of what can be made again.
    pub cache: PathBuf,
    /// The limits of an eval's trial or of a room.
    pub hard_limits: Option<Arc<HardLimits>>,
}

/// Limits that no rule, answer or setting lifts. Nothing runs outside the sandbox within them.
#[derive(Clone, Debug, Default)]
pub struct HardLimits {
    /// Real paths that cannot be read, and whose definitions do not load.
    pub hidden: Vec<PathBuf>,
    /// Real folders inside those, which can be read all the same.
    pub shown: Vec<PathBuf>,
    /// The folder that stands in for the home directory as the user's scope. No one who owns this
    /// machine has vouched for its definitions: they may run what the sandbox confines, and get no
    /// other trust.
    pub library: Option<PathBuf>,
    /// Where long results are saved, in place of the data folder.
    pub output: Option<PathBuf>,
    /// Real paths that cannot be changed, but for the project if it is inside one.
    pub read_only: Vec<PathBuf>,
    /// Whether the network is allowed wherever it would be asked for.
    pub network: bool,
}

impl HardLimits {
    /// Whether a path is hidden, leaving aside what is `shown`.
    pub(crate) fn hides(&self, real: &Path) -> bool {
        // Gremio's own process holds the keys in its environment.
        real.starts_with("/proc") || self.hidden.iter().any(|hidden| real.starts_with(hidden))
    }
}

impl Places {
    pub fn new(variables: Variables, home: &Path, cwd: &Path) -> Self {
        let home = resolve(home);
        let cwd = resolve(cwd);
        let xdg = |name: &str, default: &str| {
            let set = variables.get(name).map(Path::new).filter(|path| path.is_absolute());
            resolve(&set.map_or_else(|| home.join(default), Path::to_path_buf))
        };
        let config_home = xdg("XDG_CONFIG_HOME", ".config");
        let data = xdg("XDG_DATA_HOME", ".local/share").join("gremio");
        let cache = xdg("XDG_CACHE_HOME", ".cache").join("gremio");
        let org = match variables.get("GREMIO_ORG_DIR").filter(|text| !text.is_empty()) {
            Some(folder) => resolve(&cwd.join(folder)),
            None if cfg!(target_os = "macos") => "/Library/Application Support/gremio".into(),
            None => "/etc/gremio".into(),
        };
        // A repository of dotfiles must not make the whole home the project of every folder in it.
        let mut folders = cwd.ancestors().take_while(|folder| *folder != home);
        let root = folders.find(|folder| folder.join(".git").exists()).unwrap_or(&cwd);
        let root = root.to_path_buf();
        let config = config_home.join("gremio");
        let main_checkout = main_checkout(&root);
        Self {
            variables,
            home,
            cwd,
            root,
            main_checkout,
            org,
            config_home,
            config,
            data,
            cache,
            hard_limits: None,
        }
    }

    /// The same user, working somewhere else.
    pub fn at(&self, cwd: &Path) -> Self {
        let Self { cwd, root, main_checkout, .. } = Self::new(Variables::new(), &self.home, cwd);
        Self { cwd, root, main_checkout, ..self.clone() }
    }

    /// The folder that the user's scope hangs from.
    pub fn user_scope(&self) -> &Path {
        self.library().unwrap_or(&self.home)
    }

    /// See [`HardLimits::library`].
    pub fn library(&self) -> Option<&Path> {
        self.hard_limits.as_ref()?.library.as_deref()
    }

    /// The folder of each thread's long results.
    pub fn output(&self) -> PathBuf {
        self.hard_limits
            .as_ref()
            .and_then(|hard_limits| hard_limits.output.clone())
            .unwrap_or(self.data.join("output"))
    }

    /// Whether the hard limits keep a path from being read.
    pub fn is_hidden_by_limits(&self, path: &Path) -> bool {
        let Some(limits) = &self.hard_limits else { return false };
        let real = resolve(path);
        limits.hides(&real) && !limits.shown.iter().any(|shown| real.starts_with(shown))
    }

    /// The working directory, and each folder above it in the project.
    pub fn folders_up_to_root(&self) -> impl Iterator<Item = &Path> {
        self.cwd.ancestors().take_while(|folder| folder.starts_with(&self.root))
    }

    /// The value of a variable. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// The folder that a variable names, or `default` under the home directory.
    pub(crate) fn folder(&self, variable: &str, default: &str) -> PathBuf {
        let set = self.variable(variable).filter(|_| self.library().is_none());
        set.map_or_else(|| self.user_scope().join(default), |set| self.cwd.join(set))
    }

    /// Completes a path that a person or a model wrote: `~` is the home, and a relative path starts
    /// at `base`.
    pub fn absolute(&self, written: &str, base: &Path) -> PathBuf {
        let path = match written.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                self.home.join(rest.trim_start_matches('/'))
            }
            _ => base.join(written),
        };
        path.components().collect()
    }

    /// A short form of `path`, which [`Self::absolute`] turns back into it from the working
    /// directory.
    pub fn show(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.cwd), path.strip_prefix(&self.home)) {
            (Ok(inside), _) if inside.as_os_str().is_empty() => ".".into(),
            (Ok(inside), _) => spelled(inside).into(),
            (_, Ok(inside)) => format!("~/{}", spelled(inside)),
            _ => spelled(path).into(),
        }
    }

    /// The folder that names this project: all its worktrees share one.
    pub fn project(&self) -> &Path {
        self.main_checkout.as_deref().unwrap_or(&self.root)
    }

    /// Whether `real` is in the project only because the project is, or holds, the home folder.
    /// Such a path is changed only with the permission that a path outside the project needs.
    pub fn is_in_closed_home(&self, real: &Path) -> bool {
        self.home.starts_with(&self.root) && real.starts_with(&self.home)
    }

    /// Whether a path is in this checkout or in the main one.
    pub fn is_in_project(&self, real: &Path) -> bool {
        real.starts_with(&self.root) || real.starts_with(self.project())
    }
}

fn main_checkout(root: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(root.join(".git")).ok()?;
    let git_dir = root.join(pointer.strip_prefix("gitdir:")?.trim());
    // Only the repository can point back, so an unpacked folder cannot borrow another's trust.
    let back = fs::read_to_string(git_dir.join("gitdir")).ok()?;
    let common = fs::read_to_string(git_dir.join("commondir")).ok()?;
    let common = resolve(&git_dir.join(common.trim()));
    let genuine = resolve(&git_dir.join(back.trim())) == root.join(".git")
        && resolve(&git_dir).starts_with(&common)
        && common.ends_with(".git");
    common.parent().filter(|_| genuine).map(Path::to_path_buf)
}

/// Resolves links and `..` in an absolute path whose end may not exist, or be a dangling link.
pub fn resolve(path: &Path) -> PathBuf {
    let mut links_left = MAX_LINKS;
    follow_links(path, &mut links_left)
}

fn follow_links(path: &Path, links_left: &mut u8) -> PathBuf {
    let mut real = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if *links_left > 0
            && let Ok(target) = fs::read_link(&real)
        {
            *links_left -= 1;
            real.pop();
            real = follow_links(&real.join(target), links_left);
        }
    }
    real
}

/// `.env`, `.env.local` and `prod.env` hold secrets; `.env.example` and its kin do not.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let sample =
        [".example", ".sample", ".template", ".dist"].iter().any(|end| name.ends_with(end));
    !sample && (name.ends_with(".env") || name.starts_with(".env."))
}
