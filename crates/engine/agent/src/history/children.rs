//! The subagents that a thread has started.

use jiff::Timestamp;

use crate::{Event, EventKind, ThreadId};

#[derive(Clone)]
pub(crate) struct Child {
    pub thread: ThreadId,
    pub agent: String,
    /// The model that its caller asked for.
    pub model: Option<String>,
    pub wants_worktree: bool,
    /// When it was given the work that it has yet to answer for.
    pub working_since: Option<Timestamp>,
}

/// The one that was last given work comes last.
#[derive(Clone, Default)]
pub(crate) struct Children {
    all: Vec<Child>,
}

impl Children {
    pub(super) fn apply(&mut self, event: &Event) {
        match &event.kind {
            // A fork that resumed one would write in the original's child.
            EventKind::Forked { .. } => self.all.clear(),
            EventKind::SubagentStarted { agent, child, model, worktree, .. } => {
                self.all.retain(|known| known.thread != *child);
                self.all.push(Child {
                    thread: child.clone(),
                    agent: agent.clone(),
                    model: model.clone(),
                    wants_worktree: *worktree,
                    working_since: Some(event.at),
                });
            }
            EventKind::SubagentFinished { child, .. } => {
                if let Some(known) = self.all.iter_mut().rfind(|known| known.thread == *child) {
                    known.working_since = None;
                }
            }
            _ => {}
        }
    }

    pub fn get(&self, id: &str) -> Option<&Child> {
        self.all.iter().find(|child| child.thread.0 == id)
    }

    pub fn working(&self) -> impl Iterator<Item = &Child> {
        self.all.iter().filter(|child| child.working_since.is_some())
    }

    pub fn latest_first(&self) -> impl Iterator<Item = &Child> {
        self.all.iter().rev()
    }
}

impl std::fmt::Display for Child {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} (id {})", self.agent, self.thread)
    }
}
