//! Fills in the variables and files that an app's settings refer to, in any harness's spelling.

use std::path::Path;

use super::App;
use crate::{Origin, Places, Problem, Scope, resolve, text_file};

/// Why a value in the settings of an app or a checker cannot be completed.
#[derive(Debug, thiserror::Error)]
pub enum FillError {
    #[error("{owner} needs the variable {variable}; set it")]
    MissingVariable { owner: String, variable: String },
    #[error(
        "{owner} asks for {file}, one of gremio's own files, which a project's settings \
         may not read; move it to your own settings"
    )]
    ForbiddenFile { owner: String, file: String },
    #[error("{owner} needs {}, which {}", problem.path.display(), problem.message)]
    UnreadableFile { owner: String, problem: Problem },
}

impl App {
    /// A value of `transport` with its references filled in. `variable` gives the value of one of
    /// the environment's variables.
    pub fn fill(
        &self,
        written: &str,
        places: &Places,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<String, FillError> {
        let owner = format!("the app `{}`", self.name);
        let plugin_root = self.plugin_root.as_deref();
        Filler { owner, origin: &self.origin, plugin_root, places, variable }.fill(written)
    }
}

/// Fills in the values of one entry of some settings.
pub(crate) struct Filler<'a> {
    /// What messages call the entry.
    pub owner: String,
    pub origin: &'a Origin,
    pub plugin_root: Option<&'a Path>,
    pub places: &'a Places,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

impl Filler<'_> {
    pub fn fill(&self, written: &str) -> Result<String, FillError> {
        let mut filled = String::new();
        let mut rest = written;
        while let Some(start) = rest.find(['$', '{']) {
            let (value, after) = self.read_reference(&rest[start..])?;
            filled += &rest[..start];
            filled += &value;
            rest = after;
        }
        Ok(filled + rest)
    }

    /// The value of the reference that `text` starts with, and the text after it. A `$` or a `{`
    /// that starts no reference stands for itself.
    fn read_reference<'t>(&self, text: &'t str) -> Result<(String, &'t str), FillError> {
        let braced = |opening: &str| text.strip_prefix(opening)?.split_once('}');
        if let Some((inside, after)) = braced("${") {
            let (name, default) = match inside.split_once(":-") {
                Some((name, default)) => (name, Some(default.to_string())),
                None => (inside, None),
            };
            let name = name.trim_start_matches("env:");
            let value = self.value_of(name).or(default).ok_or_else(|| self.missing(name))?;
            return Ok((value, after));
        }
        if let Some((name, after)) = braced("{env:") {
            return Ok((self.value_of(name).unwrap_or_default(), after));
        }
        if let Some((file, after)) = braced("{file:") {
            return Ok((self.content_of(file)?, after));
        }
        let (mark, after) = text.split_at(1);
        let takes_bare_names = self.origin.dialect.harness().conventions.fills_bare_variables;
        if takes_bare_names && mark == "$" && after.starts_with(|c: char| c.is_ascii_uppercase()) {
            let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let (name, after) = after.split_at(end.unwrap_or(after.len()));
            return Ok((self.value_of(name).ok_or_else(|| self.missing(name))?, after));
        }
        Ok((mark.into(), after))
    }

    /// The value of a name that harnesses define, or else of a variable.
    fn value_of(&self, name: &str) -> Option<String> {
        match name {
            "CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" | "extensionPath" => {
                self.plugin_root.map(|root| root.display().to_string())
            }
            "CLAUDE_PROJECT_DIR" | "workspaceFolder" | "workspacePath" => {
                Some(self.places.root.display().to_string())
            }
            "userHome" => Some(self.places.home.display().to_string()),
            "/" | "pathSeparator" => Some("/".into()),
            _ => (self.variable)(name),
        }
    }

    fn content_of(&self, file: &str) -> Result<String, FillError> {
        let places = self.places;
        let origin = self.origin;
        let owner = self.owner.clone();
        let path = places.absolute(file, origin.path.parent().unwrap_or(&places.root));
        let real = resolve(&path);
        let is_gremios =
            real.starts_with(resolve(&places.config)) || real.starts_with(resolve(&places.data));
        if origin.scope == Scope::Project && (is_gremios || places.is_hidden_by_limits(&path)) {
            return Err(FillError::ForbiddenFile { owner, file: file.into() });
        }
        match text_file::read(&path) {
            Ok(content) => Ok(content.trim().into()),
            Err(problem) => Err(FillError::UnreadableFile { owner, problem }),
        }
    }

    fn missing(&self, variable: &str) -> FillError {
        FillError::MissingVariable { owner: self.owner.clone(), variable: variable.into() }
    }
}
