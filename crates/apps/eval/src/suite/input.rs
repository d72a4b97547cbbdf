//! The files that a case or a variant puts into a trial.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use gremio_catalog::{is_env_file, resolve};
use gremio_sys::text::size;
use serde_json::Value;

use super::object::JsonObject;
use super::{Kind, SuiteError};
use crate::names::digest;
use crate::results::PLAN_FILE;

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 5000;

#[derive(Debug, thiserror::Error)]
pub enum ListFilesError {
    #[error(transparent)]
    Walk(#[from] ignore::Error),
    #[error(
        "{} is over the limit of {} or {MAX_FILES} files; trim it",
        .folder.display(),
        size(MAX_BYTES)
    )]
    TooLarge { folder: PathBuf },
}

/// A file to write, and where.
#[derive(Clone)]
pub(crate) struct InputFile {
    pub path: PathBuf,
    pub content: Content,
    pub is_executable: bool,
}

/// A large input stays on disk until its trial.
#[derive(Clone)]
pub(crate) enum Content {
    Given(Vec<u8>),
    At(PathBuf),
}

impl InputFile {
    pub fn new(path: impl Into<PathBuf>, content: impl Into<Vec<u8>>) -> Self {
        Self { path: path.into(), content: Content::Given(content.into()), is_executable: false }
    }

    pub fn bytes(&self) -> std::io::Result<Vec<u8>> {
        match &self.content {
            Content::Given(bytes) => Ok(bytes.clone()),
            Content::At(path) => fs::read(path),
        }
    }

    pub fn digest(&self) -> String {
        digest([self.path.as_os_str().as_encoded_bytes(), &self.bytes().unwrap_or_default()])
    }

    /// Lists a file, or those of a folder that are not `skipped`, to be placed at `to`. Links that
    /// lead out of `from` are left out, and so are the results of evals.
    pub fn list(
        from: &Path,
        to: &Path,
        skipped: fn(&Path) -> bool,
    ) -> Result<Vec<Self>, ListFilesError> {
        let top = from.to_path_buf();
        let is_wanted = move |entry: &ignore::DirEntry| {
            let relative = entry.path().strip_prefix(&top).unwrap_or(entry.path());
            let is_results = entry.path().join(PLAN_FILE).exists();
            entry.file_name() != ".git" && !is_results && !skipped(relative)
        };
        let walk = ignore::WalkBuilder::new(from)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(is_wanted)
            .build();
        let mut files = Vec::new();
        let mut bytes = 0;
        for entry in walk {
            let entry = entry?;
            let real = resolve(entry.path());
            let Some(metadata) = real.metadata().ok().filter(fs::Metadata::is_file) else {
                continue;
            };
            bytes += metadata.len();
            if bytes > MAX_BYTES || files.len() == MAX_FILES {
                return Err(ListFilesError::TooLarge { folder: from.into() });
            }
            if real.starts_with(from) {
                let relative = entry.path().strip_prefix(from).unwrap_or(entry.path());
                files.push(Self {
                    path: to.iter().chain(relative).collect(),
                    content: Content::At(real),
                    is_executable: metadata.permissions().mode() & 0o100 != 0,
                });
            }
        }
        Ok(files)
    }
}

/// A file or a folder that a case lists.
pub(super) struct Input {
    /// The path that a trial has it under.
    pub path: PathBuf,
    pub files: Vec<InputFile>,
}

/// Where a suite's inputs are looked for, in this order.
pub(super) struct InputFolders<'a> {
    /// The folder that holds `evals/`.
    pub owner: &'a Path,
    /// The folder that holds the suite's file.
    pub suite: &'a Path,
    /// The folder that trials start in, whose files they have anyway.
    pub start: &'a Path,
}

impl InputFolders<'_> {
    /// Reads one item of a list of files: a path, or an object with a path or a content.
    pub fn read(&self, value: &Value) -> Result<Input, SuiteError> {
        if let Some(written) = value.as_str() {
            return self.place(written, None);
        }
        let object =
            JsonObject::of(value, r#"a path, or {"from": "evals/files/a", "to": "src/a"}"#)?;
        object.refuse_unknown_keys(&["from", "to", "path", "content"])?;
        match object.fields.get("content").and_then(Value::as_str) {
            Some(content) => {
                let path = relative_path(&object.required_text(&["to", "path"])?)?;
                Ok(Input { files: vec![InputFile::new(&path, content)], path })
            }
            None => self
                .place(&object.required_text(&["from", "path"])?, object.text(&["to"])?.as_deref()),
        }
    }

    /// Finds the file or folder `from`, which a trial gets at `to`, or else under the same path.
    pub fn place(&self, from: &str, to: Option<&str>) -> Result<Input, SuiteError> {
        let source = relative_path(from)?;
        let path = relative_path(to.unwrap_or(from))?;
        let written = from.to_string();
        let bases = [self.owner, self.suite, self.start];
        let Some(base) = bases.into_iter().find(|base| base.join(&source).exists()) else {
            return Err(SuiteError::InputMissing { written, folder: self.owner.into() });
        };
        let real = resolve(&base.join(&source));
        if !real.starts_with(resolve(base)) || is_env_file(&real) {
            return Err(SuiteError::InputForbidden { written });
        }
        let holds_answers = Kind::of(&real).is_some() || real.ends_with("baseline.json");
        if real.starts_with(self.suite) && holds_answers {
            return Err(SuiteError::InputHoldsAnswers { written });
        }
        let files = if self.suite.starts_with(&real) {
            InputFile::list(&real, &path, |file| Kind::of(file).is_some())?
        } else {
            InputFile::list(&real, &path, |_| false)?
        };
        Ok(Input { path, files })
    }
}

/// Reads a path that stays in the folder that it counts from, with either kind of slash.
pub(super) fn relative_path(written: &str) -> Result<PathBuf, SuiteError> {
    let path = PathBuf::from(written.trim().replace('\\', "/"));
    let parts = path.components().filter(|component| *component != Component::CurDir);
    let path: PathBuf = parts.collect();
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    if path.components().all(is_plain) && !path.as_os_str().is_empty() {
        Ok(path)
    } else {
        Err(SuiteError::PathLeavesProject { written: written.into() })
    }
}
