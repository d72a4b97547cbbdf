//! Where a harness looks for one sort of definition, and which keys of it the harness reads.

use crate::Dialect;
use crate::portability::Sort;

/// How one harness reads one sort of file. Start from [`FileFormat::new`], which has every default.
pub struct FileFormat {
    pub sort: Sort,
    /// The folders that it reads in a project. The first is its own.
    pub project_folders: &'static [&'static str],
    /// The folders that it reads in the home directory. The first is its own.
    pub user_folders: &'static [&'static str],
    /// How many folders may lie between one of those and the file.
    pub depth: usize,
    /// The endings of the files' names, in exact letter case. A file is Markdown unless it ends
    /// in `.toml`.
    pub endings: &'static [&'static str],
    /// Whether a file with this lower-case name is no definition, though it has such an ending.
    pub skips: fn(&str) -> bool,
    /// The key that holds the body in a TOML file.
    pub body_key: &'static str,
    /// The keys that it acts on, as it spells them.
    pub keys: &'static [&'static str],
    /// The keys without which it skips the file.
    pub required_keys: &'static [&'static str],
    pub unknown_keys: UnknownKeys,
    /// Whether it writes frontmatter that is not valid YAML itself, so that this is no fault.
    pub has_loose_yaml: bool,
    /// Whether it skips a file that starts with a byte order mark.
    pub refuses_bom: bool,
    /// The number that names the first argument, or `None` if it leaves `$1` as text.
    pub first_argument: Option<usize>,
    /// Whether it runs ``!`cmd` `` in a body.
    pub runs_shell: bool,
}

/// What a harness does with a key that it does not know.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownKeys {
    Ignored,
    SentToProvider,
    RejectFile,
}

impl FileFormat {
    /// Markdown files that the harness looks for nowhere, and of which it knows no key.
    pub(crate) const fn new(sort: Sort) -> Self {
        let is_skill = matches!(sort, Sort::Skill);
        Self {
            sort,
            project_folders: &[],
            user_folders: &[],
            depth: if is_skill { 1 } else { 0 },
            endings: if is_skill { &["SKILL.md"] } else { &[".md"] },
            skips: match sort {
                Sort::Command | Sort::Rule => |name| name == "readme.md",
                Sort::Skill | Sort::Agent | Sort::Doc => |_| false,
            },
            body_key: "prompt",
            keys: &[],
            required_keys: &[],
            unknown_keys: UnknownKeys::Ignored,
            has_loose_yaml: false,
            refuses_bom: false,
            first_argument: None,
            runs_shell: false,
        }
    }

    /// Whether the harness acts on a key, in exactly this spelling.
    pub fn knows(&self, key: &str) -> bool {
        self.keys.contains(&key)
    }

    /// Whether gremio loads a file with this lower-case name from such a folder. It takes Markdown
    /// even where the harness does not.
    pub(crate) fn is_loaded(&self, name: &str) -> bool {
        let has_ending =
            name.ends_with(".md") || self.endings.iter().any(|ending| name.ends_with(ending));
        has_ending && !(self.skips)(name)
    }

    /// The folder that export writes to. Of the harness's folders in a project, it is the one that
    /// the fewest harnesses read, so that the others see no twins.
    pub fn folder_for_copies(&self) -> &'static str {
        let count_readers = |folder: &&'static str| {
            let formats = Dialect::all().filter_map(|dialect| dialect.format(self.sort));
            formats.filter(|format| format.project_folders.contains(folder)).count()
        };
        self.project_folders.iter().copied().min_by_key(count_readers).unwrap_or_default()
    }
}
