//! A skill's side files: what they hide, and whether its scripts would start.

use std::path::{Path, PathBuf};

use gremio_catalog::text_file;
use gremio_catalog::{is_env_file, resolve};
use gremio_runtimes::{Language, Runtimes, Script};

use super::{imports, invisible, secrets};
use crate::definition::Definition;
use crate::finding::Flag;
use crate::{Finding, target};

const MOST_FILES: usize = 2000;

pub(super) fn check(file: &Definition) -> Vec<Finding> {
    let root = file.target.folder();
    let is_alone = std::fs::read_dir(root).is_ok_and(|mut entries| entries.nth(1).is_none());
    if !file.target.marks_folder() || is_alone {
        return Vec::new();
    }
    let mut files = target::files(root, &mut Vec::new());
    let real_root = resolve(root);
    let is_skill = |path: &&PathBuf| {
        path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("skill.md"))
    };
    let inner: Vec<_> = files
        .iter()
        .filter(is_skill)
        .filter_map(|file| file.parent().filter(|parent| *parent != root))
        .map(PathBuf::from)
        .collect();
    files.retain(|path| *path != file.target.path && !inner.iter().any(|it| path.starts_with(it)));
    files.truncate(MOST_FILES);
    let mut findings = Vec::new();
    for path in files.iter().filter(|path| !file.project.ignores(path)) {
        let real = resolve(path);
        let is_own = real.starts_with(&real_root) && !is_env_file(&real);
        let Some(text) = is_own.then(|| text_file::read(path).ok()).flatten() else { continue };
        let mut flags = Vec::new();
        secrets::check(&text, &mut flags);
        invisible::check(&text, None, &mut flags);
        // Data and scripts have their uses for control characters.
        flags.retain(|flag| {
            flag.code != "invisible-character"
                || path.extension().is_some_and(|extension| extension == "md")
        });
        if let Some(language) = Language::of(path).filter(|_| is_run(file, path)) {
            let script = Script { path, root, language, interpreter: None, with: &[] };
            match Runtimes::new(file.project.places(), None).declared(&script) {
                Ok(declared) => flags.extend(undeclared(file, &script, &text, &declared, &files)),
                Err(problem) => findings.push(Finding::of(&problem)),
            }
        }
        findings.extend(flags.iter().map(|flag| Finding::placed(path, &text, flag)));
    }
    findings
}

/// Templates and examples are copied into a project, and get their packages there.
fn is_run(file: &Definition, path: &Path) -> bool {
    let inside = path.strip_prefix(file.target.folder()).unwrap_or(path);
    let name = inside.to_string_lossy();
    let is_test = name.contains("test_") || name.contains(".test.") || name.contains("tests/");
    let is_called =
        |line: &str| line.split([' ', '`']).any(|word| Language::run_by(word).is_some());
    let mut mentions = file.prompt().lines().filter(|line| line.contains(&*name));
    !is_test && (inside.starts_with("scripts") || mentions.any(is_called))
}

fn undeclared(
    file: &Definition,
    script: &Script,
    text: &str,
    declared: &[String],
    files: &[PathBuf],
) -> Vec<Flag> {
    let is_python = script.language == Language::Python;
    let imported = match script.language {
        Language::Python => imports::python(text),
        Language::JavaScript => imports::javascript(text),
        Language::Shell => Vec::new(),
    };
    let places = file.project.places();
    // A script that declares nothing runs in the project's environment, and sees its packages.
    let manifests =
        if is_python { &["requirements.txt", "pyproject.toml"][..] } else { &["package.json"] };
    let folders = [&places.cwd, &places.root]
        .into_iter()
        .filter(|it| script.root.starts_with(it) && (declared.is_empty() || !is_python));
    let projects: String = folders
        .flat_map(|it| manifests.iter().filter_map(|name| text_file::read(&it.join(name)).ok()))
        .collect();
    let with = file.prompt().split("--with ").skip(1).filter_map(|it| it.split_whitespace().next());
    let known: Vec<&str> = declared
        .iter()
        .map(String::as_str)
        .chain(with)
        .chain(projects.split(['"', '\'', '\n']))
        .collect();
    let is_local = |name: &str| {
        let inside = files.iter().filter_map(|file| file.strip_prefix(script.root).ok());
        is_python
            && inside
                .flat_map(Path::iter)
                .any(|it| Path::new(it).file_stem().is_some_and(|stem| stem == name))
    };
    let fix = if is_python {
        "add its package to a PEP 723 header or to requirements.txt"
    } else {
        "add it to `dependencies` in the skill's package.json"
    };
    let mut seen = std::collections::HashSet::new();
    let missing = imported.into_iter().filter(|(_, name)| {
        seen.insert(*name)
            && !is_local(name)
            && !known.iter().any(|it| imports::provides(it, name, is_python))
    });
    let flag = |(at, name): (usize, &str)| {
        let message = format!(
            "`{name}` is imported and not declared, so the script fails where it is not installed; {fix}"
        );
        Flag::new("undeclared-dependency", at..at + name.len(), message)
    };
    missing.map(flag).collect()
}
