//! The files that decide what code git runs. They are found by reading, since starting git would
//! cost more than the command itself.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Setup;
use crate::paths::{entries, resolve};

/// Git's own limit on nested `include` directives; also ample for nested submodules.
const MAX_DEPTH: usize = 10;

#[derive(Default)]
pub(crate) struct Repository {
    /// The folder that a linked worktree or a submodule keeps its history in.
    pub shared: Option<PathBuf>,
    /// The git folders of the project and of its submodules.
    pub git_folders: Vec<PathBuf>,
    /// Paths that must not be changed or created.
    pub controls: Vec<PathBuf>,
    /// The folders of hooks, which are among the controls.
    pub hook_folders: Vec<PathBuf>,
    /// The other worktrees.
    pub worktrees: Vec<Worktree>,
}

pub(crate) struct Worktree {
    /// Its `.git` file.
    pub entry: PathBuf,
    /// Its folder in the repository's `worktrees`.
    pub private: PathBuf,
}

impl Repository {
    pub fn find(setup: &Setup, project: &Path) -> Self {
        let mut repository = Self::default();
        let user = setup.folder("XDG_CONFIG_HOME", ".config").join("git/config");
        for config in [setup.folder("GIT_CONFIG_GLOBAL", ".gitconfig"), user] {
            repository.add_config(setup, &config, project, 0);
        }
        repository.add_checkout(setup, project, project, 0);
        repository.shared = shared_folder(project);
        repository
    }

    fn add_checkout(&mut self, setup: &Setup, project: &Path, checkout: &Path, depth: usize) {
        let entry = checkout.join(".git");
        if entry.is_file() {
            self.controls.push(entry.clone());
        }
        let Some(private) = git_folder(checkout) else { return };
        let common = read_path(&private.join("commondir"), "").unwrap_or_else(|| private.clone());
        // Named through `.git`, so that a link by that name is guarded too.
        self.controls.push(if entry.is_dir() { &entry } else { &private }.join("commondir"));
        self.add_git_folder(setup, project, &common, checkout, depth);
        if depth < MAX_DEPTH {
            for setting in read_config(&checkout.join(".gitmodules")) {
                if setting.section == "submodule" && setting.key == "path" {
                    let submodule = resolve(&checkout.join(setting.value)).path;
                    if submodule.starts_with(checkout) && submodule != checkout {
                        self.add_checkout(setup, project, &submodule, depth + 1);
                    }
                }
            }
        }
    }

    fn add_git_folder(
        &mut self,
        setup: &Setup,
        project: &Path,
        folder: &Path,
        checkout: &Path,
        depth: usize,
    ) {
        if self.git_folders.iter().any(|known| known == folder) || !folder.join("HEAD").is_file() {
            return;
        }
        self.git_folders.push(folder.to_owned());
        self.controls.extend(["hooks", "commondir"].map(|name| folder.join(name)));
        self.hook_folders.push(folder.join("hooks"));
        let config = folder.join("config");
        self.add_config(setup, &config, checkout, 0);
        let settings = read_config(&config);
        let per_worktree = settings.iter().any(|setting| setting.key == "worktreeconfig");
        if per_worktree {
            self.add_config(setup, &folder.join("config.worktree"), checkout, 0);
        }

        for private in entries(&folder.join("worktrees")).map(|entry| entry.path()) {
            let entry = read_path(&private.join("gitdir"), "").unwrap_or_default();
            if per_worktree {
                self.add_config(setup, &private.join("config.worktree"), checkout, 0);
            }
            self.add_modules(setup, project, &private.join("modules"), depth + 1);
            self.worktrees.push(Worktree { entry, private });
        }
        self.add_modules(setup, project, &folder.join("modules"), depth + 1);
    }

    /// A submodule's name may hold slashes, so its git folder lies at any depth.
    fn add_modules(&mut self, setup: &Setup, project: &Path, folder: &Path, depth: usize) {
        if depth > MAX_DEPTH {
            return;
        }
        for entry in
            entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        {
            let module = entry.path();
            if module.join("HEAD").is_file() {
                let checkout = configured_checkout(&module).unwrap_or_else(|| module.clone());
                self.add_git_folder(setup, project, &module, &checkout, depth);
                self.controls.extend(Some(checkout.join(".git")).filter(|entry| entry.is_file()));
            } else {
                self.add_modules(setup, project, &module, depth + 1);
            }
        }
    }

    fn add_config(&mut self, setup: &Setup, config: &Path, checkout: &Path, depth: usize) {
        self.controls.push(config.to_owned());
        for Setting { section, key, value } in read_config(config) {
            let path =
                value.strip_prefix("~/").map_or(value.clone().into(), |rest| setup.home.join(rest));
            match (section.as_str(), key.as_str()) {
                ("include" | "includeif", "path") if depth < MAX_DEPTH => {
                    self.add_config(setup, &config.with_file_name(path), checkout, depth + 1);
                }
                ("core", "hookspath") => {
                    let mut hooks = checkout.join(path);
                    // Husky's hooks only call the scripts one folder up.
                    if hooks.ends_with(".husky/_") {
                        hooks.pop();
                    }
                    if resolve(&hooks).path != checkout {
                        self.controls.push(hooks.clone());
                        self.hook_folders.push(hooks);
                    }
                }
                ("core", "fsmonitor") if value.contains('/') => {
                    self.controls.push(checkout.join(path));
                }
                _ => {}
            }
        }
    }
}

fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let entry = checkout.join(".git");
    if entry.is_dir() { Some(resolve(&entry).path) } else { read_path(&entry, "gitdir:") }
}

/// A `.git` file may name any folder, so it counts only if that folder names the project in turn.
fn shared_folder(project: &Path) -> Option<PathBuf> {
    let entry = project.join(".git");
    let private = read_path(&entry, "gitdir:")?;
    match read_path(&private.join("commondir"), "") {
        Some(common) => (private.parent() == Some(&common.join("worktrees"))
            && read_path(&private.join("gitdir"), "") == Some(entry))
        .then_some(common),
        None => (configured_checkout(&private)? == project).then_some(private),
    }
}

fn configured_checkout(git_folder: &Path) -> Option<PathBuf> {
    let mut settings = read_config(&git_folder.join("config")).into_iter();
    let setting =
        settings.rfind(|setting| setting.section == "core" && setting.key == "worktree")?;
    Some(resolve(&git_folder.join(setting.value)).path)
}

/// Reads a file that holds one path, relative to the file's folder.
fn read_path(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = read_text(file)?;
    Some(resolve(&file.with_file_name(text.strip_prefix(prefix)?.trim())).path)
}

/// Only regular files are opened: a pipe by the same name would block for ever.
fn read_text(file: &Path) -> Option<String> {
    let bytes = file.is_file().then(|| fs::read(file).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[derive(Debug, PartialEq)]
struct Setting {
    /// The section's name, in lower case and without the subsection.
    section: String,
    key: String,
    value: String,
}

fn read_config(file: &Path) -> Vec<Setting> {
    parse_config(&read_text(file).unwrap_or_default())
}

fn parse_config(text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut section = String::new();
    for line in text.trim_start_matches('\u{feff}').replace("\\\n", "").lines() {
        let mut line = line.trim();
        if let Some((header, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = header.split([' ', '\t', '.']).next().unwrap_or(header).to_lowercase();
            line = rest;
        }
        if let Some((key, value)) = line.split_once('=') {
            let key = key.trim().to_lowercase();
            settings.push(Setting { section: section.clone(), key, value: unquote(value) });
        }
    }
    settings
}

fn unquote(text: &str) -> String {
    let mut value = String::new();
    let mut quoted = false;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '#' | ';' if !quoted => break,
            '\\' => value.extend(characters.next()),
            other => value.push(other),
        }
    }
    value.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn config_syntax() {
        let text =
            "[Core] HooksPath = \"my #hooks\" ; why\n[includeIf \"gitdir:~/\"]\n\tpath = a\\\nb\n";
        let found = parse_config(text).into_iter();
        let found: Vec<_> =
            found.map(|setting| [setting.section, setting.key, setting.value].join("|")).collect();
        assert_eq!(found, ["core|hookspath|my #hooks", "includeif|path|ab"]);
    }
}
