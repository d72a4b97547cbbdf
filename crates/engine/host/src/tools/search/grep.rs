//! `grep`: the lines that match a pattern, or the files that have one.

use std::io;
use std::path::Path;
use std::sync::Arc;

use gremio_agent::{Arguments, Plan, Redactor, Tool, ToolContext, ToolError, spec};
use gremio_llm::ToolSpec;
use gremio_shape::Notebook;
use gremio_sys::encoding;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use super::{MAX_RESULTS, Search, start};
use crate::runner::Runner;

const DESCRIPTION: &str = "Search file contents by regex.";
const PARAMETERS: [(&str, &str); 3] =
    [("pattern", "string"), ("path?", "string"), ("glob?", "string")];
const MAX_SHOWN_LINE_BYTES: usize = 300;
const MAX_LINE_BYTES: usize = 16 << 20;
/// Stands between lines that are not neighbours, when lines around the matches are shown.
const SEPARATOR: &str = "--";

pub(in crate::tools) struct Grep(pub Arc<Runner>);

impl Tool for Grep {
    fn name(&self) -> &str {
        "grep"
    }

    fn spec(&self) -> ToolSpec {
        let more = [
            ("context?", "integer"),
            ("ignore_case?", "boolean"),
            ("files_only?", "boolean"),
            ("no_ignore?", "boolean"),
        ];
        spec("grep", DESCRIPTION, &[&PARAMETERS[..], &more].concat())
    }

    fn simple_spec(&self) -> ToolSpec {
        spec("grep", DESCRIPTION, &PARAMETERS)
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
        let glob = arguments.optional_text(&["glob", "include", "include_pattern"])?;
        let glob = glob.filter(|glob| !glob.is_empty());
        let start = start(&self.0, arguments, context)?;
        let search = Search::new(start, glob.as_deref(), arguments, context)?;
        let query = Query::read(&pattern, arguments, context)?;
        let mut searcher = query.searcher();
        Ok(search.plan("grep", pattern, context, true, move |path, shown, lines| {
            query.search(&mut searcher, path, shown, lines);
        }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Lines,
    Files,
    Counts,
}

impl Mode {
    fn read(arguments: &Arguments) -> Result<Self, ToolError> {
        let files_only =
            arguments.flag(&["files_only", "names_only", "files_with_matches", "-l"])?;
        match arguments.optional_text(&["output_mode"])?.as_deref() {
            _ if files_only => Ok(Self::Files),
            None | Some("" | "content") => Ok(Self::Lines),
            Some("files_with_matches") => Ok(Self::Files),
            Some("count") => Ok(Self::Counts),
            Some(_) => Err("`output_mode` must be content, files_with_matches or count".into()),
        }
    }
}

/// What to look for in each file, and what to show of it.
struct Query {
    matcher: RegexMatcher,
    mode: Mode,
    before: usize,
    after: usize,
    is_multiline: bool,
    has_numbers: bool,
    most_per_file: Option<u64>,
    redact: Redactor,
}

impl Query {
    fn read(
        pattern: &str,
        arguments: &Arguments,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let ignores_case = arguments.flag(&["ignore_case", "-i", "case_insensitive"])?;
        let is_case_sensitive = arguments.optional_flag(&["case_sensitive"])?;
        let is_multiline = arguments.flag(&["multiline"])?;
        let mut builder = RegexMatcherBuilder::new();
        builder
            .case_insensitive(ignores_case || is_case_sensitive == Some(false))
            .fixed_strings(arguments.flag(&["literal", "fixed_strings", "-F"])?)
            .crlf(true);
        if is_multiline {
            builder.multi_line(true).dot_matches_new_line(true).line_terminator(None);
        }
        let invalid = |error| format!("`pattern` is not a valid regex: {error}");
        let matcher = builder.build(pattern).map_err(invalid)?;
        let mode = Mode::read(arguments)?;
        let around = arguments.number(&["context", "-C", "context_lines"])?;
        let side = |names: &[&str]| -> Result<usize, ToolError> {
            let lines = arguments.number(names)?.or(around).filter(|_| mode == Mode::Lines);
            Ok((lines.unwrap_or(0) as usize).min(MAX_RESULTS))
        };
        Ok(Self {
            matcher,
            mode,
            before: side(&["before", "-B", "before_context"])?,
            after: side(&["after", "-A", "after_context"])?,
            is_multiline,
            has_numbers: arguments.optional_flag(&["-n", "line_numbers"])?.unwrap_or(true),
            most_per_file: arguments.number(&["max_matches_per_file"])?.filter(|most| *most > 0),
            redact: context.redactor(),
        })
    }

    fn searcher(&self) -> Searcher {
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .line_terminator(LineTerminator::crlf())
            .multi_line(self.is_multiline)
            .before_context(self.before)
            .after_context(self.after)
            .max_matches(if self.mode == Mode::Files { Some(1) } else { self.most_per_file })
            .build()
    }

    /// Adds the results of one file to `lines`.
    fn search(&self, searcher: &mut Searcher, path: &Path, shown: &str, lines: &mut Vec<String>) {
        let mut found = Found { query: self, shown, lines, matches: 0, last_line: None };
        // A file that cannot be read holds no match that the model could use.
        if let Some(cells) = notebook_as_read(path) {
            let _ = searcher.search_slice(&self.matcher, cells.as_bytes(), &mut found);
        } else if let Ok(Some((text, _))) = encoding::open(path) {
            let _ = searcher.search_reader(&self.matcher, text, &mut found);
        }
        match (self.mode, found.matches) {
            (Mode::Lines, _) | (_, 0) => {}
            (Mode::Files, _) => lines.push(shown.into()),
            (Mode::Counts, matches) => lines.push(format!("{shown}:{matches}")),
        }
    }

    /// A long line is shown around its first match, with the column at which `read` finds that.
    fn shortened(&self, line: &str) -> String {
        let mut line = line.trim_end().to_string();
        if line.len() <= MAX_SHOWN_LINE_BYTES {
            return line;
        }
        // A part of a secret would not be recognised later.
        (self.redact)(&mut line);
        let found = self.matcher.find(line.as_bytes()).ok().flatten();
        let far = found.filter(|found| found.end() > MAX_SHOWN_LINE_BYTES);
        let start = far.map_or(0, |found| found.start().saturating_sub(MAX_SHOWN_LINE_BYTES / 3));
        let start = line.floor_char_boundary(start);
        let end = line.floor_char_boundary(start + MAX_SHOWN_LINE_BYTES);
        let before = if start > 0 { format!("[from column {}] …", start + 1) } else { "".into() };
        format!("{before}{}{}", &line[start..end], if end < line.len() { "…" } else { "" })
    }
}

/// A notebook is searched as `read` shows it, so that its lines have the same numbers.
fn notebook_as_read(path: &Path) -> Option<String> {
    if !Notebook::is_named(path) {
        return None;
    }
    Some(Notebook::parse(&Notebook::load(path).ok()?).ok()?.view().text)
}

/// Takes what is found in one file.
struct Found<'a> {
    query: &'a Query,
    shown: &'a str,
    lines: &'a mut Vec<String>,
    matches: usize,
    /// The number of the last line that was added.
    last_line: Option<u64>,
}

impl Found<'_> {
    /// `mark` is `:` for a match and `-` for a line near one. Returns whether to go on.
    fn add(&mut self, first: Option<u64>, mark: char, text: &[u8]) -> bool {
        let Self { query, shown, .. } = *self;
        if query.mode != Mode::Lines {
            return true;
        }
        for (number, line) in (first.unwrap_or(1)..).zip(String::from_utf8_lossy(text).lines()) {
            let is_apart = self.last_line.replace(number) != Some(number - 1);
            if is_apart && query.before + query.after > 0 && !self.lines.is_empty() {
                self.lines.push(SEPARATOR.into());
            }
            let place = if query.has_numbers { format!("{number}{mark}") } else { String::new() };
            self.lines.push(format!("{shown}{mark}{place}{}", query.shortened(line)));
            if self.lines.len() > MAX_RESULTS {
                return false;
            }
        }
        true
    }
}

impl Sink for Found<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.matches += 1;
        Ok(self.add(found.line_number(), ':', found.bytes()))
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext) -> io::Result<bool> {
        Ok(self.add(near.line_number(), '-', near.bytes()))
    }
}
