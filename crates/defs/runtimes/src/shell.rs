//! Prepares a shell script, and the other scripts that it calls.

use std::fs;
use std::path::{Path, PathBuf};

use crate::language::text_of;
use crate::shims::{OwnPython, Shims};
use crate::{Decision, Language, RuntimeError, Runtimes, Script};

/// How many files are looked at for those that a shell script names.
const MAX_FILES: usize = 2000;

impl Runtimes<'_> {
    /// A shell script gets what its folder declares, and each Python script that it names its own.
    pub(crate) fn decide_shell(
        &self,
        script: &Script,
        decision: &mut Decision,
    ) -> Result<(), RuntimeError> {
        decision.command = script.command_or("bash");
        let python = self.activate_virtualenv(script, decision)?.or_else(|| self.programs.python());
        let mut own_pythons = Vec::new();
        // There is one set of Node packages, which is that of the last such script that it names.
        let mut node_script = script.path.to_path_buf();
        for (path, language) in scripts_named_by(script) {
            match language {
                Language::JavaScript => node_script = path,
                Language::Python => {
                    let called = Script { path: &path, language, interpreter: None, ..*script };
                    for environment in self.decide(&called)?.environments {
                        let python = environment.contents().join("bin/python");
                        own_pythons.push(OwnPython { script: path.clone(), python });
                        let mut known = decision.environments.iter();
                        if known.all(|known| known.folder != environment.folder) {
                            decision.environments.push(environment);
                        }
                    }
                }
                Language::Shell => {}
            }
        }
        self.add_node_packages(&Script { path: &node_script, ..*script }, decision)?;
        if let Some(python) = python {
            let uv = self.programs.find("uv");
            let shims = Shims::new(&Self::store(self.places), &own_pythons, &python, uv.as_deref());
            decision.variables.prepend("PATH", &shims.folder, ':');
            decision.shims = Some(shims);
        }
        Ok(())
    }
}

/// The scripts under the root whose file names this one holds, and those that shell scripts among
/// them hold in turn.
fn scripts_named_by(script: &Script) -> Vec<(PathBuf, Language)> {
    let mut files = files_under(script.root);
    let mut named = Vec::new();
    let mut unread = vec![text_of(script.path)];
    while let Some(text) = unread.pop() {
        for (_, path) in files.extract_if(.., |(name, _)| holds_name(&text, name)) {
            let Some(language) = Language::of(&path) else { continue };
            if language == Language::Shell {
                unread.push(text_of(&path));
            }
            named.push((path, language));
        }
    }
    named
}

/// The name and the path of each file, sorted. Hidden folders and installed packages are skipped.
fn files_under(root: &Path) -> Vec<(String, PathBuf)> {
    let mut files = Vec::new();
    let mut folders = vec![root.to_path_buf()];
    while files.len() < MAX_FILES
        && let Some(folder) = folders.pop()
    {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.push((name, entry.path()));
            } else if !name.starts_with('.') && !["node_modules", "venv"].contains(&name.as_str()) {
                folders.push(entry.path());
            }
        }
    }
    files.sort();
    files
}

/// Whether `text` holds a file's whole name, and not only a longer one that includes it.
fn holds_name(text: &str, name: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(is_in_name) && !text[start + name.len()..].starts_with(is_in_name)
    })
}
