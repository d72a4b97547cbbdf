//! The JavaScript that the binary carries, unpacked for a runtime to load.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

const PLUGIN_MANIFEST: &str = r#"{"name": "@opencode-ai/plugin", "type": "module",
  "exports": {".": "./index.js", "./tool": "./index.js"}}"#;
const ZOD_MANIFEST: &str = r#"{"name": "zod", "version": "4.1.8", "type": "module",
  "exports": {".": "./index.js", "./v4": "./index.js"}}"#;

/// Gremio's own files, each with its path in the unpacked folder.
const OWN: [(&str, &str); 10] = [
    ("host.mjs", include_str!("../js/host.mjs")),
    ("channel.mjs", include_str!("../js/channel.mjs")),
    ("faults.mjs", include_str!("../js/faults.mjs")),
    ("modules.mjs", include_str!("../js/modules.mjs")),
    ("node-hooks.mjs", include_str!("../js/node-hooks.mjs")),
    ("relay.mjs", include_str!("../js/relay.mjs")),
    ("results.mjs", include_str!("../js/results.mjs")),
    ("node_modules/@opencode-ai/plugin/index.js", include_str!("../js/plugin.mjs")),
    ("node_modules/@opencode-ai/plugin/package.json", PLUGIN_MANIFEST),
    ("node_modules/zod/package.json", ZOD_MANIFEST),
];
/// These files are left out of the version, which every start computes. `ZOD_MANIFEST` stands for
/// them.
const CONSTANT: [(&str, &str); 3] = [
    ("node_modules/zod/index.js", include_str!("../vendor/zod.js")),
    ("node_modules/zod/LICENSE", include_str!("../vendor/zod.LICENSE")),
    ("bunfig.toml", ""),
];

/// A name that changes whenever the files do.
pub(crate) fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        let mut hash = DefaultHasher::new();
        OWN.hash(&mut hash);
        format!("{:016x}", hash.finish())
    });
    &VERSION
}

/// Writes the files into the cache unless they are there, and returns their folder.
pub(crate) fn unpack(cache: &Path) -> io::Result<PathBuf> {
    let folder = cache.join("tools/host").join(version());
    if !folder.is_dir() {
        let draft = draft_of(&folder)?;
        for (name, text) in OWN.iter().chain(&CONSTANT) {
            let path = draft.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(draft.path()))?;
            fs::write(path, text)?;
        }
        publish(draft.path(), &folder)?;
    }
    Ok(folder)
}

/// A place to build `folder` in, so that it is never seen half made.
pub(crate) fn draft_of(folder: &Path) -> io::Result<tempfile::TempDir> {
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent)?;
    tempfile::tempdir_in(parent)
}

/// Renames `draft` to `folder`. Another gremio may have got there first, which is as good.
pub(crate) fn publish(draft: &Path, folder: &Path) -> io::Result<()> {
    fs::rename(draft, folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) })
}
