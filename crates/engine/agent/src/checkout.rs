//! What the prompt says of the project's git checkout.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use gremio_sys::lock;
use tokio::task::JoinHandle;

use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::{Host, Segment, SegmentKind};

const BRANCH: &str = "branch";
const CHANGES: &str = "changes";
const WAIT_BEFORE_REQUEST: Duration = Duration::from_millis(10);
const WAIT_BEFORE_CALLS: Duration = Duration::from_secs(1);

pub(crate) struct Checkout {
    host: Arc<dyn Host>,
    scope: Arc<TurnScope>,
    journal: Arc<Journal>,
    look: Mutex<Option<JoinHandle<Option<bool>>>>,
    has_changes: OnceLock<bool>,
}

impl Checkout {
    pub fn new(host: Arc<dyn Host>, scope: Arc<TurnScope>, journal: Arc<Journal>) -> Self {
        Self { host, scope, journal, look: Mutex::default(), has_changes: OnceLock::new() }
    }

    /// Starts to look for uncommitted changes, beside the rest of a turn's opening. Only a thread
    /// with no prompt yet does so: later changes may be the model's own.
    pub fn start_look(&self) {
        if self.scope.model.is_small() || !self.journal.history().system.is_empty() {
            return;
        }
        let host = self.host.clone();
        let places = self.scope.places.clone();
        let look = tokio::spawn(async move { host.has_uncommitted_changes(&places).await });
        *lock(&self.look) = Some(look);
    }

    /// Holds the first request only for a moment.
    pub async fn finish_look(&self) {
        self.wait(WAIT_BEFORE_REQUEST).await;
    }

    /// Ends a slower look before the model's first calls, whose changes it must not see. Returns
    /// whether there is news.
    pub async fn finish_late_look(&self) -> bool {
        let is_news = self.wait(WAIT_BEFORE_CALLS).await;
        lock(&self.look).take();
        is_news
    }

    async fn wait(&self, patience: Duration) -> bool {
        let Some(mut look) = lock(&self.look).take() else { return false };
        match tokio::time::timeout(patience, &mut look).await {
            Ok(Ok(Some(has_changes))) => self.has_changes.set(has_changes).is_ok(),
            Ok(_) => false,
            Err(_still_looking) => {
                *lock(&self.look) = Some(look);
                false
            }
        }
    }

    /// The branch is today's, so a switch is told at the end of the thread, as any change to the
    /// prompt is. A small model gets neither fact, so that the same request gives the same code.
    pub fn segments(&self) -> Vec<Segment> {
        if self.scope.model.is_small() {
            return Vec::new();
        }
        let part = |name: &str, text: &str| Segment::new(SegmentKind::System, name, text.into());
        let mut segments = Vec::new();
        if let Some(branch) = self.host.branch(&self.scope.places) {
            segments.push(part(BRANCH, &format!("Git branch: {branch}")));
        }
        let history = self.journal.history();
        let changes = match self.has_changes.get() {
            Some(true) => Some("The tree had uncommitted changes when this thread began."),
            Some(false) => Some("The tree was clean when this thread began."),
            None => history.in_system(SegmentKind::System, CHANGES),
        };
        segments.extend(changes.map(|text| part(CHANGES, text)));
        segments
    }
}
