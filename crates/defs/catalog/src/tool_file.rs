//! The files of custom tools. What tools a file holds is only known once it is read or run.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::trust::TrustItem;
use crate::walk::Walk;
use crate::{Origin, Places, Problem, resolve};
use gremio_sys::text::hex;

const MODULES: [&str; 6] = ["ts", "js", "mjs", "mts", "cjs", "tsx"];
/// The extension of the file that holds a compiled program's header.
const SIDECAR: &str = "tool";
const NOT_TOOLS: [&str; 11] =
    ["md", "txt", "json", "jsonc", "yaml", "yml", "toml", "lock", "map", "pyc", SIDECAR];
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
    /// Until then none of it may run, not even to list its tools.
    pub trusted: bool,
    /// Changes with the file, the files that it imports by path, and the dependencies declared beside it.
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

    pub fn power(&self, places: &Places) -> Option<TrustItem> {
        TrustItem::to_run_file(&self.origin, "is a custom tool", &self.digest, places)
    }
}

/// The files directly in `folder.path`, in name order, not yet trusted.
pub(crate) fn read(
    folder: &Origin,
    holds_plugins: bool,
    problems: &mut Vec<Problem>,
) -> Vec<ToolFile> {
    let extension =
        |name: &str| name.rsplit_once('.').map_or(String::new(), |(_, end)| end.to_lowercase());
    let takes = |name: &str, depth| {
        let is_support = [".d.ts", ".test.ts", ".test.js", ".spec.ts", ".spec.js"]
            .iter()
            .any(|end| name.ends_with(end));
        depth == 0 && !is_support && !NOT_TOOLS.contains(&&*extension(name))
    };
    let mut beside = Sha256::new();
    for manifest in ["../package.json", "package.json", "requirements.txt", "pyproject.toml"] {
        beside.update(fs::read(folder.path.join(manifest)).unwrap_or_default());
    }
    let found =
        Walk { marker: None, nested: false, takes: &takes }.run(&folder.path, problems).found;
    let file = |found: crate::walk::Found| {
        let kind =
            match (MODULES.contains(&&*extension(&found.path.to_string_lossy())), holds_plugins) {
                (true, true) => ToolKind::Plugin,
                (true, false) => ToolKind::Module,
                (false, false) => ToolKind::Script,
                (false, true) => return None,
            };
        let mut files = vec![found.real().to_path_buf()];
        files.extend((kind == ToolKind::Script).then(|| found.path.with_extension(SIDECAR)));
        let name = found.path.file_stem()?.to_string_lossy().into();
        let (digest, sources) = digest(beside.clone(), files);
        Some(ToolFile {
            name,
            origin: Origin { path: found.path, ..folder.clone() },
            kind,
            trusted: false,
            digest,
            sources,
        })
    };
    found.into_iter().filter_map(file).collect()
}

fn digest(mut hash: Sha256, mut pending: Vec<PathBuf>) -> (String, BTreeSet<PathBuf>) {
    let mut seen = BTreeSet::new();
    while let Some(path) = pending.pop().filter(|_| seen.len() < MAX_IMPORTS) {
        let Some(metadata) =
            fs::metadata(&path).ok().filter(|it| it.is_file() && seen.insert(path.clone()))
        else {
            continue;
        };
        if metadata.len() > MAX_HASHED_BYTES {
            hash.update(format!(
                "{} {} {}",
                metadata.len(),
                metadata.ctime(),
                metadata.ctime_nsec()
            ));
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
    let mut found = Vec::new();
    for line in text
        .lines()
        .filter(|line| ["import", "from", "require("].iter().any(|word| line.contains(word)))
    {
        for path in
            line.split(['"', '\'']).filter(|it| it.starts_with("./") || it.starts_with("../"))
        {
            let stem = path.trim_end_matches(".js");
            let endings = ["", ".ts", ".js", ".mjs", ".tsx", "/index.ts", "/index.js"];
            found.extend(
                endings
                    .iter()
                    .map(|end| folder.join(format!("{stem}{end}")))
                    .filter(|it| it.is_file())
                    .map(|it| resolve(&it)),
            );
        }
        let mut words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        if file.extension().is_some_and(|end| end == "py")
            && matches!(words.next(), Some("import" | "from"))
        {
            let modules = words.map(|module| module.trim_start_matches('.').replace('.', "/"));
            found.extend(modules.flat_map(|module| {
                [".py", "/__init__.py"]
                    .map(|end| folder.join(format!("./{module}{end}")).components().collect())
            }));
        }
    }
    found
}
