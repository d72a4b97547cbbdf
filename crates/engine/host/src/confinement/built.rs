//! What tools install and build. People deny reading it to spare the model, not to break their
//! builds, so it is not hidden from commands.

use std::path::Path;

/// These hold nothing but what tools have put there, and are never searched.
const TOOLS_OWN: &str =
    ".git node_modules .venv venv __pycache__ .pytest_cache .mypy_cache .next .nuxt .svelte-kit";
/// At the top, or beside a build file, these are a build's, though people may keep files of their
/// own in them.
const OUTPUTS: &str = "build dist vendor target";
const BUILD_FILES: &str = "package.json Cargo.toml pom.xml build.gradle build.gradle.kts go.mod \
    pyproject.toml setup.py composer.json Gemfile CMakeLists.txt meson.build Makefile build.sbt \
    pubspec.yaml deno.json";
const GENERATED_ENDINGS: &str = ".map .min.js .min.css .class .jar .o .a .so .pyc .wasm .lock \
    -lock.json -lock.yaml go.sum .svg .png .jpg";
/// In a build's folder these are generated too.
const OUTPUT_ENDINGS: &str = ".js .mjs .cjs .css .html .d.ts .log";

fn is_named(folder: &Path, names: &str) -> bool {
    folder.file_name().is_some_and(|name| names.split(' ').any(|known| name == known))
}

fn ends_in(file: &Path, endings: &str) -> bool {
    let name = file.as_os_str().as_encoded_bytes();
    endings.split(' ').any(|ending| name.ends_with(ending.as_bytes()))
}

/// Whether a denial of the whole folder binds only the tools.
pub(super) fn is_built(folder: &Path, top: &Path) -> bool {
    let has_build_file = || BUILD_FILES.split(' ').any(|name| folder.with_file_name(name).exists());
    is_named(folder, TOOLS_OWN)
        || (is_named(folder, OUTPUTS) && (folder.parent() == Some(top) || has_build_file()))
}

/// Whether the folder is too large to search, and holds nothing of anyone's own.
pub(super) fn is_passed_over(folder: &Path, top: &Path) -> bool {
    is_named(folder, TOOLS_OWN) || (folder.ends_with("target") && is_built(folder, top))
}

pub(super) fn is_generated(file: &Path) -> bool {
    ends_in(file, GENERATED_ENDINGS)
}

/// Whether a build would write the file, in a folder below `top`.
pub(super) fn is_rebuilt(file: &Path, top: &Path) -> bool {
    (is_generated(file) || ends_in(file, OUTPUT_ENDINGS))
        && file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != top)
            .any(|folder| is_built(folder, top))
}
