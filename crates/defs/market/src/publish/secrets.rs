//! Keeps credentials out of a marketplace, whose history never forgets. No setting turns this off.

use std::collections::BTreeSet;
use std::path::Path;

use crate::files::{File, Files, split};
use crate::review::Bench;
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
/// Under `check`'s limit for a file.
const PIECE_BYTES: usize = 400 << 10;
/// A long line is cut with this much in both pieces, which is more than any credential.
const OVERLAP: usize = 512;
const PIECES_PER_SKILL: usize = 1000;

/// `check` reads only the smaller side files of skills, so every text is handed to it as those.
pub(super) fn refuse(artifacts: &[Artifact]) -> Result<()> {
    let bench = Bench::new()?;
    let mut found = BTreeSet::new();
    let mut pieces = Vec::new();
    for (artifact, (path, file)) in artifacts
        .iter()
        .flat_map(|artifact| artifact.files.0.iter().map(move |file| (artifact, file)))
    {
        let shown = format!("{}/{path}", artifact.name);
        let name = split(path).1.to_lowercase();
        let is_keystore = [".p12", ".pfx", ".jks", ".keystore"].iter().any(|it| name.ends_with(it));
        if gremio_catalog::is_env_file(Path::new(path))
            || KEY_FILES.contains(&&*name)
            || is_keystore
        {
            found.insert(format!("{shown}: is a file for secrets; remove it, or name it in a .gitignore in the folder"));
        }
        let text = file.text().unwrap_or_else(|| {
            String::from_utf8_lossy(&file.bytes).replace(['\0', '\u{fffd}'], " ")
        });
        let mut rest = text.as_str();
        let mut lines = 0;
        while !rest.is_empty() {
            let end = rest.floor_char_boundary(PIECE_BYTES);
            pieces.push((shown.clone(), lines, File::plain(&rest[..end])));
            let next =
                if end == rest.len() { end } else { rest.floor_char_boundary(end - OVERLAP) };
            (lines, rest) = (lines + rest[..next].matches('\n').count(), &rest[next..]);
        }
    }
    for (group, all) in pieces.chunks(PIECES_PER_SKILL).enumerate() {
        let named = all
            .iter()
            .zip(group * PIECES_PER_SKILL..)
            .map(|(piece, at)| (format!("{at}.txt"), piece.2.clone()));
        let mut files = Files(named.collect());
        files
            .0
            .insert("SKILL.md".into(), File::plain("---\ndescription: Holds text.\n---\nText.\n"));
        bench.put(&format!("skills/text-{group}"), &files)?;
    }
    for finding in bench.check()?.iter().filter(|it| it.code == "secret") {
        let piece = finding
            .path
            .file_stem()
            .and_then(|stem| pieces.get(stem.to_str()?.parse::<usize>().ok()?));
        found.extend(piece.map(|(shown, lines, _)| {
            format!("{shown}:{}: {}", lines + finding.line, finding.message)
        }));
    }
    let list: String = found.iter().map(|it| format!("\n  {it}")).collect();
    if list.is_empty() {
        Ok(())
    } else {
        Err(Error::Refused(format!("nothing was published, because it holds secrets:{list}")))
    }
}
