//! Asks every harness where its files are.

use std::path::{Path, PathBuf};

use crate::dialect::ignore_files;
use crate::loader::Loader;
use crate::portability::Sort;
use crate::source::{Holds, Layer};
use crate::{Dialect, Places, Scope};

/// Tells the loader where one harness's definitions are, and applies that harness's settings.
///
/// A finder lives for one load, so it can remember what earlier layers said.
pub(crate) trait Finder {
    /// Is called for each layer, from the widest scope to the most specific.
    fn find(&mut self, loader: &mut Loader, layer: &Layer);

    /// Is called for each layer again, once [`Self::find`] has seen them all. It is for what
    /// depends on the settings of every layer, or overrides them.
    fn find_again(&mut self, _loader: &mut Loader, _layer: &Layer) {}

    /// Is called last, when every harness's places are known.
    fn finish(&mut self, _loader: &mut Loader) {}
}

/// Runs every harness's finder. `layers` go from the widest scope to the most specific, so that
/// later settings override earlier ones.
pub(crate) fn find_all(loader: &mut Loader, layers: &[Layer]) {
    let mut finders: Vec<Box<dyn Finder>> =
        Dialect::all().map(|dialect| (dialect.harness().finder)(dialect)).collect();
    for layer in layers {
        for finder in &mut finders {
            finder.find(loader, layer);
        }
        ignore_files::find(loader, layer);
    }
    for layer in layers {
        for finder in &mut finders {
            finder.find_again(loader, layer);
        }
    }
    for finder in &mut finders {
        finder.finish(loader);
    }
    if !loader.copies.hides_all {
        report_device_profiles(loader, Path::new("/Library/Managed Preferences"));
    }
    tracing::debug!(layers = layers.len(), places = loader.sources.len(), "found places to read");
}

/// The finder of a harness that has no settings: it adds what the harness's description names.
pub(super) struct FolderFinder {
    pub dialect: Dialect,
}

impl Finder for FolderFinder {
    fn find(&mut self, loader: &mut Loader, layer: &Layer) {
        let harness = self.dialect.harness();
        for format in harness.formats {
            let own_folder = match layer.scope {
                Scope::Builtin | Scope::Org => None,
                Scope::User => format.user_folders.first(),
                Scope::Project => format.project_folders.first(),
            };
            let Some(own_folder) = own_folder.map(Path::new) else { continue };
            let holds = match format.sort {
                Sort::Skill => Holds::Skills,
                Sort::Agent => Holds::Agents,
                Sort::Command => Holds::Commands,
                Sort::Rule => Holds::Rules,
                Sort::Doc => Holds::Docs,
            };
            // Going through the parent has it watched, so that a new folder in it is noticed.
            let parent = layer.folder.join(own_folder.parent().unwrap_or(Path::new("")));
            let name = own_folder.file_name().unwrap_or_default().to_string_lossy();
            loader.add_all(layer, self.dialect, &parent, &[(&name, holds)]);
        }
        if layer.scope == Scope::Project {
            for name in harness.instruction_files {
                if let Some(path) = instructions_in(&layer.folder, name) {
                    loader.add(layer, self.dialect, Holds::Instructions, path);
                }
            }
        }
    }
}

/// A file called `name` that is not empty, in one of the letter cases that people give it.
pub(crate) fn instructions_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let lower = name.to_lowercase();
    let capitalised = name.chars().take(1).chain(lower.chars().skip(1)).collect();
    let spellings = [name.to_string(), lower, capitalised, name.to_uppercase()];
    let mut paths = spellings.into_iter().map(|spelling| folder.join(spelling));
    paths.find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0))
}

/// The folders in which an org keeps a harness's files: the harness's own on Linux, and where they
/// exist, its own on macOS and the one of the same name in gremio's org folder.
pub(crate) fn org_folders(places: &Places, name: &str, on_macos: &str) -> Vec<PathBuf> {
    let others = [Path::new("/Library/Application Support").join(on_macos), places.org.join(name)];
    let mut folders = vec![Path::new("/etc").join(name)];
    for folder in others {
        if folder.is_dir() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    folders
}

/// Reports the policies that macOS's device management delivers to other harnesses, for the machine
/// or for this user.
fn report_device_profiles(loader: &mut Loader, machine_folder: &Path) {
    if !machine_folder.is_dir() {
        return;
    }
    let user_folder = loader.places.variable("USER").map(|user| machine_folder.join(user));
    for folder in [machine_folder].into_iter().chain(user_folder.as_deref()) {
        for harness in super::Harness::all() {
            let Some(domain) = harness.device_profile else { continue };
            let path = folder.join(format!("{domain}.plist"));
            if path.exists() {
                let message = format!(
                    "gremio does not read device profiles, so this one binds only {}; deploy the \
                     same policy as a file",
                    harness.title
                );
                loader.report_unenforced(&path, "", message);
            }
        }
    }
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

    #[test]
    fn a_description_is_enough_to_find_a_harnesss_own_files() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().canonicalize().unwrap();
        for folder in [".gemini/skills", ".gemini/commands", ".agents/skills"] {
            std::fs::create_dir_all(root.join(folder)).unwrap();
        }
        std::fs::write(root.join("GEMINI.md"), "Be brief.").unwrap();
        let places = Places::new(Default::default(), &root.join("home"), &root);
        let trust = Trust::default();
        let mut loader = Loader::new(&places, &trust);
        let layer = Layer { index: 0, scope: Scope::Project, folder: root.clone(), prefix: None };
        FolderFinder { dialect: Dialect::Gemini }.find(&mut loader, &layer);
        let found: Vec<_> =
            loader.sources.into_iter().map(|source| (source.holds, source.origin.path)).collect();
        let expected = [
            (Holds::Skills, root.join(".gemini/skills")),
            (Holds::Commands, root.join(".gemini/commands")),
            (Holds::Instructions, root.join("GEMINI.md")),
        ];
        assert_eq!(found, expected);
    }
}
