//! `gremio thread undo`, `redo`, `rewind` and `diff`

use std::path::PathBuf;

use gremio_agent::ThreadId;
use gremio_catalog::{Places, file_names};
use gremio_host::{Direction, FileDiff, Rewind, Rewound, Sqlite, Undone};
use gremio_session::rewind::{TALK_STAYS, left_out};
use serde_json::{Value, json};

use crate::failure::{Exit, Result};
use crate::{screen, setup};

/// What one thread has changed.
pub(super) struct Changes<'a> {
    pub store: &'a Sqlite,
    pub places: &'a Places,
    pub thread: ThreadId,
    pub as_json: bool,
}

impl Changes<'_> {
    pub fn undo(&self, direction: Direction, force: bool) -> Result {
        let undone = gremio_host::undo(self.store, self.places, &self.thread, direction, force);
        let undone = setup::block_on(async { Ok(undone.await?) })?.unwrap_or_default();
        if undone.skipped_last_turn {
            screen::note(gremio_host::EARLIER_TURN);
        }
        if self.as_json {
            screen::json(&self.to_json(&undone));
        } else {
            self.list_or_say_none(&undone, direction);
        }
        Ok(exit(&undone))
    }

    pub fn rewind(&self, rewind: Rewind) -> Result {
        let rewound = gremio_host::rewind(self.store, self.places, &self.thread, rewind);
        let Rewound { turn, files, talk_until } = setup::block_on(async { Ok(rewound.await?) })?;
        if self.as_json {
            let mut fields = self.to_json(&files);
            fields["talk"] = json!(talk_until.is_some());
            fields["message"] = json!(turn.message);
            screen::json(&fields);
        } else if let Some(last_seq) = talk_until {
            self.list(&files);
            let turns = screen::count(rewind.turns, "turn");
            let message = gremio_sys::text::one_line(&turn.message, 100);
            screen::line(&format!("Rewound {turns}, to before: {message}"));
            let thread = &self.thread;
            screen::note(&format!(
                "`gremio thread fork {thread} --at {last_seq}` has the talk as it was."
            ));
        } else {
            self.list_or_say_none(&files, Direction::Undo);
        }
        if rewind.talk && talk_until.is_none() {
            screen::note(TALK_STAYS);
        }
        Ok(exit(&files))
    }

    pub fn diff(&self, back: Option<usize>) -> Result {
        let diff = gremio_host::diff(self.places, &self.store.events(&self.thread)?, back)?;
        if self.as_json {
            let file = |file: &FileDiff| {
                let hunks = String::from_utf8_lossy(&file.hunks);
                let path = file_names::spelled(&file.path);
                json!({"path": path, "change": file.change(), "hunks": hunks})
            };
            let files: Vec<_> = diff.files.iter().map(file).collect();
            let mut left_out = Vec::new();
            for (path, reason) in &diff.left_out {
                left_out.push(json!({"path": file_names::spelled(path), "reason": reason}));
            }
            screen::json(&json!({
                "thread": self.thread,
                "files": files,
                "left_out": left_out,
                "is_whole": diff.is_whole(),
            }));
        } else if diff.files.is_empty() && diff.is_whole() {
            screen::note("There are no changes.");
        } else {
            screen::bytes(&diff.patch());
            for sentence in left_out(&diff, self.places) {
                screen::note(&sentence);
            }
        }
        Ok(if diff.is_whole() { Exit::Done } else { Exit::Fail })
    }

    fn to_json(&self, undone: &Undone) -> Value {
        let mut fields = json!({});
        for (name, files, _) in groups(undone) {
            let files: Vec<_> = files.iter().map(|file| file_names::spelled(file)).collect();
            fields[name] = json!(files);
        }
        fields["thread"] = json!(self.thread);
        fields
    }

    fn list_or_say_none(&self, undone: &Undone, direction: Direction) {
        if groups(undone).iter().all(|(_, files, _)| files.is_empty()) {
            screen::line(&format!(
                "Thread {} has no changes to {}.",
                self.thread,
                direction.name()
            ));
        }
        self.list(undone);
    }

    fn list(&self, undone: &Undone) {
        for (name, files, why) in groups(undone) {
            for file in files {
                screen::line(&format!("{name:9}{}{why}", self.places.show(file)));
            }
        }
    }
}

/// Each thing that can happen to a file, with the files and the reason.
fn groups(undone: &Undone) -> [(&'static str, &[PathBuf], &'static str); 4] {
    [
        ("restored", &undone.restored, ""),
        ("removed", &undone.removed, ""),
        ("kept", &undone.kept, " (edited since; --force overwrites it)"),
        ("unsaved", &undone.unsaved, " (no copy of it was kept)"),
    ]
}

fn exit(undone: &Undone) -> Exit {
    if undone.kept.is_empty() && undone.unsaved.is_empty() { Exit::Done } else { Exit::Fail }
}
