//! Finds the files that may be definitions, and tells from a path what each is.

use std::path::{Path, PathBuf};

use gremio_catalog::portability::Sort;
use gremio_catalog::{Dialect, Problem};

use crate::pattern::lists;

/// The folders that harnesses read, in a project or a home.
pub(crate) const HARNESS_FOLDERS: [(&str, Dialect); 9] = [
    (".agents", Dialect::Standard),
    (".opencode", Dialect::OpenCode),
    (".claude", Dialect::Claude),
    (".codex", Dialect::Codex),
    (".cursor", Dialect::Cursor),
    (".gemini", Dialect::Gemini),
    (".github", Dialect::Copilot),
    (".copilot", Dialect::Copilot),
    (".agent", Dialect::Antigravity),
];

/// What those hold.
pub(crate) const HOLDERS: &str =
    "skills skill agents agent modes mode chatmodes commands command prompts rules instructions";

const INSTRUCTIONS: &str =
    "agents.md agents.override.md claude.md claude.local.md gemini.md copilot-instructions.md";
const NOT_ENTERED: &str = ".git .hg .jj node_modules site-packages __pycache__ .venv";

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub path: PathBuf,
    /// `Doc` stands for an instruction file.
    pub sort: Sort,
    pub dialect: Dialect,
    /// The folder that it is loaded from, such as the one that holds `.claude`. `None` when it lies
    /// where no harness looks.
    pub base: Option<PathBuf>,
    /// Whether only its frontmatter can tell that it is a definition.
    pub is_guess: bool,
}

fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The harness's folder that holds `path`, as its parent and its dialect, and the name that follows it.
fn home_of(path: &Path) -> Option<(&Path, Dialect, String)> {
    path.ancestors().skip(1).find_map(|holder| {
        let folder = holder.parent()?;
        let holds = lower_name(holder);
        let is_global = folder.ends_with(".config/opencode");
        let name = if is_global { ".opencode".into() } else { lower_name(folder) };
        let (_, dialect) = HARNESS_FOLDERS.iter().find(|(known, _)| *known == name)?;
        lists(HOLDERS, &holds).then_some((folder.parent()?, *dialect, holds))
    })
}

fn is_below(marker: &str, path: &Path) -> bool {
    let names = [format!("{marker}.md"), format!("{}.md", marker.to_lowercase())];
    let folders = path
        .ancestors()
        .skip(1)
        .take(4)
        .take_while(|folder| !lists("skills .claude .opencode .agents", &lower_name(folder)));
    folders.into_iter().any(|folder| names.iter().any(|name| folder.join(name).is_file()))
}

impl Target {
    /// `None` for a file that is surely no definition.
    pub fn at(path: &Path) -> Option<Self> {
        let name = lower_name(path);
        let ending =
            name.rsplit_once('.').map(|(_, it)| it).filter(|it| lists("md mdc toml", it))?;
        let home = home_of(path);
        let (base, mut dialect, holds) = match &home {
            Some((base, dialect, holds)) => (Some(base.to_path_buf()), *dialect, holds.as_str()),
            None => (None, Dialect::Standard, ""),
        };
        let is_in = |folders| {
            path.ancestors().skip(1).take(2).any(|folder| lists(folders, &lower_name(folder)))
        };
        let (sort, is_guess) = match (holds, dialect, ending) {
            _ if name == "skill.md" => (Sort::Skill, false),
            ("agents", Dialect::Codex, "toml") => (Sort::Agent, false),
            ("commands", Dialect::Gemini, "toml") => (Sort::Command, false),
            ("rules" | "instructions", _, "md" | "mdc") => (Sort::Rule, false),
            (_, _, "toml" | "mdc") => return None,
            ("agents" | "agent" | "modes" | "mode", Dialect::OpenCode, _) => (Sort::Agent, false),
            _ if lists(INSTRUCTIONS, &name) && is_upper(path) => (Sort::Doc, false),
            ("skills" | "skill", ..) => return None,
            ("agents" | "chatmodes", ..) => {
                let is_own = name == "agent.md" || !is_below("AGENT", path);
                let is_skipped = dialect == Dialect::Gemini && name.starts_with('_');
                (is_own && !is_skipped).then_some((Sort::Agent, false))?
            }
            _ if name == "readme.md" => return None,
            ("commands" | "command" | "prompts", ..) => (Sort::Command, false),
            _ if name.ends_with(".agent.md") || name.ends_with(".chatmode.md") => {
                dialect = Dialect::Copilot;
                (Sort::Agent, false)
            }
            _ if name.ends_with(".prompt.md") => {
                dialect = Dialect::Copilot;
                (Sort::Command, true)
            }
            _ if path.ends_with("AGENT.md") && is_in("agents") => (Sort::Agent, false),
            _ if is_below("SKILL", path) => return None,
            _ if is_in("commands command") => (Sort::Command, true),
            _ => (Sort::Agent, true),
        };
        Some(Self { path: path.into(), sort, dialect, base, is_guess })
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
        let path = if self.marks_folder() { self.folder() } else { &self.path };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.split('.').next().filter(|_| !self.marks_folder());
        stem.unwrap_or(&name).into()
    }

    pub fn is_in_folder_of_agents(&self) -> bool {
        let own = lower_name(self.folder());
        ["agent", "agents", "agentes"].iter().any(|it| own.ends_with(it))
            || self
                .folder()
                .parent()
                .is_some_and(|parent| lists("agent agents", &lower_name(parent)))
    }
}

/// `docs/agents.md` is a page about agents.
fn is_upper(path: &Path) -> bool {
    path.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"agents"))
}

/// Every file below `folder`, following links. `.gitignore` does not hide definitions.
pub(crate) fn files(folder: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
    let enters = |entry: &ignore::DirEntry| {
        let path = entry.path();
        let is_borrowed = || {
            lists(NOT_ENTERED, &lower_name(path))
                || path.ends_with(".claude/worktrees")
                || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|it| path.join(it).exists())
        };
        !(entry.file_type().is_some_and(|kind| kind.is_dir()) && is_borrowed())
    };
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).max_depth(Some(16)).filter_entry(enters);
    let mut files = Vec::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|it| it.is_dir()) => {}
            Ok(entry) => files.push(entry.into_path()),
            Err(error) => problems.extend(problem(&error)),
        }
    }
    files.sort();
    files
}

/// A bad link elsewhere in a project is not this program's business.
fn problem(error: &ignore::Error) -> Option<Problem> {
    let (path, code, message) = match error {
        ignore::Error::WithDepth { err, .. } => return problem(err),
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
