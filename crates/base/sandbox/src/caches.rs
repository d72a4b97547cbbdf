//! Where build tools keep downloads. Their settings and installed programs are not listed.

use std::path::{Path, PathBuf};

use crate::Setup;

pub(crate) struct Cache {
    pub path: PathBuf,
    /// Programs, and files at a project's root, that show the cache's tool to be in use.
    signs: &'static [&'static str],
    /// This is set for a cache of downloaded packages, whose files are written once. It holds parts
    /// of the paths that its tool does rewrite. Other caches are their tools' working folders.
    pub bookkeeping: Option<&'static [&'static str]>,
    /// Whether builds add to it without the network, as `mvn install` does.
    pub grows_offline: bool,
    /// The variable that moves it, for a tool that cannot work with it read-only.
    pub variable: Option<&'static str>,
}

impl Cache {
    fn new(path: PathBuf, signs: &'static [&'static str]) -> Self {
        Self { path, signs, bookkeeping: None, grows_offline: false, variable: None }
    }

    fn of_packages(self, bookkeeping: &'static [&'static str]) -> Self {
        Self { bookkeeping: Some(bookkeeping), ..self }
    }

    fn moved_by(self, variable: &'static str) -> Self {
        Self { variable: Some(variable), ..self }
    }

    /// Whether to create the folder, which its tool could not do from inside the sandbox.
    ///
    /// Every writable folder slows each launch, so an installed tool is not reason enough: the
    /// project or the command must point to it.
    pub fn is_wanted(&self, project: &Path, words: &[&str]) -> bool {
        self.is_named(words) || self.signs.iter().any(|sign| project.join(sign).is_file())
    }

    /// Whether a command with these words names the cache's tool.
    pub fn is_named(&self, words: &[&str]) -> bool {
        self.signs.iter().any(|sign| words.contains(sign))
    }
}

const CARGO: &[&str] = &["cargo", "Cargo.toml"];
const NPM: &[&str] = &["npm", "npx", "package.json"];
const PNPM: &[&str] = &["pnpm", "pnpm-lock.yaml"];
const YARN: &[&str] = &["yarn", "yarn.lock"];
const BUN: &[&str] = &["bun", "bunx", "bun.lock", "bun.lockb"];
const MAVEN: &[&str] = &["mvn", "mvnw", "pom.xml"];
const GRADLE: &[&str] = &["gradle", "gradlew", "build.gradle", "build.gradle.kts"];
const GO: &[&str] = &["go.mod", "go.work"];
const PIP: &[&str] = &["pip", "pip3", "requirements.txt", "pyproject.toml"];
const UV: &[&str] = &["uv", "uvx", "uv.lock"];
const DENO: &[&str] = &["deno", "deno.json"];

const NPM_INDEXES: &[&str] = &["/_cacache/index-", "/_cacache/tmp", "/_logs", "/_update-notifier"];
const MAVEN_INDEXES: &[&str] =
    &["/maven-metadata", "/_remote.repositories", "/resolver-status", ".lastUpdated", "-SNAPSHOT/"];
const GO_INDEXES: &[&str] = &["/sumdb/", "/@v/list", "/cache/vcs/", "/cache/lock"];
const UV_INDEXES: &[&str] =
    &["/simple-v", "/flat-index-v", "/interpreter-v", "/git-v0/db/", ".http", ".rev", ".msgpack"];

pub(crate) fn list(setup: &Setup) -> Vec<Cache> {
    let macos = cfg!(target_os = "macos");
    let xdg_cache = setup.folder("XDG_CACHE_HOME", ".cache");
    let cache = if macos { setup.home.join("Library/Caches") } else { xdg_cache.clone() };
    let data = setup.folder("XDG_DATA_HOME", if macos { "Library" } else { ".local/share" });
    let cargo = setup.folder("CARGO_HOME", ".cargo");
    let gradle = setup.folder("GRADLE_USER_HOME", ".gradle");
    let go_path = setup.variables.get("GOPATH").and_then(|list| std::env::split_paths(list).next());
    let go_path = go_path.filter(|path| path.is_absolute()).unwrap_or(setup.home.join("go"));
    let either = |variable, default: PathBuf| setup.path_in(variable).unwrap_or(default);

    let npm = either("npm_config_cache", setup.folder("NPM_CONFIG_CACHE", ".npm"));
    let yarn = either("YARN_CACHE_FOLDER", cache.join(if macos { "Yarn" } else { "yarn" }));
    let maven = Cache::new(setup.home.join(".m2/repository"), MAVEN).of_packages(MAVEN_INDEXES);

    // Its patches hold the user's unstaged changes while hooks run, so they must outlast a kill.
    let pre_commit = either("PRE_COMMIT_HOME", xdg_cache.join("pre-commit"));
    let pre_commit = Cache::new(pre_commit, &[".pre-commit-config.yaml"]);

    let mut caches = vec![
        Cache { grows_offline: true, ..pre_commit.of_packages(&["/db.db", "/pre-commit.log"]) },
        Cache::new(cargo.join("registry"), CARGO).of_packages(&["/index/"]),
        Cache::new(cargo.join("git"), CARGO).of_packages(&["/db/"]),
        Cache::new(npm, NPM).of_packages(NPM_INDEXES).moved_by("npm_config_cache"),
        Cache::new(cache.join("node-gyp"), &[]).of_packages(&[]),
        Cache::new(either("COREPACK_HOME", xdg_cache.join("node/corepack")), &["corepack"])
            .of_packages(&["/lastKnownGood.json"]),
        Cache::new(either("PNPM_HOME", data.join("pnpm")).join("store"), PNPM).of_packages(&[
            "/index",
            "-index.json",
            "/projects/",
        ]),
        Cache::new(cache.join("pnpm"), PNPM).of_packages(&["/metadata"]),
        Cache::new(yarn, YARN).of_packages(&["/.tmp"]).moved_by("YARN_CACHE_FOLDER"),
        Cache::new(setup.home.join(".yarn/berry"), &[".yarnrc.yml"])
            .of_packages(&["/metadata/", "/telemetry.json"]),
        Cache::new(setup.folder("BUN_INSTALL", ".bun").join("install/cache"), BUN)
            .of_packages(&[".npm"]),
        Cache::new(either("DENO_DIR", cache.join("deno")), DENO),
        Cache { grows_offline: true, ..maven },
        Cache::new(setup.home.join(".m2/wrapper"), &["mvnw"]).of_packages(&[]),
        Cache::new(either("GOCACHE", cache.join("go-build")), &["go", "go.mod", "go.work"])
            .moved_by("GOCACHE"),
        Cache::new(go_path.join("pkg"), GO).of_packages(GO_INDEXES),
        Cache::new(either("PIP_CACHE_DIR", cache.join("pip")), PIP)
            .of_packages(&["/http", "/selfcheck"])
            .moved_by("PIP_CACHE_DIR"),
        Cache::new(either("UV_CACHE_DIR", xdg_cache.join("uv")), UV)
            .of_packages(UV_INDEXES)
            .moved_by("UV_CACHE_DIR"),
        Cache::new(cache.join("pypoetry"), &["poetry", "poetry.lock"]),
        Cache::new(cache.join("composer"), &["composer", "composer.json"])
            .of_packages(&["/repo/", "/vcs/"]),
        Cache::new(either("CCACHE_DIR", cache.join("ccache")), &["ccache"]).moved_by("CCACHE_DIR"),
        Cache::new(either("SCCACHE_DIR", cache.join("sccache")), &["sccache"])
            .moved_by("SCCACHE_DIR"),
        Cache::new(xdg_cache.join("zig"), &["zig", "build.zig"]).moved_by("ZIG_GLOBAL_CACHE_DIR"),
        Cache::new(setup.folder("NUGET_PACKAGES", ".nuget/packages"), &["dotnet"]).of_packages(&[]),
        Cache::new(gradle.join("wrapper"), GRADLE).of_packages(&[".lck"]),
        Cache::new(gradle.join("caches"), GRADLE).moved_by("GRADLE_USER_HOME"),
    ];
    for name in ["daemon", "native", "workers", ".tmp"] {
        caches.push(Cache::new(gradle.join(name), GRADLE));
    }
    if let Some(path) = setup.path_in("GOMODCACHE") {
        caches.push(Cache::new(path, GO).of_packages(GO_INDEXES));
    }
    if let Some(path) = setup.path_in("CARGO_TARGET_DIR") {
        caches.push(Cache::new(path, CARGO));
    }
    caches
}
