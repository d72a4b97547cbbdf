//! `requirements.txt`, and the requirements in it.

use std::path::{Path, PathBuf};

use gremio_catalog::{Problem, resolve, text_file};

use crate::InvalidRequirement;
use crate::manifest::{Input, Needs};

/// The options that both uv and pip take in a file.
const OPTIONS: &str = "-i --index-url --extra-index-url --no-index -f --find-links --pre \
    --only-binary --no-binary --trusted-host --require-hashes --prefer-binary";
const OPERATORS: [&str; 8] = ["===", "==", "~=", "!=", "<=", ">=", "<", ">"];

/// Reads a `requirements.txt`, if it lists any package. The files that it includes must lie in
/// `root`.
pub(crate) fn read(path: &Path, root: &Path) -> Result<Option<Needs>, Problem> {
    let mut reader = Reader { root, seen: Vec::new(), lines: Vec::new(), constraints: Vec::new() };
    reader.read_file(path, false)?;
    let Reader { lines, constraints, .. } = reader;
    if lines.iter().all(|line| line.starts_with('-')) {
        return Ok(None);
    }
    let mut shown: Vec<String> = lines.iter().map(|line| without_hashes(line).into()).collect();
    shown.extend(constraints.iter().map(|line| format!("constraint {}", without_hashes(line))));
    let mut needs = Needs { packages: shown, ..Needs::of_python(path, lines, None) };
    if !constraints.is_empty() {
        needs.inputs.push(Input { name: "constraints.txt", text: constraints.join("\n") });
    }
    Ok(Some(needs))
}

/// Gathers the lines of a file and of those that it includes.
struct Reader<'a> {
    root: &'a Path,
    seen: Vec<PathBuf>,
    lines: Vec<String>,
    constraints: Vec<String>,
}

impl Reader<'_> {
    /// `constrains` says whether the file only limits versions, and asks for no package.
    fn read_file(&mut self, path: &Path, constrains: bool) -> Result<(), Problem> {
        if self.seen.iter().any(|seen| seen == path) {
            return Ok(());
        }
        self.seen.push(path.into());
        for (number, line) in logical_lines(&text_file::read(path)?) {
            let fail = |message: String| Problem::error(path, "requirement", message).at(number);
            let (option, value) = line.split_once([' ', '=']).unwrap_or((&line, ""));
            let is_constraint = matches!(option, "-c" | "--constraint");
            if is_constraint || matches!(option, "-r" | "--requirement") {
                let included = resolve(&path.with_file_name("").join(value));
                if !included.starts_with(self.root) || !included.is_file() {
                    return Err(fail(format!("`{value}` is no file of this skill; fix the path")));
                }
                self.read_file(&included, constrains || is_constraint)?;
                continue;
            }
            if matches!(option, "-e" | "--editable") {
                return Err(fail(InvalidRequirement::Local(value.into()).to_string()));
            }
            if !OPTIONS.split_whitespace().any(|known| known == option) {
                check(without_hashes(&line)).map_err(|error| fail(error.to_string()))?;
            }
            if constrains {
                self.constraints.push(line);
            } else {
                self.lines.push(line);
            }
        }
        Ok(())
    }
}

/// The lines that say something, each with its number. A final `\` joins the next line, and
/// comments are left out.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut found = Vec::new();
    let mut lines = text.lines().enumerate();
    while let Some((index, first)) = lines.next() {
        let mut whole = first.trim().to_string();
        while whole.ends_with('\\') && !whole.starts_with('#') {
            whole.pop();
            whole += lines.next().map_or("", |(_, next)| next.trim_end());
        }
        let words: Vec<&str> =
            whole.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        if !words.is_empty() {
            found.push((index + 1, words.join(" ")));
        }
    }
    found
}

fn without_hashes(line: &str) -> &str {
    line.split_once(" --hash").map_or(line, |(requirement, _)| requirement)
}

/// Catches the usual slips while their line is still known. The installer judges the rest.
pub(crate) fn check(requirement: &str) -> Result<(), InvalidRequirement> {
    if requirement.starts_with(['.', '/']) || requirement.contains("file:") {
        return Err(InvalidRequirement::Local(requirement.into()));
    }
    let version = version_part(requirement);
    let is_valid = requirement.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !requirement.contains(char::is_control)
        && (version.is_empty()
            || version.contains("://")
            || is_range(version.trim_matches(['(', ')'])));
    if is_valid { Ok(()) } else { Err(InvalidRequirement::Malformed(requirement.into())) }
}

/// What stands between the name with its extras and the marker, in `name[extras] version; marker`.
fn version_part(requirement: &str) -> &str {
    let before_marker = requirement.split(';').next().unwrap_or_default();
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let after_name = before_marker.trim_start_matches(is_in_name).trim();
    match after_name.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((_extras, version)) => version.trim(),
        None => after_name,
    }
}

/// Whether a text is a range of versions, such as `>=1.2,<2`.
pub(crate) fn is_range(text: &str) -> bool {
    text.trim().trim_end_matches(',').split(',').all(|clause| is_comparison(clause.trim()))
}

fn is_comparison(clause: &str) -> bool {
    let Some(version) = OPERATORS.iter().find_map(|operator| clause.strip_prefix(operator)) else {
        return false;
    };
    let version = version.trim();
    !version.is_empty()
        && version.chars().all(|c| c.is_ascii_alphanumeric() || ".*+!-_".contains(c))
}
