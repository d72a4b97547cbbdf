//! Where each harness keeps its files, and what its settings say about them.

mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
pub(crate) mod ignore_files;
mod opencode;
mod plugin;
mod standard;

use std::path::{Path, PathBuf};

use crate::loader::Loader;
use crate::portability::{Profile, Reading, Sort};
use crate::source::{Holds, Layer};
use crate::{Dialect, Places};

/// In one folder, the first of these wins a name clash.
const IN_ORDER: [fn(&mut Loader, &Layer); 8] = [
    standard::find,
    opencode::find,
    claude::find,
    codex::find,
    cursor::find,
    gemini::find,
    copilot::find,
    antigravity::find,
];

impl Dialect {
    pub const HARNESSES: [Self; 7] = [
        Self::OpenCode,
        Self::Claude,
        Self::Codex,
        Self::Cursor,
        Self::Gemini,
        Self::Copilot,
        Self::Antigravity,
    ];

    /// As a command line names it.
    pub fn id(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `None` for the folders that no one harness owns.
    pub fn profile(self) -> Option<&'static Profile> {
        Some(match self {
            Self::Standard => return None,
            Self::OpenCode => &opencode::PROFILE,
            Self::Claude => &claude::PROFILE,
            Self::Codex => &codex::PROFILE,
            Self::Cursor => &cursor::PROFILE,
            Self::Gemini => &gemini::PROFILE,
            Self::Copilot => &copilot::PROFILE,
            Self::Antigravity => &antigravity::PROFILE,
        })
    }

    pub fn reads_instructions(self, file: &str) -> bool {
        self.profile().is_some_and(|profile| profile.instructions.split(' ').any(|it| it == file))
    }

    /// Why it would not read this instruction file, if it would not.
    pub(crate) fn skips_instructions(self, path: &Path, places: &Places) -> Option<String> {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let is_in_reach = path.parent().is_some_and(|folder| places.cwd.starts_with(folder));
        if self == Self::Claude && file == "AGENTS.md" && is_in_reach {
            let memory = places.show(&claude::memory_in_reach(places)?);
            return Some(format!(
                "reads {memory} in its place, and {file} only if that imports it"
            ));
        }
        (!self.reads_instructions(&file)).then(|| format!("does not read {file}"))
    }

    /// `None` if it has no such files.
    pub fn reading(self, sort: Sort) -> Option<&'static Reading> {
        self.profile()?.sorts.iter().find(|reading| reading.sort == sort)
    }
}

impl std::str::FromStr for Dialect {
    type Err = String;

    /// Also takes `claude-code` and `Gemini CLI`.
    fn from_str(name: &str) -> Result<Self, String> {
        let is_it = |it: &Self| {
            [it.id(), it.title().replace(' ', "")]
                .iter()
                .any(|it| crate::fields::same_key(it, &name.replace(' ', "")))
        };
        let all = || Self::HARNESSES.map(Self::id).join(", ");
        Self::HARNESSES.into_iter().find(is_it).ok_or_else(|| format!("name one of: {}", all()))
    }
}

/// `layers` go from the widest scope to the most specific, so that later settings override.
pub(crate) fn find_all(loader: &mut Loader, layers: &[Layer]) {
    for layer in layers {
        for find in IN_ORDER {
            find(loader, layer);
        }
        ignore_files::find(loader, layer);
    }
    for layer in layers {
        opencode::find_across_layers(loader, layer);
        claude::find_across_layers(loader, layer);
    }
    claude::restrict(loader);
    if !loader.copies.hides_all {
        report_device_profiles(loader, Path::new("/Library/Managed Preferences"));
    }
}

/// The folders in which an org keeps a harness's files: the harness's own on Linux, and where they
/// exist, its own on macOS and the one of the same name in gremio's org folder.
fn org_folders(places: &Places, name: &str, on_macos: &str) -> Vec<PathBuf> {
    let others = [Path::new("/Library/Application Support").join(on_macos), places.org.join(name)];
    let mut folders = vec![Path::new("/etc").join(name)];
    for folder in others {
        if folder.is_dir() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// Names the policies that macOS's device management delivers to other harnesses, for the machine
/// or for this user.
fn report_device_profiles(loader: &mut Loader, folder: &Path) {
    if !folder.is_dir() {
        return;
    }
    let domains = [
        ("com.anthropic.claudecode", Dialect::Claude),
        ("com.openai.codex", Dialect::Codex),
        ("ai.opencode.managed", Dialect::OpenCode),
        ("com.github.copilot", Dialect::Copilot),
    ];
    let users = loader.places.variable("USER").map(|user| folder.join(user));
    for folder in [folder].into_iter().chain(users.as_deref()) {
        for (domain, dialect) in domains {
            let path = folder.join(format!("{domain}.plist"));
            if path.exists() {
                let message = format!(
                    "gremio does not read device profiles, so this one binds only {}; deploy the same policy as a file",
                    dialect.title()
                );
                loader.report_unenforced(&path, "", message);
            }
        }
    }
}

/// Whether a file with this lower-case name is a definition in such a folder.
pub(crate) fn takes(dialect: Dialect, holds: Holds, name: &str) -> bool {
    match (dialect, holds) {
        (Dialect::Gemini, Holds::Commands) => name.ends_with(".toml") || name.ends_with(".md"),
        (Dialect::Codex, Holds::Agents) => name.ends_with(".toml") || name.ends_with(".md"),
        (Dialect::Gemini, Holds::Agents) => name.ends_with(".md") && !name.starts_with('_'),
        (_, Holds::Commands | Holds::Rules) if name == "readme.md" => false,
        (Dialect::Cursor, Holds::Rules) => name.ends_with(".mdc") || name.ends_with(".md"),
        _ => name.ends_with(".md"),
    }
}

/// The entries through which a folder holds definitions.
pub(crate) fn entries() -> impl Iterator<Item = &'static str> {
    let folders = ".agents .agent .opencode .claude .codex .cursor .gemini .github .cursorrules";
    let files = "AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md";
    folders.split(' ').chain(files.split(' '))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trust::Trust;

    #[test]
    fn a_device_profile_is_named() {
        let top = tempfile::tempdir().unwrap();
        std::fs::create_dir(top.path().join("ana")).unwrap();
        for file in ["com.anthropic.claudecode.plist", "ana/com.openai.codex.plist", "other.plist"]
        {
            std::fs::write(top.path().join(file), "").unwrap();
        }
        let places = Places::new([("USER".into(), "ana".into())].into(), top.path(), top.path());
        let trust = Trust::default();
        let mut loader = Loader::new(&places, &trust);
        report_device_profiles(&mut loader, top.path());
        let [claude, codex] = &loader.problems[..] else { panic!("{:?}", loader.problems) };
        assert!(claude.is_restriction && claude.message.contains("only Claude Code"));
        assert!(codex.is_restriction && codex.message.contains("only Codex"));
    }
}
