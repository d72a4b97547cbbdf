//! Sources that go on producing output while they are attached to a thread, as devices do.
//!
//! The loop knows only their names. With each message it shows the model a summary of every
//! attached source, and stores how far that got. The host's tools bring the output itself.

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{HostError, Segment, SegmentKind};

/// The prefix of the names under which a device's parts of a request are filed.
pub const DEVICE: &str = "device:";

/// The live sources that a host offers.
#[async_trait]
pub trait LiveSources: Send + Sync {
    /// Summarises a source for the model, which has seen it up to `since`. The first look at a
    /// source starts it.
    async fn observe(&self, name: &str, since: Option<&Bookmark>)
    -> Result<Observation, HostError>;

    /// Says that the thread has no more use for a source.
    fn release(&self, name: &str);
}

/// One look at a live source.
pub struct Observation {
    /// What the model is told.
    pub summary: String,
    pub bookmark: Bookmark,
}

/// How far a thread has got in a live source. The loop stores it, and only the host reads it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bookmark(Value);

impl Bookmark {
    /// Wraps the host's own record of a position.
    pub fn new(position: &impl Serialize) -> Self {
        Self(serde_json::to_value(position).unwrap_or_default())
    }

    /// The host's own record, or `None` if the bookmark holds something else.
    pub fn position<Position: DeserializeOwned>(&self) -> Option<Position> {
        Position::deserialize(&self.0).ok()
    }
}

impl Segment {
    /// Text about a device, which leaves the thread when that device is detached.
    pub fn device(name: &str, text: String) -> Self {
        Self::new(SegmentKind::Reference, &format!("{DEVICE}{name}"), text)
    }
}
