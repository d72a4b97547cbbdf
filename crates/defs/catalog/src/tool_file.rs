//! The files of custom tools. What tools a file holds is only known once it is read or run.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gremio_sys::text::hex;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::trust::TrustItem;
use crate::trust::TrustKind;
use crate::walk::{Found, Walk};
use crate::{Origin, Places, Problem, resolve};

const MODULES: [&str; 6] = ["ts", "js", "mjs", "mts", "cjs", "tsx"];
/// The extension of the file that holds a compiled program's header.
const SIDECAR: &str = "tool";
const NOT_TOOLS: [&str; 11] =
    ["md", "txt", "json", "jsonc", "yaml", "yml", "toml", "lock", "map", "pyc", SIDECAR];
/// Files with these endings support a tool, and are none themselves.
const SUPPORT_ENDINGS: [&str; 5] = [".d.ts", ".test.ts", ".test.js", ".spec.ts", ".spec.js"];
/// The files that declare the dependencies of a folder's tools.
const MANIFESTS: [&str; 4] =
    ["../package.json", "package.json", "requirements.txt", "pyproject.toml"];
/// A larger file, such as a compiled program, is known by its size and times.
const MAX_HASHED_BYTES: u64 = 256 * 1024;
const MAX_IMPORTS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolKind {
    /// TypeScript or JavaScript, whose exports are tools.
    Module,
    /// An OpenCode 1 plugin, which may return tools.
    Plugin,
    /// Any other program.
    Script,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolFile {
    /// The file's name without its extension.
    pub name: String,
    #[serde(flatten)]
    pub origin: Origin,
    pub kind: ToolKind,
    /// Until it is trusted, none of it may run, not even to list its tools.
    pub trusted: bool,
    /// A digest of the file, the files that it imports by path, and the dependencies that are
    /// declared beside it.
    #[serde(skip)]
    pub digest: String,
    /// The files that `digest` covers.
    #[serde(skip)]
    pub sources: BTreeSet<PathBuf>,
}

impl ToolFile {
    /// Where its header is, if it cannot hold one itself.
    pub fn sidecar(&self) -> PathBuf {
        self.origin.path.with_extension(SIDECAR)
    }

    /// What the user must trust before it runs, if anything.
    pub fn trust_item(&self, places: &Places) -> Option<TrustItem> {
        TrustItem::to_run_file(
            TrustKind::CustomTool,
            &self.origin,
            "is a custom tool",
            &self.digest,
            places,
        )
    }
}

/// The files directly in `folder.path`, in name order, not yet trusted.
pub(crate) fn read(
    folder: &Origin,
    holds_plugins: bool,
    problems: &mut Vec<Problem>,
) -> Vec<ToolFile> {
    let takes = |name: &str, depth| depth == 0 && may_be_a_tool(name);
    let found = Walk { marker: None, nested: false, takes: &takes }.run(&folder.path, problems);
    let mut manifests = Sha256::new();
    for manifest in MANIFESTS {
        manifests.update(fs::read(folder.path.join(manifest)).unwrap_or_default());
    }
    let read_file = |found: Found| {
        let is_module = MODULES.contains(&extension(&found.path.to_string_lossy()).as_str());
        if holds_plugins && !is_module {
            return None;
        }
        let mut files = vec![found.real().to_path_buf()];
        let kind = if holds_plugins {
            ToolKind::Plugin
        } else if is_module {
            ToolKind::Module
        } else {
            files.push(found.path.with_extension(SIDECAR));
            ToolKind::Script
        };
        let name = found.path.file_stem()?.to_string_lossy().into();
        let (digest, sources) = digest(manifests.clone(), files);
        let origin = Origin { path: found.path, ..folder.clone() };
        Some(ToolFile { name, origin, kind, trusted: false, digest, sources })
    };
    found.found.into_iter().filter_map(read_file).collect()
}

fn may_be_a_tool(name: &str) -> bool {
    !SUPPORT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        && !NOT_TOOLS.contains(&extension(name).as_str())
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').map_or(String::new(), |(_stem, end)| end.to_lowercase())
}

/// Adds the `pending` files and all that they import to `hash`. Returns it with the files it
/// covers.
fn digest(mut hash: Sha256, mut pending: Vec<PathBuf>) -> (String, BTreeSet<PathBuf>) {
    let mut seen = BTreeSet::new();
    while seen.len() < MAX_IMPORTS
        && let Some(path) = pending.pop()
    {
        let Ok(file) = fs::metadata(&path) else { continue };
        if !file.is_file() || !seen.insert(path.clone()) {
            continue;
        }
        if file.len() > MAX_HASHED_BYTES {
            hash.update(format!("{} {} {}", file.len(), file.ctime(), file.ctime_nsec()));
            continue;
        }
        let bytes = fs::read(&path).unwrap_or_default();
        hash.update(Sha256::digest(&bytes));
        pending.extend(imports(&path, &String::from_utf8_lossy(&bytes)));
    }
    (hex(&hash.finalize()), seen)
}

/// The files that a source file may import by path, or as a Python module beside it.
fn imports(file: &Path, text: &str) -> Vec<PathBuf> {
    let folder = file.parent().unwrap_or(file);
    let is_python = file.extension().is_some_and(|end| end == "py");
    let mut found = Vec::new();
    for line in text.lines() {
        if ["import", "from", "require("].iter().any(|word| line.contains(word)) {
            found.extend(imports_by_path(folder, line));
            if is_python {
                found.extend(python_imports(folder, line));
            }
        }
    }
    found
}

/// The existing files that the quoted relative paths of a line may mean to JavaScript.
fn imports_by_path(folder: &Path, line: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for quoted in line.split(['"', '\'']) {
        if !quoted.starts_with("./") && !quoted.starts_with("../") {
            continue;
        }
        let stem = quoted.trim_end_matches(".js");
        for ending in ["", ".ts", ".js", ".mjs", ".tsx", "/index.ts", "/index.js"] {
            let path = folder.join(format!("{stem}{ending}"));
            if path.is_file() {
                found.push(resolve(&path));
            }
        }
    }
    found
}

/// The files that each word of an import statement would be, if it were a module in `folder`.
fn python_imports(folder: &Path, line: &str) -> Vec<PathBuf> {
    let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let mut found = Vec::new();
    if matches!(words.next(), Some("import" | "from")) {
        for word in words {
            let module = word.trim_start_matches('.').replace('.', "/");
            for ending in [".py", "/__init__.py"] {
                found.push(folder.join(format!("./{module}{ending}")).components().collect());
            }
        }
    }
    found
}
