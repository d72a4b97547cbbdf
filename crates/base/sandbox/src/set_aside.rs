//! Finds what the sweeps of a sandbox's commands have set aside, so that a person can be asked.
//!
//! Nothing can tell a file that a command made from one that its user made meanwhile. Both are
//! renamed, and either is put back on a person's word.

use std::collections::BTreeSet;
use std::io::{PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use crate::paths::entries;
use crate::process::end_and_wait;
use crate::sweep::{Sweep, origin_of};

/// A protected path that was created or changed while a command ran.
#[derive(Debug, PartialEq)]
pub struct SetAside {
    pub path: PathBuf,
    /// Where that version is now, such as `gremio.toml.blocked-1f3aqzkwpe`.
    pub moved_to: PathBuf,
    /// Whether an earlier run left it there.
    pub is_old: bool,
}

pub(crate) struct Sweeps {
    pub mark: u16,
    /// The sweep of each command that may still be running, and the pipe to its supervisor.
    running: Vec<(Sweep, Weak<PipeWriter>)>,
    folders: BTreeSet<PathBuf>,
    reported: BTreeSet<PathBuf>,
}

impl Sweeps {
    pub fn new() -> Self {
        Self {
            mark: fastrand::u16(..),
            running: Vec::new(),
            folders: BTreeSet::new(),
            reported: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, sweep: Sweep, lifeline: &Arc<PipeWriter>) {
        for folder in sweep.folders() {
            if !self.folders.contains(folder) {
                self.folders.insert(folder.to_owned());
            }
        }
        self.forget_ended();
        self.running.push((sweep, Arc::downgrade(lifeline)));
    }

    fn forget_ended(&mut self) {
        self.running.retain(|(_, lifeline)| lifeline.strong_count() > 0);
    }

    pub fn accept(&mut self, path: &Path) {
        for (sweep, lifeline) in &mut self.running {
            let Some(lifeline) = lifeline.upgrade() else { continue };
            for number in sweep.guards_of(path) {
                sweep.release(number);
                // A supervisor that has ended has no guard left to release.
                let _ = (&*lifeline).write_all(&number.to_ne_bytes());
            }
        }
    }

    pub fn take(&mut self) -> Vec<SetAside> {
        // A server may run for hours, and at its end there may be no one left to ask.
        self.forget_ended();
        for (sweep, _) in &mut self.running {
            sweep.run_guards();
        }
        let mut found = Vec::new();
        for entry in self.folders.iter().flat_map(|folder| entries(folder)) {
            let moved_to = entry.path();
            if let Some((path, mark)) = origin_of(&moved_to)
                && self.reported.insert(moved_to.clone())
            {
                found.push(SetAside { path, moved_to, is_old: mark != self.mark });
            }
        }
        found.sort_by(|one, other| one.moved_to.cmp(&other.moved_to));
        found
    }
}

impl Drop for Sweeps {
    fn drop(&mut self) {
        for lifeline in self.running.iter().filter_map(|(_, lifeline)| lifeline.upgrade()) {
            end_and_wait(&lifeline);
        }
    }
}
