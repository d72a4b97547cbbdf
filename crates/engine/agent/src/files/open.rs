//! The open set: the files that a person referred to, whose shapes are kept up to date.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_catalog::permission::Verdict;
use gremio_catalog::{file_names, stamp};

use super::{FileError, FileViewer};
use crate::composer::{FileMention, Part};
use crate::journal::Journal;
use crate::{EventKind, Segment, SegmentKind};

/// A file that keeps changing, as a log does, is next shown with the next message.
const MAX_RESHAPES_PER_TURN: usize = 3;

/// The stamp that each open file had when it was last shown. It passes from turn to turn.
pub(crate) type FileStamps = HashMap<PathBuf, u64>;

pub(crate) struct OpenFiles {
    viewer: FileViewer,
    journal: Arc<Journal>,
    stamps: FileStamps,
    /// How often each file's shape was attached again in this turn.
    reshapes: HashMap<PathBuf, usize>,
}

impl OpenFiles {
    pub fn new(viewer: FileViewer, journal: Arc<Journal>, stamps: FileStamps) -> Self {
        Self { viewer, journal, stamps, reshapes: HashMap::new() }
    }

    pub fn into_stamps(self) -> FileStamps {
        self.stamps
    }

    /// The events that bring a file into the thread. If it cannot be shown, people are told why and
    /// there are none.
    pub async fn open(&mut self, file: &FileMention) -> Vec<EventKind> {
        match self.show(&file.path, file.part).await {
            Ok(segment) => {
                let is_watched = file.part == Part::Shape && segment.image.is_none();
                self.events(&file.path, is_watched, segment).into()
            }
            Err(reason) => {
                let name = self.viewer.scope.places.show(&file.path);
                self.journal.notice(&format!("`@{name}` was left out: {reason}")).await;
                Vec::new()
            }
        }
    }

    /// The events that bring in the whole of a file whose `text` the caller has read already.
    pub fn open_text(&mut self, path: &Path, text: &str) -> Result<[EventKind; 2], FileError> {
        self.admit(path)?;
        let segment = self.viewer.show_text(path, text)?;
        Ok(self.events(path, false, segment))
    }

    /// The shapes that are no longer what the model last saw, each after a note that says so.
    pub async fn changed_shapes(&mut self) -> Vec<Segment> {
        let open_files = self.journal.history().open_files.clone();
        let mut changed = Vec::new();
        for (path, file) in &open_files {
            let path = file_names::on_disk(path);
            let is_unchanged = self.stamps.get(&path) == Some(&stamp(&path));
            let reshapes = self.reshapes.get(&path).copied().unwrap_or_default();
            if is_unchanged || reshapes >= MAX_RESHAPES_PER_TURN {
                continue;
            }
            let name = &file.name;
            let shape = match self.show(&path, Part::Shape).await {
                Ok(segment) => segment.text,
                Err(_) if !path.exists() => Segment::file(name, "", "It no longer exists.").text,
                Err(_) => continue,
            };
            if shape != file.shape {
                self.reshapes.insert(path, reshapes + 1);
                let note = format!("{name} has changed, and is now:");
                changed.push(Segment::message("changed", &note));
                changed.push(Segment::new(SegmentKind::Reference, name, shape));
            }
        }
        changed
    }

    async fn show(&mut self, path: &Path, part: Part) -> Result<Segment, FileError> {
        self.admit(path)?;
        self.viewer.show(path, part).await
    }

    /// Stamps a file that is about to be shown. A person's mention answers an `ask`, but lifts no
    /// `deny`.
    fn admit(&mut self, path: &Path) -> Result<(), FileError> {
        let ruling = self.viewer.scope.judge_reading(path);
        if ruling.verdict == Verdict::Deny {
            return Err(FileError::Denied { rule: ruling.reason });
        }
        self.stamps.insert(path.into(), stamp(path));
        Ok(())
    }

    fn events(&self, path: &Path, is_watched: bool, segment: Segment) -> [EventKind; 2] {
        let name = self.viewer.scope.places.show(path);
        let opened = EventKind::FileOpened { path: path.into(), name, is_watched, seen: None };
        [opened, EventKind::Attached(segment)]
    }
}
