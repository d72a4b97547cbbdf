//! The paths that an ignore file lists.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// An ignore file. Its patterns are compiled when first used, so that start-up does not pay for
/// them.
#[derive(Debug)]
pub(crate) struct IgnoreList {
    folder: PathBuf,
    text: String,
    /// This holds `None` when the patterns do not compile together. Everything then counts as
    /// listed.
    compiled: OnceLock<Option<Gitignore>>,
}

impl IgnoreList {
    /// Returns `None` when the text lists nothing. The patterns start from `folder`.
    pub fn new(folder: &Path, text: String) -> Option<Self> {
        let lists = |line: &str| !line.trim().is_empty() && !line.starts_with(['#', '!']);
        if !text.lines().any(lists) {
            return None;
        }
        // A letter that was saved in another encoding than the rest could be any.
        let text = text.replace(char::REPLACEMENT_CHARACTER, "*");
        Some(Self { folder: folder.into(), text, compiled: OnceLock::new() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn has_exceptions(&self) -> bool {
        self.text.lines().any(|line| line.starts_with('!'))
    }

    /// As in git, an exception does not reach into a folder that is listed.
    pub fn lists(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.folder) else { return false };
        if inside.as_os_str().is_empty() {
            return false;
        }
        let Some(patterns) = self.compiled.get_or_init(|| self.compile()) else { return true };
        let is_listed = |path: &Path, is_folder| patterns.matched(path, is_folder).is_ignore();
        let mut folders =
            inside.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        if folders.any(|folder| is_listed(folder, true)) {
            return true;
        }
        let as_file = is_listed(inside, false);
        let as_folder = is_listed(inside, true);
        if as_file != as_folder && path.is_dir() { as_folder } else { as_file }
    }

    /// A line that is no valid pattern is taken as a name.
    fn compile(&self) -> Option<Gitignore> {
        let mut builder = GitignoreBuilder::new(".");
        for line in self.text.lines() {
            if builder.add_line(None, line).is_err() {
                builder.add_line(None, &crate::globs::escape(line)).ok()?;
            }
        }
        builder.build().ok()
    }
}
