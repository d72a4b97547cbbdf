//! `grep` and `glob`, over the files that git does not ignore and the agent may read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobMatcher};
use gremio_agent::{Arguments, Plan, Tool, ToolContext, ToolError, ToolOutput, spec};
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Places, file_names, is_env_file, resolve};
use gremio_llm::ToolSpec;
use gremio_sys::encoding;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use tokio_util::sync::CancellationToken;

use crate::capture::Capture;
use crate::machine::blocking;
use crate::runner::Runner;

const MAX_RESULTS: usize = 10_000;
const MAX_SHOWN_LINE_BYTES: usize = 300;
const MAX_LINE_BYTES: usize = 16 << 20;

pub(super) struct Grep(pub Arc<Runner>);

impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn spec(&self) -> ToolSpec {
        spec(
            "grep",
            "Search file contents by regex.",
            &[("pattern", "string"), ("path?", "string"), ("glob?", "string")],
        )
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let pattern = arguments.text(&["pattern", "regex", "query"])?;
        let glob = arguments.optional_text(&["glob", "include"])?.filter(|glob| !glob.is_empty());
        let search = Search::new(start(&self.0, arguments, context)?, glob.as_deref(), context)?;
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(arguments.flag(&["ignore_case", "-i"])?).crlf(true);
        let matcher = builder
            .build(&pattern)
            .map_err(|error| format!("`pattern` is not a valid regex: {error}"))?;
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES));
        let mut searcher = searcher.line_terminator(grep_matcher::LineTerminator::crlf()).build();
        Ok(search.plan("grep", pattern, context, true, move |path, shown, lines| {
            let sink = sinks::Lossy(|number, line| {
                let line = line.trim_end();
                let end = line.floor_char_boundary(MAX_SHOWN_LINE_BYTES);
                lines.push(format!(
                    "{shown}:{number}:{}{}",
                    &line[..end],
                    if end < line.len() { "…" } else { "" }
                ));
                Ok(lines.len() < MAX_RESULTS)
            });
            // A file that cannot be read holds no match that the model could use.
            if let Ok(Some((text, _))) = encoding::open(path) {
                let _ = searcher.search_reader(&matcher, text, sink);
            }
        }))
    }
}

pub(super) struct Glob(pub Arc<Runner>);

impl Tool for Glob {
    fn name(&self) -> &str {
        "glob"
    }

    fn spec(&self) -> ToolSpec {
        spec("glob", "List files by pattern, like src/**/*.rs.", &[("pattern", "string")])
    }

    fn is_parallel(&self) -> bool {
        true
    }

    fn plan<'a>(
        &'a self,
        arguments: &Arguments,
        context: &'a ToolContext,
    ) -> Result<Plan<'a>, ToolError> {
        let pattern = arguments.text(&["pattern", "glob", "glob_pattern"])?;
        // Starting from the pattern's plain folders is quicker, and reaches those that git ignores.
        let base = start(&self.0, arguments, context)?;
        let up_to = |marks: &[char]| pattern.split(marks).next().unwrap_or_default();
        // Web frameworks name folders `[id]`.
        let literal = up_to(&['*', '?', '{'])
            .rsplit_once('/')
            .is_some_and(|(folder, _)| base.join(folder).is_dir());
        let plain = if literal { up_to(&['*', '?', '{']) } else { up_to(&['*', '?', '[', '{']) };
        let (folder, rest) = pattern.split_at(plain.rfind('/').map_or(0, |at| at + 1));
        let start = context.places().absolute(folder, &base);
        let rest = if folder.is_empty() {
            rest.to_string()
        } else {
            format!("./{}", if rest.is_empty() { "**" } else { rest })
        };
        let search = Search::new(start, Some(&rest), context)?;
        Ok(search.plan("glob", pattern, context, false, |_, shown, lines| lines.push(shown.into())))
    }
}

fn start(
    runner: &Runner,
    arguments: &Arguments,
    context: &ToolContext,
) -> Result<PathBuf, ToolError> {
    let written = arguments.optional_text(&["path", "dir_path", "directory", "file_path"])?;
    Ok(runner.locate(&written.unwrap_or_default(), context.places()))
}

struct Search {
    start: PathBuf,
    /// Each with whether it keeps or drops what it matches.
    globs: Vec<(bool, GlobMatcher)>,
    places: Places,
    policy: Arc<Policy>,
}

impl Search {
    /// A `glob` with no slash matches at any depth.
    fn new(start: PathBuf, glob: Option<&str>, context: &ToolContext) -> Result<Self, ToolError> {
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
        Ok(Self {
            start: file_names::on_disk(&start),
            globs,
            places: places.clone(),
            policy: context.policy(),
        })
    }

    /// A pattern may count from where the search starts, from the working directory, or from `/`.
    fn is_wanted(&self, path: &Path, start: &Path) -> bool {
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
                        Ok(ToolOutput::text("No matches."))
                    };
                }
                let mut lines = Vec::new();
                for path in self.files(&real) {
                    // A ruling costs more than a search of most files, so only a match gets one.
                    let earlier = lines.len();
                    visit(&path, &self.places.show(&path), &mut lines);
                    if lines.len() > earlier && !self.may_show(&path, &real, reads) {
                        lines.truncate(earlier);
                    }
                    if lines.len() >= MAX_RESULTS || stop.is_cancelled() {
                        lines
                            .push(format!("[stopped at {MAX_RESULTS} results; narrow the search]"));
                        break;
                    }
                }
                Ok(ToolOutput::text(if lines.is_empty() {
                    "No matches.".into()
                } else {
                    capture.of(&lines.join("\n"))
                }))
            })
            .await
        })
    }

    /// In name order. Links are not followed, so every path is real.
    fn files<'a>(&'a self, start: &'a Path) -> impl Iterator<Item = PathBuf> {
        let mut walk = ignore::WalkBuilder::new(start);
        walk.hidden(false)
            .require_git(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp);
        let entries = walk.build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
        let paths = files.map(ignore::DirEntry::into_path);
        paths.filter(move |path| path == start || self.is_wanted(path, start))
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
