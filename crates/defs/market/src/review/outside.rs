//! The paths in an artifact's text that lead out of its folder.

use std::collections::HashSet;

use serde::Serialize;

use crate::files::Files;
use crate::files::{name_of, parent_of};

const MAX_REFERENCES: usize = 50;
const PLUGIN_ROOTS: [&str; 3] = ["${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT", "${PLUGIN_ROOT}"];
const CODE: [&str; 6] = ["sh", "bash", "py", "js", "mjs", "ts"];

#[derive(Clone, Debug, Serialize)]
pub struct OutsideReference {
    pub path: String,
    pub line: usize,
    /// The path as it is written.
    pub needs: String,
    /// The same path from the artifact's folder, if it is relative.
    #[serde(skip)]
    pub(crate) relative: Option<String>,
}

pub(crate) fn find(files: &Files) -> Vec<OutsideReference> {
    let mut found = Vec::new();
    for (path, file) in files.iter() {
        let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_run = CODE.contains(&&*ending)
            && ["scripts/", "tools/"].iter().any(|folder| path.contains(folder));
        if ending != "md" && !is_run {
            continue;
        }
        let Some(text) = file.text() else { continue };
        let mut seen = HashSet::new();
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| line.contains('/')) {
            // A page's sample code imports from the reader's project.
            if !is_run
                && ["import ", "require(", " from '", " from \""]
                    .iter()
                    .any(|sign| line.contains(sign))
            {
                continue;
            }
            for word in line.split(|c: char| c.is_whitespace() || "()[]<>`'\"=,;|*#".contains(c)) {
                let word = word.trim_end_matches(['.', ':']);
                let relative = relative_path_out(word, parent_of(path));
                if relative.is_none() && !is_rooted_elsewhere(word) {
                    continue;
                }
                if seen.insert(word) && found.len() < MAX_REFERENCES {
                    found.push(OutsideReference {
                        path: path.clone(),
                        line: number,
                        needs: word.into(),
                        relative,
                    });
                }
            }
        }
    }
    found
}

fn has_extension(path: &str) -> bool {
    name_of(path).trim_start_matches('.').contains('.')
}

/// Whether `word` is a path from a plugin's root, from the home folder or from the system's root.
fn is_rooted_elsewhere(word: &str) -> bool {
    PLUGIN_ROOTS.iter().any(|root| word.starts_with(root))
        || word.starts_with("@~/")
        || (word.starts_with("@/") && has_extension(word))
}

/// If `word`, in a file of `folder`, is a relative path that leaves the artifact, this returns that
/// path from the artifact's own folder.
fn relative_path_out(word: &str, folder: &str) -> Option<String> {
    let (folder, path) = match word.strip_prefix("${CLAUDE_SKILL_DIR}/") {
        Some(path) => ("", path),
        None => (folder, word.trim_start_matches('@').trim_start_matches("./")),
    };
    if !path.starts_with("../")
        || !(has_extension(word) || path.ends_with('/'))
        || !path.contains(char::is_alphanumeric)
    {
        return None;
    }
    let mut parts: Vec<&str> = folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in path.split('/') {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    (parts.first() == Some(&"..")).then(|| parts.join("/"))
}
