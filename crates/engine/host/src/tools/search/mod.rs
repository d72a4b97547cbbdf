//! `grep` and `glob`, over the files that git does not ignore and the agent may read.

mod glob;
mod grep;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use glob::Glob;
use globset::{GlobBuilder, GlobMatcher};
use gremio_agent::{Arguments, Plan, ToolContext, ToolError, ToolOutput};
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Places, file_names, is_env_file, resolve};
use gremio_sys::text;
pub(super) use grep::Grep;
use ignore::DirEntry;
use ignore::types::{Types, TypesBuilder};
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::machine::blocking;
use crate::runner::Runner;

const MAX_RESULTS: usize = 10_000;
const MAX_NAMED_FOLDERS: usize = 5;
const NO_MATCHES: &str = "No matches.";

fn start(
    runner: &Runner,
    arguments: &Arguments,
    context: &ToolContext,
) -> Result<PathBuf, ToolError> {
    let written = arguments.optional_text(&["path", "dir_path", "directory", "file_path"])?;
    Ok(runner.locate(&written.unwrap_or_default(), context.places()))
}

/// The kinds of file that ripgrep knows, such as `rust` or `py`.
fn file_type(name: &str) -> Result<Types, ToolError> {
    let types = TypesBuilder::new().add_defaults().select(name).build();
    types.map_err(|_| format!("`type` has no kind `{name}`; use `glob`, as in *.{name}").into())
}

struct Search {
    start: PathBuf,
    /// Each with whether it keeps or drops what it matches.
    globs: Vec<(bool, GlobMatcher)>,
    file_type: Option<Types>,
    skips_ignored: bool,
    /// How many results are left out at the start.
    offset: usize,
    limit: Option<usize>,
    places: Places,
    policy: Arc<Policy>,
}

impl Search {
    /// A `glob` with no slash matches at any depth.
    fn new(
        start: PathBuf,
        glob: Option<&str>,
        arguments: &Arguments,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let places = context.places();
        let mut globs = Vec::new();
        // `*.java,*.tsx` is a list; `*.{java,tsx}` is one pattern.
        for glob in glob.iter().flat_map(|glob| glob.split(|c| c == ',' && !glob.contains('{'))) {
            let (keeps, glob) =
                glob.trim().strip_prefix('!').map_or((true, glob.trim()), |glob| (false, glob));
            let anchored = if glob.contains('/') {
                glob.trim_start_matches("./").into()
            } else {
                format!("**/{glob}")
            };
            let built = GlobBuilder::new(&anchored)
                .literal_separator(true)
                .build()
                .map_err(|error| error.to_string())?;
            globs.push((keeps, built.compile_matcher()));
        }
        let kind = arguments.optional_text(&["type"])?.filter(|kind| !kind.is_empty());
        let no_ignore = arguments.flag(&["no_ignore", "include_ignored"])?;
        let respects_ignore = arguments.optional_flag(&["respect_git_ignore"])?;
        let limit =
            arguments.number(&["head_limit", "limit", "total_max_matches", "max_results"])?;
        Ok(Self {
            start: file_names::on_disk(&start),
            globs,
            file_type: kind.as_deref().map(file_type).transpose()?,
            skips_ignored: !no_ignore && respects_ignore != Some(false),
            offset: (arguments.number(&["offset"])?.unwrap_or(0) as usize).min(MAX_RESULTS),
            limit: limit.filter(|limit| *limit > 0).map(|limit| limit as usize),
            places: places.clone(),
            policy: context.policy(),
        })
    }

    /// A pattern may count from where the search starts, from the working directory, or from `/`.
    fn is_wanted(&self, path: &Path, start: &Path) -> bool {
        if self.file_type.as_ref().is_some_and(|kind| !kind.matched(path, false).is_whitelist()) {
            return false;
        }
        let forms = [path.strip_prefix(start).ok(), path.strip_prefix(&self.places.cwd).ok()];
        let matches = |glob: &GlobMatcher| {
            let is_match = |form: &&Path| {
                glob.is_match(form)
                    || !form.as_os_str().is_ascii() && glob.is_match(file_names::composed(form))
            };
            forms.iter().flatten().any(is_match)
                || (glob.glob().glob().starts_with('/') && glob.is_match(path))
        };
        let last = self.globs.iter().rfind(|(_, glob)| matches(glob));
        last.map_or(self.globs.iter().all(|(keeps, _)| !keeps), |(keeps, _)| *keeps)
    }

    /// `visit` adds a file's results to the list. `reads` says whether it looks inside the file.
    fn plan<'a>(
        self,
        tool: &str,
        pattern: String,
        context: &'a ToolContext,
        reads: bool,
        mut visit: impl FnMut(&Path, &str, &mut Vec<String>) + Send + 'static,
    ) -> Plan<'a> {
        let mut actions = vec![Action::text(tool, &pattern)];
        // A folder of the project may be searched even where only some of its files may be read.
        let real = resolve(&self.start);
        actions.extend(
            (!real.is_dir() || !real.starts_with(&self.places.root))
                .then(|| Action::path("read", &self.start)),
        );
        Plan::new(pattern, actions, async move {
            let stop = CancellationToken::new();
            let capture = Capture::for_turn(context);
            let _stop_when_dropped = stop.clone().drop_guard();
            blocking(move || {
                if !self.start.exists() {
                    return if reads {
                        Err(format!("{} does not exist.", self.places.show(&self.start)).into())
                    } else {
                        Ok(ToolOutput::text(NO_MATCHES))
                    };
                }
                let end = self.offset.saturating_add(self.limit.unwrap_or(MAX_RESULTS));
                let end = end.min(MAX_RESULTS);
                let mut lines = Vec::new();
                for path in self.files(&real) {
                    // A ruling costs more than a search of most files, so only a match gets one.
                    let earlier = lines.len();
                    visit(&path, &self.places.show(&path), &mut lines);
                    if lines.len() > earlier && !self.may_show(&path, &real, reads) {
                        lines.truncate(earlier);
                    }
                    if lines.len() > end || stop.is_cancelled() {
                        break;
                    }
                }
                if lines.is_empty() && !stop.is_cancelled() {
                    return Ok(ToolOutput::text(self.explain_nothing(&real)));
                }
                Ok(ToolOutput::text(capture.of(&self.page(lines, end))))
            })
            .await
        })
    }

    /// The results from the offset up to `end`, and whether there are more.
    fn page(&self, mut lines: Vec<String>, end: usize) -> String {
        if self.offset >= lines.len() {
            return format!("[offset {} is past the last of {}]", self.offset, lines.len());
        }
        if lines.len() > end {
            lines.truncate(end);
            lines.push(match end {
                MAX_RESULTS => format!("[stopped at {MAX_RESULTS} results; narrow the search]"),
                _ => format!("[there are more; go on with offset {end}]"),
            });
        }
        lines[self.offset..].join("\n")
    }

    /// In name order. Links are not followed, so every path is real.
    fn entries(&self, start: &Path) -> impl Iterator<Item = DirEntry> {
        let mut walk = ignore::WalkBuilder::new(start);
        walk.standard_filters(self.skips_ignored)
            .hidden(false)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp);
        walk.build().flatten()
    }

    fn files<'a>(&'a self, start: &'a Path) -> impl Iterator<Item = PathBuf> {
        let entries = self.entries(start);
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let paths = files.map(DirEntry::into_path);
        paths.filter(move |path| path == start || self.is_wanted(path, start))
    }

    /// A model that finds nothing would take it that the thing does not exist.
    fn explain_nothing(&self, start: &Path) -> String {
        let (folders, files) = self.skipped(start);
        let named = folders.iter().take(MAX_NAMED_FOLDERS);
        let mut parts: Vec<String> = named.map(|path| self.places.show(path) + "/").collect();
        if folders.len() > MAX_NAMED_FOLDERS {
            parts.push(text::count(folders.len() - MAX_NAMED_FOLDERS, "more folder"));
        }
        if files > 0 {
            parts.push(text::count(files, "file"));
        }
        if parts.is_empty() {
            return NO_MATCHES.into();
        }
        format!(
            "{NO_MATCHES} Skipped as ignored: {}. To search there, set no_ignore, or give one as \
             path.",
            parts.join(", ")
        )
    }

    /// The folders that ignore files kept from the search, nearest first, and how many files
    /// besides. The walk does not report them, so they are what it did not reach.
    fn skipped(&self, start: &Path) -> (Vec<PathBuf>, usize) {
        let mut reached = HashSet::new();
        let mut entered = Vec::new();
        for entry in self.entries(start) {
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                entered.push(entry.path().to_owned());
            }
            reached.insert(entry.into_path());
        }
        let mut folders = Vec::new();
        let mut files = 0;
        for child in entered.iter().flat_map(fs::read_dir).flatten().flatten() {
            let path = child.path();
            if reached.contains(&path) || path.ends_with(".git") {
                continue;
            }
            match child.file_type() {
                _ if !self.may_show(&path, start, false) => {}
                Ok(kind) if kind.is_dir() => folders.push(path),
                Ok(kind) if kind.is_file() && self.is_wanted(&path, start) => files += 1,
                _ => {}
            }
        }
        folders.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        (folders, files)
    }

    /// What was approved is the place to search, not the secrets in it.
    fn may_show(&self, path: &Path, start: &Path, reads: bool) -> bool {
        if path == start {
            return true;
        }
        let verdict = self.policy.judge_real_path("read", path).verdict;
        if !reads {
            return verdict < Verdict::Deny || self.policy.hides("read");
        }
        let is_credential = |path| self.policy.credential_at(path).is_some();
        let is_secret = is_env_file(path) || (is_credential(path) && !is_credential(start));
        let was_approved = !start.starts_with(&self.places.root) && !is_secret;
        verdict == Verdict::Allow || (verdict == Verdict::Ask && was_approved)
    }
}
