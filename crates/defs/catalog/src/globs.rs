//! Path patterns, compiled when first used so that start-up does not pay for them.

use std::path::Path;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};

use crate::fields::Fields;

#[derive(Clone, Debug, Default)]
pub(crate) struct Globs {
    patterns: Vec<RootedPattern>,
    compiled: OnceLock<Vec<GlobSet>>,
}

#[derive(Clone, Debug)]
struct RootedPattern {
    /// A glob of where the pattern starts.
    start: String,
    pattern: String,
}

impl Globs {
    /// Adds a pattern in gitignore's style: a bare name matches at any depth below `base`, and a
    /// folder matches all that it holds.
    pub fn add(&mut self, base: &Path, pattern: &str) {
        let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        let base = escape(base.to_string_lossy().trim_end_matches('/'));
        self.patterns
            .push(RootedPattern { start: format!("{base}/{depth}"), pattern: pattern.into() });
    }

    /// Adds a pattern that starts at `folder` itself. An empty one is the folder with all that it
    /// holds.
    pub fn add_below(&mut self, folder: &Path, pattern: &str) {
        let folder = escape(folder.to_string_lossy().trim_end_matches('/'));
        let start = if pattern.is_empty() { folder } else { folder + "/" };
        self.patterns.push(RootedPattern { start, pattern: pattern.into() });
    }

    /// A pattern that does not compile is taken as a name, and costs the others nothing.
    pub fn matches(&self, path: &Path) -> bool {
        let each = |RootedPattern { start, pattern }: &RootedPattern| {
            compile(start, pattern).or_else(|| compile(start, &escape(pattern)))
        };
        let compiled = self.compiled.get_or_init(|| self.patterns.iter().flat_map(each).collect());
        compiled.iter().any(|set| set.is_match(path))
    }
}

fn compile(start: &str, pattern: &str) -> Option<GlobSet> {
    let build = |pattern: &str| GlobBuilder::new(pattern).literal_separator(true).build().ok();
    let whole = format!("{start}{pattern}");
    GlobSet::new([build(&format!("{}/**", whole.trim_end_matches('/')))?, build(&whole)?]).ok()
}

/// A glob that matches only this text.
pub(crate) fn escape(text: &str) -> String {
    text.split('\\').map(globset::escape).collect::<Vec<_>>().join("\\\\")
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
    let mut patterns = Vec::new();
    for glob in &globs {
        // Unquoted, `*.js *.ts # why` is not YAML, and arrives here as one text.
        let glob = glob.split_once(" #").map_or(glob.as_str(), |(glob, _comment)| glob);
        if glob.contains(" *") {
            patterns.extend(glob.split(' ').map(String::from));
        } else {
            patterns.push(glob.into());
        }
    }
    patterns
}
