//! Keeps credentials out of a marketplace, whose history never forgets. No setting turns this off.

use std::collections::BTreeSet;
use std::path::Path;

use gremio_check::secrets;

use crate::error::RefusedError;
use crate::files::split;
use crate::{Artifact, Error, Result};

const KEY_FILES: [&str; 8] = [
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".netrc",
    ".pgpass",
    ".git-credentials",
    ".pypirc",
];
const KEY_STORE_ENDINGS: [&str; 4] = [".p12", ".pfx", ".jks", ".keystore"];

/// Fails if any file of the artifacts is meant for secrets, or holds a credential.
pub(super) fn refuse(artifacts: &[Artifact]) -> Result<()> {
    let mut found = BTreeSet::new();
    for artifact in artifacts {
        for (path, file) in artifact.files.iter() {
            let shown = format!("{}/{path}", artifact.name);
            if is_for_secrets(path) {
                found.insert(format!(
                    "{shown}: is a file for secrets; remove it, or name it in a .gitignore in the \
                     folder"
                ));
            }
            for line in secrets::lines_in_file(&file.bytes) {
                found.insert(format!("{shown}:{line}: {}", secrets::ADVICE));
            }
        }
    }
    if found.is_empty() {
        return Ok(());
    }
    let list: String = found.iter().map(|secret| format!("\n  {secret}")).collect();
    Err(Error::Refused(RefusedError::HoldsSecrets { list: list.to_string() }))
}

/// Whether a file's name says that it holds secrets.
fn is_for_secrets(path: &str) -> bool {
    let (_, name) = split(path);
    let name = name.to_lowercase();
    gremio_catalog::is_env_file(Path::new(path))
        || KEY_FILES.contains(&name.as_str())
        || KEY_STORE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
