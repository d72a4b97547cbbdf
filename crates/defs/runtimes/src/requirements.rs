//! `requirements.txt`, and the requirements in it.

use std::path::{Path, PathBuf};

use gremio_catalog::text_file;
use gremio_catalog::{Problem, resolve};

use crate::manifest::Needs;

/// Those that both uv and pip take in a file.
const OPTIONS: &str = "-i --index-url --extra-index-url --no-index -f --find-links --pre \
    --only-binary --no-binary --trusted-host --require-hashes --prefer-binary";
const LOCAL: &str = "is a local package; import it by its path, and list its own dependencies here";

/// `None` when it lists nothing. The files that it includes must lie in `root`.
pub(crate) fn read(path: &Path, root: &Path) -> Result<Option<Needs>, Problem> {
    let mut reader = Reader { root, seen: Vec::new(), lines: Vec::new(), constraints: Vec::new() };
    reader.file(path, false)?;
    let Reader { lines, constraints, .. } = reader;
    let shown = |line: &String| line.split(" --hash").next().unwrap_or_default().trim().to_string();
    let mut packages: Vec<String> = lines.iter().map(shown).collect();
    packages.extend(constraints.iter().map(|line| format!("constraint {}", shown(line))));
    let mut needs = Needs { packages, ..Needs::of_python(path, lines.clone(), None) };
    needs
        .inputs
        .extend((!constraints.is_empty()).then(|| ("constraints.txt", constraints.join("\n"))));
    Ok(lines.iter().any(|line| !line.starts_with('-')).then_some(needs))
}

struct Reader<'a> {
    root: &'a Path,
    seen: Vec<PathBuf>,
    lines: Vec<String>,
    constraints: Vec<String>,
}

impl Reader<'_> {
    fn file(&mut self, path: &Path, constrains: bool) -> Result<(), Problem> {
        if self.seen.iter().any(|it| it == path) {
            return Ok(());
        }
        self.seen.push(path.into());
        let text = text_file::read(path)?;
        let mut lines = text.lines().enumerate();
        while let Some((at, first)) = lines.next() {
            let mut whole = first.trim().to_string();
            while whole.ends_with('\\') && !whole.starts_with('#') {
                whole.pop();
                whole += lines.next().map_or("", |(_, next)| next.trim_end());
            }
            let words = whole.split_whitespace().take_while(|word| !word.starts_with('#'));
            let line = words.collect::<Vec<_>>().join(" ");
            let fail = |message| Problem::error(path, "requirement", message).at(at + 1);
            let (option, value) = line.split_once([' ', '=']).unwrap_or((&line, ""));
            match option {
                "" if line.is_empty() => continue,
                "-r" | "--requirement" | "-c" | "--constraint" => {
                    let included = resolve(&path.with_file_name("").join(value));
                    if !included.starts_with(self.root) || !included.is_file() {
                        return Err(fail(format!(
                            "`{value}` is no file of this skill; fix the path"
                        )));
                    }
                    self.file(&included, constrains || matches!(option, "-c" | "--constraint"))?;
                    continue;
                }
                "-e" | "--editable" => return Err(fail(format!("`{value}` {LOCAL}"))),
                _ if OPTIONS.split_whitespace().any(|known| known == option) => {}
                _ => check(line.split(" --hash").next().unwrap_or_default()).map_err(fail)?,
            }
            if constrains { &mut self.constraints } else { &mut self.lines }.push(line);
        }
        Ok(())
    }
}

/// Catches the usual slips while their line is still known. The installer judges the rest.
pub(crate) fn check(requirement: &str) -> Result<(), String> {
    if requirement.starts_with(['.', '/']) || requirement.contains("file:") {
        return Err(format!("`{requirement}` {LOCAL}"));
    }
    let before_marker = requirement.split(';').next().unwrap_or_default();
    let rest =
        before_marker.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let rest = rest.trim();
    let rest =
        rest.strip_prefix('[').and_then(|it| it.split_once(']')).map_or(rest, |it| it.1).trim();
    let is_valid = requirement.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !requirement.contains(char::is_control)
        && (rest.is_empty() || rest.contains("://") || is_range(rest.trim_matches(['(', ')'])));
    is_valid.then_some(()).ok_or_else(|| {
        format!("`{requirement}` is no requirement; write a name and a range, as in `six>=1.16`")
    })
}

pub(crate) fn is_range(text: &str) -> bool {
    text.trim().trim_end_matches(',').split(',').all(|clause| {
        let operators = ["===", "==", "~=", "!=", "<=", ">=", "<", ">"];
        let version = operators
            .iter()
            .find_map(|operator| clause.trim().strip_prefix(operator))
            .unwrap_or("")
            .trim();
        !version.is_empty()
            && version.chars().all(|c| c.is_ascii_alphanumeric() || ".*+!-_".contains(c))
    })
}
