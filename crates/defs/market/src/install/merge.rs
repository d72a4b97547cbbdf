//! Compares two versions of a folder, and merges an update with local edits.

use std::collections::BTreeSet;

use gremio_sys::encoding::Charset;
use similar::TextMerge;

use crate::files::{File, Files};

/// Both sides changed the same part of a file.
struct Conflict {
    /// Our first line in conflict, if the file is text on all three sides.
    line: Option<usize>,
}

/// Merges two descendants of `base`. Fails with each place where both changed the same lines.
pub(super) fn merge(base: &Files, ours: &Files, theirs: &Files) -> Result<Files, Vec<String>> {
    let paths: BTreeSet<&String> = base.keys().chain(ours.keys()).chain(theirs.keys()).collect();
    let mut merged = Files::default();
    let mut conflicts = Vec::new();
    for path in paths {
        match merge_file(base.get(path), ours.get(path), theirs.get(path)) {
            Ok(file) => merged.extend(file.map(|file| (path.clone(), file))),
            Err(Conflict { line: Some(line) }) => conflicts.push(format!("{path}:{line}")),
            Err(Conflict { line: None }) => conflicts.push(path.clone()),
        }
    }
    if conflicts.is_empty() { Ok(merged) } else { Err(conflicts) }
}

/// `None` stands for a file that is not there.
fn merge_file(
    base: Option<&File>,
    ours: Option<&File>,
    theirs: Option<&File>,
) -> Result<Option<File>, Conflict> {
    let merged = match (base, ours, theirs) {
        _ if same_content(base, ours) => theirs.cloned(),
        _ if same_content(base, theirs) || same_content(ours, theirs) => ours.cloned(),
        (Some(base), Some(ours), Some(theirs)) => Some(merge_lines(base, ours, theirs)?),
        _ => return Err(Conflict { line: None }),
    };
    // The mode is theirs, unless we changed it.
    let mode = |file: Option<&File>| file.map(|file| file.executable);
    let deciding = if mode(base) == mode(ours) { theirs.or(ours) } else { ours.or(theirs) };
    let executable = deciding.is_some_and(|file| file.executable);
    Ok(merged.map(|file| File { executable, ..file }))
}

pub(super) fn same_content(one: Option<&File>, other: Option<&File>) -> bool {
    one.map(File::content) == other.map(File::content)
}
/// The result keeps our line ends and encoding.
fn merge_lines(base: &File, ours: &File, theirs: &File) -> Result<File, Conflict> {
    let text = |file: &File| {
        let text = Charset::of(&file.bytes).decode(&file.bytes).replace("\r\n", "\n");
        if text.contains('\0') {
            return None;
        }
        Some(if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" })
    };
    let [Some(old), Some(left), Some(right)] = [base, ours, theirs].map(text) else {
        return Err(Conflict { line: None });
    };
    let merge = TextMerge::from_lines(old.as_str(), left.as_str(), right.as_str());
    if let Some(conflict) = merge.conflicts().next() {
        return Err(Conflict { line: Some(conflict.ours_range().start + 1) });
    }
    let charset = Charset::of(&ours.bytes);
    let ending = if charset.decode(&ours.bytes).contains("\r\n") { "\r\n" } else { "\n" };
    charset
        .encode(&merge.to_string().replace('\n', ending))
        .map(File::plain)
        .map_err(|_| Conflict { line: None })
}

/// The changes from `old` to `new`, as a patch in the unified format.
pub(super) fn diff(old: &Files, new: &Files) -> String {
    let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let mut patch = String::new();
    for path in paths {
        let old_file = old.get(path);
        let new_file = new.get(path);
        if let (Some(old_file), Some(new_file)) = (old_file, new_file)
            && old_file.executable != new_file.executable
        {
            let change = if new_file.executable { "now" } else { "no longer" };
            patch += &format!("{path} is {change} executable\n");
        }
        if same_content(old_file, new_file) {
            continue;
        }
        let old_name = old_file.map_or("/dev/null".into(), |_| format!("a/{path}"));
        let new_name = new_file.map_or("/dev/null".into(), |_| format!("b/{path}"));
        let text = |file: Option<&File>| file.map_or(Some(String::new()), File::text);
        patch += &match (text(old_file), text(new_file)) {
            (Some(before), Some(after)) => {
                gremio_sys::diff::patch(&old_name, &before, &new_name, &after)
            }
            _ => format!("Binary files {old_name} and {new_name} differ\n"),
        };
    }
    patch
}
