//! What a header, a `pyproject.toml` or a `package.json` asks for.

use std::path::{Path, PathBuf};

use gremio_catalog::Problem;
use gremio_catalog::text_file;
use gremio_sys::text;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use crate::requirements;

/// How the version of a package in `package.json` starts if that package is on this machine.
const LOCAL_VERSIONS: [&str; 6] = ["file:", "link:", "workspace:", ".", "/", "~/"];

/// The packages that a script declares.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    /// The file that declares them.
    pub file: PathBuf,
    /// What a person is shown: the packages, and any option that says where they come from.
    pub packages: Vec<String>,
    /// The versions of Python that will do.
    pub python: Option<String>,
    /// All that the installer is given. For Python, `requirements.txt` comes first.
    pub inputs: Vec<Input>,
}

/// A file that is written for the installer.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub name: &'static str,
    pub text: String,
}

impl Needs {
    pub fn of_python(file: &Path, packages: Vec<String>, python: Option<String>) -> Self {
        let inputs = vec![Input { name: "requirements.txt", text: packages.join("\n") }];
        Self { file: file.into(), packages, python, inputs }
    }

    /// Adds one more package to a Python script's.
    pub fn add_requirement(&mut self, requirement: &str) {
        self.packages.push(requirement.into());
        self.inputs[0].text += &format!("\n{requirement}");
    }

    pub fn has_input(&self, name: &str) -> bool {
        self.inputs.iter().any(|input| input.name == name)
    }
}

/// The keys that a script's header and the `[project]` of a `pyproject.toml` have in common.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    dependencies: Vec<Spanned<String>>,
    requires_python: Option<Spanned<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pyproject {
    project: Project,
}

fn line_at(text: &str, offset: usize) -> usize {
    text.trim_end().bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

fn toml<T: for<'a> Deserialize<'a>>(path: &Path, text: &str) -> Result<T, Problem> {
    toml::from_str(text).map_err(|error| {
        let message = format!(
            "{}; write valid TOML, as in `dependencies = [\"six>=1.16\"]`",
            error.message().trim()
        );
        let offset = error.span().map_or(text.len(), |span| span.start);
        Problem::error(path, "invalid-toml", message).at(line_at(text, offset))
    })
}

impl Project {
    fn needs(self, path: &Path, text: &str) -> Result<Needs, Problem> {
        let fail = |value: &Spanned<String>, message| {
            Problem::error(path, "requirement", message).at(line_at(text, value.span().start))
        };
        for entry in &self.dependencies {
            requirements::check(entry.get_ref().trim())
                .map_err(|error| fail(entry, error.to_string()))?;
        }
        if let Some(range) = &self.requires_python
            && !requirements::is_range(range.get_ref())
        {
            let message =
                format!("`{}` is no version range; write one like `>=3.11`", range.get_ref());
            return Err(fail(range, message));
        }
        let packages =
            self.dependencies.iter().map(|dependency| dependency.get_ref().trim().into()).collect();
        Ok(Needs::of_python(path, packages, self.requires_python.map(Spanned::into_inner)))
    }
}

/// Reads the TOML of a script's header.
pub(crate) fn inline(path: &Path, text: &str) -> Result<Needs, Problem> {
    toml::<Project>(path, text)?.needs(path, text)
}

/// Reads a `pyproject.toml`, which declares nothing if it only holds tools' settings.
pub(crate) fn pyproject(path: &Path) -> Result<Option<Needs>, Problem> {
    let text = text_file::read(path)?;
    let needs = toml::<Pyproject>(path, &text)?.project.needs(path, &text)?;
    let declares_something = !needs.packages.is_empty() || needs.python.is_some();
    Ok(declares_something.then_some(needs))
}

/// Reads a `package.json`, if it lists any package. Its scripts and workspaces never reach the
/// installer.
pub(crate) fn package_json(path: &Path) -> Result<Option<Needs>, Problem> {
    let text = text_file::read(path)?;
    let manifest: Map<String, Value> = serde_json::from_str(&text).map_err(|error| {
        let message = format!("is not a JSON object ({error}); fix this line");
        Problem::error(path, "invalid-json", message).at(error.line())
    })?;
    let fail = |key: &str, message: String| {
        let offset = text.find(&format!("\"{key}\"")).unwrap_or(0);
        Problem::error(path, "requirement", message).at(line_at(&text, offset))
    };
    let mut kept = Map::new();
    let mut packages = Vec::new();
    for key in ["dependencies", "optionalDependencies"] {
        let Some(value) = manifest.get(key) else { continue };
        let example = "write it as in `{\"is-number\": \"^7\"}`";
        let Some(listed) = value.as_object() else {
            return Err(fail(key, format!("`{key}` is no object; {example}")));
        };
        for (name, range) in listed {
            let Some(range) = range.as_str() else {
                return Err(fail(name, format!("`{name}` has no version; {example}")));
            };
            if LOCAL_VERSIONS.iter().any(|start| range.starts_with(start)) {
                let fix = "import it by its relative path, and list its own dependencies here";
                return Err(fail(name, format!("`{name}` is a local package; {fix}")));
            }
            packages.push(format!("{name}@{range}"));
        }
        kept.insert(key.into(), value.clone());
    }
    if packages.is_empty() {
        return Ok(None);
    }
    if let Some(overrides) = manifest.get("overrides") {
        packages.push(format!("overrides {overrides}"));
        kept.insert("overrides".into(), overrides.clone());
    }
    let mut inputs = vec![Input { name: "package.json", text: Value::Object(kept).to_string() }];
    for name in ["package-lock.json", "bun.lock"] {
        if let Some(text) = read_lock_file(&path.with_file_name(name)) {
            inputs.push(Input { name, text });
        }
    }
    Ok(Some(Needs { file: path.into(), packages, python: None, inputs }))
}

/// Lock files outgrow the limit on definitions, so they are read whole.
fn read_lock_file(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    text::decode(&std::fs::read(path).ok()?)
}
