//! Compares two versions of a folder, and merges an update with local edits.

use std::collections::BTreeSet;
use std::time::Duration;

use gremio_sys::encoding::Charset;
use similar::{TextDiff, TextMerge};

use crate::files::{File, Files};

/// Fails with each place where both sides changed the same lines.
pub(super) fn merge(base: &Files, ours: &Files, theirs: &Files) -> Result<Files, Vec<String>> {
    let paths: BTreeSet<&String> = [base, ours, theirs].iter().flat_map(|it| it.0.keys()).collect();
    let mut merged = Files::default();
    let mut conflicts = Vec::new();
    for path in paths {
        let [base, ours, theirs] = [base, ours, theirs].map(|it| it.0.get(path));
        let same =
            |a: Option<&File>, b: Option<&File>| a.map(File::content) == b.map(File::content);
        let file = match (base, ours, theirs) {
            _ if same(base, ours) => Ok(theirs.cloned()),
            _ if same(base, theirs) || same(ours, theirs) => Ok(ours.cloned()),
            (Some(base), Some(ours), Some(theirs)) => lines(base, ours, theirs).map(Some),
            _ => Err(None),
        };
        match file {
            Ok(Some(mut file)) => {
                let [base, ours, theirs] =
                    [base, ours, theirs].map(|it| it.map(|it| it.executable));
                file.executable = if base == ours { theirs.or(ours) } else { ours.or(theirs) }
                    .unwrap_or_default();
                merged.0.insert(path.clone(), file);
            }
            Ok(None) => {}
            Err(line) => conflicts.push(line.map_or(path.clone(), |line| format!("{path}:{line}"))),
        }
    }
    if conflicts.is_empty() { Ok(merged) } else { Err(conflicts) }
}

/// The result keeps our line ends and encoding. The error is our first line in conflict.
fn lines(base: &File, ours: &File, theirs: &File) -> Result<File, Option<usize>> {
    let text = |file: &File| {
        let text = Charset::of(&file.bytes).decode(&file.bytes).replace("\r\n", "\n");
        if text.contains('\0') {
            return None;
        }
        Some(if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" })
    };
    let [Some(old), Some(left), Some(right)] = [base, ours, theirs].map(text) else {
        return Err(None);
    };
    let merge = TextMerge::from_lines(old.as_str(), left.as_str(), right.as_str());
    if let Some(conflict) = merge.conflicts().next() {
        return Err(Some(conflict.ours_range().start + 1));
    }
    let charset = Charset::of(&ours.bytes);
    let ending = if charset.decode(&ours.bytes).contains("\r\n") { "\r\n" } else { "\n" };
    charset.encode(&merge.to_string().replace('\n', ending)).map(File::plain).map_err(|_| None)
}

/// In the unified format.
pub(super) fn diff(old: &Files, new: &Files) -> String {
    let mut text = String::new();
    for path in old.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
        let old = old.0.get(path);
        let new = new.0.get(path);
        if let Some((_, new)) = old.zip(new).filter(|(old, new)| old.executable != new.executable) {
            text += &format!(
                "{path} is {} executable\n",
                if new.executable { "now" } else { "no longer" }
            );
        }
        if old.map(File::content) == new.map(File::content) {
            continue;
        }
        let name = |side: &str, file: Option<&File>| {
            file.map_or("/dev/null".into(), |_| format!("{side}/{path}"))
        };
        let [Some(before), Some(after)] =
            [old, new].map(|it| it.map_or(Some(String::new()), File::text))
        else {
            text += &format!("Binary files {} and {} differ\n", name("a", old), name("b", new));
            continue;
        };
        let lines =
            TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&before, &after);
        text +=
            &format!("--- {}\n+++ {}\n{}", name("a", old), name("b", new), lines.unified_diff());
    }
    text
}
