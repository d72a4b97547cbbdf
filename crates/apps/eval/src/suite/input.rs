//! The files that a case or a variant puts into a trial.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use gremio_catalog::{is_env_file, resolve};
use gremio_sys::text::size;
use serde_json::Value;

use super::Kind;
use super::entry::{Entry, Read};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 5000;

#[derive(Clone)]
pub(crate) struct File {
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

impl File {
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
        crate::digest([self.path.as_os_str().as_encoded_bytes(), &self.bytes().unwrap_or_default()])
    }

    /// A file, or those of a folder that are not `skipped`, placed at `to`. Links that lead out of
    /// `from` are left out, and so are the results of evals.
    pub fn all(from: &Path, to: &Path, skipped: fn(&Path) -> bool) -> Result<Vec<Self>, String> {
        let mut files = Vec::new();
        let mut bytes = 0;
        let top = from.to_path_buf();
        let mut walk = ignore::WalkBuilder::new(from);
        walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(move |it| {
            let is_results = it.path().join(crate::results::PLAN).exists();
            it.file_name() != ".git"
                && !is_results
                && !skipped(it.path().strip_prefix(&top).unwrap_or(it.path()))
        });
        for entry in walk.build() {
            let entry = entry.map_err(|error| error.to_string())?;
            let real = resolve(entry.path());
            let Some(metadata) = real.metadata().ok().filter(|it| it.is_file()) else { continue };
            bytes += metadata.len();
            if bytes > MAX_BYTES || files.len() == MAX_FILES {
                let from = from.display();
                let most = size(MAX_BYTES);
                return Err(format!(
                    "{from} is over the limit of {most} or {MAX_FILES} files; trim it"
                ));
            }
            let inside = entry.path().strip_prefix(from).unwrap_or(entry.path());
            files.extend(real.starts_with(from).then(|| Self {
                path: to.iter().chain(inside).collect(),
                content: Content::At(real),
                is_executable: metadata.permissions().mode() & 0o100 != 0,
            }));
        }
        Ok(files)
    }
}

/// Where a suite's inputs are looked for.
pub(super) struct Sources<'a> {
    /// The folder that holds `evals/`, then the suite's own.
    pub beside: [&'a Path; 2],
    /// The folder that trials start in, whose files they have anyway.
    pub start: &'a Path,
}

impl Sources<'_> {
    /// The path that a trial has it under, and the files to put there.
    pub fn read(&self, value: &Value) -> Read<(PathBuf, Vec<File>)> {
        if let Some(written) = value.as_str() {
            return self.place(written, None);
        }
        let entry = Entry::of(value, r#"a path, or {"from": "evals/files/a", "to": "src/a"}"#)?;
        entry.refuse_others(&["from", "to", "path", "content"])?;
        match entry.0.get("content").and_then(Value::as_str) {
            Some(content) => {
                let path = inside(&entry.needed(&["to", "path"])?)?;
                Ok((path.clone(), vec![File::new(path, content)]))
            }
            None => self.place(&entry.needed(&["from", "path"])?, entry.text(&["to"])?.as_deref()),
        }
    }

    pub fn place(&self, from: &str, to: Option<&str>) -> Read<(PathBuf, Vec<File>)> {
        let source = inside(from)?;
        let target = inside(to.unwrap_or(from))?;
        let mut bases = self.beside.into_iter().chain([self.start]);
        let base = bases.find(|base| base.join(&source).exists()).ok_or_else(|| {
            format!("the file `{from}` is not in {}; fix its path", self.beside[0].display())
        })?;
        let real = resolve(&base.join(&source));
        if !real.starts_with(resolve(base)) || is_env_file(&real) {
            return Err(format!("`{from}` is a secret, or a link out of its folder; use a copy"));
        }
        let holds_answers =
            |path: &Path| Kind::of(path).is_some() || path.ends_with("baseline.json");
        if real.starts_with(self.beside[1]) && holds_answers(&real) {
            return Err(format!("`{from}` holds the expected answers; rename it if it does not"));
        }
        let skipped: fn(&Path) -> bool =
            if self.beside[1].starts_with(&real) { |it| Kind::of(it).is_some() } else { |_| false };
        Ok((target.clone(), File::all(&real, &target, skipped)?))
    }
}

/// A path that stays in the folder that it counts from, with either kind of slash.
pub(super) fn inside(written: &str) -> Read<PathBuf> {
    let path = PathBuf::from(written.trim().replace('\\', "/"));
    let parts = path.components().filter(|component| *component != Component::CurDir);
    let path: PathBuf = parts.collect();
    let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
    if path.components().all(is_plain) && !path.as_os_str().is_empty() {
        Ok(path)
    } else {
        Err(format!(
            "`{written}` is no path inside the project; write it without `..` or a leading `/`"
        ))
    }
}
