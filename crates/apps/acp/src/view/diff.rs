//! A change to a file, as the old and new text of each hunk.

use agent_client_protocol::v1::schema::{Diff, ToolCallContent, ToolCallLocation};
use gremio_agent::Change;

#[derive(Default)]
struct Hunk {
    /// The number of its first changed line, in the new file.
    line: u32,
    has_changed: bool,
    old: String,
    new: String,
}

/// A patch's lines as the differ ends them: at a line feed, or at a carriage return without one.
fn lines(patch: &str) -> impl Iterator<Item = &str> {
    patch.split_inclusive('\n').flat_map(|line| {
        let body = line.strip_suffix("\r\n").unwrap_or(line);
        let (early, last) = line.split_at(body.rfind('\r').map_or(0, |at| at + 1));
        early.split_inclusive('\r').chain([last])
    })
}

fn hunks(patch: &str) -> Vec<Hunk> {
    let mut hunks = Vec::<Hunk>::new();
    for line in lines(patch) {
        match (line.split_at_checked(1), hunks.last_mut()) {
            (Some(("@", header)), _) => {
                let start =
                    header.split_once('+').and_then(|(_, range)| range.split([',', ' ']).next());
                let line = start.and_then(|start| start.parse().ok()).unwrap_or(1).max(1);
                hunks.push(Hunk { line, ..Hunk::default() });
            }
            (Some((mark, text)), Some(hunk)) => {
                hunk.has_changed |= mark != " ";
                hunk.line += u32::from(!hunk.has_changed);
                hunk.old += if mark == "+" { "" } else { text };
                hunk.new += if mark == "-" { "" } else { text };
            }
            _ => {}
        }
    }
    hunks
}

pub fn of(change: &Change) -> (Vec<ToolCallContent>, Vec<ToolCallLocation>) {
    let path = &change.path;
    let hunks = hunks(change.patch.as_deref().unwrap_or_default());
    let location = ToolCallLocation::new(path).line(hunks.first().map(|hunk| hunk.line));
    let diff = |hunk: Hunk| {
        Diff::new(path, hunk.new).old_text((!change.is_new).then_some(hunk.old)).into()
    };
    let content = match (&change.patch, hunks.is_empty()) {
        (None, _) => vec!["The file is binary, or too large to compare.".into()],
        (Some(_), true) if change.is_new => vec![diff(Hunk::default())],
        (Some(_), true) => vec!["The file stays as it is.".into()],
        (Some(_), false) => hunks.into_iter().map(diff).collect(),
    };
    (content, vec![location])
}
