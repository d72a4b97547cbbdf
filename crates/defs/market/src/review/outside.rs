//! The paths in an artifact's text that lead out of its folder.

use std::collections::HashSet;

use serde::Serialize;

use crate::files::{Files, split};

const MOST: usize = 50;
const PLUGIN_ROOTS: [&str; 3] = ["${CLAUDE_PLUGIN_ROOT}", "$CLAUDE_PLUGIN_ROOT", "${PLUGIN_ROOT}"];
const CODE: [&str; 6] = ["sh", "bash", "py", "js", "mjs", "ts"];

#[derive(Clone, Debug, Serialize)]
pub struct Outside {
    pub path: String,
    pub line: usize,
    /// The path as it is written.
    pub needs: String,
    /// The same from the artifact's folder, if it is relative.
    #[serde(skip)]
    pub(crate) relative: Option<String>,
}

pub(crate) fn find(files: &Files) -> Vec<Outside> {
    let mut found = Vec::new();
    for (path, file) in &files.0 {
        let ending = path.rsplit('.').next().unwrap_or_default().to_lowercase();
        let is_run =
            CODE.contains(&&*ending) && ["scripts/", "tools/"].iter().any(|it| path.contains(it));
        let Some(text) = (ending == "md" || is_run).then(|| file.text()).flatten() else {
            continue;
        };
        let mut seen = HashSet::new();
        for (line, number) in text.lines().zip(1..).filter(|it| it.0.contains('/')) {
            // A page's sample code imports from the reader's project.
            if !is_run
                && ["import ", "require(", " from '", " from \""].iter().any(|it| line.contains(it))
            {
                continue;
            }
            for word in line.split(|c: char| c.is_whitespace() || "()[]<>`'\"=,;|*#".contains(c)) {
                let word = word.trim_end_matches(['.', ':']);
                let Some(relative) = leaves(word, split(path).0) else { continue };
                if seen.insert(word) && found.len() < MOST {
                    found.push(Outside {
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

/// `Some` if `word`, in a file of `folder`, is a path that leaves; it holds the relative path, if any.
fn leaves(word: &str, folder: &str) -> Option<Option<String>> {
    let is_file = split(word).1.trim_start_matches('.').contains('.');
    if PLUGIN_ROOTS.iter().any(|plugin_root| word.starts_with(plugin_root))
        || word.starts_with("@~/")
        || word.starts_with("@/") && is_file
    {
        return Some(None);
    }
    let (folder, path) = match word.strip_prefix("${CLAUDE_SKILL_DIR}/") {
        Some(path) => ("", path),
        None => (folder, word.trim_start_matches('@').trim_start_matches("./")),
    };
    if !path.starts_with("../")
        || !(is_file || path.ends_with('/'))
        || !path.contains(char::is_alphanumeric)
    {
        return None;
    }
    let mut parts: Vec<&str> = folder.split('/').filter(|it| !it.is_empty()).collect();
    for part in path.split('/') {
        match (part, parts.last()) {
            ("..", Some(last)) if *last != ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    (parts.first() == Some(&"..")).then(|| Some(parts.join("/")))
}
