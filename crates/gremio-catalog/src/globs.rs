//! Path patterns, compiled when first used so that start-up does not pay for them.

use std::path::Path;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};

use crate::fields::Fields;

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    patterns: Vec<String>,
    compiled: OnceLock<GlobSet>,
}

impl Globs {
    /// Adds a pattern in gitignore's style: a bare name matches at any depth below `base`, and a
    /// folder matches all that it holds.
    pub fn add(&mut self, base: &Path, pattern: &str) {
        let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        let literal = globset::escape(pattern);
        let pattern = if globset::Glob::new(pattern).is_ok() { pattern } else { &literal };
        let base = globset::escape(base.to_string_lossy().trim_end_matches('/'));
        let whole = format!("{base}/{depth}{pattern}");
        self.patterns.extend([format!("{}/**", whole.trim_end_matches('/')), whole]);
    }

    pub fn matches(&self, path: &Path) -> bool {
        let compile = || {
            let build =
                |pattern: &String| GlobBuilder::new(pattern).literal_separator(true).build();
            GlobSet::new(self.patterns.iter().flat_map(build)).unwrap_or_default()
        };
        self.compiled.get_or_init(compile).is_match(path)
    }
}

/// The folders of a pattern that come before its first wildcard.
pub(crate) fn literal_prefix(pattern: &Path) -> &Path {
    let is_plain = |path: &&Path| !path.to_string_lossy().contains(['*', '?', '{', '[']);
    pattern.ancestors().find(is_plain).unwrap_or(pattern)
}

/// The patterns of the files that a rule, a skill or a doc is about, in any dialect's key.
pub(crate) fn stated(fields: &Fields) -> Vec<String> {
    let globs: Vec<String> =
        ["globs", "paths", "applyTo"].iter().flat_map(|key| fields.list(key)).collect();
    // Unquoted, `*.js *.ts # why` is not YAML, and arrives here as one text.
    let words = globs
        .iter()
        .flat_map(|glob| glob.split(" #").next())
        .flat_map(|glob| glob.split(|c| c == ' ' && glob.contains(" *")));
    words.map(String::from).collect()
}
