//! What a header, a `pyproject.toml` or a `package.json` asks for.

use std::path::{Path, PathBuf};

use gremio_catalog::Problem;
use gremio_catalog::text_file;
use gremio_sys::text;
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use crate::requirements;

#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    /// The file that says so.
    pub file: PathBuf,
    /// What a person is shown: the packages, and any option that says where they come from.
    pub packages: Vec<String>,
    /// The versions of Python that will do.
    pub python: Option<String>,
    /// The installer's whole input, by file name.
    pub inputs: Vec<(&'static str, String)>,
}

impl Needs {
    pub fn of_python(file: &Path, packages: Vec<String>, python: Option<String>) -> Self {
        let inputs = vec![("requirements.txt", packages.join("\n"))];
        Self { file: file.into(), packages, python, inputs }
    }
}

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
            requirements::check(entry.get_ref().trim()).map_err(|message| fail(entry, message))?;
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

pub(crate) fn inline(path: &Path, text: &str) -> Result<Needs, Problem> {
    toml::<Project>(path, text)?.needs(path, text)
}

/// `None` when it only holds tools' settings.
pub(crate) fn pyproject(path: &Path) -> Result<Option<Needs>, Problem> {
    let text = text_file::read(path)?;
    let needs = toml::<Pyproject>(path, &text)?.project.needs(path, &text)?;
    Ok(Some(needs).filter(|it| !it.packages.is_empty() || it.python.is_some()))
}

/// `None` when it lists no package. Its scripts and workspaces never reach the installer.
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
        let listed = value.as_object();
        for (name, range) in
            listed.ok_or_else(|| fail(key, format!("`{key}` is no object; {example}")))?
        {
            let range = range.as_str();
            let range =
                range.ok_or_else(|| fail(name, format!("`{name}` has no version; {example}")))?;
            let local = ["file:", "link:", "workspace:", ".", "/", "~/"];
            if local.iter().any(|start| range.starts_with(start)) {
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
    let mut inputs = vec![("package.json", Value::Object(kept).to_string())];
    for name in ["package-lock.json", "bun.lock"] {
        // Lock files outgrow the limit on definitions.
        let lock = Some(path.with_file_name(name)).filter(|it| it.is_file());
        let lock = lock.and_then(|lock| text::decode(&std::fs::read(lock).ok()?));
        inputs.extend(lock.map(|text| (name, text)));
    }
    Ok(Some(Needs { file: path.into(), packages, python: None, inputs }))
}
