//! What a thread or one of its turns changed, from undo's records.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gremio_agent::{Event, EventKind, ThreadId};
use gremio_catalog::permission::{Policy, Verdict};
use gremio_catalog::trust::Trust;
use gremio_catalog::{Catalog, Places};
use gremio_checkout::{Edit, Version};

use super::{PastTurn, UndoError, changed_files, root_of, snapshots, undoable_turns};
use crate::secrets::holds_secrets;

const MAX_COMPARED_BYTES: usize = 4 << 20;

/// Changes, as the parts of a patch.
#[derive(Debug, Default)]
pub struct Diff {
    /// A file comes more than once if someone else changed it between two turns.
    pub files: Vec<FileDiff>,
    /// The files that changed and are not shown, each with the reason.
    pub left_out: BTreeMap<PathBuf, &'static str>,
    /// Whether a turn is left out that is still running, or was killed.
    pub has_unfinished_turn: bool,
}

/// One file's part of a patch.
#[derive(Debug)]
pub struct FileDiff {
    /// Its path from the project's root.
    pub path: PathBuf,
    /// Git's mode for it before, if it was there.
    pub old_mode: Option<u32>,
    /// Git's mode for it after, if it is there.
    pub new_mode: Option<u32>,
    /// They hold the file's own bytes.
    pub hunks: Vec<u8>,
}

/// The changes that have not been undone, of the whole thread or of the turn that is `back` from
/// its end. It blocks.
pub fn diff(places: &Places, events: &[Event], back: Option<usize>) -> Result<Diff, UndoError> {
    let only = back.map(|back| PastTurn::find(events, back)).transpose()?;
    let is_wanted = |turn: u64| only.as_ref().is_none_or(|only| only.seq == turn);
    let mut by_turn: BTreeMap<u64, Vec<PathBuf>> = BTreeMap::new();
    for (turn, file) in changed_files(events) {
        if is_wanted(turn) {
            by_turn.entry(turn).or_default().push(file);
        }
    }
    let root = root_of(events, places);
    let records = |turn| snapshots(places, root, owner_of(turn, events), &places.variables);
    let is_unfinished = |turn| is_wanted(turn) && records(turn).is_unfinished(turn);
    let has_unfinished_turn = undoable_turns(events).into_iter().any(is_unfinished);
    let mut diff = Diff { has_unfinished_turn, ..Diff::default() };
    let mut by_file: BTreeMap<PathBuf, Vec<Edit>> = BTreeMap::new();
    for (turn, files) in by_turn {
        let is_inherited = *owner_of(turn, events) != events[0].thread;
        let edits = records(turn).edits(turn)?;
        // The thread that a fork came from may have undone the turn since.
        let edits = edits.filter(|edits| !is_inherited || !edits.known.is_empty());
        let Some(edits) = edits else {
            let reason = "undo has no record of its turn";
            diff.left_out.extend(files.into_iter().map(|file| (file, reason)));
            continue;
        };
        diff.left_out.extend(edits.unknown.into_iter().map(|file| (file, "no copy was kept")));
        for edit in edits.known {
            let earlier = by_file.entry(edit.path.clone()).or_default();
            match earlier.last_mut() {
                Some(last) if last.after == edit.before => last.after = edit.after,
                _ => earlier.push(edit),
            }
        }
    }
    let root = gremio_catalog::resolve(root);
    let is_private = private_files(places);
    for edit in by_file.into_values().flatten().filter(|edit| edit.before != edit.after) {
        if edit.path.starts_with(&root) && is_private(&edit.path) {
            diff.left_out.insert(edit.path, "it may hold secrets");
        } else {
            diff.add(edit, &root);
        }
    }
    Ok(diff)
}

/// A patch is often shared, so it has nothing of the files that the model may not simply read.
fn private_files(places: &Places) -> impl Fn(&Path) -> bool {
    let catalog = Catalog::load(places.clone(), Trust::stored(places));
    let agent = gremio_catalog::find(&catalog.agents, "build").or(catalog.agents.first());
    let rules = agent.map(|agent| Policy::new(&catalog, agent));
    move |file| {
        let is_denied =
            |rules: &Policy| rules.judge_real_path("read", file).verdict == Verdict::Deny;
        holds_secrets(file) || rules.as_ref().is_some_and(is_denied)
    }
}

/// The thread that ran a turn, and so has its record.
fn owner_of(turn: u64, events: &[Event]) -> &ThreadId {
    let later = &events[events.partition_point(|event| event.seq < turn)..];
    let original = later.iter().find_map(|event| match &event.kind {
        EventKind::Forked { from } => Some(from),
        _ => None,
    });
    original.unwrap_or(&events[0].thread)
}

impl Diff {
    /// Whether it shows all that changed.
    pub fn is_whole(&self) -> bool {
        self.left_out.is_empty() && !self.has_unfinished_turn
    }

    /// The patch, as `git apply` takes it in the project's root.
    pub fn patch(&self) -> Vec<u8> {
        self.files.iter().flat_map(FileDiff::patch).collect()
    }

    fn add(&mut self, Edit { path, before, after }: Edit, root: &Path) {
        let sides = || before.iter().chain(&after);
        let reason = match path.strip_prefix(root) {
            Err(_) => "it is outside the project",
            _ if sides().any(|side| side.content.len() > MAX_COMPARED_BYTES) => "it is too large",
            _ if sides().any(|side| side.content.contains(&0)) => "it is binary",
            Ok(path) => {
                // Git has no way to say that a file became a link, but to remove one and add one.
                if sides().filter(|side| side.mode == Version::LINK).count() == 1
                    && sides().count() == 2
                {
                    self.files.push(FileDiff::new(path, before.as_ref(), None));
                    self.files.push(FileDiff::new(path, None, after.as_ref()));
                } else {
                    self.files.push(FileDiff::new(path, before.as_ref(), after.as_ref()));
                }
                return;
            }
        };
        self.left_out.insert(path, reason);
    }
}

impl FileDiff {
    fn new(path: &Path, before: Option<&Version>, after: Option<&Version>) -> Self {
        let [old, new] = [before, after].map(|side| side.map_or(&[][..], |side| &side.content));
        Self {
            path: path.into(),
            old_mode: before.map(|side| side.mode),
            new_mode: after.map(|side| side.mode),
            hunks: gremio_sys::diff::exact_hunks(old, new),
        }
    }

    /// What happened to the file, in a word or two.
    pub fn change(&self) -> &'static str {
        match (self.old_mode, self.new_mode) {
            (None, _) => "added",
            (_, None) => "removed",
            _ if self.hunks.is_empty() => "mode changed",
            _ => "changed",
        }
    }

    fn patch(&self) -> Vec<u8> {
        let old_name = quoted("a/", &self.path);
        let new_name = quoted("b/", &self.path);
        let mut header = format!("diff --git {old_name} {new_name}\n");
        header += &match (self.old_mode, self.new_mode) {
            (None, Some(new)) => format!("new file mode {new:o}\n"),
            (Some(old), None) => format!("deleted file mode {old:o}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
            _ => String::new(),
        };
        if !self.hunks.is_empty() {
            let old_name = if self.old_mode.is_some() { &old_name } else { "/dev/null" };
            let new_name = if self.new_mode.is_some() { &new_name } else { "/dev/null" };
            header += &format!("--- {old_name}\n+++ {new_name}\n");
        }
        [header.as_bytes(), &self.hunks].concat()
    }
}

/// A name as git reads it. Without quotes, a name with a line break could forge a part of a patch.
fn quoted(prefix: &str, path: &Path) -> String {
    let is_plain = |c: char| !c.is_control() && !matches!(c, ' ' | '"' | '\\');
    if let Some(name) = path.to_str().filter(|name| name.chars().all(is_plain)) {
        return format!("{prefix}{name}");
    }
    let spell = |byte: &u8| match char::from(*byte) {
        c if c == ' ' || (c.is_ascii() && is_plain(c)) => c.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    let name: String = path.as_os_str().as_bytes().iter().map(spell).collect();
    format!("\"{prefix}{name}\"")
}
