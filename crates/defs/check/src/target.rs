//! Finds the files that may be definitions, and tells from a path what each is.

use std::path::{Path, PathBuf};

use gremio_catalog::harness::Harness;
use gremio_catalog::portability::Sort;
use gremio_catalog::{Dialect, Problem};

use crate::pattern::lists;

/// The names of the folders inside a harness's folder that hold definitions.
pub(crate) const HOLDERS: &str =
    "skills skill agents agent modes mode chatmodes commands command prompts rules instructions";
/// The folders that a walk never enters.
const NOT_ENTERED: &str = ".git .hg .jj node_modules site-packages __pycache__ .venv";
/// These folders hold many definitions, so neither they nor those above belong to a single one.
const SHARED_FOLDERS: &str = "skills .claude .opencode .agents";

/// A file to check.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub path: PathBuf,
    /// What it holds. `Doc` stands for an instruction file.
    pub sort: Sort,
    pub dialect: Dialect,
    /// The folder that it is loaded from, such as the one that holds `.claude`. It is `None` for a
    /// file that lies where no harness looks.
    pub base: Option<PathBuf>,
    /// Whether only its frontmatter can tell that it is a definition.
    pub is_guess: bool,
}

/// Where a file lies in a harness's folder, as in `BASE/.claude/agents/…`.
struct Home<'a> {
    base: &'a Path,
    dialect: Dialect,
    /// One of [`HOLDERS`].
    holder: String,
}

impl<'a> Home<'a> {
    fn of(path: &'a Path) -> Option<Self> {
        path.ancestors().skip(1).find_map(|holder_path| {
            let holder = lower_name(holder_path);
            if !lists(HOLDERS, &holder) {
                return None;
            }
            let folder = holder_path.parent()?;
            Some(Self { base: folder.parent()?, dialect: owner_of(folder)?, holder })
        })
    }
}

/// The dialect whose own folder this is.
fn owner_of(folder: &Path) -> Option<Dialect> {
    let name = lower_name(folder);
    Dialect::all().find(|dialect| {
        let harness = dialect.harness();
        let config_folder = harness.config_folder.map(|own| Path::new(".config").join(own));
        harness.folder_names().any(|own| own == name)
            || config_folder.is_some_and(|own| folder.ends_with(own))
    })
}

/// The names of every harness's folders, in a project or in the home directory.
pub(crate) fn harness_folders() -> impl Iterator<Item = &'static str> {
    Harness::all().flat_map(Harness::folder_names)
}

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether a file is a side file of a definition, which has a `marker` such as `SKILL.md`.
fn is_side_file(path: &Path, marker: &str) -> bool {
    let names = [marker.to_string(), marker.to_lowercase()];
    let nearby = path.ancestors().skip(1).take(4);
    let mut folders = nearby.take_while(|folder| !lists(SHARED_FOLDERS, &lower_name(folder)));
    folders.any(|folder| names.iter().any(|name| folder.join(name).is_file()))
}

/// Whether the file's folder, or the one above that, has one of `names`.
fn is_just_below(path: &Path, names: &str) -> bool {
    path.ancestors().skip(1).take(2).any(|folder| lists(names, &lower_name(folder)))
}

fn is_instruction_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let mut known = Harness::all().flat_map(|harness| harness.instruction_files);
    // `docs/agents.md`, in lower case, is a page about agents.
    known.any(|known| name.eq_ignore_ascii_case(known))
        && !name.as_encoded_bytes().starts_with(b"agents")
}

/// The harness and the sort that a lower-case file name's ending stands for, as `.agent.md` does.
fn marked_by_ending(name: &str) -> Option<(Dialect, Sort)> {
    Dialect::all().find_map(|dialect| {
        let mut endings = dialect.harness().own_endings.iter();
        endings.find(|(ending, _)| name.ends_with(ending)).map(|(_, sort)| (dialect, *sort))
    })
}

impl Target {
    /// What a path says of its file, or `None` if the file is surely no definition.
    pub fn at(path: &Path) -> Option<Self> {
        let name = lower_name(path);
        let (_, ending) = name.rsplit_once('.')?;
        if !lists("md mdc toml", ending) {
            return None;
        }
        let home = Home::of(path);
        let holder = home.as_ref().map_or("", |home| &home.holder);
        let dialect = home.as_ref().map_or(Dialect::Standard, |home| home.dialect);
        let base = home.as_ref().map(|home| home.base.to_path_buf());
        let surely = |sort| Self { path: path.into(), sort, dialect, base, is_guess: false };
        let is_in_toml =
            |sort| dialect.format(sort).is_some_and(|format| format.endings.contains(&".toml"));
        let is_agent_by_place = dialect.harness().conventions.every_file_is_an_agent
            && lists("agents agent modes mode", holder);
        let sort = match (holder, ending) {
            _ if name == "skill.md" => Sort::Skill,
            ("agents", "toml") if is_in_toml(Sort::Agent) => Sort::Agent,
            ("commands", "toml") if is_in_toml(Sort::Command) => Sort::Command,
            ("rules" | "instructions", "md" | "mdc") => Sort::Rule,
            (_, "toml" | "mdc") => return None,
            _ if is_agent_by_place => Sort::Agent,
            _ if is_instruction_file(path) => Sort::Doc,
            ("skills" | "skill", _) => return None,
            ("agents" | "chatmodes", _) => {
                let is_skipped =
                    dialect.format(Sort::Agent).is_some_and(|format| (format.skips)(&name));
                if is_skipped || (name != "agent.md" && is_side_file(path, "AGENT.md")) {
                    return None;
                }
                Sort::Agent
            }
            _ if name == "readme.md" => return None,
            ("commands" | "command" | "prompts", _) => Sort::Command,
            _ => return surely(Sort::Agent).placed_by_name(&name),
        };
        Some(surely(sort))
    }

    /// Decides what a Markdown file is when it is in no folder that says so.
    fn placed_by_name(self, name: &str) -> Option<Self> {
        if let Some((dialect, sort)) = marked_by_ending(name) {
            // People give such an ending to prompts of all kinds.
            return Some(Self { dialect, sort, is_guess: sort == Sort::Command, ..self });
        }
        if self.path.ends_with("AGENT.md") && is_just_below(&self.path, "agents") {
            return Some(self);
        }
        if is_side_file(&self.path, "SKILL.md") {
            return None;
        }
        let is_command = is_just_below(&self.path, "commands command");
        let sort = if is_command { Sort::Command } else { Sort::Agent };
        Some(Self { sort, is_guess: true, ..self })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Whether its folder is its own, as a `SKILL.md`'s is.
    pub fn marks_folder(&self) -> bool {
        lists("skill.md agent.md", &lower_name(&self.path))
    }

    /// What it is called when it states no name.
    pub fn name(&self) -> String {
        if self.marks_folder() {
            return self.folder().file_name().unwrap_or_default().to_string_lossy().into();
        }
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.split('.').next().unwrap_or_default().into()
    }

    pub fn is_in_folder_of_agents(&self) -> bool {
        let own = lower_name(self.folder());
        let parent = self.folder().parent().map(lower_name).unwrap_or_default();
        ["agent", "agents", "agentes"].iter().any(|ending| own.ends_with(ending))
            || lists("agent agents", &parent)
    }
}

/// Every file below `folder`, in order and following links. `.gitignore` does not hide definitions.
pub(crate) fn files(folder: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let is_folder = |entry: &ignore::DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).max_depth(Some(16));
    walk.filter_entry(move |entry| !(is_folder(entry) && is_foreign_folder(entry.path())));
    let mut files = Vec::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if is_folder(&entry) => {}
            Ok(entry) => files.push(entry.into_path()),
            Err(error) => problems.extend(walk_problem(&error)),
        }
    }
    files.sort();
    files
}

/// Whether a folder holds dependencies, a cache or another checkout, and so no author's work.
fn is_foreign_folder(folder: &Path) -> bool {
    let mut worktrees = Harness::all().filter_map(|harness| harness.worktrees_folder);
    lists(NOT_ENTERED, &lower_name(folder))
        || worktrees.any(|worktrees| folder.ends_with(worktrees))
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|marker| folder.join(marker).exists())
}

/// The problem to report for a walk's error. A bad link far from any definition is none.
fn walk_problem(error: &ignore::Error) -> Option<Problem> {
    let (path, code, message) = match error {
        ignore::Error::WithDepth { err, .. } => return walk_problem(err),
        ignore::Error::Loop { child, .. } => {
            (child, "symlink-loop", "is a symlink loop, back to a folder that holds it; remove it")
        }
        ignore::Error::WithPath { path, .. } if path.is_symlink() => {
            (path, "broken-link", "is a symlink to nothing; mend or remove it")
        }
        ignore::Error::WithPath { path, .. } => {
            (path, "unreadable", "cannot be read; check its permissions")
        }
        _ => return None,
    };
    let matters = path.ancestors().take(3).any(|folder| lists(HOLDERS, &lower_name(folder)));
    matters.then(|| Problem::warning(path, code, message))
}
