//! Where build tools keep downloads. Their settings and installed programs are not listed.

use std::path::{Path, PathBuf};

use crate::Setup;

pub(crate) struct Cache {
    pub path: PathBuf,
    /// Programs, and files at a project's root, that show the cache's tool to be in use.
    signs: &'static [&'static str],
}

impl Cache {
    /// Whether to create the folder, which its tool could not do from inside the sandbox.
    ///
    /// Every writable folder slows each launch, so an installed tool is not reason enough: the
    /// project or the command must point to it.
    pub fn is_wanted(&self, project: &Path, words: &[&str]) -> bool {
        self.signs.iter().any(|sign| words.contains(sign) || project.join(sign).is_file())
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

    let mut caches: Vec<(PathBuf, &[&str])> = vec![
        (cargo.join("registry"), CARGO),
        (cargo.join("git"), CARGO),
        (either("npm_config_cache", setup.folder("NPM_CONFIG_CACHE", ".npm")), NPM),
        (cache.join("node-gyp"), &[]),
        (either("COREPACK_HOME", xdg_cache.join("node/corepack")), &["corepack"]),
        (either("PNPM_HOME", data.join("pnpm")).join("store"), PNPM),
        (cache.join("pnpm"), PNPM),
        (either("YARN_CACHE_FOLDER", cache.join(if macos { "Yarn" } else { "yarn" })), YARN),
        (setup.home.join(".yarn/berry"), &[".yarnrc.yml"]),
        (setup.folder("BUN_INSTALL", ".bun").join("install/cache"), BUN),
        (either("DENO_DIR", cache.join("deno")), DENO),
        (setup.home.join(".m2/repository"), MAVEN),
        (setup.home.join(".m2/wrapper"), &["mvnw"]),
        (either("GOCACHE", cache.join("go-build")), &["go", "go.mod", "go.work"]),
        (go_path.join("pkg"), GO),
        (either("PIP_CACHE_DIR", cache.join("pip")), PIP),
        (either("UV_CACHE_DIR", xdg_cache.join("uv")), UV),
        (cache.join("pypoetry"), &["poetry", "poetry.lock"]),
        (cache.join("composer"), &["composer", "composer.json"]),
        (either("CCACHE_DIR", cache.join("ccache")), &["ccache"]),
        (either("SCCACHE_DIR", cache.join("sccache")), &["sccache"]),
        (xdg_cache.join("zig"), &["zig", "build.zig"]),
        (setup.folder("NUGET_PACKAGES", ".nuget/packages"), &["dotnet"]),
    ];
    let gradle_folders = ["caches", "wrapper", "daemon", "native", "workers", ".tmp"];
    caches.extend(gradle_folders.map(|name| (gradle.join(name), GRADLE)));
    caches.extend(setup.path_in("GOMODCACHE").map(|path| (path, GO)));
    caches.extend(setup.path_in("CARGO_TARGET_DIR").map(|path| (path, CARGO)));
    caches.into_iter().map(|(path, signs)| Cache { path, signs }).collect()
}
