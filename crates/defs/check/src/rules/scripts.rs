//! A skill's side files: what they hide, and whether its scripts would start.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gremio_catalog::{Places, is_env_file, resolve, text_file};
use gremio_runtimes::{Language, Runtimes, Script};

use super::imports::{self, Import};
use super::{invisible, secrets};
use crate::definition::Definition;
use crate::finding::Flag;
use crate::{Finding, target};

const MOST_FILES: usize = 2000;

pub(super) fn check(skill: &Definition) -> Vec<Finding> {
    let root = skill.target.folder();
    let is_alone = std::fs::read_dir(root).is_ok_and(|mut entries| entries.nth(1).is_none());
    if !skill.target.marks_folder() || is_alone {
        return Vec::new();
    }
    let files = side_files(skill);
    let real_root = resolve(root);
    let mut findings = Vec::new();
    for path in files.iter().filter(|path| !skill.project.ignores(path)) {
        let real = resolve(path);
        if !real.starts_with(&real_root) || is_env_file(&real) {
            continue;
        }
        let Ok(text) = text_file::read(path) else { continue };
        let mut flags = Vec::new();
        secrets::check(&text, &mut flags);
        invisible::check(&text, None, &mut flags);
        // Data and scripts have their uses for control characters.
        if path.extension().is_none_or(|extension| extension != "md") {
            flags.retain(|flag| flag.code != "invisible-character");
        }
        if let Some(language) = Language::of(path)
            && is_run(skill, path)
        {
            let script = Script { path, root, language, interpreter: None, with: &[] };
            match Runtimes::new(skill.project.places(), None).declared(&script) {
                Ok(declared) => flags.extend(undeclared(skill, &script, &text, &declared, &files)),
                Err(problem) => findings.push(Finding::of(&problem)),
            }
        }
        findings.extend(flags.iter().map(|flag| Finding::placed(path, &text, flag)));
    }
    findings
}

/// The other files in the skill's folder, less those of any skill inside it.
fn side_files(skill: &Definition) -> Vec<PathBuf> {
    let root = skill.target.folder();
    let mut files = target::files(root, &mut Vec::new());
    let mut inner_skills = Vec::new();
    for file in &files {
        if file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"))
            && let Some(folder) = file.parent()
            && folder != root
        {
            inner_skills.push(folder.to_path_buf());
        }
    }
    files.retain(|path| {
        *path != skill.target.path && !inner_skills.iter().any(|inner| path.starts_with(inner))
    });
    files.truncate(MOST_FILES);
    files
}

/// Whether a script is run where it is. Templates and examples are copied into a project, and get
/// their packages there.
fn is_run(skill: &Definition, path: &Path) -> bool {
    let inside = path.strip_prefix(skill.target.folder()).unwrap_or(path);
    let name = inside.to_string_lossy();
    let is_test = name.contains("test_") || name.contains(".test.") || name.contains("tests/");
    let is_called =
        |line: &str| line.split([' ', '`']).any(|word| Language::run_by(word).is_some());
    let mut mentions = skill.prompt().lines().filter(|line| line.contains(&*name));
    !is_test && (inside.starts_with("scripts") || mentions.any(is_called))
}

/// A flag for each package that a script imports and nothing provides. `files` are the skill's.
fn undeclared(
    skill: &Definition,
    script: &Script,
    text: &str,
    declared: &[String],
    files: &[PathBuf],
) -> Vec<Flag> {
    let (imported, fix) = match script.language {
        Language::Python => {
            (imports::python(text), "add its package to a PEP 723 header or to requirements.txt")
        }
        Language::JavaScript => {
            (imports::javascript(text), "add it to `dependencies` in the skill's package.json")
        }
        Language::Shell => return Vec::new(),
    };
    let is_python = script.language == Language::Python;
    let manifests = project_manifests(script, declared, skill.project.places());
    let mut requirements: Vec<&str> = declared.iter().map(String::as_str).collect();
    let after_with = skill.prompt().split("--with ").skip(1);
    requirements.extend(after_with.filter_map(|rest| rest.split_whitespace().next()));
    requirements.extend(manifests.split(['"', '\'', '\n']));
    let mut seen = HashSet::new();
    let mut flags = Vec::new();
    for Import { at, name } in imported {
        if !seen.insert(name)
            || (is_python && is_local_module(name, script.root, files))
            || requirements.iter().any(|package| imports::provides(package, name, is_python))
        {
            continue;
        }
        let message = format!(
            "`{name}` is imported and not declared, so the script fails where it is not installed; \
             {fix}"
        );
        flags.push(Flag::new("undeclared-dependency", at..at + name.len(), message));
    }
    flags
}

/// The text of the project's lists of packages, as far as a script sees those packages.
fn project_manifests(script: &Script, declared: &[String], places: &Places) -> String {
    let names: &[&str] = match script.language {
        // A Python script runs in the project's environment only if it declares nothing.
        Language::Python if !declared.is_empty() => &[],
        Language::Python => &["requirements.txt", "pyproject.toml"],
        Language::JavaScript | Language::Shell => &["package.json"],
    };
    let mut text = String::new();
    for folder in [&places.cwd, &places.root] {
        if script.root.starts_with(folder) {
            text.extend(names.iter().filter_map(|name| text_file::read(&folder.join(name)).ok()));
        }
    }
    text
}

/// Whether a file or a folder of the skill is the Python module `name`.
fn is_local_module(name: &str, root: &Path, files: &[PathBuf]) -> bool {
    let paths = files.iter().filter_map(|file| file.strip_prefix(root).ok());
    paths.flatten().any(|part| Path::new(part).file_stem().is_some_and(|stem| stem == name))
}
